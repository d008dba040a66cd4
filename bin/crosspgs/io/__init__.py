"""File formats: what users bring, what tasks pass on, and what a run publishes."""
