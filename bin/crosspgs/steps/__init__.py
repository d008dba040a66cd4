"""One module per pipeline process: load its inputs, compute, save its outputs."""
