"""A picture of an errand: the candidates, the route, and what each visit found."""

from collections.abc import Sequence
from dataclasses import replace
from textwrap import fill

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rsm.language.follow import Errand
from rsm.language.parser import Command
from rsm.world import Cell, House
from rsm.world.drawing import BACKING, FURNITURE, INK, ROUTE, draw_house
from rsm.world.sprites import PAINTS, Image, appearance, sprite

MOST_CROPS = 4  # in a row


def draw_errand(house: House, command: Command, errand: Errand, after: int | None = None) -> Figure:
    """The house as it truly is, and the errand at its end, or `after` so many visits."""
    candidates, visits = errand.candidates[:MOST_CROPS], errand.visits[:after]
    route, said = errand.route, errand.report(command)
    if after is not None:
        route = route[: visits[-1].cells] if visits else []
        said = f"Wanted: the {command.description}."

    figure = Figure(figsize=(6.8, 4.4), dpi=130, layout="constrained")
    grid = figure.add_gridspec(MOST_CROPS, 3, width_ratios=(4, 1, 1))
    ax = figure.add_subplot(grid[:, 0])
    _draw_map(ax, house, command, route)
    ax.plot(*errand.route[0], "s", color=INK, label="start")
    ax.plot([], [], **ROUTE, label="route")
    ax.plot([], [], "s", color=FURNITURE, markersize=9, label="furniture")
    ax.plot([], [], "o", color="grey", label="other objects")
    figure.legend(loc="outside lower left", ncols=4, fontsize=8, frameon=False)
    stored: list[tuple[Image | None, str]] = []
    for number, (place, _, fit, crop) in enumerate(candidates, start=1):
        x, y = house.plan.furniture.get(place, errand.route[0])
        ax.text(x + 0.7, y + 0.5, str(number), weight="bold", color=INK, bbox=BACKING, zorder=5)
        stored.append((crop, f"{number}. {place}\nfit {fit:.2f}"))
    found = [(v.crop, f"at {v.place}:\n{v.verdict}") for v in visits[-MOST_CROPS:]]
    for column, pictures in enumerate([stored, found], start=1):
        for row in range(MOST_CROPS):
            picture, title = pictures[row] if row < len(pictures) else (None, " \n ")
            ax = figure.add_subplot(grid[row, column])
            ax.set_axis_off()
            ax.set_title(title, fontsize=8, parse_math=False)
            if picture is not None:
                ax.imshow(picture)
    figure.suptitle(fill(said, 80), fontsize=10, parse_math=False)
    return figure


def _draw_map(ax: Axes, house: House, command: Command, route: Sequence[Cell]) -> None:
    """The house, with each object of a kind in the command drawn as it looks."""
    kinds = {command.kind, command.landmark and command.landmark.kind}
    pictured = [item for item in house.items if appearance(item.label).kind in kinds]
    others = tuple(item for item in house.items if item not in pictured)
    draw_house(ax, replace(house, items=others), route=route, names=house.plan.width < 22)
    ax.set_autoscale_on(False)
    half = max(0.7, house.plan.width / 40)
    for index, (label, _, cell) in enumerate(pictured):
        if cell is not None:
            kind, color, pattern = appearance(label)
            earlier = sum(item.cell == cell for item in pictured[:index])
            x, y = cell[0] + half * earlier, cell[1]
            extent = x - half, x + half, y - half, y + half
            ax.imshow(sprite(kind, PAINTS[color], 64, pattern), extent=extent, zorder=4)
