"""The figures of the chapter on the rooms."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

from rsm.experiments.rooms.scores import FALSE, MISS
from rsm.paper.style import BLACK, BLUE, GREEN, GREY, ORANGE, PINK, RED, legend, panels
from rsm.playground.showcase import Shown

SECOND_LOOKS = {
    "again": ("Again", GREY, "s"),
    "aside": ("From aside", BLUE, "o"),
    "opinion": ("Second opinion", ORANGE, "D"),
    "closer": ("Closer", GREEN, "^"),
    "owl": ("Another detector", PINK, "v"),
}


def worth(repeats: pd.DataFrame) -> Figure:
    """What each kind of second look mends against its price, and would if it were independent."""
    figure, axes = panels(["Misses", "False sightings"], height=4.0)
    for ax, error in zip(axes, (MISS, FALSE), strict=True):
        for row in repeats[repeats["error"] == error].sort_values("price").itertuples():
            name, colour, marker = SECOND_LOOKS.get(row.kind, (row.kind, BLACK, "X"))
            style: dict[str, Any] = {"color": colour, "marker": marker, "markersize": 7}
            ax.vlines(row.price, row.mended, row.independent, colour, ":", linewidth=1)
            ax.vlines(row.price, row.mended_low, row.mended_high, colour)
            ax.plot(row.price, row.independent, markerfacecolor="white", **style)
            ax.plot(row.price, row.mended, label=name, linestyle="none", **style)
        ax.set(xlabel="price, in ordinary looks", ylim=(0, 1))
        ax.yaxis.set_major_formatter("{x:.0%}")
    axes[0].set_ylabel("mended by the second look")
    axes[0].plot([], [], "o", color=BLACK, markerfacecolor="white", label="If independent")
    legend(figure)
    return figure


def beliefs(ax: Axes, chances: Mapping[str, float], true: Collection[str]) -> None:
    ax.barh([*chances], [*chances.values()], color=[BLUE if x in true else RED for x in chances])
    ax.set(xlim=(0, 1), xticks=[0, 0.5, 1])


def show(ax: Axes, folder: Path, look: Shown) -> None:
    """Draw a look with the best box of each label: solid if it is right, and else dashed."""
    with Image.open(folder / look.picture) as image:
        ax.imshow(image)
    marked = sorted(zip(look.frame.detections, look.right, strict=True), key=lambda x: x[0].score)
    for seen, is_right in {seen.label: (seen, is_right) for seen, is_right in marked}.values():
        assert seen.box is not None
        left, top, right, bottom = seen.box
        color, line = (BLUE, "-") if is_right else (RED, "--")
        size = right - left, bottom - top
        ax.add_patch(Rectangle((left, top), *size, fill=False, edgecolor=color, linestyle=line))
        # Right labels go above their boxes and wrong ones below, since both may be of one thing.
        y, side = (top - 4, "bottom") if is_right else (bottom + 6, "top")
        backing = {"facecolor": color, "linewidth": 0, "pad": 1}
        style = {"color": "white", "fontsize": 9, "bbox": backing, "in_layout": False}
        text = f"{seen.label} {seen.score:.2f}"
        ax.text((left + right) / 2, y, text, style, ha="center", va=side)
    ax.set_axis_off()
