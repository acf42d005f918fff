"""What the prose of `main` says, checked against the committed results."""

import pytest

from rsm.experiments.comparison import strongest


@pytest.fixture(scope="module")
def summary(results):
    return results("main", "summary").set_index(["policy", "noise", "scenario"]).sort_index()


@pytest.fixture(scope="module")
def standings(results):
    return results("main", "standings").set_index(["noise", "policy"]).sort_index()


def test_looking_again_helps_with_a_moved_mug_and_a_false_sighting(results):
    gains = results("main", "gains").set_index("scenario")
    assert gains.low["noisy"] > 0.5 and 0 < gains.low["moved"] < gains.high["moved"] < 0.38
    assert gains.high["disappeared"] == 0


def test_each_policy_that_decides_on_one_look_fails_somewhere(summary):
    for policy in ("trust_memory", "trust_observation", "gated_observation"):
        assert summary.success[policy, 0.3].min() < 0.5
    assert summary.success["gated_observation", :, "disappeared"].max() == 0


def test_two_published_policies_are_one_rule(summary):
    assert summary.loc["trust_observation"].equals(summary.loc["verify_no_reobserve"])


def test_the_verifier_overlooks_removals_and_pays_for_other_objects(summary, standings, results):
    assert summary.success_high["verify", 0.3, "disappeared"] < 0.8
    held = results("main", "held_to_the_mug").looks.item()
    assert held < 0.7 * standings.looks[0.3, "verify"]


def test_success_is_more_generous_than_a_right_answer(summary):
    fooled = summary.loc["trust_observation", 0.3, "noisy"]
    assert fooled.success_low > fooled.memory_correct_high


def test_ours_is_right_in_every_cell_for_fewer_looks_than_the_verifier(summary, standings):
    assert summary.loc["adaptive"][["success", "memory_correct"]].min(axis=None) >= 0.98
    assert (standings.looks[:, "adaptive"] < standings.looks[:, "verify"]).all()


def test_ours_looks_most_for_a_removed_mug(summary):
    looks = summary.reobservations[:, 0.3]
    assert looks["adaptive"].idxmax() == "disappeared"
    assert looks["adaptive", "disappeared"] > looks["verify", "disappeared"]


def test_the_strongest_baseline_is_as_often_right_and_costs_about_the_same(standings):
    table = standings.loc[0.3].sort_values("cost")
    rival = table.loc[strongest(table)]
    assert rival.right == pytest.approx(table.right["adaptive"], abs=0.005)
    assert abs(rival.extra) < rival.extra_margin
