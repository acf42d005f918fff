"""The README's table repeats the committed results."""


def test_the_headline_figures(root, results):
    main = results("main", "recorded/large_summary").query("noise == 0.3")
    moved = main.query("scenario == 'moved'").set_index("policy").success
    looks = main.groupby("policy").reobservations.mean()
    homes = results("routines", "recorded/homer_scores").query("every == 60")
    homes = homes.groupby("method").accuracy.mean()
    cases = results("two_view", "recorded/real_cases").query("truth != 'detect-fail'")
    right = cases[["published", "ours"]].eq(cases.truth, axis=0).sum()
    outcomes = results("outcomes", "recorded/large_methods").set_index("method").right
    steps = results("investigation", "steps_to_90").iloc[0]
    rows = [
        f"{moved['verify']:.0%} | {moved['adaptive']:.0%}",
        f"{looks['verify']:.1f} | {looks['adaptive']:.1f}",
        f"{homes.drop('memory').max():.1%} | {homes['memory']:.1%}",
        f"{right['published']} | {right['ours']}",
        f"{outcomes['published_depth']:.0%} | {outcomes['ours']:.0%}",
        f"{steps['random']:.1f} | {steps['ours']:.1f}",
    ]
    readme = (root / "README.md").read_text()
    assert [row for row in rows if f"| {row} |" not in readme] == []
