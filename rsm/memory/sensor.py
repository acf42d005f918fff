"""The sensor model, learned from the memory's own history."""

import math
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Annotated, Self

import numpy as np
from msgspec import Meta

from rsm.memory.bursts import FRESH, MISSED, SEEN, Run, gap_bin, grid_for
from rsm.memory.settings import Amount, Positive, Settings

STABLE_FRAMES = 1000  # conditions are expected to hold for this many usual gaps
MOST_CHANGE = 0.8  # however long the agent was away, the sensor may be as it was
OUTLIERS = 0.03  # share of objects that are missed unlike the rest
REFIT = 0.05  # refit when the evidence has grown by this share

SCORE_BINS = 10
WRONG = 0.06  # prior share of readings that name a wrong place, at a high score
LEAST_WRONG = 0.03  # no record is so clean that one reading can be taken on trust
GHOST, LEAST_GHOST = 0.2, 0.02
PRIOR_READINGS = 30.0
PRIOR_ERRORS = 3.0
FALSE_REPEATS = 12.0  # a false reading is seldom repeated more often than this
MOST_REPEATS = 4 * FALSE_REPEATS
# Before any evidence, a reading at score 0.5 is twice as likely to be wrong as one at 0.9.
DOUBT = [2 ** ((0.9 - (index + 0.5) / SCORE_BINS) / 0.4) for index in range(SCORE_BINS)]

ByScore = Annotated[list[Amount], Meta(min_length=SCORE_BINS, max_length=SCORE_BINS)]


def _zeros() -> list[float]:
    return [0.0] * SCORE_BINS


@dataclass
class Evidence:
    """All that is known about the sensor. Counts fade as conditions may have changed."""

    ratios: list[Amount] = field(default_factory=list)  # posterior over prior, on the grid
    interval: Positive = 1.0  # the usual gap between looks at a place
    gaps: Amount = 0.0
    looks: Amount = 0.0
    readings: ByScore = field(default_factory=_zeros)
    wrong: ByScore = field(default_factory=_zeros)
    ghosts: Amount = 0.0
    followed: ByScore = field(default_factory=_zeros)  # readings with a look right after them,
    lost: ByScore = field(default_factory=_zeros)  # and those that this look missed


@dataclass
class SensorState:
    """The evidence at the last fit, and what has come since."""

    fitted: Evidence = field(default_factory=Evidence)
    new: Evidence = field(default_factory=Evidence)
    outcomes: list[
        tuple[
            Annotated[int, Meta(ge=0, le=2)],
            Annotated[int, Meta(ge=-16, le=32)],
            bool,
            bool,
            Amount,
        ]
    ] = field(default_factory=list)
    elapsed: Amount = 0.0


class Sensor:
    """Predicts misses, wrong readings and repeats, and learns from those that it is told of."""

    def __init__(self, settings: Settings, state: SensorState | None = None) -> None:
        self.settings = settings
        self.grid = grid_for(settings.noise, settings.bursts)
        state = state or SensorState()
        self._fitted, self._new, self._elapsed = state.fitted, state.new, state.elapsed
        self._outcomes = {outcome[:4]: outcome[4] for outcome in state.outcomes}
        self._predict()

    def wrong(self, score: float) -> float:
        """The chance that a reading with this score names a wrong place."""
        return self._wrong[_bin(score)]

    def omen(self, score: float, gap: float) -> float:
        """By what factor the last score changes the chance that a run of misses begins."""
        return self._omen[_bin(score)] if gap <= 2 * self._fitted.interval else 1.0

    def repeat(self, gap: float, repeats: float) -> float:
        """The chance that a reading, after so many `repeats`, merely repeats once more."""
        if repeats > MOST_REPEATS:
            return 0.0
        if (known := self._repeats.get(key := (gap_bin(gap), repeats))) is None:
            watched = repeats * min(1.0, self._fitted.interval)
            weights = self.fresh.weights * (self.grid.kept(gap_bin(watched)) if watched else 1)
            kept = float(weights @ self.grid.kept(key[0]) / (weights.sum() + 1e-100))
            known = self._repeats[key] = kept * math.exp(-((repeats / FALSE_REPEATS) ** 2))
        return known

    def summary(self) -> dict[str, float]:
        """What has been learned: the miss rate, the burst time in seconds, and wrong readings."""
        return {
            "miss_rate": float(self._posterior @ self.grid.miss),
            "burst": float(self._posterior @ self.grid.burst),
            "wrong": self.wrong(0.85),
        }

    def tell_look(self, last: int, gap: float, stuck: bool, missed: bool, weight: float) -> None:
        """Count a look at something that was there with probability `weight`."""
        key = (last, gap_bin(gap), stuck and last == MISSED, missed)
        self._outcomes[key] = self._outcomes.get(key, 0.0) + weight
        self._new.looks += weight

    def tell_reading(self, score: float, wrong: float, ghost: float) -> None:
        """Count a reading that was wrong, or of nothing in view, with these probabilities."""
        new, index = self._new, _bin(score)
        new.readings[index] += 1
        new.wrong[index] += wrong
        new.ghosts += ghost

    def tell_sequel(self, score: float, gap: float, missed: bool, weight: float) -> None:
        """Count what the look after a reading with this score did."""
        if gap <= 2 * self._fitted.interval:
            self._new.followed[_bin(score)] += weight
            self._new.lost[_bin(score)] += weight * missed

    def tell_time(self, elapsed: float, gap: float | None) -> None:
        """Start a frame: seconds since the last one, and since any of its places was in view."""
        new = self._new
        if gap:
            new.gaps += 1
            new.interval *= (gap / new.interval) ** max(0.01, 1 / new.gaps)
        # What was counted before a long absence must be fitted before it is discounted.
        if elapsed > REFIT * STABLE_FRAMES * new.interval:
            self.refit(force=True)
        self._elapsed += elapsed

    def refit(self, force: bool = False) -> None:
        """Take the new counts into the predictions, if there are enough of them to matter."""
        old, new, settings = self._fitted, self._new, self.settings
        periods = self._elapsed / (STABLE_FRAMES * new.interval) if settings.drift else 0.0
        if settings.noise or not (force or periods > REFIT or new.looks > REFIT * old.looks):
            return
        kept, changed = math.exp(-periods), min(MOST_CHANGE, -math.expm1(-periods))
        log = np.log((1 - changed) * self._ratios + changed + 1e-100)
        for key, weight in self._outcomes.items():
            log += weight * self.grid.log_likelihood(*key)
        prior = self.grid.prior(gap_bin(new.interval))
        ratios = np.exp(np.minimum(log - log[prior > 0].max(), 0))

        def merged(before: list[float], since: list[float]) -> list[float]:
            return [kept * a + b for a, b in zip(before, since, strict=True)]

        self._fitted = replace(
            new,
            ratios=(ratios / (prior @ ratios)).tolist(),
            looks=kept * old.looks + new.looks,
            readings=merged(old.readings, new.readings),
            wrong=merged(old.wrong, new.wrong),
            ghosts=kept * old.ghosts + new.ghosts,
            followed=merged(old.followed, new.followed),
            lost=merged(old.lost, new.lost),
        )
        self._new, self._outcomes = Evidence(interval=new.interval, gaps=new.gaps), {}
        self._elapsed = 0.0
        self._predict()

    def state(self) -> SensorState:
        outcomes = [(*key, weight) for key, weight in self._outcomes.items()]
        return SensorState(self._fitted, self._new, outcomes, self._elapsed)

    def copy(self) -> Self:
        twin = copy(self)
        twin._new = Evidence(**{name: copy(value) for name, value in vars(self._new).items()})
        twin._outcomes = self._outcomes.copy()
        return twin

    def _predict(self) -> None:
        known, grid, noise = self._fitted, self.grid, self.settings.noise
        prior = grid.prior(gap_bin(known.interval))
        self._ratios = np.array(known.ratios) if known.ratios else np.ones_like(prior)
        self._posterior = prior * self._ratios
        outliers = OUTLIERS if self.settings.drift else 0.0
        weights = (1 - outliers) * self._posterior + outliers * prior
        self.fresh, self.seen = Run(grid, weights, FRESH), Run(grid, weights, SEEN)
        self.miss_rate = self.fresh.miss(1.0)[0]  # of a look with nothing to go by
        self._repeats: dict[tuple[int, float], float] = {}
        if noise:
            self._wrong, self.ghost = [noise.wrong] * SCORE_BINS, noise.ghost
            self._omen = [1.0] * SCORE_BINS
            return

        # Each score's rate is the overall one, times a factor that needs evidence to leave 1.
        doubt = DOUBT if self.settings.scores else [1.0] * SCORE_BINS
        exposure = [d * n for d, n in zip(doubt, known.readings, strict=True)]
        rate = (sum(known.wrong) + WRONG * PRIOR_READINGS) / (sum(exposure) + PRIOR_READINGS)
        factors = self._factors(known.wrong, exposure)
        self._wrong = [
            min(0.45, max(LEAST_WRONG, rate * d * f)) for d, f in zip(doubt, factors, strict=True)
        ]
        ghost = (known.ghosts + GHOST * PRIOR_ERRORS) / (sum(known.wrong) + PRIOR_ERRORS)
        self.ghost = min(1.0, max(LEAST_GHOST, ghost))
        self._omen = self._factors(known.lost, known.followed)

    def _factors(self, events: list[float], exposure: list[float]) -> list[float]:
        if not self.settings.scores:
            return [1.0] * SCORE_BINS
        rate = sum(events) / (sum(exposure) or 1)
        pairs = zip(events, exposure, strict=True)
        return [(k + PRIOR_ERRORS) / (rate * n + PRIOR_ERRORS) for k, n in pairs]


def _bin(score: float) -> int:
    return int(score * SCORE_BINS) if score < 1 else SCORE_BINS - 1
