"""Applies published weights to the cohort."""
