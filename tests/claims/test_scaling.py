"""What the chapter on scaling says, checked against the recorded timings."""

import pytest

SPREAD, CROWDED = "25 objects to a place", "all in 100 places"


@pytest.fixture
def costs(results):
    rounds = results("scaling", "recorded/timings_rounds")
    return rounds.groupby(["method", "layout", "objects"]).median()


def test_a_frames_cost_grows_little_and_more_in_a_crowd(costs):
    spread, crowded = (costs.frame_ms["memory", layout] for layout in (SPREAD, CROWDED))
    assert spread[100_000] <= 2 * spread[100]
    assert spread[100_000] < crowded[100_000] <= 2 * crowded[100]


def test_it_is_slower_than_the_persistence_filter(costs):
    assert (costs.frame_ms["memory", SPREAD] > costs.frame_ms["Persistence Filter", SPREAD]).all()


def test_it_keeps_track_of_objects_that_are_spread_out(costs):
    assert costs.right["memory", SPREAD].min() >= 0.95


def test_both_methods_can_lose_track_in_a_crowd(costs):
    assert all(costs.right[x, CROWDED].min() < 0.6 for x in ("memory", "Persistence Filter"))
