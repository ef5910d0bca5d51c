"""Numba twins of the four hot loops, under the same file, function and argument names."""
