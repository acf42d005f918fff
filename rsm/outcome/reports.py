"""What the two checks report: as JSON, in words, and drawn on the photo."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageDraw

from rsm.outcome.fusion import Fusion, Read
from rsm.outcome.photos import Box, Photo
from rsm.outcome.placement import Placement
from rsm.outcome.tasks import Score

BLUE, RED, YELLOW = (86, 180, 233), (213, 94, 0), (240, 228, 66)
VOTES = {True: "done", False: "not done", None: "cannot tell"}
# Why two photos may not tell, and what to do about it.
CAUSES = {
    "no-baseline": "The camera only turned or zoomed, or moved too little to tell. Retake the "
    "second photo after sliding the camera about 10 cm sideways, without turning it.",
    "no-plane": "No surface around the object could be matched between the photos. Retake both of "
    "the same scene, about 10 cm apart, in good light and with a steady hand; on a plain table, "
    "put two black dots beside the object.",
    "unmatched": "Too little of the region was found again in the second photo. Retake both with "
    "the object in full view and in focus, in good light, and with the camera moved less.",
    "blurred": "One photo is so much more blurred than the other that height cannot be measured. "
    "Retake both in focus, in good light and with a steady hand.",
    "gone": "What the first photo shows in the region is not there in the second. Retake both, "
    "and move nothing but the camera in between.",
    "off-line": "The region's shift is off the epipolar line, or the wrong way along it, so height "
    "does not explain it. Retake both photos with a steady hand and more of the table showing, "
    "and move nothing but the camera in between.",
    "flat-top": "All of the region shifts as one flat piece. It may be a flat-topped object, a "
    "print on a box, or a print that was moved. Retake both photos from lower down, so that the "
    "object's sides show, and move nothing but the camera in between.",
}


@dataclass(frozen=True)
class PairReport:
    """A verdict, `RAISED`, `FLAT`, `no-object` or `detect-fail`, and what it rests on.

    Lengths are pixels of the upright, full-size first photo. `parallax` is the length of
    `object_shift` minus `plane_shift`, and `detectable` the least that would have read RAISED.
    A `detect-fail` names one of the `CAUSES`.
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
    cause: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """The report for JSON, with the patches counted instead of listed."""
        return asdict(self) | {"on_plane": len(self.on_plane), "off_plane": len(self.off_plane)}

    def describe(self) -> tuple[str, list[tuple[str, str | None]]]:
        """The verdict in words, and the rows of a table. An empty row does not apply."""
        verdict = f"{self.verdict}. {self.reason}"
        if self.cause == "flat-top":
            verdict += "\nIf it is known to be real, and nothing was moved, give --allow-flat-top."
        shift = "{0[0]:.1f}, {0[1]:.1f} px"
        return verdict, [
            ("region", self.roi and ",".join(map(str, self.roi))),
            ("plane from", self.plane),
            ("plane's shift", self.plane_shift and shift.format(self.plane_shift)),
            ("object's shift", self.object_shift and shift.format(self.object_shift)),
        ]

    def draw(self, photo: Photo) -> Image.Image:
        """The region, with its patches: blue on the support plane, and red off it."""
        pixels = photo.pixels.copy()
        if self.roi:
            cv2.rectangle(pixels, [round(value / photo.scale) for value in self.roi], YELLOW, 2)
        for points, color in ((self.on_plane, BLUE), (self.off_plane, RED)):
            for x, y in points:
                cv2.circle(pixels, (round(x / photo.scale), round(y / photo.scale)), 2, color, -1)
        measured = f"   parallax {self.parallax} px, detectable {self.detectable} px"
        return _titled(pixels, self.verdict + measured * (self.parallax is not None))


def cannot_tell(cause: str, measured: PairReport | None = None) -> PairReport:
    report = measured or PairReport("", "")
    return replace(report, verdict="detect-fail", reason=CAUSES[cause], cause=cause)


@dataclass(frozen=True, kw_only=True)
class TaskReport(Score, Fusion):
    """The `Fusion` of the reads, with the `Score` of the object in the picture.

    `second_view` has the two-view report on each of the object's parts.
    """

    task: str
    reads: tuple[Read, ...]
    second_view: tuple[PairReport, ...]
    placement: Placement | None
    mask: np.ndarray = field(compare=False, repr=False)
    goal: np.ndarray = field(compare=False, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """The report for JSON, without its masks. The first read has its centroid."""
        plain = {k: v for k, v in asdict(self).items() if k not in ("mask", "goal", "centroid")}
        return plain | {"second_view": [report.to_dict() for report in self.second_view]}

    def describe(self) -> tuple[str, list[tuple[str, str | None]]]:
        """The verdict in words, and the rows of a table. An empty row does not apply."""
        correction = "{0}, by {1[0]:+.2f}, {1[1]:+.2f} of the frame"
        verdict = f"{self.verdict}, with confidence {self.confidence:.2f}. {self.reason}"
        return verdict, [
            *((r.surface, VOTES[r.in_region] + (r.note and f": {r.note}")) for r in self.reads),
            ("occupancy", f"{self.occupancy:.2f}, and leakage {self.leakage:.2f}"),
            ("correction", self.correction and correction.format(self.direction, self.correction)),
            ("placement", self.placement.reason if self.placement else None),
            ("failure modes", ", ".join(self.failure_modes)),
        ]

    def draw(self, photo: Photo) -> Image.Image:
        """The goal in yellow, the object's outline in blue, and the correction as a red arrow."""
        pixels = photo.pixels.copy()
        for mask, color in ((self.goal, YELLOW), (self.mask, BLUE)):
            found = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
            cv2.drawContours(pixels, found[0], -1, color, 2)
        if self.centroid and self.correction:
            ends = np.cumsum([self.centroid, self.correction], 0) * photo.grey.shape[::-1]
            start, end = ends.astype(int).tolist()
            cv2.arrowedLine(pixels, start, end, RED, 3, cv2.LINE_AA)
        return _titled(pixels, f"{self.task}: {self.verdict}, confidence {self.confidence:.2f}")


def _titled(pixels: np.ndarray, title: str) -> Image.Image:
    """The picture is made anew from pixels, so it has no metadata."""
    size = max(10, pixels.shape[1] // 36)
    image = Image.fromarray(np.pad(pixels, ((0, 2 * size), (0, 0), (0, 0))))
    ImageDraw.Draw(image).text((size // 2, len(pixels) + size // 3), title, font_size=size)
    return image
