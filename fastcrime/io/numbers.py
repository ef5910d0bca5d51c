from fastcrime.io.repeats.incident_numbers import columns_named, linked_rows

__all__ = ["columns_named", "linked_rows"]
