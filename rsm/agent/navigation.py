"""Routes on the agent's own map: the walls that it has seen, and nothing else."""

import math
from collections.abc import Set
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from rsm.frame import Position
from rsm.memory import Memory
from rsm.verification import Look
from rsm.world.grid import HEADINGS, Cell, Pose, cone, sees

SMALL = 2000  # cells; in a larger house each table of distances is so big that few are kept


@dataclass(frozen=True)
class Chart:
    """The size of the house and the walls seen so far. Unseen cells are assumed free."""

    width: int
    height: int
    walls: frozenset[Cell] = frozenset()

    def is_free(self, cell: Cell) -> bool:
        return 0 <= cell[0] < self.width and 0 <= cell[1] < self.height and cell not in self.walls

    def route(self, start: Pose, *goals: Pose) -> tuple[Pose, ...] | None:
        """The poses after `start` on a shortest way to any goal, if one can be reached."""
        return _route(self, start, frozenset(self.node(x) for x in goals if self.is_free(x.cell)))

    def distances(self, start: Pose) -> NDArray[np.float32]:
        """The steps to every pose, in the order of `node`. It is shared, so do not change it."""
        return (_many_kept if self.width * self.height <= SMALL else _few_kept)(self, start)

    def node(self, pose: Pose) -> int:
        """A pose's number. The cells just outside the house are numbered too."""
        return ((pose.x + 1) * (self.height + 2) + pose.y + 1) * 4 + pose.facing

    def pose(self, node: int) -> Pose:
        x, y = divmod(node // 4, self.height + 2)
        return Pose(x - 1, y - 1, node % 4)


@dataclass
class Navigator:
    """Where the agent is, where it has looked from, and what it knows of the floor."""

    chart: Chart
    pose: Pose
    looked_from: set[Cell] = field(default_factory=set)

    def begin_task(self) -> None:
        """Forget every spot that was looked from, but for the present one."""
        self.looked_from = {self.pose.cell}

    def spot(self, goal: Pose) -> Position:
        """Where a pose is, in metres. A cell is a metre wide."""
        return float(goal.x), float(goal.y)

    def plan(self, memory: Memory, look: Look) -> tuple[int, Pose] | None:
        """The steps to the nearest pose for a look, and that pose. It goes by remembered places."""
        if not look.places and not look.new_viewpoint:
            return 0, self.pose
        cells = [remembered_cell(memory, place) for place in look.places]
        if None in cells:
            return None
        used = self.looked_from if look.new_viewpoint else ()
        apart = max(1, look.apart)
        in_view = tuple(cells) or (self.pose.ahead().cell,)
        for steps, goal in _by_steps(self.chart, self.pose, in_view):
            if all(math.dist(goal.cell, cell) >= apart for cell in used):
                return steps, goal
        return None


def remembered_cell(memory: Memory, name: str) -> Cell | None:
    position = memory.position(name)
    return None if position is None else (round(position[0]), round(position[1]))


def standing_on(cell: Cell) -> list[Pose]:
    """The four poses on a cell."""
    return [Pose(*cell, facing) for facing in range(4)]


@lru_cache(maxsize=4096)
def vantages(chart: Chart, cells: tuple[Cell, ...]) -> tuple[Pose, ...]:
    """The poses that have all these cells in view."""
    x, y = cells[0]
    poses = (Pose(x - dx, y - dy, facing) for facing in range(4) for dx, dy in cone(facing))
    return tuple(
        pose
        for pose in poses
        if chart.is_free(pose.cell) and all(sees(pose, cell, chart.walls) for cell in cells)
    )


@lru_cache(maxsize=4096)
def _by_steps(chart: Chart, start: Pose, cells: tuple[Cell, ...]) -> list[tuple[int, Pose]]:
    """The vantages that can be walked to, with their steps, the nearest first."""
    steps = chart.distances(start).item
    trips = ((steps(chart.node(goal)), goal) for goal in vantages(chart, cells))
    return sorted((int(count), goal) for count, goal in trips if count < math.inf)


def _search(chart: Chart, start: Pose, goals: Set[int]) -> tuple[list[float], dict[int, int]]:
    """Each node's steps and the node before it, breadth first until a goal. A turn is a step."""
    free = _free(chart)
    strides = [4 * (dx * (chart.height + 2) + dy) for dx, dy in HEADINGS]
    moves = [((f + 1) % 4 - f, (f - 1) % 4 - f, strides[f]) for f in range(4)]
    steps, previous = [math.inf] * len(free), {}
    front, count = [chart.node(start)], 0
    steps[front[0]] = 0
    while front and goals.isdisjoint(front):
        count += 1
        last, front = sorted(front, reverse=True), []  # the order settles ties
        for node in last:
            for move in moves[node % 4]:
                if steps[after := node + move] > count and free[after]:
                    steps[after], previous[after] = count, node
                    front.append(after)
    return steps, previous


@lru_cache(maxsize=8)
def _free(chart: Chart) -> bytes:
    """For each node, whether its cell can be stood on."""
    free = np.ones((chart.width, chart.height), bool)
    for cell in chart.walls:
        free[cell] = False
    return np.pad(free, 1).repeat(4).tobytes()


@lru_cache(maxsize=128)
def _route(chart: Chart, start: Pose, goals: frozenset[int]) -> tuple[Pose, ...] | None:
    steps, previous = _search(chart, start, goals)
    if not (reached := [goal for goal in goals if steps[goal] < math.inf]):
        return None
    node, way = min(reached), []
    while node in previous:
        way.append(chart.pose(node))
        node = previous[node]
    return tuple(reversed(way))


def _distances(chart: Chart, start: Pose) -> NDArray[np.float32]:
    return np.array(_search(chart, start, frozenset())[0], np.float32)


_many_kept, _few_kept = lru_cache(4096)(_distances), lru_cache(16)(_distances)
