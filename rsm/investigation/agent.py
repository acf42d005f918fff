"""Our agent: a posterior over inhabitants, and the command that tells most for its steps."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from rsm.evidence import information_gain, normalize, posterior
from rsm.investigation.clues import ClueSet, telling_shares
from rsm.investigation.episode import Observation, Step
from rsm.investigation.kitchens import DOORS, kind_of
from rsm.investigation.reader import Reader

MISLEADING = 0.1  # the share of clues that it expects to be someone else's
FIRST_GUESS = 4  # objects at a kind of place that it has not yet tried


class Investigator:
    """Examines nothing twice, and counts no clue twice.

    With the `order` "fixed" or "random" it is a baseline, which examines all at a place in turn.
    """

    def __init__(self, clues: ClueSet, reader: Reader, order: str = "ours", seed: int = 0) -> None:
        self.belief = normalize(dict.fromkeys(clues.profiles, 1.0))
        self._reader = reader
        self._order = order
        self._rng = np.random.default_rng([seed, 1])
        self._shares = telling_shares(clues.calibration)
        self._usual = Counter(self._shares.get(clue.kind, 0.5) for clue in clues.calibration)
        self._here = ""
        self._left: dict[str, list[str]] = {}  # what each visited place has to examine
        self._found: dict[str, int] = {}  # and how much it had
        self._closed = set(DOORS)  # the kinds of place that it expects to have to open
        self._read: set[str] = set()
        self._gains: dict[float, float] = {}  # bits for each share, until the belief changes

    def choose(self, observation: Observation) -> Step | None:
        options = list(filter(self._is_worthwhile, observation.commands))
        if not options:
            return None
        nearby = [command for command in options if not command.startswith("go to ")]
        if self._order == "fixed":
            return Step((nearby or options)[0])
        if self._order == "random":
            return Step(str(self._rng.choice(nearby or options)))
        if not self._gains:
            self._gains = {share: self._gain(share) for share in {0.5, *self._usual}}
        rates = {command: self._rate(command) for command in options}
        best = max(options, key=lambda command: (round(rates[command], 9), command in nearby))
        return Step(best, [f"expects {rates[best]:.2f} bits a step"])

    def update(self, step: Step, observation: Observation) -> None:
        if step.command.startswith("go to "):
            self._here = step.command.removeprefix("go to ")
        if f"open {self._here}" in observation.commands:
            self._closed.add(kind_of(self._here))
        elif self._here not in self._left:
            self._left[self._here] = [c for c in observation.commands if c.startswith("examine ")]
            self._found[self._here] = len(self._left[self._here])
        if step.command in self._left.get(self._here, ()):
            self._left[self._here].remove(step.command)
        if observation.clue and observation.clue not in self._read:
            self._read.add(observation.clue)
            self._gains = {}
            chances = self._sources(self._share(step.command)) @ self._reader(observation.clue)
            likelihood = dict(zip(self.belief, chances.tolist(), strict=True))
            self.belief = posterior(self.belief, likelihood)

    def _is_worthwhile(self, command: str) -> bool:
        if command.startswith("go to "):
            return self._left.get(command.removeprefix("go to ")) != []
        return command in self._left.get(self._here, ()) or command == f"open {self._here}"

    def _share(self, command: str) -> float:
        return self._shares.get(kind_of(command.removeprefix("examine ")), 0.5)

    def _sources(self, share: float) -> np.ndarray:
        """p(class | inhabitant), for an object that tells something with chance `share`."""
        count = len(self.belief)
        whose = np.where(np.eye(count), 1 - MISLEADING, MISLEADING / (count - 1))
        return np.column_stack([share * whose, np.full(count, 1 - share)])

    def _gain(self, share: float) -> float:
        readings = (self._sources(share) @ self._reader.confusion).T.tolist()
        outcomes = (dict(zip(self.belief, chances, strict=True)) for chances in readings)
        return information_gain(self.belief, outcomes)

    def _rate(self, command: str) -> float:
        """Expected bits a step, of this command and the examinations that it leads to."""
        gains = self._gains
        if command.startswith("examine "):
            return gains[self._share(command)]
        place = command.removeprefix("go to ").removeprefix("open ")
        if place in self._left:
            known = [(gains[self._share(c)], 1) for c in self._left[place]]
            return _best_rate(known, steps=1)
        alike = [count for other, count in self._found.items() if kind_of(other) == kind_of(place)]
        expected = (sum(alike) + FIRST_GUESS) / (len(alike) + 1)  # objects there
        each = expected / self._usual.total()
        travel = 1 + (command.startswith("go to ") and kind_of(place) in self._closed)
        guessed = [(gains[share], count * each) for share, count in self._usual.items()]
        return _best_rate(guessed, travel)


def _best_rate(objects: Sequence[tuple[float, float]], steps: float) -> float:
    """The most bits a step from `steps` of travel, then the best few of (gain, how many)."""
    best = bits = 0.0
    for gain, count in sorted(objects, reverse=True):
        bits += gain * count
        steps += count
        best = max(best, bits / steps)
    return best
