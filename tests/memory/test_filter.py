"""The filter against an enumeration of every history that the thing and the sensor could have."""

import math
from itertools import product
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rsm import Detection, Frame, Memory
from rsm.memory import Bayes, KnownNoise, Settings, sensor
from rsm.memory import constants as c

# An object that moves, under a sensor that is known

PLACES = ["table", "counter"]
STATES = [*PLACES, None]
LIFETIME = 40.0
MISS_RATES = st.floats(0.1, 0.7)
GAPS = st.floats(0.5, 20)
EVEN = 1 / (len(PLACES) + c.UNKNOWN_PLACES)
HABIT = dict.fromkeys(PLACES, (1 + c.STRANGE * EVEN) / (2 + c.STRANGE))  # it was told of each once
HABIT[None] = 1 - sum(HABIT.values())


def enumerated(start, looks, noise):
    """Sum over every sequence of moves. A look is (gap, places in view, the place reported)."""
    total = dict.fromkeys(STATES, 0.0)
    for place, *moves in product(STATES, *[["stays", *STATES]] * len(looks)):
        weight, time, last_look = start[place], 0, None
        for move, (gap, view, named) in zip(moves, looks, strict=True):
            time, stay = time + gap, math.exp(-gap / LIFETIME)
            weight *= stay if move == "stays" else (1 - stay) * HABIT[move]
            if move != "stays":
                place, last_look = move, None
            miss = noise.miss_rate
            if last_look and noise.burst:
                kept = math.exp((last_look[0] - time) / noise.burst)
                miss = kept * last_look[1] + (1 - kept) * miss
            if place not in view:
                weight *= named is None
            elif named is None:
                weight, last_look = weight * miss, (time, True)
            else:
                right = 1 - noise.wrong if named == place else noise.wrong / c.CONFUSIONS
                weight, last_look = weight * (1 - miss) * right, (time, False)
        total[place] += weight
    return {place: weight / sum(total.values()) for place, weight in total.items()}


@patch.object(c, "COMMON_LABELS", 1e12)
def check(looks, noise):
    memory = Memory(Bayes(Settings(LIFETIME, scores=False, drift=False, habits=False, noise=noise)))
    memory.tell("mug", "counter")
    memory.tell("mug", "table")
    expected = enumerated(memory.where("mug").distribution, looks, noise)
    for gap, view, named in looks:
        memory.observe(Frame(memory.time + gap, view, [Detection("mug", named)] if named else []))
    assert memory.where("mug").distribution == pytest.approx(expected, abs=0.01)


@given(st.lists(st.tuples(GAPS, st.sets(st.sampled_from(PLACES))), max_size=4), MISS_RATES)
def test_independent_misses_in_any_places(looks, miss_rate):
    check([(gap, sorted(view), None) for gap, view in looks], KnownNoise(miss_rate, 0, 0, 0, 0))


@given(st.lists(st.tuples(GAPS, st.sampled_from(STATES)), max_size=4), MISS_RATES)
def test_misses_and_wrong_readings(looks, miss_rate):
    check([(gap, PLACES, named) for gap, named in looks], KnownNoise(miss_rate, 0, 0, 0.1, 0))


@given(st.lists(GAPS, max_size=4), MISS_RATES, st.floats(0.5, 20))
def test_misses_that_come_in_bursts(gaps, miss_rate, burst):
    check([(gap, PLACES, None) for gap in gaps], KnownNoise(miss_rate, burst, 0, 0, 0))


# A thing that stays put, real or not, under a sensor that is unknown

STILL = Settings(lifetime=1e12, drift=False, habits=False)


@pytest.fixture(scope="module")
def known_scale():
    """One thing says nothing of its own camera's classes, but a little of its ghosts."""
    with patch.object(c, "GHOST_SCALES", {0.0003: 0.0, 1.0: 1.0}):
        sensor.assumptions(STILL)  # and they are kept for these settings


def chance_of_scores(scores, prior, jumps, spread):
    """Sum over the mean score at each report."""
    levels, scores = np.array(c.SCORE_LEVELS), 1 - np.sqrt(1 - np.array(scores))
    grid = (np.arange(1000) + 0.5) / 1000
    bell = np.exp(-0.5 * ((np.array([*scores, *grid])[:, None] - levels) / spread) ** 2)
    usual = bell[: len(scores)] / bell[len(scores) :].mean(axis=0)
    density = (1 - c.ODD_SCORES) * usual + c.ODD_SCORES * 2 * np.array(scores)[:, None]
    drift = (1 - c.SCORE_DRIFT) * np.eye(len(levels)) + c.SCORE_DRIFT * jumps
    paths = np.array(list(product(range(len(levels)), repeat=len(scores))))
    steps = drift[paths[:, :-1], paths[:, 1:]].prod(axis=1)
    return (prior[paths[:, 0]] * steps * density[np.arange(len(scores)), paths].prod(axis=1)).sum()


def chance_of_reports(looks, rate, kind):
    """Sum over when the thing is hidden. A look is (time, x, score), and a score of 0 a miss."""
    (burst, lasting, reach), total = kind, 0.0
    for hidden in product([False, True], repeat=len(looks)):
        weight = 1.0
        for i, (time, x, score) in enumerate(looks):
            hides, seen = c.HIDDEN_AT_FIRST, rate
            if i:
                then, _, last = looks[i - 1]
                kept = math.exp((then - time) / c.HIDDEN_SECONDS)
                carried = 1 if hidden[i - 1] else (1 - last) ** 3 if last else 0
                hides = (1 - kept) * c.HIDDEN + kept * carried
            if i and not hidden[i - 1]:
                when, where, _ = min(looks[:i], key=lambda old: (abs(old[1] - x), -old[0]))
                near = np.mean([old[2] > 0 for old in looks[:i] if old[1] == where])
                again = math.exp((then - time) / burst) if burst else 0
                nearby = lasting * math.exp(-abs(where - x) / reach + (when - time) / c.SCENE_LIFE)
                seen = again * (last > 0) + (1 - again) * (nearby * near + (1 - nearby) * rate)
            if hidden[i]:
                weight *= hides * (score == 0)
            else:
                weight *= (1 - hides) * (seen if score else 1 - seen)
        total += weight
    return total


def chance_of_real(looks):
    """Sum over every rate and kind of error, for a real object and for a ghost."""
    scores = [score for *_, score in looks if score]
    camera = sensor.new_sensor(sensor.assumptions(STILL))[0]
    classes = camera["priors"][-1].reshape(c.RATE_COUNT, c.KIND_COUNT)
    ghosts = np.array(list(c.GHOST_RATES.values()))
    ghosts[1:] *= camera["haunting"][-1] * camera["recall"][-1]

    home = sensor.assumptions(STILL)[0]

    def spread(rate):
        return c.STEADY_SPREAD if rate == max(c.DETECTION_RATES) else c.SCORE_SPREAD

    def likelihood(rates, weights, case):
        return sum(
            chance_of_scores(scores, prior, home["score_jumps"][case], spread(rate))
            * sum(w * chance_of_reports(looks, rate, k) for k, w in zip(c.KINDS, row, strict=True))
            for rate, row, prior in zip(rates, weights, home["score_priors"][case], strict=True)
        )

    real = c.BIRTH * likelihood(c.DETECTION_RATES, classes, 0)
    ghost_classes = np.outer(ghosts / ghosts.sum(), classes.sum(axis=0))
    return real / (real + (1 - c.BIRTH) * likelihood(c.GHOST_RATES, ghost_classes, 1))


SCORES = st.floats(0.3, 0.99)
LATER_LOOKS = st.tuples(st.floats(0.1, 20), st.sampled_from([0, 0.3, 2]), st.just(0) | SCORES)


@settings(max_examples=25)
@given(SCORES, st.lists(LATER_LOOKS, max_size=4))
def test_being_real_under_errors_that_repeat_in_time_and_space(known_scale, first, later):
    looks, memory = [(0, 0, first)], Memory(Bayes(STILL))
    for gap, x, score in later:
        looks.append((looks[-1][0] + gap, x, score))
    for time, x, score in looks:
        seen = [Detection("mug", "table", score)]
        memory.observe(Frame(time, ["table"], seen, position=(x, 0)))
    assert memory.where("mug").real == pytest.approx(chance_of_real(looks), abs=5e-3)
