"""How often each verdict is a false alarm, and how often it finds a planted effect.

Each module has a function ``rows(sources, trials, seed)`` that yields (label, source, hits, trials).
"""
