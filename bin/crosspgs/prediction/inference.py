"""Tests and intervals for a score, allowing for how cross-prediction ties people together."""

# Folds and halves train on each other, so under the null a stacked score's z has a variance of
# 1.5 (2 folds) to 2.5 (50 folds), not 1.
VARIANCE_FACTOR = 2.5
