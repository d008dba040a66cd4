"""This subject's sections of the report."""
