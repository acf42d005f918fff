"""A detector with nothing learned: segment by colour, and name each component by its outline."""

from collections.abc import Iterator
from functools import cache
from itertools import product

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from rsm.world.render import FLOOR, FURNITURE, OBJECT, UNSEEN, WALL, Box
from rsm.world.sprites import CLUTTER, FINISHES, OBJECTS, PAINTS, WHITE, Image, sprite

__all__ = ["detect_by_color"]

NAMES = (None, *PAINTS, *FINISHES)  # of the segments
# The rest was set on houses from 100,000. Lengths are pixels of the picture at half size.
VIVID, HUE_SLACK = 0.6, 16  # the least saturation of paint, and degrees from its hue
SHADES = (0.8, 0.9, 1.0, 1.1)  # of a finish, for its darker parts and the uneven light
LEAST_OBJECT, LEAST_FURNITURE = 20, 450  # areas
WINDOW, REACH = 22, 5  # a template's side, and how far it slides from a component's middle
LEAST_MATCH = 0.6


def detect_by_color(image: Image) -> list[Box]:
    """Boxes for the connected components of each paint and each finish."""
    small = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    # The picture's corners are never in view, so their known grey gives the colour of the light.
    corners = small[np.ix_(range(-8, 8), range(-8, 8))]
    gain = np.divide(UNSEEN, corners.mean(axis=(0, 1)).clip(1))
    segments = _segment(cv2.transform(small, np.diag(gain)))
    areas = np.bincount(segments.ravel(), minlength=len(NAMES))
    boxes: list[Box] = []
    for index, name in enumerate(NAMES):
        if name and areas[index] >= (LEAST_OBJECT if name in PAINTS else LEAST_FURNITURE):
            find = _objects if name in PAINTS else _furniture
            boxes += find((segments == index).view(np.uint8), name)
    return boxes


def paint_of(crop: Image) -> str | None:
    """The paint that covers most of a crop, counting its middle more."""
    weights = np.outer(*(np.hanning(side) for side in crop.shape[:2]))
    segments = _segment(crop).ravel()
    votes = np.bincount(segments, weights.ravel(), len(NAMES))[1 : 1 + len(PAINTS)]
    return NAMES[1 + int(votes.argmax())] if votes.any() else None


def _components(mask: NDArray, gap: int, least: int) -> list[list[int]]:
    """Left, top, width, height and area of each, after closing gaps of this width."""
    left, top, width, height = cv2.boundingRect(mask)
    near = mask[top : top + height, left : left + width]
    closed = cv2.morphologyEx(near, cv2.MORPH_CLOSE, np.ones((gap, gap), np.uint8))
    stats = cv2.connectedComponentsWithStats(closed)[2][1:] + np.array([left, top, 0, 0, 0])
    return stats[stats[:, 4] >= least].tolist()


def _furniture(mask: NDArray, kind: str) -> Iterator[Box]:
    solid = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    for x, y, w, h, area in _components(solid, 3, LEAST_FURNITURE) if solid.any() else ():
        if max(w, h) < 0.6 * FURNITURE:
            filled = area / (w * h)
            yield Box(kind, (2 * x, 2 * y, 2 * (x + w), 2 * (y + h)), 0.5 + filled / 2)


def _objects(mask: NDArray, color: str) -> Iterator[Box]:
    """Slide every template over each component. Clutter has templates too, and gives no box."""
    kinds, extents, templates = _templates()
    margin = WINDOW // 2 + REACH
    padded = np.pad(mask, margin)
    for x, y, w, h, _ in _components(mask, 3, LEAST_OBJECT):
        x, y = x + w // 2, y + h // 2
        patch = padded[y : y + 2 * margin, x : x + 2 * margin].astype(np.float32)
        windows = sliding_window_view(patch, (WINDOW, WINDOW)).reshape(-1, WINDOW**2)
        dice = 2 * (windows @ templates.T) / (windows.sum(1)[:, None] + templates.sum(1))
        window, best = np.unravel_index(dice.argmax(), dice.shape)
        if (score := float(dice[window, best])) >= LEAST_MATCH and kinds[best] in OBJECTS:
            down, across = divmod(int(window), 2 * REACH + 1)
            left, top, width, height = extents[best]
            left, top = 2 * (x - margin + across + left), 2 * (y - margin + down + top)
            bounds = left, top, left + 2 * width, top + 2 * height
            yield Box(f"{color} {kinds[best]}", bounds, score)


@cache
def _templates() -> tuple[list[str], list[cv2.typing.Rect], NDArray[np.float32]]:
    """The painted part of each drawing, at a few angles and sizes."""
    poses = list(product(OBJECTS, (-14, 0, 14), (0.92, 1.0, 1.08)))
    poses += product(CLUTTER[1:-1], range(0, 360, 30), [0.75])
    extents, masks = [], []
    for kind, angle, scale in poses:
        turn = cv2.getRotationMatrix2D((OBJECT / 2 - 0.5,) * 2, angle, scale)
        turn[:, 2] += WINDOW - OBJECT // 2
        large = cv2.warpAffine(sprite(kind, PAINTS["blue"], OBJECT), turn, (2 * WINDOW,) * 2)
        small = cv2.resize(large, (WINDOW, WINDOW), interpolation=cv2.INTER_AREA)
        on_grey = small[..., :3] + (255 - small[..., 3:]) // 2
        masks.append(_segment(on_grey).ravel() == NAMES.index("blue"))
        extents.append(cv2.boundingRect(np.asarray(small[..., 3] > 127, np.uint8)))
    return [kind for kind, _, _ in poses], extents, np.array(masks, np.float32)


def _segment(image: NDArray) -> NDArray[np.uint8]:
    """Each pixel's index into `NAMES`."""
    levels = (image >> 2).astype(np.int32)
    return _table().take(levels[..., 0] << 12 | levels[..., 1] << 6 | levels[..., 2])


@cache
def _table() -> NDArray[np.uint8]:
    """A segment for each of 64³ colours: a paint by its hue, or else the nearest surface."""
    from scipy.spatial import KDTree

    colors = np.indices((64,) * 3).reshape(3, -1).T * 4 + 2
    surfaces = [*FINISHES.values(), FLOOR, WALL, UNSEEN, WHITE]
    shaded = np.multiply.outer(SHADES, surfaces).reshape(-1, 3)
    nearest = KDTree(_tinted(shaded)).query(_tinted(colors))[1] % len(surfaces)
    table = np.where(nearest < len(FINISHES), 1 + len(PAINTS) + nearest, 0)
    hue, saturation, value = _hsv(colors)
    paint_hues, _, _ = _hsv(np.array(list(PAINTS.values())))
    away = abs((hue[:, None] - paint_hues + 180) % 360 - 180)
    painted = (saturation >= VIVID) & (value > 0.25) & (away.min(axis=1) <= HUE_SLACK)
    return np.where(painted, 1 + away.argmin(axis=1), table).astype(np.uint8)


def _tinted(colors: NDArray) -> NDArray:
    """Colours with their brightness counting for less, since light changes it most."""
    return colors - 0.7 * colors.mean(axis=1, keepdims=True)


def _hsv(colors: NDArray) -> NDArray:
    return cv2.cvtColor(colors[None].astype(np.float32) / 255, cv2.COLOR_RGB2HSV)[0].T
