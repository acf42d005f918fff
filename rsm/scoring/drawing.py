"""The picture of `rsm score --draw`."""

import math
from collections.abc import Mapping

from matplotlib.figure import Figure

from rsm.errors import shortened
from rsm.scoring.marking import FIGURES, Replies, binned, marks, written
from rsm.scoring.methods import OURS

RED, GREY = "#D55E00", "#8C8C8C"


def draw(results: Mapping[str, Replies]) -> Figure:
    """Bars for each figure of each method, above the calibration of ours and the best two."""
    table = {name: marks(result) for name, result in results.items()}
    names = {name: shortened(name, 30).replace("$", r"\$") for name in table}
    figure = Figure(figsize=(10, 5 + 0.3 * len(table)), layout="constrained")
    heights = [1 + 0.3 * len(table), 4]
    top, bottom = figure.subfigures(2, squeeze=False, height_ratios=heights).flat
    axes = top.subplots(1, len(FIGURES), sharey=True)
    for ax, (key, (title, _)) in zip(axes, FIGURES.items(), strict=True):
        values = [row[key] for row in table.values()]
        widths = [x if math.isfinite(x) else 0 for x in values]
        bars = ax.barh(range(len(names)), widths, color=[RED if x == OURS else GREY for x in table])
        ax.bar_label(bars, [written(key, x) for x in values], padding=3)
        ax.set(title=title, xticks=[], xlim=(0, 1.4 * max(widths) or 1))
        ax.spines[["top", "right", "bottom"]].set_visible(False)
    axes[0].set_yticks(range(len(names)), names.values())
    axes[0].invert_yaxis()

    ax = bottom.subplots()
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
    best = sorted(table, key=lambda name: (name != OURS, -table[name]["accuracy"]))
    for name, color in zip(best, [RED, "#0072B2", "#009E73"], strict=False):
        replies = results[name].replies
        _, stated, true = binned([x.stated for x in replies], [x.true for x in replies])
        ax.plot(stated, true, "o-", color=color, label=names[name])
    ax.set(xlabel="stated probability", ylabel="share that was true", aspect="equal")
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure
