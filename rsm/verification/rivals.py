"""What `adaptive` has to beat. To add a rival, write its class here and enter it in `RIVALS`.

The defaults of these classes suit a task in which waiting is free, and are where tuning starts.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from rsm.evidence import likeliest, normalize, posterior
from rsm.frame import Frame
from rsm.memory import Heuristic, Memory
from rsm.memory.belief import or_nowhere
from rsm.tuning import Knobs
from rsm.verification.counting import MeanScore
from rsm.verification.limits import Amount, Checked, Count, Probability
from rsm.verification.looking import Chances, OnRule, UntilSure, look_again, sifted
from rsm.verification.peers import LogOdds, Persistence
from rsm.verification.policy import Answer, Decision, Inquiry, Note, Policy, Task, rule_in
from rsm.verification.published import take_looks, tally, votes_for

CONFUSIONS = 4  # places that a wrong reading could name
LEAST_CHANCE = 1e-9  # of any reading, so that a rate of 0 cannot rule out every answer


@dataclass(frozen=True)
class AlwaysVote(Checked):
    """Take `looks` more frames, conflict or not, `pause` seconds and `aside` metres apart.

    The first frame votes too, and a report under `least_score` does not. Each object goes to the
    place with most votes, or is gone if its place was in view and none has over `gone_below`.
    """

    rule: ClassVar = Heuristic
    looks: Count = 5
    pause: Amount = 0
    gone_below: Amount = 0
    first_votes: bool = True
    aside: Amount = 0
    least_score: Amount = 0

    def __call__(self, memory: Memory, task: Task) -> Inquiry:
        links = rule_in(memory, Heuristic)
        task = replace(task, frame=sifted(task.frame, self.least_score))
        before, _ = links.believed(task.target, task.frame.time)
        yield Note(task.target, Decision.REOBSERVE, "always")
        taken = yield from take_looks(
            self.looks, lambda: look_again(task, before, self.pause, self.aside)
        )
        frames = [task.frame] if self.first_votes or not taken else []
        frames += [sifted(frame, self.least_score) for frame in taken]

        def judge(label: str, believed: str | None) -> str | None:
            votes = votes_for(label, frames)
            if max(votes.values(), default=0) > self.gone_below:
                return likeliest(votes)[0]
            return None if believed in task.frame.places else believed

        _judge_all(links, task.frame.places, frames, judge)
        answer = Answer.of(memory.where(task.target, frames[-1].time))
        yield Note(task.target, Decision.of(answer, before), tally(votes_for(task.target, frames)))
        return answer


@dataclass(frozen=True)
class Sequential(UntilSure):
    """A sequential probability ratio test among places, which takes looks to be independent.

    The remembered place starts at `stay`, and the other places and "none" share the rest. An
    object in view is missed at `miss_rate`, and else misplaced at `wrong`; one out of view is
    reported at `ghost`.
    """

    rule: ClassVar = Heuristic
    sure: Probability = 0.95
    looks: Count = 20
    stay: Probability = 0.5
    miss_rate: Probability = 0.3
    wrong: Probability = 0.1
    ghost: Probability = 0.01

    def __call__(self, memory: Memory, task: Task) -> Inquiry:
        links = rule_in(memory, Heuristic)
        before, _ = links.believed(task.target, task.frame.time)
        frames: list[Frame] = []
        view: dict[str, None] = {}  # every place looked at, since a step may bring more into view

        def weigh(label: str, believed: str | None) -> Chances:
            prior = self._prior(believed, view, len(memory.places))
            chances: Chances = dict.fromkeys(prior, 1.0)
            for frame in frames:
                named = [seen.place for seen in frame.detections if seen.label == label]
                for place in prior:
                    chances[place] *= max(LEAST_CHANCE, self._chance(named, place, frame.places))
            return posterior(prior, chances)

        def take(frame: Frame) -> Chances:
            frames.append(frame)
            view.update(dict.fromkeys(frame.places))
            belief = weigh(task.target, before)
            if task.only_here:
                here = {x: p for x, p in belief.items() if x in task.frame.places}
                return or_nowhere(here)
            return belief

        answer = yield from self.inquire(task, before, take)
        _judge_all(links, view, frames, lambda label, place: likeliest(weigh(label, place))[0])
        return answer

    def _prior(self, believed: str | None, view: Iterable[str], places: int) -> Chances:
        others = [place for place in view if place != believed]
        prior: Chances = dict.fromkeys(others, 1.0)
        prior[None] = max(1, places + 1 - len(others) - (believed is not None))
        if believed is None:
            return normalize(prior)
        moved = {place: (1 - self.stay) * share for place, share in normalize(prior).items()}
        return {believed: self.stay} | moved

    def _chance(self, named: Collection[str], place: str | None, view: Sequence[str]) -> float:
        """p(the places that a frame named | the object is at `place`)."""
        if place not in view:
            return self.ghost / CONFUSIONS if named else 1 - self.ghost
        if not named:
            return self.miss_rate
        placed = 1 - self.wrong if place in named else self.wrong / CONFUSIONS
        return (1 - self.miss_rate) * placed


def _judge_all(
    links: Heuristic, view: Iterable[str], frames: list[Frame], judge: Callable[..., str | None]
) -> None:
    """The frames are paid for, so every object in them goes to `judge(label, believed place)`."""
    labels = [label for place in view for label in links.labels_on(place)]
    labels += [seen.label for frame in frames for seen in frame.detections if not seen.furniture]
    for label in dict.fromkeys(labels):
        believed, _ = links.believed(label, frames[-1].time)
        if (place := judge(label, believed)) != believed:
            links.accept(label, place, frames[-1].time)


@dataclass(frozen=True)
class PersistencePolicy(OnRule):
    """Look until the Persistence Filter is sure. `Persistence` explains the parameters."""

    kind: ClassVar = Persistence
    miss_rate: float = 0.3
    false_rate: float = 0.005
    lifetime: float = 6 * 3600.0
    removal: float = 0.05
    birth: float = 0.9


@dataclass(frozen=True)
class LogOddsPolicy(OnRule):
    """Look until clamped log-odds are sure. `LogOdds` explains the parameters."""

    kind: ClassVar = LogOdds
    sure: Probability = 0.98
    hit: float = 0.97
    miss: float = 0.2
    low: float = 0.001
    high: float = 0.99


@dataclass(frozen=True)
class RecentWindow(OnRule):
    """Look until `MeanScore` is sure. Its window may reach back to an earlier visit."""

    kind: ClassVar = MeanScore
    sure: Probability = 0.9
    pause: Amount = 0
    looks: Count = 5
    window: int = 6
    enough: float = 0.3
    aside: Amount = field(default=0.5, kw_only=True)
    least_looks: Count = field(default=2, kw_only=True)


@dataclass(frozen=True)
class Rival:
    """A policy as it was tuned for all sensors in the `adaptive` chapter, and how to tune it again.

    Parameters
    ----------
    knobs
        The values that tuning may try. Without any, the policy always runs as it is.
    starts
        Changes to its class's defaults that tuning starts from. These were found for accuracy.
    """

    policy: Any
    knobs: Knobs = field(default_factory=dict)
    starts: Sequence[Mapping[str, float]] = ({},)


SPACING: Knobs = {"aside": (0, 1, 2), "pause": (0, 1, 2, 4, 9, 19, 29, 39)}
STOPPING: Knobs = {
    **SPACING,
    "sure": (0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 0.997, 0.999),
    "looks": (1, 2, 4, 8, 20),
}
MISS_RATES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.65)

RIVALS = {
    "always_vote": Rival(AlwaysVote()),
    "paused_vote": Rival(
        AlwaysVote(aside=1, first_votes=False),
        knobs={
            **SPACING,
            "looks": (0, 1, 2, 3, 4, 5, 7, 10),
            "gone_below": (0, 0.7, 1.0, 2.0),
            "first_votes": (False, True),
        },
        starts=({}, {"looks": 3}, {"looks": 1}),
    ),
    "sequential": Rival(
        Sequential(sure=0.99, pause=4, aside=1, miss_rate=0.4),
        knobs={
            **STOPPING,
            "miss_rate": MISS_RATES,
            "stay": (0.1, 0.3, 0.5, 0.7, 0.9, 0.97),
            "wrong": (0.03, 0.1, 0.2, 0.4),
            "ghost": (0.001, 0.01, 0.05, 0.2),
        },
        starts=({}, {"sure": 0.99}, {"miss_rate": 0.5, "wrong": 0.03, "ghost": 0.001}),
    ),
    "persistence": Rival(
        PersistencePolicy(sure=0.997, pause=4, aside=1, looks=20, miss_rate=0.5),
        knobs={
            **STOPPING,
            "miss_rate": MISS_RATES,
            "false_rate": (0.001, 0.005, 0.02, 0.06, 0.15),
            "birth": (0.4, 0.6, 0.8, 0.9, 0.97, 1.0),
            "lifetime": tuple(3600 * hours for hours in (1, 3, 6, 12, 24, 72, 240)),
            "removal": (0.01, 0.05, 0.2, 0.5),
        },
        starts=(
            {},
            {"sure": 0.95, "false_rate": 0.001, "lifetime": 10800},
            {"sure": 0.997, "miss_rate": 0.4, "lifetime": 86400, "removal": 0.01, "birth": 0.8},
        ),
    ),
    "log_odds": Rival(
        LogOddsPolicy(pause=4, aside=1, looks=20),
        knobs={
            **STOPPING,
            "hit": (0.6, 0.7, 0.8, 0.9, 0.97, 0.99),
            "miss": (0.05, 0.1, 0.2, 0.3, 0.4),
            "low": (0.001, 0.01, 0.03, 0.12, 0.3),
            "high": (0.8, 0.9, 0.97, 0.99, 0.999),
        },
        starts=({}, {"miss": 0.1, "low": 0.01}, {"sure": 0.95, "miss": 0.3, "low": 0.3}),
    ),
}


def with_stepping(tuned: Mapping[str, Any]) -> dict[str, Policy]:
    """These policies, and the vote and the sequential test made to step aside and never to wait."""
    policies = dict(tuned)
    for name, family in {"viewpoint_vote": "paused_vote", "sidestepping": "sequential"}.items():
        policies[name] = replace(tuned[family], pause=0, aside=max(1, tuned[family].aside))
    return policies
