"""Following small patches from one photo into the other, relative to a plane.

A patch's parallax is the *smallest* shift that explains it about as well as the best one does.
So a repeating pattern or a bare edge on a print never looks as if it had moved.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from rsm.outcome.segment import robust_sigma

RADIUS = 6  # a patch is 13 pixels square
MATCH, SURE = 0.8, 0.93  # correlations: enough to count, and enough to search no further
INDEPENDENT = 20  # a patch's 169 pixels hold about this many independent errors, once blurred
REACH = 0.12  # the largest parallax looked for, as a share of the picture's long side

_Y, _X = (
    axis.ravel().astype(np.float32) for axis in np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1]
)


def transform(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    mapped = points @ homography[:, :2].T + homography[:, 2]
    return mapped[..., :2] / mapped[..., 2:]


@dataclass(frozen=True, eq=False)
class Tracks:
    """Points of the first photo and their matches in the second.

    `axes` holds a 2×2 matrix per point that keeps the directions in which it can be located:
    both at a corner, and only the normal on an edge. `errors` is the σ of each match, in pixels.
    """

    points: np.ndarray
    matches: np.ndarray
    axes: np.ndarray
    errors: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray, matches: np.ndarray) -> "Tracks":
        return cls(points, matches, np.tile(np.eye(2), (len(points), 1, 1)), np.zeros(len(points)))

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, chosen: np.ndarray) -> "Tracks":
        return Tracks(*(values[chosen] for values in vars(self).values()))

    def __add__(self, other: "Tracks") -> "Tracks":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Tracks(*(np.concatenate(pair) for pair in pairs))

    def sample(self, image: np.ndarray) -> np.ndarray:
        return image[tuple(np.rint(self.points[:, ::-1]).astype(int).T)]

    def offsets(self, plane: np.ndarray) -> np.ndarray:
        """How far each match lands from its point when `plane` carries it back."""
        return transform(plane, self.matches) - self.points

    def parallax(self, plane: np.ndarray) -> np.ndarray:
        """The part of each offset that the patch can vouch for, in pixels."""
        return np.linalg.norm(np.einsum("nij,nj->ni", self.axes, self.offsets(plane)), axis=1)


def _detail(image: np.ndarray) -> np.ndarray:
    """Band-pass: drop the noise, and the shading and glare that differ between views."""
    return cv2.GaussianBlur(image, (0, 0), 0.8) - cv2.GaussianBlur(image, (21, 21), 4.0)


def textured(image: np.ndarray, detail: np.ndarray | None = None) -> np.ndarray:
    """Where a patch has more contrast than the image's own noise would give it."""
    detail = _detail(image) if detail is None else detail
    # The Laplacian multiplies white noise by √20; the band-pass keeps about a third of it.
    noise = robust_sigma(cv2.Laplacian(image, -1)[::3, ::3]) / np.sqrt(20) / 3
    return cv2.blur(detail * detail, (2 * RADIUS - 3,) * 2) > np.clip(2.2 * noise, 0.5, 3.0) ** 2


def _cut(image: np.ndarray, centres: np.ndarray) -> np.ndarray:
    x, y = centres.astype(np.float32).T
    patches = cv2.remap(image, x[:, None] + _X, y[:, None] + _Y, cv2.INTER_LINEAR)
    return patches - patches.mean(1, keepdims=True)


def _length(patches: np.ndarray) -> np.ndarray:
    return np.linalg.norm(patches, axis=1, keepdims=True) + 1e-6


def _correlation(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a / _length(a) * b / _length(b)).sum(1)


def _as_good(score: np.ndarray, best: np.ndarray | float) -> np.ndarray:
    return 1 - score <= 2 * (1 - best) + 0.02


def _search(first: np.ndarray, second: np.ndarray, point: np.ndarray, farthest: int) -> np.ndarray:
    """The shortest shift that matches about as well as any, looked for in widening windows."""
    x, y = point
    patch = first[y - RADIUS : y + RADIUS + 1, x - RADIUS : x + RADIUS + 1]
    for reach, enough in ((farthest // 4, (MATCH + SURE) / 2), (farthest, -1)):
        x0, y0 = max(x - RADIUS - reach, 0), max(y - RADIUS - reach, 0)
        window = second[y0 : y + RADIUS + reach + 1, x0 : x + RADIUS + reach + 1]
        scores = cv2.matchTemplate(window, patch, cv2.TM_CCOEFF_NORMED)
        if (best := min(float(scores.max()), 1.0)) >= enough:
            break
    good = np.flatnonzero(_as_good(scores, best))
    rows, columns = np.divmod(good, scores.shape[1])
    shifts = np.column_stack([columns + x0 + RADIUS - x, rows + y0 + RADIUS - y])
    return shifts[np.argmin((shifts**2).sum(1))]


def follow(
    left: np.ndarray,
    right: np.ndarray,
    plane: np.ndarray,
    where: np.ndarray,
    zoom: float,
    count: int,
) -> tuple[Tracks, int]:
    """Track about `count` patches centred in `where`, on grey photos shrunk by `zoom`.

    `plane` maps the second photo onto the first. Returns the patches that were matched, and how
    many had enough texture to try.
    """
    shrink = np.array([[zoom, 0, (zoom - 1) / 2], [0, zoom, (zoom - 1) / 2], [0, 0, 1]])
    first, second, chosen = (
        cv2.resize(image.astype(np.float32), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        for image in (left, right, where)
    )
    warp, size = shrink @ plane @ np.linalg.inv(shrink), first.shape[::-1]
    shared = cv2.warpPerspective(np.ones(second.shape, np.uint8), warp, size, flags=0)
    shared = cv2.erode(shared, np.ones((2 * RADIUS + 3,) * 2, np.uint8), borderValue=(0,))
    second = cv2.warpPerspective(second, warp, size, borderMode=cv2.BORDER_REPLICATE)
    plain, first, second = first, _detail(first), _detail(second)

    usable = (chosen > 0.5) & (shared > 0) & textured(plain, first)
    step = max(3, round(np.sqrt(usable.sum() / count)))
    points = np.argwhere(usable[::step, ::step])[:, ::-1] * step
    if not len(points):
        return Tracks.of(np.zeros((0, 2)), np.zeros((0, 2))), 0

    patches = _cut(first, points)
    slopes = np.stack([_cut(cv2.Sobel(first, -1, 1 - k, k) / 8, points) for k in (0, 1)], -1)
    strengths, directions = np.linalg.eigh(slopes.transpose(0, 2, 1) @ slopes)
    strengths = strengths + 1e-6
    trust = np.clip((strengths / strengths[:, 1:] - 0.06) / 0.2, 0, 1)
    inverse = directions * (trust / strengths)[:, None] @ directions.transpose(0, 2, 1)

    def settle(shifts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Lucas–Kanade steps that ignore gain, and never slide along an edge."""
        for _ in range(5):
            seen = _cut(second, points + shifts)
            error = patches - seen * _length(patches) / _length(seen)
            move = np.einsum("nij,nj->ni", inverse, np.einsum("np,npi->ni", error, slopes))
            shifts = shifts + np.clip(0.9 * move, -0.7, 0.7)
        return shifts, _correlation(patches, _cut(second, points + shifts))

    shifts, score = settle(np.zeros(points.shape))
    for i in np.flatnonzero(score < SURE):
        shifts[i] = _search(first, second, points[i], round(REACH * max(size)))
    shifts, score = settle(shifts)

    # A patch that the second photo hides will match something else. That something is usually
    # explained as well by the plane, or is far stronger or fainter than the patch.
    seen = _cut(second, points + shifts)
    taken = _as_good(_correlation(seen, _cut(first, points + shifts)), score)
    alike = np.abs(np.log(_length(seen) / _length(patches)))[:, 0] < np.log(2.2)
    found = (score >= MATCH) & alike & ~(taken & (np.hypot(*shifts.T) > RADIUS / 2))
    full = transform(np.linalg.inv(shrink), points)
    matches = transform(np.linalg.inv(shrink @ plane), points + shifts)
    axes = trust[..., None] * directions.transpose(0, 2, 1)
    unexplained = 2 * (1 - score).clip(0) * _length(patches)[:, 0] ** 2
    errors = np.sqrt(unexplained / INDEPENDENT / strengths.mean(1)) / zoom
    return Tracks(full, matches, axes, errors)[found], len(points)
