"""One self-contained page of a notebook's run, to send to a colleague.

Sphinx renders it, as it does the book. A sentence that quotes a number which the run did not offer
is left out, and so is a figure that it did not draw.
"""

import json
import re
import tempfile
from base64 import b64encode
from html import escape
from mimetypes import guess_type
from pathlib import Path

import nbformat
from bs4 import BeautifulSoup, Tag
from docutils.utils.math import MathError
from docutils.utils.math.latex2mathml import tex2mathml
from markdown_it import MarkdownIt
from nbformat import NotebookNode
from pygments.formatters import HtmlFormatter
from sphinx.application import Sphinx
from sphinx.util.docutils import docutils_namespace

from rsm.build import controls, sentences
from rsm.build.contents import PACKAGED, STATIC
from rsm.build.notebooks import outputs_of, tags_of
from rsm.build.presentation import parameter_list
from rsm.build.sources import SourceRole
from rsm.errors import InputError

# The browser then refuses to fetch anything, whatever the notebook holds.
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
FOLDED = {"hide-input", "remove-input", "hide-cell", "remove-cell"}
SPHINX = {
    "extensions": ["myst_nb", "sphinxcontrib.bibtex"],
    "bibtex_default_style": "plain",
    "bibtex_reference_style": "author_year",
    "html_permalinks": False,
    "html_theme": "basic",
    "myst_enable_extensions": ["colon_fence", "dollarmath"],
    "nb_code_prompt_hide": "Hide",
    "nb_code_prompt_show": "More numbers",
    "nb_execution_mode": "off",
    "nb_merge_streams": True,
    "nb_output_stderr": "remove",
    "numfig": True,
    "smartquotes": False,
}


def write_report(path: Path, out: Path) -> None:
    """Write the page of an executed notebook. If that failed or never ran, nothing is written."""
    if out.suffix == ".ipynb" or (out.exists() and out.samefile(path)):
        raise InputError(f"--out {out} would be a notebook: name an .html file")
    notebook = _read_finished(path)
    given = parameter_list(notebook)
    left_out = sentences.mark_unsupported(notebook)
    _fold(notebook)
    body = _render(notebook)
    left_out += sentences.drop_marked(body)
    about = (
        f"Every number, table and figure here comes from the run in <code>{escape(path.name)}"
        "</code>. The words around them were written for the paper's own parameters."
    )
    if left_out:
        about += f" Sentences and figures left out, as this run does not support them: {left_out}."
    aside = BeautifulSoup(f"<aside><h2>This run</h2><p>{about}</p>{given}</aside>", "html.parser")
    if opening_end := body.select_one("h1 ~ :not(p)"):
        opening_end.insert_before(aside)
    else:
        body.append(aside)
    styles = [(STATIC / sheet).read_text("utf-8") for sheet in ("report.css", "controls.css")]
    styles.append(HtmlFormatter(style="a11y-high-contrast-light").get_style_defs(".highlight"))
    page = f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<title>{escape(body.h1.get_text() if body.h1 else path.name)}</title>
<style>{"".join(styles)}</style>
<script>{(STATIC / "controls.js").read_text("utf-8")}</script></head>
<body><main><article>{body.decode_contents()}</article></main></body></html>
"""
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(page, "utf-8", errors="replace")


def _read_finished(path: Path) -> NotebookNode:
    try:
        document = json.loads(path.read_bytes())
        nbformat.validate(document, version=4, relax_add_props=True)
        notebook = nbformat.v4.to_notebook(document)
    except (ValueError, TypeError, AttributeError, RecursionError, nbformat.ValidationError):
        raise InputError(f"{path} is not a notebook: give the one that papermill wrote") from None
    cells = [cell for cell in notebook.cells if cell.cell_type == "code" and cell.source.strip()]
    for number, cell in enumerate(cells, start=1):
        for error in (output for output in cell.outputs if output.output_type == "error"):
            cause = f"{error.ename}: {error.evalue}".partition("\n")[0][:300].rstrip(": ")
            raise InputError(f"{path} failed in code cell {number}, with {cause}")
    if not any(cell.execution_count for cell in cells):
        raise InputError(f"{path} has never been run: run it with papermill first")
    for number, cell in enumerate(cells, start=1):
        status = cell.metadata.get("papermill", {}).get("status", "completed")
        if not cell.execution_count or status != "completed":
            raise InputError(f"{path} did not run to its end: it stopped at code cell {number}")
    return notebook


def _fold(notebook: NotebookNode) -> None:
    """Take out the code that the chapter folds away, and all that needs Jupyter."""
    controls.make_plain(notebook)
    for output in controls.shown_widgets(notebook):
        note = "A widget is left out here: it works only in Jupyter."
        output.data = {"text/html": f'<p class="rsm-still">{note}</p>'}
    # Markdown that a run wrote may hold a typed name, so it gets no markup of its own.
    markdown = MarkdownIt("js-default").disable(["image", "link", "autolink"])
    for output in outputs_of(notebook):
        if text := output.get("data", {}).get("text/markdown"):
            output.data = {"text/html": markdown.render(re.sub(r"\A<!--.*-->\Z", "", text))}
    for cell in notebook.cells:
        tags = tags_of(cell)
        if tags & {*FOLDED, "parameters", "injected-parameters"}:
            tags.add("remove-input")
        if "hide-cell" in tags:
            tags.add("hide-output")
        cell.metadata = {"tags": sorted(tags - {"hide-input", "hide-cell"})}
    notebook.metadata.pop("widgets", None)
    if any("{cite" in cell.source for cell in notebook.cells):
        notebook.cells.append(nbformat.v4.new_markdown_cell("## References\n:::{bibliography}"))


def _render(notebook: NotebookNode) -> Tag:
    """The notebook as HTML that needs no other file."""
    books = {PACKAGED, Path.cwd()}
    bibliographies = [str(file) for book in books for file in book.glob("book/references.bib")]
    with tempfile.TemporaryDirectory() as scratch, docutils_namespace():
        source, site = Path(scratch, "source"), Path(scratch, "html")
        source.mkdir()
        (source / "index.ipynb").write_text(json.dumps(notebook))
        config = SPHINX | {"bibtex_bibfiles": bibliographies}
        app = Sphinx(source, None, site, scratch, "html", config, status=None, warning=None)
        app.add_role("source", SourceRole())
        app.build()
        (body,) = BeautifulSoup((site / "index.html").read_bytes(), "html.parser").select(".body")
        for image in body.select("img:not([src^='data:'])"):
            file = site / "_images" / Path(str(image["src"])).name
            if file.is_file():
                data = b64encode(file.read_bytes()).decode()
                image["src"] = f"data:{guess_type(file)[0]};base64,{data}"
            else:  # one of the book's other files
                (image.find_parent("figure") or image).extract()
    for link in body.select("a.reference:not([href^='https:'], [href^='http:'])"):
        link.unwrap()
    for reference in body.select(".xref:is(.eq, .std-numref)"):
        reference.replace_with(
            f"{'an equation' if 'eq' in reference['class'] else 'a figure'} in the book"
        )
    for works in body.select(".citation-list"):
        del works["role"]  # its entries lack the role that those of a list must have
    for formula in body.select(".math"):
        tex = formula.contents[-1]
        tex.replace_with(BeautifulSoup(_mathml(tex.text, formula.name == "div"), "html.parser"))
    return body


def _mathml(tex: str, is_block: bool) -> str:
    """MathML, which browsers draw with no script, from what Sphinx writes for MathJax."""
    # docutils knows the starred environments only, and takes lines as `align` of itself.
    lines = re.sub(r"\\(begin|end)\{(aligned|split|gathered)\}", "", tex.strip()[2:-2]).strip()
    try:
        return tex2mathml(lines, as_block=is_block)
    except MathError:
        return f"<code>{escape(lines)}</code>"
