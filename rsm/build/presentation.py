"""What the site adds to a chapter: its parameters, and links to its numbers and its source."""

import ast
import re
from html import escape
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from rsm.build import controls, sources
from rsm.build.contents import files_under
from rsm.build.notebooks import glued, outputs_of, tags_of

FIGURE = re.compile(r"^```\{glue:figure\} +(\w+)\n.*?^```$", re.MULTILINE | re.DOTALL)
MEANINGS = {
    "seeds": "how many random runs of each case",
    "first_seed": "the seed of the first run",
    "jobs": "processes to use; -1 for one on each core",
    "out_dir": "the folder for the tables and figures, if any",
}


def offered(notebook: NotebookNode) -> dict[str, dict[str, Any]]:
    """What a run offered to the prose: by name, its data in each MIME type."""
    bundles = {}
    for output in filter(glued, outputs_of(notebook)):
        prefix = glued(output).get("mime_prefix", "")
        bundles[glued(output)["name"]] = {
            kind.removeprefix(prefix): data
            for kind, data in output.data.items()
            if kind.startswith(prefix)
        }
    return bundles


def parameters(notebook: NotebookNode, tag: str = "parameters") -> dict[str, tuple[str, str]]:
    """Each `name = value  # meaning` of the cells with a tag. The meaning may also stand above."""
    code = "\n".join(cell.source for cell in notebook.cells if tag in tags_of(cell))
    lines, found = ["", *code.splitlines()], {}
    for node in ast.parse(code).body:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            name = ast.unparse(target)
            after = lines[node.end_lineno or 0].encode()[node.end_col_offset :].decode().strip()
            comment = after or lines[node.lineno - 1]
            meaning = comment.lstrip("# ") if comment.startswith("#") else MEANINGS.get(name, "")
            value = node.value.value if isinstance(node.value, ast.Constant) else None
            text = value if value and isinstance(value, str) else ast.unparse(node.value)
            found[name] = text, meaning
    return found


def parameter_list(notebook: NotebookNode) -> str:
    """A notebook's parameters as HTML, with the values that papermill gave them."""
    declared, given = parameters(notebook), parameters(notebook, "injected-parameters")
    items = ""
    for name, (value, _) in (declared | given).items():
        default, meaning = declared.get(name) or given[name]
        shown = f"<code>{escape(value)}</code>"
        if value != default:
            shown = f"<b>{shown}</b> (the paper has <code>{escape(default)}</code>)"
        items += f"<dt>{escape(name)}</dt><dd>{shown} <span>{escape(meaning)}</span></dd>"
    return f'<dl class="rsm-parameters">{items}</dl>'


def numbers(root: Path, name: str) -> list[str]:
    """The CSV files that a chapter's page offers, from its folder of results."""
    folder = root / "book" / "results" / name
    files = [file.relative_to(folder).as_posix() for file in files_under(folder)]
    tables = [file for file in files if file.endswith((".csv", ".csv.gz"))]
    return sorted(tables, key=lambda file: file.count("/"))


def present(notebook: NotebookNode, root: Path, name: str, code: list[str]) -> None:
    """Make an executed notebook into its page, in place. It links to the files of its `code`."""
    for slider, output in controls.make_plain(notebook):
        output.data["text/html"] += origin(root, name, slider)
    if not any(controls.shown_widgets(notebook)):  # so the page needs no script from Jupyter
        notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = FIGURE.sub(
                lambda m: f"{m[0]}\n\n{origin(root, name, m[1])}\n", cell.source
            )
        for output in cell.get("outputs", ()):
            if (table := glued(output).get("name")) and "text/html" in output.data:
                output.data["text/html"] += origin(root, name, table)
                if "hide-cell" in tags_of(cell):
                    prompts = {"code_prompt_show": "Show the numbers", "code_prompt_hide": "Hide"}
                    cell.metadata["mystnb"] = prompts
    opening, *rest = [cell for cell in notebook.cells if "parameters" not in tags_of(cell)]
    rest.sort(key=lambda cell: "top" not in tags_of(cell))
    notebook.cells = [opening, _toolbar(notebook, name), *rest, _files(root, name, code)]


def origin(root: Path, chapter: str, name: str, link_chapter: bool = False) -> str:
    """Links to the numbers behind a chapter's figure, table or slider, and to what remakes it."""
    folder, page = f"book/results/{chapter}", f"../notebooks/{chapter}.html"
    made = [f"{name}.png", f"{name}_plotted.csv", f"{name}.csv"]
    made = [file for file in made if (root / folder / file).is_file()]
    table = next((f"../{folder}/{file}" for file in made if file.endswith(".csv")), None)
    links = _link(page, "Its chapter") * link_chapter
    links += _link(table or f"{page}#numbers-and-source", "Numbers (CSV)")
    command = f"papermill notebooks/{chapter}.ipynb out.ipynb -p out_dir mine"
    command += "".join(f"&#10;# writes mine/{escape(file)}" for file in made)
    fold = f"<details><summary>Remake</summary><pre>{command}</pre></details>"
    return f'<div class="rsm-origin rsm-screen-only">{links}{fold}</div>'


def _toolbar(notebook: NotebookNode, name: str) -> NotebookNode:
    links = _link(f"{name}.ipynb", "Notebook")
    links += _link(f"../{sources.page_of(f'notebooks/{name}.py')}.html", "Source")
    links += _link("#numbers-and-source", "Numbers (CSV)")
    fold = f"<details><summary>Parameters</summary>{parameter_list(notebook)}</details>"
    return _raw(f'<div class="rsm-files rsm-toolbar rsm-screen-only">{links}{fold}</div>')


def _files(root: Path, name: str, code: list[str]) -> NotebookNode:
    rows = {
        "Numbers": [_link(f"../book/results/{name}/{file}", file) for file in numbers(root, name)],
        "Source": [_link(f"../{sources.page_of(path)}.html", path) for path in code],
    }
    lines = "".join(f"<p><b>{k}:</b> {', '.join(links)}</p>" for k, links in rows.items() if links)
    return _raw(f'<div class="rsm-files rsm-screen-only" id="numbers-and-source">{lines}</div>')


def _link(address: str, text: str) -> str:
    download = " download" * address.endswith((".csv", ".csv.gz", ".ipynb"))
    return f'<a href="{escape(address)}"{download}>{escape(text)}</a>'


def _raw(markup: str) -> NotebookNode:
    return nbformat.v4.new_raw_cell(markup, metadata={"format": "text/html"})
