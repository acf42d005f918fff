"""Detection logs: reading them as people save them, and feeding them to a memory file."""

from rsm.memory.logs.feed import Fed, track
from rsm.memory.logs.regions import Regions, read_regions
from rsm.memory.logs.rows import Log, read_log
from rsm.memory.logs.times import Clock

__all__ = ["Clock", "Fed", "Log", "Regions", "read_log", "read_regions", "track"]
