"""The two environments, in which half of the objects are neutral: our kitchen, and ALFWorld."""

import json
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from importlib.resources import files
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from rsm.errors import InputError
from rsm.investigation.clues import NEUTRAL, Clue, ClueSet, telling_shares
from rsm.investigation.episode import Observation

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
DOORS = ("cabinet", "drawer", "fridge")  # the kinds of place that start closed
# A small kitchen in ALFWorld's own domain, for those without its data.
SMALL_GAME = {
    "Cabinet": "Mug Plate WineBottle",
    "CounterTop": "Knife Bread Kettle SaltShaker CellPhone Spatula",
    "DiningTable": "Book Bowl Vase Fork CreditCard Apple",
    "Drawer": "Spoon ButterKnife",
    "Fridge": "Egg Tomato Lettuce",
    "Shelf": "Statue Book Cup SoapBottle",
}


def kind_of(name: str) -> str:
    return name.rpartition(" ")[0]


def _deck(clues: ClueSet, profile: str, rng: Generator) -> Iterator[Clue]:
    """A profile's test clues, shuffled, and then over again."""
    own = [clue for clue in clues.test if clue.profile == profile]
    return cycle([own[index] for index in rng.permutation(len(own))])


def _deal(clues: ClueSet, inhabitant: str, misleading: float, rng: Generator) -> Iterator[Clue]:
    """The inhabitant's deck, in which each clue is someone else's with chance `misleading`."""
    decks = {profile: _deck(clues, profile, rng) for profile in clues.profiles}
    own = decks.pop(inhabitant)
    others = list(decks.values())
    for clue in own:
        # Everything is drawn every time, so that a house differs only in its misleading clues.
        other = next(others[rng.integers(len(others))])
        yield other if rng.random() < misleading else clue


class House:
    """Our own kitchen, which needs no install. It speaks as ALFWorld does."""

    def __init__(
        self, clues: ClueSet, inhabitant: str, rng: Generator, misleading: float = 0.0
    ) -> None:
        half = min(OBJECTS // 2, sum(clue.profile == inhabitant for clue in clues.test))
        neutral = islice(_deck(clues, NEUTRAL, rng), half)
        hidden = [*islice(_deal(clues, inhabitant, misleading, rng), half), *neutral]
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

    def reset(self) -> Observation:
        self._here = ""
        self._closed = {place for place in PLACES if kind_of(place) in DOORS}
        return self._say(f"You are in the middle of a kitchen. You see {_listed(PLACES)}.")

    def step(self, command: str) -> Observation:
        if command not in self._say("").commands:
            return self._say(NOTHING)
        verb, _, target = command.removeprefix("go ").partition(" ")
        if verb == "examine":
            clue = self._contents[self._here][target]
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

    def _say(self, text: str, clue: str | None = None) -> Observation:
        commands = [f"examine {name}" for name in self._in_view()]
        commands += [f"go to {place}" for place in PLACES if place != self._here]
        if self._here in self._closed:
            commands.append(f"open {self._here}")
        return Observation(text, tuple(commands), clue)


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"a {name}" for name in names) or "nothing"


class Alfworld:
    """A real game, given as PDDL, with our clues behind `examine`. Needs the `alfworld` extra."""

    def __init__(
        self, problem: str, clues: ClueSet, inhabitant: str, rng: Generator, misleading: float
    ) -> None:
        self._game = _start(problem)
        kinds = Counter(re.findall(r"\(objectType \S+ (\w+)Type\)", problem))
        names = [f"{k.lower()} {n + 1}" for k, count in sorted(kinds.items()) for n in range(count)]
        by_kind = telling_shares(clues.test)
        shares = np.array([by_kind.get(kind_of(name), 0.5) for name in names])
        odds = shares / (1 - shares)
        telling = rng.choice(names, len(names) // 2, replace=False, p=odds / odds.sum())
        decks = _deck(clues, NEUTRAL, rng), _deal(clues, inhabitant, misleading, rng)
        self._clues = {f"examine {name}": next(decks[name in telling]).text for name in names}

    def reset(self) -> Observation:
        return self._observe(self._game.reset())

    def step(self, command: str) -> Observation:
        return self._observe(self._game.step(command)[0], command)

    def _observe(self, state: Any, command: str = "") -> Observation:
        text = " ".join(state.feedback.partition("Your task is to")[0].split())
        text = text.rpartition("=-")[2].strip()  # after the banner
        clue = self._clues.get(command) if text != NOTHING else None
        offered = state.admissible_commands
        commands = [c for c in offered if c.startswith(("go to ", "open ")) or c in self._clues]
        return Observation(f"You {command}. {clue}" if clue else text, tuple(commands), clue)


def read_problem(path: str | Path) -> str:
    """The PDDL problem in a `game.tw-pddl` file."""
    try:
        problem = json.loads(Path(path).read_bytes())["pddl_problem"]
    except (ValueError, LookupError, TypeError):
        problem = None
    if not isinstance(problem, str) or "(objectType " not in problem:
        raise InputError(f"{path}: not an ALFWorld game, which is JSON with a `pddl_problem`")
    return problem


def small_problem() -> str:
    """`SMALL_GAME` in PDDL."""
    things, facts = ["agent1 - agent", "start - location"], ["(atLocation agent1 start)"]
    for number, (kind, contents) in enumerate(SMALL_GAME.items()):
        place, spot = f"{kind}_bar_{number}", f"loc_bar_{number}"
        things += [f"{place} - receptacle", f"{kind}Type - rtype", f"{spot} - location"]
        facts += [f"(receptacleType {place} {kind}Type)", f"(receptacleAtLocation {place} {spot})"]
        facts += [f"(openable {place})"] * (kind.lower() in DOORS)
        for name in contents.split():
            thing = f"{name}_bar_{number}"
            things += [f"{thing} - object", f"{name}Type - otype"]
            facts += [f"(objectType {thing} {name}Type)", f"(inReceptacle {thing} {place})"]
            facts += [f"(objectAtLocation {thing} {spot})", f"(pickupable {thing})"]
    objects, start = "\n".join(dict.fromkeys(things)), "\n".join(facts)
    goal = "(:goal (and (holdsAny agent1)))"  # never reached, since nothing is taken
    return (
        f"(define (problem kitchen) (:domain alfred) (:objects {objects}) (:init {start})\n{goal})"
    )


@lru_cache(maxsize=1)
def _start(problem: str) -> Any:
    import textworld
    from alfworld.agents.environment.alfred_tw_env import AlfredDemangler

    data = files("alfworld") / "data"
    # With its stray comma, the stock domain lets only a held object be examined.
    domain = (data / "alfred.pddl").read_text().replace("?l - location, ?r", "?l - location ?r")
    grammar = (data / "alfred.twl2").read_text()
    game = {"pddl_domain": domain, "grammar": grammar, "pddl_problem": problem}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "game.tw-pddl")
        path.write_text(json.dumps(game))
        wanted = textworld.EnvInfos(admissible_commands=True)
        try:
            return textworld.start(str(path), wanted, wrappers=[AlfredDemangler()])
        except (Exception, SystemExit) as error:  # its planner exits on bad PDDL
            raise InputError(f"ALFWorld cannot load this game ({type(error).__name__})") from error
