"""Genomes as they come from a sequencer or a consumer test, read at the sites of a score.

`steps.py` tells the story. Its result is one ordinary .bed, so no later step knows of these files.
"""
