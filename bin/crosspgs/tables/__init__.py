"""Users' tables in, and published tables out."""
