"""What the prose of Part V says, checked against the committed results."""

import pytest


def test_ours_is_right_and_knows_when_it_is(results):
    runs = results("investigation", "runs").query("agent == 'ours' and misleading == 0")
    assert len(runs) >= 400 and runs.examinations.max() <= 12
    assert runs.success.mean() >= 0.9
    assert runs.query("probability >= 0.9").success.mean() >= 0.9


def test_the_clues_are_too_subtle_for_a_bag_of_words(results):
    accuracy = results("investigation", "one_clue").set_index("reader")["whose, of four"]
    assert accuracy["bag_of_words"] <= 0.5 < accuracy["ours"]


def test_the_order_saves_steps_at_equal_success(results):
    steps = results("investigation", "steps_to_90")
    assert (steps.ours < steps[["random", "fixed"]].min(axis=1) - 1).all()


def test_ours_plays_all_six_kitchens(results):
    runs = results("investigation", "recorded/alfworld_runs")
    success = runs.groupby("kitchen").success.mean()
    assert len(success) == 6 and success.min() >= 0.9


@pytest.mark.parametrize(("setting", "examinations"), [(0, 0), (5, 12), (6, 0)])
def test_the_small_models_go_round_in_loops(results, setting, examinations):
    runs = results("investigation", f"recorded/model{setting}_runs")
    assert not runs.success.any() and (runs.examinations == examinations).all()
    assert runs.repeats.sum() > 0.75 * runs.steps.sum()
