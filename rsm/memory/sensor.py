"""What a camera's errors have in common, learned from the things that it watches.

A camera has a regime: a usual kind of error, and a usual detection rate or none. Its things draw
their classes from that regime. A few of them serve as witnesses, so the work is bounded.
"""

import math
from functools import lru_cache

import numpy as np

from rsm.memory import constants as c
from rsm.memory.constants import (
    BIRTH,
    CLASS_COUNT,
    EASY_FURNITURE,
    EVIDENT,
    FURNITURE,
    KIND_COUNT,
    REGIME_COUNT,
    STRAY_READINGS,
    STRAYS,
    WITNESSES,
)
from rsm.memory.settings import Settings
from rsm.memory.state import ALL_WITNESSES, HOME, SENSOR, Record, Records, compiled, equation

UNCERTAIN = 1e-4  # a rate given as 0 or 1 is kept this far from it


def _shares(weights: Records | list[float]) -> Records:
    return np.asarray(weights) / np.sum(weights)


def regime_prior(uneven: Records | None = None) -> Records:
    """p(regime). `uneven` gives the chances of the mixes of rates, if they have been learned."""
    rates = _shares(list(c.DETECTION_RATES.values()))
    if uneven is None:  # until then, a poor rate is far likelier to be part of a mix
        uneven = np.array(list(c.UNEVEN.values()))
        rates = _shares(rates * np.array(list(c.DETECTION_RATES)) ** 3)
    return np.kron([*(1 - uneven.sum()) * rates, *uneven], _shares(list(c.KINDS.values())))


def regimes() -> Records:
    """π(class | regime): the regime's own rate and kind, but for a few odd things."""
    rates, kinds = _shares(list(c.DETECTION_RATES.values())), _shares(list(c.KINDS.values()))
    beside = c.NEXT_RATES * (np.eye(len(rates), k=1) + np.eye(len(rates), k=-1))
    usual = beside + np.diag(1 - beside.sum(axis=1))
    by_rate = np.vstack([(1 - c.ODD_RATES) * usual + c.ODD_RATES * rates, *c.UNEVEN])
    return np.kron(by_rate, (1 - c.ODD_KINDS) * np.eye(len(kinds)) + c.ODD_KINDS * kinds)


def score_priors(real_rates: Records, ghost_rates: Records) -> Records:
    """p(μ | rate) ∝ μ^(a + b × rate), for real things and for ghosts, with a row for each rate.

    Only a ghost can have the lowest mean.
    """
    levels = np.array(c.SCORE_LEVELS)
    a, b = c.REAL_SCORES
    real = np.array([_shares(levels ** (a + b * r) * (levels > levels[0])) for r in real_rates])
    a, b = c.GHOST_SCORES
    ghost = np.array([_shares(levels ** (a + b * r)) for r in ghost_rates])
    return np.array([(1 - c.WEAK) * real + c.WEAK * _shares(levels >= c.FAINTEST), ghost])


@lru_cache(maxsize=64)
def assumptions(settings: Settings) -> Records:
    """A home of which nothing has been learned. It is shared, so copy it."""
    home = np.zeros(1, HOME)
    rates = np.array([list(c.DETECTION_RATES), list(c.GHOST_RATES)])
    bursts, lasting, reach = np.array(list(c.KINDS)).T
    if not settings.ghosts:
        rates[1] = UNCERTAIN**2
    home["known_wrong"] = math.nan
    if noise := settings.noise:
        rates[0] = np.clip(1 - noise.miss_rate, UNCERTAIN, 1 - UNCERTAIN)
        rates[1] = max(UNCERTAIN**2, noise.ghost * noise.wrong / c.CONFUSIONS)
        bursts[:], lasting[:], reach[:] = noise.burst, min(noise.blind, c.MOST_REPEAT), reach.min()
        home["known_wrong"] = min(noise.wrong, 1 - UNCERTAIN)
    elif not settings.bursts:
        bursts[:] = lasting[:] = 0
    if settings.bursts and not noise:
        home["hidden"], home["hidden_at_first"] = c.HIDDEN, c.HIDDEN_AT_FIRST
    home["hidden_seconds"] = c.HIDDEN_SECONDS
    home["bursts"], home["lasting"], home["reach"] = bursts, lasting * settings.viewpoints, reach
    home["rates"], home["regimes"] = rates.repeat(KIND_COUNT, axis=1), regimes()
    home["ghost_weights"] = weights = list(c.GHOST_RATES.values())
    home["ghost_share"] = sum(weights[1:])
    home["ghost_scales"] = np.transpose([*c.GHOST_SCALES.items()])
    home["hard_rates"] = c.HARD * _shares(list(c.HARD_RATES))
    home["score_priors"] = score_priors(*rates)
    home["levels"] = levels = np.array(c.SCORE_LEVELS)
    home["score_jumps"] = _shares(levels >= c.FAINTEST), _shares(levels > 0)
    home["spreads"] = spreads = c.SCORE_SPREAD, c.STEADY_SPREAD
    home["level_norms"] = [[1 / _mass_in_range(level, w) for level in levels] for w in spreads]
    home["lifetime"], home["habits"] = settings.lifetime, settings.habits
    home["steady"] = c.STEADY_SECONDS if settings.drift else c.NEVER
    home["scores"], home["learning"] = settings.scores, settings.learning
    home["routine"] = -c.SCEPTICISM * np.arange(len(c.SLOT_PRIORS))
    return home


def _mass_in_range(level: float, spread: float) -> float:
    """The integral of exp(−½ ((s − level) / spread)²) over scores s from 0 to 1."""
    width = spread * math.sqrt(2)
    return (
        width * math.sqrt(math.pi) / 2 * (math.erf((1 - level) / width) + math.erf(level / width))
    )


def first_exposure(home: Record) -> float:
    """The chance, at a scale of 1, that a first look reports a ghost of a given label."""
    return float(home["ghost_weights"] @ home["rates"][1, ::KIND_COUNT])


def new_sensor(homes: Records) -> Records:
    sensors = np.zeros(1, SENSOR)
    sensors["before"], sensors["witness"] = regime_prior(), -1
    refit(sensors, 0, homes, 1.0)
    return sensors


def start_afresh(sensors: Records, camera: int, homes: Records, absence: float) -> None:
    """After a long absence the camera may be as it was, or may be any camera at all."""
    sensor = sensors[camera]
    changed = (1 - c.UNCHANGED) * -math.expm1(-absence / c.STEADY_SECONDS)
    uneven = sensor["regime"].reshape(-1, KIND_COUNT).sum(axis=1)[c.RATE_COUNT :]
    uneven = c.STAYS_EVEN * uneven + (1 - c.STAYS_EVEN) * np.array(list(c.UNEVEN.values()))
    sensor["before"] = (1 - changed) * sensor["regime"] + changed * regime_prior(uneven)
    refit(sensors, camera, homes, 0.0)


@equation
def testimony(sensor: Record, witness: int, regime: int, home: Record) -> float:
    """L = q Σ π(class | regime) e(class) + (1 − q), for a witness that is there with chance q."""
    fit = np.float32(0)
    for k in range(CLASS_COUNT):
        fit += home.regimes[regime, k] * sensor.testimony[witness, k]
    return sensor.presence[witness] * fit + (1 - sensor.presence[witness]) + 1e-9


@equation
def add_hard_things(prior: Records, haunting: float, home: Record) -> None:
    """π(rate, kind) ← (1 − h) π(rate, kind) + h π_hard(rate) π(kind), with h = HARD × η^EVIDENT.

    A detector that mistakes one thing for another both invents things and barely sees some.
    """
    evident = haunting**EVIDENT
    kept = 1 - evident * home.hard_rates.sum()
    for kind in range(KIND_COUNT):
        share = 0.0
        for k in range(kind, CLASS_COUNT, KIND_COUNT):
            share += prior[k]
        for k in range(kind, CLASS_COUNT, KIND_COUNT):
            prior[k] = kept * prior[k] + evident * home.hard_rates[k // KIND_COUNT] * share


@equation
def set_prior(sensor: Record, row: int, weights: Records, home: Record) -> None:
    """π(class) = Σ p(regime) π(class | regime)."""
    total = weights.sum()
    for k in range(CLASS_COUNT):
        sensor.priors[row, k] = 0
    for regime in range(REGIME_COUNT):
        share = np.float32(weights[regime] / total + 1e-12)
        for k in range(CLASS_COUNT):
            sensor.priors[row, k] += share * home.regimes[regime, k]
    add_hard_things(sensor.priors[row], sensor.haunting[row], home)
    recall = 0.0
    for k in range(CLASS_COUNT):
        recall += sensor.priors[row, k] * home.rates[0, k]
    sensor.recall[row] = recall


@equation
def set_haunting(sensor: Record, home: Record) -> None:
    """p(s) ∝ prior × Π (1 + u s) / (1 + κ s), and the mean scale of ghosts that follows.

    A witness is a ghost with odds u s. Anything reported at its place has the odds κ s before its
    looks are weighed. Each witness is then judged without its own u.
    """
    scales, weights = home.ghost_scales[0], np.empty(len(home.ghost_scales[0]))
    for i, scale in enumerate(scales):
        weights[i] = home.ghost_scales[1, i]
        for witness in range(ALL_WITNESSES):
            weights[i] *= 1 + sensor.ghostly[witness] * scale
            weights[i] /= 1 + sensor.exposed[witness] / BIRTH * scale
    for row in range(ALL_WITNESSES + 1):
        own, total, mean = sensor.ghostly[row] if row < ALL_WITNESSES else 0.0, 0.0, 0.0
        for i, scale in enumerate(scales):
            weight = weights[i] / (1 + own * scale)
            total, mean = total + weight, mean + weight * scale
        sensor.haunting[row] = mean / total


@compiled
def refit(sensors: Records, camera: int, homes: Records, kept: float) -> None:
    """p(regime) ∝ prior × Π L. Old evidence first fades to the share `kept`."""
    sensor, home = sensors[camera], homes[0]
    if not home.learning:
        kept = 0.0
        for witness in range(ALL_WITNESSES):
            sensor.ghostly[witness] = sensor.exposed[witness] = 0
    fits, furniture = np.ones((WITNESSES, REGIME_COUNT)), np.ones(REGIME_COUNT)
    posterior = np.empty(REGIME_COUNT)
    for regime in range(REGIME_COUNT):
        posterior[regime] = sensor.before[regime]
    for witness in range(ALL_WITNESSES):
        sensor.presence[witness] *= kept
        if sensor.presence[witness] <= 0:
            sensor.witness[witness] = -1
            continue
        for regime in range(REGIME_COUNT):
            fit = testimony(sensor, witness, regime, home)
            if witness < WITNESSES:
                fits[witness, regime] = fit
                posterior[regime] *= fit
            else:
                furniture[regime] *= fit

    # Furniture may be unlike objects. Then it mostly has regime 0: seldom missed, and no repeats.
    typical = total = 0.0
    for regime in range(REGIME_COUNT):
        typical += sensor.before[regime] * furniture[regime]
    unlike = EASY_FURNITURE * furniture[0] / typical + 1 - EASY_FURNITURE
    for regime in range(REGIME_COUNT):
        posterior[regime] *= FURNITURE * furniture[regime] / typical + (1 - FURNITURE) * unlike
        total += posterior[regime]
    for regime in range(REGIME_COUNT):
        sensor.regime[regime] = posterior[regime] / total

    set_haunting(sensor, home)
    set_prior(sensor, ALL_WITNESSES, posterior, home)
    others = np.empty(REGIME_COUNT)
    for witness in range(ALL_WITNESSES):
        if sensor.witness[witness] >= 0:
            for regime in range(REGIME_COUNT):
                own = fits[witness, regime] if witness < WITNESSES else 1.0
                others[regime] = posterior[regime] / own
            set_prior(sensor, witness, others, home)
    sensor.readings *= kept
    sensor.misses *= kept
    sensor.strays *= kept
    learned = (sensor.strays + STRAYS * STRAY_READINGS) / (sensor.readings + STRAY_READINGS)
    sensor.wrong = min(0.5, learned) if math.isnan(home.known_wrong) else home.known_wrong


def summary(sensor: Record, home: Record) -> dict[str, float]:
    """What has been learned of a camera, in the terms of `Memory.sensor`."""
    classes = sensor["presence"] @ (sensor["priors"][:-1] * sensor["testimony"])
    prior = _shares(classes + 0.1 * sensor["priors"][-1])  # the witnesses' own, if there are any
    kinds = prior.reshape(-1, KIND_COUNT).sum(axis=0)
    misses = sensor["misses"] + 1 - sensor["recall"][-1]
    ghosts = sensor["haunting"][-1] * sensor["recall"][-1] * home["ghost_weights"]
    return {
        "miss_rate": float(misses / (sensor["misses"] + sensor["readings"] + 1)),
        "burst": float(kinds @ home["bursts"]),
        "wrong": float(sensor["wrong"]),
        "same_spot": float(kinds @ home["lasting"]),
        "false_rate": float(ghosts @ home["rates"][1, ::KIND_COUNT]),
    }
