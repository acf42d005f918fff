"""The scorer, on scenes small enough to mark by eye."""

import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsm import Detection, Frame, InputError
from rsm.scoring import Fact, Question, Scene, Truth, load_rule, marks, replay
from rsm.scoring.marking import calibration_error
from rsm.scoring.methods import SIMPLE, loss, tuned
from rsm.scoring.scenes import MOST_QUESTIONS, halves, scene_of_log
from rsm.verification.counting import Misses, Share


def table(reports):
    """A frame each second, with a mug on the table for each x."""
    mug = Detection("mug", "table")
    return [Frame(time, ["table"], [mug] * (x == "x")) for time, x in enumerate(reports)]


@given(
    st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 9), st.integers(0, 9))),
    st.integers(0, 9),
)
def test_the_truth_is_the_union_of_its_facts(spans, time):
    truth = Truth(Fact("mug", *span) for span in spans)
    expected = any(place == "a" and start <= time < end for place, start, end in spans)
    assert truth.holds("mug", "a", time) == Truth(truth.facts()).holds("mug", "a", time) == expected


def test_every_figure_of_a_short_log():
    scene = scene_of_log(table("xx..xx...."), Truth([Fact("mug", "table", 0, 6)]))
    assert marks(replay([scene], lambda: Misses(2))) == pytest.approx(
        {
            "questions": 10,
            "accuracy": 0.8,  # wrong at 3 s and at 6 s
            "calibration_error": 0.2,
            "ghosts": 0.1,
            "false_gones": 1,
            "changes": 1,
            "unnoticed": 0,
            "delay": 1,
        }
    )
    never = marks(replay([scene], lambda: Misses(9)))
    assert (never["unnoticed"], never["delay"], never["false_gones"]) == (1, math.inf, 0)


def test_calibration_is_weighted_by_the_size_of_each_bin():
    assert calibration_error([1, 1, 0.25, 0.25, 0.25], [1, 0, 0, 0, 0]) == pytest.approx(0.35)


def test_questions_cover_what_is_true_and_what_has_been_reported():
    scene = scene_of_log(table(".x."), Truth([Fact("cup", "shelf", 0, 2)]))
    asked = [(x.time, x.label) for x in scene.questions]
    assert asked == [(0, "cup"), (1, "cup"), (1, "mug"), (2, "mug")]


def test_a_long_log_is_sampled_and_its_delays_are_still_exact():
    frames = table("x" * MOST_QUESTIONS + "." * MOST_QUESTIONS)
    scene = scene_of_log(frames, Truth([Fact("mug", "table", 0, MOST_QUESTIONS)]))
    result = marks(replay([scene], lambda: Misses(8)))
    assert (result["questions"], result["delay"]) == (MOST_QUESTIONS, 7)


def test_asked_where_a_thing_is_a_rule_names_its_best_place_however_unsure():
    seen = [Detection("mug", "shelf")]
    frames = [Frame(time, ["table", "shelf"], seen * (time == 1)) for time in range(4)]
    truth = Truth([Fact("mug", "shelf", 0, 4)])
    scene = Scene("", frames, truth, [Question(0, "mug"), Question(3, "mug")])
    replies, _ = replay([scene], Share)
    assert [(x.place, x.stated, x.right) for x in replies] == [
        (None, 0, False),
        ("shelf", 0.25, True),
    ]


def test_nowhere_is_a_right_answer_only_where_the_scene_allows_it():
    scene = Scene("", table("x.."), Truth([Fact("mug", "table", 0, 1)]), [Question(2, "mug")])
    replies, _ = replay([scene, replace(scene, may_be_nowhere=True)], Share)
    assert [(x.place, x.right) for x in replies] == [("table", False), (None, True)]


def test_each_scene_gets_a_fresh_memory():
    truth = Truth([Fact("mug", "table", 0, 9)])
    scenes = [scene_of_log(table(reports), truth) for reports in ("x", ".")]
    assert [x.stated for x in replay(scenes, Misses).replies] == [1, 0]


def test_the_earlier_half_holds_nothing_of_the_later(morning):
    whole = scene_of_log(morning[0], Truth(morning[1]))
    (earlier,), (later,) = halves([whole])
    assert [*earlier.questions, *later.questions] == whole.questions
    assert earlier.frames[-1].time == 99 and later.frames == whole.frames
    assert marks(replay([later], Misses))["changes"] == 2


@pytest.mark.parametrize("name", SIMPLE)
def test_tuning_finds_the_score_that_separates_a_ghost(morning, name):
    scenes = [scene_of_log(morning[0], Truth(morning[1]))]
    assert marks(replay(scenes, load_rule(name)))["ghosts"] > 0.25
    assert tuned(name, lambda settings: loss(settings, scenes)).loss < 0.05


def test_a_rule_of_ones_own_is_checked_and_made_afresh():
    make = load_rule("rsm.verification.counting:Share(window=4)")
    assert make().window == load_rule("share(window=4)")().window == 4 and make() is not make()
    with pytest.raises(InputError, match="observe"):
        load_rule("collections:Counter")


def test_a_probability_that_is_none_is_refused():
    class Broken(Share):
        def probability(self, label, place, at):
            return math.nan

    with pytest.raises(InputError, match="Broken gave 'mug' a probability of nan"):
        replay([scene_of_log(table("x"), Truth([]))], Broken)
