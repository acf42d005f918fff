"""Was a spatial task done? Each sensor is read against the task, and the reads are fused."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import cv2
import numpy as np

from rsm.errors import InputError, unknown
from rsm.outcome import segment
from rsm.outcome.depth import Relief, read_relief
from rsm.outcome.fusion import Fusion, Read, fuse_reads
from rsm.outcome.marks import dot_mask, find_target
from rsm.outcome.photos import Pair, Photo, Source, load_mask, load_photo
from rsm.outcome.placement import TOLERANCE, Placement, measure_placement
from rsm.outcome.reports import PairReport, TaskReport
from rsm.outcome.segment import SMALLEST, components, morph, union
from rsm.outcome.tasks import OF_MANY, Task
from rsm.outcome.twoview import check_region, find_object

ISOLATIONS = ("auto", "none", "depth_plane", "largest_component")
COMPARABLE = 0.4  # under `auto`, a part smaller than this share of the largest is clutter
MOST_PARTS = 12  # that a second view checks
HIDDEN = 0.1  # depth that is blind on this share of the object cannot say that it is flat
SHALLOW = 0.06  # of the plane's shift, or 3 cm from 50 cm: a FLAT must rule out this much
PLACEMENT_ERROR = 0.5  # cm; nine in ten placements are measured to within this
# A second view that fails for these causes blocks a pass, with these failure modes.
SUSPECT: dict[str | None, str] = {"gone": "gone", "flat-top": "flat_top"}
LOW = "a low object could have gone unseen"
FLAT = "what the picture shows does not stand off the table"


def verify_spatial_task(
    image: Source | Photo,
    task: str,
    *,
    roi: Sequence[float] | None = None,
    mask: Source | None = None,
    isolate: str = "auto",
    depth: Source | None = None,
    table_z: float | None = None,
    depth_scale: float | None = None,
    intrinsics: Sequence[float] | None = None,
    second: Source | Photo | None = None,
    later: Source | Photo | None = None,
    grasp: Sequence[float] | Literal[False] | None = None,
    target: bool | Sequence[float] = False,
    rule: str = "contract",
    allow_flat_top: bool = False,
) -> TaskReport:
    """Check one of `TASKS` in a picture, with whatever other evidence there is.

    The arguments are the options of `rsm verify`, and pictures may be files or arrays. `grasp` is
    `False` for an empty gripper, and `target` is `True` for the green mark.
    """
    if isolate not in ISOLATIONS:
        raise unknown("isolation", isolate, ISOLATIONS)
    if depth is None and (isolate == "depth_plane" or table_z is not None or depth_scale):
        raise InputError("--isolate depth_plane, --table-z and --depth-scale need --depth")
    photo = load_photo(image)
    job = Task(task, np.ones(photo.grey.shape, bool) if roi is None else photo.region(roi))
    relief = None
    if depth is not None:
        relief = read_relief(depth, photo, job.field, table_z, depth_scale, intrinsics)

    see = partial(_see, job=job, relief=relief, isolate=isolate, target=target)
    seen = see(photo) if mask is None else load_mask(mask, photo) & job.field
    aside = None if second is None else load_photo(second)

    reads, pairs = [_read("rgb", job, seen)], list[PairReport]()
    if relief:
        reads.append(_read_depth(job, seen, relief, isolate))
    if aside:
        read, pairs = _read_second(job, seen, Pair(photo, aside), allow_flat_top)
        reads.append(read)
    if later is not None:
        after = load_photo(later)
        if after.grey.shape != photo.grey.shape:
            raise InputError("the later picture must be framed like the first; its shape differs")
        reads.append(_read("time", job, see(after)))
    if grasp is not None:
        reads.append(_read_grasp(job, photo, grasp))

    placement = None
    if target is not False and seen.any():
        pixel = None if target is True else target
        placement = measure_placement(photo, pixel, aside, intrinsics, seen)
    report = TaskReport(
        **vars(_held_to(placement, fuse_reads(reads, rule))),
        **vars(job.score(seen)),
        task=job.name,
        reads=tuple(reads),
        second_view=tuple(pairs),
        placement=placement,
        mask=seen,
        goal=job.goal,
    )
    return replace(report, failure_modes=_failure_modes(report))


def verify_parallax(
    image: Source | Photo, second: Source | Photo, task: str, **options: Any
) -> TaskReport:
    """`verify_spatial_task` with a second view."""
    return verify_spatial_task(image, task, second=second, **options)


def _failure_modes(report: TaskReport) -> tuple[str, ...]:
    """Those of the picture, and then those of the other evidence."""
    unusable = [f"{read.surface}_unusable" for read in report.reads if read.in_region is None]
    found = {
        "flat": any(read.note == FLAT for read in report.reads),
        **{SUSPECT[pair.cause]: True for pair in report.second_view if pair.cause in SUSPECT},
        "disagreement": report.verdict == "CONTESTED",
        "off_target": report.placement and report.placement.within is False,
    }
    return *report.failure_modes, *unusable, *(mode for mode, holds in found.items() if holds)


def _held_to(placement: Placement | None, fusion: Fusion) -> Fusion:
    """A miss fails a task, with a score from 0.5 at the tolerance towards 1 far beyond it."""
    if not placement or placement.within or fusion.verdict in ("FAIL", "CONTESTED"):
        return fusion
    if placement.error_cm is not None:
        sure = 1 - 0.5 * math.exp((TOLERANCE - placement.error_cm) / PLACEMENT_ERROR)
        return replace(fusion, verdict="FAIL", confidence=round(sure, 3), reason=placement.reason)
    if fusion.verdict == "PASS":
        return replace(fusion, verdict="ABSTAIN", confidence=0.0, reason=placement.reason)
    return fusion


def _see(
    photo: Photo, job: Task, relief: Relief | None, isolate: str, target: bool | Sequence[float]
) -> np.ndarray:
    """The object's pixels: what stands out from the table, and is none of its marks."""
    dots = dot_mask(photo)
    green = target is not False and morph(find_target(photo), cv2.MORPH_DILATE, 3)
    for marks in (dots | green, dots):
        found = segment.foreground(photo.pixels, marks, segment.surroundings(job.field)) & ~marks
        if found.any() or isinstance(target, bool):  # or else the green thing is the object
            break
    if relief and isolate == "depth_plane":
        found &= relief.raised | relief.blind
    return _isolate(found, job, isolate)


def _isolate(found: np.ndarray, job: Task, mode: str) -> np.ndarray:
    """The parts in the field that count as the object."""
    found = found & job.field
    if mode == "none" or job.clearing:  # there, to overlook a thing is to pass
        return found
    least = SMALLEST * job.field.mean()
    parts = components(segment.without_backdrop(found), least) or components(found, least)
    if mode == "largest_component":
        return union(parts[:1], found)
    least = 0.0 if job.name in OF_MANY or not parts else COMPARABLE * parts[0].sum()
    return union([part for part in parts if part.sum() >= least], found)


def _read(surface: str, job: Task, mask: np.ndarray, note: str = "") -> Read:
    score = job.score(mask)
    return Read(surface, score.centroid, not score.failure_modes, note=note)


def _read_depth(job: Task, seen: np.ndarray, relief: Relief, isolate: str) -> Read:
    """Depth speaks of the objects in the picture, so that it does not choose others of its own."""
    raised = relief.raised & job.field
    standing = [part for part in components(seen, 0) if raised[part].mean() > 0.25]
    if standing and job.name not in OF_MANY:
        mask = raised & morph(union(standing, seen), cv2.MORPH_DILATE, max(seen.shape) / 100)
    else:
        mask = _isolate(relief.raised, job, isolate)
    flat = seen.any() and not raised[seen].mean() > 0.05
    read = _read("depth", job, mask, FLAT if flat else "")

    # A hole can hide an object. So it undoes "not there", and never "there".
    says_absent = read.in_region == job.clearing
    hidden = (relief.blind & job.goal).sum() > 2 * SMALLEST * job.field.sum()
    if says_absent and (hidden or (seen.any() and relief.blind[seen].mean() > HIDDEN)):
        return Read("depth", None, None, note="too much is missing, as on glass, or too noisy")
    return read


def _read_second(
    job: Task, seen: np.ndarray, pair: Pair, allow_flat_top: bool
) -> tuple[Read, list[PairReport]]:
    """Check each part for parallax."""
    parts = components(seen, 0)[:MOST_PARTS] or [find_object(pair) & job.field]
    reports = [check_region(pair, part, allow_flat_top) for part in parts]
    raised = [part for part, r in zip(parts, reports, strict=True) if r.verdict == "RAISED"]
    flat = any(r.verdict == "FLAT" for r in reports) and not raised
    read = _read("second_view", job, union(raised, seen), FLAT if flat else "")
    if read.in_region == job.clearing:
        for report in sorted(reports, key=lambda report: report.cause not in SUSPECT):
            shift = np.hypot(*(report.plane_shift or (0, 0)))
            if report.verdict == "detect-fail":
                veto = report.cause in SUSPECT
                return Read("second_view", None, None, note=report.reason, veto=veto), reports
            if report.verdict == "FLAT" and (report.detectable or 0) > SHALLOW * shift:
                return Read("second_view", None, None, note=LOW), reports
    return read, reports


def _read_grasp(job: Task, photo: Photo, grasp: Sequence[float] | Literal[False]) -> Read:
    if grasp is False:
        return Read("proprioception", None, False, note="the gripper held nothing")
    x, y = photo.point(grasp, "the grasp")
    done = bool(job.goal[int(y), int(x)]) != job.clearing
    at = round(x / job.goal.shape[1], 3), round(y / job.goal.shape[0], 3)
    # Of several objects, the last one released says nothing about where the others are.
    return Read("proprioception", None if job.name in OF_MANY else at, done)
