"""The source files that pages link to, each as a highlighted page of the site.

The role ``{source}`rsm.evidence.entropy``` links to a definition, and fails the build if it is
gone. Nothing is imported to find it. Sphinx's viewcode reaches only what the API page lists.
"""

import re
from collections.abc import Iterator
from functools import cache
from html import escape
from pathlib import Path
from typing import Any

import jedi
from docutils import nodes
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.docutils import ReferenceRole

from rsm.build.contents import LIBRARY

COMMON = ("rsm.paper", "rsm.errors")  # every chapter imports these
PROJECT = jedi.Project(LIBRARY.parent, sys_path=[LIBRARY.parent])  # it need read no other package
ENVIRONMENT = jedi.InterpreterEnvironment()


def page_of(path: str) -> str:
    """The name of a source file's page."""
    return f"source/{path.removesuffix('.py')}"


@cache
def locate(name: str) -> tuple[str, int] | None:
    """The file and line that define a dotted name, following imports. A module has line 0."""
    script = jedi.Script(f"import rsm\n{name}", project=PROJECT, environment=ENVIRONMENT)
    for found in script.goto(follow_imports=True):
        if found.module_path and found.module_path.is_relative_to(LIBRARY):
            path = found.module_path.relative_to(LIBRARY.parent).as_posix()
            return path, 0 if found.type == "module" else found.line
    return None


def imported_by(code: str) -> list[str]:
    """The library's files that define what a notebook imports."""
    names = []
    for module, listed in re.findall(r"^from (rsm\S*) import (\([^)]*\)|.+)", code, re.MULTILINE):
        if not module.startswith(COMMON):
            names += [f"{module}.{name}" for name in re.findall(r"\w+", listed)]
    return sorted({found[0] for found in map(locate, names) if found})


class SourceRole(ReferenceRole):
    def run(self) -> tuple[list[nodes.Node], list[nodes.system_message]]:
        short = self.target.rpartition(".")[2]
        text = nodes.Text(self.title) if self.has_explicit_title else nodes.literal("", short)
        if not (link := address(self.env, self.target)):
            message = f"the library does not define {self.target}"
            logging.getLogger(__name__).warning(message, location=self.get_location())
            return [text], []
        return [nodes.reference("", "", text, refuri=link)], []


def address(env: Any, name: str) -> str | None:
    """The link to a definition from the page that is being read. Its file will get a page."""
    if not (found := locate(name)):
        return None
    path, line = found
    wanted(env).add(path)
    return "../" * env.docname.count("/") + f"{page_of(path)}.html" + f"#line-{line}" * bool(line)


def wanted(env: Any) -> set[str]:
    """The files that the pages read so far link to. Sphinx keeps them with its environment."""
    return vars(env).setdefault("rsm_sources", set())


def pages(app: Sphinx) -> Iterator[tuple[str, dict[str, str], str]]:
    for path in sorted(wanted(app.env)):
        file = (LIBRARY.parent if path.startswith("rsm/") else Path(app.srcdir)) / path
        if file.is_file():
            formatter = HtmlFormatter(linespans="line")
            code = highlight(file.read_text("utf-8"), PythonLexer(), formatter)
            body = f'<h1>{escape(path)}</h1><div class="rsm-source highlight-python">{code}</div>'
            yield page_of(path), {"title": escape(path), "body": body}, "page.html"
