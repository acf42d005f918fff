"""From a world, or from pixels, to frames."""

from rsm.perception.cone import Misled, Perception, ViewCone
from rsm.perception.noise import (
    BlindSpots,
    Bursty,
    Correlated,
    Glance,
    Independent,
    Noise,
    Reading,
    SparedFurniture,
)

__all__ = [
    "BlindSpots",
    "Bursty",
    "Correlated",
    "Glance",
    "Independent",
    "Misled",
    "Noise",
    "Perception",
    "Reading",
    "SparedFurniture",
    "ViewCone",
]
