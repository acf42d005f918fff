"""What the chapter on ghosts says, checked against the committed results."""

import pytest

SETS = ["YCB-Video", "T-LESS", "joined"]


@pytest.fixture
def marks(results):
    return results("ghosts", "marks").set_index(["tuning", "method", "set"]).sort_index()


def test_the_memory_is_accurate_and_beats_the_plain_share_of_frames(marks):
    ours, share = (marks.loc["untuned", method] for method in ("memory", "share of frames"))
    assert (ours.accuracy[SETS] >= [0.94, 0.83, 0.96]).all()
    assert (ours.accuracy > share.accuracy).all() and (ours.sure_right >= 0.9).all()


def test_it_comes_close_to_the_tuned_baselines_but_does_not_beat_them(marks):
    lead = marks.loc["tuned for the set"].lead.unstack()
    assert lead.min().between(-0.03, 0).all()
    assert lead["YCB-Video"].abs().max() < 0.01


def test_no_baseline_tuned_once_is_ahead_on_every_set(marks):
    assert (marks.loc["tuned once"].lead.unstack().max(axis=1) > 0).all()


def test_what_each_part_earns(marks):
    earned = marks.loc["without"].lead.unstack()
    assert (earned.loc["ghosts"] > earned.drop("ghosts").clip(0).sum()).all()
    assert (earned.loc[["scores", "bursts"]] > 0.005).all(axis=None)
    assert earned.joined["habits"] > 0.01 > 2 * earned.loc["habits"].drop("joined").max()
    assert earned.loc["learning"].drop("T-LESS").between(0, 0.01).all()
    assert -0.015 < earned.loc["learning", "T-LESS"] < -0.005
    assert earned.loc["viewpoints"].max() < 0.005
    assert earned.loc[["geometry", "outages"]].max(axis=None) <= 0


def test_doubt_gains_far_less_over_the_last_frame_than_the_memory_loses_without_it(marks):
    ahead = marks.loc["untuned", "last frame"].lead
    assert ahead.between(0, marks.loc["without", "ghosts"].lead / 2).all()


def test_it_is_calibrated_but_less_so_than_counting_on_look_alike_parts(marks):
    ours, share = (marks.loc["untuned", x].calibration_error for x in ("memory", "share of frames"))
    assert ours.max() <= 0.08
    assert ours["T-LESS"] > share["T-LESS"]


def test_it_errs_by_believing_on_table_tops_and_by_doubting_on_trays(marks):
    ours = marks.loc["untuned", "memory"]
    believed = ours.wrong_yes / (1 - ours.accuracy)
    assert believed["YCB-Video"] > 0.5 > believed["T-LESS"]


def test_the_made_up_table(results):
    ends = results("ghosts", "summary").set_index(["ghost", "method"])
    assert ends.loc[("as set", "memory"), "cat"] < 0.1
    assert ends.loc[("convincing", "memory"), "cat"] > 0.9
    assert ends.spoon["as set", "memory"] < ends.spoon["as set", "share of frames"]
