"""Turns health records into diseases: who has each one, and since when."""
