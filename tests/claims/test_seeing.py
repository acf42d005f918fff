"""What the prose of Part III says, checked against the committed results."""

import pytest

from rsm.paper import paired


def test_our_detector_closes_the_gap(results):
    accuracy = results("perception", "recorded_accuracy").set_index("detector")
    rates = accuracy.map(lambda cell: float(cell.split()[0]))
    assert rates.loc["neural", ["recall", "precision"]].min() >= 0.95 and rates.recall["DETR"] < 0.1
    assert (rates["recall of small objects"] < rates.recall)[["color", "neural"]].all()


def test_a_step_aside_helps_more_than_waiting(results):
    missed = results("perception", "recorded/misses_rates").pivot_table(
        "missed", "look", "detector"
    )
    aside, hour = (missed.loc[f"after a miss, {x}"] for x in ("from another cell", "an hour later"))
    assert (missed.loc["any look"] < aside).all() and (aside < hour).all() and hour.min() > 0.75


def test_adaptive_works_from_pixels(results):
    ours = results("perception", "recorded/large_summary").query("policy == 'adaptive'")
    assert len(ours) == 8 and ours.success.min() >= 0.95


def test_the_published_commands(results):
    success = results("language", "recorded/large_summary").set_index("variant").success
    assert success["full"] >= 0.98 > success["no_verification"]
    assert success["color_filter"] == pytest.approx(success["full"], abs=0.005)
    assert success["no_memory"] > 0.9


def test_the_harder_commands(results):
    runs = results("language", "recorded/hard_runs")
    full = runs[runs.variant == "full"]
    assert full.share.value_counts().tolist() == [30] * 4 and full.success.mean() >= 0.9
    assert paired(runs, "success", "full", "no_verification", "variant").low >= 0.15
    success = runs.pivot_table("success", "variant", "patterned")
    lead = success.loc["full"] - success.loc["color_filter"]
    assert lead[True] > 0.3 and abs(lead[False]) < 0.05
    cost = runs.groupby("variant")[["steps", "looks"]].mean()
    assert (
        cost.steps["full"] >= cost.steps["search_only"]
        and cost.looks["full"] < cost.looks["search_only"]
    )


def test_the_parser(results):
    assert results("language", "parser").now.min() >= 95
