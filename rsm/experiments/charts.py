"""The figures of the tutorial and of the memory experiments."""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from rsm.experiments.comparison import readable, winner
from rsm.paper.style import BLACK, BLUE, GREY, ORANGE, RED, SKY, label_of, legend, look_of, panels
from rsm.perception import Glance, Noise
from rsm.verification import Budget

READINGS = {"right place": "#D6E9F8", "missed": BLACK, "wrong place": ORANGE}


def readings_of(noise: Noise, seeds: int, seconds: int) -> np.ndarray:
    """What is reported of one object that stays in view, as indices into `READINGS`."""
    glances = ([Glance(seed, 0, t, t, (0, 0)) for t in range(seconds)] for seed in range(seeds))
    reports = ([noise.read(glance) for glance in row] for row in glances)
    return np.array(
        [[1 if x is None else 2 * (x.wrong is not None) for x in row] for row in reports]
    )


def miss_statistics(noise: Noise) -> tuple[float, float]:
    """The miss rate, and the correlation between one look's miss and the next's."""
    missed = readings_of(noise, seeds=300, seconds=30) == 1
    return missed.mean(), np.corrcoef(missed[:, :-1].ravel(), missed[:, 1:].ravel())[0, 1]


def cause_and_effect(noise: Noise, table: pd.DataFrame) -> tuple[Figure, str, pd.DataFrame]:
    """A sensor's reports above how often each policy is right, who wins, and the `standings`."""
    titles = ["What the sensor reports of a mug, second by second", "How often the answer is right"]
    figure, (cause, effect) = panels(titles, 1.4 + 0.13 * len(table), columns=1, share=False)
    cause.get_gridspec().set_height_ratios([1, 0.45 * len(table) + 0.3])  # type: ignore[union-attr]
    grid = readings_of(noise, seeds=5, seconds=40)
    kinds = ListedColormap(list(READINGS.values()))
    cause.pcolormesh(grid, cmap=kinds, vmin=0, vmax=2, edgecolors="white", linewidth=1)
    cause.set(xticks=[], yticks=[], ylabel=f"{len(grid)} runs")
    cause.spines[:].set_visible(False)
    colors = [look_of(policy)["color"] for policy in table.index]
    bars = effect.barh([label_of(x) for x in table.index], table["right"], color=colors)
    effect.bar_label(bars, [f"{share:.1%}" for share in table["right"]], padding=3)
    effect.set(xlim=(0, 1.15), xticks=[0, 0.5, 1], ylim=(len(table) - 0.4, -0.6))
    effect.xaxis.set_major_formatter(PercentFormatter(1))
    effect.grid(False, axis="y")
    keys = [Patch(color=color, label=kind) for kind, color in READINGS.items()]
    figure.legend(handles=keys, loc="outside upper center", ncols=3)
    return figure, winner(table), readable(table, brief=True)


def plot_curves(
    summary: pd.DataFrame, x: str, xlabel: str, value: str = "success", split: str | None = None
) -> Figure:
    """A line for each policy with its interval, and a panel for each scenario and `split`."""
    parts = list(summary[split].unique()) if split else [None]
    keys = list(product(parts, summary["scenario"].unique()))
    titles = [
        label_of(scenario) + (f", {split} {part}".replace("_", " ") if len(parts) > 1 else "")
        for part, scenario in keys
    ]
    figure, axes = panels(titles, height=2.5 if len(keys) > 2 else 3.4)
    for ax, (part, scenario) in zip(axes, keys, strict=True):
        shown = summary[summary[split] == part] if split else summary
        for policy, rows in shown[shown["scenario"] == scenario].groupby("policy", sort=False):
            rows, look = rows.sort_values(x), look_of(str(policy))
            ax.plot(rows[x], rows[value], **look, markersize=4)
            ends = rows[x], rows[f"{value}_low"], rows[f"{value}_high"]
            if len(rows) > 1:
                ax.fill_between(*ends, color=look["color"], alpha=0.15, linewidth=0)
            else:
                ax.vlines(*ends, color=look["color"], alpha=0.5)
        ax.set_ylim(-0.04, 1.04)
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    figure.supxlabel(xlabel)
    figure.supylabel("successful runs" if value == "success" else "right answers")
    legend(figure)
    return figure


def plot_costs(table: pd.DataFrame, budget: Budget) -> Figure:
    """The rows of `standings` as bars of cost, split into looks, time and errors."""
    figure, (ax,) = panels(height=1.3 + 0.27 * len(table))
    parts = {
        "looks": (table["looks"], SKY),
        "time": (budget.second_price * table["seconds"], GREY),
        "wrong answers": (budget.error_price * (1 - table["right"]), ORANGE),
    }
    names = [label_of(policy) for policy in table.index]
    left = np.zeros(len(table))
    for label, (width, color) in parts.items():
        ax.barh(names, width, left=left, color=color, label=label)
        left = left + width.to_numpy()
    margin = table["cost_margin"].fillna(0)
    ax.errorbar(table["cost"], names, xerr=margin, fmt="none", color=BLACK, linewidth=1)
    for name, cost, end in zip(names, table["cost"], table["cost"] + margin, strict=True):
        ax.annotate(f"{cost:.1f}", (end, name), (4, 0), textcoords="offset points", va="center")
    ax.set(xlim=(0, 1.12 * (table["cost"] + margin).max() + 1e-9), ylim=(len(table) - 0.4, -0.6))
    ax.set_xlabel("cost of a question (in looks)")
    ax.grid(False, axis="y")
    legend(figure)
    return figure


def draw_beliefs(stories: Mapping[str, tuple[Sequence[float], Sequence[float]]]) -> Figure:
    """A titled panel for each story: its beliefs if looks are independent, and if they repeat."""
    figure, axes = panels(list(stories), height=3.1)
    for ax, (independent, alike) in zip(axes, stories.values(), strict=True):
        _belief_curves(ax, independent, alike)
    axes[0].set_ylabel("belief that it is there")
    legend(figure)
    return figure


def draw_second_look(
    if_there: float, if_gone: float, independent: Sequence[float], alike: Sequence[float]
) -> Figure:
    """The chance that a second look misses too, beside the belief that follows from it."""
    titles = ["Chance of a second miss", "Belief that the mug is there"]
    figure, (cause, effect) = panels(titles, height=3.1, share=False)
    bars = cause.bar(["if it is there", "if it has gone"], [if_there, if_gone], color=BLUE)
    cause.bar_label(bars, fmt="{:.1%}")
    cause.set_ylim(-0.03, 1.12)
    cause.yaxis.set_major_formatter(PercentFormatter(1))
    cause.grid(visible=False, axis="x")
    _belief_curves(effect, independent, alike)
    effect.set_xlabel("misses")
    legend(figure)
    return figure


def _belief_curves(ax: Axes, independent: Sequence[float], alike: Sequence[float]) -> None:
    for beliefs, color, line, label in (
        (independent, GREY, "s--", "independent looks"),
        (alike, RED, "o-", "looks that are alike"),
    ):
        ax.plot(beliefs, line, color=color, label=label)
        ax.text(len(beliefs) - 0.8, beliefs[-1], f"{beliefs[-1]:.0%}", va="center")
    ax.set(xlabel="looks", xticks=range(len(alike)), xlim=(-0.3, len(alike)), ylim=(-0.03, 1.12))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
