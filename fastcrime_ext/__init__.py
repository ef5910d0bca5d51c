"""The loops of fastcrime: arrays in, arrays out. Nothing here checks its input."""
