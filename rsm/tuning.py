"""The one tuner: a search over stated values, for any dataclass whose fields are its settings."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Knobs = Mapping[str, Sequence[Any]]  # the values that each field may take, in rising order
Losses = NDArray[np.float64]  # one for each case

FIRST_TUNING_SEED = 100_000  # no reported run uses a seed from here on
ROUNDS = 3  # through all knobs, at most
HEATS = (8, 4, 2)  # a candidate may be given up after an eighth of the cases, a quarter or half
SMALLEST_HEAT = 6  # cases


class Tuned(NamedTuple):
    """The best candidate, the values of its knobs, and its mean loss."""

    best: Any
    settings: dict[str, Any]
    loss: float


def tune(
    starts: Sequence[Any],
    knobs: Knobs,
    loss: Callable[[Any, Any], float],
    cases: Sequence[Any],
    *,
    tries: float = math.inf,
    margin: float = 0,
    jumps: int = 0,
) -> Tuned:
    """Take the best of the starts, and then move one knob at a time for as long as that helps.

    Parameters
    ----------
    starts
        Instances of one dataclass that differ only in their knobs. With `grid`, the search is full.
    knobs
        The fields to tune, and the values of each.
    loss
        Called with a candidate and a case, once for each such pair. Lower is better.
    cases
        What every candidate meets. One that is clearly behind after some of them is given up, so
        their order should be random.
    tries
        How many candidates to try beyond the starts.
    margin
        The standard errors by which a candidate must win. With 1, luck moves little.
    jumps
        At the end, try so many random changes of two knobs at once, since some only pay together.
    """
    leader, tries = starts[0], tries + len(starts) - 1
    known: dict[tuple[Any, ...], list[float]] = {}

    def key(candidate: Any) -> tuple[Any, ...]:
        return tuple(getattr(candidate, name) for name in knobs)

    def losses(candidate: Any, count: int = len(cases)) -> Losses:
        own = known.setdefault(key(candidate), [])
        own += [loss(candidate, case) for case in cases[len(own) : count]]
        return np.array(own[:count])

    def enter(candidate: Any) -> bool:
        """Whether the candidate is no worse than the leader. If it is clearly better, it leads."""
        nonlocal leader, tries
        if key(candidate) == key(leader):
            return True
        tries -= 1
        if tries < 0 or _is_hopeless(partial(losses, candidate), losses(leader)):
            return False
        gain = losses(leader) - losses(candidate)
        if gain.mean() > margin * gain.std() / math.sqrt(len(gain)):
            leader = candidate
        return bool(gain.mean() >= 0)

    for start in starts[1:]:
        enter(start)
    # Move each knob up and then down until it does harm. A tie goes on, to cross flat ground.
    tried = {key(leader)}
    for name in list(knobs) * ROUNDS:
        now = getattr(leader, name)
        above = [x for x in knobs[name] if x > now]
        below = [x for x in knobs[name] if x < now]
        for way in (above, below[::-1]):
            for value in way:
                candidate = replace(leader, **{name: value})
                if key(candidate) in tried:
                    break
                tried.add(key(candidate))
                if not enter(candidate):
                    break
    rng = np.random.default_rng(0)
    for _ in range(jumps):
        names = rng.permutation(list(knobs))[:2].tolist()
        enter(replace(leader, **{x: _near(getattr(leader, x), knobs[x], rng) for x in names}))
    return Tuned(leader, dict(zip(knobs, key(leader), strict=True)), float(losses(leader).mean()))


def grid(start: Any, knobs: Knobs) -> list[Any]:
    """`start` with every combination of the knobs' values."""
    combinations = product(*knobs.values())
    return [replace(start, **dict(zip(knobs, values, strict=True))) for values in combinations]


def _is_hopeless(first_losses: Callable[[int], Losses], to_beat: Losses) -> bool:
    for count in (len(to_beat) // heat for heat in HEATS):
        if count >= SMALLEST_HEAT:
            gain = to_beat[:count] - first_losses(count)
            # The leader's spread counts too: caution pays only when a rare error turns up.
            if gain.mean() < -max(1.5 * gain.std(), to_beat.std() / 2) / math.sqrt(count):
                return True
    return False


def _near(now: Any, values: Sequence[Any], rng: np.random.Generator) -> Any:
    """One of the two values below `now`, or of the two above."""
    near = [x for x in values if x < now][-2:] + [x for x in values if x > now][:2]
    return near[rng.integers(len(near))] if near else now
