"""A detector's boxes for some footage, as a log that `rsm track` reads."""

import csv
import io
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from rsm.errors import InputError
from rsm.extras import require
from rsm.perception.footage import Footage, Shot
from rsm.perception.pretrained import DETR, Pretrained
from rsm.world.box import DOUBTFUL, Box, Detector, Picture

HEADER = b"time,frame,label,score,x1,y1,x2,y2\n"
# Each frame ends with a row that has only its time and number. That shows the frame to be whole,
# and tells a reader that the camera looked, even if it saw nothing.
END = b",,,,,,\n"
DOUBTFUL_THING = 0.25  # below this, OWL-ViT has a box for nearly every patch of a picture
UNUSED = "N/A"  # DETR's label for the numbers that COCO skips


def load_detector(
    model: str | None, min_score: float, opinion: bool = False, things: Sequence[str] = ()
) -> Detector:
    """DETR; a model by its name on the hub, its folder or its ONNX file; or OWL-ViT for `things`.

    With `opinion`, SigLIP is asked about each box of which the detector is in doubt.
    """
    if opinion or things:
        require("models")
        from rsm.perception.opinion import COCO, Opinion, Owl
    least = min(min_score, DOUBTFUL_THING if things else DOUBTFUL) if opinion else min_score
    if things:
        detector: Any = Owl(things, least)
    elif model and (model.lower().endswith(".onnx") or Path(model).is_file()):
        from rsm.perception.neural import OnnxDetector

        detector = OnnxDetector(model, least=least)
    else:
        require("models")
        detector = Pretrained(model or DETR, least, resize=None)
    if not opinion:
        return detector
    second = Opinion([x for x in detector.labels if x != UNUSED], COCO if things else ())

    def detect(picture: Picture) -> Sequence[Box]:
        revised = second.revise(picture, detector(picture))
        return [box for box in revised if box.score >= min_score and box.label in detector.labels]

    return detect


def frames_in(out: Path) -> list[bytes]:
    """The whole frames of a log that was begun. Any other file is refused."""
    if not out.exists():
        return []
    if out.is_file():
        with out.open("rb") as file:
            if HEADER.startswith(file.read(len(HEADER))):
                return [frame + END for frame in file.read().split(END)[:-1]]
    raise InputError(f"--out {out}: this file exists, and rsm detect did not write it")


def record(footage: Footage, detector: Detector, out: Path, done: list[bytes]) -> int:
    """Write the log, after the frames that are `done`. Gives the number of frames added."""
    shots, added = iter(footage), 0
    if not _came_from(done, shots, detector):
        raise InputError(
            f"--out {out}: this log is from other footage, another model or other options; "
            "remove it, or give another name"
        )
    with (
        out.open("ab") as file,
        tqdm(shots, "detecting", footage.expected, initial=len(done), unit=" frames") as progress,
    ):
        file.truncate(len(HEADER) + sum(map(len, done)) if done else 0)
        file.write(b"" if done else HEADER)
        for shot in progress:
            file.write(_frame(shot, detector(shot.picture())))
            file.flush()
            added += 1
    return added


def _frame(shot: Shot, boxes: Sequence[Box]) -> bytes:
    when = f"{shot.time:.4f}".rstrip("0").rstrip("."), shot.number
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [*when, _as_text(label), f"{score:.4f}", *(f"{x:.1f}" for x in bounds)]
        for label, bounds, score in boxes
    )
    return f"{text.getvalue()}{when[0]},{when[1]}".encode(errors="replace") + END


def _as_text(label: str) -> str:
    """A label that a spreadsheet will not run as a formula."""
    label = " ".join(label.split()) or "unnamed"
    return f"'{label}" if label[0] in "=+-@" else label


def _came_from(done: list[bytes], shots: Iterator[Shot], detector: Detector) -> bool:
    """Pass over the frames that are done, and detect one again to see that it comes out alike."""
    fullest = max(reversed(done), key=lambda frame: frame.count(b"\n"), default=None)
    for frame in done:
        shot = next(shots, None)
        if shot is None or frame.splitlines(keepends=True)[-1] != _frame(shot, []):
            return False
        if frame is fullest and not _alike(frame, _frame(shot, detector(shot.picture()))):
            return False
    return True


def _alike(*frames: bytes) -> bool:
    """The same boxes, but for the rounding of another processor."""
    old, new = (csv.reader(x.decode(errors="replace").split("\n")[:-2]) for x in frames)
    try:
        for before, now in zip(old, new, strict=True):
            score, *corners = np.array(before[3:], float) - np.array(now[3:], float)
            if not (before[2] == now[2] and abs(score) <= 0.02 and math.hypot(*corners) < 2):
                return False
    except (ValueError, IndexError, csv.Error):
        return False
    return True
