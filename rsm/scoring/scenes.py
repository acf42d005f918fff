"""The form that all labelled data takes: frames, what was true, and what is asked."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from rsm.frame import Frame

Cell = tuple[str, str]  # a label and a place

MOST_QUESTIONS = 20_000  # of a log; more would not move a share's second decimal
LEAST_MOMENTS = 20  # at which a log is asked about, however many cells it has


class Fact(NamedTuple):
    """A thing with this label is at this place from `start` until just before `end`."""

    label: str
    place: str
    start: float
    end: float


class Question(NamedTuple):
    """Is a thing with this label at this place? Without a place: where is it?"""

    time: float
    label: str
    place: str | None = None


class Truth:
    """Where things were. A thing is nowhere at any time that no fact covers."""

    def __init__(self, facts: Iterable[Fact]) -> None:
        # For each cell, the times at which it fills and empties, in turn.
        self._flips: dict[Cell, list[float]] = {}
        for label, place, start, end in sorted(facts):
            flips = self._flips.setdefault((label, place), [])
            if flips and start <= flips[-1]:
                flips[-1] = max(end, flips[-1])
            elif start < end:
                flips += [start, end]

    @classmethod
    def of(cls, full: Mapping[float, Iterable[Cell]]) -> Self:
        """From the cells that are full from each time on. The last hold for one more second."""
        spans = pairwise([*full, max(full) + 1])
        return cls(Fact(*cell, start, end) for start, end in spans for cell in full[start])

    def holds(self, label: str, place: str | None, time: float) -> bool:
        """Whether a thing with the label is at the place or, for `None`, none is anywhere."""
        if place is None:
            return not any(self.holds(*cell, time) for cell in self._flips if cell[0] == label)
        return bisect_right(self._flips.get((label, place), ()), time) % 2 == 1

    def cells(self) -> set[Cell]:
        return set(self._flips)

    def facts(self) -> Iterator[Fact]:
        for cell, flips in self._flips.items():
            for start, end in zip(flips[::2], flips[1::2], strict=True):
                yield Fact(*cell, start, end)

    def changes(self) -> list[tuple[float, Cell]]:
        """Every time at which a cell fills or empties, in order."""
        return sorted((time, cell) for cell, flips in self._flips.items() for time in flips)


@dataclass(frozen=True)
class Scene:
    """What one fresh memory is shown and asked. Frames and questions are in order of time.

    "Where is it?" grants that the thing is somewhere, unless it `may_be_nowhere`.
    """

    name: str
    frames: Sequence[Frame]
    truth: Truth
    questions: Sequence[Question]
    may_be_nowhere: bool = False

    def between(self, after: float = -math.inf, until: float = math.inf) -> Self:
        """The scene with only the questions of this span, and no frame after the last of them."""
        questions = [asked for asked in self.questions if after < asked.time <= until]
        frames = [frame for frame in self.frames if questions and frame.time <= questions[-1].time]
        return replace(self, frames=frames, questions=questions)


def questions_at(times: Iterable[float], frames: Sequence[Frame], truth: Truth) -> list[Question]:
    """At each time, ask about every label and place that is true or has been reported."""
    first, true = first_reports(frames), truth.cells()
    cells = sorted(first.keys() | true)
    return [
        Question(time, *cell)
        for time in times
        for cell in cells
        if first.get(cell, math.inf) <= time or truth.holds(*cell, time)
    ]


def scene_of_log(frames: Sequence[Frame], truth: Truth) -> Scene:
    """A log that is asked about after every frame or, if it is long, after a seeded sample."""
    cells = len(first_reports(frames).keys() | truth.cells())
    times = np.random.default_rng(0).permutation(sorted({frame.time for frame in frames}))
    moments = max(LEAST_MOMENTS, MOST_QUESTIONS // max(1, cells))
    return Scene("", frames, truth, questions_at(sorted(times[:moments].tolist()), frames, truth))


def first_reports(frames: Sequence[Frame]) -> dict[Cell, float]:
    return {
        (seen.label, seen.place): frame.time
        for frame in reversed(frames)
        for seen in frame.detections
        if not seen.furniture
    }


def halves(scenes: Sequence[Scene]) -> tuple[list[Scene], list[Scene]]:
    """The earlier questions and the later, cut at the middle one of the times that are asked about.

    A scene that is cut keeps its early frames in the later half, so its memory is not fresh there.
    """
    times = sorted({asked.time for scene in scenes for asked in scene.questions})
    middle = times[(len(times) - 1) // 2]
    earlier = [scene.between(until=middle) for scene in scenes]
    later = [scene.between(after=middle) for scene in scenes]
    return [x for x in earlier if x.questions], [x for x in later if x.questions]
