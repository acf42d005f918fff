"""The two-view check on 50 scenes of each kind of spoiling, none of which is in the book."""

from collections.abc import Iterator

import pandas as pd
from reporting import finish, report

from rsm.experiments.photos import Row, pairs_of, scene, spoilings_of, verdicts
from rsm.outcome.twoview import find_object
from rsm.paper import sweep

SEEDS = range(83_000, 83_050)
BLURS = [("shake", 3.0), ("defocus", 3.0)]


def trial(seed: int) -> Iterator[Row]:
    for form, spoilings in (("print", spoilings_of(seed)), ("solid", BLURS)):
        for (kind, severity), pair in pairs_of(scene(seed, form), spoilings):
            for row in verdicts(pair, find_object(pair)):
                yield {"form": form, "spoiling": kind, "severity": severity} | row


def describe(runs: pd.DataFrame) -> None:
    raised = runs.assign(raised=runs.verdict == "RAISED")
    shares = raised.pivot_table("raised", ["form", "spoiling"], "method", sort=False)
    for (form, spoiling), share in (100 * shares).iterrows():
        name = f"{form}, spoiling {spoiling}"
        if form == "solid":
            report(f"{name}: not RAISED", 100 - share.ours, "%", 10)
        else:
            report(f"{name}: RAISED", share.ours, "%", 0)
        for method in ("parallax", "published"):
            report(f"  baseline, {method}: RAISED", share[method], "%")


if __name__ == "__main__":
    describe(sweep(trial, SEEDS))
    finish()
