"""Detectors on renders: what they find, how their misses repeat, and episodes from pixels."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cache
from typing import Any

import numpy as np

from rsm.agent import Chart, Episodes
from rsm.agent.navigation import vantages
from rsm.experiments.trials import priced_rows
from rsm.frame import Frame, overlap
from rsm.perception.camera import Camera
from rsm.perception.color import detect_by_color
from rsm.perception.neural import OURS, OnnxDetector
from rsm.verification import Budget, Policy, load_policy
from rsm.world import SCENARIOS, House, Pose
from rsm.world.box import Box, Detector, best_first
from rsm.world.render import Render, Truth, render, sample_house, sample_views
from rsm.world.sprites import FINISHES

Row = dict[str, Any]
HIT = 0.5  # intersection over union, as in PASCAL VOC
FIRST, ASIDE = "any look", "from another spot"
WAITS = {"a second later": 1, "an hour later": 3600}


@cache
def detector(name: str) -> Detector:
    """The colour detector, our network, or an ONNX file."""
    return detect_by_color if name == "color" else OnnxDetector(OURS if name == "neural" else name)


def match(boxes: Sequence[Box], truth: Truth) -> tuple[Truth, list[Box]]:
    """The things that were missed, and the boxes that are false.

    Each box, the surest first, claims the unclaimed thing of its label that it overlaps most.
    """
    missed, false = dict(truth), []
    for box in best_first(boxes):
        claims = [overlap(box.bounds, x.bounds) * (x.label == box.label) for x in missed.values()]
        if max(claims, default=0) >= HIT:
            del missed[list(missed)[np.argmax(claims)]]
        else:
            false.append(box)
    return missed, false


def by_kind(truth: Truth) -> Truth:
    """The truth with no colours in its labels."""
    return truth | {
        i: box._replace(label=box.label.split()[-1]) for i, box in _small(truth).items()
    }


def _small(truth: Truth) -> Truth:
    return {entity: box for entity, box in truth.items() if box.label not in FINISHES}


def counts(boxes: Sequence[Box], truth: Truth) -> Row:
    """How many things were drawn, missed and made up; and the first two for small objects alone."""
    missed, false = match(boxes, truth)
    things = {"drawn": len(truth), "missed": len(missed), "false": len(false)}
    return things | {"objects": len(_small(truth)), "objects_missed": len(_small(missed))}


def accuracy_trial(names: Sequence[str], seed: int) -> list[Row]:
    """Each detector on one view of a new house."""
    image, truth = next(sample_views(seed, 1))
    return [{"detector": name} | counts(detector(name)(image), truth) for name in names]


def miss_trial(names: Sequence[str], seed: int) -> Iterator[Row]:
    """One look at a new house. At whatever a detector missed, it looks again in three ways."""
    house, rng = sample_house(seed), np.random.default_rng([seed, 11])
    chart = Chart(house.plan.width, house.plan.height, house.plan.walls)
    poses = vantages(chart, (house.items[0].cell,))
    here, there = (poses[i] for i in rng.choice(len(poses), 2, replace=False))
    again = {how: (here, wait) for how, wait in WAITS.items()} | {ASIDE: (there, 1)}
    view = render(house, here, 0, seed)
    for name in names:
        first = _missed(name, view)
        yield from ({"detector": name, "look": FIRST, "missed": x} for x in first.values())
        for how, (pose, wait) in again.items() if any(first.values()) else ():
            for entity, missed in _missed(name, render(house, pose, wait, seed)).items():
                if first.get(entity):
                    yield {"detector": name, "look": how, "missed": missed}


def _missed(name: str, view: Render) -> dict[int, bool]:
    missed, _ = match(detector(name)(view.image), view.truth)
    return {entity: entity in missed for entity in _small(view.truth)}


class _SharedCamera(Camera):
    """A camera that takes each picture once, however many policies ask for it."""

    def __init__(self, name: str, seed: int) -> None:
        super().__init__(detector(name), seed)
        self._frames: dict[Any, Frame] = {}

    def see(self, house: House, pose: Pose, time: float) -> Frame:
        if (look := (house.items, pose, time)) not in self._frames:
            self._frames[look] = super().see(house, pose, time)
        return self._frames[look]


def pixel_trial(
    names: Sequence[str], policies: Sequence[str], scenarios: Sequence[str], seed: int
) -> Iterator[Row]:
    """The published protocol, with exploration and test both seen through a detector."""

    def run(policy: Policy, budget: Budget) -> Iterator[Row]:
        for story in scenarios:
            outcome = episodes.run(policy, SCENARIOS[story], camera, budget=budget)
            row = {"detector": name, "scenario": story} | asdict(outcome)
            yield row | {"looks": outcome.reobservations, "wrong": int(not outcome.memory_correct)}

    for name in names:
        camera = _SharedCamera(name, seed)
        episodes = Episodes(seed, camera)
        yield from priced_rows(run, {x: load_policy(x) for x in policies}, episodes.budget)
