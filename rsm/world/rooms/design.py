"""What is staged in the house: layouts of scanned things, and which looks at them a bank holds."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from rsm.errors import unknown
from rsm.world.rooms.plan import SURFACES, Point, Surface

GAP = 0.01  # metres between two things, at least
OCCLUDERS, FIXED, MOVERS = 2, 2, 2  # things of each role in a layout
STATES = range(MOVERS + 1)
ORDINARY, CLOSER, OPINION, OWL = KINDS = "ordinary", "closer", "opinion", "owl"
PARTS = ("tuning", "reporting")

Key = tuple[int, int, int]  # a state, a spot and a shake


class Scan(NamedTuple):
    """A YCB object: its COCO label (an occluder has none), and the radius of its footprint."""

    label: str | None
    radius: float


SCANS = {
    "mug": Scan("cup", 0.062),
    "a_cups": Scan("cup", 0.03),
    "j_cups": Scan("cup", 0.053),
    "mustard_bottle": Scan("bottle", 0.053),
    "windex_bottle": Scan("bottle", 0.058),
    "bleach_cleanser": Scan("bottle", 0.055),
    "bowl": Scan("bowl", 0.082),
    "apple": Scan("apple", 0.04),
    "orange": Scan("orange", 0.038),
    "banana": Scan("banana", 0.104),
    "baseball": Scan("sports ball", 0.038),
    "tennis_ball": Scan("sports ball", 0.035),
    "mini_soccer_ball": Scan("sports ball", 0.065),
    "scissors": Scan("scissors", 0.108),
    "fork": Scan("fork", 0.1),
    "knife": Scan("knife", 0.108),
    "spoon": Scan("spoon", 0.1),
    "cracker_box": Scan(None, 0.088),
    "sugar_box": Scan(None, 0.052),
    "master_chef_can": Scan(None, 0.052),
    "pitcher_base": Scan(None, 0.098),
}
LABELS = tuple(dict.fromkeys(scan.label for scan in SCANS.values() if scan.label))


class Thing(NamedTuple):
    """A scan with the middle of its base `at` a point, turned by so many degrees."""

    scan: str
    at: Point
    turn: float

    @property
    def label(self) -> str | None:
        return SCANS[self.scan].label


@dataclass(frozen=True)
class Layout:
    """Things on one surface, no two with the same label. The first `MOVERS` of them come and go.

    A layout has three states. In state 0 everything is there, and in state i thing i - 1 has been
    taken away. Nothing else changes, so whatever misleads a detector in one state stays to mislead
    it in the others.
    """

    name: str
    surface: str
    things: tuple[Thing, ...]

    def present(self, state: int) -> list[Thing]:
        return [thing for i, thing in enumerate(self.things, 1) if i != state]

    def labels(self, state: int) -> list[str]:
        """The labels that are truly there in a state."""
        return [thing.label for thing in self.present(state) if thing.label]


class Draw(NamedTuple):
    """The first `size` random layouts of a seed. Their names start with `name`."""

    name: str
    seed: int
    size: int


@dataclass(frozen=True)
class Design:
    """`shakes` ordinary looks from each of `spots`, and one look of every other kind."""

    spots: tuple[int, ...]
    shakes: int
    tuning: Draw
    reporting: Draw

    def layouts(self, part: str) -> tuple[Layout, ...]:
        """The layouts of the tuning part or of the reporting part."""
        if part not in PARTS:
            raise unknown("part", part, PARTS)
        return _layouts(getattr(self, part))

    def shakes_of(self, kind: str) -> int:
        return self.shakes if kind == ORDINARY else 1

    def keys(self, kind: str) -> list[Key]:
        """The looks of one kind at a layout, in the order of their file."""
        return list(itertools.product(STATES, self.spots, range(self.shakes_of(kind))))


# Four near spots and two far ones. Layouts differ more than spots do, so we record more of them.
DESIGN = Design((0, 3, 5, 7, 8, 10), 2, Draw("tuning", 0, 24), Draw("unseen", 2, 48))
# Every spot, three times. A bank that does not state its design has this one.
EVERY_SPOT = Design(tuple(range(12)), 3, Draw("tuning", 0, 18), Draw("reporting", 1, 42))


@cache
def _layouts(draw: Draw) -> tuple[Layout, ...]:
    """Random layouts, for each surface in turn. Every scan is a mover about equally often."""
    rng = np.random.default_rng(draw.seed)
    layouts = []
    objects = [name for name, scan in SCANS.items() if scan.label]
    occluders = [name for name, scan in SCANS.items() if not scan.label]
    deck: list[str] = []
    for number, surface in zip(range(draw.size), itertools.cycle(SURFACES)):
        deck += rng.permutation(objects).tolist()
        movers = _unlike(deck, MOVERS)
        for scan in movers:
            deck.remove(scan)
        things = None
        while things is None:
            scans = _unlike(movers + rng.permutation(objects).tolist(), MOVERS + FIXED)
            scans += rng.choice(occluders, OCCLUDERS, replace=False).tolist()
            things = _scatter(scans, SURFACES[surface], rng)
        layouts.append(Layout(f"{draw.name}-{number:02}", surface, things))
    return tuple(layouts)


def _unlike(scans: Sequence[str], count: int) -> list[str]:
    """The first scans whose labels all differ."""
    first: dict[str | None, str] = {}
    for scan in scans:
        first.setdefault(SCANS[scan].label, scan)
    return list(first.values())[:count]


def _scatter(
    scans: Sequence[str], surface: Surface, rng: np.random.Generator
) -> tuple[Thing, ...] | None:
    """Put each scan wholly on the surface and clear of the others, or give None if one won't go."""
    x, y, z = surface.middle
    things: list[Thing] = []
    for scan in scans:
        radius = SCANS[scan].radius
        reach = np.divide(surface.size, 2) - radius
        tries = (rng.uniform(-reach, reach, (100, 2)) + np.array([x, y])).round(3)
        for other in things:
            apart = np.linalg.norm(tries - other.at[:2], axis=1)
            tries = tries[apart >= radius + SCANS[other.scan].radius + GAP]
        if not len(tries):
            return None
        u, v = tries[0].tolist()
        things.append(Thing(scan, (u, v, z), float(rng.integers(360))))
    return tuple(things)
