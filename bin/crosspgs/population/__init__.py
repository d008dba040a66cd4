"""What the genotypes say of the people: call quality, kinship and ancestry."""
