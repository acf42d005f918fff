"""What the prose of Part V says, checked against the committed results."""

import pytest

from rsm.paper import paired


def test_ours_is_right_and_knows_when_it_is(results):
    runs = results("investigation", "runs").query("agent == 'ours' and misleading == 0")
    assert len(runs) >= 400 and runs.examinations.max() <= 12
    assert runs.success.mean() >= 0.9
    assert runs.query("probability >= 0.9").success.mean() >= 0.9


@pytest.mark.parametrize("clues", ["inventory", "diary", "messages"])
def test_on_other_clues_ours_beats_embeddings_and_is_right_when_it_decides(results, clues):
    rows = results("investigation", "by_clue_set").query("clues == @clues").set_index("agent")
    ours = rows.loc["ours"]
    assert ours.runs >= 200 and ours.success / ours.decided >= 0.9
    assert ours.success > rows.success["embeddings"]
    assert (ours.success >= 0.9) == (clues != "diary")  # the chapter says that it falls short there


def test_most_failures_on_other_clues_are_undecided(results):
    rows = results("investigation", "by_clue_set").query("agent == 'ours'").set_index("clues")
    means = rows.loc[["inventory", "diary", "messages"], ["success", "decided"]].mean()
    assert 1 - means.decided > means.decided - means.success


def test_the_reader_matters_more_than_the_order(results):
    success = (
        results("investigation", "summary").query("misleading == 0").set_index("agent").success
    )
    by_order = success[["ours", "fixed", "random"]]
    assert by_order.max() - by_order.min() < 0.1 and success["bag_of_words"] < 0.5
    assert success["no_labels"] > 0.5  # chance is a quarter


@pytest.mark.parametrize("order", ["fixed", "random"])
def test_the_order_saves_steps(results, order):
    runs = results("investigation", "runs").query("misleading == 0")
    assert paired(runs, "steps", order, "ours", by="agent").low > 1


def test_ours_plays_all_six_kitchens(results):
    runs = results("investigation", "recorded/alfworld_runs")
    success = runs.groupby("kitchen").success.mean()
    assert len(success) == 6 and success.min() >= 0.9


def test_on_the_diary_labels_do_not_help_and_embeddings_do_worst(results):
    success = results("investigation", "by_clue_set").set_index(["agent", "clues"]).success
    held_out = success.unstack()[["inventory", "diary", "messages"]]
    assert set(held_out.idxmin(axis=1)) == {"diary"}
    assert held_out.diary["no_labels"] >= held_out.diary["ours"]


def test_counting_words_seldom_decides(results):
    summary = results("investigation", "summary").query("misleading == 0").set_index("agent")
    assert summary.decided["bag_of_words"] < 0.1
