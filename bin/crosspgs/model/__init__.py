"""Saved models: all that a stranger's score, percentile and prediction need."""
