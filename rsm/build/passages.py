"""Passages of the prose pages that are generated when the site is built."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from rsm.build import controls, presentation
from rsm.build.contents import notebook_names
from rsm.build.notebooks import last_run, outputs_of, read_executed
from rsm.paper import records


def filled(root: Path, page: str) -> str:
    """A page, with each line `<!-- rsm: KIND ARGUMENT... -->` replaced by its passage."""

    def passage(line: re.Match[str]) -> str:
        kind, *arguments = line[1].split()
        if kind == "play":
            return f"```{{raw}} html\n{controls.toy(*arguments)}\n```"
        if kind == "origin":
            chapter, figure = arguments
            return presentation.origin(root, chapter, figure, link_chapter=True)
        return {"machine": _machine, "run_times": _run_times, "recorded": _recorded}[kind](root)

    return re.sub(r"^<!-- rsm: (.+) -->$", passage, page, flags=re.MULTILINE)


def _machine(root: Path) -> str:
    """The hardware and the versions that the notebooks were run with."""
    values = defaultdict(set)
    for name in notebook_names(root):
        for part, value in last_run(root, name).get("machine", {}).items():
            values[part].add(value)
    rows = [(part, "; ".join(sorted(values[part]))) for part in values]
    return _table(["Part", "In these runs"], rows)


def _run_times(root: Path) -> str:
    """How long each notebook took to give the results that it shows."""
    rows, total = [], 0
    for name in notebook_names(root):
        if run := last_run(root, name):
            rows.append((_link(name), _duration(run["seconds"])))
            total += run["seconds"]
    return _table(["Notebook", "Processor time"], [*rows, ("**All**", _duration(total))])


def _recorded(root: Path) -> str:
    """Every result that the pages take from a record."""
    rows = []
    for name in notebook_names(root):
        folder = root / "book" / "results" / name / records.RECORDED
        for output in outputs_of(read_executed(root, name)):
            use = output.get("metadata", {}).get("rsm")
            if use and (record := records.describe(folder, use["record"])):
                rows.append((_link(name), use["about"], _duration(record.seconds)))
    return _table(["Notebook", "What is recorded", "Took"], rows)


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(" | ".join(cell.replace("|", r"\|") for cell in line) for line in lines)


def _link(notebook: str) -> str:
    return f"{{doc}}`{notebook} </notebooks/{notebook}>`"


def _duration(seconds: float) -> str:
    return f"{max(1, seconds):.0f} s" if seconds < 120 else f"{seconds / 60:.1f} min"
