"""The whole book as one PDF: the built pages joined, each widget a still, printed by Chromium."""

import html
import os
import posixpath
import shutil
import sys
from itertools import groupby
from pathlib import Path
from urllib.parse import urlsplit

import yaml
from bs4 import BeautifulSoup, Tag

from rsm.build.contents import Page, pages
from rsm.build.running import BuildError
from rsm.errors import Unavailable

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome", "msedge")
SCREEN_ONLY = "details.hide, .headerlink, .toctree-wrapper, script, .rsm-screen-only"
MATHJAX_CDN = "https://cdn.jsdelivr.net/npm/mathjax@3.2.2/es5/tex-svg-full.js"
PRINT_SECONDS = 300


def find_chromium() -> str:
    """The browser that `RSM_CHROMIUM` names, or else one on the PATH."""
    names = [named] if (named := os.environ.get("RSM_CHROMIUM")) else BROWSERS
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    raise Unavailable(f"the PDF needs {names[0]}: install it, or set RSM_CHROMIUM to its path")


def print_book(root: Path, chromium: str) -> Path:
    """Print the built site to `_build/paper.pdf`."""
    from playwright.sync_api import Error, sync_playwright
    from pypdf import PdfReader

    print("Printing the PDF", file=sys.stderr)
    joined = root / "_build" / "paper.html"
    draft = joined.with_suffix(".tmp")
    joined.write_text(_joined(root), "utf-8")
    try:
        with sync_playwright() as playwright:
            tab = playwright.chromium.launch(executable_path=chromium).new_page()
            tab.set_default_timeout(PRINT_SECONDS * 1000)
            tab.goto(joined.resolve().as_uri())
            tab.evaluate("MathJax.startup.promise")
            tab.pdf(path=draft, prefer_css_page_size=True)
            # Chromium cannot put page numbers in the contents, so they are read from a first print.
            first = PdfReader(draft)
            numbers = {
                name.lstrip("/"): (first.get_destination_page_number(target) or 0) + 1
                for name, target in first.named_destinations.items()
            }
            tab.evaluate(
                "numbers => document.querySelectorAll('nav a').forEach("
                "link => link.dataset.page = numbers[link.hash.slice(1)])",
                numbers,
            )
            tab.pdf(path=draft, prefer_css_page_size=True, outline=True, tagged=True)
    except Error as error:
        raise BuildError(f"Chromium could not print: {error.message.splitlines()[0]}") from error
    return draft.replace(draft.with_suffix(".pdf"))


def _joined(root: Path) -> str:
    site = root / "_build" / "html"
    config = yaml.safe_load((root / "_config.yml").read_bytes())
    printed = {page.name for page in pages(root)}
    articles = {page: _article(site, page, printed) for page in pages(root)}
    contents = []
    for part, chapters in groupby(articles, lambda page: page.part):
        contents.append(f"<p>{html.escape(part)}</p>")
        for page in chapters:
            heading = articles[page].h1
            label = html.escape(heading.get_text() if heading else page.name)
            contents.append(f'<a href="#{_anchor(page.name)}">{label}</a>')
    local = "html/_static/mathjax/tex-svg-full.js"
    title = html.escape(config.get("title", ""))
    author = html.escape(config.get("author", ""))
    return f"""<!DOCTYPE html><html lang="en" data-theme="light"><meta charset="utf-8">
<title>{title}</title>
<link rel="stylesheet" href="html/_static/pygments.css">
<link rel="stylesheet" href="html/_static/paper.css">
<script>MathJax = {{options: {{processHtmlClass: "math"}}}}</script>
<script src="{local if (site.parent / local).exists() else MATHJAX_CDN}"></script>
<header><div>{title}</div><p>{author}</p></header><nav>{"".join(contents)}</nav>
{"".join(map(str, articles.values()))}</html>"""


def _article(site: Path, page: Page, printed: set[str]) -> Tag:
    """A page's text, with its links and pictures made to work inside the joined page."""
    soup = BeautifulSoup((site / f"{page.name}.html").read_text("utf-8"), "html.parser")
    (article,) = soup.select("article.bd-article")
    for widget in article.select(".rsm-widget"):
        _make_still(widget)
    for element in article.select(SCREEN_ONLY):
        element.decompose()
    for element in article.select("details"):
        element["open"] = ""

    def resolved(path: str) -> str:
        return posixpath.normpath(posixpath.join(posixpath.dirname(page.name), path))

    for element in article.select("[id]"):
        element["id"] = _anchor(page.name, str(element["id"]))
    for image in article.select("img[src]"):
        if not urlsplit(source := str(image["src"])).scheme:
            image["src"] = f"html/{resolved(source)}"
    for link in article.select("a[href]"):
        if (url := urlsplit(str(link["href"]))).scheme:
            continue
        target = resolved(url.path).removesuffix(".html") if url.path else page.name
        if target in printed:
            link["href"] = f"#{_anchor(target, url.fragment)}"
        else:
            del link["href"]  # a download or a source file, which only the site has
    article["id"] = _anchor(page.name)
    return article


def _make_still(widget: Tag) -> None:
    """Keep the picture that a widget opens at, with its setting as a caption.

    A slider that opens at its left end usually starts from nothing, so it gets its last picture.
    """
    for control in widget.select("[data-control]:has([type=range][value='0'])"):
        for stack in widget.select(f'[data-follows="{control["data-control"]}"]'):
            *earlier, last = stack.find_all(recursive=False)
            last.attrs.pop("hidden", None)
            for layer in earlier:
                layer["hidden"] = ""
    for element in widget.select("[hidden], .rsm-control, .rsm-still"):
        element.extract()
    widget.name = "figure"
    if widget.img and (shown := widget.img.get("alt")):
        caption = Tag(name="figcaption")
        caption.string = f"{shown}. The web edition has every setting."
        widget.append(caption)


def _anchor(page: str, name: str = "") -> str:
    return f"{page.replace('/', '.')}.{name}"
