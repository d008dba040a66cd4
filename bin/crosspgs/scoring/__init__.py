"""Scores people with every candidate in one pass over the genotypes."""
