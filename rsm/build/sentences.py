"""Leaving out of a notebook's prose what its run does not support."""

import re
from itertools import pairwise

from bs4 import PageElement, Tag
from myst_nb.core.variables import format_plain_text
from nbformat import NotebookNode

from rsm.build.presentation import offered

QUOTE = re.compile(r"\{glue(?::\w+)?\}`([^`:]*):?([^`]*)`")
PASTE = re.compile(r"^(```+|:::+)\{glue(?::\w+)?\} +(\S+)\n.*?^\1$", re.MULTILINE | re.DOTALL)
ABSENT = "\ufffc"  # stands where the run offered no number, until its sentence is taken out
ATOMS = "code, .math, .pasted-text"  # a full stop inside these ends no sentence
BLOCKS = "p, h1, h2, h3, h4, h5, h6"
SENTENCE_END = re.compile(
    r"(?<!\bal)(?<!\bvs)(?<!\bcf)(?<!\bFig)(?<!\be\.g)(?<!\bi\.e)[.!?][\"”’')\]]*\s+"
)


def mark_unsupported(notebook: NotebookNode) -> int:
    """Mark the numbers that the run did not offer. Take out such figures, and return how many."""
    bundles, figures = offered(notebook), 0

    def marked(quote: re.Match[str]) -> str:
        try:
            format_plain_text(bundles[quote[1]]["text/plain"], quote[2])
        except (KeyError, ValueError, TypeError, OverflowError):
            return ABSENT
        return quote[0]

    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = QUOTE.sub(marked, cell.source)
            for paste in PASTE.finditer(cell.source):
                if paste[2] not in bundles:
                    cell.source = cell.source.replace(paste[0], "")
                    figures += 1
    return figures


def drop_marked(body: Tag) -> int:
    """Take the sentences with a mark out of the rendered prose, and return how many they were."""
    for cell in body.select(f"td:-soup-contains('{ABSENT}')"):
        for text in cell.find_all(string=True):
            text.replace_with(text.replace(ABSENT, "–"))
    dropped = sum(_drop_from(block) for block in body.select(BLOCKS) if ABSENT in block.text)
    for element in reversed(body.select(f"{BLOCKS}, li, ul, ol, em, strong, a")):
        if not element.text.strip() and not element.select("img") and "role" not in element.attrs:
            element.extract()
    return dropped


def _drop_from(block: Tag) -> int:
    pieces = _pieces(block)
    texts = [piece if isinstance(piece, str) else "x" for piece in pieces]
    text = "".join(texts)
    ends = [0, *(found.end() for found in SENTENCE_END.finditer(text)), len(text)]
    doomed = [range(start, end) for start, end in pairwise(ends) if ABSENT in text[start:end]]
    gone = {index for sentence in doomed for index in sentence}
    start = 0
    for piece, own in zip(pieces, texts, strict=True):
        kept = "".join(letter for index, letter in enumerate(own, start) if index not in gone)
        if kept != own:
            piece.replace_with(kept)
        start += len(own)
    return len(doomed)


def _pieces(element: PageElement) -> list[PageElement]:
    """The runs of text under an element, and the atoms between them."""
    if not isinstance(element, Tag) or element.css.match(ATOMS):
        return [element]
    return [piece for child in element.children for piece in _pieces(child)]
