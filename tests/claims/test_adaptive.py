"""What the prose of `adaptive` says, checked against the committed results."""

import pytest

from rsm.experiments.comparison import strongest


@pytest.fixture(scope="module")
def standings(results):
    return results("adaptive", "standings").set_index("policy")


@pytest.fixture(scope="module")
def by_sensor(results):
    return results("adaptive", "standings_by_sensor").set_index(["policy", "sensor"]).sort_index()


def test_the_policies_that_never_look_again_cost_far_more(standings):
    once = standings.looks == 0
    assert standings.cost[once].min() > 1.3 * standings.cost[~once].max()


def test_the_strongest_baseline_is_as_often_right_in_fewer_looks(standings):
    rival, ours = standings.loc[strongest(standings)], standings.loc["adaptive"]
    assert rival.right == pytest.approx(ours.right, abs=0.015) and rival.looks < ours.looks
    assert 0 < rival.extra < rival.extra_margin


def test_the_strongest_baseline_for_each_sensor_is_cheaper(standings):
    specialist = standings.loc[strongest(standings, per_sensor=True)]
    assert specialist.extra + specialist.extra_margin < 0


def test_our_low_mean_cost_comes_from_the_hardest_sensor(results):
    costs = results("adaptive", "by_sensor").set_index("Sensor")
    assert list(costs.index[costs["Our cost"] < costs["Best tuned once"]]) == ["Objects only"]


def test_ours_is_cheaper_than_every_vote_that_is_tuned_once(standings):
    votes = standings.loc[["verify", "always_vote", "paused_vote"]]
    assert (votes.extra > votes.extra_margin).all()


def test_tuning_for_the_sensor_helps_every_baseline(standings):
    for name in ("paused_vote", "sequential", "persistence", "log_odds"):
        assert standings.cost[f"{name}_per_sensor"] < standings.cost[name]


def test_ours_is_right_and_calibrated_unless_only_objects_are_missed(by_sensor):
    ours = by_sensor.loc["adaptive"]
    assert ours.right.idxmin() == ours.calibration_error.idxmax() == "objects_only"
    rest = ours.drop("objects_only")
    assert rest.right.min() >= 0.95 and rest.calibration_error.max() <= 0.03


def test_the_cheapest_method_depends_on_the_price(results):
    prices = results("adaptive", "prices").set_index("policy")
    cheapest = prices.groupby(["second_price", "error_price"]).cost.idxmin()
    assert 0 < (cheapest == "adaptive").sum() < len(cheapest)


def test_what_each_part_earns(results):
    parts = results("adaptive", "parts").set_index("policy").drop("adaptive")
    clear = parts.extra[parts.extra.abs() > parts.extra_margin]
    assert set(clear.index) == {"bursts", "moves", "drift", "learning"} and (clear > 0).all()


def test_two_doubts_are_wasted_on_a_clean_sensor(results):
    parts = results("adaptive", "parts_by_sensor").set_index(["sensor", "policy"]).loc["clean"]
    doubts = parts.loc[["bursts", "drift"]]
    assert (doubts.extra + doubts.extra_margin < 0).all()


def test_learning_pays_by_saving_looks_where_there_are_no_bursts(results):
    parts = results("adaptive", "parts_by_sensor").set_index(["policy", "sensor"])
    whole, without = parts.loc["adaptive"], parts.loc["learning"]
    clear = without.index[without.extra > without.extra_margin]
    assert set(clear) == {"clean", "independent", "blind_spots"}
    assert (without.looks[clear] > whole.looks[clear]).all()
