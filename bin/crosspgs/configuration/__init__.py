"""The step that opens every run: it checks the parameters and decides which steps will run.

It imports nothing heavy, so that a mistake in a parameter is refused at once.
"""
