"""One module per pipeline process: load its inputs, compute, save its outputs."""

import gc

# At its usual pace the collector takes a third of the time that a task spends on imports.
gc.set_threshold(200_000)
