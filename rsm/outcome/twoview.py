"""Real or printed? Whether a region stands off the surface around it, judged from two photos."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, reduce
from operator import add
from typing import Any

import cv2
import numpy as np

from rsm.errors import InputError
from rsm.outcome.baseline import baseline_of, floor, lies_behind, travel
from rsm.outcome.marks import Dots, dot_mask, find_dots
from rsm.outcome.patches import RADIUS, Tracks, follow, textured, transform
from rsm.outcome.photos import Box, Photo, Source, load_mask, load_photo
from rsm.outcome.plane import (
    Plane,
    find_planes,
    match_features,
    plane_of_dots,
    planes_around,
    through_dots,
    zoom_for,
)
from rsm.outcome.segment import centroid, distance_to, foreground, main_object, morph

# Of the matched patches must lie off the plane. Between dots nothing but the object is in view.
RAISED_SHARE, LEAST_PATCHES = {"texture": 0.15, "dots": 0.05}, 5
FLAT_SHARE = 0.5  # of the textured patches must be found on the plane
GOOD_COVER, LEAST_COVER = 0.7, 0.33
RIVAL = 0.7  # a plane with this share of the best one's score may be the support too
PLAIN = 0.1  # a picture with texture in less of it than this has only its dots to go by
WITH_PARALLAX = 0.5  # of the usual baseline is enough for RAISED
DOT_MARGIN = 1.3  # a plane extrapolated from two dots must defy a mere turn by this many floors

NO_BASELINE = (
    "The photos show no baseline: the camera only turned or zoomed, or moved too little to tell. "
    "Retake the second photo after sliding the camera about 10 cm sideways, without turning it."
)
NO_PLANE = (
    "No surface around the object could be matched between the photos. Retake both of the same "
    "scene, about 10 cm apart; on a plain table, put two black dots beside the object."
)
UNMATCHED = (
    "Too little of the region was found again in the second photo. Retake both with the object "
    "in full view and in focus, away from glare, and with the camera moved less."
)
BEHIND = (
    "The region lies behind what surrounds it, so that is not its support. Retake both photos "
    "with more of the table showing around the object, or with two black dots beside it."
)


@dataclass(frozen=True)
class PairReport:
    """A verdict, `RAISED`, `FLAT`, `no-object` or `detect-fail`, and what it rests on.

    Lengths are pixels of the upright, full-size first photo. `parallax` is the length of
    `object_shift` minus `plane_shift`, and `detectable` the least that would have read RAISED.
    """

    verdict: str
    reason: str
    roi: Box | None = None
    plane: str | None = None
    plane_shift: tuple[float, float] | None = None
    object_shift: tuple[float, float] | None = None
    parallax: float | None = None
    detectable: float | None = None
    on_plane: tuple[tuple[int, int], ...] = ()
    off_plane: tuple[tuple[int, int], ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """The report for JSON, with the patches counted instead of listed."""
        return asdict(self) | {"on_plane": len(self.on_plane), "off_plane": len(self.off_plane)}


def _off_plane(tracks: Tracks, plane: Plane, zoom: float) -> np.ndarray:
    """Patches beyond the limit with two like them nearby. Mismatches scatter; objects don't."""
    offsets = tracks.offsets(plane.homography)
    beyond = tracks.parallax(plane.homography) > plane.limit + 2 * tracks.errors
    apart = np.linalg.norm(tracks.points[:, None] - tracks.points, axis=2)
    spacing = np.median(np.sort(apart, 1)[:, 1]) if len(tracks) > 1 else 0
    near = apart < max(2 * RADIUS / zoom, 2.3 * spacing)
    differ = np.linalg.norm(offsets[:, None] - offsets, axis=2)
    alike = differ < 0.4 * np.hypot(*offsets.T)[:, None]
    return beyond & ((near & alike & beyond).sum(1) >= 3)


def _common_offset(tracks: Tracks, plane: np.ndarray) -> np.ndarray:
    """The one offset that best fits the patches, each in the directions that it can vouch for."""
    offsets, common = tracks.offsets(plane), np.median(tracks.offsets(plane), 0)
    for _ in range(5):
        misfit = np.linalg.norm(np.einsum("nij,nj->ni", tracks.axes, offsets - common), axis=1)
        weights = tracks.axes.transpose(0, 2, 1) @ tracks.axes / (0.3 + misfit)[:, None, None]
        pull = np.einsum("nij,nj->i", weights, offsets - common)
        common = common + np.linalg.solve(weights.sum(0) + 0.1 * np.eye(2), pull)
    return common


def _judge(left: Photo, right: Photo, region: np.ndarray, plane: Plane) -> PairReport:
    """Measure the region against one plane. Faint texture gets a second try with larger patches."""
    homography, middle = plane.homography, centroid(region)

    def shift(offset: np.ndarray) -> tuple[float, float]:
        track = Tracks.of(middle[None], transform(np.linalg.inv(homography), middle + offset)[None])
        x, y = travel(left, right, track)[0] * left.scale
        return round(float(x), 2), round(float(y), 2)

    def places(tracks: Tracks) -> tuple[tuple[int, int], ...]:
        return tuple((round(x), round(y)) for x, y in tracks.points * left.scale)

    report = PairReport(
        "detect-fail", UNMATCHED, left.box(region), plane.source, shift(np.zeros(2))
    )
    detectable = round(max(plane.limit, plane.doubt) * left.scale, 2)
    report, most_tried = replace(report, detectable=detectable), 0
    for zoom in zoom_for(region, homography) * np.array([1, 0.5]):
        tracks, tried = follow(left.grey, right.grey, homography, region, zoom, 180)
        most_tried = max(most_tried, tried)
        if len(tracks) < LEAST_PATCHES:
            continue
        parallax, off = tracks.parallax(homography), _off_plane(tracks, plane, zoom)
        on = parallax <= plane.limit + 2 * tracks.errors
        raised = off.sum() >= max(LEAST_PATCHES, RAISED_SHARE[plane.source] * (off | on).sum())
        if not raised and on.sum() < max(LEAST_PATCHES, FLAT_SHARE * tried):
            continue
        highest = off & (parallax >= np.median(parallax[off])) if raised else on
        offset = _common_offset(tracks[highest], homography)
        if (
            raised
            and plane.source == "texture"
            and lies_behind(left, right, homography, middle, offset)
        ):
            return replace(report, reason=BEHIND)
        assert report.plane_shift
        gap = round(float(np.hypot(*np.subtract(shift(offset), report.plane_shift))), 2)
        finding = "stands off its support" if raised else "moves with its support"
        return replace(
            report,
            verdict="RAISED" if raised else "FLAT",
            reason=f"The region {finding}: its parallax is {gap:.1f} px, "
            f"and {report.detectable:.1f} px or more can be detected.",
            object_shift=shift(offset),
            parallax=gap,
            on_plane=places(tracks[on]),
            off_plane=places(tracks[off]),
        )
    seen = transform(np.linalg.inv(homography), middle) - right.centre
    if most_tried < LEAST_PATCHES and (np.abs(seen) < right.centre - 2 * RADIUS).all():
        return replace(
            report, verdict="no-object", reason="The region is blank: no outline or texture."
        )
    return report


def _given(baseline: float, report: PairReport) -> PairReport:
    """A report, if the baseline supports it. Parallax is itself a sign that the camera moved."""
    enough = baseline >= (WITH_PARALLAX if report.verdict == "RAISED" else 1)
    return report if enough else PairReport("detect-fail", NO_BASELINE)


def _unexplained(left: Photo, right: Photo, plane: np.ndarray) -> np.ndarray:
    """The largest area that the plane fails to carry from one photo to the other."""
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


class Pair:
    """Two photos, and what is found in them once for all the regions that are checked."""

    def __init__(self, left: Photo, right: Photo) -> None:
        self.left, self.right = left, right

    @cached_property
    def features(self) -> Tracks:
        return match_features(self.left, self.right)

    @cached_property
    def dots(self) -> tuple[Dots, Dots] | None:
        """The dots of both photos in one order, though a phone may store one photo upside down."""
        if not ((here := find_dots(self.left)) and (there := find_dots(self.right))):
            return None
        first, second = (
            main_object(foreground(photo.pixels[::3, ::3], dot_mask(photo, dots)[::3, ::3]))
            for photo, dots in ((self.left, here), (self.right, there))
        )

        def cost(order: Dots) -> float:
            plane = through_dots(here, order)
            turn = 0.05 * self.left.side * abs(np.arctan2(plane[1, 0], plane[0, 0]))
            if not (first.any() and second.any()):
                return turn
            return turn + np.hypot(*(transform(plane, 3 * centroid(second)) - 3 * centroid(first)))

        return here, min(there, there[::-1], key=cost)

    def find_object(self) -> np.ndarray:
        """What stands out from the table; on a busy surface, what stands out from its motion."""
        everything = foreground(self.left.pixels, dot_mask(self.left, find_dots(self.left)))
        found = main_object(everything)
        clear = found.sum() > 0.6 * everything.sum() and found.mean() < 0.3
        if not clear and (planes := find_planes(self.features, floor(self.left), 1)):
            moving = _unexplained(self.left, self.right, planes[0][0])
            return moving if moving.any() else found
        return found

    def check(self, region: np.ndarray) -> PairReport:
        """The verdict on a working mask, which may be empty."""
        left, right = self.left, self.right
        if self.dots and textured(left.grey.astype(np.float32))[~region].mean() < PLAIN:
            return self._by_dots(region, *self.dots)
        features = self.features
        if region.any():
            features = features[features.sample(distance_to(region)) > 3]
        seeds = find_planes(features, floor(left), 5)
        planes = planes_around(left, right, region, seeds) if seeds and region.any() else []
        if self.dots and not (planes and planes[0].cover >= GOOD_COVER):
            return self._by_dots(region, *self.dots)
        baseline = baseline_of(left, right, reduce(add, (t for _, t in seeds))) if seeds else np.inf
        if baseline < WITH_PARALLAX:
            return PairReport("detect-fail", NO_BASELINE)
        if not region.any():
            source = "texture" if seeds else None
            return PairReport("no-object", "Nothing stands out from the surface.", plane=source)
        if not planes or planes[0].cover < LEAST_COVER:
            return PairReport("detect-fail", NO_PLANE)
        report = _judge(left, right, region, planes[0])
        if report.verdict in ("RAISED", "detect-fail"):
            # Where two surfaces meet around a region, lying on either of them is lying flat.
            for rival in planes[1:]:
                distinct = np.mean(rival.support.parallax(planes[0].homography) > rival.limit) > 0.5
                if distinct and rival.score >= RIVAL * planes[0].score:
                    other = _judge(left, right, region, rival)
                    if other.verdict == "FLAT":
                        return _given(baseline, other)
        return _given(baseline, report)

    def _by_dots(self, region: np.ndarray, here: Dots, there: Dots) -> PairReport:
        left, right = self.left, self.right
        centres = Tracks.of(*(np.array([dot.centre for dot in pair]) for pair in (here, there)))
        if np.abs(travel(left, right, centres)).max() < floor(left) / 4:
            return PairReport("detect-fail", NO_BASELINE)
        if not region.any():
            return PairReport(
                "no-object", "Nothing but the two dots is on the table.", plane="dots"
            )
        plane = plane_of_dots(left, right, region, here, there)
        grid = left.centre * (1 + np.mgrid[-0.9:0.9:7j, -0.9:0.9:7j].reshape(2, -1).T)
        moved = Tracks.of(grid, transform(np.linalg.inv(plane.homography), grid))
        return _given(
            baseline_of(left, right, moved) / DOT_MARGIN, _judge(left, right, region, plane)
        )


def check_pair(
    left: Source | Photo,
    right: Source | Photo,
    roi: Sequence[float] | None = None,
    mask: Source | None = None,
) -> PairReport:
    """Tell a standing object from a flat picture of one, with two photos from different spots.

    Parameters
    ----------
    left, right
        Image files or RGB arrays. The camera may have moved either way.
    roi, mask
        Where the object is in `left`: a box (x, y, width, height), or an image that is bright on
        the object. With neither, the object is found.
    """
    if roi is not None and mask is not None:
        raise InputError("give a region or a mask, not both")
    pair = Pair(load_photo(left), load_photo(right))
    if roi is None:
        return pair.check(pair.find_object() if mask is None else load_mask(mask, pair.left))
    region = pair.left.region(roi)
    x, y, w, h = map(round, roi)
    return replace(pair.check(region), roi=(x, y, w, h))
