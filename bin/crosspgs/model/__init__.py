"""Saved models: all that a new person's score, percentile and prediction need."""

OUTSIDE = "outside_reference"  # the column of scores.tsv that flags people of other ancestries
FIDELITY = ".fidelity"  # ends the column of a score's correlation with what all variants would give
