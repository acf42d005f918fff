"""What the chapter on pixels says, checked against the committed results."""

import numpy as np


def test_our_detector_closes_the_gap(results):
    rates = results("perception", "accuracy").set_index("Detector")
    assert rates.loc["Our network", ["Recall", "Precision"]].min() >= 0.95
    assert rates.Recall["DETR"] < 0.1 and rates.Recall["Colour detector"] > 0.9


def test_a_step_aside_helps_more_than_waiting(results):
    looks = results("perception", "misses").groupby("look")
    missed = looks.apply(lambda rows: np.average(rows.missed, weights=rows.runs))
    assert missed["any look"] < missed["from another spot"] < missed["an hour later"]
    assert missed[["a second later", "an hour later"]].min() > 0.75


def test_our_policy_works_from_pixels(results):
    ours = results("perception", "summary").query("policy == 'adaptive'")
    assert len(ours) == 8 and ours.success.min() >= 0.95


def test_our_policy_gains_nothing_over_the_strongest_baseline(results):
    rivals = results("perception", "standings").query("policy != 'adaptive'")
    best = rivals.loc[rivals.cost.idxmin()]
    assert best.extra <= best.extra_margin


def test_one_look_is_enough_where_no_false_sighting_is_planted(results):
    once = results("perception", "summary").query("policy == 'trust_observation'")
    assert once.query("scenario != 'noisy'").memory_correct.mean() >= 0.9
