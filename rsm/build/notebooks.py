"""A notebook's two files: `NAME.py`, which is edited, and `NAME.ipynb`, which holds its run."""

import json
import os
import re
from pathlib import Path
from typing import Any

import jupytext
import nbformat
from nbformat import NotebookNode

from rsm.errors import InputError
from rsm.files import write_whole

KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
LANGUAGE = {"name": "python", "pygments_lexer": "ipython3"}
WIDGETS = "application/vnd.jupyter.widget-state+json"


def read_source(root: Path, name: str) -> NotebookNode:
    source = jupytext.read(root / "notebooks" / f"{name}.py", fmt="py:percent")
    source.metadata["kernelspec"] = KERNEL
    return source


def read_executed(root: Path, name: str) -> NotebookNode:
    """`notebooks/NAME.ipynb`; an empty notebook if it is missing or damaged."""
    try:
        return nbformat.read(root / "notebooks" / f"{name}.ipynb", as_version=4)
    except (FileNotFoundError, ValueError, nbformat.ValidationError):
        return nbformat.v4.new_notebook()


def last_run(root: Path, name: str) -> dict[str, Any]:
    """The `seconds` and the `machine` of the run that gave a notebook's results, if it has any."""
    return read_executed(root, name).metadata.get("run", {})


def code_of(notebook: NotebookNode) -> list[str]:
    return [cell.source for cell in _own_cells(notebook) if cell.cell_type == "code"]


def _own_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if "injected-parameters" not in tags_of(cell)]


def outputs_of(notebook: NotebookNode) -> list[NotebookNode]:
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


def tags_of(cell: NotebookNode) -> set[str]:
    return set(cell.metadata.get("tags", ()))


def glued(output: NotebookNode) -> dict[str, str]:
    """The `name` under which an output is offered to the prose, if it is."""
    return output.get("metadata", {}).get("scrapbook", {})


def unsupported(notebook: NotebookNode) -> list[str]:
    """The names that a notebook's prose quotes and its run did not offer."""
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    quoted = re.findall(r"\{glue(?::\w+)?\}[` ](\w+)\b(?![./]|::)", prose)
    offered = {glued(output).get("name") for output in outputs_of(notebook)}
    return sorted(set(quoted) - offered)


def check_paired(root: Path, name: str) -> None:
    """Refuse to go on if `NAME.ipynb` was edited after `NAME.py`, since a run would undo that."""
    script = root / "notebooks" / f"{name}.py"
    if not script.is_file():
        raise InputError(f"_toc.yml lists notebooks/{name}, but there is no notebooks/{name}.py")
    edited = [cell.source for cell in read_executed(root, name).cells]
    is_newer = edited and script.with_suffix(".ipynb").stat().st_mtime > script.stat().st_mtime
    if is_newer and edited != [cell.source for cell in read_source(root, name).cells]:
        raise InputError(
            f"notebooks/{name}.ipynb has edits that {name}.py lacks. Keep them with "
            f"`jupytext --to py:percent notebooks/{name}.ipynb`, or delete that .ipynb."
        )


def update_prose(root: Path, name: str, started: float) -> None:
    """Carry edits of `NAME.py` over to `NAME.ipynb` without a run, if its code is the same."""
    source, executed = read_source(root, name), read_executed(root, name)
    if code_of(source) == code_of(executed):
        outputs = (cell.outputs for cell in executed.cells if cell.cell_type == "code")
        for cell in source.cells:
            if cell.cell_type == "code":
                cell.outputs = next(outputs)
        source.metadata = executed.metadata
        save(root, name, source, started)


def save(root: Path, name: str, notebook: NotebookNode, started: float) -> None:
    """Write `NAME.ipynb`, dated when the build started: a script edited since is then newer."""
    path = root / "notebooks" / f"{name}.ipynb"
    content = normalized(notebook).encode()
    if not path.exists() or path.read_bytes() != content:
        write_whole(path, content)
        os.utime(path, (started, started))


def normalized(notebook: NotebookNode) -> str:
    """The notebook's text without whatever differs between two runs that give the same results."""
    cells = _own_cells(notebook)
    for index, cell in enumerate(cells):
        cell.id = f"cell-{index}"
        cell.metadata.update(papermill=None, execution=None)
        cell.metadata = {key: value for key, value in cell.metadata.items() if value}
    code = [cell for cell in cells if cell.cell_type == "code"]
    for count, cell in enumerate(code, start=1):
        cell.execution_count = count
        cell.outputs = _tidied(cell.outputs, count)
    metadata = {key: value for key, value in notebook.metadata.items() if key in ("run", "widgets")}
    metadata |= {"kernelspec": KERNEL, "language_info": LANGUAGE}
    text = json.dumps(nbformat.v4.new_notebook(cells=cells, metadata=metadata))
    ids = {old: f"{number:032x}" for number, old in enumerate(widget_models(notebook))}
    text = re.sub(r'[0-9a-f]{32}(?=")', lambda found: ids.get(found[0], found[0]), text)
    return nbformat.writes(nbformat.reads(text, as_version=4)) + "\n"


def widget_models(notebook: NotebookNode) -> dict[str, Any]:
    """The parts of the notebook's widgets, by their random ids, in the order of their making."""
    return notebook.metadata.get("widgets", {}).get(WIDGETS, {}).get("state", {})


def _tidied(outputs: list[NotebookNode], count: int) -> list[NotebookNode]:
    """Outputs without progress bars. Printed text is joined, since timing decides its pieces."""
    kept: list[NotebookNode] = []
    for output in outputs:
        if "execution_count" in output:
            output.execution_count = count
        if output.get("name") == "stdout" and kept and kept[-1].get("name") == "stdout":
            kept[-1].text += output.text
        elif output.get("name") != "stderr":
            kept.append(output)
    return kept
