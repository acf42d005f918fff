"""A log's regions and boxes over a picture from its camera. Needs matplotlib."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image, ImageOps
from shapely import box
from shapely.plotting import plot_polygon

from rsm.drawing import MOST_ROWS, shown
from rsm.errors import InputError, shortened
from rsm.files import FilePath
from rsm.frame import canonical
from rsm.logs.feed import Log
from rsm.logs.rows import Row

REGION, INSIDE, OUTSIDE = "#0072B2", "#009E73", "#D55E00"
MOST_BOXES, MOST_CAMERAS, MOST_LABELS = 300, 8, 30


def overlay(log: Log, pictures: Mapping[str, FilePath]) -> Figure:
    """A panel for each camera's regions, over its picture, that under "", or LabelMe's own."""
    if not 0 < len(cameras := log.placer.used) <= MOST_CAMERAS:
        raise InputError(f"--draw needs rows, and --places for 1 to {MOST_CAMERAS} cameras")
    pictures = {canonical(name): picture for name, picture in pictures.items()}
    figure = Figure(figsize=(8, 6.4 * len(cameras)), layout="constrained")
    for index, name in enumerate(cameras, start=1):
        ax, regions = figure.add_subplot(len(cameras), 1, index), log.placer.given[name]
        beside = regions.image if regions.image and regions.image.is_file() else None
        if picture := pictures.get(name) or pictures.get("") or beside:
            _draw_picture(ax, picture, log.options.size or regions.size)
        for place, shape in regions.polygons[-MOST_ROWS:]:
            plot_polygon(shape.buffer(0), ax, add_points=False, fc=(REGION, 0.12), ec=REGION)
            _write(ax, shape.bounds, place, REGION, "top")
        counts, samples = [0, 0], (list[Row](), list[Row]())  # outside, and inside
        for row in log.rows():
            if row.regions == name and row.label and row.point:
                side = bool(row.place)
                counts[side] += 1
                if counts[side] % (counts[side] // MOST_BOXES + 1) == 0:  # ever more thinly
                    samples[side].append(row)
        for rows, color, marker in zip(samples, (OUTSIDE, INSIDE), "xo", strict=True):
            _draw_rows(ax, rows[:: len(rows) // MOST_BOXES + 1], color, marker)
        ax.autoscale()
        if (picture or "boxes" in cameras[name]) and not ax.yaxis_inverted():
            ax.invert_yaxis()
        title = f"{counts[1]:,} detections in a region (dots), {counts[0]:,} in none (crosses)"
        ax.set_title(f"{shown(name)}: {title}" if name else title, fontsize=10, parse_math=False)
        ax.set_aspect("equal")
    return figure


def _draw_picture(ax: Axes, path: FilePath, size: tuple[float, float] | None) -> None:
    try:
        with Image.open(path) as file:
            picture = ImageOps.exif_transpose(file).convert("RGB")
    except (OSError, ValueError, Image.DecompressionBombError):
        cause = "not a picture" if Path(path).exists() else "no such file"
        raise InputError(f"{path}: {cause}; `rsm detect --save-frame` saves one") from None
    width, height = size or picture.size
    picture.thumbnail((1600, 1600))
    ax.imshow(picture, extent=(0, width, height, 0))


def _draw_rows(ax: Axes, rows: list[Row], color: str, marker: str) -> None:
    """The boxes, each with the point that places it, and each label once a place."""
    for row in rows:
        if row.box:
            ax.plot(*box(*row.box).exterior.xy, color=color, lw=0.7, alpha=0.5)
        ax.plot(*row.point or (), marker, color=color, ms=4)
    for row in [*{(row.label, row.place): row for row in rows}.values()][:MOST_LABELS]:
        _write(ax, row.box or row.point or (), shortened(row.label, 30), color, "bottom")


def _write(ax: Axes, at: Sequence[float], text: str, color: str, side: str) -> None:
    back = {"facecolor": color, "edgecolor": "none", "pad": 1.5}
    ax.text(at[0], at[1], shown(text), color="white", size=8, va=side, bbox=back, parse_math=False)
