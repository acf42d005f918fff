"""Where an object tends to be at each time of day, and how often it moves."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from rsm.memory.settings import Amount

DAY = 86_400
SLOT = 1200  # seconds; sightings closer than this count as less than one
SLOTS = DAY // SLOT
STRANGE = 2.0  # prior sightings at places where the object has never been
SLOT_PRIOR = 2.0  # prior sightings with which a slot follows the whole day
SPREAD = ((0, 1.0), (-1, 0.4), (1, 0.4), (-2, 0.1), (2, 0.1))  # a sighting informs its neighbours
PRIOR_MOVES = 1.0


def slot_of(time: float) -> int:
    return int(time % DAY // SLOT) % SLOTS


@dataclass(slots=True)
class Pace:
    """Moves, and the seconds in which they could have been noticed."""

    moves: Amount = 0.0
    exposure: Amount = 0.0

    def rate(self, prior: float) -> float:
        """Moves a second: the mean of a gamma posterior whose prior mean is `prior`."""
        return (self.moves + PRIOR_MOVES) / (self.exposure + PRIOR_MOVES / prior)


@dataclass(slots=True)
class Habit:
    """Sightings of one object by place, in all and for each slot of the day."""

    total: dict[str, Amount] = field(default_factory=dict)
    slots: dict[int, dict[str, Amount]] = field(default_factory=dict)

    def add(self, place: str, time: float, weight: float) -> None:
        self.total[place] = self.total.get(place, 0.0) + weight
        slot = slot_of(time)
        for offset, share in SPREAD:
            counts = self.slots.setdefault((slot + offset) % SLOTS, {})
            counts[place] = counts.get(place, 0.0) + weight * share

    def forget(self, place: str) -> None:
        if self.total.pop(place, None) is not None:
            for counts in self.slots.values():
                counts.pop(place, None)

    def chances(self, places: Iterable[str], slot: int, strange: float) -> list[float]:
        """The chance of each place in a slot, for an object that has just been put down.

        `strange` is one place's share of the prior. What the chances leave belongs to elsewhere.
        """
        total, counts = self.total, self.slots.get(slot, {})
        scale, prior = SLOT_PRIOR / (sum(total.values()) + STRANGE), STRANGE * strange
        sightings = sum(counts.values()) + SLOT_PRIOR
        return [
            (counts.get(x, 0.0) + scale * (total.get(x, 0.0) + prior)) / sightings for x in places
        ]

    def copy(self) -> "Habit":
        return Habit(self.total.copy(), {slot: c.copy() for slot, c in self.slots.items()})
