"""The steps that use the tested scores, and the one that builds instruments."""
