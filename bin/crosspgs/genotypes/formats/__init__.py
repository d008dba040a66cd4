"""One reader for each format of --genotypes."""
