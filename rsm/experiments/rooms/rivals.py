"""The rivals in the 3D rooms, and how each is tuned. Only the tuning part of a bank is used.

Each knows of one kind of look. `UsingKinds` gives a policy the others, and `Heeding` a rule.
"""

import json
import math
from collections.abc import Callable, Collection, Generator, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, make_dataclass, replace
from functools import cache, partial
from itertools import combinations
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from tqdm import tqdm

from rsm.agent.engine import rule_of
from rsm.experiments.rooms import patrol, verify
from rsm.experiments.rooms.bank import Bank
from rsm.experiments.rooms.robot import Source, frame_of, spots, stages
from rsm.frame import Frame
from rsm.memory import Memory, Rule
from rsm.tuning import FIRST_TUNING_SEED, Knobs, grid, tune
from rsm.verification import Adaptive, Budget, Inquiry, Look, PersistencePolicy, Policy, Task
from rsm.verification.counting import MeanScore, Share
from rsm.verification.fitted import Fitted, FittedPolicy, SensorModel, fit
from rsm.verification.looking import Chances, UntilSure
from rsm.verification.peers import LogOdds, Persistence
from rsm.verification.rivals import RecentWindow
from rsm.world.rooms.design import ORDINARY

Settings = Mapping[str, Any]

EPISODES, PATROLS = 600, 16  # on which each setting is tried
JUMPS = 25  # random changes of two settings at once, since some only pay together


@dataclass(frozen=True)
class UsingKinds:
    """Wherever `policy` asks for a look, take one of each of `kinds`, and give it their mean.

    With `confirm`, take an ordinary look, and the others only if the target scores that much in it.
    """

    policy: Any  # one that asks for looks, and so is a generator
    kinds: tuple[str, ...]
    confirm: float = 0

    @property
    def rule(self) -> Callable[[], Rule] | None:
        return rule_of(self.policy)

    def __call__(self, memory: Memory, task: Task) -> Inquiry:
        first = yield from self._completed(task.frame, task.target)
        inquiry, reply = self.policy(memory, replace(task, frame=first or task.frame)), None
        while True:
            try:
                request = inquiry.send(reply)
            except StopIteration as stop:
                return stop.value
            if not isinstance(request, Look):
                reply = yield request
            elif reply := (yield self._opening(request, task)):
                reply = yield from self._completed(reply, task.target)

    def _opening(self, look: Look, task: Task) -> Look:
        """The first look at a stop. It is an ordinary one only if that is needed."""
        direct = replace(look, camera=self.kinds[0])
        possible = all(task.steps_to(replace(look, camera=x)) is not None for x in self.kinds)
        return direct if possible and not self.confirm else look

    def _completed(self, first: Frame, target: str) -> Generator[Look, Frame | None, Frame | None]:
        if best_scores(first).get(target, 0) < self.confirm:
            return first
        frames = []
        for kind in self.kinds:
            if not (frame := first if kind == first.camera else (yield Look(camera=kind))):
                return None
            frames.append(frame)
        return mean_of(frames)


def mean_of(frames: Sequence[Frame]) -> Frame:
    """One frame for several of one place, with each label's mean score. A miss counts as 0."""
    if len(frames) == 1:
        return frames[0]
    scores = [best_scores(frame) for frame in frames]
    reports = {seen.label: seen for frame in frames for seen in frame.detections}
    means = [
        replace(seen, score=sum(each.get(label, 0) for each in scores) / len(frames))
        for label, seen in reports.items()
    ]
    return replace(frames[-1], detections=means)


def best_scores(frame: Frame) -> dict[str, float]:
    return {x.label: x.score for x in sorted(frame.detections, key=lambda seen: seen.score)}


def adaptive_ordinary(memory: Memory, task: Task) -> Inquiry:
    """Our policy, when it is not told of the other kinds."""
    return Adaptive()(memory, replace(task, cameras={}))


class Heeding(Memory):
    """A memory that is shown every frame, and takes in those of some kinds."""

    def __init__(self, rule: Rule | None = None, kinds: Collection[str] = (ORDINARY,)) -> None:
        super().__init__(rule)
        self._kinds = kinds

    def observe(self, frame: Frame) -> None:
        if frame.camera in self._kinds:
            super().observe(frame)


@dataclass(frozen=True)
class ScoreSum(UntilSure):
    """A sequential test on scores: log-odds = start + gain × Σ (score − even), with 0 for a miss.

    They start at `hope` on the surface that the robot was sent to, and at −`doubt` on the others.
    """

    rule: ClassVar = MeanScore  # only for the time of its last frame

    hope: float = 0
    doubt: float = 3
    gain: float = 2.5
    even: float = 0.2

    def __call__(self, memory: Memory, task: Task) -> Inquiry:
        (here,) = task.frame.places
        just_back = task.frame.time - (memory.time or 0) >= verify.AWAY
        terms = [self.hope if just_back else -self.doubt]

        def take(frame: Frame) -> Chances:
            memory.observe(frame)
            terms.append(self.gain * (best_scores(frame).get(task.target, 0) - self.even))
            chance = 1 / (1 + math.exp(-sum(terms)))
            return {here: chance, None: 1 - chance}

        return self.inquire(task, None, take)


class Rival(NamedTuple):
    """A policy's or a rule's class, where its tuning starts, and the values that it may try.

    Tuning first tries every set of kinds of look, each with every setting of `coarse`. With
    `plain` true it keeps to ordinary looks, and with `plain` false it must use another kind.
    """

    make: Any
    start: Settings
    knobs: Knobs
    coarse: Knobs
    plain: bool | None = None


_ENOUGH = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_LEAST = {"least_score": (0, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98)}
_CHANGE = (0.01, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.85)
_WINDOW = {"enough": _ENOUGH, "window": (1, 2, 3, 4, 6, 8, 12, 16, 20, 28, 40, 60), **_LEAST}
_PERSISTENCE = _LEAST | {
    "false_rate": (0.005, 0.02, 0.06, 0.1, 0.15, 0.25, 0.4),
    "miss_rate": (0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 0.9),
    "birth": (0.05, 0.1, 0.2, 0.4, 0.6, 0.9),
    "lifetime": tuple(3600 * hours for hours in (1, 3, 6, 24, 96)),
    "removal": (0.01, 0.05, 0.2),
}
_LOG_ODDS = _LEAST | {
    "hit": (0.55, 0.6, 0.7, 0.8, 0.9),
    "miss": (0.2, 0.3, 0.35, 0.4, 0.45),
    "low": (0.01, 0.03, 0.12, 0.3),
    "high": (0.7, 0.8, 0.9, 0.97, 0.99),
}
_FITTED = {"trust": (0.7, 1, 1.5, 2, 3, 5, 8), "leaves": _CHANGE, "arrives": _CHANGE}
_SUM = {
    "doubt": (0, 1, 1.5, 2, 2.5, 3, 3.5, 4),
    "hope": (0, 0.5, 1, 2),
    "gain": (1, 1.5, 2, 2.5, 3, 4, 6),
    "even": _ENOUGH,
}
_STOPPING = {
    "sure": (0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.995, 0.999),
    "looks": (0, 1, 2, 3, 5, 11),
    "least_looks": (0, 1, 2, 3, 5),
}
_LOOKING = _STOPPING | {"aside": (0, 0.25, 0.5, 1.0)}
_CONFIRM = (0.25, 0.5, 0.7, 0.9)
_AT_ONCE = {"pause": 0, "aside": 0.5}  # nothing in these rooms changes while a robot waits
_MEAN = {**_AT_ONCE, "sure": 0.8, "looks": 2, "least_looks": 1, "window": 2}
_FEW = {"enough": (0.35, 0.6), "least_looks": (0, 1)}
_SIFTED = {"least_score": (0, 0.7)}

VERIFY = {
    "recent_window": Rival(RecentWindow, _MEAN, _WINDOW | _LOOKING, _FEW, plain=True),
    "best_kind": Rival(RecentWindow, _MEAN, _WINDOW | _LOOKING, _FEW, plain=False),
    "confirm": Rival(
        RecentWindow,
        {**_MEAN, "confirm": 0.25},
        _WINDOW | _LOOKING | {"confirm": _CONFIRM},
        _FEW,
        plain=False,
    ),
    "persistence": Rival(
        PersistencePolicy,
        {**_AT_ONCE, "sure": 0.9, "looks": 3, "miss_rate": 0.5, "false_rate": 0.06, "birth": 0.6},
        _PERSISTENCE | _LOOKING | {"confirm": (0, *_CONFIRM)},
        _SIFTED | {"least_looks": (0, 1)},
    ),
    "score_sum": Rival(
        ScoreSum,
        {**_AT_ONCE, "sure": 0.8, "looks": 5},
        _SUM | _LEAST | _LOOKING | {"confirm": (0, *_CONFIRM)},
        {"doubt": (2, 3), "least_score": (0, 0.7), "sure": (0.8, 0.9)},
    ),
    "fitted": Rival(
        FittedPolicy,
        {"looks": 5, "trust": 1.5},
        _FITTED | _STOPPING | {"enough": _ENOUGH, "confirm": (0, *_CONFIRM)},
        {"sure": (0.8, 0.9)},
    ),
}
_SPANS = {"window": (8, 20), "enough": (0.15, 0.3)}
PATROL = {
    "share": Rival(Share, {}, _WINDOW, _SPANS),
    "recent_window": Rival(MeanScore, {}, _WINDOW, _SPANS),
    "persistence": Rival(
        Persistence, {"miss_rate": 0.65, "false_rate": 0.1, "birth": 0.2}, _PERSISTENCE, _SIFTED
    ),
    "log_odds": Rival(LogOdds, {}, _LOG_ODDS, _SIFTED),
    "fitted": Rival(Fitted, {"trust": 1.5}, _FITTED, {}),
}


@cache
def sensor_model(source: Source, kinds: tuple[str, ...] = (ORDINARY,)) -> SensorModel:
    """The model of the rival that is given labels: the truth of every look in the tuning part."""
    examples = []
    for staged in stages(source.design, "tuning"):
        looks = [
            frame_of(source, staged, spot, shake, kind)
            for kind in kinds
            for spot in spots(source.design, staged.layout.surface)
            for shake in range(source.design.shakes_of(kind))
        ]
        examples.append((looks, staged.layout.surface, staged.labels))
    return fit(examples)


def build(source: Source, rival: Rival, settings: Settings) -> Any:
    """A rival with these settings changed: a policy for the search, or a memory for the patrol."""
    rest = {**rival.start, **settings}
    kinds = tuple(rest.pop("kinds", ORDINARY).split("+"))
    confirm = rest.pop("confirm", 0)
    model = [sensor_model(source, kinds)] if rival.make in (Fitted, FittedPolicy) else []
    made = rival.make(*model, **rest)
    return UsingKinds(made, kinds, confirm) if isinstance(made, UntilSure) else Heeding(made, kinds)


def tune_rivals(source: Source, episodes: int = EPISODES, patrols: int = PATROLS) -> pd.DataFrame:
    """Tune each policy for the cost of a search, and each rule for its share of wrong answers."""
    seeds = range(FIRST_TUNING_SEED, FIRST_TUNING_SEED + max(episodes, patrols))
    searches = [verify.draw_episode(source, "tuning", seed) for seed in seeds[:episodes]]
    rounds = [patrol.draw_patrol(source, "tuning", seed) for seed in seeds[:patrols]]

    def cost(name: str, settings: Any, search: verify.Episode) -> float:
        run = search.run(build(source, VERIFY[name], asdict(settings)))
        return float(Budget().cost(run["computing"], run["seconds"], not run["memory_correct"]))

    def wrong(name: str, settings: Any, case: list[patrol.Round]) -> float:
        rows = patrol.answers(case, build(source, PATROL[name], asdict(settings)))
        return float(np.mean([not row["right"] for row in rows]))

    jobs: list[Any] = [("patrol", *named, wrong, rounds) for named in PATROL.items()]
    jobs += [("verify", *named, cost, searches) for named in VERIFY.items()]
    rows = []
    for experiment, name, rival, loss, cases in tqdm(jobs, "tuning", unit="rival", delay=5):
        starts, knobs = _starts(source, rival)
        _, settings, least = tune(starts, knobs, partial(loss, name), cases, jumps=JUMPS)
        rows.append((experiment, name, json.dumps(settings), least))
    return pd.DataFrame(rows, columns=["experiment", "method", "settings", "loss"])


def _starts(source: Source, rival: Rival) -> tuple[list[Any], Knobs]:
    """The coarse grid, as the tuner wants it: dataclasses with a field for each knob."""
    names = list(source.terms)
    sets = sorted("+".join(x) for n in range(len(names)) for x in combinations(names, n + 1))
    kinds = {"kinds": [x for x in sets if rival.plain in (None, x == ORDINARY)] or sets}
    knobs = {**rival.knobs, **kinds}
    stated = {"confirm": 0, "kinds": ORDINARY, **rival.start}
    values = [stated[name] if name in stated else getattr(rival.make, name) for name in knobs]
    start = make_dataclass("Settings", list(knobs))(*values)
    return grid(start, {**kinds, **rival.coarse}), knobs


def inputs(bank: Bank) -> list[Any]:
    """What the tuned settings depend on, for the record of them."""
    grids = [{name: rival[1:] for name, rival in each.items()} for each in (VERIFY, PATROL)]
    searches = EPISODES, verify.TOUR_SPOTS, verify.AWAY, Budget()
    patrols = PATROLS, patrol.ROUNDS, patrol.REST, patrol.STOPS, patrol.LOOKS, patrol.CHANGE
    made_from = bank.origin.detector, bank.origin.inputs, bank.terms
    return [made_from, grids, JUMPS, searches, patrols]


def policies(source: Source, tuned: pd.DataFrame) -> dict[str, Policy]:
    """The rivals for the search, as `tune_rivals` left them."""
    return {x: build(source, VERIFY[x], settings) for x, settings in _of(tuned, "verify")}


def memories(source: Source, tuned: pd.DataFrame) -> dict[str, Callable[[], Memory]]:
    """What makes each rival for the patrol, as `tune_rivals` left them."""
    return {x: partial(build, source, PATROL[x], settings) for x, settings in _of(tuned, "patrol")}


def _of(tuned: pd.DataFrame, experiment: str) -> Iterator[tuple[str, Settings]]:
    rows = tuned[tuned["experiment"] == experiment]
    return zip(rows["method"], map(json.loads, rows["settings"]), strict=True)
