"""Which columns of a table give the time, place and type of an incident, and how they spell them."""
