"""The published policies. They act only where a frame contradicts the published memory."""

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from rsm.evidence import likeliest
from rsm.frame import Detection, Frame, canonical
from rsm.memory import Heuristic, Memory
from rsm.verification.limits import Amount, Checked, Count
from rsm.verification.policy import Answer, Decision, Inquiry, Look, Note, Policy, Task, rule_in

# From the published system.
BELIEVED = 0.5  # weaker links raise no conflict
ABSENCE = 0.55  # not seeing something is moderate evidence

Votes = dict[str | None, float]


class Conflict(NamedTuple):
    """An object believed at one place and reported at another, or at none."""

    label: str
    believed: str | None
    reported: str | None
    score: float

    def __str__(self) -> str:
        if self.reported is None:
            return f"not seen on the {self.believed}"
        return f"read on the {self.reported} at {self.score:.2f}"


def find_conflicts(links: Heuristic, frame: Frame, wanted: str | None = None) -> list[Conflict]:
    """Moves, then absences. The work grows with what is in view, not with the memory.

    An absence counts only if the furniture itself was detected. Any reading of a lost object,
    or of a `wanted` one that is new, is a conflict too; that is how a belief recovers.
    """

    def believed(label: str) -> str | None:
        place, confidence = links.believed(label, frame.time)
        return place if confidence >= BELIEVED else None

    readings: dict[str, list[Detection]] = {}
    for seen in frame.detections:
        if not seen.furniture:
            readings.setdefault(seen.label, []).append(seen)
    conflicts = []
    for label, reports in readings.items():
        known = label in links.links or label == wanted
        if known and believed(label) not in [seen.place for seen in reports]:
            best = max(reports, key=lambda seen: seen.score)
            conflicts.append(Conflict(label, believed(label), best.place, best.score))
    detected = {seen.label for seen in frame.detections if seen.furniture}
    for place in frame.places:
        for label in links.labels_on(place) if canonical(place) in detected else ():
            if label not in readings and believed(label) == place:
                conflicts.append(Conflict(label, place, None, ABSENCE))
    return conflicts


@dataclass(frozen=True)
class Gate(Checked):
    """Accept each conflict whose score reaches `least_score`, and never look again."""

    rule: ClassVar = Heuristic
    least_score: Amount

    def __call__(self, memory: Memory, task: Task) -> Inquiry:
        links = rule_in(memory, Heuristic)
        now = task.frame.time
        for conflict in find_conflicts(links, task.frame, task.target):
            if conflict.score >= self.least_score:
                yield Note(conflict.label, Decision.ACCEPT, str(conflict))
                links.accept(conflict.label, conflict.reported, now)
            else:
                yield Note(conflict.label, Decision.KEEP, f"{conflict}, but ignored")
        return Answer.of(memory.where(task.target, now))


@dataclass(frozen=True)
class Verify(Checked):
    """Take new frames for each conflict, and let that object's scores vote by place.

    The defaults are the published ones. An unseen object is gone if its votes total at most
    `gone_below`; a new place needs `accept_above`. `only_target` leaves other conflicts alone.
    """

    rule: ClassVar = Heuristic
    looks: Count = 5
    gone_below: Amount = 2.0
    accept_above: Amount = 1.0
    only_target: bool = False

    def __call__(self, memory: Memory, task: Task) -> Inquiry:
        links = rule_in(memory, Heuristic)
        now = task.frame.time
        uncertain = False
        for conflict in find_conflicts(links, task.frame, task.target):
            label = conflict.label
            if self.only_target and label != task.target:
                continue
            yield Note(label, Decision.REOBSERVE, str(conflict))
            if not (frames := (yield from take_looks(self.looks, Look))):
                uncertain |= label == task.target
                continue
            now = frames[-1].time
            votes = votes_for(label, frames)
            decision, place = self.decide(conflict, votes)
            yield Note(label, decision, tally(votes))
            if decision is Decision.ACCEPT:
                links.accept(label, place, now)
            elif decision is Decision.KEEP:
                links.keep(label, now)
            else:
                links.doubt(label, now)
                uncertain |= label == task.target
        return Answer.of(memory.where(task.target, now), uncertain)

    def decide(self, conflict: Conflict, votes: Votes) -> tuple[Decision, str | None]:
        if conflict.reported is None and sum(votes.values()) <= self.gone_below:
            return Decision.ACCEPT, None
        leader, total = likeliest(votes or {conflict.believed: 0.0})
        if leader == conflict.believed:
            return Decision.KEEP, leader
        if conflict.reported is None or total >= self.accept_above:
            return Decision.ACCEPT, leader
        return Decision.UNCERTAIN, conflict.believed


def take_looks(count: int, look: Callable[[], Look]) -> Generator[Look, Frame | None, list[Frame]]:
    """So many frames, or as many as the budget allows."""
    frames: list[Frame] = []
    while len(frames) < count and (frame := (yield look())):
        frames.append(frame)
    return frames


def votes_for(label: str, frames: list[Frame]) -> Votes:
    votes: Votes = {}
    for frame in frames:
        for seen in frame.detections:
            if seen.label == label:
                votes[seen.place] = votes.get(seen.place, 0) + seen.score
    return votes


def tally(votes: Votes) -> str:
    totals = ", ".join(f"{place} {total:.1f}" for place, total in votes.items())
    return f"total scores: {totals or 'none'}"


PUBLISHED: dict[str, Policy] = {
    "trust_memory": Gate(math.inf),
    "trust_observation": Gate(0),
    "gated_observation": Gate(0.7),
    "verify_no_reobserve": Gate(0),
    "verify": Verify(),
}
