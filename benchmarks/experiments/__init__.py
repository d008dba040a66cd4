"""The source paper's experiments, and two more, on simulated cohorts with LD.

Each module has `measure(folder)`, which runs the pipeline's own steps and returns a table, and
`draw(table)`, which returns its figure and a summary.
"""
