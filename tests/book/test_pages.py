"""The built site in Chromium, with no network and no kernel."""

import re
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urldefrag, urljoin, urlparse

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from bs4 import BeautifulSoup
from pypdf import PdfReader

from rsm.build import contents
from rsm.build.pdf import find_chromium, print_book

ROOT = Path(__file__).parents[2]
PAGES = [page.name for page in contents.pages(ROOT)]
CHAPTERS = [name for name in PAGES if name.startswith("notebooks/")]
# Between them these have all that we add to the theme. The rest are visited in a thorough run.
SAMPLE = ("book/index", "book/method", "book/manual/logs", "notebooks/main", "notebooks/two_view")
# What we add to the theme.
OURS = "article :is([class^=rsm-], figure, .text_html, .citation)"
SERIOUS_FAULTS = """async ours => {
    if (!document.querySelector(ours)) return [];
    const {violations} = await axe.run({include: [ours]}, {resultTypes: ["violations"]});
    const serious = violations.filter(fault => ["serious", "critical"].includes(fault.impact));
    return serious.map(fault => `${fault.id}: ${fault.nodes[0].html.slice(0, 200)}`);
}"""
CUT_OFF = """[...document.querySelectorAll("article :is(.rsm-table, div.math, div.math *, pre)")]
    .filter(box => box.scrollWidth > box.clientWidth + 1 && box.checkVisibility())
    .filter(box => getComputedStyle(box).overflowX == "auto")
    .map(box => [box.innerText, !box.matches(".rsm-scrolls"), !!box.querySelector("tr")])"""
OVERPRINTED = """[...document.querySelectorAll("article td")]
    .filter(cell => cell.scrollWidth > cell.clientWidth + 1).map(cell => cell.innerText)"""


@pytest.fixture(scope="module")
def visit(browser, site):
    """Opens a page, on a desktop and in the light theme unless told otherwise."""
    page, failed = browser.new_page(offline=True), []
    page.set_default_timeout(120_000)  # the first page is slow on a busy machine
    page.on("requestfailed", lambda request: failed.append(request.url))
    page.on("pageerror", lambda error: failed.append(str(error)))

    def go(name, width=1280, scheme="light"):
        failed.clear()
        view(page, width, scheme)
        page.goto((site / f"{name}.html").as_uri())
        page.add_style_tag(
            content="* { transition: none !important; scroll-behavior: auto !important }"
        )
        assert not failed
        return page

    return go


@cache
def article(site, name):
    return BeautifulSoup((site / f"{name}.html").read_text("utf-8"), "html.parser").article


def view(page, width, scheme):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


@pytest.mark.parametrize("name", PAGES)
def test_a_pages_links_and_pictures_lead_somewhere(site, name):
    page, here = article(site, name), (site / f"{name}.html").as_uri()
    assert all(image.get("alt") for image in page.select("figure img"))
    for link in {x.get("href") or x["src"] for x in page.select("a[href], img[src]")}:
        if link.startswith(("data:", "http")):
            continue
        address, anchor = urldefrag(urljoin(here, link))
        target = Path(unquote(urlparse(address).path)).read_bytes()
        is_there = not anchor or f'id="{unquote(anchor)}"'.encode() in target
        assert is_there, link


@pytest.mark.parametrize(
    "name", [pytest.param(x, marks=() if x in SAMPLE else pytest.mark.thorough) for x in PAGES]
)
def test_a_page_is_whole_and_accessible_and_its_controls_work(visit, name):
    page = visit(name)
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    if formulas := page.locator("article .math").count():
        page.wait_for_function(f"document.querySelectorAll('mjx-container').length >= {formulas}")
        assert not page.locator("[data-mjx-error]").count()

    page.evaluate(AXE_SCRIPT)
    page.evaluate("document.querySelectorAll('.rsm-files details').forEach(d => d.open = true)")
    views = [(1280, "light"), (390, "dark")]
    if name in ("book/index", "notebooks/main"):  # between them they have all that we add
        views += [(1280, "dark"), (390, "light")]
    for width, scheme in views:
        view(page, width, scheme)
        assert page.evaluate("document.documentElement.dataset.theme") == scheme
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(SERIOUS_FAULTS, OURS) == []
        cut_off = page.evaluate(CUT_OFF)
        assert [text for text, is_silent, is_table in cut_off if is_silent] == []
        assert [text for text, _, is_table in cut_off if is_table and width == 1280] == []
        assert page.evaluate(OVERPRINTED) == []
    if (pictures := page.locator("article .rsm-picture img:visible")).count():
        pictures.first.click()
        assert pictures.first.bounding_box()["width"] >= 700
    if name in CHAPTERS:  # on this visit, since a page takes a second to load
        view(page, 1280, "light")
        check_that_every_control_changes_what_is_shown_by_keyboard(page)


def check_that_every_control_changes_what_is_shown_by_keyboard(page):
    assert page.locator("article :is([data-control], .text_html button:enabled)").count()
    shown = """widget => [...widget.querySelectorAll("img, p, td")]
        .filter(part => part.offsetParent).map(part => part.src ?? part.innerText)"""
    for widget in page.locator(".rsm-widget:not(.rsm-toy)").all():
        for control in widget.locator("[type=range], select").all():
            if control.is_visible():
                before, is_slider = widget.evaluate(shown), control.get_attribute("type") == "range"
                at_start = control.evaluate("control => control.value") == "0"
                control.press("ArrowUp" if at_start == is_slider else "ArrowDown")
                assert widget.evaluate(shown) != before


def test_with_no_script_a_widget_still_shows_a_picture(browser, site):
    page = browser.new_page(offline=True, java_script_enabled=False)
    page.goto((site / "notebooks" / "tutorial.html").as_uri())
    widget = page.locator(".rsm-widget:not(.rsm-toy)").first
    assert widget.locator("img:visible").bounding_box()["height"] > 100
    assert "still picture" in widget.inner_text()


@pytest.mark.parametrize("name", CHAPTERS)
def test_a_chapter_links_to_its_notebook_source_and_numbers(site, name):
    page = article(site, name)
    notebook, source, _ = (site / "notebooks" / a["href"] for a in page.select(".rsm-toolbar > a"))
    assert notebook.read_bytes() == (ROOT / f"{name}.ipynb").read_bytes()
    assert f"<h1>{name}.py</h1>" in source.read_text("utf-8")
    assert page.select(".rsm-toolbar .rsm-parameters dd")
    assert not page.select("script[type*=widget]")  # each widget has a plain form
    tables = (ROOT / "book" / "results" / Path(name).name).glob("*.csv")
    assert {link.text for link in page.select("a[download]")} >= {table.name for table in tables}
    assert all(table.th.text for table in page.select("table.dataframe"))


def test_the_paper_shows_at_most_40_tables(site):
    """The manual is for looking things up, and is not counted. A widget counts as it opens."""
    tables = {}
    for name in (name for name in PAGES if not name.startswith("book/manual/")):
        page = article(site, name)
        tables[name] = len(page.select("table:not([hidden] table)"))
    assert sum(tables.values()) <= 40, tables


@pytest.mark.parametrize("name", ["book/index", *CHAPTERS])
def test_every_figure_table_and_slider_leads_to_its_numbers_and_its_command(site, name):
    page = article(site, name)
    sliders = page.select(".rsm-widget:has([data-control])")
    tables = page.select("table.dataframe:not(.rsm-widget table)")
    for shown in [*page.select("figure:not(:has([src$='.svg']))"), *sliders, *tables]:
        origin = shown.find_next_sibling()
        assert origin and "rsm-origin" in origin.get("class", ()), str(shown)[:200]
        assert "papermill notebooks/" in origin.pre.text
        assert shown not in sliders or origin.a["href"].endswith(".csv")


def test_the_api_page_describes_what_the_manual_imports_and_links_to_its_source(site):
    page = article(site, "book/manual/api")
    entries = page.select("dl.py")
    assert [entry.dt["id"] for entry in entries if not entry.dd.text.strip()] == []
    assert [entry.dt["id"] for entry in entries if not entry.dt.select(".viewcode-link")] == []
    manual = "".join(file.read_text("utf-8") for file in ROOT.glob("book/manual/*.md"))
    imports = re.findall(r"^from rsm\S* import (.+)", manual, re.MULTILINE)
    words = set(re.findall(r"\w+", page.get_text(" ")))
    assert set(", ".join(imports).split(", ")) - words == set()


@pytest.mark.parametrize("names", [SAMPLE[:4], pytest.param(PAGES, marks=pytest.mark.thorough)])
def test_the_pdf_has_every_chapter(site, browser, tmp_path, names):
    (tmp_path / "_build").mkdir()
    (tmp_path / "_build" / "html").symlink_to(site)
    (tmp_path / "_config.yml").symlink_to(ROOT / "_config.yml")
    (tmp_path / "_toc.yml").write_text(f"chapters: {[{'file': name} for name in names]}")
    with ThreadPoolExecutor(1) as pool:  # one thread can run only one Playwright
        paper = PdfReader(pool.submit(print_book, tmp_path, find_chromium()).result())
    assert len([entry for entry in paper.outline if not isinstance(entry, list)]) == len(names)
    assert sum(len(page.images) for page in paper.pages) > 2 * len(set(CHAPTERS) & set(names))
    text = "".join(page.extract_text() for page in paper.pages)
    assert [leak for leak in ("\\(", "\\[", "<IPython", "~rsm.", str(ROOT)) if leak in text] == []
