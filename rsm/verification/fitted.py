"""A rival after Velez et al. (2012): a sensor model that is fitted with labels, and plans looks.

Like theirs, it learns how a detector's output is correlated between nearby viewpoints, and walks to
where a look is worth most. The model is our own, and it plans one look ahead where they search.

A label at a place has a mean score θ of its own, drawn from one Beta distribution if the thing is
there and from another if not. Look i has a score y_i, 0 for a miss, and counts as
w_i = 1 / Σ_j K_ij looks, where K is the correlation between looks. So they have the likelihood

    B(a + Σ w y, b + Σ w (1 − y)) / B(a, b).
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import lru_cache
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special
from scipy.spatial.distance import cdist, pdist

from rsm.errors import InputError
from rsm.frame import Frame, Position
from rsm.verification.cells import Cell, CellRule
from rsm.verification.limits import Amount, Count, Probability
from rsm.verification.looking import Chances, OnRule
from rsm.verification.policy import Look, Task

POOLED = 3  # examples' worth of all labels' mean that is mixed into each label's own
UNHEARD_OF = 1e-3  # the chance of a label that was never truly there
VISIT_GAP = 600.0  # seconds without a look, after which things may have moved
VISITS = 8  # the latest ones are kept
STEPS_ASIDE = (0.25, 0.5, 1.0, 2.0)  # metres

Vector = NDArray[np.float64]


class Glimpse(NamedTuple):
    """A look at a place: when, from where, and the best score of each label."""

    time: float
    position: Position
    scores: Mapping[str, float]

    @classmethod
    def of(cls, frame: Frame, place: str) -> "Glimpse":
        reports = CellRule().reports(frame).get(place, {})
        return cls(frame.time, _position(frame), {x: seen.score for x, seen in reports.items()})


def _position(frame: Frame) -> Position:
    if frame.position is None:
        raise InputError("a fitted sensor model needs the position of each frame")
    return frame.position


class Kind(NamedTuple):
    """How often a label is truly at a place, and its mean score when it is not and when it is."""

    chance: float
    means: tuple[float, float]


@dataclass(frozen=True)
class SensorModel:
    """What `fit` learns. Two looks d metres apart have the correlation alike × exp(−d / reach)."""

    kinds: Mapping[str, Kind] = field(hash=False)
    unknown: Kind
    strengths: tuple[float, float]  # a + b, when the thing is not there and when it is
    alike: float
    reach: float

    def weights(self, positions: Sequence[Position]) -> Vector:
        """How many independent looks each look is worth."""
        correlations = self.alike * np.exp(-cdist(positions, positions) / self.reach)
        return 1 / (correlations.sum(axis=1) + 1 - self.alike)


def log_likelihood(hits: Vector, misses: Vector, mean: Vector, strength: Vector) -> Vector:
    """log B(a + hits, b + misses) / B(a, b), where a = mean × strength and a + b = strength."""
    a, b = mean * strength, (1 - mean) * strength
    return special.betaln(a + hits, b + misses) - special.betaln(a, b)


def fit(examples: Iterable[tuple[Sequence[Frame], str, Collection[str]]]) -> SensorModel:
    """Fit to examples, each of: frames of an unchanging place, its name, and its true labels."""
    stays = [([Glimpse.of(f, place) for f in frames], true) for frames, place, true in examples]
    labels = sorted({x for looks, true in stays for g in looks for x in (*g.scores, *true)})
    there = np.array([[label in true for label in labels] for _, true in stays])
    scores, positions = [], []
    for stay, _ in stays:
        scores.append(np.array([[look.scores.get(x, 0.0) for x in labels] for look in stay]))
        positions.append([look.position for look in stay])
    unknown = Kind(UNHEARD_OF, (0.5, 0.5))
    model = SensorModel({}, unknown, (1, 1), *_correlation(positions, scores))

    weights = [model.weights(each) for each in positions]
    hits = np.array([w @ y for w, y in zip(weights, scores, strict=True)])
    looks = np.array([[w.sum()] * len(labels) for w in weights])
    pooled, means, strengths = [], [], []
    for case in (~there, there):
        rates = np.where(case, hits / looks, 0)
        pooled.append(rates.sum() / case.sum())
        means.append((rates.sum(axis=0) + POOLED * pooled[-1]) / (case.sum(axis=0) + POOLED))
        expected = np.broadcast_to(means[-1], case.shape)[case]
        strengths.append(_strength(hits[case], (looks - hits)[case], expected))
    chances = np.clip(there.mean(axis=0), UNHEARD_OF, 1 - UNHEARD_OF)
    kinds = {x: Kind(chances[i], (means[0][i], means[1][i])) for i, x in enumerate(labels)}
    unknown = Kind(UNHEARD_OF, (pooled[0], pooled[1]))
    return replace(model, kinds=kinds, unknown=unknown, strengths=(strengths[0], strengths[1]))


def _correlation(positions: list[list[Position]], scores: list[Vector]) -> tuple[float, float]:
    """Fit the variogram E (y_i − y_j)² = sill × (1 − alike × exp(−d / reach))."""
    apart = np.concatenate([pdist(each) for each in positions])
    unlike = np.concatenate([pdist(each, "sqeuclidean") for each in scores])
    (_, alike, reach), _ = optimize.curve_fit(
        lambda d, sill, alike, reach: sill * (1 - alike * np.exp(-d / reach)),
        apart,
        unlike,
        p0=(unlike.mean(), 0.5, 0.5),
        bounds=((0, 0, 0.01), (np.inf, 1, 10)),
    )
    return round(alike, 3), round(reach, 3)


def _strength(hits: Vector, misses: Vector, mean: Vector) -> float:
    """The most likely a + b."""
    best = optimize.minimize_scalar(
        lambda log: -log_likelihood(hits, misses, mean, np.exp(log)).sum(), bounds=(-2, 5)
    )
    return round(float(np.exp(best.x)), 2)


@dataclass(eq=False)
class Fitted(CellRule):
    """A rule for `Memory` on a fitted model. It allows for one change in the latest visits.

    Between two visits, a thing that is there `leaves` with that chance. One that is not `arrives`
    with that chance, times how often its label is at a place at all. Every look counts `trust`
    times over, since a score says more than the coin toss that the likelihood takes it for.
    """

    model: SensorModel
    leaves: Probability = 0.1
    arrives: Probability = 0.1
    trust: Amount = 1.0
    _visits: dict[str, tuple[tuple[Glimpse, ...], ...]] = field(
        default_factory=dict, init=False, repr=False
    )

    def update(self, cell: Cell | None, score: float | None, time: float) -> None:
        """A cell needs no state of its own, since all labels at a place share its visits."""

    def observe(self, frame: Frame) -> None:
        super().observe(frame)
        for place in frame.places:
            visits = self._visits.get(place, ())
            look = Glimpse.of(frame, place)
            if visits and frame.time - visits[-1][-1].time < VISIT_GAP:
                self._visits[place] = (*visits[:-1], (*visits[-1], look))
            else:
                self._visits[place] = (*visits, (look,))[-VISITS:]

    def probability(self, label: str, place: str, at: float) -> float:
        """The sum over stories: nothing changed, or something did before one of the visits."""
        chance, means = self.model.kinds.get(label, self.model.unknown)
        if not (visits := self._visits.get(place)):
            return chance
        scores = np.array([look.scores.get(label, 0.0) for visit in visits for look in visit])
        spots = tuple(tuple(look.position for look in visit) for visit in visits)
        weights = self.trust * _splits(self.model, spots)
        hits = (weights @ scores)[..., None]
        misses = (weights @ (1 - scores))[..., None]
        # Each of these has a row for each split, and columns for "not there" and "there".
        old, new = log_likelihood(hits, misses, np.array(means), np.array(self.model.strengths))
        flips = np.array([self.arrives * chance, self.leaves])
        first = np.log([1 - chance, chance])
        stays = np.log1p(-flips)
        before = np.arange(len(visits))[:, None]
        stories = (first + old + (before - 1) * stays + np.log(flips))[:, ::-1]
        stories[0] = first
        gone, there = np.logaddexp.reduce(stories + new + before[::-1] * stays)
        return float(special.expit(there - gone))

    def copy(self) -> Self:
        twin = super().copy()
        twin._visits = self._visits.copy()
        return twin


@lru_cache(maxsize=20_000)
def _splits(model: SensorModel, visits: tuple[tuple[Position, ...], ...]) -> Vector:
    """The weight of every look in the part before each visit, and in the part from it on."""
    positions = [position for visit in visits for position in visit]
    weights = np.zeros((2, len(visits), len(positions)))
    start = 0
    for number, visit in enumerate(visits):
        if start:
            weights[0, number, :start] = model.weights(positions[:start])
        weights[1, number, start:] = model.weights(positions[start:])
        start += len(visit)
    return weights


@dataclass(frozen=True)
class FittedPolicy(OnRule):
    """Take the look that adds most independent evidence for its cost, until `Fitted` is `sure`.

    It says "here" if the probability of that passes `enough`.
    """

    kind: ClassVar = Fitted
    model: SensorModel
    _: KW_ONLY
    sure: Probability = 0.9
    pause: Amount = 0
    looks: Count = 8
    enough: Amount = 0.5
    leaves: float = 0.5
    arrives: float = 0.2
    trust: float = 1.0

    def decide(self, belief: Chances) -> tuple[str | None, float]:
        here = (x for x, chance in belief.items() if x and chance > self.enough)
        place = next(here, None)
        return place, belief[place]

    def next_look(self, task: Task, before: str | None, frames: Sequence[Frame]) -> Look:
        used = tuple(map(_position, frames))
        had = _evidence(self.model, used)

        def worth(look: Look) -> float:
            if (spot := task.spot_of(look)) is None or (steps := task.steps_to(look)) is None:
                return -np.inf
            return (_evidence(self.model, (*used, spot)) - had) / task.budget.cost(1, steps + 1)

        places = tuple(task.frame.places)
        aside = [Look(self.pause, places, new_viewpoint=True, apart=x) for x in STEPS_ASIDE]
        return max([Look(self.pause), *aside], key=worth)


@lru_cache(maxsize=20_000)
def _evidence(model: SensorModel, positions: tuple[Position, ...]) -> float:
    """How many independent looks these are worth together."""
    return float(model.weights(positions).sum())
