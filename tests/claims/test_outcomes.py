"""What "Did the task succeed?" says, checked against the committed results."""

import pytest

from rsm.outcome import Read, fuse_reads


@pytest.fixture(scope="module")
def methods(results):
    return results("outcomes", "summary").set_index("method")


def test_depth_harms_the_published_rule(methods):
    assert methods.right["published_depth"] < methods.right["rgb_alone"]
    assert methods.false_fail["published_depth"] > 0.15


def test_the_contract_abstains_where_the_published_rule_rejects(methods):
    assert methods.abstained["ours_no_second"] > 0.15 > 5 * methods.false_fail["ours_no_second"]
    assert methods.abstained["ours_flat_top"] < methods.abstained["ours_no_second"] / 2


def test_ours_passes_the_fewest_failures(methods):
    assert methods.false_pass["ours"] < methods.false_pass.drop("ours").min()


def test_caution_costs_right_verdicts(methods):
    assert methods.right["ours"] < methods.right["published_second"]
    assert methods.right["ours_flat_top"] == pytest.approx(
        methods.right["published_second"], abs=0.04
    )


def test_the_lead_in_false_passes_is_the_test_for_a_flat_top(methods, results):
    classes = results("outcomes", "classes").set_index("The object")
    failed = classes[classes["Task done?"] == "no"][["Published, second photo", "Ours"]]
    assert (failed.drop("a print on a box") == 1).all(axis=None)
    assert (failed.loc["a print on a box"] == 0).all()
    assert methods.false_pass["ours_flat_top"] == methods.false_pass["published_second"]
    assert methods.false_pass["published_second"] == pytest.approx(1 / len(classes))


def test_given_a_flat_top_the_published_rule_would_refuse_too():
    reads = [Read("rgb", (0.3, 0.3), True), Read("second_view", None, None, veto=True)]
    assert fuse_reads(reads, "published").verdict == "CONTESTED"


def test_depth_wins_one_class_and_loses_two(results):
    classes = results("outcomes", "classes").set_index("The object")
    gain = classes["Published, depth"] - classes["Photo alone"]
    assert gain[gain != 0].to_dict() == {"a print": 1, "made of glass": -1, "no depth on it": -1}


def test_ours_falls_short_of_the_predictions_where_there_is_no_depth(results):
    classes = results("outcomes", "predicted").set_index("class")
    short = classes.ours_predicted - classes.ours
    assert set(short[short > 0.1].index) == {"transparent", "depth_dropout"}


def test_real_depth(results):
    objects = results("outcomes", "real_objects")
    assert (objects.published == "PASS").equals(objects.ours == "PASS")
    assert objects.query("material == 'opaque'").raised.min() > 0.9
    assert set(objects.query("material == 'transparent'").ours) == {"PASS", "ABSTAIN"}


def test_placement(results):
    assert (results("outcomes", "placement").error <= 0.5).mean() >= 0.9
