"""Limits on input, set far above any police export: all of Chicago since 2001 is about 2 GB."""

UNPACKED_BYTES = 16 * 2**30
# Police exports pack 5 to 30 times. The ratio applies once a file has unpacked to PACKING_FROM_BYTES.
PACKING_RATIO = 200
PACKING_FROM_BYTES = 2**28
COLUMNS = 2_000  # a convention
FIELD_CHARACTERS = 131_072  # the limit of Python's csv module
