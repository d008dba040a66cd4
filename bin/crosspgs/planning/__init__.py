"""The steps that open a run: they check its inputs and cut it into tasks."""
