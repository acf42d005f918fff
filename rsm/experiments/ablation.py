"""Our policy with one part taken away, and how well any policy's probabilities are calibrated."""

from dataclasses import fields, replace

import pandas as pd
from matplotlib.figure import Figure

from rsm.experiments.comparison import OURS
from rsm.memory import Settings
from rsm.paper.stats import calibration_error, reliability
from rsm.paper.style import BLACK, RED, panels
from rsm.verification import Adaptive

PARTS = {
    "waits": "waiting",
    "moves": "stepping aside",
    "bursts": "errors that repeat at all",
    "viewpoints": "errors that repeat from one spot",
    "ghosts": "doubt that a thing is real",
    "outages": "a sensor that may fail",
    "drift": "a sensor that may change",
    "scores": "reading the scores",
    "habits": "objects' habits",
    "learning": "learning the sensor",
}


def without_each_part(whole: Adaptive) -> dict[str, Adaptive]:
    """The whole policy, and a copy without each switch that it or its memory has."""
    settings = whole.settings or Settings()
    ablated = {OURS: whole}
    for part in (each.name for each in fields(whole) if getattr(whole, each.name) is True):
        ablated[part] = replace(whole, **{part: False})  # type: ignore[arg-type]
    for part in (each.name for each in fields(settings) if getattr(settings, each.name) is True):
        ablated[part] = replace(whole, settings=replace(settings, **{part: False}))  # type: ignore[arg-type]
    return ablated


def plot_parts(table: pd.DataFrame) -> Figure:
    """From the `standings` of `without_each_part`: what it costs to lose each part."""
    parts = table.drop(OURS).sort_values("extra").fillna(0)
    figure, (ax,) = panels(height=0.9 + 0.27 * len(parts))
    names = [f"without {PARTS.get(part, part)}" for part in parts.index]
    ax.errorbar(parts["extra"], names, xerr=parts["extra_margin"], fmt="o", color=RED)
    ax.axvline(0, color=BLACK, linewidth=0.8)
    ax.set_xlabel("added cost of a question (in looks)")
    return figure


def report_card(runs: pd.DataFrame) -> pd.DataFrame:
    """For each policy and sensor: its worst scenario, and its calibration error over ten bins."""
    rows = {
        key: {
            "worst_scenario": own.groupby("scenario")["memory_correct"].mean().min(),
            "calibration_error": calibration_error(
                reliability(own["probability"], own["memory_correct"])
            ),
        }
        for key, own in runs.groupby(["sensor", "policy"], sort=False)
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["sensor", "policy"]).round(4)
