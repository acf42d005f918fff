"""The support plane, as the homography that carries the second photo onto the first."""

from dataclasses import dataclass

import cv2
import numpy as np

from rsm.outcome.baseline import floor, travel
from rsm.outcome.marks import Dot, Dots
from rsm.outcome.patches import Tracks, follow, transform
from rsm.outcome.photos import Photo
from rsm.outcome.segment import centroid, distance_to, robust_sigma

FEATURES, RATIO = 2500, 0.8
LEAST_MATCHES = 12  # unrelated pictures give homographies with fewer inliers than this
SECTORS = 12
SIGMAS = 4.0
# With two dots the plane is extrapolated, which magnifies a print's curl. The floor there is a
# share of the dots' own shift: about 7 mm of height from 50 cm.
DOT_FLOOR = 0.014
CENTRE_ERROR, OUTLINE_ERROR = 0.05, 0.06  # px, of a dot's centre and shape; set on renders
# Prior σ of the eight terms in `_basis`. Perspective comes from turning the camera.
PRIOR = np.full(8, 0.2)


@dataclass(frozen=True, eq=False)
class Plane:
    """A fitted plane, and the smallest parallax that can be told from it in the region.

    `cover` is the share of directions around the region in which patches agree with the plane.
    `doubt` is how far the whole region could be lifted unnoticed, if that exceeds `limit`.
    """

    homography: np.ndarray
    source: str
    limit: float
    support: Tracks
    cover: float = 0.0
    score: float = 0.0
    doubt: float = 0.0


def match_features(left: Photo, right: Photo) -> Tracks:
    """Mutual RootSIFT matches that pass the ratio test, in an order that never varies."""
    sift, found = cv2.SIFT.create(FEATURES, contrastThreshold=0.008), []
    for photo in (left, right):
        keys, descriptors = sift.detectAndCompute(photo.grey, None)
        if len(keys) < 2:
            return Tracks.of(np.zeros((0, 2)), np.zeros((0, 2)))
        roots = np.sqrt(descriptors / (descriptors.sum(1, keepdims=True) + 1e-6))
        found.append((np.array([key.pt for key in keys]), roots))
    (here, a), (there, b) = found
    distance = np.maximum(2 - 2 * a @ b.T, 0)
    nearest, two = distance.argmin(1), np.partition(distance, 1, axis=1)
    good = (two[:, 0] < RATIO**2 * two[:, 1]) & (distance.argmin(0)[nearest] == np.arange(len(a)))
    pairs = np.unique(np.hstack([here[good], there[nearest[good]]]), axis=0)
    return Tracks.of(pairs[:, :2], pairs[:, 2:])


def _jacobian(homography: np.ndarray, point: np.ndarray) -> np.ndarray:
    return (transform(homography, point + np.eye(2)) - transform(homography, point)).T


def _plausible(homography: np.ndarray, matches: np.ndarray) -> bool:
    """Two views of one side of a surface neither mirror it nor squash it to a line."""
    jacobian = _jacobian(homography, matches.mean(0))
    long, short = np.linalg.svd(jacobian, compute_uv=False)
    return bool(np.linalg.det(jacobian) > 0 and long < 4 * short and short > 0.1 and long < 10)


def find_planes(tracks: Tracks, tolerance: float, most: int) -> list[tuple[np.ndarray, Tracks]]:
    """Homographies with their inliers, each fitted by MAGSAC to what the earlier ones left."""
    planes = []
    for _ in range(most):
        if len(tracks) < LEAST_MATCHES:
            break
        fit, _ = cv2.findHomography(tracks.matches, tracks.points, cv2.USAC_MAGSAC, tolerance)
        if fit is None or (inliers := tracks.parallax(fit) < tolerance).sum() < LEAST_MATCHES:
            break
        if _plausible(fit, tracks.matches[inliers]):
            planes.append((fit, tracks[inliers]))
        tracks = tracks[~inliers]
    return planes


def _basis(points: np.ndarray, origin: np.ndarray, side: int) -> np.ndarray:
    """The motion, in pixels, of each point under each of a small homography's eight terms."""
    x, y = ((points - origin) / side).T
    zero, one = np.zeros_like(x), np.ones_like(x)
    across = [x, y, one, zero, zero, zero, -x * x, -x * y]
    down = [zero, zero, zero, x, y, one, -x * y, -y * y]
    return side * np.array([across, down]).transpose(2, 0, 1)


def _adjust(
    plane: np.ndarray,
    tracks: Tracks,
    errors: np.ndarray,
    lifted: np.ndarray,
    at: np.ndarray,
    side: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One weighted least-squares step. The `lifted` tracks share a free offset from the plane.

    Returns the plane, that offset, and the covariance of the plane's position at `at`.
    """
    lift = lifted[:, None, None] * -np.eye(2)
    weights = tracks.axes / errors[:, None, None]
    design = weights @ np.concatenate([_basis(tracks.points, at, side), lift], 2)
    design = design.reshape(-1, 10)
    wanted = -np.einsum("nij,nj->ni", weights, tracks.offsets(plane)).ravel()
    covariance = np.linalg.inv(design.T @ design + np.diag(1 / np.append(PRIOR, [side] * 2) ** 2))
    step = covariance @ design.T @ wanted
    frame = np.array([[side, 0, at[0]], [0, side, at[1]], [0, 0, 1]])
    change = frame @ (np.eye(3) + np.append(step[:8], 0).reshape(3, 3)) @ np.linalg.inv(frame)
    return change @ plane, step[8:], side**2 * covariance[np.ix_([2, 5], [2, 5])]


def zoom_for(region: np.ndarray, plane: np.ndarray) -> float:
    """How far to shrink the photos, so that patches suit the region and the blurrier photo."""
    stretch = np.sqrt(abs(np.linalg.det(_jacobian(np.linalg.inv(plane), centroid(region)))))
    return float(np.clip(min(140 / np.sqrt(region.sum()), 1.25 * stretch), 0.3, 1))


def planes_around(
    left: Photo, right: Photo, region: np.ndarray, seeds: list[tuple[np.ndarray, Tracks]]
) -> list[Plane]:
    """The planes that a ring around the region agrees with, best first. The region has no say.

    A plane scores by the directions in which it has support, so a sparse table that surrounds
    the region beats a richly textured book on one side of it.
    """
    away, middle, tolerance = distance_to(region), centroid(region), 0.6 * floor(left)
    width = max(0.6 * np.sqrt(region.sum()), 0.07 * left.side)
    start = max(seeds, key=lambda seed: (1 / (1 + seed[1].sample(away) / width) ** 3).sum())[0]
    zoom = zoom_for(region, start)
    for reach in (width, 2.5 * width):
        ring, _ = follow(
            left.grey, right.grey, start, (away > 5 / zoom) & (away < reach), zoom, 260
        )
        if len(ring) >= 40:
            break
    corners = ring[np.linalg.norm(ring.axes[:, 0], axis=1) > 0.5]
    sector = (np.arctan2(*(ring.points - middle).T) / (2 * np.pi) % 1 * SECTORS).astype(
        int
    ) % SECTORS
    nearness = 1 / (1 + ring.sample(away) / width)

    planes = []
    for homography, inliers in seeds + find_planes(corners, tolerance, 3):
        tracks = ring + inliers
        # Far features steady the fit, but count for less: lenses and tables bend.
        base = 0.3 * tolerance * np.append(np.ones(len(ring)), 2 + inliers.sample(away) / width)
        for width_of_loss in (1.5, 1.0, 0.7, 0.7):
            errors = base * (1 + (tracks.parallax(homography) / (width_of_loss * tolerance)) ** 2)
            homography, _, spread = _adjust(
                homography, tracks, errors, np.zeros(len(tracks)), middle, left.side
            )
        misfit = ring.parallax(homography)
        agrees = misfit < tolerance
        if agrees.sum() < LEAST_MATCHES or not _plausible(homography, ring.matches[agrees]):
            continue
        votes = np.bincount(
            sector, nearness * np.clip(1 - (misfit / tolerance) ** 2, 0, 1), SECTORS
        )
        noise = robust_sigma(misfit[misfit < 2 * tolerance]) / 1.5
        limit = max(floor(left), SIGMAS * float(np.sqrt(noise**2 + np.trace(spread))))
        cover = float((np.bincount(sector[agrees], minlength=SECTORS) >= 2).mean())
        planes.append(
            Plane(homography, "texture", limit, ring[agrees], cover, np.sqrt(votes).sum())
        )
    return sorted(planes, key=lambda plane: -plane.score)


def through_dots(here: Dots, there: Dots) -> np.ndarray:
    """The shift, turn and scale that carry the second photo's dots onto the first's."""
    (a, b), (c, d) = ([complex(*dot.centre) for dot in pair] for pair in (here, there))
    gain = (b - a) / (d - c)
    shift = a - gain * c
    return np.array(
        [[gain.real, -gain.imag, shift.real], [gain.imag, gain.real, shift.imag], [0, 0, 1]]
    )


def _outline(here: Dot, there: Dot, plane: np.ndarray) -> Tracks:
    """A dot's outline as tracks. Its size is left out, because blur changes it."""
    angles = np.arange(8) * np.pi / 4
    normals = np.column_stack([np.cos(angles), np.sin(angles)])
    jacobian = _jacobian(plane, there.centre)
    gain = here.radius / there.radius / np.sqrt(abs(np.linalg.det(jacobian)))
    matches = there.centre + gain * (there.extremes(normals @ jacobian) - there.centre)
    return Tracks(here.extremes(normals), matches, np.stack([0 * normals, normals], 1), np.zeros(8))


def _scatter(tracks: Tracks, plane: np.ndarray, at: np.ndarray, side: int) -> np.ndarray:
    """The error of each patch of a region, judged by the plane that fits that region alone."""
    errors = np.ones(len(tracks))
    for _ in range(8):
        plane = _adjust(plane, tracks, errors, 0 * errors, at, side)[0]
        misfit = tracks.parallax(plane)
        noise = max(robust_sigma(misfit), 0.05)
        errors = noise * (1 + (misfit / (2 * noise)) ** 2)
    # Patches overlap, so their errors do not average out; a region with relief says little.
    return 2 * errors * (1 + (noise / 0.4) ** 2)


def plane_of_dots(left: Photo, right: Photo, region: np.ndarray, here: Dots, there: Dots) -> Plane:
    """The plane through two dots, which fix only four of a homography's eight terms.

    A tilted or turned camera makes the other four matter. They come from how the dots' outlines
    and the region *deform*. How far the region *moves* is left free, so it cannot drag the plane
    up to itself.
    """
    start = plane = through_dots(here, there)
    middle = centroid(region)
    centres = Tracks.of(*(np.array([dot.centre for dot in pair]) for pair in (here, there)))
    inside, scatter, zoom = centres[np.zeros(2, bool)], np.zeros(0), zoom_for(region, plane)
    for count in (0, 50, 110):
        if count:
            inside, _ = follow(left.grey, right.grey, start, region, zoom, count)
            scatter = _scatter(inside, start, middle, left.side)
        errors = np.concatenate([[CENTRE_ERROR] * 2, [OUTLINE_ERROR] * 16, scatter])
        lifted = np.arange(len(errors)) >= 18
        for _ in range(4):
            rims = (_outline(a, b, plane) for a, b in zip(here, there, strict=True))
            tracks = sum(rims, centres) + inside
            plane, offset, spread = _adjust(plane, tracks, errors, lifted, middle, left.side)
        start = np.array([[1, 0, -offset[0]], [0, 1, -offset[1]], [0, 0, 1]]) @ plane
    limit = max(floor(left), DOT_FLOOR * float(np.hypot(*travel(left, right, centres).mean(0))))
    doubt = max(limit, 2 * float(np.sqrt(np.linalg.eigvalsh(spread)[1])))
    if np.hypot(*offset) < doubt:  # no lift to speak of, so only relief can still show
        plane, limit = _adjust(plane, tracks, errors, 0 * lifted, middle, left.side)[0], floor(left)
    return Plane(plane, "dots", limit, centres, doubt=doubt)
