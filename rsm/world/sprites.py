"""Drawings of objects, furniture and clutter, as RGBA pictures. Needs OpenCV.

A drawing is a list of shapes on a 100 × 100 canvas. Its ink is a colour, or a number that shades
the thing's own colour: below 1 darker, above 1 lighter.
"""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from rsm.errors import unknown

Image = NDArray[np.uint8]
Rgb = tuple[int, int, int]
Shape = tuple[str, float | Rgb, tuple[int, ...]]

PAINTS: dict[str, Rgb] = {
    "red": (215, 30, 35),
    "blue": (30, 85, 220),
    "green": (35, 165, 55),
    "yellow": (248, 220, 25),
    "purple": (140, 45, 190),
    "orange": (250, 130, 15),
}
FINISHES: dict[str, Rgb] = {
    "table": (165, 128, 95),
    "counter": (140, 155, 175),
    "fridge": (185, 220, 222),
    "shelf": (105, 78, 62),
    "sofa": (75, 125, 125),
    "tv": (88, 82, 108),
    "coffee table": (160, 100, 105),
    "bed": (212, 168, 190),
    "desk": (150, 152, 110),
}
PATTERNS = ("striped", "spotted")
WHITE, BLACK, STEEL = (245, 245, 242), (28, 28, 32), (190, 192, 196)
STALK, LEAF = (85, 55, 30), (78, 112, 66)
ZOOM = 2  # drawn this much larger than the canvas, for smooth edges

# box: x0 y0 x1 y1 | oval: x y rx ry | arc: x y rx ry from to width | line: x0 y0 x1 y1 width
# fmt: off
DRAWINGS: dict[str, list[Shape]] = {
    "mug": [
        ("arc", 0.85, (70, 52, 21, 20, -100, 100, 10)), ("box", 1, (8, 20, 70, 80)),
        ("oval", 1, (39, 80, 31, 11)), ("oval", 1.35, (39, 20, 31, 12)),
        ("oval", 0.45, (39, 20, 26, 8)), ("line", 1.4, (18, 40, 18, 74, 4)),
    ],
    "apple": [
        ("oval", 1, (36, 57, 28, 35)), ("oval", 1, (64, 57, 28, 35)),
        ("oval", 0.7, (50, 28, 9, 4)), ("line", STALK, (50, 28, 46, 6, 5)),
        ("poly", LEAF, (51, 19, 60, 5, 79, 4, 69, 18)), ("oval", 1.5, (27, 47, 6, 11)),
    ],
    "bottle": [
        ("box", 1, (30, 44, 70, 92)), ("oval", 1, (50, 92, 20, 6)), ("oval", 1, (50, 45, 20, 18)),
        ("box", 1, (42, 10, 58, 40)), ("box", 0.55, (40, 2, 60, 12)),
        ("box", WHITE, (36, 58, 64, 74)), ("line", 1.45, (37, 42, 37, 52, 3)),
    ],
    "book": [
        ("box", 0.7, (16, 8, 84, 95)), ("box", WHITE, (24, 83, 84, 91)),
        ("box", 1, (26, 5, 84, 81)), ("box", 0.7, (16, 5, 25, 85)),
        ("line", WHITE, (38, 26, 73, 26, 5)), ("line", WHITE, (44, 38, 67, 38, 3)),
    ],
    "bowl": [
        ("box", 0.7, (33, 72, 67, 82)), ("oval", 1, (50, 44, 46, 33)),
        ("oval", 1.35, (50, 32, 47, 17)), ("oval", 0.65, (50, 33, 41, 12)),
    ],
    "phone": [
        ("line", 1, (38, 16, 38, 84, 26)), ("line", 1, (62, 16, 62, 84, 26)),
        ("box", 1, (38, 3, 62, 97)), ("box", BLACK, (35, 17, 65, 76)),
        ("line", STEEL, (42, 40, 57, 25, 2)), ("oval", WHITE, (50, 87, 4, 4)),
        ("line", BLACK, (44, 10, 56, 10, 2)),
    ],
    "key": [
        ("arc", 1, (25, 50, 16, 17, 0, 360, 14)), ("box", 1, (44, 43, 97, 57)),
        ("box", 0.9, (68, 57, 77, 71)), ("box", 0.9, (85, 57, 95, 75)),
    ],
    "ball": [
        ("oval", 1, (50, 50, 43, 43)), ("arc", 0.45, (50, 50, 20, 42, 0, 360, 2)),
        ("line", 0.45, (8, 50, 92, 50, 2)), ("oval", 1.5, (30, 28, 7, 6)),
    ],
    "table": [
        ("oval", 0.75, (50, 50, 49, 49)), ("oval", 1, (50, 50, 46, 46)),
        *(("line", 0.88, (12, y, 88, y, 1)) for y in (28, 43, 57, 72)),
    ],
    "counter": [
        ("box", 0.8, (2, 4, 98, 96)), ("box", 1, (5, 7, 95, 93)), ("box", 0.78, (30, 22, 70, 52)),
        ("oval", BLACK, (50, 40, 3, 3)), ("line", STEEL, (50, 10, 50, 28, 4)),
    ],
    "fridge": [
        ("box", 0.8, (8, 1, 92, 99)), ("box", 1, (11, 4, 89, 34)), ("box", 1, (11, 37, 89, 96)),
        ("line", 0.5, (18, 12, 18, 28, 3)), ("line", 0.5, (18, 44, 18, 70, 3)),
    ],
    "shelf": [
        ("box", 1.08, (3, 2, 97, 98)),
        *(("box", 0.85, (8, y, 92, y + 25)) for y in (7, 37, 68)),
    ],
    "sofa": [
        ("box", 0.8, (4, 8, 96, 92)), ("line", 0.85, (8, 16, 8, 88, 14)),
        ("line", 0.85, (92, 16, 92, 88, 14)), ("box", 1.05, (18, 32, 49, 92)),
        ("box", 1.05, (52, 32, 82, 92)), ("line", 1, (22, 18, 78, 18, 18)),
    ],
    "tv": [
        ("box", 1, (2, 30, 98, 95)), ("box", BLACK, (42, 44, 58, 56)),
        ("box", BLACK, (10, 3, 90, 48)), ("box", 0.9, (14, 7, 86, 44)),
        ("line", 1.3, (24, 30, 40, 14, 2)),
    ],
    "coffee table": [
        ("box", 0.6, (8, 80, 16, 96)), ("box", 0.6, (84, 80, 92, 96)),
        ("box", 0.8, (2, 10, 98, 86)), ("box", 1, (4, 12, 96, 80)), ("box", 1.08, (14, 22, 86, 70)),
    ],
    "bed": [
        ("box", 0.7, (6, 1, 94, 10)), ("box", 1, (8, 8, 92, 99)), ("box", 0.88, (8, 32, 92, 41)),
        ("line", WHITE, (22, 20, 40, 20, 14)), ("line", WHITE, (60, 20, 78, 20, 14)),
    ],
    "desk": [
        ("box", 0.8, (2, 8, 98, 92)), ("box", 1, (4, 10, 96, 74)), ("box", 1, (5, 77, 48, 90)),
        ("box", 1, (52, 77, 95, 90)), ("oval", BLACK, (27, 83, 2, 2)),
        ("oval", BLACK, (73, 83, 2, 2)),
    ],
    "paper": [
        ("box", WHITE, (18, 8, 82, 92)), *(("line", 0.8, (28, y, 72, y, 3)) for y in (28, 46, 64)),
    ],
    "pencil": [("line", 1, (8, 50, 78, 50, 12)), ("poly", STALK, (80, 43, 80, 57, 98, 50))],
    "sock": [("line", 1, (38, 16, 38, 68, 24)), ("line", 1, (38, 72, 72, 80, 24))],
    "cloth": [
        ("poly", 1, (8, 20, 55, 6, 94, 24, 86, 84, 44, 94, 12, 76)),
        ("line", 0.85, (30, 26, 62, 76, 3)),
    ],
    "plant": [
        *(("line", LEAF, (50, 50, x, y, 18)) for x, y in ((14, 36), (52, 12), (86, 42), (72, 84))),
        ("line", LEAF, (50, 50, 24, 80, 18)), ("oval", STALK, (50, 50, 8, 8)),
    ],
}
# fmt: on
CLUTTER = ("paper", "pencil", "sock", "cloth", "plant")
OBJECTS = tuple(name for name in DRAWINGS if name not in FINISHES and name not in CLUTTER)


class Appearance(NamedTuple):
    kind: str
    color: str
    pattern: str | None

    @property
    def label(self) -> str:
        """What a detector calls it. No detector names a pattern."""
        return f"{self.color} {self.kind}"


def appearance(label: str) -> Appearance:
    """How a label such as "striped blue mug" is drawn. With no colour named, it is red."""
    *words, kind = label.split()
    if kind not in OBJECTS:
        raise unknown("object to draw", kind, OBJECTS)
    for word in words:
        if word not in PAINTS and word not in PATTERNS:
            raise unknown("colour or pattern to draw", word, [*PAINTS, *PATTERNS])
    color = next((word for word in words if word in PAINTS), "red")
    return Appearance(kind, color, next((word for word in words if word in PATTERNS), None))


def furniture_kind(name: str) -> str:
    """The drawing for a place: "shelf 2" is a shelf, and a place with no drawing is a table."""
    kind = name.lower().rstrip("0123456789 ")
    return kind if kind in FINISHES else "table"


@cache
def sprite(kind: str, color: Rgb, size: int, pattern: str | None = None) -> Image:
    """A drawing `size` pixels wide, with its colours multiplied by its alpha."""
    canvas = np.zeros((100 * ZOOM, 100 * ZOOM, 4), np.uint8)
    for shape, ink, numbers in DRAWINGS[kind]:
        paint = (*(ink if isinstance(ink, tuple) else _shade(color, ink)), 255)
        v = [number * ZOOM for number in numbers]
        if shape == "box":
            cv2.rectangle(canvas, v[:2], v[2:], paint, cv2.FILLED)
        elif shape == "oval":
            cv2.ellipse(canvas, v[:2], v[2:], 0, 0, 360, paint, cv2.FILLED)
        elif shape == "arc":
            cv2.ellipse(canvas, v[:2], v[2:4], 0, numbers[4], numbers[5], paint, v[6])
        elif shape == "line":
            cv2.line(canvas, v[:2], v[2:4], paint, v[4])
        else:
            cv2.fillPoly(canvas, [np.reshape(v, (-1, 2))], paint)
    if pattern:
        y, x = np.indices(canvas.shape[:2]) / ZOOM
        marks = y % 20 < 7 if pattern == "striped" else np.hypot(x % 22 - 11, y % 22 - 11) < 5.5
        canvas[marks & (canvas[..., :3] == color).all(axis=2), :3] = WHITE
    return np.asarray(cv2.resize(canvas, (size, size), interpolation=cv2.INTER_AREA), np.uint8)


def _shade(color: Rgb, shade: float) -> list[float]:
    return [c * shade if shade <= 1 else c + (255 - c) * (shade - 1) for c in color]
