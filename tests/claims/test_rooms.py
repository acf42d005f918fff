"""What the chapter on the 3D rooms says, against its committed results."""

import json

import pytest

from rsm.experiments.rooms.rivals import TUNED_ONCE, VERIFY


@pytest.fixture
def searches(results):
    return results("rooms", "summary").set_index("policy")


@pytest.fixture
def patrols(results):
    return results("rooms", "patrol").set_index("method")


@pytest.mark.parametrize("error", ["miss", "false sighting"])
def test_an_error_repeats_from_nearby_and_less_from_afar(results, error):
    rows = results("rooms", "repeats").query("error == @error").sort_values("metres")
    same, far = rows.iloc[0], rows.iloc[-1]
    assert rows.share.is_monotonic_decreasing and same.share_low > far.share_high
    assert same.share - same.independent > (1 - same.independent) / 2


def test_no_one_miss_rate_fits_and_many_real_things_are_mostly_missed(results):
    misses = results("rooms", "rates").query("error == 'miss'")
    assert len(misses) == 11 and misses.share_low.max() > misses.share_high.min()
    assert (misses.share > 0.5).sum() >= 4


def test_ours_ties_the_cheapest_tuned_baseline_in_about_the_same_looks_and_time(searches):
    ours, rival = searches.loc["adaptive"], searches.loc[searches.cost[list(VERIFY)].idxmin()]
    assert rival.saving_low < 0 < rival.saving_high and rival.lead_low < 0 < rival.lead_high
    assert rival.seconds == pytest.approx(ours.seconds, rel=0.15)
    assert rival.reobservations == pytest.approx(ours.reobservations, rel=0.15)


def test_ours_costs_less_than_every_baseline_that_was_not_tuned_for_this_detector(searches):
    assert (searches.drop([*VERIFY, "adaptive"]).saving_low > 0).all()
    assert set(TUNED_ONCE) < set(searches.index)


def test_the_leaders_are_hardly_better_than_saying_nowhere(searches):
    leaders = searches.nsmallest(5, "cost")
    assert searches.memory_correct.max() < 0.65
    assert (leaders.cost_low < 100).all() and (leaders.cost_high > 100).all()


def test_the_order_of_the_leaders_depends_on_the_prices(results):
    first = results("rooms", "prices").query("rank == 1")
    assert (first.groupby("price").policy.nunique() > 1).all()


def test_on_patrol_ours_is_behind_the_window_and_labels_win(patrols):
    assert patrols.lead_high["recent_window"] < 0
    assert patrols.accuracy.idxmax() == "fitted"


def test_ours_doubts_real_things_and_is_badly_calibrated(searches, patrols):
    assert patrols.found.idxmin() == "memory"
    assert min(searches.calibration_error["adaptive"], patrols.calibration_error["memory"]) > 0.1


def test_on_patrol_doubt_and_scores_earn_and_repeating_errors_do_not(results):
    parts = results("rooms", "patrol_parts").set_index("method")
    assert (parts.lead_low[["ghosts", "scores"]] > 0).all()
    idle = parts.loc[["viewpoints", "bursts", "learning"]]
    assert (idle.lead_low < 0).all() and (idle.lead_high > 0).all()


def test_a_tuned_rule_with_no_second_look_ties_with_ours(results):
    tuned = results("rooms", "recorded/tuning_settings").query("experiment == 'verify'")
    settings = tuned.set_index("method").settings.map(json.loads)
    searches = results("rooms", "summary").set_index("policy")
    for name in ("always_vote", "paused_vote", "sequential"):
        assert settings[name]["looks"] == 0
        assert searches.saving_low[name] < 0 < searches.saving_high[name]


def test_on_patrol_ours_is_last(results):
    assert results("rooms", "patrol").set_index("method").accuracy.idxmin() == "memory"


def test_answering_nowhere_beats_the_rules_with_the_simulations_settings(results):
    once = results("rooms", "summary").set_index("policy").filter(like="_once", axis=0)
    assert len(once) == 5 and (once.cost > 100).all() and (once.saving_low > 0).all()
