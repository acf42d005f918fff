"""What a sensor reports: the only thing that a memory or a policy ever learns about the world."""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from rsm.errors import InputError

__all__ = ["Detection", "Frame", "Position", "canonical"]

Position = tuple[float, float]


def canonical(label: str) -> str:
    """The one spelling of a label: `" Blue  Mug"` and `"blue mug"` are the same."""
    return " ".join(unicodedata.normalize("NFC", label).lower().split())


@dataclass(frozen=True, slots=True)
class Detection:
    """One reading: something with this label is at this place.

    A label is never an identity; two mugs share one. With `furniture` set, the label names a
    place and the reading is of the place itself. It gives the place its coordinates, and since
    furniture stays put, it shows how the sensor is doing.
    """

    label: str
    place: str
    score: float = 1.0
    position: Position | None = None
    furniture: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.label, str) or not (label := canonical(self.label)):
            raise InputError(f"a detection needs a label, not {self.label!r}")
        object.__setattr__(self, "label", label)
        if not isinstance(self.place, str) or not self.place:
            raise InputError(f"the detection of {label!r} needs a place name, not {self.place!r}")
        score = _finite(self.score, "score")
        if not 0 <= score <= 1:
            raise InputError(f"the score of {label!r} must be between 0 and 1, not {score}")
        object.__setattr__(self, "score", score)
        if self.position is not None:
            if len(self.position) != 2:
                raise InputError(f"a position is (x, y), not {self.position!r}")
            x, y = self.position
            object.__setattr__(self, "position", (_finite(x, "x"), _finite(y, "y")))


@dataclass(frozen=True, slots=True)
class Frame:
    """One look.

    Parameters
    ----------
    time
        Seconds, on a clock whose zero is a midnight if habits are to follow the time of day.
    places
        What was in view. An object that is not reported at one of these was missed or is gone.
    detections
        What was reported.
    viewpoint
        A name for where the sensor stood. Looks from one viewpoint share their blind spots.
    rooms
        The room of each place, where known.
    """

    time: float
    places: Sequence[str] = ()
    detections: Sequence[Detection] = ()
    viewpoint: str | None = None
    rooms: Mapping[str, str] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "time", _finite(self.time, "time"))
        places = tuple(dict.fromkeys(self.places))
        if isinstance(self.places, str) or not all(isinstance(p, str) and p for p in places):
            raise InputError(f"places must be a list of names, not {self.places!r}")
        object.__setattr__(self, "places", places)
        object.__setattr__(self, "detections", tuple(self.detections))
        if self.viewpoint is not None:
            object.__setattr__(self, "viewpoint", str(self.viewpoint))


def _finite(value: float, name: str) -> float:
    try:
        if math.isfinite(value):
            return float(value)
    except TypeError:
        pass
    raise InputError(f"{name} must be a finite number, not {value!r}")
