"""The steps that test scores."""
