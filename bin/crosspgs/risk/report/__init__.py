"""The report's section on absolute risk."""
