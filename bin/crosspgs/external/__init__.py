"""Published GWAS: reading them, checking them against the cohort, and meta-analysis."""
