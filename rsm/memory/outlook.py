"""What one more look would tell about an object."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from rsm.evidence import information_gain, is_settled
from rsm.memory.filter import Filter
from rsm.memory.looks import NEVER, Span

SECOND = 0.01  # the cost of a second's wait, in looks
WAITS = (0, 1, 3, 8, 15, 25)  # seconds
TYPICAL_SCORE = 0.85
MOST_CANDIDATES = 4


@dataclass(frozen=True, slots=True)
class NextLook:
    """Where and when to look, whether from a new viewpoint, and the bits that it should tell."""

    place: str
    time: float
    new_viewpoint: bool
    bits: float


@dataclass(frozen=True)
class Outlook:
    """An object's filter, asked about looks that have not happened.

    `leads` are the places with a reason behind them: the object has been reported there.
    """

    state: Filter
    looks: Mapping[str, list[Span]]
    leads: tuple[str, ...]

    def among(self, places: Collection[str]) -> dict[str | None, float]:
        """The belief, with every other place counted as `None`."""
        answers: dict[str | None, float] = {}
        for place, p in self.state.distribution().items():
            answer = place if place in places else None
            answers[answer] = answers.get(answer, 0.0) + p
        return answers

    def bits(
        self, view: Iterable[str], wait: float, new_viewpoint: bool, answers: Collection[str]
    ) -> float:
        """What a look at `view`, after `wait` seconds, should tell about `among(answers)`."""
        state, time, gaps = self.state, self.state.time + wait, {}
        for place in view:
            last = self.looks[place][-1] if place in self.looks else None
            blind = last is not None and last.viewpoint not in (None, state.last.viewpoint)
            gaps[place] = (time - last.end if last else NEVER), blind and not new_viewpoint

        prior, belief = self.among(answers), state.distribution()
        outcomes = []
        for named in (None, *(place for place in gaps if place in state.index)):
            outcome = dict.fromkeys(prior, 0.0)
            likelihoods = state.likelihoods(named, TYPICAL_SCORE, time, gaps)
            for (x, p), likelihood in zip(belief.items(), likelihoods, strict=True):
                answer = x if x in answers else None
                outcome[answer] += p * likelihood / (prior[answer] or 1)
            outcomes.append(outcome)
        totals = {answer: sum(outcome[answer] for outcome in outcomes) for answer in prior}
        outcomes = [{a: p / max(1, totals[a]) for a, p in o.items()} for o in outcomes]
        outcomes.append({answer: max(0.0, 1 - total) for answer, total in totals.items()})
        return information_gain(prior, outcomes)

    def next_look(self, sure: float) -> NextLook | None:
        """The look at one place that tells most for its cost; `None` if the belief is settled."""
        belief, places = self.state.distribution(), self.state.index
        if is_settled(belief, sure):
            return None
        best, most = None, -1.0
        for place in sorted(places, key=lambda place: -belief[place])[:MOST_CANDIDATES]:
            for wait in WAITS:
                stay, move = (self.bits([place], wait, new, places) for new in (False, True))
                worth = max(stay, move) / (1 + SECOND * wait)
                if worth > most:
                    most = worth
                    best = NextLook(
                        place, self.state.time + wait, move > 1.1 * stay, max(stay, move)
                    )
        return best
