"""Linkage disequilibrium, measured once for every fold, trait and source."""
