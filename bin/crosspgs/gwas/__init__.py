"""The cohort's own GWAS, for every training set at once."""
