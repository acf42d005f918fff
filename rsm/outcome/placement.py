"""How far from its target an object stands, in centimetres, from tilted pictures.

The two dots give the scale, and the way that they and a round target are squashed gives the tilt.
An object's outline leans away from the camera, so its foot is found by fitting a solid to it.
One outline cannot tell a tall box from a long one; a second view can.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import scipy  # loads `optimize`, which is slow, only when it is used

from rsm.outcome.marks import Dots, centres_of, dot_mask, find_dots, find_target
from rsm.outcome.photos import Photo, Source, load_photo
from rsm.outcome.segment import distance_to, foreground, main_object, morph

DOTS_APART, TOLERANCE = 10.0, 2.0  # cm, as published
ROUND = 0.02  # of its radius: how near a circle a mark's outline must be to count as one
_TURN = np.arange(48) * np.pi / 24
DIRECTIONS = np.column_stack([np.cos(_TURN), np.sin(_TURN)])

Map = Callable[[np.ndarray], np.ndarray]  # from pixels to the table


@dataclass(frozen=True)
class Placement:
    """The gap from the target to the middle of the object's foot; `None` if it cannot be measured.

    `offset_cm` runs to the picture's right and towards its top, along the table.
    """

    reason: str
    error_cm: float | None = None
    offset_cm: tuple[float, float] | None = None
    within: bool | None = None


class View(NamedTuple):
    """An object's pixels, and the table in one photo, in cm from the spot under its camera.

    Views share the `origin`, which is the mark or else between the dots, and the dots' `bearing`.
    """

    mask: np.ndarray
    to_table: Map
    height: float
    origin: np.ndarray
    bearing: float


def measure_placement(
    image: Source | Photo,
    target: Sequence[float] | None = None,
    second: Source | Photo | None = None,
    intrinsics: Sequence[float] | None = None,
    mask: np.ndarray | None = None,
) -> Placement:
    """Measure against the green mark, or against the pixel `target` of the full-size picture."""
    photo = load_photo(image)
    pixel = None if target is None else photo.point(target, "the target")
    # A mark helps to find the tilt even when it is not the target, unless it is the object itself.
    mark = find_target(photo)
    marked = pixel is None or bool(mark.any() and (mask is None or not (mark & mask).any()))
    first = _view(photo, marked, intrinsics, mask)
    if isinstance(first, str):
        return Placement(first)
    views = [first]
    if second is not None:
        other = load_photo(second)
        aside = _view(other, marked, intrinsics if other.size == photo.size else None, None)
        views += [aside] if isinstance(aside, View) else []
    aim = first.to_table(np.array([pixel]))[0] - first.origin if pixel else 0
    x, y = (round(float(value), 2) for value in _foot(views) - aim)
    gap = round(float(np.hypot(x, y)), 2)
    reason = f"The object is {gap:.1f} cm from the target, and {TOLERANCE:g} cm is allowed."
    return Placement(reason, gap, (x, y), gap <= TOLERANCE)


def _view(
    photo: Photo, marked: bool, intrinsics: Sequence[float] | None, mask: np.ndarray | None
) -> View | str:
    """The view, or else what is missing."""
    mark = find_target(photo) if marked else np.zeros(photo.grey.shape, bool)
    if not (dots := find_dots(photo)):
        return "Placement needs two black dots, 10 cm apart, and they were not found."
    if marked and not mark.any():
        return "No green target mark was found."
    if mask is None:
        marks = dot_mask(photo) | morph(mark, cv2.MORPH_DILATE, 3)
        mask = main_object(foreground(photo.pixels, marks) & ~marks)
    if not mask.any():
        return "No object was found."
    rim = _rim(mark, mask) if marked else np.zeros((0, 2))
    to_table, height = _table(photo, dots, rim, intrinsics)
    a, b = to_table(centres_of(dots))
    origin = (a + b) / 2
    if marked:
        origin = _circle(to_table(rim))[0] if len(rim) else to_table(_pixels(mark)).mean(0)
    return View(mask, to_table, height, origin, np.angle(complex(*(b - a))))


def _pixels(mask: np.ndarray) -> np.ndarray:
    return np.argwhere(mask)[:, ::-1].astype(float)


def _rim(mark: np.ndarray, covered: np.ndarray) -> np.ndarray:
    """The mark's outer edge where the object leaves it free, if that is part of an ellipse."""
    hull = cv2.convexHull(_pixels(mark).astype(np.int32))
    edge = cv2.polylines(np.zeros(mark.shape, np.uint8), [hull], True, (1,)) > 0
    rim = _pixels(edge & mark & (distance_to(covered) > 6))
    if len(rim) < 30:
        return rim[:0]
    centre, axes, degrees = cv2.fitEllipseDirect(rim.astype(np.float32))
    upright = (rim - centre) @ cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2].T
    return rim if np.std(np.hypot(*(2 * upright / axes).T)) < ROUND else rim[:0]


def _circle(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre of the best circle, and each point's distance from that centre."""
    design = np.column_stack([2 * points, np.ones(len(points))])
    centre = np.linalg.lstsq(design, (points**2).sum(1), rcond=None)[0][:2]
    return centre, np.hypot(*(points - centre).T)


def _table(
    photo: Photo, dots: Dots, rim: np.ndarray, intrinsics: Sequence[float] | None
) -> tuple[Map, float]:
    """A map from pixels to the table, in cm from the spot under the camera; and its height."""
    camera, centres = photo.camera(intrinsics), centres_of(dots)
    outlines = [dot.extremes(DIRECTIONS[::6]) for dot in dots]
    lens_error = 0.02 if intrinsics is not None or photo.focal else 0.15

    def project(terms: np.ndarray, pixels: np.ndarray) -> np.ndarray:
        flat = (pixels - camera[:2, 2]) / camera.diagonal()[:2] / np.exp(terms[2])
        turn = cv2.Rodrigues(np.array([terms[0], terms[1], 0.0]))[0]
        rays = np.insert(flat, 2, 1, axis=1) @ turn.T
        return rays[:, :2] / np.maximum(rays[:, 2:], 0.05) * (1, -1)

    def misfit(terms: np.ndarray) -> np.ndarray:
        """In σ: each dot is round, the two are of a size, and a round mark is round."""
        radii = [_circle(project(terms, outline))[1] for outline in outlines]
        parts = [(r / r.mean() - 1) * dot.radius / 0.08 for r, dot in zip(radii, dots, strict=True)]
        parts.append(np.log(radii[0].mean() / radii[1].mean())[None] / 0.02)
        if len(rim):
            r = _circle(project(terms, rim))[1]
            parts.append((r / r.mean() - 1) * np.ptp(rim) / 0.5 * np.sqrt(8 / len(rim)))
        # A phone is pitched forwards more often than back or sideways.
        return np.concatenate([*parts, (terms - (0.3, 0, 0)) / (0.4, 0.1, lens_error)])

    fits = [scipy.optimize.least_squares(misfit, (pitch, 0, 0)) for pitch in (0.1, 0.6, -0.4)]
    terms = min(fits, key=lambda fit: fit.cost).x
    height = DOTS_APART / float(np.hypot(*np.diff(project(terms, centres), axis=0)[0]))
    return lambda pixels: height * project(terms, pixels), height


def _foot(views: list[View]) -> np.ndarray:
    """Where the upright can, mug, box or ball stands that best casts these outlines.

    Each tangent to an outline makes a plane with its camera, and the solid must touch them all.
    A solid is given by its support function: how far it reaches along each plane's normal.
    """
    shadows = [view.to_table(_pixels(view.mask)) for view in views]
    reach, up = np.zeros((2, len(views), len(DIRECTIONS)))
    for i, view in enumerate(views):
        angles = _TURN + view.bearing - views[0].bearing
        normals = np.array([np.cos(angles), np.sin(angles)])
        farthest = (shadows[i] @ normals).max(0)
        reach[i] = farthest - view.origin @ normals
        up[i] = farthest / view.height
    middle = shadows[0].mean(0) - views[0].origin

    def can(tall: float, radius: float | np.ndarray) -> np.ndarray:
        return radius + np.maximum(0, tall * up)

    def mug(tall: float, radius: float, turn: float, handle: float) -> np.ndarray:
        tip = (radius + handle) * np.cos(_TURN - turn) + 0.5 * np.abs(np.sin(_TURN - turn))
        return np.maximum(can(tall, radius), tip + np.maximum(0.2 * tall * up, 0.85 * tall * up))

    def box(tall: float, a: float, b: float, turn: float) -> np.ndarray:
        return can(tall, a * np.abs(np.cos(_TURN - turn)) + b * np.abs(np.sin(_TURN - turn)))

    def ball(tall: float, radius: float) -> np.ndarray:
        return tall / 2 * up + np.hypot(radius, tall / 2 * up)

    size = (reach[0] + np.roll(reach[0], len(DIRECTIONS) // 2)).min() / 2
    solids: list[tuple[Callable[..., np.ndarray], tuple[float, ...]]] = [
        (can, (size,)),
        (ball, (size,)),
        *((mug, (size, turn, 2)) for turn in range(6)),
        *((box, (size, size, turn)) for turn in (0, 0.4, 0.8, 1.2)),
    ]

    def fit(solid: Callable[..., np.ndarray], shape: tuple[float, ...]) -> tuple[float, np.ndarray]:
        def misfit(terms: np.ndarray) -> np.ndarray:
            gaps = DIRECTIONS @ terms[:2] + solid(*terms[2:]) - reach
            return np.append(gaps, 0.02 * (terms[2] - 2 * size))  # from above, height is a guess

        start = (*middle, size, *shape)
        found = scipy.optimize.least_squares(misfit, start, loss="soft_l1", f_scale=0.1, ftol=1e-4)
        return found.cost * len(shape) ** 0.25, found.x[:2]  # a simpler solid wins a near tie

    return min((fit(*solid) for solid in solids), key=lambda result: result[0])[1]
