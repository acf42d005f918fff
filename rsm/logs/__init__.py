"""Detection logs, and feeding them to a memory file.

Each row is taken, or is provably one that was taken before, or the log is refused with the remedy.
`feed.track` sends a row one way, and the other modules only answer questions on the way:

1. `source` takes each row of a log through the next three steps, and sorts the rows by time.
2. `columns` turns a line into a `TextRow`.
3. `rows` turns that into a `Row` of values.
4. `placing` gives the row its place, and later makes a `Frame` of the rows of one time.
5. `buffer` holds the newest frames in order, and gives the older ones to the memory.
"""

from rsm.logs.conventions import read_names
from rsm.logs.feed import Fed, read_log, track
from rsm.logs.following import Event, follow
from rsm.logs.options import Options
from rsm.logs.regions import Regions, read_regions
from rsm.logs.results import to_frame
from rsm.logs.times import Clock

__all__ = [
    "Clock",
    "Event",
    "Fed",
    "Options",
    "Regions",
    "follow",
    "read_log",
    "read_names",
    "read_regions",
    "to_frame",
    "track",
]
