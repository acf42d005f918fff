"""How misses cluster: a grid of possible sensors, and what a posterior over it predicts.

A sensor has a miss rate m, a burst time τ and a blindness b. A look repeats the outcome of the
last one with probability ρ = exp(−gap/τ), and otherwise misses with probability m. From an
unchanged viewpoint a miss is also repeated with probability b.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from rsm.memory.settings import KnownNoise

Vector = NDArray[np.float64]

# The prior on the miss rate: a quarter for a nearly clean sensor, and little beyond one half.
MISS_RATES = {
    0.003: 0.12, 0.01: 0.06, 0.03: 0.08, 0.06: 0.1, 0.1: 0.12, 0.15: 0.12,
    0.22: 0.13, 0.3: 0.12, 0.4: 0.08, 0.5: 0.045, 0.6: 0.02, 0.7: 0.005,
}  # fmt: skip
BURSTS = (0.0, *(2.0**power for power in range(-5, 13)))  # seconds
BLINDNESS = {0.0: 0.8, 0.95: 0.2}
INDEPENDENT = 0.4  # prior chance that errors do not last at all
LONGEST_FRAMES = 36  # a run of misses averages at most this many of the camera's frames,
PASSING = 2.6  # or the seconds that someone takes to pass in front of a fast camera
LONGEST_SECONDS = 16.0  # bursts are seldom longer than this, whatever the frame rate
SELDOM = 0.01
FRESH, SEEN, MISSED = range(3)  # what the last look did; FRESH if there is none to go by


@lru_cache(maxsize=1024)
def gap_bin(gap: float) -> int:
    """A gap in half octaves, from 4 ms to 18 hours."""
    return min(32, round(2 * math.log2(gap))) if gap > 2**-8 else -16


class Grid:
    """The candidate sensors, as parallel vectors."""

    def __init__(self, miss: Vector, burst: Vector, blind: Vector, weight: Vector) -> None:
        self.miss, self.burst, self.blind, self.weight = miss, burst, blind, weight
        self.kept = lru_cache(None)(self._kept)
        self.chance_of_miss = lru_cache(None)(self._chance_of_miss)
        self.log_likelihood = lru_cache(None)(self._log_likelihood)
        self.prior = lru_cache(None)(self._prior)

    def _kept(self, gap: int) -> Vector:
        return np.exp(-(2 ** (gap / 2)) / np.maximum(self.burst, 1e-9))

    def _chance_of_miss(self, last: int, gap: int, stuck: bool) -> Vector:
        if last == FRESH:
            return self.miss
        kept = self.kept(gap)
        if last == SEEN:
            return (1 - kept) * self.miss
        return 1 - (1 - kept) * (1 - self.blind * stuck) * (1 - self.miss)

    def _log_likelihood(self, last: int, gap: int, stuck: bool, missed: bool) -> Vector:
        chance = self.chance_of_miss(last, gap, stuck)
        return np.log(np.maximum(chance if missed else 1 - chance, 1e-12))

    def _prior(self, interval: int) -> Vector:
        """The prior for a camera whose usual gap is in this bin."""
        if len(self.weight) == 1 or not self.burst.any():
            return self.weight / self.weight.sum()
        gap = 2 ** (interval / 2)
        longest = max(PASSING, LONGEST_FRAMES * gap) * (1 - self.miss)
        possible = (self.burst >= gap / 2) & (self.burst <= longest)
        usual = possible & (self.burst <= LONGEST_SECONDS)
        weight = self.weight * np.where(self.burst == 0, INDEPENDENT, 0.0)
        for cells, share in ((usual, 1 - INDEPENDENT), (possible & ~usual, SELDOM)):
            if cells.any():
                weight += share * self.weight * cells / (self.weight @ cells)
        return weight / weight.sum()


@lru_cache(maxsize=64)
def grid_for(noise: KnownNoise | None, bursts: bool) -> Grid:
    if noise is not None:
        cells = [(noise.miss_rate, noise.burst, noise.blind, 1.0)]
    else:
        cells = [
            (miss, burst, blind, p * q)
            for miss, p in MISS_RATES.items()
            for burst in (BURSTS if bursts else [0.0])
            for blind, q in (BLINDNESS if bursts else {0.0: 1.0}).items()
        ]
    return Grid(*np.array(cells).T.copy())


class Run:
    """What the sensor is expected to do next, after a given run of looks at one object.

    Each miss shifts the weights towards sensors that miss more and for longer, so a long run
    surprises less and less. Runs form a tree, which caches every prediction.
    """

    __slots__ = ("_next", "grid", "last", "weights")

    def __init__(self, grid: Grid, weights: Vector, last: int) -> None:
        self.grid, self.weights, self.last = grid, weights, last
        self._next: dict[tuple[int, int, bool], tuple[float, Run]] = {}

    def miss(self, gap: float, count: int = 1, stuck: bool = False) -> tuple[float, "Run"]:
        """The chance that the next `count` looks all miss, and the run that they would leave."""
        key = (gap_bin(gap), count, stuck)
        if (known := self._next.get(key)) is None:
            joint = self.weights * self.grid.chance_of_miss(self.last, key[0], stuck)
            if count > 1:
                joint *= self.grid.chance_of_miss(MISSED, key[0], stuck) ** (count - 1)
            chance = float(joint.sum())
            weights = joint / chance if chance > 1e-200 else self.weights
            known = min(1.0, max(chance, 1e-200)), Run(self.grid, weights, MISSED)
            self._next[key] = known
        return known
