"""With a detector that never errs, the memory is right, and hardly ever sure while wrong."""

import math
from functools import cache

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from rsm import Detection, Frame, Memory

PLACES = ["table", "shelf", "sofa", "desk"]
LEARNED, MOVES = 3, 6  # moves of each thing before it is asked for, and in all


def answers(gap, things, boxes, seed):
    """Whether each answer is right, and its probability, six frames and 5 s after any change."""
    rng, memory, settle = np.random.default_rng(seed), Memory(), max(6, math.ceil(5 / gap))
    shortest, options = max(20, settle + 10), [*PLACES, None]
    where, corner = [*rng.choice(PLACES, things)], rng.uniform(0, 40, things)
    since, moves = np.zeros(things, int), np.zeros(things, int)
    stay, frame = rng.integers(shortest, 2 * shortest, things), 0
    while moves.min() < MOVES:
        for i in np.flatnonzero(since == stay):
            where[i] = rng.choice([place for place in options if place != where[i]])
            corner[i], stay[i] = rng.uniform(0, 40), rng.integers(shortest, 2 * shortest)
            since[i], moves[i] = 0, moves[i] + 1
        seen = []
        for i, place in ((i, str(place)) for i, place in enumerate(where) if place):
            x, y = rng.normal((100 * i + corner[i], 100 * PLACES.index(place)), 0.5)
            box = (x, y, x + 50, y + 50) if boxes else None
            seen.append(Detection(f"thing {i}", place, rng.uniform(0.8, 1), box=box))
        memory.observe(Frame(frame * gap, PLACES, seen))
        frame, since = frame + 1, since + 1
        for i in np.flatnonzero((moves >= LEARNED) & (since >= settle) & (since % 3 == 0)):
            belief = memory.where(f"thing {i}")
            yield belief.place == where[i], belief.probability


@settings(max_examples=10, deadline=None)
@given(st.floats(-1, math.log10(3600)), st.integers(1, 10), st.booleans(), st.integers(0, 999))
@example(-1.0, 1, False, 0)
@example(math.log10(3600), 10, False, 0)
def test_it_follows_things_at_any_pace(log_gap, things, boxes, seed):
    right, stated = np.array([*answers(10**log_gap, things, boxes, seed)]).T
    assert right.mean() >= 0.95
    assert np.mean((right == 0) & (stated > 0.9)) <= 0.002


@cache
def seconds_to_notice(fps, watched):
    """Until a mug that was watched is given up, which it must still be after 30 s."""
    rng, memory = np.random.default_rng(0), Memory()
    for k in range(watched * fps):
        seen = [Detection("mug", "table", rng.uniform(0.7, 0.95))]
        memory.observe(Frame(k / fps, ["table"], seen))
    while memory.where("mug").place:
        memory.observe(Frame(memory.time + 1 / fps, ["table"]))
    noticed = memory.time - watched
    while memory.time < watched + 30:
        memory.observe(Frame(memory.time + 1 / fps, ["table"]))
    assert memory.where("mug").place is None
    return noticed


@pytest.mark.parametrize(("fps", "watched"), [(1, 30), (1, 60), (10, 30), (30, 60), (2, 600)])
def test_a_lone_mug_is_missed_within_ten_seconds(fps, watched):
    assert 0 < seconds_to_notice(fps, watched) <= 10


def test_the_same_seconds_give_the_same_verdict_at_any_frame_rate():
    assert seconds_to_notice(30, 60) == pytest.approx(seconds_to_notice(1, 60), abs=3)


@pytest.mark.parametrize(("score", "gap"), [(0.4, 1), (0.55, 0.1), (0.65, 1), (0.4, 600)])
def test_a_detector_whose_scores_are_all_modest_is_believed(score, gap):
    memory = Memory()
    for k in range(600):
        memory.observe(Frame(k * gap, PLACES, [Detection("mug", PLACES[k // 200], score)]))
        assert k % 200 < 199 or memory.presence("mug", PLACES[k // 200]) > 0.9


@pytest.mark.parametrize("gap", [1, 60])
def test_a_camera_with_a_blind_spot_does_not_overrule_one_that_sees(gap):
    memory, mug, pen = Memory(), Detection("mug", "table", 0.9), Detection("pen", "table", 0.9)
    for k in range(400):
        memory.observe(Frame(k * gap, ["table"], [mug, pen], camera="left"))
        memory.observe(Frame((k + 0.5) * gap, ["table"], [pen], camera="right"))
    assert memory.presence("mug", "table") > 0.9


@pytest.mark.parametrize(("gap", "frames"), [(0.1, 100), (1, 60), (5, 20)])
def test_keys_that_keep_coming_back_to_their_hook_are_away_in_between(gap, frames):
    memory = Memory()
    for k in range(8 * frames):
        keys = [Detection("keys", "shelf", 0.9)] * (k // frames % 2 == 0)
        memory.observe(Frame(k * gap, PLACES, [Detection("pen", "desk", 0.9), *keys]))
    assert memory.where("keys").place is None and len(memory.history("keys")[0]) == 4
    assert memory.presence("keys", "shelf", at=5.5 * frames * gap) < 0.1


def test_two_things_that_trade_spots_are_no_flicker_of_labels():
    rng, memory = np.random.default_rng(0), Memory()
    for k in range(26):
        spots = zip(("red mug", "blue mug")[:: 1 if k < 20 else -1], PLACES, (0, 300), strict=False)
        seen = [
            Detection(label, place, 0.95, box=(x + rng.normal(), 0, x + 60, 60))
            for label, place, x in spots
        ]
        memory.observe(Frame(2 * k, PLACES, seen))
    assert (memory.where("red mug").place, memory.where("blue mug").place) == ("shelf", "table")


def test_the_exact_boxes_of_a_simulator_are_no_frozen_picture():
    memory = Memory()
    for k in range(120):
        seen = Detection(
            "mug", PLACES[k // 40], 0.9, box=(k // 40 * 100, 0, k // 40 * 100 + 50, 50)
        )
        memory.observe(Frame(60 * k, PLACES, [seen]))
    assert [stay.last_seen for stay in memory.history("mug")[0]] == [2340, 4740, 7140]
