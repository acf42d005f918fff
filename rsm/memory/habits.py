"""Where an object tends to be at each time of day, and how often it moves."""

import math
from array import array
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated

from msgspec import Meta, Struct

from rsm.memory.settings import Amount

DAY = 86_400
SLOT = 1200  # seconds; sightings closer than this count as less than one
SLOTS = DAY // SLOT
STRANGE = 2.0  # prior sightings at places where the object has never been
# A sighting informs the slots around its own. Chosen on training days of one HOMER+ home.
REACH = 4
SPREAD = [(offset, 0.65 ** abs(offset)) for offset in range(-REACH, REACH + 1)]
# Prior sightings with which a slot follows the whole day: from "the hour says nothing" down.
SLOT_PRIORS = (1000.0, 25.0, 5.0, 1.0)
SCEPTICISM = 3.0  # the log-odds that each step down has to earn
PRIOR_MOVES = 1.0


def slot_of(time: float) -> int:
    return int(time % DAY // SLOT) % SLOTS


class Pace(Struct, array_like=True, gc=False):
    """Moves, and the seconds in which they could have been noticed."""

    moves: Amount = 0.0
    exposure: Amount = 0.0

    def rate(self, prior: float) -> float:
        """Moves a second: the mean of a gamma posterior whose prior mean is `prior`."""
        return (self.moves + PRIOR_MOVES) / (self.exposure + PRIOR_MOVES / prior)


@dataclass(slots=True)
class Routine:
    """How far the time of day says where things are in this home.

    Each of `SLOT_PRIORS` is scored by how well it foretold the sightings, and the best is used.
    """

    scores: Annotated[list[float], Meta(min_length=4, max_length=4)] = field(
        default_factory=lambda: [-SCEPTICISM * step for step in range(len(SLOT_PRIORS))]
    )

    def slot_prior(self) -> float:
        return SLOT_PRIORS[self.scores.index(max(self.scores))]

    def score(self, habit: "Habit", place: str, time: float, weight: float) -> None:
        if len(habit.slots) > 1 and place in habit.total:
            for i, prior in enumerate(SLOT_PRIORS):
                (chance,) = habit.chances({place: 0}, slot_of(time), 0.0, prior)
                self.scores[i] += weight * math.log(chance + 1e-6)


@dataclass(slots=True)
class Habit:
    """Sightings of one object at each place, in all and for each slot of the day.

    A sighting is `recent` until its slots have passed, so that it bears on later days only.
    """

    total: dict[str, Amount] = field(default_factory=dict)
    slots: dict[str, array] = field(default_factory=dict)
    recent: list[tuple[float, str, Amount]] = field(default_factory=list)

    def add(self, place: str, time: float, weight: float) -> None:
        self.total[place] = self.total.get(place, 0.0) + weight
        self.recent.append((time, place, weight))
        while self.recent[0][0] < time - (REACH + 1) * SLOT:
            then, there, amount = self.recent.pop(0)
            if there in self.total:
                if (counts := self.slots.get(there)) is None:
                    counts = self.slots[there] = array("d", bytes(8 * SLOTS))
                slot = slot_of(then)
                for offset, share in SPREAD:
                    counts[(slot + offset) % SLOTS] += amount * share

    def forget(self, place: str) -> None:
        self.total.pop(place, None)
        self.slots.pop(place, None)

    def chances(
        self, index: Mapping[str, int], slot: int, strange: float, prior: float
    ) -> list[float]:
        """The chance of each place in a slot, for an object that has just been put down.

        `index` numbers the places, and `strange` is one place's share of the prior. What the
        chances leave belongs to elsewhere.
        """
        sightings = prior
        for counts in self.slots.values():
            sightings += counts[slot]
        scale = prior / (sum(self.total.values()) + STRANGE) / sightings
        chances = [scale * STRANGE * strange] * len(index)
        for place, total in self.total.items():
            if place in index:
                now = self.slots[place][slot] if place in self.slots else 0.0
                chances[index[place]] += scale * total + now / sightings
        return chances

    def copy(self) -> "Habit":
        slots = {place: counts[:] for place, counts in self.slots.items()}
        return Habit(self.total.copy(), slots, self.recent.copy())
