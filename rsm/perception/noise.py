"""How the view cone errs.

Every error is a pure function of the seed, the entity and the moment. So policies under
comparison meet the same noise however they spend their looks, and in any order of running.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from rsm.errors import InputError
from rsm.world import Cell

# From the published system.
WRONG_PLACE = 0.08
JITTER = 0.3  # cells
CLEAN_SCORE = 0.9
BLOCK = 32  # moments drawn at a time

# Fitted to a real detector (YOLOX-X on MOT17), whose misses have an autocorrelation of 0.85 after
# a thirtieth of a second, 0.47 after 1 s and 0.36 after 5 s.
REAL_MISS_RATE = 0.167
FLICKER = 0.094  # seconds for a miss to be forgotten
SPELL = 15.0  # seconds for which an entity stays as hard to see as it is


class Glance(NamedTuple):
    """One entity in one frame: `second` of the run, and how many `readings` of it came before."""

    seed: int
    entity: int
    second: int
    readings: int
    viewpoint: Cell


class Reading(NamedTuple):
    """A report. `wrong`, in [0, 1), picks the place that is named in error."""

    score: float
    wrong: float | None = None
    offset: tuple[float, float] = (0.0, 0.0)


class Noise(Protocol):
    def read(self, glance: Glance) -> Reading | None:
        """What is reported of an entity in view; `None` is a miss."""


class Draws(NamedTuple):
    """The random numbers of one entity at one moment: seven uniform, then three normal."""

    miss: float
    wrong: float
    which: float
    weak: float
    score: float
    keep_miss: float
    keep_wrong: float
    dx: float
    dy: float
    drift: float


KEEP_MISS, KEEP_WRONG = map(Draws._fields.index, ("keep_miss", "keep_wrong"))


@lru_cache(maxsize=4096)
def draws(seed: int, entity: int, moment: int) -> Draws:
    return Draws._make(_block(seed, entity, moment // BLOCK)[moment % BLOCK].tolist())


@lru_cache(maxsize=32768)
def _block(seed: int, entity: int, block: int) -> NDArray[np.float64]:
    rng = np.random.default_rng([seed, entity, block, 1])
    return np.hstack([rng.random((BLOCK, 7)), rng.standard_normal((BLOCK, 3))])


def _reading(glance: Glance, placed: int, wrong_rate: float = WRONG_PLACE) -> Reading:
    """A sighting with the score of this second, and the place of the second `placed`."""
    now = draws(glance.seed, glance.entity, glance.second)
    wrong = draws(glance.seed, glance.entity, placed)
    weak = now.weak < 0.2
    score = 0.30 + 0.30 * now.score if weak else 0.75 + 0.20 * now.score
    which = wrong.which if wrong.wrong < wrong_rate else None
    return Reading(score, which, (JITTER * now.dx, JITTER * now.dy))


class _Rates:
    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 0 <= value <= 1:
                raise InputError(f"{name} must be between 0 and 1, not {value}")


@dataclass(frozen=True)
class Independent(_Rates):
    """The published independent noise. A miss rate of 0 turns all noise off."""

    miss_rate: float = 0.0
    wrong_rate: float = WRONG_PLACE

    def read(self, glance: Glance) -> Reading | None:
        if self.miss_rate == 0:
            return Reading(CLEAN_SCORE)
        missed = draws(glance.seed, glance.entity, glance.second).miss < self.miss_rate
        return None if missed else _reading(glance, glance.second, self.wrong_rate)


@dataclass(frozen=True)
class Correlated(_Rates):
    """The published correlated noise: a clipped Ornstein-Uhlenbeck state worsens each reading."""

    strength: float

    def read(self, glance: Glance) -> Reading | None:
        state = 0.0
        for reading in range(glance.readings + 1):
            now = draws(glance.seed, glance.entity, reading)
            state = min(1.0, max(0.0, 0.75 * state + 0.3 * now.drift))
        if now.miss < 0.12 * (1 + 3 * self.strength * state):
            return None
        jitter = JITTER * (1 + state)
        return Reading(
            score=max(0.1, 0.75 + 0.20 * now.score - 0.4 * state),
            wrong=now.which if now.wrong < WRONG_PLACE * (1 + state) else None,
            offset=(jitter * now.dx, jitter * now.dy),
        )


@dataclass(frozen=True)
class Bursty(_Rates):
    """Misses and wrong places that last.

    Each second, each of two chains keeps its state with probability `strength` and is otherwise
    drawn afresh. A wrong reading names the same wrong place for as long as its chain is kept.
    """

    strength: float
    miss_rate: float = 0.3

    def read(self, glance: Glance) -> Reading | None:
        renewed = _renewal(glance, KEEP_MISS, self.strength)
        if draws(glance.seed, glance.entity, renewed).miss < self.miss_rate:
            return None
        return _reading(glance, _renewal(glance, KEEP_WRONG, self.strength))


@dataclass(frozen=True)
class RealBursts(_Rates):
    """Misses on a real detector's time scale: bursts of a quarter of a second, with a long tail.

    An entity's own miss rate is drawn from Beta(m, 1 − m), where m is `miss_rate`, and holds for a
    spell. At that rate its misses flicker. Their autocorrelation after t seconds is therefore
    exp(−t / SPELL) (1 + exp(−t / FLICKER)) / 2. `tick` is the length in seconds of one unit of
    `Glance.second`, so 1/30 gives the frames of a video.
    """

    miss_rate: float = REAL_MISS_RATE
    tick: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.tick == 0:
            raise InputError("tick must be more than 0")

    def read(self, glance: Glance) -> Reading | None:
        spell = _renewal(glance, KEEP_WRONG, math.exp(-self.tick / SPELL))
        flicker = max(spell, _renewal(glance, KEEP_MISS, math.exp(-self.tick / FLICKER)))
        rate = _own_rate(glance.seed, glance.entity, spell, self.miss_rate)
        missed = draws(glance.seed, glance.entity, flicker).miss < rate
        return None if missed else _reading(glance, glance.second)


@lru_cache(maxsize=4096)
def _own_rate(seed: int, entity: int, spell: int, mean: float) -> float:
    from scipy.special import betaincinv, ndtr  # here, so that the rest runs in a browser

    if mean in (0, 1):
        return mean
    return float(betaincinv(mean, 1 - mean, ndtr(draws(seed, entity, spell).drift)))


def _renewal(glance: Glance, chain: int, keep: float) -> int:
    """The last moment at which a chain, kept with probability `keep`, was drawn afresh."""
    last, offset = divmod(glance.second, BLOCK)
    for block in range(last, -1, -1):
        renewed = _renewals(glance.seed, glance.entity, block, chain, keep)[offset]
        if renewed >= 0:
            return block * BLOCK + renewed
        offset = BLOCK - 1
    return 0


@lru_cache(maxsize=32768)
def _renewals(seed: int, entity: int, block: int, chain: int, keep: float) -> list[int]:
    """For each moment of a block, the chain's last renewal within it, or -1."""
    afresh = _block(seed, entity, block)[:, chain] >= keep
    moments = np.where(afresh, np.arange(BLOCK), -1)
    renewals: list[int] = np.maximum.accumulate(moments).tolist()
    return renewals


@dataclass(frozen=True)
class BlindSpots(_Rates):
    """Misses tied to a viewpoint: an entity missed from a cell is always missed from it."""

    miss_rate: float = 0.3

    def read(self, glance: Glance) -> Reading | None:
        missed = _blindness(glance.seed, glance.entity, glance.viewpoint) < self.miss_rate
        return None if missed else _reading(glance, glance.second)


@lru_cache(maxsize=4096)
def _blindness(seed: int, entity: int, viewpoint: Cell) -> float:
    return np.random.default_rng([seed, entity, *viewpoint, 2]).random()
