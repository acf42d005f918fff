"""What a build cannot make again: observations, tuned settings, timings, and stand-ins for data.

A record is `NAME.json` (command, versions, a hash of its inputs) and its tables, in a chapter's
`recorded/`.
"""

import hashlib
import json
import platform
from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

RECORDED = "recorded"
# An environment variable: "all", "stale" for only those that need it, or "none" for not even those
# that every run computes.
MODE = "RSM_RECOMPUTE"
STALE = "This record is stale"  # on its page, where the tests look for it
PACKAGES = ("rsm", "numpy", "scipy", "pandas", "opencv-python-headless", "torch", "transformers")

Tables = dict[str, pd.DataFrame]


class Record(NamedTuple):
    """Where a set of tables came from."""

    command: str
    hash: str
    tables: list[str]
    seconds: int
    versions: dict[str, str]


def results_folder(chapter: str) -> Path:
    """A chapter's committed results, looked for from the working folder and from the library."""
    roots = Path.cwd(), Path.cwd().parent, Path(__file__).parents[2]
    folders = [root / "book" / "results" / chapter for root in roots]
    return next(filter(Path.is_dir, folders), folders[0])


def fingerprint(*inputs: Any) -> str:
    """A hash of data and parameters, exactly as they are given."""
    text = json.dumps(_plain(inputs), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def rounded(computed: Any, digits: int = 3) -> Any:
    """Computed numbers, coarse enough that their fingerprint is the same on every machine."""
    return _plain(computed, digits)


def versions() -> dict[str, str]:
    """The versions of Python and of the packages that bear on results."""
    found = installed()
    return {"python": platform.python_version()} | {p: found[p] for p in PACKAGES if p in found}


def installed() -> dict[str, str]:
    """The version of every installed package."""
    return {str(d.name).lower().replace("_", "-"): d.version for d in metadata.distributions()}


def describe(folder: Path, name: str) -> Record | None:
    path = folder / f"{name}.json"
    return Record(**json.loads(path.read_text("utf-8"))) if path.exists() else None


def read(folder: Path, name: str, record: Record) -> Tables:
    return {table: pd.read_csv(folder / f"{name}_{table}.csv") for table in record.tables}


def write(folder: Path, name: str, record: Record, tables: Tables) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for table, rows in tables.items():
        write_csv(rows, folder / f"{name}_{table}.csv")
    (folder / f"{name}.json").write_text(json.dumps(record._asdict(), indent=1) + "\n", "utf-8")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table with six decimals at most, and its index only if that has a name."""
    table.round(6).to_csv(path, index=any(table.index.names), lineterminator="\n")


def _plain(value: Any, digits: int | None = None) -> Any:
    """A value in JSON's own types."""
    if isinstance(value, pd.DataFrame):
        value = value.to_dict("list")
    elif isinstance(value, np.ndarray | np.generic | pd.Series):
        value = value.tolist()
    elif is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(item, digits) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item, digits) for item in value]
    if isinstance(value, float):
        return (value if digits is None else round(value, digits)) + 0.0  # -0.0 becomes 0.0
    return value
