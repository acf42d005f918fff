"""What the agent's camera sees: its view cone from above, north up. Needs OpenCV.

A seed fixes the decor: floors, clutter, and how each object lies. The light changes by the hour
and across the house, and each frame has its own flicker and sensor noise. What partly covers an
object depends on the side that it is seen from, so waiting does not uncover it.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from rsm.frame import Position
from rsm.world import generate_house, sprites
from rsm.world.box import Box
from rsm.world.grid import HEADINGS, SIGHT, Cell, Pose
from rsm.world.house import House
from rsm.world.sprites import CLUTTER, FINISHES, PAINTS, PATTERNS, WHITE, Image, sprite

CELL = 48  # pixels
SPAN = 14  # cells across a picture: the cone's width, and half a cell on either side
SIZE = CELL * SPAN
TILE, FURNITURE, OBJECT = 2 * CELL + 16, 90, 34  # pixels
FLOOR, WALL, UNSEEN = (222, 214, 200), (120, 118, 116), (44, 44, 48)
# Where objects lie on a piece of furniture. From the fifth on, they overlap.
SLOTS = ((-21, -21), (21, -21), (-21, 21), (21, 21), (0, 0), (0, -30), (0, 30), (-30, 0), (30, 0))
COVERED = 0.25  # chance that something lies partly over an object, seen from one of eight sides
DULL = ((170, 165, 160), (200, 185, 160), (120, 125, 135), WHITE)
BRIGHT = 0.3  # share of clutter that has an object's colour
GAIN, TINT, SHADE, FLICKER, GRAIN = (0.65, 1.1), 0.07, 0.12, 0.04, 5
HOUR = 3600  # seconds
PATTERNED = 0.1  # share of the objects in a sampled house

Things = tuple[tuple[int, str], ...]  # the index and label of each
Truth = dict[int, Box]  # what was drawn, by its index into `House.entities`


class Render(NamedTuple):
    image: Image
    truth: Truth


def to_pixel(pose: Pose, position: Position) -> Position:
    """Where a point of the house falls in the picture taken from a pose."""
    x, y = _middle(pose)
    return SIZE / 2 + (position[0] - x) * CELL, SIZE / 2 - (position[1] - y) * CELL


def to_position(pose: Pose, pixel: Position) -> Position:
    """The inverse of `to_pixel`."""
    x, y = _middle(pose)
    return x + (pixel[0] - SIZE / 2) / CELL, y - (pixel[1] - SIZE / 2) / CELL


def render(house: House, pose: Pose, time: float = 0, seed: int = 0) -> Render:
    """An RGB picture of the places in view and all that is on them, with the truth for scoring."""
    plan, view = house.plan, house.plan.view(pose)
    image = np.tile(np.array(UNSEEN * SIZE, np.uint8), SIZE).reshape(SIZE, SIZE, 3)
    for cell in view.cells:
        x, y = (round(v) - CELL // 2 for v in to_pixel(pose, cell))
        image[y : y + CELL, x : x + CELL] = WALL if cell in view.walls else _floor(seed, cell)
    x, y = map(int, to_pixel(pose, pose.cell))
    dx, dy = HEADINGS[pose.facing]
    cv2.circle(image, (x, y), 15, UNSEEN, cv2.FILLED, cv2.LINE_AA)
    cv2.circle(image, (x + 8 * dx, y - 8 * dy), 4, WHITE, cv2.FILLED, cv2.LINE_AA)

    truth = {}
    for place in view.furniture:
        tile, drawn = _tile(seed, _on(house, place), _side(plan.furniture[place], pose.cell))
        left, top = (round(v) - TILE // 2 for v in to_pixel(pose, plan.furniture[place]))
        _paste(image, tile, left, top)
        for entity, (label, (x0, y0, x1, y1), _) in drawn.items():
            truth[entity] = Box(label, (x0 + left, y0 + top, x1 + left, y1 + top))

    rng = np.random.default_rng([seed, int(time), 5])
    ticks = (np.arange(SPAN) + 0.5) * CELL
    xs, ys = to_position(pose, (ticks, ticks))  # type: ignore[arg-type]
    light = _light(seed, time, *np.meshgrid(xs, ys)) * (1 + rng.uniform(-FLICKER, FLICKER))
    gains = cv2.resize((light * 128).astype(np.uint8), (SIZE, SIZE))  # in 128ths
    lit = cv2.multiply(image, gains, scale=1 / 128)
    u, v = rng.integers(CELL, size=2)
    noisy = cv2.add(lit, _grain()[u : u + SIZE, v : v + SIZE], dtype=cv2.CV_8U)
    return Render(np.asarray(noisy, np.uint8), truth)


def sample_house(seed: int) -> House:
    """A house of 2 to 6 rooms with 3 to 9 objects to a room, some of them patterned."""
    rng = np.random.default_rng([seed, 9])
    rooms = int(rng.integers(2, 7))
    house = generate_house(seed, rooms, rooms * int(rng.integers(3, 10)))
    items = [
        item._replace(label=f"{rng.choice(PATTERNS)} {item.label}") if draw < PATTERNED else item
        for item, draw in zip(house.items, rng.random(len(house.items)), strict=True)
    ]
    return replace(house, items=tuple(items))


def sample_views(seed: int, count: int) -> Iterator[Render]:
    """Views of `sample_house(seed)` with furniture in them, from random poses at random hours."""
    house, rng = sample_house(seed), np.random.default_rng([seed, 10])
    cells = list(house.plan.rooms)
    while count:
        pose = Pose(*cells[rng.integers(len(cells))], int(rng.integers(4)))
        if house.plan.view(pose).furniture:
            count -= 1
            yield render(house, pose, rng.uniform(0, 86400), seed)


def close_up(house: House, entity: int, viewpoint: Cell, time: float, seed: int) -> Image:
    """One object's part of a picture, with no flicker or noise, for far less than a `render`."""
    place = house.entities[entity].place
    assert place is not None
    here, side = _on(house, place), _side(house.plan.furniture[place], viewpoint)
    return _close_up(seed, here, side, entity, house.plan.furniture[place], int(time // HOUR))


@lru_cache(maxsize=1024)
def _close_up(seed: int, here: Things, side: int, entity: int, cell: Cell, hour: int) -> Image:
    tile, drawn = _tile(seed, here, side)
    image = np.full((TILE, TILE, 3), FLOOR, np.uint8)
    _paste(image, tile, 0, 0)
    patch = crop(image, drawn[entity])
    return (patch * _light(seed, hour * HOUR, *np.array(cell))).clip(0, 255).astype(np.uint8)


def crop(image: Image, box: Box) -> Image:
    """The square around a box, with a small margin."""
    left, top, right, bottom = box.bounds
    side = round(max(right - left, bottom - top)) + 6
    x, y = (round(v) + (side - 1) % 2 / 2 for v in box.centre)  # on whole pixels, so not blurred
    return np.asarray(cv2.getRectSubPix(image, (side, side), (x, y)), np.uint8)


def _middle(pose: Pose) -> Position:
    dx, dy = HEADINGS[pose.facing]
    return pose.x + dx * SIGHT / 2, pose.y + dy * SIGHT / 2


def _light(seed: int, time: float, x: NDArray, y: NDArray) -> NDArray:
    """The gain of each colour channel at points of the house."""
    rng = np.random.default_rng([seed, int(time // HOUR), 4])
    daylight = rng.uniform(*GAIN) * (1 + rng.uniform(-TINT, TINT, 3))
    a, b = rng.uniform(0, math.tau, 2)
    return (1 + SHADE * np.sin(x / 3 + a) * np.sin(y / 3 + b))[..., None] * daylight


@cache
def _grain() -> NDArray[np.int8]:
    return np.random.default_rng(0).normal(0, GRAIN, (SIZE + CELL, SIZE + CELL, 3)).astype(np.int8)


@lru_cache(maxsize=2048)
def _floor(seed: int, cell: Cell) -> Image:
    """Three boards, and now and then something dropped on them."""
    rng = np.random.default_rng([seed, *cell, 3])
    boards = np.repeat(rng.uniform(0.96, 1.03, 3), CELL // 3)[:, None, None] * FLOOR
    boards[:: CELL // 3] *= 0.93
    image = np.repeat(boards.astype(np.uint8), CELL, axis=1)
    if rng.random() < 0.08:
        _paste(image, _clutter(rng, 30), 2, 2)
    return image


def _on(house: House, place: str) -> Things:
    return tuple((i, e.label) for i, e in enumerate(house.entities) if e.place == place)


def _side(cell: Cell, viewpoint: Cell) -> int:
    """From which of eight sides a cell is seen."""
    return round(math.atan2(viewpoint[1] - cell[1], viewpoint[0] - cell[0]) / math.tau * 8) % 8


@lru_cache(maxsize=1024)
def _tile(seed: int, here: Things, side: int) -> Render:
    """A piece of furniture, which is the first of `here`, with the objects on it."""
    (piece, name), *objects = here
    tile = np.zeros((TILE, TILE, 4), np.uint8)

    def put(picture: Image, at: NDArray, label: str = "") -> Box:
        left, top = (round(v + (TILE - len(picture)) / 2) for v in at)
        _paste(tile, picture, left, top)
        x, y, width, height = cv2.boundingRect(np.asarray(picture[..., 3] > 127, np.uint8))
        bounds = np.add((x, y, x + width, y + height), (left, top) * 2)
        return Box(label, tuple(bounds.clip(0, TILE).tolist()))

    rng = np.random.default_rng([seed, piece, 6])
    kind = sprites.furniture_kind(name)
    furniture = _vary(sprite(kind, FINISHES[kind], FURNITURE), rng, 3, 0.03)
    truth = {piece: put(furniture, np.zeros(2), kind)}
    for _ in range(rng.integers(3)):
        put(_clutter(rng, 22), rng.uniform(-28, 28, 2))
    free, spots = list(range(len(SLOTS))), {}
    for entity, label in objects:
        rng = np.random.default_rng([seed, piece, entity, 7])
        looks = sprites.appearance(label)
        slot = next((s for s in [*rng.permutation(4), *free] if s in free), entity % len(SLOTS))
        free = [s for s in free if s != slot]
        spots[entity] = SLOTS[slot] + rng.uniform(-3, 3, 2)
        picture = sprite(looks.kind, PAINTS[looks.color], OBJECT, looks.pattern)
        truth[entity] = put(_vary(picture, rng, 20, 0.12), spots[entity], looks.label)
    for entity, spot in spots.items():
        if (rng := np.random.default_rng([seed, piece, entity, side, 8])).random() < COVERED:
            angle = side * math.tau / 8
            shift = rng.uniform(11, 17) * np.array([math.cos(angle), -math.sin(angle)])
            put(_clutter(rng, 24), spot + shift)
    return Render(tile, truth)


def _clutter(rng: np.random.Generator, size: int) -> Image:
    colors = tuple(PAINTS.values()) if rng.random() < BRIGHT else DULL
    kind, color = CLUTTER[rng.integers(len(CLUTTER))], colors[rng.integers(len(colors))]
    return _vary(sprite(kind, color, size), rng, 180, 0.15)


def _vary(picture: Image, rng: np.random.Generator, degrees: float, scale: float) -> Image:
    """A sprite turned, scaled and slightly recoloured, on a canvas with room for that."""
    size = len(picture)
    angle = rng.uniform(-1, 1) * degrees
    zoom = 1 + rng.uniform(-1, 1) * scale
    turn = cv2.getRotationMatrix2D(((size - 1) / 2,) * 2, angle, zoom)
    turn[:, 2] += 7
    turned = cv2.warpAffine(picture, turn, (size + 14, size + 14))
    return (turned * np.append(rng.uniform(0.92, 1, 3), 1)).astype(np.uint8)


def _paste(image: Image, picture: Image, left: int, top: int) -> None:
    """Lay a sprite over an image, as far as it fits."""
    x, y = max(left, 0), max(top, 0)
    under = image[y : top + len(picture), x : left + len(picture)]
    over = picture[y - top :, x - left :][: under.shape[0], : under.shape[1]]
    kept = under * (255 - over[..., 3:]).astype(np.uint16) // 255
    under[:] = kept + over[..., : image.shape[2]]
