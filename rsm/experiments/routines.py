"""The `routines` chapter: patrols of homes and of an office, and baselines that know the hour.

The office is Witham (Coppola, Krajník, Duckett and Bellotto, 2016): one person's room, minute by
minute. The person is outside, where no look reaches, two thirds of the time.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rsm.experiments.data import outside
from rsm.experiments.homer import SNAPSHOTS, Household
from rsm.frame import Detection, Frame
from rsm.memory import Belief
from rsm.scoring import Fact, Question, Scene, Truth, marks, replay
from rsm.scoring.marking import Maker
from rsm.tuning import Knobs, grid, tune
from rsm.verification.counting import Misses, Share, Timeout

Array = NDArray[np.float64]
Rows = Iterator[dict[str, Any]]
Baselines = Mapping[str, tuple[Any, Knobs]]  # each as it starts, with the values that it may try
Whereabouts = Sequence[str | None]  # a room for each minute, or None for outside

MISSED, MISPLACED, SCORE = 0.3, 0.08, 0.9  # the sensor of both protocols
ASKED = 11  # in a home, every eleventh snapshot, which drifts through the day
TESTED = 10 * 1440  # its last minutes
EVERY, LATER, FIRST_TESTED = 10, 5, 7 * 1440  # the office's protocol, in minutes
PERSON = "person"

HARMONICS = np.arange(1, 13)  # waves a day, among which FreMEn chooses
NO_HOURS = 1e9  # a shrinkage under which every hour is like the whole day
FILTER: Knobs = {"lifetime": (1.5, 3, 6, 12), "shrinkage": (0.3, 1, 4)}


@dataclass(eq=False)
class TimeOfDay:
    """A rule that answers with the place where a thing was seen most often at this hour.

    An hour's counts start from `shrinkage` sightings that follow the whole day's. The place `None`
    is out of sight.
    """

    objects: Sequence[str]
    places: Sequence[str | None]
    shrinkage: float = 1

    def __post_init__(self) -> None:
        self.counts = np.zeros((24, len(self.objects), len(self.places)))
        self.totals = np.full(self.counts.shape[1:], 1 / len(self.places))

    def update(self, hour: float, view: NDArray[np.bool_], seen: Array) -> None:
        """`seen` has a row for each object, with a 1 at the place where it was reported."""
        self.counts[int(hour) % 24] += seen
        self.totals += seen

    def chances(self, hour: float, rows: int | slice) -> Array:
        """Those of each place, for some of the objects."""
        habit = self.counts[int(hour) % 24, rows] + self.shrinkage * _shares(self.totals[rows])
        return _shares(habit)

    def observe(self, frame: Frame) -> None:
        seen = np.zeros_like(self.totals)
        for report in frame.detections:
            seen[self.objects.index(report.label), self.places.index(report.place)] = 1
        self.update(frame.time / 3600, np.array([x in frame.places for x in self.places]), seen)

    def labels(self) -> Iterable[str]:
        return self.objects

    def instances(self, label: str, at: float) -> list[Belief]:
        chances = self.chances(at / 3600, self.objects.index(label))
        by_place = dict(zip(self.places, chances.tolist(), strict=True))
        return [Belief(label, self.places[int(chances.argmax())], by_place)]

    def copy(self) -> Self:
        return deepcopy(self)


@dataclass(eq=False)
class HourlyFilter(TimeOfDay):
    """A Bayes filter that is told the sensor's noise. After `lifetime` hours, habit takes over.

    The habit counts sightings. Where a thing can be out of sight, it counts the belief instead.
    """

    lifetime: float = 6

    def __post_init__(self) -> None:
        super().__post_init__()
        self.belief, self.hour = _shares(self.totals), 0.0

    def update(self, hour: float, view: NDArray[np.bool_], seen: Array) -> None:
        if_seen = view * MISPLACED / view.sum() + seen * (1 - MISPLACED) + 1e-9
        likelihood = np.where(seen.any(axis=1, keepdims=True), if_seen, np.where(view, MISSED, 1))
        self.belief = _shares(self.chances(hour, slice(None)) * likelihood)
        self.hour = hour
        super().update(hour, view, self.belief if None in self.places else seen)

    def chances(self, hour: float, rows: int | slice) -> Array:
        stay = math.exp((self.hour - hour) / self.lifetime)
        return stay * self.belief[rows] + (1 - stay) * super().chances(hour, rows)


@dataclass(eq=False)
class Fremen(TimeOfDay):
    """FreMEn (Krajník et al., 2017): a state's mean, plus its `order` strongest daily waves."""

    order: int = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        self.looks = np.zeros(len(self.places))
        self.look_waves = np.zeros((len(HARMONICS), len(self.places)), complex)
        self.waves = np.zeros((len(self.objects), *self.look_waves.shape), complex)

    def update(self, hour: float, view: NDArray[np.bool_], seen: Array) -> None:
        super().update(hour, view, seen)
        wave = np.exp(-2j * np.pi * HARMONICS * hour / 24)
        rows, places = seen.nonzero()
        self.looks += view
        self.look_waves += np.outer(wave, view)
        self.waves[rows, :, places] += wave

    def chances(self, hour: float, rows: int | slice) -> Array:
        looks = np.maximum(1, self.looks)
        sightings = self.totals[rows] - 1 / len(self.places)
        spectrum = (self.waves[rows] - sightings / looks * self.look_waves) / looks
        terms = 2 * (spectrum * np.exp(2j * np.pi * HARMONICS * hour / 24)[:, None]).real
        strongest = np.argsort(-np.abs(spectrum).round(12), axis=0, kind="stable")[: self.order]
        forecast = sightings / looks + np.take_along_axis(terms, strongest, 0).sum(axis=0)
        return _shares(np.maximum(1e-9, forecast))


def _shares(weights: Array) -> Array:
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def made_up(days: int, seed: int) -> Household:
    """Three rooms and three objects, each of which leaves its place at about one time daily."""
    minutes = np.add.outer(1440 * np.arange(days), SNAPSHOTS).ravel()
    late = np.random.default_rng([seed, 5]).normal(0, 20, days)
    clock = np.add.outer(-late, SNAPSHOTS).ravel()
    at = {
        "mug": np.where((clock > 450) & (clock < 600), "table", "cupboard"),
        "book": np.where((clock > 1140) & (clock < 1320), "sofa", "shelf"),
        "laptop": np.where((clock > 720) & (clock < 840), "table", "desk"),
    }
    places = ["cupboard", "table", "shelf", "sofa", "desk", "bed"]
    rooms = ["kitchen", "kitchen", "lounge", "lounge", "bedroom", "bedroom"]
    return Household(pd.DataFrame(at, minutes), dict(zip(places, rooms, strict=True)))


def home_patrol(home: Household, every: int, seed: int) -> Scene:
    """`every` so many minutes, a noisy look at a random room.

    Each object that ever moves is asked for, at snapshots spread over the last twenty days. The
    truth is exact only at those.
    """
    rng = np.random.default_rng(seed)
    rooms = list(dict.fromkeys(home.rooms.values()))
    frames = []
    for minute, row in home.at[home.at.index % every == 0].iterrows():
        room = rooms[rng.integers(len(rooms))]
        view = [place for place in home.rooms if home.rooms[place] == room]
        missed, misplaced = rng.random((2, len(row))) < [[MISSED], [MISPLACED]]
        named = np.where(misplaced, rng.choice(view, len(row)), row)
        found = np.flatnonzero(row.isin(view).to_numpy() & ~missed)
        seen = [Detection(row.index[j], named[j], SCORE) for j in found]
        frames.append(Frame(60.0 * minute, view, seen))
    moving = home.at.loc[:, home.at.nunique() > 1]
    asked = moving[::ASKED].loc[moving.index[-1] - 2 * TESTED + 1 :]
    truth = Truth.of({60.0 * minute: row.items() for minute, row in asked.iterrows()})
    questions = [Question(60.0 * minute, label) for minute in asked.index for label in asked]
    return Scene("", frames, truth, questions, may_be_nowhere=True)


def in_home(home: Household, every: int, seed: int, rules: Mapping[str, Maker]) -> Rows:
    """The marks of `rules` and of the baselines over the last ten days. The ten before tune."""
    names = list(home.at), list(home.rooms)
    baselines: Baselines = {
        "last seen": (Misses(math.inf), {}),
        "usual place": (TimeOfDay(*names, NO_HOURS), {}),
        "time of day": (TimeOfDay(*names), {"shrinkage": FILTER["shrinkage"]}),
        "FreMEn": (Fremen(*names), {"order": (1, 2, 4, 8)}),
        "hourly filter": (HourlyFilter(*names), FILTER),
    }
    scene = home_patrol(home, every, seed)
    usual = home.at.mode().iloc[0].to_dict()
    return _contest(scene, 60.0 * (home.at.index[-1] - TESTED), usual, baselines, rules)


def witham() -> Whereabouts:
    """The office's 21 days."""
    minutes, names = (outside(f"whereabouts/witham/location.{x}") for x in ("min", "names"))
    rooms = [None, *names.read_text("utf-8").lower().replace("_", " ").splitlines()[1:]]
    return [rooms[number - 1] for number in np.loadtxt(minutes, int)]


def office_patrol(at: Whereabouts, seed: int) -> Scene:
    """Every ten minutes, a noisy look at a random third of the rooms that the person uses.

    The person is asked for five minutes after every second look.
    """
    rng = np.random.default_rng(seed)
    rooms = sorted({room for room in at if room})
    frames = []
    for minute in range(0, len(at) - LATER, EVERY):
        view = [rooms[i] for i in rng.permutation(len(rooms))[: max(1, len(rooms) // 3)]]
        missed, misplaced = rng.random(2) < [MISSED, MISPLACED]
        room, seen = at[minute], []
        if room and room in view and not missed:
            seen = [Detection(PERSON, view[0] if misplaced else room, SCORE)]
        frames.append(Frame(60.0 * minute, view, seen))
    truth = Truth(Fact(PERSON, room, 60 * k, 60 * k + 60) for k, room in enumerate(at) if room)
    questions = [Question(frame.time + 60 * LATER, PERSON) for frame in frames[::2]]
    return Scene("", frames, truth, questions, may_be_nowhere=True)


def in_office(at: Whereabouts, seed: int, rules: Mapping[str, Maker]) -> Rows:
    """The marks of `rules` and of the baselines after the first week, which tunes."""
    places = [None, *sorted({room for room in at if room})]
    baselines: Baselines = {
        "always outside": (Timeout(1), {}),
        "share": (Share(), {"window": (3, 8, math.inf), "enough": (0.2, 0.35, 0.5)}),
        "timeout": (Timeout(), {"seconds": [3600 * hours for hours in (0.25, 0.5, 1, 2, 4, 8)]}),
        "misses": (Misses(), {"misses": (1, 2, 3, 4, 6)}),
        "hourly filter": (HourlyFilter([PERSON], places), FILTER),
    }
    return _contest(office_patrol(at, seed), 60 * FIRST_TESTED, {PERSON: None}, baselines, rules)


def _contest(
    scene: Scene,
    cut: float,
    usual: dict[str, Any],
    baselines: Baselines,
    rules: Mapping[str, Maker],
) -> Rows:
    """Tune until the `cut`, and mark from there. `away` is for things not at the `usual` place."""
    earlier, later = scene.between(until=cut), scene.between(after=cut)
    away = [not scene.truth.holds(label, usual[label], time) for time, label, _ in later.questions]

    def wrong(rule: Any, case: Scene) -> float:
        return 1 - marks(replay([case], rule.copy, timed=False))["accuracy"]

    tuned = {}
    for name, (rule, knobs) in baselines.items():
        best = tune(grid(rule, knobs), knobs, wrong, [earlier]).best if knobs else rule
        tuned[name] = best.copy
    for method, make in {**tuned, **rules}.items():
        result = replay([later], make, timed=False)
        figures = marks(result)
        right = np.array([reply.right for reply in result.replies])
        yield {
            "method": method,
            "accuracy": figures["accuracy"],
            "away": right[away].mean(),
            "calibration_error": figures["calibration_error"],
        }
