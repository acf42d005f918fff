"""The trials of the task check: ten classes of rendered scene, placement, and real depth."""

import os
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from rsm.experiments.data import listed
from rsm.experiments.photos import Row
from rsm.outcome import fuse_reads, verify_spatial_task
from rsm.outcome.photos import load_photo
from rsm.outcome.placement import measure_placement
from rsm.outcome.reports import TaskReport
from rsm.world.staging import CLASSES, SHAPES, Tabletop, benchmark_scene, placement_scene

ALL = ("rgb", "depth", "second_view")
# Each method's rule, and the reads that it is given.
METHODS = {
    "rgb_alone": ("published", ("rgb",)),
    "published_depth": ("published", ("rgb", "depth")),
    "published_both": ("published", ALL),
    "published_second": ("published", ("rgb", "second_view")),
    "published_doubting": ("published", ("rgb", "second_view")),
    "ours_no_second": ("contract", ("rgb", "depth")),
    "ours_flat_top": ("contract", ALL),
    "ours": ("contract", ALL),
}
DOUBTING = ("ours", "published_doubting")  # the methods that distrust a flat top
CLEARGRASP_INTRINSICS = (921, 921, 642, 359)


def audit(stage: Tabletop, allow_flat_top: bool = False) -> TaskReport:
    """The check of a stage's task, from its two photos and its depth frame."""
    return verify_spatial_task(
        stage.photo(0),
        stage.task,
        second=stage.photo(1),
        depth=stage.depth(),
        intrinsics=stage.viewer.intrinsics,
        allow_flat_top=allow_flat_top,
    )


def benchmark_trial(seed: int) -> Iterator[Row]:
    """One scene of each class. `CONTESTED` counts as "not done", and `ABSTAIN` is never right."""
    for kind, done in CLASSES.items():
        stage = benchmark_scene(seed, kind)
        doubting = trusting = audit(stage)
        if "flat_top" in doubting.failure_modes:
            trusting = audit(stage, allow_flat_top=True)
        for method, (rule, given) in METHODS.items():
            reads = doubting.reads if method in DOUBTING else trusting.reads
            verdict = fuse_reads([read for read in reads if read.surface in given], rule).verdict
            passed, abstained = verdict == "PASS", verdict == "ABSTAIN"
            yield {
                "method": method,
                "class": kind,
                "verdict": verdict,
                "right": passed == done and not abstained,
                "false_pass": passed and not done,
                "false_fail": done and not (passed or abstained),
                "abstained": abstained,
            }


def placement_trial(seed: int) -> Iterator[Row]:
    """The error, in cm, of one measured placement. Seeds take turns at shapes and tilts."""
    stage = placement_scene(seed, shape := SHAPES[seed % len(SHAPES)], tilt=10 + seed % 7 * 5)
    assert stage.target
    truth = np.subtract(stage.things[0].at, stage.target)
    offset = measure_placement(stage.photo(0), second=stage.photo(1)).offset_cm
    yield {"shape": shape, "error": round(np.hypot(*(offset - truth)), 2) if offset else np.inf}


def read_depth(path: Path) -> np.ndarray:
    """Metres, from millimetres in a PNG or from ClearGrasp's own EXR.

    The EXR has three channels, and ClearGrasp's loader takes the red one. OpenCV's conversion of
    them to grey would be 9% too large.
    """
    os.environ.setdefault("OPENCV_IO_ENABLE_OPENEXR", "1")
    depth = np.asarray(cv2.imread(str(path), cv2.IMREAD_UNCHANGED))
    depth = depth[..., 2] if depth.ndim == 3 else depth
    return depth if depth.dtype.kind == "f" else depth / 1000


def real_objects(files: pd.DataFrame) -> Iterator[Row]:
    """Each ClearGrasp object, with the task of being central in a region twice its size."""
    for scene in ("cg080", "cg123"):
        masks = cv2.imread(str(listed(files, f"rgbd/{scene}_mask.png")), cv2.IMREAD_GRAYSCALE)
        for material in ("opaque", "transparent"):
            photo = load_photo(listed(files, f"rgbd/{scene}_{material}_rgb.jpg"))
            depth = read_depth(listed(files, f"rgbd/{scene}_{material}_depth.png"))
            count, labels = cv2.connectedComponents(photo.fit(np.asarray(masks), "mask"))
            for label in range(1, count):
                x, y, w, h = photo.box(labels == label)
                left, top = max(0, x - w // 2), max(0, y - h // 2)
                roi = left, top, min(2 * w, photo.size[0] - left), min(2 * h, photo.size[1] - top)
                report = verify_spatial_task(
                    photo, "center", roi=roi, depth=depth, intrinsics=CLEARGRASP_INTRINSICS
                )
                published = fuse_reads(report.reads, "published").verdict
                verdicts = {"published": published, "ours": report.verdict}
                yield {"material": material, "scene": scene} | verdicts
