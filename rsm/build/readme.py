"""The README's figures, which are copied from the book's pages so that the two cannot differ.

A page marks one passage with `<!-- for the README -->` and `<!-- end -->`. In the README it goes
between `<!-- from PAGE -->` and `<!-- end -->`, with the chapters' numbers filled in.
"""

import posixpath
import re
from functools import cache
from pathlib import Path

from myst_nb.core.variables import format_plain_text

from rsm.build.notebooks import read_executed
from rsm.build.presentation import offered
from rsm.build.running import BuildError

PASSAGE = re.compile(r"<!-- for the README -->\n(.*?)<!-- end -->", re.DOTALL)
COPY = re.compile(r"(<!-- from (book/[\w/]+\.md) -->\n).*?(?=<!-- end -->)", re.DOTALL)
QUOTE = re.compile(r"\{glue:text\}`/notebooks/(\w+)\.ipynb::(\w+):([^`]+)`")
LOCAL_LINK = re.compile(r"(?<=\]\()[^):#]+(?=[)#])")


def with_numbers(root: Path, text: str) -> str:
    """A page's text, with each number that it quotes from a chapter written out."""
    numbers = cache(lambda name: offered(read_executed(root, name)))

    def written(quote: re.Match[str]) -> str:
        name, key, form = quote.groups()
        if key not in numbers(name):
            raise BuildError(f"a page quotes {key} from {name}, whose run did not offer it")
        return format_plain_text(numbers(name)[key]["text/plain"], form)

    return QUOTE.sub(written, text)


def current(root: Path) -> str:
    """The README as the executed notebooks would have it."""

    def copied(copy: re.Match[str]) -> str:
        page, folder = root / copy[2], posixpath.dirname(copy[2])
        if not page.is_file() or not (passage := PASSAGE.search(page.read_text("utf-8"))):
            raise BuildError(f"README.md copies from {copy[2]}, which marks no passage for it")
        text = LOCAL_LINK.sub(lambda link: posixpath.normpath(f"{folder}/{link[0]}"), passage[1])
        return copy[1] + with_numbers(root, text)

    return COPY.sub(copied, (root / "README.md").read_text("utf-8"))


def update(root: Path) -> None:
    """Bring the README's figures up to date. One with no such passages is left alone."""
    readme = root / "README.md"
    has_copies = readme.is_file() and b"<!-- from book/" in readme.read_bytes()
    if has_copies and (text := current(root)) != readme.read_text("utf-8"):
        readme.write_text(text, "utf-8", newline="\n")
