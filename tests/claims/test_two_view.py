"""What "Is it real, or printed?" says, checked against the committed results."""

import pytest


@pytest.fixture(scope="module")
def share(results):
    """`share("passed", "method == 'ours'")` pools the summary's rows that meet a condition."""
    summary = results("two_view", "summary")

    def pooled(rate, condition):
        rows = summary.query(condition)
        return (rows[rate] * rows.runs).sum() / rows.runs.sum()

    return pooled


def test_no_print_passes_ours_and_some_pass_each_baseline(share):
    assert share("passed", "method == 'ours' and form == 'print'") == 0
    for method in ("published", "parallax"):
        assert share("passed", f"method == '{method}' and form == 'print'") > 0.05


def test_parallax_alone_is_fooled_only_by_prints_that_move(share):
    prints = "method == 'parallax' and form == 'print' and spoiling"
    assert share("passed", f"{prints} not in ('moved', 'slid')") == 0
    assert share("passed", f"{prints} in ('moved', 'slid')") > 0.5


def test_solids_survive_mild_blur(share):
    mild = "spoiling in ('shake', 'defocus') and severity <= 3"
    assert share("passed", f"method == 'ours' and form == 'solid' and {mild}") >= 0.9


def test_spoiled_photos_make_ours_abstain(share):
    ours = "method == 'ours' and form == 'solid' and spoiling"
    assert share("abstained", f"{ours} != 'none'") > share("abstained", f"{ours} == 'none'")


def test_the_model_hardly_tells_a_print_from_its_object(share):
    solid, flat = (
        share("passed", f"method == 'judge' and form == '{f}'") for f in ("solid", "print")
    )
    assert solid - flat < 0.35


@pytest.mark.parametrize("form", ["boxed", "book", "low"])
def test_the_test_for_sides_catches_prints_on_boxes_and_costs_books(share, form):
    ours, alone = (
        share("passed", f"method == '{m}' and form == '{form}'") for m in ("ours", "parallax")
    )
    assert ours < alone


def test_real_photographs(results):
    cases = results("two_view", "public_cases")
    wrong = cases[cases.verdict != cases.truth]
    (missed,) = wrong.query("method == 'ours'").itertuples()
    assert (missed.case, missed.verdict) == ("tum2_mouse", "FLAT")
    assert (wrong.method == "published").sum() > 5


def test_parallax_alone_does_as_well_on_real_photographs(results):
    cases = results("two_view", "public_cases")
    right = (cases.verdict == cases.truth).groupby(cases.method).sum()
    assert right["parallax"] >= right["ours"]
