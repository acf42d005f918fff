"""What "Did the task succeed?" says, checked against the committed results."""

import pytest


@pytest.fixture(scope="module")
def methods(results):
    return results("outcomes", "summary").set_index("method")


def test_depth_harms_the_published_rule(methods):
    assert methods.right["published_depth"] < methods.right["rgb_alone"]
    assert methods.false_fail["published_depth"] > 0.15


def test_the_contract_abstains_where_the_published_rule_rejects(methods):
    assert methods.abstained["ours_no_second"] > 0.15 > 5 * methods.false_fail["ours_no_second"]
    assert methods.abstained["ours_flat_top"] < methods.abstained["ours_no_second"] / 2


def test_only_the_test_for_a_flat_top_ends_the_false_passes(methods):
    assert set(methods.index[methods.false_pass == 0]) == {"ours", "published_doubting"}


def test_the_published_rule_is_fooled_by_a_print_on_a_box_alone(methods, results):
    right = results("outcomes", "predicted").set_index("class").published_second
    assert right["print_on_box"] == 0
    assert methods.false_pass["published_second"] == pytest.approx(1 / len(right))


def test_the_strongest_baseline_leads_by_refusing_the_print_on_a_box(methods, results):
    assert methods.right.idxmax() == "published_doubting"
    classes = results("outcomes", "classes").set_index("The object")
    lead = classes["Strongest baseline"] - classes["Ours"]
    assert lead["a print on a box"] == 1
    assert lead.drop("a print on a box").sum() <= 0
    assert (classes.loc["a print on a box", ["Photo alone", "Published, depth"]] == 0).all()


def test_that_baseline_rejects_successes_and_ours_does_not(methods):
    assert methods.false_fail["published_doubting"] > 0.05 > methods.false_fail["ours"]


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
