"""The verdict on one region against one plane. `RAISED` needs positive evidence of height.

Height moves a point along one line, the *epipolar* line, and one way along it. A picture that was
pushed between the photos can move that way too, and so does one that lies on a box. But all of a
picture moves alike, whereas a solid has parts at different heights, which is called *relief*.
"""

from dataclasses import replace

import cv2
import numpy as np

from rsm.outcome.patches import RADIUS, Tracks, follow, follow_again, similarity, transform
from rsm.outcome.photos import Pair
from rsm.outcome.plane import BLURRED, Plane, own_plane, zoom_for
from rsm.outcome.reports import PairReport, cannot_tell
from rsm.outcome.segment import centroid, foreground

PATCHES, LEAST_PATCHES = 180, 5  # that are followed, and that any finding needs
# Of the matched patches must lie off the plane. Between dots nothing but the object is in view.
OFF_SHARE = {"texture": 0.15, "dots": 0.05}
RISING_SHARE = 0.5  # of the good matches off the plane must lie along the epipolar line
RELIEF_SHARE = 0.04  # of the matched patches must show a second height
FLAT_SHARE = 0.5  # of the textured patches must be found on the plane

# All set on renders, and checked against the real pairs.
WELL = 0.88  # the correlation of a patch that matches well
CONE = np.radians(np.arange(-20, 21, 5))  # how far the estimated epipolar line may be out
PERSPECTIVE = 0.08  # of its length: how unevenly a tilted view shows one push
FACING = 0.25  # an edge within 30° of the epipolar line says nothing of height
STEP = 0.5  # floors: the least difference in parallax that is a second height
GRAIN, BOLD = 3.5, 11.0  # grain is within this multiple of the table's contrast, and under this


def judge(pair: Pair, region: np.ndarray, plane: Plane, allow_flat_top: bool) -> PairReport:
    """Follow the region's patches. Faint or blurred texture gets a second try with larger ones."""
    left, right, blur = pair
    homography, middle = plane.homography, centroid(region)
    back = np.linalg.inv(homography)
    detectable = round(max(plane.limit, plane.doubt) * left.scale, 2)

    def shift_to(landing: np.ndarray) -> tuple[float, float]:
        """How far the middle travels, if the plane carries its match to `landing`."""
        x, y = pair.travel(middle, transform(back, landing)) * left.scale
        return round(float(x), 2), round(float(y), 2)

    def spots(tracks: Tracks) -> tuple[tuple[int, int], ...]:
        return tuple((round(x), round(y)) for x, y in tracks.points * left.scale)

    blank = PairReport(
        "no-object",
        "The region is blank: no outline or texture.",
        roi=left.box(region),
        plane=plane.source,
        plane_shift=shift_to(middle),
        detectable=detectable,
    )
    doubt, most_tried = None, 0
    for zoom in zoom_for(region, homography, blur) * np.array([1, 0.5]):
        tracks, tried = follow(pair, homography, region, zoom, PATCHES)
        if not most_tried and len(tracks) < tried / 2 and _is_gone(pair, region, homography):
            return cannot_tell("gone", blank)
        most_tried = max(most_tried, tried)
        finding, on, off = _weigh(pair, tracks, tried, plane, zoom)
        if finding == "unmatched" or (finding == "FLAT" and doubt):
            continue
        # The object's shift is that of its higher half, or of all of it if it is flat.
        parallax = off.parallax(homography)
        highest = off[parallax >= np.median(parallax)] if off else on
        shift = shift_to(middle + _push(highest, homography, turning=False)[:2, 2])
        gap = round(float(np.hypot(*np.subtract(shift, shift_to(middle)))), 2)
        report = replace(
            blank,
            verdict="RAISED" if off else "FLAT",
            reason=f"The region {'stands off' if off else 'moves with'} its support: its parallax "
            f"is {gap:.1f} px, and {detectable:.1f} px or more can be detected.",
            object_shift=shift,
            parallax=gap,
            on_plane=spots(on),
            off_plane=spots(off),
        )
        if finding in ("RAISED", "FLAT") or (finding == "flat-top" and allow_flat_top):
            return report
        doubt = doubt or cannot_tell(finding, report)
    in_view = np.abs(transform(back, middle) - right.centre) < right.centre - 2 * RADIUS
    if most_tried < LEAST_PATCHES and in_view.all():
        return blank
    return doubt or cannot_tell("unmatched", blank)


def _weigh(
    pair: Pair, tracks: Tracks, tried: int, plane: Plane, zoom: float
) -> tuple[str, Tracks, Tracks]:
    """A verdict or the cause of none, and the patches on the plane and off it that give it."""
    level = tracks.parallax(plane.homography) <= plane.limit + 2 * tracks.errors
    on = tracks[level]
    off = tracks[_grouped(tracks, ~level, plane.homography, zoom)]
    enough = max(LEAST_PATCHES, OFF_SHARE[plane.source] * (len(on) + len(off)))
    if len(off) < enough:
        flat = len(on) >= max(LEAST_PATCHES, FLAT_SHARE * tried)
        return "FLAT" if flat else "unmatched", on, off[:0]

    off = off[off.scores > WELL]
    if len(off) < max(LEAST_PATCHES, enough / 2):
        return "unmatched", on, off[:0]
    ways = _upwards(pair, plane, off.points)
    raised = off[rising(off, plane, ways)]
    if len(raised) < max(LEAST_PATCHES, RISING_SHARE * len(off)):
        return "off-line", on, off
    if relief(pair, tracks, off, plane, zoom) >= max(LEAST_PATCHES, RELIEF_SHARE * len(tracks)):
        return "RAISED", on, raised
    # The region moves as one piece. Each of its edges is blind to a shift along itself, so only
    # together can they show that it moves across the epipolar line.
    shift = _push(off, plane.homography, turning=False)[:2, 2]
    along = any((way @ shift).mean() >= np.cos(CONE[-1]) * np.hypot(*shift) for way in ways)
    return "flat-top" if along else "off-line", on, off


def _is_gone(pair: Pair, region: np.ndarray, plane: np.ndarray) -> bool:
    """Whether something stands out from the table there in the first photo, and nothing after."""
    first, second = foreground(pair.left.pixels), foreground(pair.right.pixels)
    size = region.shape[::-1]  # what has left the frame may still be there
    second = cv2.warpPerspective(second.astype(np.uint8), plane, size, borderValue=(1,)) > 0
    return bool(first[region].mean() > 0.2 and second[region & first].mean() < 0.1)


def _grouped(tracks: Tracks, chosen: np.ndarray, plane: np.ndarray, zoom: float) -> np.ndarray:
    """Those of the `chosen` with two like them nearby. Mismatches scatter, and objects do not."""
    points, offsets = tracks.points @ (1, 1j), tracks.offsets(plane) @ (1, 1j)
    apart = abs(points[:, None] - points)
    spacing = np.median(np.sort(apart, 1)[:, 1]) if len(tracks) > 1 else 0
    near = apart < max(2 * RADIUS / zoom, 2.3 * spacing)
    alike = abs(offsets[:, None] - offsets) < 0.4 * abs(offsets)[:, None]
    return chosen & ((near & alike & chosen).sum(1) >= 3)


def _upwards(pair: Pair, plane: Plane, points: np.ndarray) -> list[np.ndarray]:
    """The way that each point would shift if it rose, for each motion that the plane allows.

    A homography is K₂ (R + t nᵀ) K₁⁻¹. That leaves up to two motions for each focal length, of
    which only those count that put the surface in front of the camera.
    """
    left, right, _ = pair
    ways = []
    for focal in left.lenses:
        first = similarity(focal, left.centre)
        second = similarity(focal * right.side / left.side, right.centre)
        rays, extent = (
            np.insert(some, 2, 1, axis=1) @ np.linalg.inv(first).T
            for some in (points, plane.extent)
        )
        motion = np.linalg.inv(plane.homography @ second) @ first
        motion *= np.sign(motion @ rays.mean(0))[2]
        _, turns, moves, normals = cv2.decomposeHomographyMat(motion, np.eye(3))
        for turn, move, normal in zip(turns, moves, normals, strict=True):
            facing = rays @ normal
            if facing.min() > 0 and np.mean(extent @ normal > 0) > 0.9:
                nearer = 0.98 * rays / facing @ turn.T + move.T
                way = transform(plane.homography @ second, nearer[:, :2] / nearer[:, 2:]) - points
                ways.append(way / (np.linalg.norm(way, axis=1, keepdims=True) + 1e-9))
    return ways


def rising(tracks: Tracks, plane: Plane, ways: list[np.ndarray]) -> np.ndarray:
    """The patches whose offsets height explains, under the one motion that explains the most."""
    measured = tracks.vouched(tracks.offsets(plane.homography))
    allowed = plane.limit / 2 + plane.doubt + tracks.errors + 0.15 * np.hypot(*measured.T)
    best = np.zeros(len(tracks), bool)
    for way in ways:
        for sin, cos in zip(np.sin(CONE), np.cos(CONE), strict=True):
            expected = tracks.vouched(way @ [[cos, sin], [-sin, cos]])
            sensitivity = (expected**2).sum(1)
            rise = (expected * measured).sum(1) / (sensitivity + 1e-9)
            misfit = np.linalg.norm(measured - rise[:, None] * expected, axis=1)
            fits = ((rise > 0) | plane.through) & (sensitivity > FACING) & (misfit < allowed)
            best = max(best, fits, key=np.sum)
    return best


def _push(tracks: Tracks, plane: np.ndarray, turning: bool = True) -> np.ndarray:
    """The shift and turn of a flat thing that best fit the patches' offsets, as a 3×3 matrix."""
    middle = tracks.points.mean(0)
    swing = turning * (tracks.points - middle)[:, ::-1] * (-1, 1)
    design = np.dstack([tracks.axes, tracks.vouched(swing)])
    offsets = tracks.offsets(plane)
    terms = np.append(np.median(offsets, 0), 0)
    for _ in range(10):  # least absolute errors, by reweighting
        misfit = tracks.vouched(offsets) - design @ terms
        weights = 1 / (0.2 + np.linalg.norm(misfit, axis=1))
        normal = np.einsum("n,nij,nik->jk", weights, design, design) + 0.1 * np.eye(3)
        terms += np.linalg.solve(normal, np.einsum("n,nij,ni->j", weights, design, misfit))
    x, y, turn = terms
    return similarity(complex(1, turn), np.add(middle, (x, y))) @ similarity(1, -middle)


def relief(pair: Pair, tracks: Tracks, off: Tracks, plane: Plane, zoom: float) -> int:
    """How many patches match well where no push of one flat picture would put them.

    They are on the object's sides and at its foot. The table around it stays put too, and is told
    from the foot by its faint texture. A bold pattern there cannot be, and counts.
    """
    push, middle = _push(off, plane.homography), off.points.mean(0)
    length = np.hypot(*(transform(push, middle) - middle))
    least = STEP * pair.left.floor + PERSPECTIVE * length
    top = np.linalg.inv(push) @ plane.homography

    def apart(some: Tracks) -> np.ndarray:
        return (some.parallax(top) > least + 2 * some.errors) & (some.scores > WELL)

    grain = tracks.contrasts < min(GRAIN * np.median(plane.support.contrasts), BOLD)
    grain &= tracks.parallax(plane.homography) < max(plane.limit, length / 3)
    sides = _grouped(tracks, apart(tracks) & ~grain, top, zoom)
    if sides.any() and not (plane.source == "dots" and pair.blur > BLURRED):
        # A long push towards a tilted camera also stretches a picture, but leaves it a plane.
        # Where blurred dots left the table to be fitted to the region, that is allowed for already.
        tilted = own_plane(off, top, similarity(pair.left.side, middle))[0]
        sides &= tracks.parallax(tilted) > STEP * pair.left.floor
    if not sides.any():
        return 0
    # Each took the shortest shift from the table. It must not fit the push as well as that.
    again = follow_again(pair, top, tracks.points[sides], zoom)
    return int(apart(again).sum())
