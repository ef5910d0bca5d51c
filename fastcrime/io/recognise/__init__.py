"""Which columns of a table give the time, place and type of an incident, and how they spell them.

The shares and row counts in these rules are conventions, unless a comment derives them.
"""
