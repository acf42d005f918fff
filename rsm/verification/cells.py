"""What every simple rule is made of: a cell for each label at each place that has reported it.

A rule says how one look changes a cell (`update`), and what a cell then means (`chance`). The rest
makes it a `Rule`, so that it plugs into the memory graph: `Memory(Share(window=20))`.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from rsm.evidence import likeliest
from rsm.frame import Detection, Frame, Position
from rsm.memory import Belief
from rsm.verification.limits import Checked, Probability


class Cell(NamedTuple):
    """The rule's own `state` after the look at `time`, and the last report."""

    state: Any
    time: float
    last_seen: float
    position: Position | None


@dataclass(kw_only=True, eq=False)
class CellRule(Checked):
    """A rule that judges a label at a place from the looks at that place alone.

    Parameters
    ----------
    least_score
        A detection with a lower score counts as none.
    listed_only
        Ignore a detection at a place that its frame does not list as in view.
    """

    least_score: Probability = 0.0
    listed_only: bool = False
    _looks: dict[str, int] = field(default_factory=dict, init=False, repr=False)
    _cells: dict[str, dict[str, Cell]] = field(default_factory=dict, init=False, repr=False)
    _labels_on: dict[str, tuple[str, ...]] = field(default_factory=dict, init=False, repr=False)

    def update(self, cell: Cell | None, score: float | None, time: float) -> Any:
        """The new state. `cell` is `None` at the first report, and `score` is `None` for a miss."""
        raise NotImplementedError

    def chance(self, cell: Cell, looks: int, at: float) -> float:
        """The probability that the cell is full, after so many `looks` at its place."""
        raise NotImplementedError

    def observe(self, frame: Frame) -> None:
        time = frame.time
        for place, reports in self.reports(frame).items():
            self._looks[place] = self._looks.get(place, 0) + 1
            labels = self._labels_on.get(place, ())
            labels += tuple(x for x in reports if place not in self._cells.setdefault(x, {}))
            self._labels_on[place] = labels
            for label in labels:
                cells = self._cells[label]
                if seen := reports.get(label):
                    state = self.update(cells.get(place), seen.score, time)
                    cells[place] = Cell(state, time, time, seen.position)
                else:
                    old = cells[place]
                    state = self.update(old, None, time)
                    cells[place] = Cell(state, time, old.last_seen, old.position)

    def reports(self, frame: Frame) -> dict[str, dict[str, Detection]]:
        """For each place that a frame looked at, the best report of each label."""
        reports: dict[str, dict[str, Detection]] = {place: {} for place in frame.places}
        for seen in frame.detections:
            counts = not seen.furniture and seen.score >= self.least_score
            if counts and (seen.place in reports or not self.listed_only):
                here = reports.setdefault(seen.place, {})
                if seen.score >= here.get(seen.label, seen).score:
                    here[seen.label] = seen
        return reports

    def probability(self, label: str, place: str, at: float) -> float:
        """The rule's own number: that a `label` is at `place`. It is 0 if none was ever seen."""
        cell = self._cells.get(label, {}).get(place)
        return self.chance(cell, self._looks[place], at) if cell else 0.0

    def among(self, label: str, places: Collection[str], at: float) -> dict[str | None, float]:
        """The likeliest of `places` to have a `label`, against none."""
        chances = {place: self.probability(label, place, at) for place in places}
        place, chance = likeliest(chances) if chances else (None, 0.0)
        return {None: 1 - chance, place: chance} if place else {None: 1.0}

    def labels(self) -> Iterable[str]:
        return self._cells

    def instances(self, label: str, at: float) -> list[Belief]:
        """A belief for each place that ever had the label, the best supported first."""
        ranked = []
        for place, cell in self._cells.get(label, {}).items():
            chance = self.probability(label, place, at)
            answer = place if chance > 0.5 else None
            belief = Belief(label, answer, {place: chance, None: 1 - chance}, cell.last_seen)
            ranked.append((self.rank(chance, cell), belief))
        return [belief for _, belief in sorted(ranked, key=lambda pair: pair[0], reverse=True)]

    def rank(self, chance: float, cell: Cell) -> tuple[float, float]:
        """What orders a label's cells. A tie goes to the one seen last."""
        return chance, cell.last_seen

    def copy(self) -> Self:
        twin = replace(self)
        twin._looks = self._looks.copy()
        twin._labels_on = self._labels_on.copy()
        twin._cells = {label: cells.copy() for label, cells in self._cells.items()}
        return twin
