"""The marks on a table: two black dots, and a green target."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

import cv2
import numpy as np

from rsm.outcome.patches import similarity, transform
from rsm.outcome.photos import Pair, Photo
from rsm.outcome.segment import centroid, components, foreground, main_object, morph, on_edge, union

DARK = 0.55  # a dot reflects less than this share of the light around it
DOT_SIZES = (0.002, 0.035)  # radius, as a share of the picture's long side
# The shares of full darkness over which a dot's edge is read. Blur bends the inner part least.
WHOLE_EDGE, INNER_EDGE = (0.15, 0.85), (0.45, 0.85)
GREENER = 20  # grey levels by which green exceeds red and blue, as published


@dataclass(frozen=True, eq=False)
class Dot:
    """An ellipse of ink: its centre, its second moments, and how unlike the table its rim is."""

    centre: np.ndarray
    moments: np.ndarray
    oddness: float

    @property
    def radius(self) -> float:
        return 2 * float(np.linalg.det(self.moments)) ** 0.25

    def extremes(self, directions: np.ndarray) -> np.ndarray:
        """The points of the outline that lie farthest in each direction."""
        stretched = directions @ self.moments
        return self.centre + 2 * stretched / np.sqrt((stretched * directions).sum(1))[:, None]


Dots = tuple[Dot, Dot]


def _dot(photo: Photo, outline: np.ndarray, table: np.ndarray, blurred: bool) -> Dot | None:
    """Measure a dark blob to a fraction of a pixel, if it is a round one on an even ground."""
    (cx, cy), axes, degrees = cv2.fitEllipse(outline)
    if not DOT_SIZES[0] < max(axes) / 2 / photo.side < DOT_SIZES[1] or min(axes) < 0.4 * max(axes):
        return None
    if abs(cv2.contourArea(outline) / (np.pi * axes[0] * axes[1] / 4) - 1) > 0.15:
        return None
    reach = int(max(axes) + 5)
    x0, y0 = max(round(cx) - reach, 0), max(round(cy) - reach, 0)
    patch = photo.pixels[y0 : round(cy) + reach + 1, x0 : round(cx) + reach + 1]
    grey = patch.mean(2)
    inked = np.zeros(grey.shape, np.uint8)
    cv2.ellipse(inked, ((cx - x0, cy - y0), axes, degrees), 1, cv2.FILLED)
    near = morph(inked, cv2.MORPH_DILATE, 3)
    if on_edge(near):  # cut off by the frame
        return None
    rim = morph(near, cv2.MORPH_DILATE, 2 + max(axes) / 5) & ~near
    ground, ink = np.median(grey[rim]), np.percentile(grey[inked > 0], 25)
    if ink > DARK * ground or grey[rim].std() > 0.12 * ground:
        return None
    if np.ptp(np.median(patch[inked > 0], 0)) > 0.3 * ground:  # dark, but coloured
        return None
    edge = INNER_EDGE if blurred else WHOLE_EDGE
    weight = np.interp((ground - grey[near]) / (ground - ink), edge, (0, 1))
    points = np.argwhere(near)[:, ::-1] + (x0, y0)
    oddness = np.abs(np.log((np.median(patch[rim], 0) + 12) / (table + 12))).max()
    moments = np.cov(points.T, aweights=weight, bias=True)
    return Dot(np.average(points, 0, weight), moments, float(oddness))


@lru_cache(maxsize=4)
def find_dots(photo: Photo, blurred: bool = False) -> Dots | None:
    """The two dark dots that are most alike and lie on the table's own colour, left one first."""
    window = np.ones((2 * round(DOT_SIZES[1] * photo.side) + 3,) * 2, np.uint8)
    grey = cv2.GaussianBlur(photo.grey, (0, 0), 0.8)
    dark = (grey < DARK * cv2.morphologyEx(grey, cv2.MORPH_CLOSE, window)).astype(np.uint8)
    outlines = cv2.findContours(dark, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    table = np.median(photo.pixels[::8, ::8], (0, 1))
    blobs = (_dot(photo, outline, table, blurred) for outline in outlines if len(outline) >= 8)
    dots = [dot for dot in blobs if dot and dot.oddness < 0.4]
    if len(dots) > 8:  # a spotted pattern, not a pair of marks
        return None

    def unlike(pair: Dots) -> float:
        a, b = pair
        if np.hypot(*(a.centre - b.centre)) < 3 * (a.radius + b.radius):
            return np.inf
        return abs(np.log(a.radius / b.radius)) + a.oddness + b.oddness

    dots.sort(key=lambda dot: dot.centre[0])
    best = min(combinations(dots, 2), key=unlike, default=None)
    return best if best and unlike(best) < 0.9 else None


def centres_of(dots: Dots) -> np.ndarray:
    return np.array([dot.centre for dot in dots])


def through_dots(here: Dots, there: Dots) -> np.ndarray:
    """The shift, turn and scale that carry the second photo's dots onto the first's."""
    a, b, c, d = (complex(*dot.centre) for dot in here + there)
    gain = (b - a) / (d - c)
    shift = a - gain * c
    return similarity(gain, (shift.real, shift.imag))


@lru_cache(maxsize=1)
def match_dots(pair: Pair) -> tuple[Dots, Dots] | None:
    """The dots of both photos in one order, though a phone may store one photo upside down."""
    left, right, _ = pair
    if not ((here := find_dots(left)) and (there := find_dots(right))):
        return None
    first, second = (
        main_object(foreground(photo.pixels[::3, ::3], dot_mask(photo)[::3, ::3]))
        for photo in (left, right)
    )

    def cost(order: Dots) -> float:
        plane = through_dots(here, order)
        turn = 0.05 * left.side * abs(np.arctan2(plane[1, 0], plane[0, 0]))
        if not (first.any() and second.any()):
            return turn
        return turn + np.hypot(*(transform(plane, 3 * centroid(second)) - 3 * centroid(first)))

    return here, min(there, there[::-1], key=cost)


def blur_between(pair: Pair, here: Dots, there: Dots) -> float:
    """How much softer the dots' edges are in one photo than in the other, in the worst direction.

    It is a σ in pixels: blur spreads a step of height h until its slope is h / (σ √2π).
    """
    angles = np.arange(8) * np.pi / 8
    depths, slopes = [], []
    for photo, dots in ((pair.left, here), (pair.right, there)):
        for dot in dots:
            side = 2 * round(2 * dot.radius) + 5
            patch = cv2.getRectSubPix(photo.grey, (side, side), dot.centre.tolist())
            patch = cv2.GaussianBlur(patch.astype(np.float32), (0, 0), 1)
            patch = patch / max(np.percentile(patch, 80), 1)
            gradient = np.dstack(list(np.gradient(patch))).reshape(-1, 2)
            depths.append(1 - patch.min())
            slopes.append(np.abs(gradient @ (np.sin(angles), np.cos(angles))).max(0).min())
    first, second = max(depths) / np.sqrt(2 * np.pi) / np.reshape(slopes, (2, 2)).mean(1)
    return float(np.sqrt(abs(first**2 - second**2)))


def dot_mask(photo: Photo) -> np.ndarray:
    mask = np.zeros(photo.grey.shape, np.uint8)
    for dot in find_dots(photo) or ():
        centre = np.rint(dot.centre).astype(int).tolist()
        cv2.circle(mask, centre, round(1.5 * dot.radius + 4), 1, cv2.FILLED)
    return mask > 0


def find_target(photo: Photo) -> np.ndarray:
    """The pixels of the green mark, cut at half its strength so that its outline is unbiased."""
    red, green, blue = cv2.split(cv2.GaussianBlur(photo.pixels.astype(np.float32), (0, 0), 0.7))
    excess = green - np.maximum(red, blue)
    mark = union(components(excess > GREENER, 0.0001), excess)
    if not mark.any():
        return mark
    return mark & (excess > 0.45 * np.median(excess[mark]))
