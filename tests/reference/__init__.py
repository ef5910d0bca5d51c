"""Slow, plain NumPy versions of the kernels, for the tests to compare against."""
