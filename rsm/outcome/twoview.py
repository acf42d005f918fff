"""Real or printed? Whether a region stands off the surface around it, judged from two photos."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from rsm.errors import InputError
from rsm.outcome import marks
from rsm.outcome.evening import even
from rsm.outcome.judge import judge
from rsm.outcome.patches import NO_TRACKS, Tracks, match_features, similarity, textured, transform
from rsm.outcome.photos import Pair, Photo, Source, load_mask, load_photo
from rsm.outcome.plane import BLURRED, Seed, find_planes, plane_of_dots, planes_around
from rsm.outcome.reports import PairReport, cannot_tell
from rsm.outcome.segment import distance_to, foreground, main_object, morph

GOOD_COVER, LEAST_COVER = 0.7, 0.33
RIVAL = 0.7  # a plane with this share of the best one's score may be the support too
PLAIN = 0.1  # a picture with texture in less of it than this has only its dots to go by
WITH_PARALLAX = 0.5  # of the usual baseline is enough for RAISED
DOT_MARGIN = 1.3  # a plane extrapolated from two dots must defy a mere turn by this many floors
SMEARED = 4.6  # px (σ): two dots cannot even out a wider blur, and what is left looks like relief
VAGUE = 3  # limits: if blur leaves the plane in more doubt than this, FLAT would mean little
PLENTY, CLEAR_BASELINE = 60, 2.5  # matches and floors, with which half-size features are enough
STEPS, LONGEST_STEP = 10, 0.3  # of the fit of a turn; the second in radians


def check_pair(
    left: Source | Photo,
    right: Source | Photo,
    roi: Sequence[float] | None = None,
    mask: Source | None = None,
    allow_flat_top: bool = False,
) -> PairReport:
    """Tell a standing object from a flat picture of one, with two photos from different spots.

    Parameters
    ----------
    left, right
        Image files or RGB arrays. The camera may have moved either way.
    roi, mask
        Where the object is in `left`: a box (x, y, width, height), or an image that is bright on
        the object. With neither, the object is found.
    allow_flat_top
        Call a region `RAISED` even if all of it lies at one height, as a book does from above.
        A print on a box then passes too, and so may one that was moved between the photos.
    """
    if roi is not None and mask is not None:
        raise InputError("give a region or a mask, not both")
    pair = Pair(load_photo(left), load_photo(right))
    if roi is None:
        region = find_object(pair) if mask is None else load_mask(mask, pair.left)
        return check_region(pair, region, allow_flat_top)
    report = check_region(pair, pair.left.region(roi), allow_flat_top)
    x, y, w, h = map(round, roi)
    return replace(report, roi=(x, y, w, h))


def find_object(pair: Pair) -> np.ndarray:
    """What stands out from the table; on a busy surface, what stands out from its motion."""
    everything = foreground(pair.left.pixels, marks.dot_mask(pair.left))
    found = main_object(everything)
    clear = found.sum() > 0.6 * everything.sum() and found.mean() < 0.3
    if not clear and (planes := find_planes(match_features(pair, halve=False), pair.left.floor, 1)):
        moving = _unexplained(pair, planes[0][0])
        return moving if moving.any() else found
    return found


def _unexplained(pair: Pair, plane: np.ndarray) -> np.ndarray:
    """The largest area that the plane fails to carry from one photo to the other."""
    left, right, _ = pair
    size, unit = left.grey.shape[::-1], left.side / 400
    first = left.grey.astype(np.float32)
    second = cv2.warpPerspective(right.grey.astype(np.float32), plane, size, borderValue=(np.nan,))
    shared = morph(np.isfinite(second), cv2.MORPH_ERODE, 4 * unit)
    if not shared.any():
        return shared
    gain = np.median(first[shared]) / max(np.median(second[shared]), 1)
    gap = cv2.GaussianBlur(np.where(shared, first - gain * second, 0), (0, 0), unit)
    gap = cv2.GaussianBlur(np.abs(gap), (0, 0), 2 * unit)
    odd = shared & (gap > max(6, 3.5 * np.median(gap[shared])))
    return main_object(morph(odd, cv2.MORPH_CLOSE, 6 * unit))


def check_region(pair: Pair, region: np.ndarray, allow_flat_top: bool = False) -> PairReport:
    """The verdict on a working mask, which may be empty."""
    dots = marks.match_dots(pair)
    if dots and textured(pair.left.grey.astype(np.float32))[~region].mean() < PLAIN:
        return _by_dots(pair, region, dots, allow_flat_top)
    seeds, baseline = _surfaces(pair, region)
    planes = []
    if seeds and region.any():
        evened = even(pair, seeds[0][0], np.ones_like(region))
        planes = planes_around(evened, region, seeds)
    cover = planes[0].cover if planes else 0
    if dots and cover < GOOD_COVER:
        return _by_dots(pair, region, dots, allow_flat_top)
    if baseline < WITH_PARALLAX:
        return cannot_tell("no-baseline")
    if not region.any():
        source = "texture" if seeds else None
        return PairReport("no-object", "Nothing stands out from the surface.", plane=source)
    if cover < LEAST_COVER:
        return cannot_tell("no-plane")
    best, *rivals = planes
    report = judge(evened, region, best, allow_flat_top)
    if report.verdict in ("RAISED", "detect-fail"):
        # Where two surfaces meet around a region, lying on either of them is lying flat.
        for rival in rivals:
            distinct = np.mean(rival.support.parallax(best.homography) > rival.limit) > 0.5
            if distinct and rival.score >= RIVAL * best.score:
                other = judge(evened, region, rival, allow_flat_top)
                if other.verdict == "FLAT":
                    return _given(baseline, other)
    return _given(baseline, report)


def _surfaces(pair: Pair, region: np.ndarray) -> tuple[list[Seed], float]:
    """The planes that the features outside the region lie on, and the baseline they show."""
    for halve in (True, False):
        features = match_features(pair, halve=halve)
        if region.any():
            features = features[features.sample(distance_to(region)) > 3]
        seeds = find_planes(features, pair.left.floor, 5)
        background = sum((tracks for _, tracks in seeds), NO_TRACKS)
        baseline = _baseline(pair, background) if seeds else np.inf
        if len(background) >= PLENTY and baseline >= CLEAR_BASELINE:
            break
    return seeds, baseline


def _by_dots(
    pair: Pair, region: np.ndarray, dots: tuple[marks.Dots, marks.Dots], allow_flat_top: bool
) -> PairReport:
    left = pair.left
    here, there = dots
    if np.abs(pair.travel(marks.centres_of(here), marks.centres_of(there))).max() < left.floor / 4:
        return cannot_tell("no-baseline")
    to_dots = distance_to(marks.dot_mask(left))
    region = region & (to_dots > 0.01 * left.side)
    if not region.any():
        return PairReport("no-object", "Nothing but the two dots is on the table.", plane="dots")
    smeared = marks.blur_between(pair, here, there) > SMEARED
    evened = even(pair, marks.through_dots(here, there), to_dots < 0.04 * left.side)
    blurred = evened.blur > BLURRED
    here = _again(evened.left, here, blurred)
    there = _again(evened.right, there, blurred)
    plane = plane_of_dots(evened, region, here, there)
    report = judge(evened, region, plane, allow_flat_top)
    vague = blurred and plane.doubt > VAGUE * plane.limit
    too_blurred = vague if report.verdict == "FLAT" else smeared
    if too_blurred:
        return cannot_tell("blurred", report)
    grid = left.centre * (1 + np.mgrid[-0.9:0.9:7j, -0.9:0.9:7j].reshape(2, -1).T)
    table = Tracks.of(grid, transform(np.linalg.inv(plane.homography), grid))
    return _given(_baseline(pair, table) / DOT_MARGIN, report)


def _again(photo: Photo, dots: marks.Dots, blurred: bool) -> marks.Dots:
    """The same dots in the same order, measured anew in an evened photo if they still show."""
    found = (marks.find_dots(photo, blurred) if blurred else marks.find_dots(photo)) or dots
    for order in (found, found[::-1]):
        gaps = marks.centres_of(order) - marks.centres_of(dots)
        if np.hypot(*gaps.T).max() < dots[0].radius:
            return order
    return dots


def _given(baseline: float, report: PairReport) -> PairReport:
    """A report, if the baseline supports it. Parallax is itself a sign that the camera moved."""
    enough = baseline >= (WITH_PARALLAX if report.verdict == "RAISED" else 1)
    return report if enough else cannot_tell("no-baseline")


def _baseline(pair: Pair, background: Tracks) -> float:
    """By how many floors a quarter of the background defies the best turn and zoom, K₁ R K₂⁻¹.

    Turning or zooming from one spot shifts the picture and proves nothing. A still camera never
    has a baseline, whatever else moves in front of it.
    """
    left, right, _ = pair
    if np.median(np.hypot(*pair.travel(background.points, background.matches).T)) < left.floor:
        return 0.0
    tracks = background[:: 1 + len(background) // 300]
    here, there = ((p - p.mean(0)) @ (1, 1j) for p in (tracks.points, tracks.matches))
    gain = np.vdot(there, here) / np.vdot(there, there)

    def misfit(terms: np.ndarray) -> np.ndarray:
        """The terms are a turn about three axes, the lens, and the log of the zoom."""
        focal = terms[3] * left.side
        first = similarity(focal, left.centre)
        second = similarity(focal * np.exp(terms[4]), right.centre)
        return tracks.offsets(first @ cv2.Rodrigues(terms[:3])[0] @ np.linalg.inv(second)).ravel()

    # Robust Gauss–Newton steps. SciPy's solver takes longer to import than a whole check to run.
    lenses = left.lenses / left.side
    terms = np.array([0, 0, np.angle(gain), lenses.mean(), -np.log(abs(gain) + 1e-9)])
    for step in range(STEPS):
        gaps = misfit(terms)
        weights = (1 + gaps**2) ** -0.25
        slopes = np.array([misfit(terms + nudge) - gaps for nudge in 1e-6 * np.eye(5)]) / 1e-6
        slopes, gaps = (slopes * weights).T, gaps * weights
        # The lens is held at first, and always within its bounds. The other terms then follow.
        wanted = terms[3] + np.linalg.lstsq(slopes, -gaps, rcond=None)[0][3]
        held = 0 if step < 2 else wanted.clip(*lenses) - terms[3]
        rest = np.linalg.lstsq(np.delete(slopes, 3, 1), -gaps - held * slopes[:, 3], rcond=None)
        change = np.insert(rest[0], 3, held)
        terms += change / max(1, abs(change).max() / LONGEST_STEP)
    return float(np.quantile(np.hypot(*misfit(terms).reshape(-1, 2).T), 0.75) / left.floor)
