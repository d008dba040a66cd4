"""The logistic GWAS."""
