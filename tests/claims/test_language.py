"""What the chapter on commands says, checked against the committed results."""

import pytest

from rsm.experiments.commands import NO_SUCH_THING
from rsm.paper import paired


def test_ours_reaches_the_published_score_wherever_that_rewards_no_wrong_answer(results):
    runs = results("language", "runs").query("variant == 'full'")
    wrong_wanted = runs.command.isin(NO_SUCH_THING)
    assert runs.success.mean() >= 0.98 and runs.original[~wrong_wanted].mean() >= 0.98
    assert runs.success[wrong_wanted].mean() >= 0.98


def test_the_published_commands_cannot_tell_ours_from_the_baselines(results):
    success = results("language", "runs").groupby("variant").success.mean()
    assert success[["color_filter", "search_only"]].tolist() == pytest.approx(
        [success["full"]] * 2, abs=0.02
    )
    assert success["no_verification"] < 0.95 and success["no_memory"] > 0.9


def test_the_model_earns_its_place_only_where_a_pattern_matters(results):
    runs = results("language", "look_alike_runs")
    full = runs[runs.variant == "full"]
    assert full.change.value_counts().tolist() == [15] * 4 and full.success.mean() >= 0.9
    assert paired(runs, "success", "full", "no_verification", "variant").low >= 0.15
    success = runs.pivot_table("success", "variant", "patterned")
    lead = success.loc["full"] - success.loc["color_filter"]
    assert lead[True] > 0.3 and abs(lead[False]) <= 0.05


def test_memory_saves_no_walking_among_the_look_alikes(results):
    runs = results("language", "look_alike_runs")
    assert paired(runs, "steps", "full", "search_only", "variant").mean > 0
    assert paired(runs, "cost", "full", "search_only", "variant").mean > 0


def test_memory_has_no_clear_lead_among_look_alikes_that_stay_put(results):
    runs = results("language", "look_alike_runs").query("change == 'unchanged'")
    assert paired(runs, "cost", "full", "search_only", "variant").high > 0


def test_the_plain_search_is_the_strongest_baseline(results):
    cost = results("language", "look_alike_runs").groupby("variant").cost.mean()
    assert cost["search_only"] < cost["color_filter"]


def test_with_no_check_a_moved_object_is_never_reached(results):
    runs = results("language", "look_alike_runs").query("variant == 'no_verification'")
    assert not runs[runs.change.isin(["moved", "swapped"])].success.any()


def test_the_first_view_alone_scores_more_than_printed(results):
    row = results("language", "both_scores").set_index("Method").loc["Ours, first view only"]
    assert row["Published score"] > row["As printed"]


def test_memory_pays_most_in_a_large_house_where_little_moves(results):
    steps = results("language", "savings").query("saved == 'steps'").set_index(["share", "rooms"])
    still, moved = steps.loc[0.0], steps.loc[1.0]
    assert (still.low > 0).all() and still["mean"].is_monotonic_increasing
    assert (moved["mean"] < 0).all()


def test_the_parser(results):
    assert results("language", "parser").now.min() >= 95
