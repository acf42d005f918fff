"""The model against an enumeration of every history that a thing and a camera could have had."""

import math
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsm import Detection, Frame, Memory
from rsm.evidence import information_gain
from rsm.memory import Bayes, KnownNoise, Settings, looks, world
from rsm.memory.corrections import TOLD
from rsm.memory.home import first_occupied
from rsm.memory.outlook import information
from rsm.memory.table import unit

CHANCES = st.floats(0.05, 0.95)
GAPS = st.floats(0.5, 20)
PLAIN = {"surprise": 0, "scores": False, "drift": False, "habits": False, "outages": False}


def lists(items, size):
    return st.lists(items, min_size=size, max_size=size).map(np.array)


@given(lists(CHANCES, 3), lists(CHANCES, 2), st.lists(lists(CHANCES, 3), min_size=1, max_size=3))
def test_a_mover_with_two_paces(habit, leaving, likelihoods):
    """Three cells, and for each look the likelihood of a thing in each, over that of none."""
    habit, expected = habit / habit.sum(), np.zeros((3, 2))
    for pace, path in product(range(2), product(range(3), repeat=len(likelihoods) + 1)):
        weight = habit[path[0]] / 2
        for (before, after), likelihood in zip(pairwise(path), likelihoods, strict=True):
            moved = (1 - leaving[pace]) * (before == after) + leaving[pace] * habit[after]
            weight *= moved * likelihood[after]
        expected[path[-1], pace] += weight

    belief, empty, none = np.outer(habit, [0.5, 0.5]), np.zeros((3, 2, 2)), np.zeros(3)
    empty[:, 0, 0], label = 1, world.Groups(np.array([3]))
    for likelihood in likelihoods:
        look = np.ones((3, 2, 2))
        look[:, 1] = likelihood[:, None]
        mover = world.predict(belief, leaving, habit[:, None], label)
        belief = world.update(mover, empty, look, none, none, label)[0].sum(1)
    assert belief == pytest.approx(expected / expected.sum())


@given(lists(CHANCES, 4), lists(CHANCES, 3), lists(st.floats(0.01, 100), 3))
def test_a_mover_among_twins(mover, twin, ratio):
    """Three cells and "away". Every cell is looked at once."""
    mover, twin, ratio = mover / mover.sum(), np.append(twin, 0), np.append(ratio, 1)
    occupancy, first, total = np.zeros(3), np.zeros(3), 0
    for at, *twins in product(range(4), *[(False, True)] * 3):
        there = np.array(twins) | (np.arange(3) == at)
        weight = (
            mover[at] * np.where(twins, twin[:3], 1 - twin[:3]).prod() * ratio[:3][there].prod()
        )
        occupancy, total = occupancy + weight * there, total + weight
        first += weight * there * (there.cumsum() == 1)

    without, look, none = np.zeros((4, 2, 2)), np.ones((4, 2, 2)), np.zeros(4)
    without[:, 0, 0], without[:, 1, 0], look[:, 1] = 1 - twin, twin, ratio[:, None]
    stayed = np.stack([mover, none], axis=1)[..., None]
    mover, without, _ = world.update(stayed, without, look, none, none, world.Groups(np.array([4])))
    mover, twin = mover.sum((1, 2))[:3], without[:3, 1].sum(1)
    assert 1 - (1 - mover) * (1 - twin) == pytest.approx(occupancy / total)
    assert first_occupied(mover, twin) == pytest.approx(first / total)


@given(st.lists(GAPS, max_size=5), st.floats(0.1, 0.7), st.floats(0, 20))
def test_a_thing_that_may_leave_while_its_misses_come_in_bursts(gaps, miss_rate, burst):
    lifetime, noise = 40, KnownNoise(miss_rate, burst, wrong=0)
    weights = {True: TOLD, False: 1 - TOLD}
    for k, gap in enumerate(gaps):
        stays, repeats = math.exp(-gap / lifetime), k and burst and math.exp(-gap / burst)
        miss = repeats + (1 - repeats) * miss_rate
        weights = {
            True: weights[True] * stays * miss,
            False: weights[False] + weights[True] * (1 - stays),
        }

    memory = Memory(Bayes(Settings(lifetime=lifetime, birth=1e-6, noise=noise, **PLAIN)))
    memory.observe(Frame(0))
    memory.tell("mug", "table")
    for gap in gaps:
        memory.observe(Frame(memory.time + gap, ["table"]))
    expected = weights[True] / sum(weights.values())
    assert memory.presence("mug", "table") == pytest.approx(expected, abs=0.001)


@given(st.lists(st.tuples(GAPS, st.sampled_from([0, 0.3, 2]), st.booleans()), max_size=6))
def test_a_thing_or_a_ghost_that_stays_put_under_an_unknown_camera(later):
    """The sum is over every regime and class. A look is a gap, a step aside and its outcome."""
    settings = Settings(lifetime=1e15, learning=False, **PLAIN)
    classes, weights = looks.classes_of(settings), np.zeros(2)
    for there, k in product(range(2), range(len(classes.rate))):
        rate, last, watch = classes.rate[k], True, 1
        weight = rate * unit(classes.weight.ravel()) @ classes.prior[:, there, k]
        for gap, step, hit in later:
            repeats = math.exp(-gap / classes.seconds[k] - step / classes.metres[k])
            weight *= repeats * (hit == last) + (1 - repeats) * (rate if hit else 1 - rate)
            watch, last = watch + min(gap, 1) * (hit and last and (step == 0 or gap < 1)), hit
        weight /= watch**2 if classes.seconds[k] > 1 else 1
        weights[there] += weight * (settings.birth if there else 1 - settings.birth)

    memory, time, x = Memory(Bayes(settings)), 0, 0
    for gap, step, hit in [(0, 0, True), *later]:
        time, x = time + gap, x + step
        memory.observe(Frame(time, ["table"], [Detection("mug", "table")] * hit, position=(x, 0)))
    assert memory.presence("mug", "table") == pytest.approx(weights[1] / weights.sum(), abs=1e-4)


@given(CHANCES, CHANCES, CHANCES)
def test_the_bits_of_a_look_are_its_information_gain(p, if_empty, if_occupied):
    report = {True: if_occupied, False: if_empty}
    outcomes = [report, {there: 1 - chance for there, chance in report.items()}]
    expected = information_gain({True: p, False: 1 - p}, outcomes)
    assert information(*map(np.array, (p, if_empty, if_occupied))) == pytest.approx(
        expected, abs=1e-9
    )


@pytest.mark.parametrize("settings", [Settings(), Settings(noise=KnownNoise(0.3, 5))])
def test_every_prior_over_classes_sums_to_one(settings):
    assert looks.classes_of(settings).prior.sum(2) == pytest.approx(1)
