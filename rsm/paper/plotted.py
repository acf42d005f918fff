"""The numbers behind a figure, read back from what it draws."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import FillBetweenPolyCollection, LineCollection, PathCollection
from matplotlib.container import BarContainer
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator

COLUMNS = ["panel", "series", "mark", "x", "y", "x_axis", "y_axis"]
LARGEST_GRID = 10_000  # cells; an image with more is a picture, and not a table

Marks = tuple[str, str, Any]  # a series, a kind of mark, and its (x, y) points


def plotted(figure: Figure) -> pd.DataFrame:
    """A row for each point of each line, bar, interval and band, with its axes' names."""
    rows = []
    for number, ax in enumerate(figure.axes, start=1):
        panel = ax.get_title() or ax.get_title("left") or str(number)
        across, up = _categories(ax.xaxis), _categories(ax.yaxis)
        titles = ax.get_xlabel() or figure.get_supxlabel(), ax.get_ylabel()
        for series, mark, points in _marks(ax):
            for x, y in np.asarray(points, float).reshape(-1, 2):
                if np.isfinite([x, y]).all():
                    rows.append((panel, series, mark, _read(x, across), _read(y, up), *titles))
    return pd.DataFrame(rows, columns=COLUMNS)


def _marks(ax: Axes) -> Iterator[Marks]:
    # A container names its parts, such as the bars of one series or a line's error bars.
    owners: dict[Artist, Any] = {part: c for c in ax.containers for part in c.get_children()}

    def name(artist: Any) -> str:
        label = str(owners.get(artist, artist).get_label())
        return "" if label.startswith("_") else label

    for line in ax.lines:
        if line.get_transform() == ax.transData:  # not a rule across the panel
            yield name(line), "line", line.get_xydata()
    for bars in (c for c in ax.containers if isinstance(c, BarContainer)):
        middles = np.reshape([bar.get_center() for bar in bars], (-1, 2))
        middles[:, int(bars.orientation == "vertical")] = bars.datavalues
        yield name(bars), "bar", middles
    for shapes in ax.collections:
        if isinstance(shapes, PathCollection):
            yield name(shapes), "point", shapes.get_offsets()
        elif isinstance(shapes, LineCollection | FillBetweenPolyCollection):
            for path in shapes.get_paths():
                yield name(shapes), "end of interval", np.unique(path.vertices, axis=0)
    for grid in (np.asarray(image.get_array()) for image in ax.images):
        if grid.ndim == 2 and grid.size <= LARGEST_GRID:
            for (row, column), value in np.ndenumerate(grid):
                yield f"{value:.5g}", "cell", (column, row)
    if not ax.axison:  # a drawing, whose labels say what is where
        for text in ax.texts:
            yield text.get_text(), "label", text.get_unitless_position()


def _categories(axis: Axis) -> dict[float, str]:
    """The names along an axis whose ticks are words."""
    if not isinstance(axis.get_major_locator(), FixedLocator) and not axis.have_units():
        return {}
    ticks = [float(tick) for tick in axis.get_majorticklocs()]
    labels = axis.get_major_formatter().format_ticks(ticks)
    names = [" ".join(str(label).split()) for label in labels]
    are_steps = np.all(np.abs(np.diff(ticks)) == 1)
    are_words = are_steps and any(name[:1].isalpha() for name in names)
    return dict(zip(ticks, names, strict=True)) if are_words else {}


def _read(value: float, categories: dict[float, str]) -> str:
    return categories.get(round(value), f"{value:.5g}")
