"""What one look says about one label at one place.

Whatever is there, or fools the detector there, has a class: a rate of being reported, and a kind
of error. It also has a mean score. Neither is known, so a look is weighed under all of them. Once
the looks have shown the class, more of the same tell nothing, and the evidence saturates.
"""

import math

import numpy as np

from rsm.memory.constants import (
    CLASS_COUNT,
    KIND_COUNT,
    LEVEL_COUNT,
    ODD_SCORES,
    RATE_COUNT,
    RECENT_LOOKS,
    SCORE_DRIFT,
    TINY,
    VANTAGES,
)
from rsm.memory.state import CASES, EMPTY, HERE, Record, Records, equation

# The rows of a scratch array, `work`, that `prepare` fills for one look.
AGAIN, NEARBY, REAL_PRIOR, GHOST_PRIOR, SCORE, STEADY_SCORE = range(6)
DRAWN, HELD_SCORE, FRESH_SCORE = range(6, 9)
WORK = (9, CLASS_COUNT)
MISSED, SEEN = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0)  # as outcomes for `weigh`
f4 = np.float32


@equation
def score_density(score: float, level: float, spread: float, norm: float) -> float:
    """p(u | μ) for the strength u = 1 − √(1 − score), which tells 0.9 from 0.99.

    It is a normal density about the mean μ, but for a few odd scores with density 2u.
    """
    strength = 1 - math.sqrt(1 - score)
    usual = norm * math.exp(-0.5 * ((strength - level) / spread) ** 2)
    return (1 - ODD_SCORES) * usual + ODD_SCORES * 2 * strength


@equation
def prepare(
    work: Records, look: Record, score: float, sensor: Record, row: int, home: Record
) -> None:
    """Lay out, class by class, what every case needs. A `score` of 0 is a miss."""
    for first in range(0, CLASS_COUNT, KIND_COUNT):
        for kind in range(KIND_COUNT):
            work[AGAIN, first + kind] = look.again[kind]
            work[NEARBY, first + kind] = look.nearby[kind]
    scale = sensor.haunting[row] * sensor.recall[row]
    for kind in range(KIND_COUNT):
        share = f4(0)  # ghosts have the kinds of error that real things have
        for k in range(kind, CLASS_COUNT, KIND_COUNT):
            work[REAL_PRIOR, k] = sensor.priors[row, k]
            share += sensor.priors[row, k]
        work[GHOST_PRIOR, kind] = share = f4(share / (1 + scale * home.ghost_share))
        for r in range(1, RATE_COUNT):
            work[GHOST_PRIOR, r * KIND_COUNT + kind] = share * scale * home.ghost_weights[r]
    for steady in range(2):
        for i in range(LEVEL_COUNT):
            bell = home.levels[i], home.spreads[steady], home.level_norms[steady, i]
            work[SCORE + steady, i] = score_density(score, *bell) if score and home.scores else 1


@equation
def chance_of_report(rate: f4, again: f4, last: f4, nearby: f4, near: f4) -> f4:
    """d = ρ z_last + (1 − ρ) (σ z_near + (1 − σ) rate).

    A look repeats the last one, or else one from the nearest vantage, or else is drawn afresh.
    """
    return again * last + (f4(1) - again) * (nearby * near + (f4(1) - nearby) * rate)


@equation
def hiding(spot: Record, look: Record) -> f4:
    """The chance that a thing has gone out of sight. After a weak score it is fading."""
    return f4(look.hides + spot.fading * (1 - look.hides - look.shows))


@equation
def in_sight(weight: f4, hidden: f4, hides: f4, shows: f4) -> tuple[f4, f4]:
    """Of a weight that was partly hidden: what has stayed in plain view, and what has come out."""
    return max(f4(0), weight - hidden) * (f4(1) - hides), hidden * shows


@equation
def last_outcome(spot: Record, case: int, look: Record) -> float:
    """z_last: the chance that the last look saw what is at the spot, even if it misplaced it."""
    return 1.0 if spot.reported[look.last] else spot.strayed if case == HERE else 0.0


@equation
def foresee(
    spot: Record, case: int, look: Record, work: Records, home: Record
) -> tuple[float, float]:
    """The chance of a case together with a report, and the part of it that repeats the last."""
    ghostly = int(case >= EMPTY)
    last, near = f4(last_outcome(spot, case, look)), spot.share[case, look.near]
    since_last, since_near = spot.unbroken[case, look.last], spot.unbroken[case, look.near]
    hides, unhidden = hiding(spot, look), f4(1 - home.hidden_at_first)
    total = held = repeated = fresh = f4(0)
    for k in range(CLASS_COUNT):
        prior, rate = work[REAL_PRIOR + ghostly, k], home.rates[ghostly, k]
        again = since_last * work[AGAIN, k]
        seen = chance_of_report(rate, again, last, since_near * work[NEARBY, k], near)
        stayed, came = in_sight(spot.errors[case, k], spot.hidden[case, k], hides, look.shows)
        total += prior * spot.errors[case, k]
        held += prior * (stayed * seen + came * rate)
        repeated += prior * stayed * again * last
        fresh += prior * unhidden * rate
    share = spot.held[case] / total
    return share * held + spot.fresh[case] * fresh, share * repeated


@equation
def rejudge(spot: Record, case: int, work: Records) -> float:
    """Weigh a case's past looks under what the camera has learned since. Returns its new chance.

    The result is also left in `held` and `fresh`, for the caller to normalise.
    """
    ghostly, fit = int(case >= EMPTY), f4(TINY)
    for k in range(CLASS_COUNT):
        fit += work[REAL_PRIOR + ghostly, k] * spot.errors[case, k]
    scale = f4(1) / fit
    for k in range(CLASS_COUNT):
        spot.errors[case, k] *= scale
        spot.hidden[case, k] *= scale
    spot.held[case] *= fit
    return spot.held[case] + spot.fresh[case]


@equation
def normalise(spot: Record, case: int, total: float) -> None:
    spot.held[case] /= total
    spot.fresh[case] /= total


@equation
def score_row(ghostly: int, rate: int) -> int:
    """Where p(s | μ) is in `work`. A real thing that is hardly ever missed has steadier scores."""
    return SCORE if ghostly or rate else STEADY_SCORE


@equation
def fit_scores(levels: Records, ghostly: int, work: Records, row: int) -> None:
    """p(s | class) = Σ p(μ | rate) p(s | μ), into a row of `work`."""
    for r in range(RATE_COUNT):
        density = f4(0)
        for i in range(LEVEL_COUNT):
            density += levels[r, i] * work[score_row(ghostly, r), i]
        for kind in range(KIND_COUNT):
            work[row, r * KIND_COUNT + kind] = density


@equation
def learn_scores(
    levels: Records, ghostly: int, work: Records, home: Record, kept: f4, read: bool
) -> None:
    """p(μ | rate) ← p(μ | rate) p(s | μ) / p(s), of which a share is `kept`. A report may drift."""
    priors, jumps = home.score_priors[ghostly], home.score_jumps[ghostly]
    drift = f4(SCORE_DRIFT * read)
    for r in range(RATE_COUNT):
        old = kept / work[HELD_SCORE, r * KIND_COUNT]
        new = (f4(1) - kept) / work[FRESH_SCORE, r * KIND_COUNT]
        for i in range(LEVEL_COUNT):
            level = (old * levels[r, i] + new * priors[r, i]) * work[score_row(ghostly, r), i]
            levels[r, i] = level + drift * (jumps[i] - level) + f4(TINY)


@equation
def remember(spot: Record, case: int, look: Record, read: bool) -> None:
    """z_near ← z_near + (z − z_near) / n, over the last n looks from a vantage that still count."""
    v = look.vantage
    count = min(RECENT_LOOKS, spot.counted[case, v] * spot.unbroken[case, v] * look.known + 1)
    spot.share[case, v] += (read - spot.share[case, v]) / count
    spot.counted[case, v], spot.unbroken[case, v] = count, 1


@equation
def weigh(
    spot: Record,
    case: int,
    look: Record,
    work: Records,
    home: Record,
    outcome: tuple[float, float, float],
) -> float:
    """Bayes' rule over the classes and mean scores of one case. Returns p(outcome and case).

    `outcome` is the likelihood of what was observed if the thing was missed, if it was seen, and
    what to add to that for each unit of ρ. The result is also left in `held`, for the caller to
    normalise.
    """
    if_missed, if_seen, per_repeat = f4(outcome[0]), f4(outcome[1]), f4(outcome[2])
    ghostly = int(case >= EMPTY)
    last, near = f4(last_outcome(spot, case, look)), spot.share[case, look.near]
    since_last, since_near = spot.unbroken[case, look.last], spot.unbroken[case, look.near]
    hides, hidden = hiding(spot, look), f4(home.hidden_at_first)
    fit_scores(spot.scores[case], ghostly, work, HELD_SCORE)
    fit_scores(home.score_priors[ghostly], ghostly, work, FRESH_SCORE)
    held = fresh = f4(0)
    for k in range(CLASS_COUNT):
        prior, rate = work[REAL_PRIOR + ghostly, k], home.rates[ghostly, k]
        again = since_last * work[AGAIN, k]
        seen = chance_of_report(rate, again, last, since_near * work[NEARBY, k], near)
        weight = spot.errors[case, k]
        stayed, came = in_sight(weight, spot.hidden[case, k], hides, look.shows)
        blocked = if_missed * max(f4(0), weight - stayed - came) * f4(hidden > 0)
        drawn = if_missed * (f4(1) - rate) + if_seen * rate
        stayed *= if_missed * (f4(1) - seen) + (if_seen + per_repeat * again) * seen
        spot.errors[case, k] = (stayed + came * drawn + blocked) * work[HELD_SCORE, k]
        spot.hidden[case, k] = blocked
        work[DRAWN, k] = ((f4(1) - hidden) * drawn + hidden * if_missed) * work[FRESH_SCORE, k]
        held += prior * spot.errors[case, k]
        fresh += prior * work[DRAWN, k]

    total = spot.held[case] * held + spot.fresh[case] * fresh + TINY * TINY
    old, new = (
        f4(min(spot.held[case] / total, 1 / TINY)),
        f4(min(spot.fresh[case] / total, 1 / TINY)),
    )
    for k in range(CLASS_COUNT):
        spot.errors[case, k] = old * spot.errors[case, k] + new * work[DRAWN, k] + f4(TINY)
        spot.hidden[case, k] = old * spot.hidden[case, k] + new * hidden * if_missed
    kept = f4(min(1.0, spot.held[case] * held / total))
    learn_scores(spot.scores[case], ghostly, work, home, kept, if_missed == 0)
    for vantage in range(VANTAGES):
        spot.unbroken[case, vantage] = spot.unbroken[case, vantage] * kept + f4(TINY)
    remember(spot, case, look, if_missed == 0)
    if case == HERE:
        spot.abiding *= min(1.0, held * (spot.held[case] + spot.fresh[case]) / total)
    spot.held[case], spot.fresh[case] = total, 0.0
    return total


@equation
def skim(spot: Record, look: Record, count: int, work: Records, home: Record) -> None:
    """e ← e (1 − d)ⁿ, for n more misses like the look in `work`. `rejudge` then weighs them."""
    still_hidden = f4((1 - look.shows) ** count)
    for k in range(CLASS_COUNT):
        again, nearby = work[AGAIN, k], work[NEARBY, k]
        real = (f4(1) - chance_of_report(home.rates[0, k], again, f4(0), nearby, f4(0))) ** count
        ghost = (f4(1) - chance_of_report(home.rates[1, k], again, f4(0), nearby, f4(0))) ** count
        for case in range(CASES):
            shown = max(f4(0), spot.errors[case, k] - spot.hidden[case, k])
            spot.hidden[case, k] *= still_hidden
            shown *= real if case < EMPTY else ghost
            spot.errors[case, k] = shown + spot.hidden[case, k] + f4(TINY)
    spot.looks += count
    spot.missed += count


@equation
def usual_score(work: Records, home: Record) -> float:
    """p(s) for a real object of which nothing else is known."""
    fit_scores(home.score_priors[0], 0, work, FRESH_SCORE)
    density = 0.0
    for k in range(CLASS_COUNT):
        density += work[REAL_PRIOR, k] * work[FRESH_SCORE, k]
    return density


@equation
def renew(spot: Record, case: int, kept: float) -> None:
    """Keep a share of what is known of a case's errors, and draw the rest anew."""
    spot.fresh[case] += (1 - kept) * spot.held[case]
    spot.held[case] *= kept
