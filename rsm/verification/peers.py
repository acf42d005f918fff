"""Two confidence rules from robot mapping. Both take looks to be independent."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated

from rsm.evidence import normalize
from rsm.memory import Belief
from rsm.verification.cells import Cell, CellRule
from rsm.verification.limits import Positive, Probability

CERTAIN = 500.0  # log-odds that stand for a probability of 1; their exponential is still finite

Likely = Annotated[float, 0.5, 1, "between 0.5 and 1"]
Unlikely = Annotated[float, 0, 0.5, "between 0 and 0.5"]


class Occupancy(CellRule):
    """A rule whose cells hold log-odds, so that a label's places can be weighed together."""

    def predict(self, cell: Cell, time: float) -> float:
        """The log-odds at a later time."""
        return float(cell.state)

    def chance(self, cell: Cell, looks: int, at: float) -> float:
        return 1 / (1 + math.exp(-self.predict(cell, at)))

    def among(self, label: str, places: Collection[str], at: float) -> dict[str | None, float]:
        """Which of `places` has a `label`, given that one at most does: p ∝ odds, 1 for none."""
        odds = {x: weight for x, weight in self._odds(label, at).items() if x in places}
        return normalize(dict([*odds.items(), (None, 1.0)]))

    def instances(self, label: str, at: float) -> list[Belief]:
        """One object for each cell that is more likely full than empty, or else a lost one."""
        if not (cells := self._cells.get(label)):
            return []
        odds = self._odds(label, at)
        rivals: dict[str | None, float] = {None: 1.0}
        rivals.update({place: weight for place, weight in odds.items() if weight <= 1})
        beliefs = []
        for place, weight in odds.items():
            if weight > 1:
                _, _, last_seen, position = cells[place]
                chances = normalize({place: weight, **rivals})
                beliefs.append(Belief(label, place, chances, last_seen, position))
        last_seen = max(cell.last_seen for cell in cells.values())
        return beliefs or [Belief(label, None, normalize(rivals), last_seen)]

    def _odds(self, label: str, at: float) -> dict[str, float]:
        """The odds of each cell, the highest first. A tie goes to the one seen last."""
        cells = self._cells.get(label, {}).items()
        ranked = sorted(((self.predict(c, at), c.last_seen, x) for x, c in cells), reverse=True)
        return {place: math.exp(log_odds) for log_odds, _, place in ranked}


@dataclass(eq=False)
class LogOdds(Occupancy):
    """OctoMap's clamped update (Hornung et al., 2013), with its defaults.

    L ← max(min(L + logit(hit if detected else miss), logit(high)), logit(low)), from L = 0.

    Parameters
    ----------
    hit, miss
        The probability that a cell is full, going by one detection or one miss alone.
    low, high
        The clamps. With 0 and 1 there are none, and the rule counts hits against misses.
    """

    hit: Likely = 0.7
    miss: Unlikely = 0.4
    low: Unlikely = 0.12
    high: Likely = 0.97

    def __post_init__(self) -> None:
        super().__post_init__()
        self._steps = _logit(self.miss), _logit(self.hit)
        self._clamps = _logit(self.low), _logit(self.high)

    def update(self, cell: Cell | None, score: float | None, time: float) -> float:
        low, high = self._clamps
        return max(low, min(high, (cell.state if cell else 0.0) + self._steps[score is not None]))


@dataclass(eq=False)
class Persistence(Occupancy):
    """The Persistence Filter (Rosen, Mason and Leonard, 2016), with an exponential survival prior.

    That prior has no memory, so the filter's sums reduce to two steps:
    p ← p exp(−Δt / lifetime), then odds ← odds × p(y | there) / p(y | gone).

    Parameters
    ----------
    miss_rate, false_rate
        P_M and P_F: that a look misses what is there, and reports what is not.
    lifetime
        The mean survival time, in seconds. It may be infinite.
    removal
        What has ceased never returns. So a feature under this probability is taken off the map,
        and the next detection starts a new one. With 0, the first is kept for good.
    birth
        The probability of a new feature. The paper's is 1; less allows for a false first reading.
    """

    miss_rate: Probability = 0.3
    false_rate: Probability = 0.02
    lifetime: Positive = 6 * 3600.0
    removal: Probability = 0.05
    birth: Probability = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._steps = (
            _log(self.miss_rate) - _log(1 - self.false_rate),
            _log(1 - self.miss_rate) - _log(self.false_rate),
        )
        self._removal = _logit(self.removal)
        self._birth = _logit(self.birth)

    def predict(self, cell: Cell, time: float) -> float:
        # In odds, p ← s p is o ← s / (1/o + 1 − s), which keeps its precision next to p = 1.
        hazard = (time - cell.time) / self.lifetime
        return max(-CERTAIN, -hazard - math.log(math.exp(-cell.state) - math.expm1(-hazard)))

    def update(self, cell: Cell | None, score: float | None, time: float) -> float:
        if cell is None:
            return self._birth
        log_odds, detected = self.predict(cell, time), score is not None
        if detected and log_odds < self._removal:
            return self._birth
        return max(-CERTAIN, min(CERTAIN, log_odds + self._steps[detected]))


def _log(p: float) -> float:
    return max(-CERTAIN, math.log(p)) if p > 0 else -CERTAIN


def _logit(p: float) -> float:
    return _log(p) - _log(1 - p)
