"""`rsm report`, and the controls that it shares with the site, on a rerun of a small notebook."""

import json
import re
import subprocess
import sys

import jupytext
import nbformat
import pytest
from axe_playwright_python.sync_playwright import Axe
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from rsm.build.notebooks import KERNEL
from rsm.build.report import write_report

NAME = '<img src=x onerror="document.title=1">*a* {glue:text}`rate` </script>'
SOURCE = r"""
# %% [markdown]
# # A sample
#
# {glue:text}`who` found {glue:text}`rate:.0%` {cite:p}`rosen2016`. It beats the rest by
# {glue:text}`lead:.2f`. See {numref}`fig-bars`, {eq}`odds` and [the method](../book/method.md).
#
# $$
# \begin{aligned} o &= \frac{p}{1 - p} \\ o' &= o \, \lambda \end{aligned}
# $$ (odds)
#
# ```{glue:figure} bars
# :name: fig-bars
# :alt: A bar.
#
# One bar, of height $p$.
# ```
#
# ```{glue:figure} undrawn
# A figure of another policy.
# ```

# %% tags=["parameters", "hide-cell"]
seeds = 50
policy = "verify"  # the method to run

# %% tags=["hide-input", "remove-output"]
import pandas as pd

from rsm.paper import Chapter, live, panels, scrubber

chapter = Chapter("sample", globals(), policy=str)
chapter.quote(who=policy, rate=0.8125)
chapter.claim(False, lead=0.1)


def draw(place="table", rate=0.5):
    figure, (ax,) = panels(height=1.5)
    ax.bar([place], [rate])
    return figure, f"{policy} at the {place}: {rate:.2f}"


chapter.figure("bars", draw()[0])
live(draw, "rate", 0.5, "A bar")

# %%
table = pd.DataFrame({f"column {n}": [n / 7] for n in range(7)}, pd.Index([policy], name="policy"))
chapter.table("wide", table.rename_axis(columns="scenario"))

# %% tags=["hide-input"]
axes = {"place": ["table", policy], "miss rate": [0.1, 0.25, 0.5]}
scrubber(draw, axes, "A bar", ["table", 0.25], True)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, source = tmp_path_factory.mktemp("report"), jupytext.reads(SOURCE, "py:percent")
    source.metadata["kernelspec"] = KERNEL
    nbformat.write(source, folder / "unrun.ipynb")
    command = ["papermill", "unrun.ipynb", "out.ipynb", "-p", "seeds", "4", "-p", "policy", NAME]
    subprocess.run([sys.executable, "-m", *command], cwd=folder, check=True, capture_output=True)
    write_report(folder / "out.ipynb", folder / "report.html")
    return folder


@pytest.fixture
def visit(browser, folder):
    def go(width=1280, **options):
        page = browser.new_page(offline=True, viewport={"width": width, "height": 800}, **options)
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: requests.append(str(error)))
        page.goto((folder / "report.html").as_uri())
        return page

    requests = []
    yield go
    assert requests == [(folder / "report.html").as_uri()]
    for context in browser.contexts:
        context.close()


def test_a_report_has_its_parameters_numbers_and_maths(visit):
    page = visit()
    assert " ".join(page.locator("h1 + p").first.inner_text().split()) == (
        f"{NAME} found 81% [Rosen et al., 2016]. See Fig. 1, (1) and the method."
    )
    assert page.locator(".rsm-parameters dt").all_inner_texts() == ["seeds", "policy"]
    seeds, policy = page.locator(".rsm-parameters dd").all_inner_texts()
    assert seeds.startswith("4 (the paper has 50)")
    assert policy == f"{NAME} (the paper has verify) the method to run"
    text = page.inner_text("article")
    assert "does not support them: 2" in text and "another policy" not in text
    assert page.locator("math").count() == 2 and page.locator("mfrac").count() == 1
    assert page.locator("table.dataframe th").first.inner_text() == "policy"
    assert page.title() == "A sample" and not page.locator("img[src=x]").count()
    assert page.locator("h2").all_inner_texts() == ["This run", "References"]
    assert "Rosen" in page.inner_text(".citation") and page.inner_text(".eqno") == "(1)"


def test_a_slider_works_by_keyboard_and_by_typing(visit):
    page = visit()
    slider, box = page.get_by_role("slider", name="miss rate"), page.get_by_role("textbox")
    said, picture = (page.locator(f"[data-follows] {tag}:visible") for tag in ("p", "img"))
    before, refusal = picture.screenshot(), page.locator(".rsm-refusal")
    page.get_by_role("combobox", name="place").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    assert slider.evaluate("s => getComputedStyle(s).outlineWidth") == "3px"
    assert slider.get_attribute("aria-valuetext") == box.input_value() == "0.5"
    assert picture.screenshot() != before
    for typed, chosen in [("0.1", 0.1), ("0,25", 0.25), ("50 %", 0.5), (".10", 0.1), ("5e-1", 0.5)]:
        box.fill(typed)
        box.press("Enter")
        expect(box).to_have_value(str(chosen))
        expect(said).to_have_text(f"{NAME} at the table: {chosen:.2f}")
        expect(refusal).to_have_text("")
    for typed in ("0.3", "60%", "1000", "100 000", "25", "no", ""):
        box.fill(typed)
        box.press("Enter")
        expect(refusal).to_have_text("This slider stops only at: 0.1; 0.25; 0.5.")
        expect(box).to_have_value("0.5")
    page.get_by_role("combobox").press("ArrowDown")
    expect(said).to_have_text(f"{NAME} at the {NAME}: 0.50")


def test_with_no_script_there_is_a_still_picture_and_its_numbers(visit):
    widget = visit(java_script_enabled=False).locator(".rsm-widget")
    assert widget.locator("img:visible").bounding_box()["height"] > 100
    assert "at the table: 0.25" in widget.inner_text() and "still picture" in widget.inner_text()


def test_on_a_phone_tables_show_that_they_scroll_and_pictures_enlarge(visit):
    page = visit(390)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    box = page.locator(".rsm-table:has(.dataframe)")
    expect(page.locator(".rsm-hint:has(+ .rsm-table .dataframe)")).to_be_visible()
    left = box.locator("td").first.bounding_box()["x"]
    box.evaluate("box => box.scrollLeft = 150")
    assert box.evaluate("box => box.scrollLeft") == 150
    assert box.locator("td").first.bounding_box()["x"] == pytest.approx(left, abs=1)
    for picture in page.locator("img:visible").all():
        picture.click()
        assert picture.bounding_box()["width"] == 700
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (390, "dark")])
def test_axe_finds_no_fault_in_a_report(visit, width, scheme):
    found = Axe().run(visit(width, color_scheme=scheme)).response["violations"]
    assert [fault["id"] for fault in found if fault["impact"] in ("serious", "critical")] == []


def failed(notebook):
    error = nbformat.v4.new_output("error", ename="InputError", evalue="bad\nx", traceback=[])
    notebook.cells[-2].outputs.append(error)


def cut_short(notebook):
    notebook.cells[-1].execution_count = None


def killed(notebook):
    notebook.cells[-1].metadata.papermill.status = "running"


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (failed, "failed in code cell 4, with InputError: bad\n"),
        (cut_short, "did not run to its end"),
        (killed, "did not run to its end"),
        ("unrun.ipynb", "has never been run"),
        ("report.html", "is not a notebook"),
        (b"[]", "is not a notebook"),
        (b'{"cells": [{}], "nbformat": 4}', "is not a notebook"),
    ],
)
def test_a_notebook_that_did_not_finish_is_refused(folder, tmp_path, rsm_cli, spoil, message):
    if callable(spoil):
        spoil(notebook := nbformat.read(folder / "out.ipynb", 4))
        spoil = json.dumps(notebook).encode()
    content = spoil if isinstance(spoil, bytes) else (folder / spoil).read_bytes()
    (given := tmp_path / "in.ipynb").write_bytes(content)
    done = rsm_cli("report", given, "--out", tmp_path / "report.html")
    assert done.status == 2 and message in done.err and done.err.count("\n") == 1
    assert list(tmp_path.iterdir()) == [given]


def test_a_report_never_overwrites_its_notebook(folder, rsm_cli):
    done = rsm_cli("report", folder / "out.ipynb", "--out", folder / "out.ipynb")
    assert done.status == 2 and nbformat.read(folder / "out.ipynb", 4).cells


SENTENCES = {
    "One. Two GONE, e.g. this. Three is 0.5.": "<p>One. Three is 0.5.</p>",
    "**Bold. GONE** here. `a. b` stays.": "<p><strong>Bold. </strong><code>a. b</code> stays.</p>",
    "Velez et al. saw `a. b` at GONE! Kept?": "<p>Kept?</p>",
    'It said "no." Then\nGONE.': '<p>It said "no." </p>',
    "- GONE.\n- Kept.\n  - GONE": "<ul><li><p>Kept.</p></li></ul>",
    "- GONE": "",
    "Kept. {glue:text}`/notebooks/other.ipynb::rate:.0%` is another run's.": "<p>Kept. </p>",
    "| a |\n|---|\n| GONE |": (
        "<table><thead><tr><th><p>a</p></th></tr></thead>"
        "<tbody><tr><td><p>–</p></td></tr></tbody></table>"
    ),
    ":::{note}\nGONE. Kept.\n:::": "<p>Note</p><p>Kept.</p>",
    "See {eq}`far` and {term}`look`.": "<p>See an equation in the book and look.</p>",
}


def test_only_the_unsupported_sentence_is_left_out(folder, tmp_path):
    notebook = nbformat.read(folder / "out.ipynb", 4)
    for number, markdown in enumerate(SENTENCES):
        prose = markdown.replace("GONE", "{glue:text}`gone:.1f`")
        notebook.cells.append(nbformat.v4.new_markdown_cell(f"## Case {number}\n\n{prose}"))
    nbformat.write(notebook, tmp_path / "in.ipynb")
    write_report(tmp_path / "in.ipynb", tmp_path / "out.html")
    page = BeautifulSoup((tmp_path / "out.html").read_text(), "html.parser")
    for number, left in enumerate(SENTENCES.values()):
        case = page.select_one(f"#case-{number}")
        case.h2.extract()
        bare = re.sub(r' class="[^"]*"|</?(span|div)[^>]*>|\n', "", case.decode_contents())
        assert bare == left
