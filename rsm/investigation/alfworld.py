"""Real ALFWorld, with our clues behind `examine`. Needs the `alfworld` extra."""

import json
import re
import tempfile
from collections import Counter
from functools import lru_cache
from importlib.resources import files
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from rsm.errors import InputError
from rsm.investigation.clues import NEUTRAL, ClueSet, telling_shares
from rsm.investigation.house import Observation, deal, kind_of, shuffled

# A small kitchen in ALFWorld's own domain, for those without its data.
KITCHEN = {
    "Cabinet": "Mug Plate WineBottle",
    "CounterTop": "Knife Bread Kettle SaltShaker CellPhone Spatula",
    "DiningTable": "Book Bowl Vase Fork CreditCard Apple",
    "Drawer": "Spoon ButterKnife",
    "Fridge": "Egg Tomato Lettuce",
    "Shelf": "Statue Book Cup SoapBottle",
}
CLOSED = ("Cabinet", "Drawer", "Fridge")


class Alfworld:
    """A game, played by TextWorld. `problem` is its PDDL. Half of its objects are neutral."""

    def __init__(
        self,
        problem: str,
        clues: ClueSet,
        inhabitant: str,
        rng: np.random.Generator,
        misleading: float = 0.0,
    ) -> None:
        self._game = _start(problem)
        kinds = Counter(re.findall(r"\(objectType \S+ (\w+)Type\)", problem))
        names = [f"{k.lower()} {n + 1}" for k, count in sorted(kinds.items()) for n in range(count)]
        shares = telling_shares(clues.test)
        odds = np.array([(s := shares.get(kind_of(name), 0.5)) / (1 - s) for name in names])
        telling = rng.choice(names, len(names) // 2, replace=False, p=odds / odds.sum())
        decks = cycle(shuffled(clues, NEUTRAL, rng)), deal(clues, inhabitant, misleading, rng)
        self._clues = {f"examine {name}": next(decks[name in telling]).text for name in names}

    def reset(self) -> Observation:
        return self._observe(self._game.reset())

    def step(self, command: str) -> Observation:
        return self._observe(self._game.step(command)[0], command)

    def _observe(self, state: Any, command: str = "") -> Observation:
        text = " ".join(state.feedback.partition("Your task is to")[0].split())
        text = text.rpartition("=-")[2].strip()  # after the banner
        clue = self._clues.get(command) if text != "Nothing happens." else None
        offered = state.admissible_commands
        commands = tuple(
            c for c in offered if c.startswith(("go to ", "open ")) or c in self._clues
        )
        return Observation(f"You {command}. {clue}" if clue else text, commands, clue)


def read_problem(path: str | Path | None = None) -> str:
    """The PDDL problem in a `game.tw-pddl` file; or with no file, that of a small kitchen."""
    if path is None:
        return _small_problem()
    try:
        problem = json.loads(Path(path).read_bytes())["pddl_problem"]
    except (ValueError, LookupError, TypeError):
        problem = None
    if not isinstance(problem, str) or "(objectType " not in problem:
        raise InputError(f"{path}: not an ALFWorld game, which is JSON with a `pddl_problem`")
    return problem


def _small_problem() -> str:
    things, facts = ["agent1 - agent", "start - location"], ["(atLocation agent1 start)"]
    for number, (kind, contents) in enumerate(KITCHEN.items()):
        place, spot = f"{kind}_bar_{number}", f"loc_bar_{number}"
        things += [f"{place} - receptacle", f"{kind}Type - rtype", f"{spot} - location"]
        facts += [f"(receptacleType {place} {kind}Type)", f"(receptacleAtLocation {place} {spot})"]
        facts += [f"(openable {place})"] * (kind in CLOSED)
        for name in contents.split():
            thing = f"{name}_bar_{number}"
            things += [f"{thing} - object", f"{name}Type - otype"]
            facts += [f"(objectType {thing} {name}Type)", f"(inReceptacle {thing} {place})"]
            facts += [f"(objectAtLocation {thing} {spot})", f"(pickupable {thing})"]
    objects, start = "\n".join(dict.fromkeys(things)), "\n".join(facts)
    return (
        f"(define (problem kitchen) (:domain alfred) (:objects {objects}) (:init {start})\n"
        "(:goal (and (holdsAny agent1))))"  # never reached, since nothing is taken
    )


@lru_cache(maxsize=1)
def _start(problem: str) -> Any:
    import textworld
    from alfworld.agents.environment.alfred_tw_env import AlfredDemangler

    data = files("alfworld") / "data"
    # With its stray comma, the stock domain lets only a held object be examined.
    domain = (data / "alfred.pddl").read_text().replace("?l - location, ?r", "?l - location ?r")
    game = {
        "pddl_domain": domain,
        "grammar": (data / "alfred.twl2").read_text(),
        "pddl_problem": problem,
    }
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "game.tw-pddl")).write_text(json.dumps(game))
        wanted = textworld.EnvInfos(admissible_commands=True)
        try:
            return textworld.start(str(path), wanted, wrappers=[AlfredDemangler()])
        except (Exception, SystemExit) as error:  # its planner exits on bad PDDL
            raise InputError(f"ALFWorld cannot load this game ({type(error).__name__})") from error
