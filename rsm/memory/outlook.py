"""What one more look would tell. It is weighed as a look that has happened is."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rsm.frame import Position
from rsm.memory.bayes import OFF_MAP, Bayes
from rsm.memory.belief import Belief
from rsm.memory.home import first_occupied
from rsm.memory.looks import Glance
from rsm.memory.table import LEAST, Array
from rsm.memory.world import AS_BEFORE, Forecast

WAITS = (0, 2, 5, 10, 20, 40)  # seconds
SECOND = 0.2  # the price of a second, in looks, as in `rsm.verification.Budget`
FAR = (-1e12, 0.0)  # a spot that is far from every other


@dataclass(frozen=True, slots=True)
class NextLook:
    """Where and when to look, whether from a new viewpoint, and the bits that it should tell.

    `spot` is a position that the place has been in view from. A new viewpoint is a step from it.
    """

    place: str
    time: float
    new_viewpoint: bool
    bits: float
    spot: Position | None = None


class Plan(NamedTuple):
    """A look that could be taken. By default it has the camera and the spot of the last."""

    places: Collection[str]
    time: float
    spot: Position | None = None
    camera: str | None = None


def information(p: Array, if_empty: Array, if_occupied: Array) -> Array:
    """I = H(z) − H(z | x), in bits, from the chance p of x and the chances of a report z."""
    report = p * if_occupied + (1 - p) * if_empty
    z = np.clip([report, if_occupied, if_empty], LEAST, 1 - LEAST)
    overall, occupied, empty = -z * np.log2(z) - (1 - z) * np.log2(1 - z)
    return np.maximum(overall - p * occupied - (1 - p) * empty, 0)


class Outlook:
    """The chance that a label is at each of some places, or at none, and what would settle that.

    It gives the label a cell at each of the places.
    """

    def __init__(self, rule: Bayes, label: str, places: Collection[str], time: float) -> None:
        self.rule, world = rule, rule.home.world
        self.belief: dict[str | None, float] = {**dict.fromkeys(places, 0.0), None: 1.0}
        self.cells: dict[str, int] = {}
        for place in (place for place in places if not world.named(label, place)):
            world.add(label, place, time)
        if not places:
            return
        forecast = Forecast(world, world.of[label], time)
        cells, mover, twin = rule.home.occupancy(forecast)
        asked = [i for i, cell in enumerate(cells) if world.names[cell][1] in places]
        for i, chance in zip(asked, first_occupied(mover[asked], twin[asked]), strict=True):
            self.cells.setdefault(place := world.names[cells[i]][1], cells[i])
            self.belief[place] += float(chance)
            self.belief[None] = max(0.0, self.belief[None] - float(chance))
        forecast.settle()
        self.wear = dict(zip(world.of[label], forecast.cells.wear, strict=True))

    def bits(self, plans: Sequence[Plan]) -> Array:
        """What each look should tell, by whether each place is reported."""
        rule, bits = self.rule, np.zeros(len(plans))
        settings, here = replace(rule.settings, scores=False), rule.source().errors.spot
        by_camera = defaultdict(list)
        for i, (places, time, spot, camera) in enumerate(plans):
            for place in (place for place in places if place in self.cells):
                by_camera[camera].append((i, place, time, spot or here))
        for camera, rows in by_camera.items():
            which, places, times, spots = zip(*rows, strict=True)
            cells, errors = [self.cells[place] for place in places], rule.source(camera).errors
            blanks, hits = rule.home.world.blanks(cells), np.ones(len(cells))
            wear = np.array([self.wear[cell] for cell in cells])
            glance = Glance(cells, blanks, hits, wear, np.array(times), np.array(spots))
            weighed = errors.weigh(glance, settings, rule.other_camera(errors, min(times)))
            chances = np.array([self.belief[place] for place in places])
            if_empty, if_occupied = weighed.likelihood[:, :, AS_BEFORE].T
            bits += np.bincount(which, information(chances, if_empty, if_occupied), len(plans))
        return bits


def next_look(rule: Bayes, belief: Belief, time: float) -> NextLook | None:
    """The look at one of an object's likeliest places that tells most for its cost."""
    rule = rule.as_of(time, belief.label)
    places = sorted(filter(None, belief.distribution), key=lambda x: -belief.distribution[x])[:4]
    plans = [Plan([x], time + wait, spot) for x in places for wait in WAITS for spot in (None, FAR)]
    if not plans:
        return None
    outlook = Outlook(rule, rule.home.label_of(belief.label), places, time)
    bits = outlook.bits(plans)
    prices = [1 + SECOND * (plan.time - time + 1 + bool(plan.spot)) for plan in plans]
    best = np.argmax(bits / prices)
    (place,), when, spot, _ = plans[best]
    stand = _seen_from(rule, outlook.cells[place])
    return NextLook(place, when, spot is not None, float(bits[best]), stand)


def _seen_from(rule: Bayes, cell: int) -> Position | None:
    """Where a camera stood, if it said, when it last looked at a cell."""
    for errors in (source.errors for source in reversed(rule.sources.values())):
        x, y = errors.sights.spot[errors.rows.get(cell, 0)].tolist()
        if cell in errors.rows and y != OFF_MAP:
            return x, y
    return None
