"""What differs between kinds of trait."""
