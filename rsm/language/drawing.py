"""A picture of an errand: the candidates, the route, and what each visit found."""

from collections.abc import Sequence
from textwrap import fill

from matplotlib.figure import Figure

from rsm.language.follow import Errand
from rsm.language.parser import Command
from rsm.world import House
from rsm.world.drawing import INK, draw_house
from rsm.world.sprites import Image

STAGES = ("parse", "candidates", "first visit", "outcome")
MOST_CROPS = 4  # in a row


def draw_errand(house: House, command: Command, errand: Errand, stage: str = "outcome") -> Figure:
    """The house as it truly is, and the errand as far as one of `STAGES`."""
    step = STAGES.index(stage)
    candidates = errand.candidates[:MOST_CROPS] if step else []
    visits = errand.visits[: (0, 0, 1, None)[step]]
    route = errand.route[: visits[0].cells if step == 2 and visits else None] if step > 1 else []

    figure = Figure(figsize=(6.8, 4.4), dpi=130, layout="constrained")
    grid = figure.add_gridspec(MOST_CROPS, 3, width_ratios=(4, 1, 1))
    draw_house(
        ax := figure.add_subplot(grid[:, 0]), house, route=route, names=house.plan.width < 22
    )
    ax.plot(*errand.route[0], "s", color=INK)
    for number, candidate in enumerate(candidates, start=1):
        x, y = house.plan.furniture.get(candidate.place, errand.route[0])
        ax.text(x + 0.5, y + 0.5, str(number), weight="bold", color=INK)
    columns: tuple[Sequence[tuple[Image | None, str]], ...] = (
        [(c.crop, f"{n}. {c.place}\nfit {c.fit:.2f}") for n, c in enumerate(candidates, start=1)],
        [(v.crop, f"at {v.place}:\n{v.verdict}") for v in visits[-MOST_CROPS:]],
    )
    for column, pictures in enumerate(columns, start=1):
        for row in range(MOST_CROPS):
            (ax := figure.add_subplot(grid[row, column])).set_axis_off()
            crop, title = pictures[row] if row < len(pictures) else (None, " \n ")
            ax.set_title(title, fontsize=8, parse_math=False)
            if crop is not None:
                ax.imshow(crop)
    said = errand.report(command) if stage == "outcome" else f"Wanted: the {command.description}."
    figure.suptitle(fill(said, 80), fontsize=10, parse_math=False)
    return figure
