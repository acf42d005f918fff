"""Random houses: rooms with walls and doors, furniture, and objects of which some are alike."""

import math
from collections import Counter

import numpy as np

from rsm.errors import InputError
from rsm.world.grid import Cell, Pose
from rsm.world.house import FloorPlan, House, Item

COLORS = ("red", "blue", "green", "yellow", "purple", "orange")
KINDS = ("mug", "apple", "bottle", "book", "bowl", "phone", "key", "ball")
FURNISHING = {
    "kitchen": ("table", "counter", "fridge", "shelf"),
    "living room": ("sofa", "tv", "coffee table", "shelf"),
    "bedroom": ("bed", "desk", "shelf", "table"),
    "study": ("desk", "shelf", "sofa", "table"),
    "dining room": ("table", "counter", "shelf", "coffee table"),
    "hall": ("shelf", "table", "counter", "sofa"),
}
MOST_ROOMS, MOST_OBJECTS = 100, 10_000
SPAN = (6, 10)  # cells from wall to wall: rooms of 5 to 8 cells, about the range of sight
EXTRA_DOORS = 0.3  # chance of a door where the rooms are already connected


def generate_house(seed: int, rooms: int = 4, objects: int = 20) -> House:
    """A house that depends only on its arguments.

    Rooms lie on a grid and are all connected. Labels are a colour and a kind, drawn with
    replacement, so some objects share a label and more share a kind. Names of rooms and furniture
    get a number from their second use: "table", "table 2".
    """
    if not 1 <= rooms <= MOST_ROOMS or not 0 <= objects <= MOST_OBJECTS:
        raise InputError(
            f"a house has 1 to {MOST_ROOMS} rooms and up to {MOST_OBJECTS:,} objects, "
            f"not {rooms} and {objects}"
        )
    rng = np.random.default_rng([seed, rooms, objects])
    columns = math.ceil(math.sqrt(rooms))
    xs = [0, *np.cumsum(rng.integers(*SPAN, size=columns)).tolist()]
    ys = [0, *np.cumsum(rng.integers(*SPAN, size=math.ceil(rooms / columns))).tolist()]
    used: Counter[str] = Counter()

    def numbered(kind: str) -> str:
        used[kind] += 1
        return kind if used[kind] == 1 else f"{kind} {used[kind]}"

    floor: dict[Cell, str] = {}
    furniture: dict[str, Cell] = {}
    for index in range(rooms):
        row, column = divmod(index, columns)
        across = range(xs[column] + 1, xs[column + 1])
        down = range(ys[row] + 1, ys[row + 1])
        kind = list(FURNISHING)[index % len(FURNISHING)]
        name = numbered(kind)
        floor.update({(x, y): name for x in across for y in down})

        doors = [(xs[column], int(rng.choice(down)))] if column else []
        doors += [(int(rng.choice(across)), ys[row])] if row else []
        if len(doors) == 2 and rng.random() > EXTRA_DOORS:
            del doors[rng.integers(2)]
        floor.update(dict.fromkeys(doors, name))

        spots = [(x, y) for x in across[::2] for y in down[::2]]  # a free cell between pieces
        pieces = FURNISHING[kind][: rng.integers(3, 5)]
        for piece, spot in zip(pieces, rng.permutation(len(spots)), strict=False):
            furniture[numbered(piece)] = spots[spot]

    width, height = xs[-1] + 1, ys[-1] + 1
    walls = frozenset((x, y) for x in range(width) for y in range(height)).difference(floor)
    places = list(furniture)
    items = tuple(
        Item(f"{COLORS[color]} {KINDS[kind]}", places[place], furniture[places[place]])
        for color, kind, place in rng.integers(
            [len(COLORS), len(KINDS), len(places)], size=(objects, 3)
        )
    )
    plan = FloorPlan(width, height, floor, furniture, Pose(2, 2, 1), walls)
    return House(plan, items)
