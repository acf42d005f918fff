"""A command in a simulated house: the tour before it, and the scoring after it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from rsm.agent import Body, HouseCone, Navigator, survey, wander
from rsm.agent.episode import AWAY
from rsm.agent.surveyed import TOUR
from rsm.frame import Frame
from rsm.language.follow import Errand, Follower, Recollection, is_a
from rsm.language.judges import Judge
from rsm.language.parser import Command, parse
from rsm.memory import Place
from rsm.memory.graph import NEAR
from rsm.perception import Noise, ViewCone
from rsm.perception.camera import CloseUps
from rsm.world import House, Item, Pose
from rsm.world.sprites import appearance

BESIDE = 2  # cells between the agent and a place that it has reached, as in Part I


@dataclass(frozen=True)
class Result:
    """An errand, the objects that truly fit, and those of them that the agent stands by."""

    errand: Errand
    fitting: list[Item]
    reached: list[Item]
    steps: int
    looks: int
    seconds: float

    @property
    def success(self) -> bool:
        """Standing by a right object, or saying that there is none when there is none."""
        return bool(self.reached) if self.fitting else self.errand.place is None


class _Ranging(HouseCone):
    """Gives furniture its exact cell, so that a place first met on an errand can be walked to."""

    def see(self, house: House, pose: Pose, time: float) -> Frame:
        frame, cells = super().see(house, pose, time), house.plan.furniture
        readings = [
            replace(d, position=cells[d.place]) if d.furniture and d.label == d.place else d
            for d in frame.detections
        ]
        return replace(frame, detections=readings)


class Toured:
    """A house that the agent has been round, from which any number of commands can start.

    With `wanders`, the tour and the sensor's mistakes are the published ones.
    """

    def __init__(
        self, house: House, seed: int, noise: Noise | None = None, wanders: bool = False
    ) -> None:
        self._house, self._seed = house, seed
        self._cone = ViewCone if wanders else _Ranging
        self._body = Body.at_start(house, CloseUps(self._cone(noise, seed + TOUR), seed))
        frames = list(wander(self._body, seed) if wanders else survey(self._body))
        self.whole, self._first_view = Recollection(), Recollection()
        for recollection, seen in ((self.whole, frames), (self._first_view, frames[:1])):
            for frame in seen:
                recollection.observe(frame)
            if not wanders:  # furniture is charted without error, as in `Surveyed`
                places, cells = recollection.memory.places, house.plan.furniture
                places.update({x: Place(known.room, cells[x], 1) for x, known in places.items()})

    def follow(
        self,
        command: Command,
        judge: Judge,
        later: House | None = None,
        noise: Noise | None = None,
        remembers: str = "everything",
        verifies: bool = True,
        searches: bool = True,
    ) -> Result:
        """Give a command six hours on, at the start, when the house is as in `later`.

        An agent that `remembers` only "furniture" also knows its own sensor, but no object. One
        may also remember only the tour's "first view".
        """
        house = later or self._house
        start = self._body.time + AWAY
        navigator = Navigator(self._body.navigator.chart, house.plan.start)
        sensor = CloseUps(self._cone(noise, self._seed), self._seed)
        body = Body(house, sensor, navigator, start)
        known = (self._first_view if remembers == "first view" else self.whole).copy()
        if remembers == "furniture":
            for kind in sorted({kind for kind, _ in known.crops}):
                known.memory.forget(kind)
            known.crops.clear()
        errand = Follower(command, known, body, judge).run(verifies, searches)
        fitting = list(truly_fitting(house, command))
        x, y = body.pose.cell
        u, v = house.plan.furniture.get(errand.place or "", (x, y))
        near = abs(u - x) + abs(v - y) <= BESIDE
        reached = [item for item in fitting if item.place == errand.place and near]
        return Result(errand, fitting, reached, body.steps, body.looks, body.time - start)


def truly_fitting(house: House, command: Command) -> Iterator[Item]:
    """The objects, or else the furniture, that a command could mean."""
    plan = house.plan

    def places_of(name: str) -> list[str]:
        return [item.place for item in truly_fitting(house, parse(f"the {name}")) if item.place]

    held = places_of(command.holding) if command.holding else plan.furniture
    landmarks = [plan.furniture[x] for x in places_of(command.beside)] if command.beside else []
    for index, item in enumerate(house.entities):
        if item.place is None or item.place not in held:
            continue
        cell = plan.furniture[item.place]
        gaps = [math.dist(cell, x) for x in landmarks if plan.rooms[x] == plan.rooms[cell]]
        if command.beside and all(gap > NEAR for gap in gaps):
            continue
        if index < len(plan.furniture):
            fits = is_a(item.label, command.kind)
        else:
            kind, color, pattern = appearance(item.label)
            fits = kind == command.kind and command.allows(color, pattern or "plain")
            fits = fits and is_a(item.place, command.place)
        if fits and is_a(plan.rooms[cell], command.room):
            yield item
