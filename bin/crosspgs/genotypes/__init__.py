"""Genotypes as blocks, their products with a matrix, and the matching of variants."""
