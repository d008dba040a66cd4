"""Vector instructions for Numba."""
