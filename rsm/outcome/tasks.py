"""The spatial tasks, each a plain threshold on where an object's pixels lie in a field."""

from dataclasses import dataclass

import cv2
import numpy as np

from rsm.errors import unknown
from rsm.outcome.segment import centroid, components, distance_to

CENTER, WHOLE = (0.25, 0.25, 0.75, 0.75), (0.0, 0.0, 1.0, 1.0)
# Each task's goal in fractions of the field, and the share of the object that must be inside it.
TASKS = {
    "top_left": ((0.0, 0.0, 0.5, 0.5), 0.62),
    "top_right": ((0.5, 0.0, 1.0, 0.5), 0.62),
    "bottom_left": ((0.0, 0.5, 0.5, 1.0), 0.62),
    "bottom_right": ((0.5, 0.5, 1.0, 1.0), 0.62),
    "center": (CENTER, 0.5),
    "consolidate": (CENTER, 0.5),
    "spread": (WHOLE, 0.0),
    "clear_region": (WHOLE, 0.0),
}
OF_MANY = ("consolidate", "spread", "clear_region")  # the tasks to which every object matters
TOUCHING, GROUPED = 0.04, 0.85  # one group: this share, in parts within this of the field's side
CELLS, CROWDED = 6, 0.4  # spread: in this many of nine cells, with no more than this in one
CLEAR = 0.002  # of the field may be covered


@dataclass(frozen=True)
class Score:
    """One mask against a task. Positions are fractions of the frame, with y downwards.

    `occupancy` is the share of the object inside the goal and `leakage` the rest. `coverage` is the
    share of the field that it covers. `correction` would carry it to the middle of the goal,
    and `direction` says that in words, such as "down-left".
    """

    failure_modes: tuple[str, ...]
    occupancy: float = 0.0
    leakage: float = 0.0
    coverage: float = 0.0
    centroid: tuple[float, float] | None = None
    correction: tuple[float, float] | None = None
    direction: str | None = None


class Task:
    """A task in a field, which is a rectangular mask."""

    def __init__(self, name: str, field: np.ndarray) -> None:
        self.name, self.field = name.strip().lower().replace("-", "_"), field
        if self.name not in TASKS:
            raise unknown("task", name, TASKS)
        self.clearing = self.name == "clear_region"
        self._box = x, y, w, h = cv2.boundingRect(field.astype(np.uint8))
        (left, top, right, bottom), self._least = TASKS[self.name]
        rows = slice(y + round(top * h), y + round(bottom * h))
        self.goal = np.zeros_like(field)
        self.goal[rows, x + round(left * w) : x + round(right * w)] = True

    def score(self, mask: np.ndarray) -> Score:
        mask = mask & self.field
        coverage = float(mask.sum() / self.field.sum())
        if not mask.any() or (self.clearing and coverage <= CLEAR):
            return Score(() if self.clearing else ("empty",), coverage=round(coverage, 4))
        inside = float((mask & self.goal).sum() / mask.sum())
        found = {
            "wrong_place": inside < self._least / 2,
            "leakage": self._least / 2 <= inside < self._least,
            "scattered": self.name == "consolidate" and not self._is_grouped(mask),
            "clumped": self.name == "spread" and not self._is_spread(mask),
            "not_clear": self.clearing,
        }
        here, goal = (centroid(m) / mask.shape[::-1] for m in (mask, self.goal))
        correction = _pair(goal - here) if inside < self._least else None
        return Score(
            tuple(fault for fault, holds in found.items() if holds),
            round(inside, 3),
            round(1 - inside, 3),
            round(coverage, 4),
            _pair(here),
            correction,
            correction and _direction(*correction),
        )

    def _is_grouped(self, mask: np.ndarray) -> bool:
        groups = components(distance_to(mask) <= TOUCHING * max(self._box[2:]) / 2, 0)
        return bool(max((mask & group).sum() for group in groups) >= GROUPED * mask.sum())

    def _is_spread(self, mask: np.ndarray) -> bool:
        x, y, w, h = self._box
        rows, columns = np.nonzero(mask)
        cells = np.histogram2d(rows, columns, 3, ((y, y + h), (x, x + w)))[0] / mask.sum()
        return bool((cells >= 0.02).sum() >= CELLS and cells.max() <= CROWDED)


def _pair(values: np.ndarray) -> tuple[float, float]:
    return round(float(values[0]), 3), round(float(values[1]), 3)


def _direction(x: float, y: float) -> str:
    sizes = {"down" if y > 0 else "up": abs(y), "right" if x > 0 else "left": abs(x)}
    return "-".join(word for word, size in sizes.items() if size >= 0.4 * max(sizes.values()))
