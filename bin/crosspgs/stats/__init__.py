"""Statistics that know nothing of genotypes: arrays in, arrays out."""
