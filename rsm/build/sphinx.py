"""The book's Sphinx extension: chapters as pages, source links, the API, and local scripts."""

import inspect
import re
import shutil
import sys
from pathlib import Path
from typing import Any

import nbformat
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.util.inspect import DefaultValue, stringify_signature

from rsm.build import passages, presentation, sources, vendor
from rsm.build.contents import STATIC, notebook_names
from rsm.build.notebooks import code_of
from rsm.extras import MODULES

LONGEST_DEFAULT = 30  # characters; a whole house, say, is printed as "..."


def setup(app: Sphinx) -> dict[str, bool]:
    for extension in ("autodoc", "napoleon", "linkcode"):
        app.setup_extension(f"sphinx.ext.{extension}")
    app.add_role("source", sources.SourceRole())
    app.add_js_file("controls.js")
    app.add_css_file("controls.css")
    app.connect("config-inited", _configure)
    app.connect("source-read", _read)
    app.connect("autodoc-process-signature", _signature)
    app.connect("autodoc-process-docstring", _docstring)
    app.connect("html-page-context", _drop_thebe, priority=900)
    app.connect("html-collect-pages", sources.pages)
    app.connect("build-finished", _copy_downloads)
    return {"parallel_read_safe": False}  # `sources.wanted` is not merged between processes


def _configure(app: Sphinx, config: Config) -> None:
    installed = {*MODULES["site"], *MODULES["plot"], "PIL", "platformdirs"}
    config.autodoc_mock_imports = sorted(set().union(*MODULES.values()) - installed)
    config.nitpick_ignore_regex = [("py:.*", ".*")]  # types from other packages have no page here
    config.linkcode_resolve = lambda _, name: sources.address(
        app.env, f"{name['module']}.{name['fullname']}"
    )
    fetched = Path(app.outdir).parent / "vendor"
    config.html_static_path = [*config.html_static_path, str(STATIC), str(fetched)]
    if vendor.fetch(fetched / "mathjax", vendor.MATHJAX):
        config.mathjax_path = "mathjax/tex-svg-full.js"
    else:
        print("npm is missing or failed, so maths will load from a CDN.", file=sys.stderr)
    if vendor.fetch(fetched / "pyodide", vendor.PYODIDE, vendor.WHEELS):
        app.add_js_file("playground.js")
    else:
        print("npm or pip is missing or failed, so the playground is a still.", file=sys.stderr)


def _read(app: Sphinx, page: str, source: list[str]) -> None:
    root = Path(app.srcdir)
    folder, _, name = page.partition("/")
    if folder == "notebooks":
        notebook = nbformat.reads(source[0], as_version=4)
        code = [f"{page}.py", *sources.imported_by("\n".join(code_of(notebook)))]
        sources.wanted(app.env).update(code)
        presentation.present(notebook, root, name, code)
        source[0] = nbformat.writes(notebook)
    else:
        source[0] = passages.filled(root, source[0])


def _docstring(app: Sphinx, what: str, name: str, value: Any, _: Any, lines: list[str]) -> None:
    """Let a letter follow code, as Markdown does and reStructuredText does not."""
    lines[:] = [re.sub(r"(?<!\S)(`[\w.]+`)(?=\w)", r"\1\\ ", line) for line in lines]


def _signature(app: Sphinx, what: str, name: str, value: Any, *_: Any) -> tuple[str, None] | None:
    """Arguments without their types, and without a default that is long, opaque or a local path."""
    if what not in ("class", "function", "method"):
        return None
    if getattr(value, "_is_protocol", False):
        return "", None
    shown = [x for x in inspect.signature(value).parameters.values() if x.name != "self"]
    for index, parameter in enumerate(shown):
        text = "" if parameter.default is parameter.empty else repr(parameter.default)
        if len(text) > LONGEST_DEFAULT or "<" in text:
            shown[index] = parameter.replace(default=DefaultValue("..."))
    return stringify_signature(inspect.Signature(shown), show_annotation=False), None


def _drop_thebe(app: Sphinx, page: str, template: str, context: dict[str, Any], _: Any) -> None:
    """Jupyter Book adds the script for remote kernels, which we do not use, and twice over."""
    scripts = context["script_files"]
    scripts[:] = [x for x in scripts if "thebe" not in f"{x.filename}{x.attributes}"]


def _copy_downloads(app: Sphinx, error: Exception | None) -> None:
    if error:
        return
    root = Path(app.srcdir)
    vendor.write_library(Path(app.outdir, "_static", "rsm.zip"))
    for name in notebook_names(root):
        tables = [f"book/results/{name}/{table}" for table in presentation.numbers(root, name)]
        for file in (f"notebooks/{name}.ipynb", *tables):
            Path(app.outdir, file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(root / file, Path(app.outdir, file))
