"""Reading a source that is never in memory at once."""

from fastcrime.io.partitions.plan import Partitions, plan_partitions

__all__ = ["Partitions", "plan_partitions"]
