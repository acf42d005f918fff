"""Which pixels are not table. This says where to look; it never says what is real."""

import cv2
import numpy as np
from numpy.polynomial.polynomial import polyvander, polyvander2d

# Least departures from the table that count, on a table with no pattern of its own. Set on renders.
CHROMA, BRIGHTER, DARKER, EDGE = 0.07, 0.09, 0.38, 0.022
SIGMAS = 4.5
THICK = 0.06  # of the long side: half the width of the widest thing that is told from a backdrop
SMALLEST = 0.001  # of the picture; anything smaller is a crumb


def robust_sigma(values: np.ndarray) -> float:
    """The σ of zero-mean values, from their median size."""
    return 1.4826 * float(np.median(np.abs(values))) if values.size else 0.0


def morph(mask: np.ndarray, operation: int, radius: float) -> np.ndarray:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * max(1, round(radius)) + 1,) * 2)
    return cv2.morphologyEx(mask.astype(np.uint8), operation, disc) > 0


def distance_to(mask: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 3)


def centroid(mask: np.ndarray) -> np.ndarray:
    """The mean (x, y) of a mask that is not empty."""
    moments = cv2.moments(mask.astype(np.uint8))
    return np.array([moments["m10"], moments["m01"]]) / moments["m00"]


def sample(mask: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    """Rows and columns of pixels drawn from a mask, the same ones every time."""
    drawn = np.random.default_rng(0).choice(np.flatnonzero(mask), count)
    return np.unravel_index(drawn, mask.shape)


def surroundings(field: np.ndarray) -> np.ndarray:
    """A region with enough around it to tell what the table is like."""
    return distance_to(field) <= 0.75 * np.sqrt(field.sum())


def components(mask: np.ndarray, smallest: float = SMALLEST) -> list[np.ndarray]:
    """The connected parts that cover at least `smallest` of the picture, largest first."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    order = np.argsort(-areas, kind="stable")[:100]
    return [labels == i + 1 for i in order if areas[i] >= smallest * mask.size]


def union(parts: list[np.ndarray], like: np.ndarray) -> np.ndarray:
    return np.logical_or.reduce(parts) if parts else np.zeros(like.shape[:2], bool)


def on_edge(mask: np.ndarray) -> int:
    """How many of a mask's pixels lie on the frame's edge."""
    return mask[[0, -1]].sum() + mask[:, [0, -1]].sum()


def is_backdrop(part: np.ndarray) -> bool:
    """Whether a part runs along the frame's edge, as a wall or the floor does."""
    return on_edge(part) > max(0.8 * np.sqrt(part.sum()), 0.25 * min(part.shape))


def without_backdrop(mask: np.ndarray) -> np.ndarray:
    """A mask less its backdrops. A thing that stands in front of one is thinner, and is kept."""
    backdrop = union([part for part in components(mask) if is_backdrop(part)], mask)
    if not backdrop.any():
        return mask
    thick = THICK * max(mask.shape)
    cores = components(distance_to(~backdrop) > thick, 0)
    core = union([part for part in cores if on_edge(part)], mask)
    rest = morph(backdrop & (distance_to(core) > 1.2 * thick), cv2.MORPH_OPEN, thick / 6)
    return mask & ~backdrop | union([p for p in components(rest) if not is_backdrop(p)], mask)


def main_object(mask: np.ndarray) -> np.ndarray:
    """The largest part, unless that is a backdrop."""

    def worth(part: np.ndarray) -> float:
        return part.sum() * (0.02 if is_backdrop(part) else 1.0)

    return max(components(mask), key=worth, default=np.zeros_like(mask))


def _against_table(pixels: np.ndarray, focus: np.ndarray) -> np.ndarray:
    """Each channel's log ratio to the table, a quadratic surface fitted robustly within `focus`."""
    image = np.log(cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), 0.7) + 12)
    y, x = (np.linspace(-1, 1, n, dtype=np.float32) for n in focus.shape)
    rows, columns = sample(focus, 2000)
    powers = np.add.outer(range(3), range(3)) <= 2
    basis = polyvander2d(y[rows], x[columns], (2, 2))[:, powers.ravel()]
    values = image[rows, columns]
    error = np.abs(values - np.median(values, 0)).sum(1)
    for spread in (1.0, 1.5, 2.5, 2.5, 2.5):
        table = error <= spread * np.median(error) + 0.01
        surface = np.linalg.lstsq(basis[table], values[table], rcond=None)[0]
        error = np.abs(values - basis @ surface).sum(1)
    terms = np.zeros((3, 3, 3), np.float32)
    terms[:, powers] = surface.T
    return np.moveaxis(image, 2, 0) - polyvander(y, 2) @ terms @ polyvander(x, 2).T


def foreground(
    pixels: np.ndarray, ignore: np.ndarray | None = None, focus: np.ndarray | None = None
) -> np.ndarray:
    """Pixels of another colour than the table, or enclosed by sharp edges.

    A shadow is a little darker, of the table's hue and soft, so it meets none of the tests.
    """
    focus = np.ones(pixels.shape[:2], bool) if focus is None else focus
    red, green, blue = _against_table(pixels, focus)
    light = (red + green + blue) / 3
    hue = cv2.magnitude(red - green, blue - green)
    edge = cv2.magnitude(cv2.Sobel(light, -1, 1, 0), cv2.Sobel(light, -1, 0, 1)) / 8

    def beyond(values: np.ndarray, least: float, sigmas: float = SIGMAS) -> np.ndarray:
        typical = values[::5, ::5][focus[::5, ::5]]
        return values > max(least, sigmas * robust_sigma(typical))

    # Lengths of two-dimensional noise have a larger median, so fewer "sigmas" give the same tail.
    mask = beyond(hue, CHROMA, 2.6) | beyond(light, BRIGHTER) | beyond(-light, DARKER)
    mask |= beyond(edge, EDGE, 2.6)
    unit = max(mask.shape) / 500
    if ignore is not None:
        mask &= ~ignore
    closed = morph(mask, cv2.MORPH_CLOSE, 2 * unit).astype(np.uint8)
    for outline in cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        if cv2.contourArea(outline) < 0.3 * mask.size:  # a larger loop is the table's own edge
            cv2.drawContours(closed, [outline], 0, 1, cv2.FILLED)
    return union(components(morph(closed, cv2.MORPH_OPEN, 1.5 * unit)), mask)
