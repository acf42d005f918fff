"""The published protocol, as a configuration of the engine: explore, leave, return, be asked."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from rsm.agent.body import Tour, wander
from rsm.agent.engine import ask, rule_of
from rsm.agent.navigation import remembered_cell, standing_on
from rsm.frame import Frame
from rsm.memory import Belief
from rsm.perception import Misled, Perception, ViewCone
from rsm.verification import Budget, Note, Policy
from rsm.world import PUBLISHED_HOUSE, TARGET, House, Pose, Scenario
from rsm.world.scenarios import TEST_POSE

AWAY = 6 * 3600.0  # seconds between exploration and the test
REACH = 2  # cells; the agent stops this far west of a place, and succeeds within this of the truth


@dataclass(frozen=True, slots=True)
class Outcome:
    """One scored episode. `steps`, `waited` and `seconds` are what was spent before answering."""

    success: bool
    memory_correct: bool
    reobservations: int
    answer: str | None
    probability: float
    uncertain: bool
    steps: int
    waited: float
    seconds: float


class Moment(NamedTuple):
    """A frame or a decision, with the pose and the belief about the target just after it."""

    event: Frame | Note
    pose: Pose
    belief: Belief


@dataclass
class Episodes(Tour):
    """One exploration of the house, from which any number of tests can start.

    >>> episodes = Episodes(seed=0)
    >>> episodes.run(POLICIES["verify"], SCENARIOS["moved"], ViewCone(Independent(0.3), seed=0))
    """

    seed: int
    perception: Perception = field(default_factory=ViewCone)
    house: House = PUBLISHED_HOUSE
    target: str = TARGET
    test_pose: Pose = TEST_POSE
    budget: Budget = field(default_factory=Budget)

    def __post_init__(self) -> None:
        super().__init__(self.house, self.perception, partial(wander, seed=self.seed))

    def run(
        self,
        policy: Policy,
        scenario: Scenario,
        perception: Perception,
        trace: list[Moment] | None = None,
        budget: Budget | None = None,
        on_step: Callable[[Pose], None] | None = None,
    ) -> Outcome:
        """Run and score one test.

        A `trace` is filled with its frames and decisions, and `on_step` is told of each step.
        """
        explored = self.explored(rule_of(policy))
        memory, house = explored.copy(), scenario.apply(self.house)
        if scenario.false_place:
            perception = Misled(perception, scenario, self.target)
        body = self.body(house, perception, AWAY)
        body.navigator.pose = self.test_pose
        body.on_step = on_step
        start = body.time + 1

        def watch(event: Frame | Note) -> None:
            if trace is not None:
                trace.append(Moment(event, body.pose, memory.where(self.target, body.time)))

        answer = ask(policy, memory, body, self.target, budget or self.budget, watch=watch)
        looks = body.looks - 1
        spent = body.steps, body.waited, body.time - start
        if (place := answer.place) is not None:
            cell = remembered_cell(explored, place) or remembered_cell(memory, place)
            if cell is not None:
                body.walk(standing_on((cell[0] - REACH, cell[1])))
        truth = house.items[house.index(self.target)].place
        success = right = place == truth
        if truth is not None:
            x, y = house.plan.furniture[truth]
            success = abs(body.pose.x - x) + abs(body.pose.y - y) <= REACH
        return Outcome(success, right, looks, place, answer.probability, answer.uncertain, *spent)
