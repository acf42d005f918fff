"""Beliefs that are set without a look: by a person's word, by a presumed move, or from a file."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from msgspec import structs

from rsm.errors import InputError
from rsm.frame import Frame, Position
from rsm.memory.belief import Stay, Told
from rsm.memory.history import SURE, Found, Visit
from rsm.memory.home import Home
from rsm.memory.table import LEAST
from rsm.memory.world import CROWD, World

TOLD = 0.995  # the chance that a person is right
PRESUMED = 0.2  # in a feed of sightings alone, the chance that a thing seen at a new place moved


class Thing(NamedTuple):
    """An object to be put into the model: its stays, its chance at places, and any cell it has."""

    stays: list[Stay]
    chances: Mapping[str, float]
    position: Position | None = None
    cell: int | None = None

    @classmethod
    def of(cls, found: Found) -> "Thing":
        """At its likeliest place, which is less sure than a person's word."""
        belief = found.belief
        chances = {belief.place: min(belief.probability, TOLD**2)} if belief.place else {}
        return cls(found.stays, chances, belief.position, found.cell)


def tell(home: Home, told: Told, last_frame: float | None) -> None:
    """Keep a correction. It waits until the frames have reached its time."""
    home.corrections.append(told)
    home.waiting = sorted([*home.waiting, told], key=lambda each: each.time)
    if last_frame is not None:
        hear(home, last_frame)


def hear(home: Home, time: float) -> None:
    """Take in the corrections up to a time."""
    while home.waiting and home.waiting[0].time <= time:
        _move(home, home.waiting.pop(0))


def forget(home: Home, label: str) -> None:
    """Drop a label. A thing that has another name as well is kept under that."""
    if label not in home.aliases and (kind := home.label_of(label)) != label:
        raise InputError(f"{label!r} cannot be forgotten alone; forget {kind!r}, or move it")
    world, cells = home.world, set(home.world.of.get(label, ()))
    for told in home.corrections, home.waiting:
        told[:] = [x for x in told if label not in (x.label, home.label_of(x.label))]
    home.aliases.pop(label, None)
    for alias, cell in [pair for pair in home.aliases.items() if pair[1] in cells]:
        time = float(world.cells.time[cell])
        for found in home.ranked(alias, time) if alias not in world.of else ():
            plant(home, alias, [Thing.of(found)._replace(cell=None)], time)
        del home.aliases[alias]
    for cell in cells:
        home.history.visits.pop(cell, None)
    home.history.lost.pop(label, None)
    world.forget(label)


def presume_move(cell: int, frame: Frame, home: Home) -> None:
    """Sightings alone never show that a thing has left, so a label's only object may have.

    One that has gone to and fro within the hour may well be two.
    """
    world, (label, place) = home.world, home.world.names[cell]
    if not 2 < len(world.of.get(label, ())) <= CROWD or world.chance(cell) > 0.5:
        return
    known = [found for found in home.ranked(label, frame.time) if found.cell]
    if len(known) != 1:
        return
    belief, stays, old = known[0]
    if not old or belief.place in frame.places:
        return
    lately = [stay.place for stay in stays[-3:] if frame.time - stay.last_seen < 3600]
    if len(lately) == 3 and place in lately:
        _assume(world, label, {old: 1 - PRESUMED**3, cell: SURE}, frame.time)
    else:
        _assume(world, label, {cell: PRESUMED, old: 1 - PRESUMED}, frame.time)


def plant(home: Home, label: str, things: list[Thing], time: float) -> list[int]:
    """Make these a label's only objects. Returns the cell of each one's last stay."""
    world, history = home.world, home.history
    for visit in history.objects(label, world).values():
        visit.earlier, visit.ended = None, True
    chances: dict[int, float] = {}
    last_cells, taken = [], {thing.cell for thing in things}
    for stays, belief, _, own in things:
        for place in dict.fromkeys([stays[-1].place, *belief]):
            free = (x for x in world.named(label, place) if x == own or x not in taken)
            cell = max(free, key=lambda x: x == own, default=0) or world.add(label, place, time)
            chances[cell] = 1 - (1 - chances.get(cell, 0)) * (1 - belief.get(place, 0))
            if place == stays[-1].place:
                last_cells.append(cell)
                taken.add(cell)
    likeliest_first = sorted(chances.items(), key=lambda item: -item[1])
    _assume(world, label, dict(likeliest_first), time)

    history.lost[label] = []
    for cell, (stays, belief, position, _) in zip(last_cells, things, strict=True):
        visit = history.visits[cell] = Visit(*structs.astuple(stays[-1]))
        visit.position, visit.wear = position, float(world.cells.wear[cell, 1])
        visit.ended = belief.get(visit.place, 0) < (1 - SURE if visit.real > 0.5 else 0.5)
        if visit.ended:
            history.lost[label].append(stays)
        else:
            visit.earlier = stays[:-1]
    return last_cells


def _assume(world: World, label: str, chances: Mapping[int, float], time: float) -> None:
    """Take these as the occupancy of a label's cells. The first gets the mover, if it can."""
    rows = np.array(world.of[label])
    cells, left = world.cells.take(rows), 1.0
    pace, before = cells.mover.sum(0), cells.occupancy()
    cells.mover[:], cells.twin[:], cells.time[:] = 0, 0, time
    index = {cell: i for i, cell in enumerate(world.of[label])}
    for cell, chance in chances.items():
        share = min(left, chance) * cells.roams[i := index[cell]]
        cells.mover[i], left = share * pace, left - share
        cells.twin[i] = (chance - share) / (1 - share + LEAST)
    cells.mover[0] = left * pace
    after = cells.occupancy()
    grown = np.array([1 - after, after]) / (np.array([1 - before, before]) + LEAST)
    cells.wear += np.log(np.maximum(grown, 1)).T
    world.cells.put(rows, cells)


def _move(home: Home, told: Told) -> None:
    """Move the object that is named, or else the one that is likeliest to have gone there."""
    label, place, time = home.label_of(told.label), told.place, told.time

    def fit(found: Found) -> tuple[bool, float]:
        return found.belief.place == place, found.belief.distribution[None]

    others = [x for x in home.ranked(label, time) if x.belief.real > 0.5 and x.stays]
    named = others if label == told.label else home.ranked(told.label, time)
    thing = Thing([], {})
    if moved := max(named, key=fit, default=None):
        thing = Thing.of(moved) if moved.belief.place == place else Thing(moved.stays, {})
        if same := [x for x in others if x.stays == moved.stays and x.cell == moved.cell]:
            others.remove(same[0])

    stays = [*thing.stays, Stay(place, time, time, TOLD)]
    if thing.stays and (last := thing.stays[-1]).place == place and last.empty_after is None:
        stays[-2:] = [structs.replace(last, last_seen=time, chance=TOLD)]
    thing = thing._replace(stays=stays, chances={place: TOLD})
    plant(home, label, [thing, *map(Thing.of, others)], time)
    home.doubts.pop(place, None)
