"""Running notebooks through papermill, into folders of their own. The book is not touched."""

import logging
import os
import platform
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import papermill
from joblib import Parallel, cpu_count, delayed
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from traitlets.config import Config

from rsm.build import compare
from rsm.build.notebooks import last_run, read_source
from rsm.errors import InputError
from rsm.extras import extra_of, missing
from rsm.paper import records


class BuildError(RuntimeError):
    """A notebook or the site failed. The message names which."""


class Run(NamedTuple):
    name: str
    notebook: NotebookNode
    folder: Path  # its `out_dir`


def run_all(root: Path, names: Sequence[str], where: dict[str, Any]) -> Iterator[Run]:
    """Run notebooks, and give each as it ends. `where` may set their `jobs` and `scheduler`.

    Much of a notebook is drawing, on one core. So two run at once, the longest first and each on
    half of the cores, unless one would outlast all the rest, or a record of timings may be made.
    """
    seconds = {name: last_run(root, name).get("seconds", 1) for name in names}
    waiting = sorted(names, key=lambda name: -seconds[name])
    is_even = waiting and 2 * seconds[waiting[0]] <= sum(seconds.values())
    at_once = 1
    if is_even and cpu_count() > 1 and not where and not os.environ.get(records.MODE):
        at_once = 2
        where = {"jobs": cpu_count() // 2}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        tasks = [delayed(_run)(root, name, Path(scratch, name), where) for name in waiting]
        try:
            for run in Parallel(at_once, return_as="generator_unordered", batch_size=1)(tasks):
                waiting.remove(run.name)
                took = run.notebook.metadata.run.seconds
                done = len(names) - len(waiting)
                print(f"[{done}/{len(names)}] {run.name} took {took} s", file=sys.stderr)
                yield run
        except (KeyboardInterrupt, SystemExit):
            raise BuildError(f"interrupted in {' and '.join(waiting[:at_once])}") from None


def _run(root: Path, name: str, folder: Path, where: dict[str, Any]) -> Run:
    print(f"Running {name}", file=sys.stderr)
    logging.getLogger("papermill").setLevel(logging.ERROR)  # not every notebook declares `jobs`
    folder.mkdir()
    before = _processor_seconds()
    try:
        executed = papermill.execute_notebook(
            read_source(root, name),
            None,
            {"out_dir": str(folder), **where},
            cwd=root,
            progress_bar=False,
            stderr_file=sys.stderr,
            request_save_on_cell_execute=False,
            # A busy kernel logs the signal that shuts it down as an error.
            extra_arguments=["--IPKernelApp.log_level=CRITICAL"],
            config=Config(KernelManager={"transport_encryption": "auto"}),
        )
    except papermill.PapermillExecutionError as error:
        cause = f"{error.ename}: {error.evalue}"
        if extra := extra_of(cause.partition("No module named '")[2].partition("'")[0]):
            raise InputError(f"notebook {name}: {missing(extra)}") from error
        raise BuildError(f"notebook {name} failed in cell {error.exec_count}: {cause}") from error
    except DeadKernelError as error:
        raise BuildError(f"notebook {name} failed: its kernel died") from error
    # papermill swallows an interrupt and returns the notebook as far as it got.
    if any(cell.metadata.papermill.status != "completed" for cell in executed.cells):
        raise BuildError(f"notebook {name} was interrupted")
    executed.metadata.run = {"seconds": round(_processor_seconds() - before), "machine": _machine()}
    compare.write_sample(name, folder)
    return Run(name, executed, folder)


def _processor_seconds() -> float:
    """The time that kernels and their workers have used, which other programs do not lengthen."""
    return os.times().children_user + os.times().children_system


def _machine() -> dict[str, str]:
    listing = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", listing.read_text()) if listing.exists() else None
    processor = model[1] if model else platform.processor()
    system = f"{platform.system()} {platform.machine()}"
    return {"processor": processor, "system": system} | records.versions()
