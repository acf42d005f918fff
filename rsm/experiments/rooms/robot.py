"""A body for the 3D rooms, which the episode engine drives. Its looks are replayed or live."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import NamedTuple

from rsm.errors import unknown
from rsm.experiments.rooms.bank import Bank
from rsm.experiments.rooms.live import Live, Terms, View
from rsm.frame import Detection, Frame, Position
from rsm.memory import Memory
from rsm.verification import Look
from rsm.world.rooms.design import ORDINARY, STATES, Design, Layout
from rsm.world.rooms.plan import SURFACES, in_view, walks

SPEED = 1.0  # metres a second; a look takes a second, too, as in the grid houses
SLACK = 0.01  # metres by which two spots may fall short of a distance that is asked for
# COCO's labels for what is not put on a table.
FURNITURE = {"bed", "bench", "chair", "couch", "dining table", "oven", "refrigerator", "sink"}

Source = Bank | Live  # of looks


class Spot(NamedTuple):
    """One of the spots from which a surface can be seen."""

    surface: str
    number: int
    position: Position


@cache
def spots(design: Design, surface: str) -> tuple[Spot, ...]:
    positions = SURFACES[surface].spots
    return tuple(Spot(surface, number, positions[number]) for number in design.spots)


def seconds_between(start: Spot, goal: Spot) -> float:
    return walks()[start.position][goal.position] / SPEED


def nearest(start: Spot, goals: Iterable[Spot]) -> Spot | None:
    return min(goals, key=lambda goal: seconds_between(start, goal), default=None)


class Staged(NamedTuple):
    """The truth about a surface: its layout, and the state that it is in."""

    layout: Layout
    state: int

    @property
    def labels(self) -> list[str]:
        return self.layout.labels(self.state)


House = dict[str, Staged]  # by surface


def stages(design: Design, part: str) -> list[Staged]:
    return [Staged(layout, state) for layout in design.layouts(part) for state in STATES]


def frame_of(
    source: Source, staged: Staged, spot: Spot, shake: int, kind: str, time: float = 0
) -> Frame:
    """What a method is told of a look. It is made of the camera's pose and the boxes alone."""
    rooms, detections = readings(source.view(*staged, spot.number, shake, kind))
    name = f"{spot.surface} {spot.number}"
    return Frame(time, list(rooms), detections, name, dict(rooms), spot.position, kind)


@lru_cache(maxsize=20_000)
def readings(view: View) -> tuple[dict[str, str], list[Detection]]:
    """The room of each surface in view, and every box that stands on one, duplicates too."""
    rooms = {place: SURFACES[place].room for place in in_view(view.camera)}
    return rooms, [
        Detection(box.label, place, box.score, foot, box=box.bounds)
        for place in rooms
        for box in view.boxes
        if box.label not in FURNITURE and (foot := SURFACES[place].foot(view.camera, box))
    ]


@dataclass
class Map:
    """What the robot knows: where it stands, where it has looked from, and how it can look.

    A kind other than the ordinary one is had once at each stop, and an opinion only after the
    ordinary look whose picture it is about.
    """

    design: Design
    terms: Mapping[str, Terms]
    at: Spot
    used: set[Spot] = field(default_factory=set)
    kinds_here: set[str] = field(default_factory=set)  # those taken since the robot stopped

    def begin_task(self) -> None:
        self.used = {self.at}

    def plan(self, memory: Memory, look: Look) -> tuple[float, Spot] | None:
        if (kind := look.camera or ORDINARY) not in self.terms:
            raise unknown("kind of look", kind, self.terms)
        surface, *others = set(look.places) or {self.at.surface}
        if others or surface not in SURFACES:
            return None  # no spot has two surfaces in view
        shunned = frozenset(self.used if look.new_viewpoint else ())
        route = _route(self.at, spots(self.design, surface), shunned, look.apart)
        had = self.kinds_here if route and route[1] == self.at else set()
        if kind != ORDINARY and (kind in had or (self.terms[kind].opinion and ORDINARY not in had)):
            return None
        return route

    def spot(self, goal: Spot) -> Position:
        return goal.position


@lru_cache(maxsize=50_000)
def _route(
    start: Spot, around: tuple[Spot, ...], shunned: frozenset[Spot], apart: float
) -> tuple[float, Spot] | None:
    """The seconds to the nearest spot `around` that is `apart` from all those shunned."""
    least = max(SLACK, apart - SLACK)
    goals = (
        goal
        for goal in around
        if all(math.dist(goal.position, old.position) >= least for old in shunned)
    )
    goal = nearest(start, goals)
    return None if goal is None else (seconds_between(start, goal), goal)


@dataclass
class Robot:
    """A camera on wheels. It alone touches the house, and no policy is given it.

    The nth look from a spot is the same for every method. `shake` is where that count starts.
    """

    source: Source
    house: House
    navigator: Map
    shake: int = 0
    time: float = 0.0
    looks: int = 0
    computing: float = 0.0  # the sum of their prices
    metres: float = 0.0
    taken: Counter[Spot] = field(default_factory=Counter)

    @classmethod
    def standing(cls, source: Source, house: House, at: Spot, shake: int = 0) -> "Robot":
        return cls(source, house, Map(source.design, source.terms, at), shake)

    @property
    def cameras(self) -> dict[str, float]:
        """The price of each kind of look, if there is a choice."""
        prices = {kind: terms.price for kind, terms in self.source.terms.items()}
        return prices if len(prices) > 1 else {}

    def look(self) -> Frame:
        return self.look_with(ORDINARY)

    def look_with(self, camera: str) -> Frame:
        spot, shake = self.navigator.at, 0
        if camera == ORDINARY:
            shake = self.shake + self.taken[spot]
            self.taken[spot] += 1
        self.navigator.used.add(spot)
        self.navigator.kinds_here.add(camera)
        self.time += 1
        self.looks += 1
        self.computing += self.source.terms[camera].price
        return frame_of(self.source, self.house[spot.surface], spot, shake, camera, self.time)

    def wait(self, seconds: float) -> None:
        self.time += seconds

    def walk(self, goals: Iterable[Spot], deadline: float = math.inf) -> bool:
        start = self.navigator.at
        goal = nearest(start, goals)
        if goal is None or self.time + (seconds := seconds_between(start, goal)) > deadline:
            return False
        self.navigator.at, self.navigator.kinds_here = goal, set()
        self.time += seconds
        self.metres += seconds * SPEED
        return True
