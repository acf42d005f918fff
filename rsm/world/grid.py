"""Cells, poses and what can be seen from them."""

import math
from collections.abc import Set
from functools import cache
from typing import NamedTuple

Cell = tuple[int, int]

# From the published system. A right turn takes the next heading.
HEADINGS: tuple[Cell, ...] = ((0, 1), (1, 0), (0, -1), (-1, 0))
SIGHT = 8  # cells
HALF_ANGLE = math.radians(60)


class Pose(NamedTuple):
    """A cell, and an index into `HEADINGS`."""

    x: int
    y: int
    facing: int

    @property
    def cell(self) -> Cell:
        return self.x, self.y

    def turned(self, right: int) -> "Pose":
        return Pose(self.x, self.y, (self.facing + right) % 4)

    def ahead(self) -> "Pose":
        dx, dy = HEADINGS[self.facing]
        return Pose(self.x + dx, self.y + dy, self.facing)


@cache
def cone(facing: int) -> dict[Cell, tuple[Cell, ...]]:
    """Each offset in the view cone, with the offsets that the line of sight crosses to reach it."""
    hx, hy = HEADINGS[facing]
    rays = {}
    for dx in range(-SIGHT, SIGHT + 1):
        for dy in range(-SIGHT, SIGHT + 1):
            distance = math.hypot(dx, dy)
            if distance <= SIGHT and dx * hx + dy * hy >= distance * math.cos(HALF_ANGLE):
                n = max(abs(dx), abs(dy))
                rays[dx, dy] = tuple((round(dx * i / n), round(dy * i / n)) for i in range(1, n))
    return rays


def sees(pose: Pose, cell: Cell, walls: Set[Cell]) -> bool:
    """Whether a cell is in the view cone with no wall in between."""
    x, y, facing = pose
    ray = cone(facing).get((cell[0] - x, cell[1] - y))
    if ray is None:
        return False
    return not walls or not any((x + dx, y + dy) in walls for dx, dy in ray)
