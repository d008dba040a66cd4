"""The report's sections on how well the scores predict."""
