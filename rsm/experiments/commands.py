"""Three sets of commands: the published ones, look-alikes, and errands in larger houses."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rsm.language import Command, parse
from rsm.language.judges import Judge, by_color, by_kind
from rsm.language.trial import Result, Toured
from rsm.models import Embedder, Picture, Vectors
from rsm.paper.stats import mean_interval
from rsm.paper.sweep import Trial
from rsm.perception import Bursty, Independent, Noise
from rsm.verification import Budget
from rsm.world import PUBLISHED_HOUSE, SCENARIOS, House, Item, generate_house

PUBLISHED_VARIANTS = ("full", "no_verification", "no_clip", "no_memory")
OBJECTS_A_ROOM, ERRANDS_A_HOUSE = 3, 2


class Replayed(Embedder):
    """Answers from a table of earlier answers, and asks the model only about other crops."""

    def __init__(self, model: str, table: pd.DataFrame | None = None) -> None:
        super().__init__(model)
        rows = () if table is None else table.to_numpy()
        self._answers = {row[0]: np.array(row[1:], np.float32) for row in rows}

    def similarity(self, pictures: Sequence[Picture], texts: Sequence[str]) -> Vectors:
        rows = []
        for picture in pictures:
            question = picture.tobytes() + repr((picture.shape, [*texts])).encode()
            if (key := "#" + hashlib.sha256(question).hexdigest()[:12]) not in self._answers:
                self._answers[key] = super().similarity([picture], texts)[0].round(4)
            rows.append(self._answers[key])
        return np.array(rows)

    def table(self) -> pd.DataFrame:
        """A row for each crop, with its cosine to each text."""
        table = pd.DataFrame.from_dict(self._answers, "index").astype(float).round(4)
        return table.rename_axis("crop").sort_index()


def variants(judge: Judge) -> dict[str, dict[str, Any]]:
    """The arguments of `Toured.follow` for each. The first four are the published ablation."""
    return {
        "full": {"judge": judge},
        "no_verification": {"judge": judge, "verifies": False},
        "no_clip": {"judge": by_kind},
        "no_memory": {"judge": judge, "remembers": "first view", "searches": False},
        "color_filter": {"judge": by_color},
        "search_only": {"judge": judge, "remembers": "furniture"},
    }


def scores(result: Result) -> dict[str, Any]:
    spent = {name: getattr(result, name) for name in ("steps", "looks", "seconds")}
    cost = Budget().cost(result.looks, result.seconds, not result.success)
    return {"success": result.success, **spent, "cost": cost}


# Each published command, and the one object that the original's scoring accepts for it.
COMMANDS = {
    "go to the mug": "blue mug",
    "find the cup": "blue mug",
    "could you please walk over to the mug?": "blue mug",
    "go to the blue mug": "blue mug",
    "go to the green mug": "blue mug",
    "go to the apple": "apple",
    "please find the apple for me": "apple",
    "find the red apple": "apple",
    "go to the purple apple": "apple",
    "go to the red mug": "red mug",
    "take me to the red cup": "red mug",
}
NO_SUCH_THING = ("go to the green mug", "go to the purple apple")  # yet the original wants a walk
SETTINGS = {
    "stable": (PUBLISHED_HOUSE, None),
    "moved": (SCENARIOS["moved"].apply(PUBLISHED_HOUSE), None),
    "noisy": (PUBLISHED_HOUSE, Independent(miss_rate=0.2, wrong_rate=0.1)),
}


def published_trial(judge: Judge, names: Collection[str] = ()) -> Trial:
    """Every command in every scenario, for the named variants or else all."""
    chosen = {k: v for k, v in variants(judge).items() if k in names or not names}
    commands = {line: parse(line) for line in COMMANDS}

    def trial(seed: int) -> Iterator[dict[str, Any]]:
        toured = Toured(PUBLISHED_HOUSE, seed, wanders=True)
        for scenario, (later, noise) in SETTINGS.items():
            for line, command in commands.items():
                accepted = later.items[later.index(COMMANDS[line])].place
                for variant, options in chosen.items():
                    result = toured.follow(command, later=later, noise=noise, **options)
                    row = {"variant": variant, "scenario": scenario, "command": line}
                    yield row | scores(result) | {"original": result.errand.place == accepted}

    return trial


def staged(case: Any) -> tuple[Toured, Command, House, Noise | None]:
    """A row of the look-alike set: the toured house, the command, the house later, the noise."""
    command, house = parse(case.command), generate_house(case.house, rooms=4, objects=16)
    others = [item for item in house.items if not item.label.endswith(command.kind or "")]
    alike = [Item(label, x, house.plan.furniture[x]) for label, x in _pairs(case.objects)]
    later = house = replace(house, items=(*others, *alike))
    for label, place in _pairs(case.changes):
        later = later.moved(later.index(label), place)
    noise = Bursty(0.9) if case.share == "bursty" else None
    return Toured(house, case.house, noise), command, later, noise


def look_alike_trial(judge: Judge, cases: pd.DataFrame) -> Trial:
    """Every variant on one row of the look-alike set."""

    def trial(row: int) -> Iterator[dict[str, Any]]:
        toured, command, later, noise = staged(case := cases.iloc[row])
        for variant, options in variants(judge).items():
            result = toured.follow(command, later=later, noise=noise, **options)
            about = {"variant": variant, "change": case.share, "patterned": bool(command.pattern)}
            yield about | scores(result) | {"gave_up": result.errand.place is None}

    return trial


def large_trial(sizes: Sequence[int]) -> Trial:
    """Memory against search in houses of these many rooms, each errand with and without a move.

    Colour alone tells the objects apart, so both use the colour filter.
    """

    def trial(seed: int) -> Iterator[dict[str, Any]]:
        for rooms in sizes:
            house = generate_house(seed, rooms, OBJECTS_A_ROOM * rooms)
            toured, rng = Toured(house, seed), np.random.default_rng([seed, rooms])
            counts = Counter(item.label for item in house.items)
            for label in [label for label in counts if counts[label] == 1][:ERRANDS_A_HOUSE]:
                index, command = house.index(label), parse(f"go to the {label}")
                others = [x for x in house.plan.furniture if x != house.items[index].place]
                for later in (house, house.moved(index, others[rng.integers(len(others))])):
                    for name in ("full", "search_only"):
                        result = toured.follow(command, later=later, **variants(by_color)[name])
                        about = {"variant": name, "rooms": rooms, "moved": later is not house}
                        yield about | scores(result)

    return trial


def savings(runs: pd.DataFrame, value: str, shares: Sequence[float]) -> pd.DataFrame:
    """From `large_trial`: what memory saves when a share of the objects asked for have moved.

    That is (1 − share) × the saving without a move + share × the saving with one. The intervals
    are over houses.
    """
    means = runs.pivot_table(value, ["rooms", "seed"], ["variant", "moved"])
    saved = means["search_only"] - means["full"]
    return pd.DataFrame(
        {"rooms": rooms, "share": share}
        | mean_interval((1 - share) * houses[False] + share * houses[True])._asdict()
        for rooms, houses in saved.groupby("rooms")
        for share in shares
    )


def _pairs(cell: str) -> list[list[str]]:
    return [pair.split("=") for pair in cell.split("; ") if pair]
