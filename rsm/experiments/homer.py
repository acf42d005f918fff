"""HOMER+ (Patel, Prakash and Chernova, 2023): where household objects are, every ten minutes.

`python -m rsm.experiments.homer CLONE FOLDER` converts a clone of the source into the three CSV
files that are looked for under `RSM_DATA/routines`. That needs torch.
"""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import pandas as pd
import pooch
from tqdm import tqdm

from rsm.errors import InputError, Unavailable
from rsm.experiments.data import fetch, github

REPOSITORY, COMMIT = "Maithili/HOMER_PLUS", "5c0579224e333d74692e61a786a0bfd0c7ebb959"
CHECKSUMS = {
    "household_A.csv": "4c7cc2f19222bd234370815ae6e6de54fa36f4a9f021e59d3fbb911bf316547d",
    "household_B.csv": "da71b32a837094583954efc4c3c90f2e016eb56262156fab9467d6bbbbf1e61a",
    "places.csv": "d7f22d770d16ba2f83489ee87f987856372d988071ab271068c4a0188f671f7b",
}
DAYS = [f"train/{day:03}.pt" for day in range(65)] + [f"test/{day:03}.pt" for day in range(10)]
SNAPSHOTS = np.arange(360, 1441, 10)  # minutes into a day: 06:00 to 24:00
OBJECT, ROOM, HOME = "placable_objects", "Rooms", "Home"  # the source's categories


class Household(NamedTuple):
    """The place that each object (column) is `at` in each minute (row), and each place's room."""

    at: pd.DataFrame
    rooms: dict[str, str]

    @classmethod
    def from_changes(cls, changes: pd.DataFrame, places: pd.DataFrame) -> "Household":
        """From rows of `time_minutes, object, place` and of `place, room`."""
        midnights = np.arange(0, changes.time_minutes.max(), 1440)
        at = changes.pivot(index="time_minutes", columns="object", values="place")
        at = at.reindex(np.add.outer(midnights, SNAPSHOTS).ravel()).ffill()
        return cls(at, places.set_index("place").room.to_dict())


def load_household(name: str) -> Household:
    """Home A or B, from `RSM_DATA`, or else downloaded (290 MB) and converted once."""

    def download(path: str) -> Path:
        return fetch(f"routines/native/{path}", None, github(REPOSITORY, COMMIT, path))

    try:
        paths = [fetch(f"routines/{file}", CHECKSUMS[file]) for file in _files(name)]
    except Unavailable:
        paths = _converted(name, download, pooch.os_cache("rsm") / "routines")
    return Household.from_changes(*map(pd.read_csv, paths))


def convert(common: Path, days: Iterable[Path]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The changes and the places, from the source's `common_data.json` and its days in order.

    An object's place is its nearest ancestor in the scene graph that is not an object.
    """
    import torch

    nodes = pd.DataFrame(
        json.loads(common.read_bytes()), columns=["node_classes", "node_ids", "node_categories"]
    )
    kinds = nodes.node_categories.to_numpy(str)
    numbered = nodes.node_classes + "_" + nodes.node_ids.astype(str)
    names = np.where(np.isin(kinds, [OBJECT, ROOM, HOME]), nodes.node_classes, numbered)
    objects = np.flatnonzero(kinds == OBJECT)
    places = np.flatnonzero(~np.isin(kinds, [OBJECT, HOME]))
    rows, before, rooms = [], np.full(len(objects), -1), None
    for day, path in enumerate(days):
        graph = torch.load(path, weights_only=True)
        for minute, edges in zip(graph["times"].tolist(), graph["edges"].numpy(), strict=True):
            parents = edges.argmax(axis=1)
            at = _climb(parents[objects], parents, kinds == OBJECT)
            time = 1440 * day + round(minute)
            rows += [(time, names[objects[j]], names[at[j]]) for j in np.flatnonzero(at != before)]
            before = at
            rooms = _climb(places, parents, kinds != ROOM) if rooms is None else rooms
    about = {"place": names[places], "room": names[rooms], "category": np.char.lower(kinds[places])}
    return pd.DataFrame(rows, columns=["time_minutes", "object", "place"]), pd.DataFrame(about)


def _climb(nodes: np.ndarray, parents: np.ndarray, passing: np.ndarray) -> np.ndarray:
    for _ in parents:
        if not passing[nodes].any():
            return nodes
        nodes = np.where(passing[nodes], parents[nodes], nodes)
    raise InputError("the scene graph has a loop, so this is not a day of HOMER+")


def _files(name: str) -> list[str]:
    return [f"household_{name}.csv", "places.csv"]


def _converted(name: str, source: Callable[[str], Path], folder: Path) -> list[Path]:
    """A home's CSV files, made from the `source` of each native file unless they are there."""
    paths = [folder / x for x in _files(name)]
    native = f"Household{name}/processed_seqLM_coarse"
    if not all(map(_is_intact, paths)):
        days = (source(f"{native}/{day}") for day in tqdm(DAYS, f"home {name}", delay=2))
        tables = convert(source(f"{native}/common_data.json"), days)
        folder.mkdir(parents=True, exist_ok=True)
        for table, path in zip(tables, paths, strict=True):
            table.to_csv(path, index=False, lineterminator="\n")
    if not all(map(_is_intact, paths)):
        raise Unavailable(f"home {name} differs from commit {COMMIT[:7]}'s.")
    return paths


def _is_intact(path: Path) -> bool:
    return path.is_file() and pooch.file_hash(str(path)) == CHECKSUMS[path.name]


@click.command()
@click.argument("clone", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def main(clone: Path, folder: Path) -> None:
    """Convert a CLONE of HOMER+ into CSV files in FOLDER."""

    def find(path: str) -> Path:
        if not (clone / path).is_file():
            raise click.UsageError(f"{clone / path} is missing; is this a clone of {REPOSITORY}?")
        return clone / path

    try:
        for name in "AB":
            _converted(name, find, folder)
    except InputError as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    main()
