"""Turns the files that a user gives into one cohort: people, variants, traits, covariates."""
