"""The rules that are compared on labelled data. To add a simple rule, enter it in `METHODS`."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rsm import specs
from rsm.errors import InputError
from rsm.memory import Bayes, Rule, Settings
from rsm.scoring.marking import Maker, replay
from rsm.scoring.scenes import Scene
from rsm.tuning import Knobs, Tuned, grid, tune
from rsm.verification.counting import MeanScore, Misses, Share, Timeout
from rsm.verification.peers import LogOdds, Persistence

OURS = "memory"
TIE_BREAK = 0.01  # the weight of the Brier score, beside the share of wrong answers
LEAST_FRAMES, LEAST_ANSWERS = 50, 10  # to tune on
JUMPS = 25  # random changes of two settings at once, at the end of a simple rule's search


class Method(NamedTuple):
    """Default settings, the values that tuning may try, and a coarse grid that it tries first."""

    default: Any
    knobs: Knobs
    coarse: Knobs


_LEAST = {"least_score": (0, 0.35, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98)}
_LOOKS = (1, 2, 3, 4, 6, 8, 12, 20, 40, math.inf)
_MEAN = {"window": _LOOKS, "enough": (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)}
_COARSE_MEAN = {"window": (3, 12, math.inf), "enough": (0.15, 0.4), "least_score": (0, 0.7)}
_SECONDS = (0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 3600, 14_400, 86_400, 864_000)

METHODS = {
    OURS: Method(
        Settings(),
        {
            "even_score": (0.3, 0.45, 0.6, 0.74, 0.85, 0.97),
            "score_weight": (0, 2, 4, 8, 16),
            "birth": (0.01, 0.03, 0.1, 0.2, 0.4),
            "surprise": (1e-5, 2e-4, 1.2e-3, 6e-3, 0.03, 0.1),
            "lifetime": (60, 1000, 43_200, 2_000_000),
        },
        {},
    ),
    "mean_score": Method(MeanScore(), _MEAN | _LEAST, _COARSE_MEAN),
    "share": Method(Share(), _MEAN | _LEAST, _COARSE_MEAN),
    "misses": Method(
        Misses(), {"misses": _LOOKS, **_LEAST}, {"misses": (3, 12), "least_score": (0, 0.7, 0.9)}
    ),
    "timeout": Method(
        Timeout(),
        {"seconds": _SECONDS, **_LEAST},
        {"seconds": (1, 30, 3600), "least_score": (0, 0.7, 0.9)},
    ),
    "persistence": Method(
        Persistence(),
        {
            "miss_rate": (0.1, 0.2, 0.3, 0.5, 0.65, 0.8, 0.9),
            "false_rate": (0.005, 0.02, 0.06, 0.15, 0.25, 0.4),
            "birth": (0.1, 0.3, 0.6, 0.9, 1.0),
            "lifetime": (10, 100, 1000, 21_600, 864_000),
            "removal": (0.01, 0.05, 0.2),
            **_LEAST,
        },
        {"miss_rate": (0.3, 0.65), "false_rate": (0.02, 0.15), "least_score": (0, 0.7)},
    ),
    "log_odds": Method(
        LogOdds(),
        {
            "hit": (0.55, 0.6, 0.7, 0.8, 0.9, 0.97),
            "miss": (0.1, 0.2, 0.3, 0.35, 0.4, 0.45, 0.48),
            "low": (0.001, 0.03, 0.12, 0.3),
            "high": (0.7, 0.8, 0.9, 0.97, 0.999),
            **_LEAST,
        },
        {"hit": (0.6, 0.8), "miss": (0.3, 0.45), "least_score": (0, 0.7)},
    ),
}
SIMPLE = [name for name in METHODS if name != OURS]


def maker(settings: Any) -> Maker:
    """What makes a fresh rule from the `default` of a method, or from a tuned form of it."""
    return partial(Bayes, settings) if isinstance(settings, Settings) else settings.copy


def loss(settings: Any, scenes: Sequence[Scene]) -> float:
    """The share of wrong answers. Among equals, the better probabilities win."""
    replies, _ = replay(scenes, maker(settings), timed=False)
    return float(np.mean([(not x.right) + TIE_BREAK * (x.stated - x.true) ** 2 for x in replies]))


def tuned(name: str, loss_of: Callable[[Any], float]) -> Tuned:
    """A method's best settings. Ours is slower, so its search is the shortest."""
    default, knobs, coarse = METHODS[name]
    starts = [default, *grid(default, coarse)]
    jumps = 0 if name == OURS else JUMPS
    return tune(starts, knobs, lambda settings, _: loss_of(settings), [None], jumps=jumps)


def check_enough(earlier: Sequence[Scene], later: Sequence[Scene]) -> None:
    """Refuse halves on which tuning would fit chance, or learn to give one answer always."""
    frames = sum(len(scene.frames) for scene in earlier)
    asked = [(scene.truth, *question) for scene in earlier for question in scene.questions]
    answers = [truth.holds(label, place, time) for truth, time, label, place in asked if place]
    yes, no = answers.count(True), answers.count(False)
    if frames < LEAST_FRAMES:
        cause = f"the first half of the log has {frames} frames, and needs {LEAST_FRAMES}"
    elif len(answers) == len(asked) and min(yes, no) < LEAST_ANSWERS:
        cause = (
            f"in the first half of the log, {yes:,} questions are about a thing that is there and "
            f"{no:,} about one that is not; it needs {LEAST_ANSWERS} of each"
        )
    elif not later:
        cause = "all the questions are asked at one time"
    else:
        return
    raise InputError(f"too little data to tune on: {cause}")


def load_rule(typed: str) -> Maker:
    """What makes a rule as typed: your own `mine:Rule(size=3)`, or `mean_score(window=4)`."""
    rule = _build(typed)
    if lacking := [x for x in ("observe", "labels", "instances", "copy") if not hasattr(rule, x)]:
        raise InputError(f"the rule {typed!r} lacks the method {lacking[0]}")
    return partial(_build, typed)


def _build(typed: str) -> Rule:
    built = specs.build("rule", typed, {name: method.default for name, method in METHODS.items()})
    is_built_in = specs.parse(typed)[0].lower() in METHODS
    rule: Rule = maker(built)() if is_built_in else built
    return rule
