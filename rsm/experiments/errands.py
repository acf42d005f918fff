"""Searches of houses whose objects have moved since the agent's tour."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rsm.agent.episode import AWAY
from rsm.agent.navigation import standing_on
from rsm.agent.surveyed import Search, Surveyed
from rsm.perception import load_sensor
from rsm.verification import Budget, Policy
from rsm.world import House, generate_house

ERRANDS = 5
MOVED = 0.5  # the share of objects that are put somewhere at random


class Errands:
    """One house, a tour of it, the changes since, and the labels to fetch.

    Without a `house`, the seed gives one of 2 to 12 rooms and up to 200 objects.
    """

    def __init__(self, seed: int, sensor: str, house: House | None = None) -> None:
        rng = np.random.default_rng([seed, 3])
        rooms = int(rng.integers(2, 13))
        if house is None:
            house = generate_house(seed, rooms, int(rng.integers(3 * rooms, 1 + 200 * rooms // 12)))
        self.sensor = sensor
        self.tour = Surveyed(house, load_sensor(sensor, house), seed)
        places = list(house.plan.furniture)
        for index in np.flatnonzero(rng.random(len(house.items)) < MOVED).tolist():
            house = house.moved(index, places[rng.integers(len(places))])
        self.house = house
        labels = sorted({item.label for item in house.items})
        self.targets: list[str] = rng.permutation(labels)[:ERRANDS].tolist()

    def places_of(self, label: str) -> list[str]:
        return sorted({x.place for x in self.house.items if x.label == label and x.place})

    def run(self, policy: Policy, budget: Budget) -> Iterator[dict[str, Any]]:
        return (row for row, _ in self.searches(policy, budget))

    def searches(self, policy: Policy, budget: Budget) -> Iterator[tuple[dict[str, Any], Search]]:
        """Each errand, and its row. `spl` is success × the fewest actions possible / those made."""
        memory, body = self.tour.begin(policy, self.house, AWAY)
        plan = self.house.plan
        about = {"rooms": len(set(plan.rooms.values())), "objects": len(self.house.items)}
        for errand, target in enumerate(self.targets, start=1):
            places = self.places_of(target)
            goals = [pose for place in places for pose in standing_on(plan.furniture[place])]
            shortest = 1 + len(self.tour.chart.route(body.pose, *goals) or ())  # and one look
            start = body.time
            body.waited = body.steps = body.looks = 0
            search = self.tour.search(policy, memory, body, target, budget)
            found = search.place in places
            row = about | {
                "errand": errand,
                "success": found,
                "spl": found * shortest / max(shortest, body.steps + body.looks),
                "steps": body.steps,
                "looks": body.looks,
                "waited": body.waited,
                "seconds": body.time - start,
                "wrong": int(not found),
            }
            yield row, search
