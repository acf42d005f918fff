"""Whether a run of a notebook gave the committed results."""

import math
import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

import pandas as pd
from nbformat import NotebookNode

from rsm.build.notebooks import outputs_of, read_executed

# Not compared: a row for every run, and timings.
UNCOMMITTED = ("*/runs.csv", "scaling/summary.*")
TIMED = "scaling"  # the chapter whose runs are timings
SAMPLE = "runs_first_seed.csv"
DECIMAL = re.compile(r"(-?\d+\.\d+(?:e[-+]?\d+)?|-?\d+e[-+]?\d+)")
TOLERANCE = 1.01e-3  # another processor may round a third decimal the other way


def agree(old: str, new: str) -> bool:
    """Whether two texts are the same, but for the last digits of their decimal numbers."""
    before, after = DECIMAL.split(old), DECIMAL.split(new)
    return before[::2] == after[::2] and all(
        math.isclose(float(a), float(b), rel_tol=TOLERANCE, abs_tol=TOLERANCE)
        for a, b in zip(before[1::2], after[1::2], strict=True)
    )


def write_sample(name: str, folder: Path) -> None:
    """Keep the rows of a run's first seed, so that a small run can tell if the results moved."""
    if name != TIMED and (folder / "runs.csv").is_file():
        runs = pd.read_csv(folder / "runs.csv", dtype=str, keep_default_na=False)
        if "seed" in runs and runs.seed.nunique() > 1:
            first = runs[runs.seed == runs.seed.iloc[0]]
            first.to_csv(folder / SAMPLE, index=False, lineterminator="\n")


def differences(root: Path, chapter: str, notebook: NotebookNode, fresh: Path) -> Iterator[str]:
    """Where a run first differs from the book's: in each table, and in what it printed."""
    yield from _first("its output", _printed(read_executed(root, chapter)), _printed(notebook))
    committed = root / "book" / "results" / chapter
    names = {file.name for folder in (committed, fresh) for file in folder.glob("*.csv")}
    for name in sorted(names):
        old, new = committed / name, fresh / name
        if any(old.match(pattern) for pattern in UNCOMMITTED):
            continue
        if not old.exists() or not new.exists():
            yield f"{name} is {'no longer written' if old.exists() else 'new'}"
        else:
            yield from _first(name, old.read_text("utf-8"), new.read_text("utf-8"))


def _printed(notebook: NotebookNode) -> str:
    """Its text, and the numbers that it offered to the prose."""
    text = ""
    for output in outputs_of(notebook):
        data = output.get("data", {})
        if output.get("name") == "stdout":
            text += output.text
        elif data and all(kind.endswith("text/plain") for kind in data):  # no picture or table
            text += data.get("text/plain", "") + "\n"
    return text


def _first(name: str, old: str, new: str) -> Iterator[str]:
    for before, after in zip_longest(old.splitlines(), new.splitlines(), fillvalue=""):
        if not agree(before, after):
            yield f"{name} had {before[:200]!r}, and now has {after[:200]!r}"
            return
