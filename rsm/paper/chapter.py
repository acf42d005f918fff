"""What every notebook needs: its parameters, its files, and its numbers in the prose."""

import math
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import HTML, Image, Markdown, display
from matplotlib.figure import Figure
from myst_nb import glue

from rsm.errors import InputError, Unavailable
from rsm.extras import extra_of
from rsm.paper import records
from rsm.paper.parameters import Parser, check
from rsm.paper.records import Record, Tables
from rsm.paper.style import as_html, encode, use_style
from rsm.paper.sweep import Trial, sweep


class Chapter:
    """One run of a notebook. It writes files only if the notebook's `out_dir` is set.

    Parameters
    ----------
    name
        The notebook's name.
    namespace
        Its `globals()`. The parameters there are checked and replaced by their cleaned values.
    parsers
        A parser for each parameter but `seeds`, `first_seed`, `jobs`, `scheduler` and `out_dir`.
    """

    def __init__(self, name: str, namespace: dict[str, Any], /, **parsers: Parser) -> None:
        values = check(namespace, parsers)
        namespace.update(values)
        self.name = name
        self.out_dir: Path | None = values.get("out_dir")
        self.jobs: int = values["jobs"]
        self.scheduler: str | None = values["scheduler"]
        first = values.get("first_seed", 0)
        self.seeds = range(first, first + values.get("seeds", 1))
        if self.out_dir:
            self.out_dir.mkdir(parents=True, exist_ok=True)
        use_style()

    @property
    def inputs(self) -> Path:
        """The folder of this chapter's committed inputs, such as a manifest of outside data."""
        if not (folder := records.results_folder(self.name)):
            raise InputError(f"book/results/{self.name} is missing: run this in the book's folder")
        return folder / "inputs"

    def sweep(self, trial: Trial, seeds: Sequence[int] | None = None) -> pd.DataFrame:
        """Run a trial on this run's seeds, or on others."""
        seeds = self.seeds if seeds is None else seeds
        return sweep(trial, seeds, self.jobs if len(seeds) > 2 else 1, self.name, self.scheduler)

    def save(self, runs: pd.DataFrame, summary: pd.DataFrame) -> None:
        """Write `runs.csv`, `summary.csv` and `summary.md`."""
        if self.out_dir:
            records.write_csv(runs, self.out_dir / "runs.csv")
            records.write_csv(summary, self.out_dir / "summary.csv")
            markdown = summary.to_markdown(index=False) + "\n"
            (self.out_dir / "summary.md").write_text(markdown, "utf-8")

    def figure(self, name: str, figure: Figure) -> None:
        """Show a figure, write `NAME.png`, and offer it to `{glue:figure} NAME`."""
        png = encode(figure)
        if self.out_dir:
            (self.out_dir / f"{name}.png").write_bytes(png)
        glue(name, Image(png))

    def table(self, name: str, table: pd.DataFrame, digits: int = 2) -> None:
        """Show a table, write `NAME.csv`, and offer it to `{glue} NAME`."""
        self.download(name, table)
        glue(name, HTML(as_html(table, digits)))

    def download(self, name: str, table: pd.DataFrame) -> None:
        """Write `NAME.csv` without showing it."""
        if self.out_dir:
            records.write_csv(table, self.out_dir / f"{name}.csv")

    def claim(self, holds: bool, /, **numbers: Any) -> None:
        """`quote` numbers only if the claim that their sentence makes holds in this run."""
        if holds:
            self.quote(**numbers)

    def quote(self, **numbers: Any) -> None:
        """Offer numbers to the prose, as `{glue:text}` with their names. A NaN is not offered."""
        for name, value in numbers.items():
            plain = value.item() if hasattr(value, "item") else value
            if not isinstance(plain, float):
                glue(name, plain, display=False)
            elif not math.isnan(plain):
                glue(name, round(plain, 4) if abs(plain) >= 0.01 else float(f"{plain:.3g}"), False)

    def record(
        self,
        name: str,
        compute: Callable[[], Tables],
        inputs: Any,
        about: str,
        always: bool = False,
        quiet: bool = False,
    ) -> Tables:
        """Committed tables that a build cannot make again, with a note on the page saying so.

        Record what a heavy model saw or said, tuned settings, timings, or a summary that stands
        in for outside data. Analyse them in the notebook.

        Parameters
        ----------
        compute
            Makes the tables. It runs under `rsm book --full`, and under `--refresh` if the record
            is stale or missing. If it raises `Unavailable`, or needs an extra that is not
            installed, the record stands in.
        inputs
            All that the tables depend on: parameters, model names and checksums of data. When
            they change, the record is stale. Pass computed numbers through `records.rounded`.
        about
            What the tables hold, for the note: "the boxes that DETR found in 60 renders".
        always
            Compute on every run, so that the record only stands in for a failed download, or
            where `RSM_RECOMPUTE` is "none".
        quiet
            Leave out the note unless something is amiss, for one of a series of records.
        """
        digest, mode = records.fingerprint(inputs), os.environ.get(records.MODE)
        folder = records.results_folder(self.name)
        stored = records.read(folder / records.RECORDED, name) if folder else None
        stale = stored is None or stored[0].hash != digest
        renew = mode == "all" or (mode == "stale" and stale)
        computed, remarks = False, []
        if renew or (always and mode != "none"):
            try:
                stored = self._compute(name, compute, digest, keep=renew or stale)
                computed, stale = always, False
            except Unavailable as error:
                if stored is None:
                    raise
                remarks.append(f"It could not be computed here: {error}")
        if stored is None:
            raise InputError(f"{self.name} has no record {name!r}: run `rsm book --refresh`")
        if stale:
            remarks.append(f"**{records.STALE}:** its inputs differ. Run `rsm book --refresh`.")
        if computed:
            note = f"> **Computed in this build:** {about}."
        elif quiet and not remarks:
            note = "<!-- recorded -->"  # an empty note would be shown as its repr
        else:
            note = " ".join([f"> **Recorded:** {about}, by `{stored[0].command}`.", *remarks])
        use = {"record": name, "about": about, "computed": computed}
        display(Markdown(note), metadata={"rsm": use})
        return stored[1]

    def _compute(
        self, name: str, compute: Callable[[], Tables], digest: str, keep: bool
    ) -> tuple[Record, Tables]:
        start = time.perf_counter()
        try:
            tables = compute()
        except ModuleNotFoundError as error:
            if not (extra := extra_of(error.name)):
                raise
            raise Unavailable(f"the `{extra}` extra is not installed.") from error
        command = f"rsm book --only {self.name} --full"
        seconds = round(time.perf_counter() - start)
        record = Record(command, digest, list(tables), seconds, records.versions())
        # Reading the tables back makes this page the same as one drawn from the record later.
        with tempfile.TemporaryDirectory() as scratch:
            folder = self.out_dir / records.RECORDED if self.out_dir and keep else Path(scratch)
            records.write(folder, name, record, tables)
            stored = records.read(folder, name)
        assert stored is not None
        return stored
