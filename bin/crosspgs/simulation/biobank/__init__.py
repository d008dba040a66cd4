"""Cohorts like real biobanks, for `crosspgs simulate --like`."""
