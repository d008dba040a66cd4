"""Chooses, blends, stacks and measures the candidate scores."""
