"""Where a frame contradicts the published memory."""

from dataclasses import dataclass

from rsm.frame import Detection, Frame, canonical
from rsm.memory import Heuristic

# From the published system.
BELIEVED = 0.5  # weaker links raise no conflict
ABSENCE = 0.55  # not seeing something is moderate evidence


@dataclass(frozen=True, slots=True)
class Conflict:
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
    readings: dict[str, list[Detection]] = {}
    for seen in frame.detections:
        if not seen.furniture:
            readings.setdefault(seen.label, []).append(seen)
    conflicts = []
    for label, reports in readings.items():
        place, confidence = links.believed(label, frame.time)
        place = place if confidence >= BELIEVED else None
        known = label in links.links or label == wanted
        if known and all(seen.place != place for seen in reports):
            best = max(reports, key=lambda seen: seen.score)
            conflicts.append(Conflict(label, place, best.place, best.score))
    detected = {seen.label for seen in frame.detections if seen.furniture}
    for surface in frame.places:
        for label in links.labels_on(surface) if canonical(surface) in detected else ():
            place, confidence = links.believed(label, frame.time)
            if label not in readings and place == surface and confidence >= BELIEVED:
                conflicts.append(Conflict(label, place, None, ABSENCE))
    return conflicts
