"""What the prose of `houses` says, checked against the committed results."""

import pytest

from rsm.experiments.comparison import strongest


@pytest.fixture(scope="module")
def standings(results):
    return results("houses", "summary").set_index("policy")


@pytest.mark.parametrize("per_sensor", [False, True])
def test_the_strongest_baseline_finds_more_in_fewer_steps(standings, per_sensor):
    rival, ours = standings.loc[strongest(standings, per_sensor)], standings.loc["adaptive"]
    assert rival.extra < 0 and (rival.extra + rival.extra_margin < 0) == per_sensor
    assert rival.right > ours.right and rival.steps < ours.steps and rival.spl > ours.spl


def test_ours_is_cheaper_than_the_published_verifier(standings):
    assert standings.extra["verify"] > standings.extra_margin["verify"]


def test_comparing_in_the_same_houses_is_tighter_than_comparing_means(standings):
    rival = standings.loc[strongest(standings)]
    apart = (rival.cost_margin**2 + standings.cost_margin["adaptive"] ** 2) ** 0.5
    assert rival.extra_margin < apart
