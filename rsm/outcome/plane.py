"""The support plane, as the homography that carries the second photo onto the first."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from rsm.outcome.marks import Dot, Dots, centres_of, through_dots
from rsm.outcome.patches import NO_TRACKS, Tracks, follow, jacobian, similarity
from rsm.outcome.photos import Pair
from rsm.outcome.segment import centroid, distance_to, robust_sigma

LEAST_MATCHES = 12  # unrelated pictures give homographies with fewer inliers than this
SECTORS = 12
SIGMAS = 4.0
# With two dots the plane is extrapolated, which magnifies a print's curl. The floor there is a
# share of the dots' own shift: about 7 mm of height from 50 cm.
DOT_FLOOR = 0.014
CENTRE_ERROR, OUTLINE_ERROR = 0.05, 0.06  # px, of a dot's centre and shape; set on renders
UNEVEN = 0.25  # of the blur that was added to one photo may still differ, and bend a dot's outline
BLURRED = 1.3  # px (σ) of added blur, past which the outline of a dot misleads
SMEAR = 0.45  # of such a blur: how far it can make a flat region seem to leave the plane
PRIOR = 0.2  # the σ of each of a small homography's terms. Perspective comes from a turned camera

Seed = tuple[np.ndarray, Tracks]  # a rough homography, and the features that lie on it


@dataclass(frozen=True, eq=False)
class Plane:
    """A fitted plane, and the smallest parallax that can be told from it in the region.

    `support` holds the patches around the region that lie on it, and `extent` points all over it.
    `cover` is the share of directions around the region in which patches agree with the plane.
    `doubt` is how far the whole region could be lifted unnoticed, if that exceeds `limit`.
    Then the plane may be drawn `through` the region, and part of an object may lie below it.
    """

    homography: np.ndarray
    source: str
    limit: float
    support: Tracks
    extent: np.ndarray
    cover: float = 0.0
    score: float = 0.0
    doubt: float = 0.0
    through: bool = False


def _plausible(homography: np.ndarray, matches: np.ndarray) -> bool:
    """Two views of one side of a surface neither mirror it nor squash it to a line."""
    local = jacobian(homography, matches.mean(0))
    long, short = np.linalg.svd(local, compute_uv=False)
    return bool(np.linalg.det(local) > 0 and long < 4 * short and short > 0.1 and long < 10)


def find_planes(tracks: Tracks, tolerance: float, most: int) -> list[Seed]:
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


def _adjust(
    plane: np.ndarray, tracks: Tracks, errors: np.ndarray, frame: np.ndarray, lifted: int = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One weighted least-squares step. The last `lifted` tracks share a free offset from the plane.

    The step is a small homography in `frame`, whose origin is the region and whose unit is the
    picture's side. Returns the plane, that offset, and the covariance of the plane at the origin.
    """
    side = frame[0, 0]
    x, y = ((tracks.points - frame[:2, 2]) / side).T
    zero, one = np.zeros_like(x), np.ones_like(x)
    lift = (np.arange(len(x)) >= len(x) - lifted) / -side
    # How each of the homography's eight terms, and the offset's two, moves each point.
    across = [x, y, one, zero, zero, zero, -x * x, -x * y, lift, zero]
    down = [zero, zero, zero, x, y, one, -x * y, -y * y, zero, lift]
    motion = side * np.array([across, down]).transpose(2, 0, 1)
    design = (tracks.axes @ motion / errors[:, None, None]).reshape(-1, 10)
    wanted = -tracks.vouched(tracks.offsets(plane)) / errors[:, None]
    prior = np.array([PRIOR] * 8 + [side] * 2)
    covariance = np.linalg.inv(design.T @ design + np.diag(1 / prior**2))
    step = covariance @ design.T @ wanted.ravel()
    change = np.eye(3) + np.append(step[:8], 0).reshape(3, 3)
    spread = side**2 * covariance[np.ix_([2, 5], [2, 5])]
    return frame @ change @ np.linalg.inv(frame) @ plane, step[8:], spread


def zoom_for(region: np.ndarray, plane: np.ndarray, blur: float) -> float:
    """How far to shrink the photos, so that patches suit the region and the blurrier photo."""
    stretch = np.sqrt(abs(np.linalg.det(jacobian(np.linalg.inv(plane), centroid(region)))))
    zoom = min(140 / np.sqrt(region.sum()), 1.25 * stretch, 1.8 / max(blur, 1))
    return float(np.clip(zoom, 0.3, 1))


def planes_around(pair: Pair, region: np.ndarray, seeds: list[Seed]) -> list[Plane]:
    """The planes that a ring around the region agrees with, best first. The region has no say.

    A plane scores by the directions in which it has support, so a sparse table that surrounds
    the region beats a richly textured book on one side of it.
    """
    floor, side = pair.left.floor, pair.left.side
    tolerance = 0.6 * floor
    away, middle = distance_to(region), centroid(region)
    frame = similarity(side, middle)
    width = max(0.6 * np.sqrt(region.sum()), 0.07 * side)

    def nearness(tracks: Tracks) -> np.ndarray:
        return 1 / (1 + tracks.sample(away) / width)

    start, _ = max(seeds, key=lambda seed: (nearness(seed[1]) ** 3).sum())
    zoom = zoom_for(region, start, pair.blur)
    for reach in (width, 2.5 * width):
        ring, _ = follow(pair, start, (away > 5 / zoom) & (away < reach), zoom, 260)
        if len(ring) >= 40:
            break
    corners = ring[np.linalg.norm(ring.axes[:, 0], axis=1) > 0.5]
    bearing = np.arctan2(*(ring.points - middle).T) / (2 * np.pi) % 1
    sector = (bearing * SECTORS).astype(int) % SECTORS

    planes = []
    for fit, inliers in seeds + find_planes(corners, tolerance, 3):
        tracks = ring + inliers
        # Far features steady the fit, but count for less: lenses and tables bend.
        base = 0.3 * tolerance * np.append(np.ones(len(ring)), 1 + 1 / nearness(inliers))
        for width_of_loss in (1.5, 1.0, 0.7, 0.7):
            errors = base * (1 + (tracks.parallax(fit) / (width_of_loss * tolerance)) ** 2)
            fit, _, spread = _adjust(fit, tracks, errors, frame)
        misfit = ring.parallax(fit)
        agrees = misfit < tolerance
        if agrees.sum() < LEAST_MATCHES or not _plausible(fit, ring.matches[agrees]):
            continue
        votes = nearness(ring) * np.clip(1 - (misfit / tolerance) ** 2, 0, 1)
        score = np.sqrt(np.bincount(sector, votes, SECTORS)).sum()
        cover = (np.bincount(sector[agrees], minlength=SECTORS) >= 2).mean()
        noise = robust_sigma(misfit[misfit < 2 * tolerance]) / 1.5
        limit = max(floor, SIGMAS * float(np.sqrt(noise**2 + np.trace(spread))))
        planes.append(Plane(fit, "texture", limit, ring[agrees], inliers.points, cover, score))
    return sorted(planes, key=lambda plane: -plane.score)


def _outline(here: Dot, there: Dot, plane: np.ndarray) -> Tracks:
    """A dot's outline as tracks. Its size is left out, because blur changes it."""
    angles = np.arange(8) * np.pi / 4
    normals = np.column_stack([np.cos(angles), np.sin(angles)])
    local = jacobian(plane, there.centre)
    gain = here.radius / there.radius / np.sqrt(abs(np.linalg.det(local)))
    matches = there.centre + gain * (there.extremes(normals @ local) - there.centre)
    tracks = Tracks.of(here.extremes(normals), matches)
    return replace(tracks, axes=np.stack([0 * normals, normals], 1))


def own_plane(tracks: Tracks, plane: np.ndarray, frame: np.ndarray) -> tuple[np.ndarray, ...]:
    """The plane that fits a region alone, and the error of each patch as judged by that."""
    errors = np.ones(len(tracks))
    for _ in range(8):
        plane = _adjust(plane, tracks, errors, frame)[0]
        misfit = tracks.parallax(plane)
        noise = max(robust_sigma(misfit), 0.05)
        errors = noise * (1 + (misfit / (2 * noise)) ** 2)
    # Patches overlap, so their errors do not average out; a region with relief says little.
    return plane, 2 * errors * (1 + (noise / 0.4) ** 2)


def plane_of_dots(pair: Pair, region: np.ndarray, here: Dots, there: Dots) -> Plane:
    """The plane through two dots, which fix only four of a homography's eight terms.

    A tilted or turned camera makes the other four matter. They come from how the dots' outlines
    and the region *deform*. How far the region *moves* is left free, so it cannot drag the plane
    up to itself.
    """
    left, _, blur = pair
    start = plane = through_dots(here, there)
    frame = similarity(left.side, centroid(region))
    zoom = zoom_for(region, plane, blur)
    centres = Tracks.of(centres_of(here), centres_of(there))
    outline_error = OUTLINE_ERROR + UNEVEN * blur**2 / here[0].radius
    inside, scatter = NO_TRACKS, np.zeros(0)
    for count in (0, 50, 110):
        if count:
            inside, _ = follow(pair, start, region, zoom, count)
            _, scatter = own_plane(inside, start, frame)
        errors = np.concatenate([[CENTRE_ERROR] * 2, [outline_error] * 16, scatter])
        for _ in range(4):
            rims = _outline(here[0], there[0], plane) + _outline(here[1], there[1], plane)
            tracks = centres + rims + inside
            plane, offset, spread = _adjust(plane, tracks, errors, frame, lifted=len(inside))
        start = similarity(1, -offset) @ plane
    shift = pair.travel(centres.points, centres.matches).mean(0)
    limit = max(left.floor, DOT_FLOOR * float(np.hypot(*shift)))
    doubt = max(limit, 2 * float(np.sqrt(np.linalg.eigvalsh(spread)[1])))
    unlifted = bool(np.hypot(*offset) < doubt)
    if unlifted:  # only relief can still show
        plane = _adjust(plane, tracks, errors, frame)[0]
        limit = left.floor
    # Blurred dots hide the table's tilt. The region then sets it, which a solid does badly.
    through = unlifted or blur > BLURRED
    if blur > BLURRED:  # a plane that was fitted through the region errs less there
        limit += SMEAR * blur * (0.5 if unlifted else 1)
    extent = left.centre * (1 + 0.5 * np.array([(-1, 0), (1, 0), (0, -1), (0, 1)]))
    return Plane(plane, "dots", limit, centres, extent, doubt=doubt, through=through)
