"""Saved models: all that a new person's score, percentile and prediction need."""

# In scores.tsv: a flag, and the ending of a score's correlation with what all variants would give.
OUTSIDE, FIDELITY = "outside_reference", ".fidelity"
