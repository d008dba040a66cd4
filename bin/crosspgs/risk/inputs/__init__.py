"""The tables and files that a risk analysis reads."""
