"""The compiled inner loops. Only this package knows Numba."""
