"""Building the book: every notebook, then the site."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import yaml

from rsm.errors import InputError, unknown
from rsm.paper import records
from rsm.paper.notebooks import BuildError, run_notebook


def notebook_names(root: Path) -> list[str]:
    """The book's notebooks, in the order of its table of contents."""
    if not (toc := root / "_toc.yml").is_file():
        raise InputError(f"there is no book in {root}: _toc.yml is missing")
    parts = yaml.safe_load(toc.read_text("utf-8"))["parts"]
    pages = [Path(chapter["file"]) for part in parts for chapter in part["chapters"]]
    return [page.stem for page in pages if page.parent.name == "notebooks"]


def build_book(
    root: Path, only: Sequence[str] = (), recompute: str | None = None, execute: bool = True
) -> Path:
    """Run the notebooks (or `only` some), build the site, and return its first page.

    `recompute` is "all" or "stale", for the recorded results to compute again.
    """
    names = notebook_names(root)
    for name in only:
        if name not in names:
            raise unknown("notebook", name, names)
    chosen = [name for name in names if execute and (not only or name in only)]
    os.environ[records.MODE] = recompute or ""
    if data := os.environ.get("RSM_DATA"):
        os.environ["RSM_DATA"] = str(Path(data).expanduser().resolve())
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for number, name in enumerate(chosen, start=1):
        print(f"[{number}/{len(chosen)}] {name}", file=sys.stderr)
        start = time.perf_counter()
        try:
            run_notebook(root, name)
        except (KeyboardInterrupt, SystemExit):
            raise BuildError(f"notebook {name} was interrupted") from None
        print(f"      {time.perf_counter() - start:.0f} s", file=sys.stderr)

    print("Building the site", file=sys.stderr)
    jupyter_book = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]
    # --all, because Sphinx reports a page's warnings only when it reads that page again.
    flags = ["--all", "--warningiserror", "--nitpick", "--keep-going", "--quiet"]
    if subprocess.run(
        [*jupyter_book, "build", str(root), *flags], stdout=subprocess.DEVNULL
    ).returncode:
        raise BuildError("the site has the errors or warnings above")
    return root / "_build" / "html" / "index.html"
