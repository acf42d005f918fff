"""What the prose of `lifelong` says, checked against the committed results."""

import pytest

from rsm.experiments.comparison import strongest


@pytest.fixture(scope="module")
def standings(results):
    return results("lifelong", "summary").set_index("policy")


@pytest.mark.parametrize("per_sensor", [False, True])
def test_the_strongest_baseline_is_clearly_cheaper_only_when_tuned_per_sensor(
    standings, per_sensor
):
    rival = standings.loc[strongest(standings, per_sensor)]
    assert rival.extra < 0 and (rival.extra + rival.extra_margin < 0) == per_sensor


def test_ours_is_cheaper_than_the_votes(standings):
    votes = standings.loc[["verify", "paused_vote", "paused_vote_per_sensor"]]
    assert (votes.extra > votes.extra_margin).all()


def test_a_wrong_belief_is_stale_or_a_false_removal(standings):
    shares = standings.right + standings.stale + standings.falsely_gone
    assert list(shares) == pytest.approx([1] * len(shares), abs=1e-3)
    assert standings.right.max() < 0.95


def test_ours_is_not_the_quickest_to_catch_up(standings):
    assert standings.minutes_to_recover.idxmin() != "adaptive"
