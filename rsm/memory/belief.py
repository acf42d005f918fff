"""What a memory answers with, and what a confidence rule must provide."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

from msgspec import Struct

from rsm.frame import Frame, Position


@dataclass(frozen=True, slots=True)
class Belief:
    """Where one object is thought to be.

    A place of `None` means "at no place I know", or never there at all. `real` is the probability
    that this was ever a real object, and not the detector's error. `camera_doubt` is "dark" or
    "frozen" if the belief rests on a doubt about the camera that last looked there.
    """

    label: str
    place: str | None
    distribution: Mapping[str | None, float]
    last_seen: float | None = None
    position: Position | None = None
    real: float = 1.0
    camera_doubt: str | None = None

    @property
    def probability(self) -> float:
        """The probability of `place`."""
        return self.distribution[self.place]


def or_nowhere(chances: Mapping[Any, float]) -> dict[str | None, float]:
    """A distribution, in which `None` has what the places leave."""
    return {**chances, None: max(0.0, 1 - sum(chances.values()))}


def presence(beliefs: Iterable[Belief], place: str) -> float:
    """The chance that at least one of some objects is at a place."""
    return 1 - math.prod(1 - belief.distribution.get(place, 0.0) for belief in beliefs)


class Stay(Struct, frozen=True, array_like=True, gc=False):
    """An object was seen at a place from one time to another.

    `chance` is the probability that it was really there. `empty_before` and `empty_after` are the
    nearest looks on either side that did not find it, if there were any. `unwatched` has the
    start, the end and the final chance of each spell in which nobody looked and the belief faded.
    """

    place: str
    first_seen: float
    last_seen: float
    chance: float = 1.0
    empty_before: float | None = None
    empty_after: float | None = None
    unwatched: tuple[tuple[float, float, float], ...] = ()


@dataclass(frozen=True)
class Told:
    """A person's word that an object was at a place."""

    time: float
    label: str
    place: str


class Place(NamedTuple):
    """What is remembered of a place. Its position is the mean of `fixes` sightings."""

    room: str | None = None
    position: Position | None = None
    fixes: int = 0

    def sighted(self, position: Position) -> "Place":
        (x, y), (u, v) = self.position or position, position
        fixes = self.fixes + 1
        return Place(self.room, (x + (u - x) / fixes, y + (v - y) / fixes), fixes)


class Rule(Protocol):
    """How frames become confidence in "this object is on that place"."""

    def observe(self, frame: Frame) -> None:
        """Take in a frame that is no older than the last."""

    def labels(self) -> Iterable[str]:
        """Every label on record."""

    def instances(self, label: str, at: float) -> list[Belief]:
        """A belief for each object with this label, the best supported first."""

    def copy(self) -> Self:
        """An independent copy."""
