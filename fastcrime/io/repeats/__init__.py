"""Rows that repeat or cancel others: overlapping downloads, rows of one incident, and counts of -1."""
