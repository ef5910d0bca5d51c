"""Every kernel, in Cython."""
