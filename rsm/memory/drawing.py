"""A memory as a picture. Needs matplotlib."""

from matplotlib.axes import Axes

from rsm.memory.graph import Memory

INK, LINK, NEAR = "#222222", "#0072B2", "#CC79A7"
FILLS = ("#E4E4E4", "#EADFCD", "#D6E9F8")  # rooms, places, objects


def draw_graph(ax: Axes, memory: Memory, at: float | None = None, rows: int = 0) -> None:
    """Rooms, places and objects in three columns. A link is as thick as its confidence.

    Give `rows` to keep the spacing fixed while the memory grows.
    """
    relations = memory.relations(at)
    on = {edge.subject: edge for edge in relations if edge.kind == "on"}
    room_of = {name: place.room for name, place in memory.places.items()}
    places = list(dict.fromkeys([*memory.places, *(edge.object for edge in on.values())]))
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
            ax.text(x, y, name, ha="center", va="center", fontsize=9, bbox=box, parse_math=False)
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
