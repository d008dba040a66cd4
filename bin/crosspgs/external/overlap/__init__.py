"""The test for people shared with an external GWAS."""
