"""The pipeline steps of this subject."""
