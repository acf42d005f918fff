"""Neural detectors through OpenCV DNN: an ONNX model, or MobileNet-SSD's Caffe files."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import onnx
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from rsm.errors import InputError
from rsm.world.render import Box
from rsm.world.sprites import Image

OURS = Path(__file__).with_name("detector.onnx")
LEAST_SCORE = 0.5
SAME_OBJECT = 0.35  # intersection over union at which the weaker of two boxes is dropped
GET_ONNX = "`rsm train-detector --out FILE` makes one"
GET_CAFFE = "MobileNet-SSD's files are at https://github.com/chuanqi305/MobileNet-SSD"
# The classes of PASCAL VOC in MobileNet-SSD's order, with two of them under this house's names.
VOC = (
    *("background", "aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair"),
    *("cow", "table", "dog", "horse", "motorbike", "person", "plant", "sheep", "sofa", "train"),
    "tv",
)


class OnnxDetector:
    """A model with YOLOv8's interface; by default ours, trained on renders.

    Its input is 1 × 3 × H × W, RGB from 0 to 1. Its output is 1 × (4 + classes) × N: the centre
    and size of each box in input pixels, then a score for each class. The classes are `labels`,
    or else the model's `names` metadata.
    """

    def __init__(
        self, path: Path | str = OURS, labels: Sequence[str] = (), least: float = LEAST_SCORE
    ) -> None:
        self.least = least
        data = _read(Path(path), GET_ONNX)
        with _loading(str(path), GET_ONNX):
            model = onnx.load_model_from_string(data.tobytes())
            *_, height, width = (
                d.dim_value for d in model.graph.input[0].type.tensor_type.shape.dim
            )
            self._size = (width or 640, height or 640)  # YOLOv8's, where the model leaves it open
            names = ast.literal_eval(
                {p.key: p.value for p in model.metadata_props}.get("names", "{}")
            )
            self.labels = list(labels) or [str(names[index]) for index in range(len(names))]
            self._net = cv2.dnn.readNetFromONNX(data)
            shape = self._forward(np.zeros((8, 8, 3), np.uint8))[0].shape
        if not self.labels:
            raise InputError(f"{path} has no `names` metadata, so give its class labels")
        if len(shape) != 3 or shape[1] != 4 + len(self.labels):
            raise InputError(
                f"{path} gives an output of shape {shape}, but a detector with "
                f"{len(self.labels)} classes gives (1, {4 + len(self.labels)}, N)"
            )

    def __call__(self, image: Image) -> list[Box]:
        output, scale = self._forward(image)
        rows = output[0][:, output[0, 4:].max(axis=0) >= self.least].T
        rows[:, :4] /= scale
        rows[:, :2] -= rows[:, 2:4] / 2
        scores = rows[:, 4:].max(axis=1).clip(0, 1).tolist()
        boxes = []
        for i in cv2.dnn.NMSBoxes(rows[:, :4].tolist(), scores, 0, SAME_OBJECT):
            x, y, w, h = rows[i, :4].tolist()
            boxes.append(Box(self.labels[rows[i, 4:].argmax()], (x, y, x + w, y + h), scores[i]))
        return boxes

    def _forward(self, image: Image) -> tuple[NDArray, float]:
        width, height = self._size
        scale = min(width / image.shape[1], height / image.shape[0])
        small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        below, right = height - small.shape[0], width - small.shape[1]
        padded = cv2.copyMakeBorder(small, 0, below, 0, right, cv2.BORDER_CONSTANT, value=[114] * 3)
        self._net.setInput(cv2.dnn.blobFromImage(padded, 1 / 255))
        return self._net.forward(), scale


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
        files = [_read(Path(path), GET_CAFFE) for path in (prototxt, weights)]
        with _loading(str(prototxt), GET_CAFFE):
            cv2.dnn.readNetFromCaffe(files[0])
        with _loading(str(weights), GET_CAFFE):
            self._net = cv2.dnn.readNetFromCaffe(*files)
            shape = self._forward(np.zeros((8, 8, 3), np.uint8)).shape
        if len(shape) != 4 or shape[3] != 7:
            raise InputError(f"{prototxt} must end in a DetectionOutput layer; {GET_CAFFE}")

    def __call__(self, image: Image) -> list[Box]:
        height, width = image.shape[:2]
        boxes = []
        for _, index, score, *corners in self._forward(image)[0, 0].tolist():
            if score >= self.least:
                label = self.labels[int(index)] if index < len(self.labels) else f"class {index:g}"
                x0, y0, x1, y1 = np.clip(corners, 0, 1).tolist()
                boxes.append(Box(label, (x0 * width, y0 * height, x1 * width, y1 * height), score))
        return boxes

    def _forward(self, image: Image) -> NDArray:
        """MobileNet-SSD takes 300 × 300 pixels, BGR, from −1 to 1."""
        blob = cv2.dnn.blobFromImage(image, 1 / 127.5, (300, 300), (127.5,) * 3, swapRB=True)
        self._net.setInput(blob)
        return self._net.forward()


def _read(path: Path, remedy: str) -> NDArray[np.uint8]:
    if not path.is_file() or not path.stat().st_size:
        raise InputError(f"the model file {path} is missing or empty; {remedy}")
    return np.fromfile(path, np.uint8)


@contextmanager
def _loading(name: str, remedy: str) -> Iterator[None]:
    """Turn whatever a damaged file causes into one line, and keep OpenCV's own log out of it."""
    level = cv2.utils.logging.setLogLevel(0)
    try:
        yield
    except (cv2.error, DecodeError, LookupError, SyntaxError, TypeError, ValueError) as error:
        raise InputError(
            f"the model file {name} is damaged, or OpenCV cannot run it; {remedy}"
        ) from error
    finally:
        cv2.utils.logging.setLogLevel(level)
