"""Simulated data with a known truth, for the toy run, the tests and the benchmarks."""
