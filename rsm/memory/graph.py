"""The memory as a graph: the relations between objects, places and rooms."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from rsm.frame import Position
from rsm.memory.belief import Belief

# From the published system: objects this close are near, at no less than this confidence.
NEAR = 2.5
LEAST_NEAR = 0.4


@dataclass(frozen=True, slots=True)
class Relation:
    """An edge of the graph."""

    subject: str
    kind: Literal["on", "near", "in"]
    object: str
    confidence: float


def numbered(label: str, number: int) -> str:
    """The name of a label's first, second, ... object."""
    return label if number == 1 else f"{label} {number}"


def relations(
    objects: list[tuple[str, Belief]],
    rooms: Mapping[str, str],
    position_of: Callable[[str], Position | None],
) -> list[Relation]:
    """The edges between some named objects, given the room and the position of each place."""
    edges = [Relation(place, "in", room, 1.0) for place, room in rooms.items()]
    located = {}
    for name, belief in objects:
        if belief.place is None:
            continue
        edges.append(Relation(name, "on", belief.place, belief.probability))
        if room := rooms.get(belief.place):
            shares = (p for x, p in belief.distribution.items() if x and rooms.get(x) == room)
            edges.append(Relation(name, "in", room, sum(shares)))
        if position := belief.position or position_of(belief.place):
            located[name] = (position, belief.probability)
    return edges + _near(located)


def _near(located: dict[str, tuple[Position, float]]) -> list[Relation]:
    """Objects are near as far as they are close and both are where they are believed to be."""
    edges, names = [], sorted(located, key=lambda name: located[name][0])
    for i, first in enumerate(names):
        for j in range(i + 1, len(names)):
            (a, p), (b, q) = located[first], located[names[j]]
            if b[0] - a[0] > NEAR:
                break
            if (metres := math.dist(a, b)) <= NEAR:
                closeness = max(LEAST_NEAR, 1 - metres / NEAR)
                subject, other = sorted([first, names[j]])
                edges.append(Relation(subject, "near", other, closeness * p * q))
    return sorted(edges, key=lambda edge: (edge.subject, edge.object))
