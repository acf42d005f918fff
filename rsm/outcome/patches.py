"""Finding points of one photo in the other: features anywhere, and patches relative to a plane.

A patch's parallax is the *smallest* shift that explains it about as well as the best one does.
So a repeating pattern or a bare edge on a print never looks as if it had moved.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from rsm.outcome.photos import Pair, Photo
from rsm.outcome.segment import robust_sigma

FEATURES, COARSE_FEATURES, RATIO = 2500, 700, 0.8
RADIUS = 6  # a patch is 13 pixels square
MATCH, SURE = 0.8, 0.93  # correlations: enough to count, and enough to search no further
INDEPENDENT = 20  # a patch's 169 pixels hold about this many independent errors, once blurred
REACH = 0.12  # the largest parallax looked for, as a share of the picture's long side

_Y, _X = np.indices((2 * RADIUS + 1,) * 2, np.float32).reshape(2, -1) - RADIUS


def similarity(gain: complex, shift: Sequence[float] | np.ndarray) -> np.ndarray:
    """The homography that scales and turns as a complex `gain` does, and then shifts."""
    x, y = shift
    return np.array([[gain.real, -gain.imag, x], [gain.imag, gain.real, y], [0, 0, 1]])


def transform(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    mapped = points @ homography[:, :2].T + homography[:, 2]
    return mapped[..., :2] / mapped[..., 2:]


def jacobian(homography: np.ndarray, point: np.ndarray) -> np.ndarray:
    return (transform(homography, point + np.eye(2)) - transform(homography, point)).T


@dataclass(frozen=True, eq=False)
class Tracks:
    """Points of the first photo and their matches in the second.

    `axes` holds a 2×2 matrix per point that keeps the directions in which it can be located:
    both at a corner, and only the normal on an edge. `errors` is the σ of each match, in pixels,
    `scores` its correlation, and `contrasts` the σ of its patch, in grey levels.
    """

    points: np.ndarray
    matches: np.ndarray
    axes: np.ndarray
    errors: np.ndarray
    scores: np.ndarray
    contrasts: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray, matches: np.ndarray) -> "Tracks":
        """Exact matches of corners."""
        ones = np.ones(len(points))
        return cls(points, matches, ones[:, None, None] * np.eye(2), 0 * ones, ones, 0 * ones)

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, chosen: np.ndarray | slice) -> "Tracks":
        return Tracks(*(values[chosen] for values in vars(self).values()))

    def __add__(self, other: "Tracks") -> "Tracks":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Tracks(*(np.concatenate(pair) for pair in pairs))

    def sample(self, image: np.ndarray) -> np.ndarray:
        return image[tuple(np.rint(self.points[:, ::-1]).astype(int).T)]

    def offsets(self, plane: np.ndarray) -> np.ndarray:
        """How far each match lands from its point when `plane` carries it back."""
        return transform(plane, self.matches) - self.points

    def vouched(self, shifts: np.ndarray) -> np.ndarray:
        """The part of each shift that its patch could notice."""
        return np.einsum("nij,nj->ni", self.axes, shifts)

    def parallax(self, plane: np.ndarray) -> np.ndarray:
        """The part of each offset that the patch can vouch for, in pixels."""
        return np.linalg.norm(self.vouched(self.offsets(plane)), axis=1)


NO_TRACKS = Tracks.of(np.zeros((0, 2)), np.zeros((0, 2)))


@lru_cache(maxsize=6)  # one photo is often compared with several others
def _describe(photo: Photo, halve: bool) -> tuple[np.ndarray, np.ndarray]:
    """The places and RootSIFT descriptors of a photo's features."""
    grey, count = (cv2.pyrDown(photo.grey), COARSE_FEATURES) if halve else (photo.grey, FEATURES)
    sift = cv2.SIFT.create(count, 3, 0.008, 10, 1.6, enable_precise_upscale=True)
    keys, descriptors = sift.detectAndCompute(grey, None)
    if not keys:
        return np.zeros((0, 2)), np.zeros((0, 128))
    roots = np.sqrt(descriptors / (descriptors.sum(1, keepdims=True) + 1e-6))
    return np.array([key.pt for key in keys]) * (2 if halve else 1), roots


@lru_cache(maxsize=2)  # each part of an object is checked against the same matches
def match_features(pair: Pair, halve: bool) -> Tracks:
    """Mutual matches that pass the ratio test, in an order that never varies.

    To `halve` the photos takes a quarter of the time, and loses only the finest features.
    """
    here, first = _describe(pair.left, halve)
    there, second = _describe(pair.right, halve)
    if min(len(first), len(second)) < 2:
        return NO_TRACKS
    likeness = first @ second.T
    nearest, best = likeness.argmax(1), likeness.max(1)
    mutual = best >= likeness.max(0)[nearest]
    likeness[np.arange(len(first)), nearest] = 0
    good = mutual & (1 - best < RATIO**2 * (1 - likeness.max(1)))
    matched = np.unique(np.hstack([here[good], there[nearest[good]]]), axis=0)
    return Tracks.of(matched[:, :2], matched[:, 2:])


def _detail(image: np.ndarray) -> np.ndarray:
    """Band-pass: drop the noise, and the shading and glare that differ between views."""
    return cv2.GaussianBlur(image, (0, 0), 0.8) - cv2.GaussianBlur(image, (21, 21), 4.0)


def textured(image: np.ndarray) -> np.ndarray:
    """Where a patch has more contrast than the image's own noise would give it."""
    # The Laplacian multiplies white noise by √20; the band-pass keeps about a third of it.
    noise = robust_sigma(cv2.Laplacian(image, -1)[::3, ::3]) / np.sqrt(20) / 3
    contrast = cv2.blur(_detail(image) ** 2, (2 * RADIUS - 3,) * 2)
    return contrast > np.clip(2.2 * noise, 0.5, 3.0) ** 2


def _cut(image: np.ndarray, centres: np.ndarray) -> np.ndarray:
    x, y = centres.astype(np.float32).T
    patches = cv2.remap(image, x[:, None] + _X, y[:, None] + _Y, cv2.INTER_LINEAR)
    return patches - patches.mean(1, keepdims=True)


def _length(patches: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", patches, patches))[:, None] + 1e-6


def _correlation(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", a, b) / (_length(a) * _length(b))[:, 0]


def _as_good(score: np.ndarray, best: np.ndarray | float) -> np.ndarray:
    """Whether a correlation leaves at most about twice as much unexplained as the best one."""
    return score >= 2 * best - 1.02


def _search(first: np.ndarray, second: np.ndarray, x: int, y: int, farthest: int) -> tuple:
    """The shortest shift that matches about as well as any, looked for in widening windows."""
    patch = first[y - RADIUS : y + RADIUS + 1, x - RADIUS : x + RADIUS + 1]
    for reach, enough in ((farthest // 4, (MATCH + SURE) / 2), (farthest, -1)):
        x0, y0 = max(x - RADIUS - reach, 0), max(y - RADIUS - reach, 0)
        window = second[y0 : y + RADIUS + reach + 1, x0 : x + RADIUS + reach + 1]
        scores = cv2.matchTemplate(window, patch, cv2.TM_CCOEFF_NORMED)
        if (best := min(cv2.minMaxLoc(scores)[1], 1.0)) >= enough:
            break
    good = np.flatnonzero(_as_good(scores, best))
    rows, columns = np.divmod(good, scores.shape[1])
    across = columns + (x0 + RADIUS - x)
    down = rows + (y0 + RADIUS - y)
    shortest = (across * across + down * down).argmin()
    return across[shortest], down[shortest]


class _Aligned:
    """The detail of two photos, shrunk by `zoom` and laid over each other around a region.

    `plane` maps the second photo onto the first, and `where` is a mask of the first or its points.
    """

    def __init__(self, pair: Pair, plane: np.ndarray, where: np.ndarray, zoom: float) -> None:
        greys = pair.left.grey.astype(np.float32), pair.right.grey.astype(np.float32)
        first, second = (cv2.resize(grey, None, None, zoom, zoom, cv2.INTER_AREA) for grey in greys)
        self.plane, self.zoom = plane, zoom
        self.farthest = round(REACH * max(first.shape))
        x, y, w, h = (round(value * zoom) for value in cv2.boundingRect(where))
        margin = self.farthest + 2 * RADIUS
        x0, y0 = max(x - margin, 0), max(y - margin, 0)
        self.plain = first[y0 : y + h + margin, x0 : x + w + margin]
        shrink = similarity(zoom, [(zoom - 1) / 2] * 2)
        self.frame = similarity(1, (-x0, -y0)) @ shrink  # from the whole first photo
        warp, size = self.frame @ plane @ np.linalg.inv(shrink), self.plain.shape[::-1]
        shared = cv2.warpPerspective(np.ones(second.shape, np.uint8), warp, size, flags=0)
        self.shared = cv2.erode(shared, np.ones((2 * RADIUS + 3,) * 2), borderValue=(0,)) > 0
        second = cv2.warpPerspective(second, warp, size, borderMode=cv2.BORDER_REPLICATE)
        self.first, self.second = _detail(self.plain), _detail(second)

    def track(self, points: np.ndarray) -> Tracks:
        """Those of some whole pixels whose patches are found in the second photo."""
        first, second = self.first, self.second
        if not len(points):
            return NO_TRACKS
        patches = _cut(first, points)
        contrasts = _length(patches)
        slopes = np.stack([_cut(cv2.Sobel(first, -1, 1 - k, k) / 8, points) for k in (0, 1)], -1)
        strengths, directions = np.linalg.eigh(slopes.swapaxes(1, 2) @ slopes)
        strengths += 1e-6
        trust = np.clip((strengths / strengths[:, 1:] - 0.06) / 0.2, 0, 1)
        inverse = directions * (trust / strengths)[:, None] @ directions.swapaxes(1, 2)
        steps = 0.9 * inverse @ slopes.swapaxes(1, 2)

        def settle(shifts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """Lucas–Kanade steps that ignore gain, and never slide along an edge."""
            for _ in range(5):
                seen = _cut(second, points + shifts)
                error = patches - seen * (contrasts / _length(seen))
                shifts = shifts + np.clip((steps @ error[..., None])[..., 0], -0.7, 0.7)
            return shifts, _correlation(patches, _cut(second, points + shifts))

        shifts, score = settle(np.zeros(points.shape))
        for i in np.flatnonzero(score < SURE):
            x, y = points[i].tolist()
            shifts[i] = _search(first, second, x, y, self.farthest)
        shifts, score = settle(shifts)

        # A patch that the second photo hides will match something else. That something is usually
        # explained as well by the plane, or is far stronger or fainter than the patch.
        seen = _cut(second, points + shifts)
        taken = _as_good(_correlation(seen, _cut(first, points + shifts)), score)
        alike = np.abs(np.log(_length(seen) / contrasts))[:, 0] < np.log(2.2)
        found = (score >= MATCH) & alike & ~(taken & (np.hypot(*shifts.T) > RADIUS / 2))
        full = transform(np.linalg.inv(self.frame), points)
        matches = transform(np.linalg.inv(self.frame @ self.plane), points + shifts)
        axes = trust[..., None] * directions.swapaxes(1, 2)
        unexplained = 2 * (1 - score).clip(0) * contrasts[:, 0] ** 2
        errors = np.sqrt(unexplained / INDEPENDENT / strengths.mean(1)) / self.zoom
        sigmas = contrasts[:, 0] / (2 * RADIUS + 1)
        return Tracks(full, matches, axes, errors, score, sigmas)[found]


def follow(
    pair: Pair, plane: np.ndarray, where: np.ndarray, zoom: float, count: int
) -> tuple[Tracks, int]:
    """Of about `count` patches in a mask, those that were matched, and how many had texture."""
    where = where.astype(np.uint8)
    both = _Aligned(pair, plane, where, zoom)
    chosen = cv2.warpAffine(where, both.frame[:2], both.first.shape[::-1]) > 0
    usable = chosen & both.shared & textured(both.plain)
    step = max(3, round(np.sqrt(usable.sum() / count)))
    points = np.argwhere(usable[::step, ::step])[:, ::-1] * step
    return both.track(points), len(points)


def follow_again(pair: Pair, plane: np.ndarray, points: np.ndarray, zoom: float) -> Tracks:
    """The patches at some points, each at the smallest shift from a plane that explains it."""
    both = _Aligned(pair, plane, points.astype(np.float32), zoom)
    points = np.rint(transform(both.frame, points)).astype(int)
    return both.track(points[both.shared[points[:, 1], points[:, 0]]])
