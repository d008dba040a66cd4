"""Risk models: how they are fitted, and the risks that they give."""
