"""Closed-loop search of a house. The planner is the same whatever the policy and its memory."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from rsm.agent.body import Body, Tour, survey
from rsm.agent.engine import ask, rule_of
from rsm.agent.navigation import standing_on, vantages
from rsm.frame import Frame
from rsm.memory import Memory, Place
from rsm.perception import Noise, ViewCone
from rsm.verification import Budget, Note, Policy
from rsm.world import Cell, House, Item, Pose

MOST_ACTIONS = 500  # steps and looks in one search: over twice a tour of twelve rooms
UNEXPECTED = 0.3  # chance, shared among all places, that the object is where no memory has it
STOP = 4  # what a stop is expected to cost, in steps
TOUR = 2**32  # added to a seed, so that the tour has noise of its own


class HouseCone(ViewCone):
    """The view cone for a house of many rooms: a wrong reading names other furniture in view.

    The published one names anything in the house, which here would give the error away.
    """

    locates_furniture = False  # it gets its coordinates from the range finder, as walls do

    def mistakes(self, house: House, pose: Pose, place: str | None) -> list[Item]:
        plan = house.plan
        return [Item(x, x, plan.furniture[x]) for x in plan.view(pose).furniture if x != place]


class Search(NamedTuple):
    """The place that was claimed, if any, the cells walked, and those where the agent asked."""

    place: str | None
    route: list[Cell]
    stops: list[Cell]


class Surveyed(Tour):
    """A house whose walls and furniture a tour has charted without error, as by a range finder.

    Objects are known only through the `noise`.
    """

    def __init__(self, house: House, noise: Noise | None = None, seed: int = 0) -> None:
        super().__init__(house, HouseCone(noise, seed + TOUR), survey)
        self.noise = noise
        self.seed = seed
        self.start = house.plan.start
        seen = {place for frame in self.frames for place in frame.places}
        self.furniture = {name: cell for name, cell in house.plan.furniture.items() if name in seen}
        # A cell that cannot be walked to counts as a wall, seen or not.
        chart, steps = self.chart, self.chart.distances(self.start)
        cells = product(range(chart.width), range(chart.height))
        walls = (cell for cell in cells if steps[chart.node(Pose(*cell, 0))] == np.inf)
        self.chart = replace(chart, walls=frozenset(walls))
        self._seen_from = {
            name: np.array([chart.node(pose) for pose in vantages(self.chart, (cell,))], int)
            for name, cell in self.furniture.items()
        }

    def begin(self, policy: Policy, house: House, away: float = 0.0) -> tuple[Memory, Body]:
        """A memory of the tour, and a body at the start, in the house as it is `away` s later."""
        memory = self.explored(rule_of(policy)).copy()
        for name, cell in self.furniture.items():
            memory.places[name] = Place(memory.places[name].room, cell, 1)
        return memory, self.body(house, HouseCone(self.noise, self.seed), away)

    def best(self, start: Pose, worth: Mapping[str, float], avoid: Iterable[Pose] = ()) -> Pose:
        """The pose with the most worth in view for each step that it takes to get there."""
        steps = self.chart.distances(start).astype(float)
        value = np.zeros_like(steps)
        for place, nodes in self._seen_from.items():
            value[nodes] += worth.get(place, 0.0)
        value /= steps + STOP
        shunned = [self.chart.node(x) for pose in avoid for x in standing_on(pose.cell)]
        value[shunned] *= 1e-3  # still better than seeing nothing
        return self.chart.pose(int(value.round(12).argmax()))

    def rounds(self, count: int = 4) -> list[Pose]:
        """The stops of `count` rounds that each see every place, from cells not used before."""
        stops = [self.start]
        for _ in range(count):
            left = list(self.furniture)
            while left:
                stops.append(self.best(stops[-1], dict.fromkeys(left, 1.0), avoid=stops[1:]))
                left = [x for x in left if self.chart.node(stops[-1]) not in self._seen_from[x]]
        return stops[1:]

    def search(
        self, policy: Policy, memory: Memory, body: Body, target: str, budget: Budget | None = None
    ) -> Search:
        """Find an object with the label `target` and walk to it, within `MOST_ACTIONS`.

        The agent walks to the pose with the best chance for its steps, and there asks the policy.
        An answer among the places just looked at is claimed, and there is one claim. Otherwise
        those places are struck off, until all have been and the list starts again.
        """
        last_action = body.steps + body.looks + MOST_ACTIONS
        left: set[str] = set()
        checked: set[str] = set()
        route, stops = [body.pose.cell], []
        body.on_step = lambda pose: route.append(pose.cell)

        def watch(event: Frame | Note) -> None:
            checked.update(event.places if isinstance(event, Frame) else ())

        while body.steps + body.looks < last_action:
            left = left or set(self.furniture)
            beliefs = [belief.distribution for belief in memory.instances(target, body.time)]
            floor = UNEXPECTED / len(self.furniture)
            chances = {x: floor + max((b.get(x, 0.0) for b in beliefs), default=0.0) for x in left}
            body.walk([self.best(body.pose, chances)])
            checked.clear()
            place = ask(policy, memory, body, target, budget, watch=watch, only_here=True).place
            stops.append(body.pose.cell)
            if place in checked:
                body.walk(standing_on(self.furniture[place]))
                in_time = body.steps + body.looks <= last_action
                return Search(place if in_time else None, route, stops)
            left -= checked
        return Search(None, route, stops)
