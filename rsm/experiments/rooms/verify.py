"""Verify: tour the house, leave, come back, and find one object that the tour reported.

The search is the same for every method. The robot returns to the surface where the object was
reported, and its policy is asked whether the object is there. After a "no" it walks to the surface
that the policy names, or else to the nearest that is left, and asks again. After six, the answer
is "nowhere". What a method chooses is how often, when and from where to look, and what to believe.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from rsm.agent.engine import ask, rule_of
from rsm.errors import InputError
from rsm.experiments.rooms.robot import House, Robot, Source, Spot, Staged, spots, stages
from rsm.frame import Detection, Frame
from rsm.memory import Heuristic, Memory, Rule
from rsm.verification import Answer, Budget, Policy
from rsm.world.rooms.design import LABELS, ORDINARY, STATES
from rsm.world.rooms.plan import SURFACES

__all__ = ["Episode", "draw_episode"]

SCENARIOS = ("stayed", "moved", "removed", "false sighting")  # seeds take them in turn
TOUR_SPOTS = 4  # at each surface, with a look from each
AWAY = 6 * 3600.0  # seconds, as in the published protocol
ATTEMPTS = 1000  # at drawing an episode whose object the tour reports

T = TypeVar("T")


@dataclass
class Episode:
    """A tour and what followed it. Any number of policies can start from it."""

    scenario: str
    target: str
    tour: list[Frame]
    toured: Robot
    house: House  # as it is on the return
    arrival: Spot
    _memories: dict[Callable[[], Rule] | None, Memory] = field(default_factory=dict)

    def run(self, policy: Policy, budget: Budget | None = None) -> dict[str, Any]:
        """Search with a policy, and score it. The budget holds for each surface."""
        robot = Robot.standing(self.toured.source, self.house, self.arrival)
        robot.wait(self.toured.time + AWAY)
        start = robot.time + 1  # as elsewhere, the clock and the count start after the first look
        answer = search(policy, self._remembered(policy), robot, self.target, budget)
        truth = next((name for name, it in self.house.items() if self.target in it.labels), None)
        return {
            "scenario": self.scenario,
            "object": self.target,
            "layout": self.house[self.arrival.surface].layout.name,
            "truth": truth,
            "answer": answer.place,
            "memory_correct": answer.place == truth,
            "probability": answer.probability,
            "reobservations": robot.looks - 1,
            "computing": round(robot.computing - 1, 2),
            "seconds": round(robot.time - start, 2),
            "metres": round(robot.metres, 2),
        }

    def _remembered(self, policy: Policy) -> Memory:
        if (rule := rule_of(policy)) not in self._memories:
            memory = self._memories[rule] = Memory(rule() if rule else None)
            for frame in self.tour:
                memory.observe(frame)
        return self._memories[rule].copy()


def search(
    policy: Policy, memory: Memory, robot: Robot, target: str, budget: Budget | None = None
) -> Answer:
    """Ask at one surface after another. "Nowhere" is as probable as all the noes together."""
    left, all_noes = list(SURFACES), 1.0
    while True:
        left.remove(here := robot.navigator.at.surface)
        frame = robot.look()
        if isinstance(memory.rule, Heuristic):
            # The published rule counts a miss only if it saw the furniture, as the pose shows.
            furniture = Detection(here, here, furniture=True)
            frame = replace(frame, detections=(*frame.detections, furniture))
        answer = ask(policy, memory, robot, target, budget, frame, only_here=True)
        if answer.place == here:
            return answer
        all_noes *= answer.probability
        if not left:
            return Answer(None, all_noes)
        goals = [answer.place] if answer.place in left else left
        robot.walk(spot for surface in goals for spot in spots(robot.source.design, surface))


def draw_episode(source: Source, part: str, seed: int) -> Episode:
    """A seed's episode, of layouts from one part. The tour reported its object at least once."""
    rng, scenario = np.random.default_rng(seed), SCENARIOS[seed % len(SCENARIOS)]
    for _ in range(ATTEMPTS):
        if not (story := _story(scenario, stages(source.design, part), rng)):
            continue
        target, home, before, after = story
        around = spots(source.design, home)
        # The tour takes each spot's second picture, so that the search starts from another.
        robot = Robot.standing(source, before, around[0], shake=1)
        tour = list(make_round(robot, TOUR_SPOTS, [ORDINARY], rng))
        if any((s.label, s.place) == (target, home) for frame in tour for s in frame.detections):
            return Episode(scenario, target, tour, robot, after, pick(around, rng))
    raise InputError(f"this detector reports too little for an episode of the kind {scenario!r}")


def make_round(
    robot: Robot, stops: int, kinds: Sequence[str], rng: np.random.Generator
) -> Iterator[Frame]:
    """Visit each surface, and take these kinds of look from each of `stops` random spots there."""
    for surface in SURFACES:
        around = spots(robot.source.design, surface)
        for number in sorted(rng.choice(len(around), stops, replace=False)):
            robot.walk([around[number]])
            yield from map(robot.look_with, kinds)


def pick(options: Iterable[T], rng: np.random.Generator) -> T:
    listed = list(options)
    return listed[rng.integers(len(listed))]


def _story(
    scenario: str, possible: Sequence[Staged], rng: np.random.Generator
) -> tuple[str, str, House, House] | None:
    """An object's label, its surface, and the house before and after; None if they do not fit.

    Its surface loses one thing in every scenario, so that a change there gives nothing away.
    Apart from the object itself, nothing in the house has its label.
    """
    home = pick((layout for layout, state in possible if not state), rng)
    taken = pick(STATES[1:], rng)
    labels = home.labels(0)
    target = {
        "stayed": labels[pick((s for s in STATES[1:] if s != taken), rng) - 1],
        "moved": labels[taken - 1],
        "removed": labels[taken - 1],
        "false sighting": pick((label for label in LABELS if label not in labels), rng),
    }[scenario]
    before, after = {home.surface: Staged(home, 0)}, {home.surface: Staged(home, taken)}
    without = [x for x in possible if x.layout.surface != home.surface and target not in x.labels]
    if scenario == "moved":
        if not (vacant := [it for it in without if target in it.layout.labels(0)]):
            return None
        new = pick(vacant, rng)
        before[new.layout.surface], after[new.layout.surface] = new, Staged(new.layout, 0)
    for surface in [name for name in SURFACES if name not in before]:
        if not (options := [it for it in without if it.layout.surface == surface]):
            return None
        first = before[surface] = pick(options, rng)
        after[surface] = pick((it for it in options if it.layout is first.layout), rng)
    return target, home.surface, before, after


def trial(
    source: Source,
    part: str,
    policies: Mapping[str, Policy],
    seed: int,
    budget: Budget | None = None,
) -> list[dict[str, Any]]:
    """A row for each policy, all on the same episode."""
    episode = draw_episode(source, part, seed)
    return [{"policy": name, **episode.run(policy, budget)} for name, policy in policies.items()]
