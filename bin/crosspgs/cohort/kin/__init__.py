"""The relatives who are known before any search, and the families that they make."""
