"""Patrol: make rounds from changing spots while things move, and say what is where after each.

No method chooses a look here. All are shown the same frames. After each round they are asked, for
each label and place that is true or has been reported, how likely it is that one is there.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from rsm.experiments.rooms.robot import House, Robot, Source, Staged, spots
from rsm.experiments.rooms.verify import make_round, pick
from rsm.frame import Frame
from rsm.memory import Memory
from rsm.scoring import presence
from rsm.world.rooms.design import ORDINARY, STATES
from rsm.world.rooms.plan import SURFACES

__all__ = ["answers", "draw_patrol"]

ROUNDS = 10
REST = 1800.0  # seconds between two rounds
STOPS, LOOKS = 2, 2  # spots at each surface in a round, and ordinary looks from each
CHANGE = 0.2  # the chance that something is taken from a surface, or put back, between two rounds


class Round(NamedTuple):
    frames: list[Frame]
    house: House


def draw_patrol(source: Source, part: str, seed: int) -> list[Round]:
    """A seed's rounds, in a house of layouts from one part.

    At each stop the ordinary looks are followed by one of every other kind that the source has.
    The house and the route do not depend on them.
    """
    rng, layouts = np.random.default_rng(seed), source.design.layouts(part)
    looks = [ORDINARY] * LOOKS + [kind for kind in source.terms if kind != ORDINARY]
    house = {
        name: Staged(pick((x for x in layouts if x.surface == name), rng), pick(STATES, rng))
        for name in SURFACES
    }
    start = spots(source.design, next(iter(house)))[0]
    robot = Robot.standing(source, house, start, int(rng.integers(source.design.shakes)))
    rounds = []
    for _ in range(ROUNDS):
        rounds.append(Round(list(make_round(robot, STOPS, looks, rng)), robot.house))
        robot.house = _changed(robot.house, rng)
        robot.wait(REST)
    return rounds


def _changed(house: House, rng: np.random.Generator) -> House:
    """What is taken goes to a surface that lacks such a thing, if any does, or else away."""
    house = house.copy()
    for name in [name for name in house if rng.random() < CHANGE]:
        layout, state = house[name]
        house[name] = Staged(layout, 0 if state else pick(STATES[1:], rng))
        if not state:
            label = _missing(house[name])
            vacant = [x for x, staged in house.items() if x != name and _missing(staged) == label]
            if vacant:
                new = pick(vacant, rng)
                house[new] = Staged(house[new].layout, 0)
    return house


def _missing(staged: Staged) -> str | None:
    return staged.layout.things[staged.state - 1].label if staged.state else None


def answers(rounds: list[Round], memory: Memory) -> Iterator[dict[str, Any]]:
    """A row for each question: the probability `stated`, and whether it is `true`.

    `ordinary` says whether it would have been asked on a patrol of ordinary looks alone.
    """
    reported: dict[tuple[str, str], set[str | None]] = {}  # and by which kinds of look
    for number, (frames, house) in enumerate(rounds, 1):
        for frame in frames:
            memory.observe(frame)
            for seen in frame.detections:
                reported.setdefault((seen.label, seen.place), set()).add(frame.camera)
        truth = {(label, place) for place, staged in house.items() for label in staged.labels}
        for label, place in sorted(reported.keys() | truth):
            stated, true = presence(memory, label, place), (label, place) in truth
            yield {
                "round": number,
                "layout": house[place].layout.name,
                "label": label,
                "stated": stated,
                "true": true,
                "right": (stated > 0.5) == true,
                "ordinary": true or ORDINARY in reported[label, place],
            }


def trial(
    source: Source, part: str, memories: Mapping[str, Callable[[], Memory]], seed: int
) -> list[dict[str, Any]]:
    """The answers of each memory, all on the same patrol."""
    rounds = draw_patrol(source, part, seed)
    return [
        {"method": name, **row}
        for name, make in memories.items()
        for row in answers(rounds, make())
    ]
