"""What the prose of Part I says, checked against the committed results."""

from pathlib import Path

import pandas as pd
import pytest

MODELLED = ["clean", "independent", "bursty", "blind_spots"]


@pytest.fixture(scope="module")
def main(results):
    return (
        results("main", "recorded/large_summary")
        .set_index(["policy", "noise", "scenario"])
        .sort_index()
    )


@pytest.fixture(scope="module")
def correlated(results):
    table = results("correlated", "recorded/large_summary")
    return table.set_index(["model", "strength", "policy", "scenario"]).sort_index()


def test_the_published_rates_are_reproduced(main, correlated):
    rates = pd.read_csv(Path(__file__).with_name("published_rates.csv"))
    for experiment, level, policy, scenario, success in rates.itertuples(index=False):
        if experiment == "independent":
            ours = main.success[policy, level, scenario]
        else:
            ours = correlated.success["published", level, policy, scenario]
        assert ours == pytest.approx(success, abs=0.05), (experiment, level, policy, scenario)


def test_which_published_findings_hold(main, results):
    gains = (
        results("main", "recorded/large_gains")
        .query("noise == 0.3")
        .set_index(["policy", "scenario"])
    )
    assert gains.low["verify", "noisy"] > 0.5 and 0 < gains.low["verify", "moved"] < 0.38
    assert gains.high["verify", "disappeared"] == 0
    assert gains.low["always_vote", "moved"] > 0 and gains.low["adaptive", "moved"] > 0
    assert main.loc["trust_observation"].equals(main.loc["verify_no_reobserve"])
    assert main.success["gated_observation", :, "disappeared"].max() == 0
    verify = main.success["verify", 0.3]
    assert verify["moved"] == pytest.approx(verify["multi_change"], abs=0.02)


def test_adaptive_is_right_for_half_the_looks(main, results):
    ours = main.loc["adaptive"]
    unseen = results("main", "recorded/unseen_summary")
    for table in (ours, unseen):
        assert table[["success", "memory_correct"]].min(axis=None) >= 0.98
    looks = ours.reobservations.groupby("noise").mean()
    assert looks[0.3] <= main.reobservations["verify", 0.3].mean() / 2 and looks.idxmin() == 0


def test_bursts_defeat_voting_and_pauses_cure_it(correlated, results):
    right = correlated.memory_correct["bursty", 0.9]
    assert right["adaptive"].min() >= 0.95 and right["paused_vote", "moved"] > 0.95
    votes = correlated.success["bursty", :, "always_vote", "moved"]
    assert votes.is_monotonic_decreasing and votes[0.9] < 0.8
    gains = results("correlated", "recorded/large_gains").set_index(["model", "scenario"])
    assert gains.low["published", "moved"] > 0 <= gains.low["published", "disappeared"]


def test_only_moving_cures_a_blind_spot_and_nothing_cures_a_lasting_lie(results):
    blind = results("correlated", "recorded_blind").set_index("policy").moved
    moving = ["adaptive", "sidestepping"]
    assert blind[moving].min() > 0.95 and blind.drop(moving).max() < 0.75
    lasting = (
        results("correlated", "recorded/hard_lasting")
        .set_index(["scenario", "policy"])
        .memory_correct
    )
    assert lasting["10 seconds", "adaptive"] > 0.9 and lasting["20 frames"].max() < 0.5
    assert lasting["3 frames", "adaptive"] < lasting["3 frames", "verify"]


def test_adaptive_is_calibrated_except_outside_its_model(results):
    error = results("adaptive", "recorded_calibration").set_index("policy").loc["adaptive"]
    assert error[MODELLED].max() <= 0.03 and error["objects_only"] > 0.1
    outside = results("adaptive", "recorded/large_pooled").query("sensor == 'objects_only'")
    assert outside.set_index("policy").right.idxmax() != "adaptive"


def test_what_each_part_gives(results):
    parts = results("adaptive", "recorded/ablation_pooled")
    right, looks = (parts.pivot_table(value, "policy", "sensor") for value in ("right", "looks"))
    loss = (right.loc["adaptive"] - right).max(axis=1)
    mattering = {
        "no model of bursts",
        "no moving",
        "no change of sensor",
        "no learning of the sensor",
    }
    assert set(loss.index[loss > 0.03]) == mattering
    assert looks.bursty["no waiting"] > 2 * looks.bursty["adaptive"]


@pytest.mark.parametrize("chapter", ["houses", "lifelong"])
def test_adaptive_leads_every_baseline_on_the_paired_interval(results, chapter):
    standings = results(chapter, "recorded/large_standings").set_index("policy")
    assert len(standings) == 11 and (standings.lead_low.drop("adaptive") > 0).all()


def test_where_adaptive_loses_in_houses(results):
    by_sensor = results("houses", "recorded_by_sensor").set_index("policy")
    assert by_sensor.objects_only.idxmax() != "adaptive"
    priced, strict = (
        results("houses", f"recorded/large_{t}").set_index("policy").lead
        for t in ("standings", "strict")
    )
    assert 0.3 < strict["persistence"] / priced["persistence"] < 0.7
