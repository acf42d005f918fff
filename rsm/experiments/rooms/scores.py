"""What second looks mend, and how each method does. Every interval resamples whole layouts."""

from collections.abc import Iterator

import pandas as pd

from rsm.experiments.rooms import robot
from rsm.experiments.rooms.robot import Source, Spot, Staged
from rsm.paper.stats import over_scenes
from rsm.scoring.marking import calibration_error
from rsm.verification import Budget
from rsm.world.rooms.design import ORDINARY

MISS, FALSE = "miss", "false sighting"
AGAIN, ASIDE = "again", "aside"  # the ordinary look, from the same spot and from the nearest other

Labels = set[str]


def repeats(source: Source, part: str) -> pd.DataFrame:
    """The share of an ordinary look's errors that each kind of second look has `mended`.

    `independent` is what it would mend if it erred afresh, at its own rate for that label: that
    is how good it is. `shortfall` is the difference, which is 0 if it shares no error. `price`
    includes the time to walk to the second look and to take it.
    """
    columns = ["layout", "kind", "price", "there", "first", "second"]
    pairs = pd.DataFrame(_pairs(source, part), columns=columns)
    labels = sorted(set().union(*pairs["there"], *pairs["first"]))
    rows = pd.DataFrame(
        [
            (layout, kind, label, MISS if label in there else FALSE, label in one, label not in two)
            for layout, kind, _, there, one, two in pairs.itertuples(index=False)
            for label in labels
        ],
        columns=["layout", "kind", "label", "error", "erred", "mended"],
    )
    rows["independent"] = rows.groupby(["error", "kind", "label"])["mended"].transform("mean")
    rows["shortfall"] = rows["independent"] - rows["mended"]
    prices = pairs.groupby("kind")["price"].mean()
    return pd.DataFrame(
        {"error": error, "kind": kind, "price": prices[kind]}
        | _intervals(erred, ["mended", "independent", "shortfall"])
        for (error, kind), erred in rows[rows["erred"]].groupby(["error", "kind"], sort=False)
    )


def _pairs(source: Source, part: str) -> Iterator[tuple[str, str, float, Labels, Labels, Labels]]:
    """For each first and second look: what is there, and the labels about which each is wrong."""

    def wrong(staged: Staged, spot: Spot, shake: int, kind: str) -> Labels:
        frame = robot.frame_of(source, staged, spot, shake, kind)
        return {seen.label for seen in frame.detections} ^ set(staged.labels)

    for staged in robot.stages(source.design, part):
        around = robot.spots(source.design, staged.layout.surface)
        for spot in around:
            first = wrong(staged, spot, 0, ORDINARY)
            aside = robot.nearest(spot, (x for x in around if x != spot)) or spot
            looks = {AGAIN: (spot, 1, ORDINARY), ASIDE: (aside, 0, ORDINARY)}
            looks |= {kind: (spot, 0, kind) for kind in source.terms if kind != ORDINARY}
            for name, (goal, shake, kind) in looks.items():
                seconds = robot.seconds_between(spot, goal) + 1
                price = Budget().cost(source.terms[kind].price, seconds)
                second = wrong(staged, goal, shake, kind)
                yield staged.layout.name, name, price, set(staged.labels), first, second


def of_searches(runs: pd.DataFrame, ours: str) -> pd.DataFrame:
    """A row for each policy. `lead` and `saving` are how much more right and cheaper `ours` is."""
    runs = runs.set_index("seed")
    runs["cost"] = Budget().cost(runs["computing"], runs["seconds"], ~runs["memory_correct"])
    own, rows = runs[runs["policy"] == ours], []
    for policy, rival in runs.groupby("policy", sort=False):
        right = rival["memory_correct"].astype(float)
        rival = rival.assign(lead=own["memory_correct"] - right, saving=rival["cost"] - own["cost"])
        compared = ["lead", "saving"] if len(own) else []
        rows.append(
            {"policy": policy, "runs": len(rival)}
            | _intervals(rival, ["memory_correct", "cost", *compared])
            | rival[["reobservations", "computing", "seconds", "metres"]].mean().to_dict()
            | {"calibration_error": calibration_error(rival["probability"], right)}
        )
    return pd.DataFrame(rows).round(4)


def of_patrols(answers: pd.DataFrame, ours: str) -> pd.DataFrame:
    """A row for each method. `found` is the share of the things truly there that it believed in."""
    own, rows = answers[answers["method"] == ours]["right"].to_numpy(float), []
    for method, rival in answers.groupby("method", sort=False):
        rival = rival.assign(accuracy=rival["right"], lead=own - rival["right"])
        rows.append(
            {"method": method}
            | _intervals(rival, ["accuracy", "lead"])
            | {"found": rival["right"][rival["true"]].mean()}
            | {"calibration_error": calibration_error(rival["stated"], rival["true"])}
        )
    return pd.DataFrame(rows).round(4)


def _intervals(rows: pd.DataFrame, columns: list[str]) -> dict[str, float]:
    """The mean of each column, with its interval."""
    layouts, means = rows.groupby("layout"), {}
    for name in columns:
        mean, low, high = over_scenes(layouts[name].sum(), layouts.size())
        means.update({name: mean, f"{name}_low": low, f"{name}_high": high})
    return means
