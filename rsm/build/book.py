"""Building the book: the notebooks that changed, then the site."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from rsm.build import compare, contents, notebooks, readme, stamps
from rsm.build.running import BuildError, Run, run_all
from rsm.errors import InputError
from rsm.files import write_whole
from rsm.paper import records


def build_book(
    root: Path, only: Sequence[str] = (), run: str = "changed", site: bool = True, **where: Any
) -> Path:
    """Run notebooks, and return the site's first page, or with no `site` the folder of results.

    The notebooks in `only` run whether they changed or not, and no others do. Otherwise `run` is
    "changed", "all" or "none". `where` may set their `jobs` and `scheduler`.
    """
    started = time.time()
    chosen = contents.prepare(root, only)
    shown = contents.notebook_names(root) if site else chosen
    try:
        lock = FileLock(root / "_build" / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError("another `rsm book` is running in this folder") from None
    with lock:
        for name in shown:
            notebooks.check_paired(root, name)
        if run != "none":
            _run_due(root, chosen, bool(only) or run == "all", where)
        for name in shown:
            notebooks.update_prose(root, name, started)
            if absent := notebooks.unsupported(notebooks.read_executed(root, name)):
                raise BuildError(f"{name} quotes what its run did not offer: {', '.join(absent)}")
        if site or not only:
            readme.update(root)
        return _build_site(root) if site else root / "book" / "results"


def check_book(root: Path, only: Sequence[str] = (), **where: Any) -> None:
    """Run notebooks at the paper's size, and fail if any result differs from the one in `root`."""
    changed = set()
    for run in run_all(root, contents.prepare(root, only), where):
        for difference in compare.differences(root, *run):
            print(f"      {difference}", file=sys.stderr)
            changed.add(run.name)
    if changed:
        raise BuildError(f"these notebooks gave other results: {', '.join(sorted(changed))}")


def is_stale(root: Path, name: str) -> bool:
    """Whether the notebook's last run found a record stale."""
    return records.STALE in str(notebooks.outputs_of(notebooks.read_executed(root, name)))


def _run_due(root: Path, names: list[str], every: bool, where: dict[str, Any]) -> None:
    started = time.time()
    around = stamps.surroundings(root)
    refreshes = os.environ.get(records.MODE)
    forced = [name for name in names if every or (refreshes and is_stale(root, name))]
    due = [name for name in names if name in forced or not stamps.is_current(root, name, around)]
    if len(due) < len(names):
        print(f"{len(names) - len(due)} of {len(names)} notebooks are unchanged", file=sys.stderr)
    for run in run_all(root, due, where):
        stamp = stamps.path_of(root, run.name)
        _store(root, run, started, is_first=run.name not in forced and not stamp.exists())
        stamp.write_text(stamps.stamp(root, run.name, around))


def _store(root: Path, run: Run, started: float, is_first: bool) -> None:
    """Put a run into the book.

    Another processor changes last digits and pixels. So after a clone's first run the book's files
    stay, if the code and the results are the same.
    """
    earlier = notebooks.read_executed(root, run.name)
    results = root / "book" / "results" / run.name
    is_same_code = notebooks.code_of(run.notebook) == notebooks.code_of(earlier)
    keep = is_first and is_same_code and not any(compare.differences(root, *run))
    for file in contents.files_under(run.folder):
        old = results / file.relative_to(run.folder)
        if not old.exists() or (not keep and old.read_bytes() != file.read_bytes()):
            old.parent.mkdir(parents=True, exist_ok=True)
            write_whole(old, file.read_bytes())
    if keep:
        print(f"      as in the book, whose files stay (see `--only {run.name}`)", file=sys.stderr)
        return
    for old in results.glob("*"):
        if old.is_file() and not (run.folder / old.name).exists():
            old.unlink()
    # The same results keep the time of the run that first gave them.
    was_timed = earlier.metadata.get("run")
    earlier.metadata.run = run.notebook.metadata.run
    if not was_timed or notebooks.normalized(run.notebook) != notebooks.normalized(earlier):
        notebooks.save(root, run.name, run.notebook, started)


def _build_site(root: Path) -> Path:
    print("Building the site", file=sys.stderr)
    jupyter_book = [sys.executable, "-P", "-c", "from jupyter_book.cli.main import main; main()"]
    # --all, because Sphinx reports a page's warnings only when it reads that page again.
    flags = ["--all", "--warningiserror", "--nitpick", "--keep-going", "--quiet"]
    command = [*jupyter_book, "build", str(root), *flags]
    if subprocess.run(command, stdout=subprocess.DEVNULL).returncode:
        raise BuildError("the site has the errors or warnings above")
    return root / "_build" / "html" / "index.html"
