"""Running one notebook through papermill, so that a failure leaves its earlier results whole."""

import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

import jupytext
import nbformat
import papermill
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from traitlets.config import Config

from rsm.paper.records import RECORDED

KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}


class BuildError(RuntimeError):
    """A notebook or the site failed. The message names which."""


def run_notebook(root: Path, name: str) -> None:
    """Execute `notebooks/NAME.py`, then replace `NAME.ipynb` and `book/results/NAME/`."""
    source = jupytext.read(root / "notebooks" / f"{name}.py")
    source.metadata["kernelspec"] = KERNEL
    results = root / "book" / "results" / name
    (root / "_build").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=root / "_build") as scratch:
        stage, plain = Path(scratch) / "results", Path(scratch) / f"{name}.ipynb"
        stage.mkdir()
        if (results / RECORDED).is_dir():
            shutil.copytree(results / RECORDED, stage / RECORDED)
        nbformat.write(source, plain)
        try:
            executed = papermill.execute_notebook(
                plain,
                None,
                {"out_dir": str(stage)},
                cwd=root,
                progress_bar=False,
                stderr_file=sys.stderr,
                request_save_on_cell_execute=False,
                config=Config(KernelManager={"transport_encryption": "auto"}),
            )
        except papermill.PapermillExecutionError as error:
            raise BuildError(
                f"notebook {name} failed in cell {error.exec_count}: {error.ename}: {error.evalue}"
            ) from error
        except DeadKernelError as error:
            raise BuildError(f"notebook {name} failed: its kernel died") from error
        # papermill swallows an interrupt and returns the notebook as far as it got.
        if any(cell.metadata.papermill.status != "completed" for cell in executed.cells):
            raise BuildError(f"notebook {name} was interrupted")
        plain.write_text(normalized(executed), "utf-8", newline="\n")
        results.mkdir(parents=True, exist_ok=True)
        _replace_files(stage, results)
        _replace(plain, root / "notebooks" / f"{name}.ipynb")


def normalized(notebook: NotebookNode) -> str:
    """The notebook's text without whatever differs between two runs that give the same results."""
    cells = [c for c in notebook.cells if "injected-parameters" not in c.metadata.get("tags", ())]
    count = 0
    for index, cell in enumerate(cells):
        cell.id = f"cell-{index}"
        cell.metadata = {
            k: v for k, v in cell.metadata.items() if v and k not in ("papermill", "execution")
        }
        if cell.cell_type == "code":
            cell.execution_count = count = count + 1
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
            for output in cell.outputs:
                if "execution_count" in output:
                    output.execution_count = count
    metadata = {
        "kernelspec": KERNEL,
        "language_info": {"name": "python", "pygments_lexer": "ipython3"},
    }
    ids: dict[str, str] = {}
    if widgets := notebook.metadata.get("widgets"):
        metadata["widgets"] = widgets
        models = next(iter(widgets.values()))["state"]  # in the order of their making
        ids = {old: f"{number:032x}" for number, old in enumerate(models)}
    text = json.dumps(nbformat.v4.new_notebook(cells=cells, metadata=metadata))
    text = re.sub(
        r'(?:(?<=")|(?<=IPY_MODEL_))[0-9a-f]{32}(?=")', lambda m: ids.get(m[0], m[0]), text
    )
    return nbformat.writes(nbformat.reads(text, as_version=4)) + "\n"


def _replace(new: Path, old: Path) -> None:
    if not old.exists() or old.read_bytes() != new.read_bytes():
        old.parent.mkdir(exist_ok=True)
        new.replace(old)


def _replace_files(new: Path, old: Path) -> None:
    written = [path.relative_to(new) for path in sorted(new.rglob("*")) if path.is_file()]
    for path in written:
        _replace(new / path, old / path)
