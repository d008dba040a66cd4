"""What people do with a score: interactions, comparisons of siblings, and instruments."""
