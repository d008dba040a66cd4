"""Each person's own page: their score and risk, in words and pictures that need no training."""
