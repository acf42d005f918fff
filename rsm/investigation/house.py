"""The protocol of a text environment, and our own kitchen, which needs no install."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Protocol

import numpy as np

from rsm.investigation.clues import NEUTRAL, Clue, ClueSet

NOTHING = "Nothing happens."
OBJECTS = 24  # twice the examinations that an episode may make
# Each place, and its share of the objects. As in ALFWorld, worktops hold the most.
PLACES = {
    "cabinet 1": 2,
    "cabinet 2": 2,
    "countertop 1": 5,
    "countertop 2": 5,
    "diningtable 1": 5,
    "drawer 1": 1,
    "fridge 1": 2,
    "shelf 1": 2,
}
CLOSED = ("cabinet", "drawer", "fridge", "microwave", "safe")


@dataclass(frozen=True)
class Observation:
    """What an agent is told: the reply, the commands it may give next, and any clue found."""

    text: str
    commands: tuple[str, ...]
    clue: str | None = None


class Environment(Protocol):
    """A room played with `go to PLACE`, `open PLACE` and `examine OBJECT`.

    Places and objects are named by kind and number, as in `mug 2`.
    """

    def reset(self) -> Observation: ...

    def step(self, command: str) -> Observation: ...


def kind_of(name: str) -> str:
    return name.rpartition(" ")[0]


def deal(
    clues: ClueSet, inhabitant: str, misleading: float, rng: np.random.Generator
) -> Iterator[Clue]:
    """The inhabitant's test clues, shuffled. Each is someone else's with chance `misleading`."""
    decks = {profile: cycle(shuffled(clues, profile, rng)) for profile in clues.profiles}
    others = [profile for profile in clues.profiles if profile != inhabitant]
    while True:
        # Everything is drawn every time, so that a house differs only in its misleading clues.
        own, other = next(decks[inhabitant]), next(decks[others[rng.integers(len(others))]])
        yield other if rng.random() < misleading else own


def shuffled(clues: ClueSet, profile: str, rng: np.random.Generator) -> list[Clue]:
    deck = [clue for clue in clues.test if clue.profile == profile]
    return [deck[index] for index in rng.permutation(len(deck))]


class House:
    """A kitchen in which half of the objects are neutral. It speaks as ALFWorld does."""

    def __init__(
        self, clues: ClueSet, inhabitant: str, rng: np.random.Generator, misleading: float = 0.0
    ) -> None:
        half = min(OBJECTS // 2, sum(clue.profile == inhabitant for clue in clues.test))
        decks = deal(clues, inhabitant, misleading, rng), cycle(shuffled(clues, NEUTRAL, rng))
        hidden = [next(deck) for deck in decks for _ in range(half)]
        # A clue with no object gets one from the others, or its lack of a name would be a hint.
        kinds = [clue.kind for clue in clues.test if clue.kind] or ["item"]
        shares = np.array(list(PLACES.values())) / sum(PLACES.values())
        places = rng.choice(list(PLACES), len(hidden), p=shares)
        spare = rng.integers(len(kinds), size=len(hidden))
        self._contents: dict[str, dict[str, str]] = {place: {} for place in PLACES}
        numbers: Counter[str] = Counter()
        for index in rng.permutation(len(hidden)):
            kind = hidden[index].kind or kinds[spare[index]]
            numbers[kind] += 1
            self._contents[places[index]][f"{kind} {numbers[kind]}"] = hidden[index].text
        self.reset()

    def reset(self) -> Observation:
        self._here = ""
        self._closed = {place for place in PLACES if kind_of(place) in CLOSED}
        return self._say(f"You are in the middle of a kitchen. You see {_listed(list(PLACES))}.")

    def step(self, command: str) -> Observation:
        if command not in self._commands():
            return self._say(NOTHING)
        verb, _, target = command.replace("go to ", "go ", 1).partition(" ")
        if verb == "examine":
            clue = self._contents[self._here][command.removeprefix("examine ")]
            return self._say(f"You examine the {target}. {clue}", clue)
        if verb == "open":
            self._closed.remove(target)
            return self._say(f"You open the {target}. In it, you see {_listed(self._in_view())}.")
        self._here = target
        if target in self._closed:
            return self._say(f"You arrive at {target}. It is closed.")
        return self._say(f"You arrive at {target}. You see {_listed(self._in_view())}.")

    def _in_view(self) -> list[str]:
        return [] if self._here in self._closed else sorted(self._contents.get(self._here, ()))

    def _commands(self) -> tuple[str, ...]:
        return (
            *(f"examine {name}" for name in self._in_view()),
            *(f"go to {place}" for place in PLACES if place != self._here),
            *([f"open {self._here}"] if self._here in self._closed else []),
        )

    def _say(self, text: str, clue: str | None = None) -> Observation:
        return Observation(text, self._commands(), clue)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(f"a {name}" for name in names) or "nothing"
