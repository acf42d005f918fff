"""Show scenes to a rule, ask it their questions, and mark its replies."""

import math
from collections import deque
from collections.abc import Callable, Iterable
from heapq import merge
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rsm.errors import InputError
from rsm.evidence import likeliest
from rsm.frame import Frame
from rsm.memory import Memory, Rule
from rsm.scoring.scenes import Cell, Question, Scene

Maker = Callable[[], Rule]  # of a fresh rule

FIGURES = {  # those of `marks` that `rsm score` shows, with their headings and formats
    "accuracy": ("accuracy", ".3f"),
    "calibration_error": ("calibration error", ".3f"),
    "false_gones": ('false "gone"s', ","),
    "delay": ("delay (s)", ",.1f"),
}
BINS = 10
PRECISION = 1.03  # a change that is not yet noticed is asked about again when it is this much older


class Reply(NamedTuple):
    """A rule `stated` this probability that the label is at the place, which was `true` or not.

    `false_gone`: it had rightly believed in the thing, and gave it up while it was still there.
    """

    scene: str
    time: float
    label: str
    place: str | None
    stated: float
    true: bool
    right: bool
    false_gone: bool


class Replies(NamedTuple):
    """A reply to each question, and the seconds to notice each change: infinite if never."""

    replies: list[Reply]
    delays: list[float]


def presence(memory: Memory, label: str, place: str, at: float | None = None) -> float:
    """The probability that at least one `label` is at `place`, in the rule's own words if any."""
    if own := getattr(memory.rule, "probability", None):
        return float(own(label, place, memory.time if at is None else at))
    return memory.presence(label, place, at)


def replay(scenes: Iterable[Scene], make: Maker, timed: bool = True) -> Replies:
    """Show each scene to a fresh rule. It sees the frames alone, and never the truth.

    A question follows all frames of its time. Without `timed`, no change is followed.
    """
    replies, delays = [], []
    for scene in scenes:
        examiner = _Examiner(scene, Memory(make()))
        for event in merge(scene.frames, scene.questions, key=attrgetter("time")):
            if isinstance(event, Frame):
                examiner.memory.observe(event)
                if timed:
                    examiner.follow_changes(event.time)
            elif isinstance(event, Question):
                replies.append(examiner.ask(event))
        delays += examiner.delays + [math.inf] * len(examiner.unnoticed)
    return Replies(replies, delays)


def marks(result: Replies) -> dict[str, float]:
    """The figures of one rule. Without any change in the truth, its `delay` is NaN.

    `ghosts` is the share of questions in which it believed in something that was not there.
    `delay` is the median over the `changes`, of which some were `unnoticed`.
    """
    replies, delays = result
    stated = [reply.stated for reply in replies]
    true = [reply.true for reply in replies]
    return {
        "questions": len(replies),
        "accuracy": float(np.mean([x.right for x in replies])),
        "calibration_error": calibration_error(stated, true),
        "ghosts": float(np.mean([x.stated > 0.5 and not x.true for x in replies])),
        "false_gones": sum(x.false_gone for x in replies),
        "changes": len(delays),
        "unnoticed": delays.count(math.inf),
        "delay": float(np.median(delays)) if delays else math.nan,
    }


def written(figure: str, value: float) -> str:
    """One of the `FIGURES` as text."""
    if math.isfinite(value):
        return format(value, FIGURES[figure][1])
    return "-" if math.isnan(value) else "never"


def binned(stated: ArrayLike, true: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each tenth of the probabilities in use: their number, their mean, and the share true."""
    stated, true = np.asarray(stated, float), np.asarray(true, float)
    tenths = np.minimum((stated * BINS).astype(int), BINS - 1)
    _, bins, counts = np.unique(tenths, return_inverse=True, return_counts=True)
    return counts, np.bincount(bins, stated) / counts, np.bincount(bins, true) / counts


def calibration_error(stated: ArrayLike, true: ArrayLike) -> float:
    """ECE = Σ (n_b / n) abs(true_b − stated_b), over ten equal bins."""
    counts, said, came_true = binned(stated, true)
    return float(np.average(np.abs(said - came_true), weights=counts))


class _Examiner:
    """Holds a scene's truth, and questions one memory about it."""

    def __init__(self, scene: Scene, memory: Memory) -> None:
        self.scene, self.memory, self.truth = scene, memory, scene.truth
        self.delays: list[float] = []
        self.unnoticed: dict[Cell, tuple[float, float]] = {}  # when it changed, and when to ask
        self._coming = deque(x for x in self.truth.changes() if x[0] > scene.questions[0].time)
        self._believed: dict[tuple[str, str | None], str | None] = {}  # rightly, when last asked

    def ask(self, question: Question) -> Reply:
        time, label, asked = question
        if asked is None:
            place, stated = self._where(label, time)
        else:
            place, stated = asked, presence(self.memory, label, asked, time)
        if not -1e-9 <= stated <= 1 + 1e-9:
            rule = type(self.memory.rule).__name__
            raise InputError(f"the rule {rule} gave {label!r} a probability of {stated}")
        is_an_answer = place is not None or self.scene.may_be_nowhere
        true = is_an_answer and self.truth.holds(label, place, time)
        right = true if asked is None else (stated > 0.5) == true
        before = self._believed.get((label, asked))
        self._believed[label, asked] = place if right and true else None
        false_gone = not right and before is not None and self.truth.holds(label, before, time)
        return Reply(self.scene.name, time, label, place, stated, true, right, false_gone)

    def follow_changes(self, now: float) -> None:
        """A change is noticed at the first frame after which the belief agrees with it."""
        while self._coming and self._coming[0][0] <= now:
            since, cell = self._coming.popleft()
            if cell in self.unnoticed:
                self.delays.append(math.inf)
            self.unnoticed[cell] = since, since
        for cell, (since, due) in list(self.unnoticed.items()):
            if now < due:
                continue
            if (presence(self.memory, *cell) > 0.5) == self.truth.holds(*cell, now):
                self.delays.append(now - since)
                del self.unnoticed[cell]
            else:
                self.unnoticed[cell] = since, since + PRECISION * (now - since)

    def _where(self, label: str, time: float) -> tuple[str | None, float]:
        """Of a thing that must be somewhere, a rule names its best place, however unsure."""
        belief = self.memory.where(label, time)
        if self.scene.may_be_nowhere:
            return belief.place, belief.probability
        chances = {place: p for place, p in belief.distribution.items() if place}
        return likeliest(chances) if chances else (None, 0.0)
