"""Neural detectors from files: an ONNX model, or MobileNet-SSD's Caffe files."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray

from rsm.errors import InputError
from rsm.world.box import Box
from rsm.world.sprites import FINISHES, OBJECTS, PAINTS, Image

__all__ = ["CaffeDetector", "OnnxDetector"]

OURS = Path(__file__).with_name("detector.onnx")
LEAST_SCORE = 0.5
LABELS = [f"{color} {kind}" for color in PAINTS for kind in OBJECTS] + list(FINISHES)  # of ours
OUR_OVERLAP = 0.35  # intersection over union past which the weaker of two boxes is dropped
OVERLAP, MOST_BOXES, USUAL_SIZE, GREY = 0.7, 300, (640, 640), 114  # Ultralytics' defaults
LEAST_PIXELS = 2  # boxes that all end nearer than this to the corner are not in pixels
GET_ONNX = "`rsm train-detector --out FILE` makes one"
GET_CAFFE = "MobileNet-SSD's files are at https://github.com/chuanqi305/MobileNet-SSD"
# The classes of PASCAL VOC in MobileNet-SSD's order, with two of them under this house's names.
VOC = (
    *("background", "aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair"),
    *("cow", "table", "dog", "horse", "motorbike", "person", "plant", "sheep", "sofa", "train"),
    "tv",
)


class OnnxDetector:
    """A model as Ultralytics exports it, of fixed or dynamic size; by default ours, for renders.

    Its input is 1 × 3 × H × W, RGB from 0 to 1. Its output is 1 × (4 + classes) × N: the centre
    and size of each box in input pixels, then a score for each class. A model that suppresses its
    own duplicates gives 1 × N × 6 instead: two corners, a score and a class. The classes are
    `labels`, or else the model's `names` metadata. RT-DETR is given the picture stretched to fill
    its input, and gives a row for each box, with the centre and size as shares of the picture.

    Of two boxes of one class that overlap by more than 0.7 the weaker is dropped, as Ultralytics
    does. Our own network was made for a stricter rule, which holds across classes.
    """

    def __init__(
        self, path: Path | str = OURS, labels: Sequence[str] = (), least: float = LEAST_SCORE
    ) -> None:
        self.path, self.least = path, least
        with _loading(path, GET_ONNX) as data:
            self._session = _session(data.tobytes())
            metadata = self._session.get_modelmeta().custom_metadata_map
            names = ast.literal_eval(metadata.get("names", "{}"))
            self.labels = list(labels) or [str(names[index]) for index in range(len(names))]
            self._ours = self.labels == LABELS
            about = f"{metadata.get('head')} {metadata.get('description')}"
            self._rtdetr = "rtdetr" in about.lower().replace("-", "")
            self._input = self._session.get_inputs()[0]
            exported = ast.literal_eval(metadata.get("imgsz", "None")) or USUAL_SIZE
            self._shape = [
                size if isinstance(size, int) else usual
                for size, usual in zip(self._input.shape, (1, 3, *exported), strict=True)
            ]
            shape = self._forward(np.zeros((8, 8, 3), np.uint8))[0].shape
        if not self.labels:
            raise InputError(f"{path} has no `names` metadata, so give its class labels")
        if (task := metadata.get("task", "detect")) != "detect":
            raise InputError(f"{path} is a model for the task {task!r}; export one for 'detect'")
        full = 4 + len(self.labels)
        self._finished = len(shape) == 2 and shape[1] == 6 and shape[0] != full
        if not self._finished and (len(shape) != 2 or shape[int(self._rtdetr)] != full):
            raise InputError(
                f"{path} gives an output of shape {(1, *shape)}, but a detector with "
                f"{len(self.labels)} classes gives (1, {full}, N) or (1, N, 6)"
            )

    def __call__(self, image: Image) -> list[Box]:
        output, scale, margin = self._forward(image)
        if self._rtdetr:
            output = _from_shares(output, self._shape[:1:-1])
        finished = self._finished or self._rtdetr
        rows = output[output[:, 4] >= self.least] if finished else self._suppress(output)
        corners = rows[:, :4]
        if 0 < abs(corners).max(initial=0) < LEAST_PIXELS:
            raise InputError(
                f"{self.path} gives boxes as shares of the picture, not in pixels, and its "
                "metadata does not name RT-DETR; export it again with Ultralytics"
            )
        height, width = image.shape[:2]
        corners = ((corners - margin * 2) / (scale * 2)).clip(0, (width, height) * 2)
        return [
            Box(_label(self.labels, index), tuple(bounds), min(score, 1.0))
            for bounds, (score, index) in zip(corners.tolist(), rows[:, 4:].tolist(), strict=True)
        ]

    def _suppress(self, output: NDArray) -> NDArray:
        """Two corners, a score and a class for each box that no better one overlaps, best first."""
        rows = output[:, output[4:].max(axis=0) >= self.least].T
        scores, classes = rows[:, 4:].max(axis=1), rows[:, 4:].argmax(axis=1)
        corner, size = rows[:, :2] - rows[:, 2:4] / 2, rows[:, 2:4]
        groups, overlap = (classes * 0, OUR_OVERLAP) if self._ours else (classes, OVERLAP)
        kept = cv2.dnn.NMSBoxesBatched(
            np.hstack([corner, size]).tolist(), scores.tolist(), groups.tolist(), 0, overlap
        )
        return np.column_stack([corner, corner + size, scores, classes])[list(kept)[:MOST_BOXES]]

    def _forward(self, image: Image) -> tuple[NDArray, tuple[float, ...], tuple[int, int]]:
        """The output for a picture in the middle of a grey frame, with its scale and margin."""
        batch, _, height, width = self._shape
        stretch = width / image.shape[1], height / image.shape[0]
        scale = stretch if self._rtdetr else (min(stretch),) * 2
        across = max(1, round(image.shape[1] * scale[0]))
        down = max(1, round(image.shape[0] * scale[1]))
        left, top = (width - across) // 2, (height - down) // 2
        framed = np.full((height, width, 3), GREY, np.uint8)
        framed[top : top + down, left : left + across] = cv2.resize(
            image, (across, down), interpolation=cv2.INTER_AREA if self._ours else cv2.INTER_LINEAR
        )
        precision = np.float16 if self._input.type == "tensor(float16)" else np.float32
        blob = cv2.dnn.blobFromImages([framed] * batch, 1 / 255).astype(precision, copy=False)
        output = self._session.run(None, {self._input.name: blob})[0][0]
        return output.astype(np.float32, copy=False), scale, (left, top)


class CaffeDetector:
    """MobileNet-SSD, or any Caffe network with its input and a `DetectionOutput` layer."""

    def __init__(
        self,
        prototxt: Path | str,
        weights: Path | str,
        labels: Sequence[str] = (),
        least: float = LEAST_SCORE,
    ) -> None:
        self.labels, self.least = list(labels or VOC), least
        with _loading(prototxt, GET_CAFFE) as layers:
            cv2.dnn.readNetFromCaffe(layers)
        with _loading(weights, GET_CAFFE) as data:
            self._net = cv2.dnn.readNetFromCaffe(layers, data)
            shape = self._forward(np.zeros((8, 8, 3), np.uint8)).shape
        if len(shape) != 4 or shape[3] != 7:
            raise InputError(f"{prototxt} must end in a DetectionOutput layer; {GET_CAFFE}")

    def __call__(self, image: Image) -> list[Box]:
        height, width = image.shape[:2]
        boxes = []
        for _, index, score, *corners in self._forward(image)[0, 0].tolist():
            if score >= self.least:
                label = _label(self.labels, index)
                x0, y0, x1, y1 = np.clip(corners, 0, 1).tolist()
                boxes.append(Box(label, (x0 * width, y0 * height, x1 * width, y1 * height), score))
        return boxes

    def _forward(self, image: Image) -> NDArray:
        """MobileNet-SSD takes 300 × 300 pixels, BGR, from −1 to 1."""
        blob = cv2.dnn.blobFromImage(image, 1 / 127.5, (300, 300), (127.5,) * 3, swapRB=True)
        self._net.setInput(blob)
        return self._net.forward()


def _from_shares(output: NDArray, size: Sequence[int]) -> NDArray:
    """RT-DETR's rows as two corners in pixels, a score and a class.

    Newer exports end each row with a score and a class, and older ones with each class's score.
    """
    centre, extent, rest = output[:, :2] * size, output[:, 2:4] * size, output[:, 4:]
    if rest.shape[1] != 2 or (rest[:, 1] % 1).any():
        rest = np.column_stack([rest.max(axis=1), rest.argmax(axis=1)])
    return np.hstack([centre - extent / 2, centre + extent / 2, rest])


def _label(labels: Sequence[str], index: float) -> str:
    return labels[int(index)] if 0 <= index < len(labels) else f"class {index:g}"


def _session(model: bytes) -> onnxruntime.InferenceSession:
    """ONNX Runtime, with OpenCV's number of threads. OpenCV cannot run dynamic-size exports."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cv2.getNumThreads()
    options.log_severity_level = 4  # its errors are raised, and need not be printed too
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


@contextmanager
def _loading(path: Path | str, remedy: str) -> Iterator[NDArray[np.uint8]]:
    """A model's bytes. Whatever a damaged file causes becomes one line, without OpenCV's log."""
    if not Path(path).is_file() or not Path(path).stat().st_size:
        raise InputError(f"the model file {path} is missing or empty; {remedy}")
    level = cv2.utils.logging.setLogLevel(0)
    try:
        yield np.fromfile(path, np.uint8)
    except Exception as error:  # ONNX Runtime's errors share no base class
        cause = " ".join(str(error).split())[-120:]
        raise InputError(
            f"the model file {path} is damaged, or is not a detector ({cause}); {remedy}"
        ) from error
    finally:
        cv2.utils.logging.setLogLevel(level)
