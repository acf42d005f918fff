"""The filter against an enumeration of every history that the object and the sensor could have."""

import math
from itertools import product
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from rsm import Detection, Frame, Memory
from rsm.memory import Bayes, KnownNoise, Settings, track
from rsm.memory.filter import LEAST_CONFUSIONS
from rsm.memory.track import UNKNOWN_PLACES, UNKNOWN_SHARE

PLACES = ["table", "counter"]
STATES = [*PLACES, None]
LIFETIME = 40.0
MISS_RATES = st.floats(0.05, 0.7)
GAPS = st.sampled_from([1, 4, 16])  # the sensor model rounds gaps to half octaves


def memory_of(noise):
    """A memory that has just seen the mug on the table, and learns nothing."""
    memory = Memory(Bayes(Settings(LIFETIME, drift=False, habits=False, noise=noise)))
    memory.observe(Frame(0, PLACES, [Detection("mug", "table")]))
    (mug,) = memory.rule.tracks["mug"]["table"]
    mug.last = replace(mug.last, doubt=0.0)  # the enumeration starts from a certain place
    return memory


def put_down():
    """Where a moved object goes: one sighting on the table, and two spread over everywhere."""
    share = 1 / (len(PLACES) * (1 + UNKNOWN_SHARE) + UNKNOWN_PLACES)
    return {"table": (1 + 2 * share) / 3, "counter": 2 * share / 3, None: 2 * (1 - 2 * share) / 3}


def enumerated(looks, noise):
    """Sum over every sequence of moves. A look is (gap, places in view, the place reported)."""
    total = dict.fromkeys(STATES, 0.0)
    for moves in product(["stays", *STATES], repeat=len(looks)):
        place, weight, time, last_look = "table", 1.0, 0, (0, False)
        for move, (gap, view, named) in zip(moves, looks, strict=True):
            time, stay = time + gap, math.exp(-gap / LIFETIME)
            weight *= stay if move == "stays" else (1 - stay) * put_down()[move]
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
                right = 1 - noise.wrong if named == place else noise.wrong / LEAST_CONFUSIONS
                weight, last_look = weight * (1 - miss) * right, (time, False)
        total[place] += weight
    return {place: weight / sum(total.values()) for place, weight in total.items()}


def filtered(looks, noise):
    memory = memory_of(noise)
    for gap, view, named in looks:
        memory.observe(Frame(memory.time + gap, view, [Detection("mug", named)] if named else []))
    return memory.where("mug").distribution


def check(looks, noise):
    """The filter is exact without its three shortcuts, and close with them."""
    expected = enumerated(looks, noise)
    assert filtered(looks, noise) == pytest.approx(expected, abs=0.06)
    with patch.multiple(track, EXPECTED=2, NEGLIGIBLE=0), patch("rsm.memory.looks.EQUAL", 1):
        assert filtered(looks, noise) == pytest.approx(expected, abs=1e-6)


@given(st.lists(st.tuples(GAPS, st.sets(st.sampled_from(PLACES))), max_size=4), MISS_RATES)
def test_independent_misses_in_any_places(looks, miss_rate):
    check([(gap, sorted(view), None) for gap, view in looks], KnownNoise(miss_rate, 0, 0, 0, 0))


@given(st.lists(st.tuples(GAPS, st.sampled_from(STATES)), max_size=4), MISS_RATES)
def test_misses_and_wrong_readings(looks, miss_rate):
    check([(gap, PLACES, named) for gap, named in looks], KnownNoise(miss_rate, 0, 0, 0.1, 0))


@given(st.lists(GAPS, max_size=5), MISS_RATES, st.floats(0.5, 20))
def test_misses_that_come_in_bursts(gaps, miss_rate, burst):
    check([(gap, PLACES, None) for gap in gaps], KnownNoise(miss_rate, burst, 0, 0, 0))
