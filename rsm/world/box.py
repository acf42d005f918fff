"""What every detector takes and gives."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rsm.frame import Position

Bounds = tuple[float, float, float, float]  # left, top, right, bottom
DOUBTFUL = 0.05  # the least score of a box worth naming: a detector boxes more than it can name


class Box(NamedTuple):
    """A labelled rectangle in a picture, in pixels."""

    label: str
    bounds: Bounds
    score: float = 1.0

    @property
    def centre(self) -> Position:
        left, top, right, bottom = self.bounds
        return (left + right) / 2, (top + bottom) / 2


Picture = NDArray[np.uint8]  # RGB
Detector = Callable[[Picture], Sequence[Box]]


def best_first(boxes: Iterable[Box]) -> list[Box]:
    return sorted(boxes, key=lambda box: -box.score)
