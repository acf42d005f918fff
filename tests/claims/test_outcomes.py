"""What the prose of Part IV says, checked against the committed results."""


def test_plain_tables(results):
    runs = results("two_view", "recorded/plain_runs")
    verdicts = runs.groupby("scene").verdict.agg(set)
    tall = runs[runs.scene.str.endswith("cm") & (runs.scene != "1 cm")]
    assert (tall.verdict == "RAISED").mean() >= 0.95
    assert "RAISED" not in verdicts["cutout"] | verdicts["page"]
    assert (verdicts["bare"], verdicts["turned"]) == ({"no-object"}, {"detect-fail"})


def test_real_photographs(results):
    cases = results("two_view", "recorded/real_cases")
    (missed,) = cases[cases.ours != cases.truth].itertuples()
    assert (missed.case, missed.ours) == (
        "tum2_mouse",
        "FLAT",
    ) and missed.parallax < missed.detectable
    assert (cases.published == cases.truth).sum() < (cases.ours == cases.truth).sum()


def test_one_view_is_near_chance_and_two_are_not(results):
    real = (
        results("two_view", "recorded/judged_runs")
        .groupby("form")[["one view", "two views"]]
        .mean()
    )
    gap = real.loc["solid"] - real.loc["cutout"]
    assert gap["one view"] < 0.25 and gap["two views"] > 0.9


def test_the_contract_and_the_second_view_are_both_needed(results):
    methods = results("outcomes", "recorded/large_methods").set_index("method")
    assert methods.right["ours"] >= 0.88
    assert methods.right_high.drop("ours").max() < methods.right_low["ours"]
    assert (
        methods.right["published_both"]
        <= methods.right["published_depth"]
        < methods.right["rgb_alone"]
    )
    assert methods.abstained["ours_no_second"] > 0.15 > 10 * methods.false_fail["ours_no_second"]
    ours = (
        results("outcomes", "recorded/large_classes").query("method == 'ours'").set_index("class")
    )
    assert ours.false_pass["flat_decoy"] == 0 and ours.false_pass["print_on_box"] > 0.9


def test_real_depth(results):
    objects, frames = (results("outcomes", f"recorded/real_{t}") for t in ("objects", "frames"))
    assert objects.query("material == 'opaque'").raised.min() > 0.9
    assert "FAIL" not in set(objects.verdict)
    assert set(frames.query("material == 'transparent' and verdict == 'FAIL'").task) == {
        "clear_region"
    }


def test_placement(results):
    runs = results("outcomes", "recorded/placement_runs")
    within = (runs.error <= 0.5).groupby(runs.views).mean()
    assert 0.9 < within["one view"] < within["two views"]


def test_a_print_fools_every_vote_and_no_side_look(results):
    believed = results("outcomes", "recorded_decoy").set_index("policy")
    side = believed.index.str.endswith("side look")
    assert believed["its picture"][~side].min() > 0.9 and believed["its picture"][side].max() == 0
    assert believed["the mug"].min() > 0.9
