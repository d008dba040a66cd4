"""The statistics of cross-prediction: arrays in, arrays out."""
