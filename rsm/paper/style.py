"""The one figure style."""

import zlib
from collections.abc import Sequence
from io import BytesIO
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import LogFormatter, NullFormatter
from PIL import Image

# The colour-blind-safe palettes of Okabe and Ito, and of Paul Tol ("muted").
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
SKY, PINK, GREY, BLACK = "#56B4E9", "#CC79A7", "#8C8C8C", "#222222"
INDIGO, OLIVE, WINE, TEAL = "#332288", "#999933", "#882255", "#44AA99"

# A colour, marker and line for each method, the same in every chapter. Ours is always red.
LOOKS = {
    "trust_memory": (GREY, "x", ":"),
    "trust_observation": (ORANGE, "^", "-"),
    "gated_observation": (PINK, "v", "-"),
    "verify_no_reobserve": (SKY, "+", "--"),
    "verify": (BLUE, "s", "-"),
    "always_vote": (GREEN, "D", "-"),
    "paused_vote": (TEAL, "d", "--"),
    "viewpoint_vote": (TEAL, ">", ":"),
    "sequential": (OLIVE, "P", "-"),
    "sidestepping": (OLIVE, "<", ":"),
    "persistence": (INDIGO, "p", "-"),
    "log_odds": (WINE, "h", "-"),
    "adaptive": (RED, "o", "-"),
    "memory": (RED, "o", "-"),
    "mean_score": (SKY, "^", "-"),
    "recent_window": (SKY, "^", "-"),
    "share": (GREEN, "v", "--"),
    "misses": (GREY, "x", ":"),
    "timeout": (ORANGE, "s", "--"),
    "fitted": (BLACK, "*", "-."),
    "best_kind": (GREEN, "D", "-"),
    "score_sum": (WINE, "h", "-"),
    "confirm": (OLIVE, "P", "-"),
}
# What figures and tables call each method, sensor and scenario.
LABELS = {
    "trust_memory": "Trust the memory",
    "trust_observation": "Trust one look",
    "gated_observation": "Trust one confident look",
    "verify_no_reobserve": "Published vote, no new looks",
    "verify": "Published vote",
    "always_vote": "Quick vote",
    "paused_vote": "Spaced vote",
    "viewpoint_vote": "Vote from several spots",
    "sequential": "Sequential test",
    "sidestepping": "Stepping sequential test",
    "persistence": "Persistence Filter",
    "log_odds": "Log-odds map",
    "adaptive": "Adaptive (ours)",
    "memory": "Our memory",
    "mean_score": "Mean score",
    "recent_window": "Mean score",
    "share": "Share of looks",
    "misses": "Misses in a row",
    "timeout": "Timeout",
    "fitted": "Fitted with labels",
    "best_kind": "Always the best kind",
    "score_sum": "Sum of scores",
    "confirm": "Confirm a sighting",
    "clean": "Clean",
    "independent": "Independent",
    "bursty": "Long bursts",
    "blind_spots": "Blind spots",
    "real_bursts": "Short bursts",
    "objects_only": "Objects only",
    "moved": "Moved",
    "disappeared": "Removed",
    "noisy": "False sighting",
    "multi_change": "Two moved",
}
# After a method's name, these say how it was tuned. Such a variant is drawn hollow.
VARIANTS = {"_per_sensor": "per sensor", "_once": "tuned in Part I", "_ordinary": "ordinary looks"}
SPARE = (BLACK, INDIGO, OLIVE, WINE, TEAL)
WIDTH = 6.8  # inches; the width of the page's text column
DPI = 130

STYLE: dict[Any, Any] = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=[BLUE, ORANGE, GREEN, PINK, SKY, INDIGO, OLIVE, GREY]),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 11,
    "axes.titley": 1.0,  # placing titles automatically takes a sixth of the time to draw
    "figure.facecolor": "white",
    "figure.labelsize": 11,
    "figure.titlesize": 12,
    "font.size": 10.5,
    "grid.color": "#E8E8E8",
    "legend.fontsize": 10,
    "legend.frameon": False,
    "lines.linewidth": 1.7,
    "lines.markersize": 5,
    "text.parse_math": False,
}


def use_style() -> None:
    matplotlib.rcParams.update(STYLE)


def label_of(name: str) -> str:
    """The plain name of a method, sensor or scenario. One's own keeps its name as typed."""
    family, variant = _split(name)
    return LABELS.get(family, name) + (f", {variant}" if variant else "")


def look_of(method: str) -> dict[str, Any]:
    """Keywords for `Axes.plot` that draw a method in its fixed colour, with its label."""
    spare = (SPARE[zlib.crc32(method.encode()) % len(SPARE)], "X", "-.")
    family, variant = _split(method)
    color, marker, line = LOOKS.get(family, spare)
    look = {"color": color, "marker": marker, "linestyle": line, "label": label_of(method)}
    return look | {"markerfacecolor": "white"} if variant else look


def _split(name: str) -> tuple[str, str]:
    """A built-in method's family, and the words for its variant."""
    for suffix, words in VARIANTS.items():
        if name.endswith(suffix) and name.removesuffix(suffix) in LABELS:
            return name.removesuffix(suffix), words
    return name, ""


def panels(
    titles: Sequence[str] = ("",), height: float = 3.0, columns: int = 2, share: bool = True
) -> tuple[Figure, list[Axes]]:
    """A figure of the page's width with one titled panel each. `height` is per row, in inches."""
    columns = min(columns, len(titles))
    rows = -(-len(titles) // columns)
    figure = Figure(figsize=(WIDTH, height * rows), dpi=DPI, layout="constrained")
    axes = list(figure.subplots(rows, columns, sharex=share, sharey=share, squeeze=False).flat)
    for ax, title in zip(axes, titles, strict=False):
        ax.set_title(title)
    for ax in axes[len(titles) :]:
        ax.remove()
    return figure, axes[: len(titles)]


def legend(figure: Figure, columns: int = 3) -> None:
    """One legend above all panels, with each label once."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        entries.update(zip(*ax.get_legend_handles_labels()[::-1], strict=True))
    figure.legend([*entries.values()], [*entries], loc="outside upper center", ncols=columns)


def encode(figure: Figure, kind: str = "png") -> bytes:
    """A figure as a small PNG or WebP file. The same figure gives the same bytes."""
    for axis in (axis for ax in figure.axes for axis in (ax.xaxis, ax.yaxis)):
        if isinstance(axis.get_major_formatter(), LogFormatter):  # it needs the maths that is off
            axis.set_major_formatter(lambda value, _: f"{value:,g}")
        axis.set_minor_formatter(NullFormatter())
    canvas, small = FigureCanvasAgg(figure), BytesIO()
    canvas.draw()  # savefig would draw twice
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    if kind == "png":
        image.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(small, kind)
    else:
        image.save(small, kind, quality=60, method=3)
    return small.getvalue()


def as_html(table: pd.DataFrame, digits: int = 2) -> str:
    """A table as the pages show it, with its index only if that has a name."""
    rows = table.reset_index() if any(table.index.names) else table
    rows = rows.rename_axis(columns=[None] * rows.columns.nlevels)
    return rows.to_html(index=False, border=0, na_rep="–", float_format=f"{{:.{digits}f}}".format)
