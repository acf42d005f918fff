"""A memory as a picture. Needs matplotlib."""

import io
import warnings
from collections.abc import Collection
from datetime import tzinfo
from pathlib import Path

from matplotlib import dates, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rsm.errors import InputError, printable, shortened
from rsm.files import FilePath, write_whole
from rsm.memory import Memory, Stay
from rsm.memory.graph import numbered

INK, LINK, NEAR = "#222222", "#0072B2", "#CC79A7"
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
    ax = (figure := Figure(layout="constrained")).subplots()
    if kind == "graph":
        draw_graph(ax, memory, labels=labels)
    else:
        draw_timeline(ax, memory, labels, zone)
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
    if (form := Path(path).suffix.lower()[1:]) not in ("png", "svg", "pdf"):
        raise InputError(f"{path}: a picture's name must end in .png, .svg or .pdf")
    with warnings.catch_warnings(record=True) as caught, rc_context({"svg.fonttype": "none"}):
        warnings.simplefilter("always")
        figure.savefig(content := io.BytesIO(), format=form, dpi=130)
    write_whole(path, content.getvalue())
    if form != "svg" and any("Glyph" in str(warning.message) for warning in caught):
        return ["the font lacks some letters, which are drawn as boxes; an .svg file keeps them"]
    return []


def draw_timeline(
    ax: Axes, memory: Memory, labels: Collection[str] = (), zone: tzinfo | None = None
) -> None:
    """A row for each object and place, with a bar from the first to the last sighting of a stay.

    With a `zone`, times are shown as dates.
    """
    dated = zone is not None
    rows: list[str] = []
    scale = 86_400 if dated else 1  # matplotlib counts days from 1970
    objects = (pair for x in labels or memory.labels() for pair in _numbered(x, memory.history(x)))
    for number, (name, stays) in enumerate(objects):
        for place in dict.fromkeys(stay.place for stay in stays):
            for stay in (stay for stay in stays if stay.place == place):
                ends, y = [stay.first_seen / scale, stay.last_seen / scale], len(rows) + 0.5
                ax.plot(
                    ends,
                    [y, y],
                    "|-",
                    color=(LINK, NEAR)[number % 2],
                    lw=6,
                    ms=6,
                    solid_capstyle="butt",
                )
            rows.append(f"{shown(name)} on {shown(place)}")
    ax.set_yticks([y + 0.5 for y in range(len(rows))], rows, parse_math=False)
    ax.set(ylim=(max(1, len(rows)), 0), xlabel="" if dated else "time (s)")
    ax.grid(color="#E8E8E8")
    if dated:
        ax.xaxis.set_major_locator(ticks := dates.AutoDateLocator(zone))
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(ticks, zone))


def _numbered(label: str, histories: list[list[Stay]]) -> list[tuple[str, list[Stay]]]:
    return [(numbered(label, n), stays) for n, stays in enumerate(histories, start=1)]


def draw_graph(
    ax: Axes, memory: Memory, at: float | None = None, rows: int = 0, labels: Collection[str] = ()
) -> None:
    """Rooms, places and objects in three columns. A link is as thick as its confidence.

    Give `rows` to keep the spacing fixed while the memory grows.
    """
    relations = memory.relations(at, labels)
    on = {edge.subject: edge for edge in relations if edge.kind == "on"}
    empty = () if labels or len(memory.places) > MOST_ROWS else memory.places
    places = list(dict.fromkeys([*empty, *(edge.object for edge in on.values())]))
    room_of = {name: memory.places[name].room for name in places if name in memory.places}
    rooms = list(dict.fromkeys(filter(None, room_of.values())))
    places.sort(key=lambda name: rooms.index(room) if (room := room_of.get(name)) else len(rooms))
    objects = sorted(on, key=lambda name: places.index(on[name].object))
    rows = max(rows, len(places), len(objects), 1)

    columns = [
        {name: (column, (index + 0.5) * rows / len(names)) for index, name in enumerate(names)}
        for column, names in enumerate((rooms, places, objects))
    ]
    for column, fill in zip(columns, FILLS, strict=True):
        for name, (x, y) in column.items():
            box = {"boxstyle": "round", "facecolor": fill, "edgecolor": "none"}
            text = shown(name)
            ax.text(x, y, text, ha="center", va="center", fontsize=9, bbox=box, parse_math=False)
    for name, room in room_of.items():
        if room:
            ax.plot(*zip(columns[0][room], columns[1][name], strict=True), color="#BBBBBB", lw=1)
    for name, edge in on.items():
        (x, y), (u, v) = columns[1][edge.object], columns[2][name]
        ax.plot([x, u], [y, v], color=LINK, linewidth=0.3 + 2.2 * edge.confidence)
        box = {"boxstyle": "square,pad=0.1", "facecolor": "white", "edgecolor": "none"}
        label = f"on {edge.confidence:.2f}"
        ax.text((x + u) / 2, (y + v) / 2, label, ha="center", va="center", fontsize=8, bbox=box)
    for edge in relations:
        if edge.kind == "near":
            (_, y), (_, v) = columns[2][edge.subject], columns[2][edge.object]
            ax.plot(
                [2, 2.4, 2.4, 2], [y, y, v, v], color=NEAR, linewidth=0.3 + 2.2 * edge.confidence
            )
            ax.text(2.43, (y + v) / 2, f"near\n{edge.confidence:.2f}", va="center", fontsize=8)
    ax.set(xlim=(-0.35, 2.7), ylim=(rows, 0))
    ax.set_axis_off()
