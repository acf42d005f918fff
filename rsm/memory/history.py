"""Where things have been. History reads the model's beliefs, and never changes them.

A run of sightings in one cell is a `Visit`. Once it is believed, it goes on from the stays of an
object that has been lost, if its label has one. So a label has as few objects as can explain it.
"""

import math
from collections.abc import Collection, Iterable
from typing import NamedTuple

from msgspec import Struct, field

from rsm.evidence import likeliest
from rsm.frame import Position
from rsm.memory.belief import Belief, Stay, or_nowhere
from rsm.memory.boxes import PATIENCE, Gaps, Reading
from rsm.memory.settings import ODD
from rsm.memory.table import NEVER
from rsm.memory.world import CROWD, DAY, ITSELF, World

SURE = 0.9  # a thing has come when its chance is above this, and gone when that of its absence is
FAINT = 0.02  # an object that is less likely to be real is not listed

Stayed = tuple[list[Stay], int | None]  # an object's stays, and its cell


class Found(NamedTuple):
    """An object: the belief about it, its stays, and its cell if it is believed to be in one."""

    belief: Belief
    stays: list[Stay]
    cell: int | None = None

    @property
    def is_listed(self) -> bool:
        return self.belief.real >= FAINT

    def then(self, time: float, now: float) -> "Found":
        """The same object at a past time."""
        belief, stays = self.belief, self.stays
        chance_now = belief.distribution.get(stays[-1].place, 0) if stays else 0
        chances = or_nowhere(_chances_then(stays, time, now, chance_now))
        place, _ = likeliest(chances)
        seen = max((min(x.last_seen, time) for x in stays if x.first_seen <= time), default=None)
        return Found(Belief(belief.label, place, chances, seen, real=belief.real), stays)


class Outcome(NamedTuple):
    """A look at one cell, and what the model made of it."""

    cell: int
    looked_before: float
    foreseen: float  # the chance that the cell was occupied, before the look
    chance: float  # and after it
    expected: float  # the chance of this outcome, had it been occupied all along
    wear: float  # of "occupied"


class Visit(Struct, gc=False):
    """The latest run of sightings in a cell. It is an object's while `earlier` is a list."""

    place: str
    first_seen: float
    last_seen: float
    real: float = 0.0  # the chance of its cell when it was last seen
    empty_before: float | None = None
    empty_after: float | None = None
    unwatched: tuple[tuple[float, float, float], ...] = ()
    earlier: list[Stay] | None = None
    ended: bool = False
    position: Position | None = None
    wear: float = 0.0  # of its cell, when it was last seen
    gaps: Gaps = field(default_factory=Gaps)
    luck: float = 1.0  # the chance of the misses since then, if it is still there

    def stays(self) -> list[Stay]:
        bounds = self.empty_before, self.empty_after, self.unwatched
        latest = Stay(self.place, self.first_seen, self.last_seen, self.real, *bounds)
        return [*(self.earlier or ()), latest]

    def is_over(self, sighting: Outcome, shifted: bool) -> bool:
        """Whether a sighting starts a new stay: by the model, by its box, or after a long gap."""
        given_up = self.empty_after is not None and sighting.foreseen < 0.5 < self.real
        renewed = given_up or sighting.wear - self.wear > math.log(2)
        unusual = self.luck < ODD and self.gaps.run > self.gaps.longest_usual(PATIENCE)
        return self.ended or renewed or shifted or unusual


class History(Struct):
    visits: dict[int, Visit] = {}  # by cell
    lost: dict[str, list[list[Stay]]] = {}  # the objects of each label that are at no known place

    def note(
        self, reports: dict[int, Reading], outcomes: Iterable[Outcome], time: float, world: World
    ) -> None:
        """Take in a frame."""
        for outcome in outcomes:
            reading = reports.get(outcome.cell)
            if reading and world.names[outcome.cell][0] != ITSELF:
                self._sighting(outcome, reading, time, world)
            if (visit := self.visits.get(outcome.cell)) is None or visit.ended:
                continue
            visit.real = outcome.chance if reading else max(visit.real, outcome.chance)
            if not reading:
                visit.gaps.run += min(time - outcome.looked_before, 1)
                visit.luck *= outcome.expected
                visit.empty_after = time if visit.empty_after is None else visit.empty_after
                has_moved = outcome.chance < 0.5 and self._successor(outcome.cell, world)
                if has_moved or outcome.chance < 1 - SURE:
                    self._end(outcome.cell, world)
            if outcome.chance > SURE and visit.earlier is None:
                self._adopt(outcome.cell, world)

    def objects(self, label: str, world: World, most: int | None = None) -> dict[int, Visit]:
        """The visits of a label's objects that are at a place, by cell."""
        visits = ((cell, self.visits.get(cell)) for cell in world.of.get(label, [])[:most])
        return {cell: visit for cell, visit in visits if visit and visit.earlier is not None}

    def has_any(self, cells: Iterable[int]) -> bool:
        """Whether a known object is in one of some cells."""
        return any(cell in self.visits and self.visits[cell].earlier is not None for cell in cells)

    def stays_of(self, label: str, placed: Collection[int], world: World) -> list[Stayed]:
        """The stays of the object in each of some cells, and then those of the other objects."""
        objects = self.objects(label, world)
        spare: list[Stayed] = [(stays, None) for stays in self.lost.get(label, ())]
        spare += [(visit.stays(), cell) for cell, visit in objects.items() if cell not in placed]
        spare.sort(key=lambda pair: -pair[0][-1].last_seen)
        paired: list[Stayed] = []
        for cell in placed:
            visit = self.visits.get(cell)
            stays = visit.stays() if visit and not visit.ended else []
            if spare and cell not in objects:  # not settled yet, or foreseen by habit alone
                index = _predecessor([x for x, _ in spare], visit) if visit and stays else 0
                stays = stays if index is None else spare.pop(index)[0] + stays
            paired.append((stays, cell))
        if paired or spare:
            return paired + spare
        ghosts = [self.visits[cell] for cell in world.of[label] if cell in self.visits]
        return [(max(ghosts, key=lambda visit: visit.real).stays(), None)] if ghosts else []

    def _sighting(self, outcome: Outcome, reading: Reading, time: float, world: World) -> None:
        visit = before = self.visits.get(outcome.cell)
        if visit is None or visit.is_over(outcome, reading.odds_of_new > 1):
            if before and not before.ended:
                self._end(outcome.cell, world)
            visit = Visit(reading.seen.place, time, time)
            if outcome.looked_before > (before.last_seen if before else NEVER):
                visit.empty_before = outcome.looked_before
            visit.gaps, self.visits[outcome.cell] = before.gaps if before else Gaps(), visit
        elif outcome.foreseen < SURE * visit.real and visit.empty_after is None:
            visit.unwatched += ((visit.last_seen, time, outcome.foreseen),)
        if visit.gaps.run:
            visit.gaps.close(PATIENCE)
        if reading.raw.label == reading.seen.label:  # under another, it may be another thing
            visit.last_seen = time
        visit.empty_after, visit.luck = None, 1.0
        visit.position, visit.wear = reading.seen.position or visit.position, outcome.wear

    def _adopt(self, cell: int, world: World) -> None:
        """A visit is believed. An earlier stay elsewhere has ended, if that is the likelier."""
        visit, label = self.visits[cell], world.names[cell][0]
        visit.earlier = self._take_lost(label, visit)
        for other, elsewhere in self.objects(label, world, CROWD).items():
            if elsewhere.last_seen < visit.first_seen and world.chance(other) < 0.5:
                self._end(other, world)

    def _end(self, cell: int, world: World) -> None:
        """The object of a visit is lost, unless it has already turned up somewhere else."""
        visit, label = self.visits[cell], world.names[cell][0]
        if visit.earlier is None and visit.real > 0.5:
            visit.earlier = self._take_lost(label, visit)
        stays, was_real = visit.stays(), visit.earlier is not None
        visit.earlier, visit.ended = None, True
        if not was_real:
            return
        if other := self._successor(cell, world):
            other.earlier = stays + (other.earlier or [])
            return
        lost = self.lost.setdefault(label, [])
        later = [i for i, other in enumerate(lost) if other[0].first_seen > visit.last_seen]
        lost.append(stays + (lost.pop(later[0]) if later else []))

    def _successor(self, cell: int, world: World) -> Visit | None:
        """An object with the same label that was first seen after a cell's visit was last."""
        others = self.objects(world.names[cell][0], world, CROWD).values()
        since = self.visits[cell].last_seen
        return next((x for x in others if (x.earlier or x.stays())[0].first_seen > since), None)

    def _take_lost(self, label: str, visit: Visit) -> list[Stay]:
        lost = self.lost.get(label, [])
        found = _predecessor(lost, visit)
        return [] if found is None else lost.pop(found)


def _predecessor(objects: list[list[Stay]], visit: Visit) -> int | None:
    """Which of some objects a visit goes on from: one that was at its place, or the latest."""
    fits = [
        (stay.place == visit.place, stay.last_seen, index)
        for index, stay in enumerate(stays[-1] for stays in objects)
        if stay.last_seen < visit.first_seen
    ]
    return max(fits)[-1] if fits else None


def _chances_then(stays: list[Stay], time: float, now: float, rest: float) -> dict[str, float]:
    """The chance that an object was at each place at a past time.

    It came and went at any moment between a sighting and the nearest look that did not find it.
    With no such look, it did so between two stays, or its chance runs to the `rest` it has `now`.
    """
    last = next((stay for stay in reversed(stays) if stay.first_seen <= time), None)
    if last and time <= last.last_seen:
        return {last.place: _during(last, time)}
    chances, following = {}, next((stay for stay in stays if stay.first_seen > time), None)
    if last:
        end, rest = (following.first_seen, 0.0) if following else (now, rest)
        end = end if last.empty_after is None else min(end, last.empty_after)
        away, span = time - last.last_seen, end - last.last_seen
        chances[last.place] = _fading(last.chance, away, span, rest)
    if following:
        bounds = (following.empty_before, last.last_seen if last else None)
        start = max((bound for bound in bounds if bound is not None), default=None)
        away = following.first_seen - time
        span = 2 * away if start is None else following.first_seen - start  # as likely as not
        chance = _fading(following.chance, away, span)
        chances[following.place] = chances.get(following.place, 0) + chance
    return {place: chance / max(1, sum(chances.values())) for place, chance in chances.items()}


def _during(stay: Stay, time: float) -> float:
    """Where nobody looked, the chance falls from both ends to what it had faded to."""
    for start, end, faded in stay.unwatched:
        if start < time < end:
            away, span = min(time - start, end - time), min((end - start) / 2, DAY)
            return stay.chance + (faded - stay.chance) * min(away / span, 1)
    return stay.chance


def _fading(chance: float, seconds: float, span: float, rest: float = 0) -> float:
    """From a sighting's `chance` to `rest` over a `span`. The look at its end may have erred."""
    if seconds < span:
        return chance + (rest - chance) * seconds / span
    return max(rest, ODD * chance * span / seconds)
