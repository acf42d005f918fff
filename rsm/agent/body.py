"""The agent's body, which alone touches the house, and its first tour of that house."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from rsm.agent.navigation import Chart, Navigator, standing_on
from rsm.frame import Frame
from rsm.memory import Memory, Rule
from rsm.perception import Perception
from rsm.world import Cell, House, Pose
from rsm.world.grid import HEADINGS

STRIDE = 4  # steps between looks on a survey: half the range of sight


@dataclass
class Body:
    """A sensor on wheels, with a clock and a count of its actions, which take a second each."""

    house: House
    perception: Perception
    navigator: Navigator
    time: float = 0.0
    steps: int = 0
    looks: int = 0
    waited: float = 0.0
    on_step: Callable[[Pose], None] | None = None

    @classmethod
    def at_start(cls, house: House, perception: Perception) -> "Body":
        """A body at the house's start, which has seen nothing yet."""
        plan = house.plan
        return cls(house, perception, Navigator(Chart(plan.width, plan.height), plan.start))

    @property
    def pose(self) -> Pose:
        return self.navigator.pose

    def look(self) -> Frame:
        self.time += 1
        self.looks += 1
        self.navigator.looked_from.add(self.pose.cell)
        self._chart(self.house.plan.view(self.pose).walls)
        return self.perception.see(self.house, self.pose, self.time)

    def wait(self, seconds: float) -> None:
        self.time += seconds
        self.waited += seconds

    def step(self, pose: Pose) -> bool:
        """Turn or move to a neighbouring pose. Bumping into a wall puts it on the map."""
        self.time += 1
        self.steps += 1
        if free := self.house.plan.is_free(pose.cell):
            self.navigator.pose = pose
        elif self.navigator.chart.is_free(pose.cell):
            self._chart(frozenset([pose.cell]))
        if self.on_step:
            self.on_step(self.pose)
        return free

    def walk(self, goals: Iterable[Pose], deadline: float = float("inf")) -> bool:
        """Walk to the nearest goal, planning again after each bump. False if it cannot in time."""
        goals = list(goals)
        while self.pose not in goals:
            route = self.navigator.chart.route(self.pose, *goals)
            if route is None or self.time + len(route) > deadline:
                return False
            for pose in route:
                if not self.step(pose):
                    break
        return True

    def _chart(self, walls: frozenset[Cell]) -> None:
        chart = self.navigator.chart
        if not walls <= chart.walls:
            self.navigator.chart = replace(chart, walls=chart.walls | walls)


class Tour:
    """The frames and the map of a first visit, from which any number of runs can start."""

    def __init__(
        self, house: House, perception: Perception, explore: Callable[[Body], Iterator[Frame]]
    ) -> None:
        body = Body.at_start(house, perception)
        self.frames = list(explore(body))
        self.time, self.chart = body.time, body.navigator.chart
        self._memories: dict[Callable[[], Rule] | None, Memory] = {}

    def explored(self, rule: Callable[[], Rule] | None = None) -> Memory:
        """The memory after exploration. It is shared, so copy it before changing it."""
        if rule not in self._memories:
            memory = self._memories[rule] = Memory(rule() if rule else None)
            for frame in self.frames:
                memory.observe(frame)
        return self._memories[rule]

    def body(self, house: House, perception: Perception, away: float = 0.0) -> Body:
        """A body with the tour's map, which is back at the start after `away` seconds."""
        return Body(house, perception, Navigator(self.chart, house.plan.start), self.time + away)


def wander(body: Body, seed: int, steps: int = 150) -> Iterator[Frame]:
    """The published random walk: left 25%, right 25%, forward 50%, and a look before each step."""
    for draw in np.random.default_rng([seed, 0]).random(steps).tolist():
        yield body.look()
        pose = body.pose
        body.step(pose.ahead() if draw >= 0.5 else pose.turned(-1 if draw < 0.25 else 1))


def survey(body: Body) -> Iterator[Frame]:
    """Go to the nearest edge of what has been seen and look over it, until there is none."""
    seen: set[Cell] = set()
    frontier: set[Pose] = set()
    while True:
        yield body.look()
        new = body.house.plan.view(body.pose).cells - seen  # what a range finder would give
        seen |= new
        chart = body.navigator.chart
        frontier -= _facing(new)
        poses = (pose for cell in new - chart.walls for pose in standing_on(cell))
        frontier |= {p for p in poses if (c := p.ahead().cell) not in seen and chart.is_free(c)}
        if (route := chart.route(body.pose, *frontier)) is None:
            return
        for pose in route[:STRIDE]:
            if not body.step(pose):
                frontier -= _facing({pose.cell})
                break


def _facing(cells: Iterable[Cell]) -> set[Pose]:
    """The poses that have one of these cells just ahead."""
    return {Pose(x - dx, y - dy, f) for x, y in cells for f, (dx, dy) in enumerate(HEADINGS)}
