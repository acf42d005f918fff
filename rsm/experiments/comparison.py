"""Our policy against all others, on shared seeds and at one price."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rsm.paper.chapter import Chapter
from rsm.paper.stats import calibration_error, mean_interval, reliability
from rsm.paper.style import label_of

OURS = "adaptive"
PER_SENSOR = "_per_sensor"  # after a baseline's name: tuned for the sensor at hand
# A built-in policy that may be the same rule as another, depending on how that was tuned.
TWINS = {
    "verify_no_reobserve": "trust_observation",
    "viewpoint_vote": "paused_vote",
    "sidestepping": "sequential",
}


def is_rival(policy: str) -> bool:
    """Whether it is built in, perhaps with arguments, and not ours."""
    return ":" not in (name := policy.partition("(")[0].strip().lower()) and name != OURS


def standings(runs: pd.DataFrame, also: Sequence[str] = ()) -> pd.DataFrame:
    """A row for each policy, the cheapest first: how often it is right, and what it spends.

    `extra` is its cost beyond ours, paired by seed, if ours was run. Each `_margin` is half of a
    95% interval. The runs of one seed are not independent, so the intervals are over seeds.
    """
    columns = ["wrong", "looks", "seconds", "cost", *also]
    by_seed = runs.groupby(["policy", "seed"], sort=False)[columns].mean().reset_index("policy")
    groups = dict(iter(by_seed.groupby("policy", sort=False)))
    rows = []
    for policy, own in groups.items():
        samples = {"right": 1 - own["wrong"], "cost": own["cost"]}
        if OURS in groups:
            samples["extra"] = (own["cost"] - groups[OURS]["cost"]).dropna()
        row: dict[str, Any] = {"policy": policy}
        for name, sample in samples.items():
            mean, _, high = mean_interval(sample)
            row |= {name: mean, f"{name}_margin": high - mean if len(sample) > 1 else np.nan}
        rows.append(row | own[["looks", "seconds", *also]].mean().to_dict())
    return pd.DataFrame(rows).round(4).sort_values("cost", kind="stable").set_index("policy")


def without_twins(table: pd.DataFrame) -> pd.DataFrame:
    """`standings` with one row where two built-in names stand for one rule."""
    pairs = ((a, b) for a, b in TWINS.items() if a in table.index and b in table.index)
    return table.drop([a for a, b in pairs if table.loc[a].equals(table.loc[b])])


def strongest(table: pd.DataFrame, per_sensor: bool = False) -> str | None:
    """The cheapest built-in rival in `standings`, of those tuned once or else per sensor."""
    rivals = (x for x in table.index if is_rival(x))
    return next((x for x in rivals if x.endswith(PER_SENSOR) == per_sensor), None)


def featured(table: pd.DataFrame, usual: Sequence[str]) -> list[str]:
    """The few policies for a picture: the `usual`, the strongest rival, ours and the reader's."""
    if len(table) <= len(usual) + 2:
        usual = [*(x for x in usual if x in table.index), *sorted(set(table.index) - {OURS})]
    typed = sorted(x for x in table.index if label_of(x) == x)
    names = dict.fromkeys([*usual, strongest(table), *typed, OURS])
    return [name for name in names if name is not None and name in table.index]


def readable(table: pd.DataFrame, brief: bool = False) -> pd.DataFrame:
    """`standings` for the page. The `brief` form leaves out code names and the comparison."""
    shown = {
        "Method": [label_of(policy) for policy in table.index],
        "Name to type": list(table.index),
        "Right": [f"{share:.1%}" for share in table["right"]],
        "Looks": [f"{looks:.1f}" for looks in table["looks"]],
        "Seconds": [f"{seconds:.1f}" for seconds in table["seconds"]],
        "Cost": [f"{cost:.1f}" for cost in table["cost"]],
    }
    if brief:
        del shown["Name to type"]
    elif "extra" in table:
        gaps = zip(table["extra"], table["extra_margin"], strict=True)
        extras = [f"{gap:+.1f}" + f" ± {margin:.1f}" * (margin > 0) for gap, margin in gaps]
        shown["Beyond ours"] = np.where(table.index == OURS, "", extras).tolist()
    return pd.DataFrame(shown)


def quote_contest(chapter: Chapter, table: pd.DataFrame) -> None:
    """Offer the prose the figures of ours and of its strongest rivals, and how they compare.

    `our_cost`, `rival_cost` and `specialist_cost` (the best that is tuned per sensor) come with
    `_right`, `_looks` and `_seconds`, and the two rivals with a `_verdict`.
    """
    roles = {"our": OURS, "rival": strongest(table), "specialist": strongest(table, True)}
    for role, policy in roles.items():
        if policy is None or policy not in table.index:
            continue
        row = table.loc[policy].to_dict()
        numbers = {f"{role}_{x}": row[x] for x in ("right", "looks", "seconds", "cost")}
        chapter.quote(**numbers, **{role: label_of(policy.removesuffix(PER_SENSOR))})
        if role != "our" and row.get("extra_margin", np.nan) >= 0:
            gap, margin = row["extra"], row["extra_margin"]
            chapter.quote(**{f"{role}_verdict": verdict(gap, margin)})


def verdict(gap: float, margin: float) -> str:
    """A rival's cost beyond ours, as the end of a sentence about that rival."""
    if abs(gap) <= margin:
        return f"cannot be told apart from ours, with a gap of {gap:+.1f} ± {margin:.1f} looks"
    return f"costs {abs(gap):.1f} ± {margin:.1f} looks {'more' if gap > 0 else 'less'} than ours"


def winner(table: pd.DataFrame) -> str:
    """A sentence on who costs least in `standings`, since bars of accuracy do not show it."""
    table = table.sort_values("cost", kind="stable")
    sentence = f"Lowest cost: {label_of(table.index[0])}."
    if (rival := strongest(table)) and "extra" in table and table["extra_margin"][rival] >= 0:
        gap = verdict(table["extra"][rival], table["extra_margin"][rival])
        sentence += f" The strongest baseline ({label_of(rival)}) {gap}."
    return sentence


def by_sensor(runs: pd.DataFrame) -> pd.DataFrame:
    """For each sensor: how ours does, and what the cheapest rival of each kind costs beyond it.

    The rivals are picked on these same runs, which favours them.
    """
    rows = {}
    for sensor, own in runs.groupby("sensor", sort=False):
        table, ours = standings(own), own[own["policy"] == OURS]
        bins = reliability(ours["probability"], ours["memory_correct"])
        row = {
            "Right": table["right"][OURS],
            "Calibration error": calibration_error(bins),
            "Our cost": table["cost"][OURS],
        }
        for heading, per_sensor in {"Best tuned once": False, "Best per sensor": True}.items():
            if rival := strongest(table, per_sensor):
                row[heading] = readable(table.loc[[rival]])["Beyond ours"].item()
        rows[label_of(str(sensor))] = row
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("Sensor")
