"""Tests every variant in the whole cohort, given the score of the other chromosomes."""
