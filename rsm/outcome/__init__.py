"""Did the task succeed? Geometry gives the verdict. Needs the `vision` extra."""

from rsm.outcome.fusion import Contract, Fusion, Read, fuse_reads
from rsm.outcome.placement import Placement, measure_placement
from rsm.outcome.tasks import TASKS
from rsm.outcome.twoview import PairReport, check_pair
from rsm.outcome.verify import TaskReport, verify_parallax, verify_spatial_task

__all__ = [
    "TASKS",
    "Contract",
    "Fusion",
    "PairReport",
    "Placement",
    "Read",
    "TaskReport",
    "check_pair",
    "fuse_reads",
    "measure_placement",
    "verify_parallax",
    "verify_spatial_task",
]
