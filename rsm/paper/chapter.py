"""What every notebook needs: its parameters, its files, and its numbers in the prose."""

import math
import os
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd
from IPython.display import HTML, Image, Markdown, display
from matplotlib.figure import Figure
from myst_nb import glue

from rsm.errors import InputError, Unavailable
from rsm.extras import extra_of
from rsm.paper import records
from rsm.paper.parameters import Parser, check
from rsm.paper.plotted import plotted
from rsm.paper.records import Record, Tables
from rsm.paper.style import as_html, encode, use_style
from rsm.paper.sweep import Trial, sweep

HIDDEN = "application/papermill.record/"  # MyST-NB keeps an output with this prefix off the page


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

    running: ClassVar["Chapter | None"] = None  # the latest, to which sliders give their numbers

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
        self.sliders = 0
        Chapter.running = self
        use_style()

    @property
    def inputs(self) -> Path:
        """The folder of this chapter's committed inputs, such as a manifest of outside data."""
        folder = records.results_folder(self.name)
        if not folder.is_dir():
            raise InputError(f"book/results/{self.name} is missing: run this in the book's folder")
        return folder / "inputs"

    def sweep(self, trial: Trial, seeds: Sequence[int] | None = None) -> pd.DataFrame:
        """Run a trial on this run's seeds, or on others."""
        seeds = self.seeds if seeds is None else seeds
        jobs = self.jobs if len(seeds) > 2 else 1  # starting workers would take longer
        return sweep(trial, seeds, jobs, self.name, self.scheduler)

    def save(self, runs: pd.DataFrame, summary: pd.DataFrame) -> None:
        """Write `runs.csv`, `summary.csv` and `summary.md`."""
        if self.out_dir:
            self.download("runs", runs)
            self.download("summary", summary)
            markdown = summary.to_markdown(index=False) + "\n"
            (self.out_dir / "summary.md").write_text(markdown, "utf-8")

    def figure(self, name: str, figure: Figure) -> None:
        """Show a figure, write `NAME.png` and `NAME_plotted.csv`, and offer it to the prose."""
        png = encode(figure)
        if self.out_dir:
            (self.out_dir / f"{name}.png").write_bytes(png)
            if len(points := plotted(figure)):
                self.download(f"{name}_plotted", points)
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
        """Offer numbers to the prose, as `{glue:text}` with their names. A NaN is not offered.

        Jupyter cannot fill them into the prose, so there each is printed beside its name.
        """
        for name, value in numbers.items():
            plain = value.item() if hasattr(value, "item") else value
            if isinstance(plain, float):
                if math.isnan(plain):
                    continue
                plain = round(plain, 4) if abs(plain) >= 0.01 else float(f"{plain:.3g}")
            data = {f"{HIDDEN}text/plain": repr(plain), "text/plain": f"{name} = {plain}"}
            display(data, raw=True, metadata={"scrapbook": {"name": name, "mime_prefix": HIDDEN}})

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
        digest = records.fingerprint(inputs)
        mode = os.environ.get(records.MODE)
        folder = records.results_folder(self.name) / records.RECORDED
        record = records.describe(folder, name)
        tables = records.read(folder, name, record) if record else {}
        stale = record is None or record.hash != digest
        if mode == "all" or (mode == "stale" and stale) or (always and mode != "none"):
            try:
                earlier = None if stale or mode == "all" else tables
                record, tables = self._compute(name, compute, digest, earlier)
            except Unavailable as error:
                if record is None:
                    raise
                print(f"Reading the record of {about}: {error}", file=sys.stderr)
        if record is None:
            raise InputError(f"{self.name} has no record {name!r}: run `rsm book --refresh`")
        # The note is the same with the outside data and without, and so is the whole page.
        note = f"> **Recorded:** {about}, by `{record.command}`."
        if record.hash != digest:
            note += f" **{records.STALE}:** its inputs differ. Run `rsm book --refresh`."
        elif always:
            note += " A run that has the outside data computes this again."
        elif quiet:
            note = "<!-- recorded -->"  # an empty note would be shown as its repr
        display(Markdown(note), metadata={"rsm": {"record": name, "about": about}})
        return tables

    def _compute(
        self, name: str, compute: Callable[[], Tables], digest: str, earlier: Tables | None
    ) -> tuple[Record, Tables]:
        """A new record, which is written unless its tables are the `earlier` ones."""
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
            records.write(Path(scratch), name, record, tables)
            read = records.read(Path(scratch), name, record)
        if self.out_dir and records.fingerprint(read) != records.fingerprint(earlier):
            records.write(self.out_dir / records.RECORDED, name, record, tables)
        return record, read
