"""A memory as a picture. Needs matplotlib."""

import io
import warnings
from collections.abc import Collection
from datetime import tzinfo
from itertools import cycle
from pathlib import Path

from matplotlib import dates, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rsm.errors import InputError, printable, shortened
from rsm.files import FilePath, write_whole
from rsm.memory import Memory
from rsm.memory.graph import numbered

LINK, NEAR = "#0072B2", "#CC79A7"
FILLS = ("#E4E4E4", "#EADFCD", "#D6E9F8")  # rooms, places, objects
MOST_ROWS = 200


def picture(
    memory: Memory, kind: str, labels: Collection[str] = (), zone: tzinfo | None = None
) -> Figure:
    """The "graph" or the "timeline" of some labels or of all, as tall as it needs to be."""
    names = labels or memory.labels()
    if len(names) > MOST_ROWS or _rows(memory, kind, names) > MOST_ROWS:
        advice = "name fewer to draw" if len(names) > 1 else "`rsm list` has them all"
        raise InputError(f"a picture has at most {MOST_ROWS} objects, or rows; {advice}")
    figure = Figure(layout="constrained")
    ax = figure.subplots()
    if kind == "graph":
        draw_graph(ax, memory, labels=labels)
    else:
        draw_timeline(ax, memory, names, zone)
    figure.set_size_inches(8, 1 + 0.32 * min(ax.get_ylim()[0], MOST_ROWS))
    return figure


def _rows(memory: Memory, kind: str, labels: Collection[str]) -> int:
    if kind == "graph":
        return sum(belief.place is not None for x in labels for belief in memory.instances(x))
    return sum(len({stay.place for stay in stays}) for x in labels for stays in memory.history(x))


def shown(name: str) -> str:
    """A user's name for something, as one short line that any picture can hold."""
    return shortened(printable(name).replace("\n", " "), 50)


def save(figure: Figure, path: FilePath) -> list[str]:
    """Write a PNG, PDF or SVG, and return any warnings. In an SVG, text stays text."""
    form = Path(path).suffix.lower()[1:]
    if form not in ("png", "svg", "pdf"):
        raise InputError(f"{path}: a picture's name must end in .png, .svg or .pdf")
    with warnings.catch_warnings(record=True) as caught, rc_context({"svg.fonttype": "none"}):
        warnings.simplefilter("always")
        content = io.BytesIO()
        figure.savefig(content, format=form, dpi=130)
    write_whole(path, content.getvalue())
    if form != "svg" and any("Glyph" in str(warning.message) for warning in caught):
        return ["the font lacks some letters, which are drawn as boxes; an .svg file keeps them"]
    return []


def draw_timeline(ax: Axes, memory: Memory, labels: Collection[str], zone: tzinfo | None) -> None:
    """A row for each object and place, with a bar from the first to the last sighting of a stay.

    With a `zone`, times are shown as dates.
    """
    rows: list[str] = []
    scale = 86_400 if zone else 1  # matplotlib counts days from 1970
    colors = cycle([LINK, NEAR])
    for label in labels:
        for number, stays in enumerate(memory.history(label), start=1):
            places = list(dict.fromkeys(stay.place for stay in stays))
            color = next(colors)
            for stay in stays:
                ends = [stay.first_seen / scale, stay.last_seen / scale]
                y = len(rows) + places.index(stay.place) + 0.5
                ax.plot(ends, [y, y], "|-", color=color, lw=6, ms=6, solid_capstyle="butt")
            rows += [f"{shown(numbered(label, number))} on {shown(place)}" for place in places]
    ax.set_yticks([y + 0.5 for y in range(len(rows))], rows, parse_math=False)
    ax.set(ylim=(max(1, len(rows)), 0), xlabel="" if zone else "time (s)")
    ax.grid(color="#E8E8E8")
    if zone:
        ax.xaxis.set_major_locator(ticks := dates.AutoDateLocator(zone))
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(ticks, zone))


def draw_graph(ax: Axes, memory: Memory, rows: int = 0, labels: Collection[str] = ()) -> None:
    """Rooms, places and objects in three columns. A link is as thick as its confidence.

    Give `rows` to keep the spacing fixed while the memory grows.
    """
    relations = memory.relations(labels=labels)
    on = {edge.subject: edge for edge in relations if edge.kind == "on"}
    empty = () if labels or len(memory.places) > MOST_ROWS else memory.places
    places = list(dict.fromkeys([*empty, *(edge.object for edge in on.values())]))
    room_of = {name: memory.places[name].room for name in places if name in memory.places}
    rooms = list(dict.fromkeys(filter(None, room_of.values())))
    places.sort(key=lambda name: rooms.index(room) if (room := room_of.get(name)) else len(rooms))
    objects = sorted(on, key=lambda name: places.index(on[name].object))
    rows = max(rows, len(places), len(objects), 1)

    room_y = _draw_column(ax, 0, rooms, rows)
    place_y = _draw_column(ax, 1, places, rows)
    object_y = _draw_column(ax, 2, objects, rows)
    for name, room in room_of.items():
        if room:
            ax.plot([0, 1], [room_y[room], place_y[name]], color="#BBBBBB", lw=1)
    for name, edge in on.items():
        y, v = place_y[edge.object], object_y[name]
        ax.plot([1, 2], [y, v], color=LINK, lw=0.3 + 2.2 * edge.confidence)
        box = {"boxstyle": "square,pad=0.1", "facecolor": "white", "edgecolor": "none"}
        label = f"on {edge.confidence:.2f}"
        ax.text(1.5, (y + v) / 2, label, ha="center", va="center", fontsize=8, bbox=box)
    for edge in relations:
        if edge.kind == "near":
            y, v = object_y[edge.subject], object_y[edge.object]
            ax.plot([2, 2.4, 2.4, 2], [y, y, v, v], color=NEAR, lw=0.3 + 2.2 * edge.confidence)
            ax.text(2.43, (y + v) / 2, f"near\n{edge.confidence:.2f}", va="center", fontsize=8)
    ax.set(xlim=(-0.35, 2.7), ylim=(rows, 0))
    ax.set_axis_off()


def _draw_column(ax: Axes, x: int, names: list[str], rows: int) -> dict[str, float]:
    """Spread names evenly over some rows. Returns the height of each."""
    heights = {name: (i + 0.5) * rows / len(names) for i, name in enumerate(names)}
    box = {"boxstyle": "round", "facecolor": FILLS[x], "edgecolor": "none"}
    for name, y in heights.items():
        ax.text(x, y, shown(name), ha="center", va="center", fontsize=9, bbox=box, parse_math=False)
    return heights
