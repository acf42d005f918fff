"""The README, the front page and the chapters agree."""

import re
from ast import literal_eval
from functools import cache
from pathlib import Path

import pytest

from rsm.build import contents, readme
from rsm.build.notebooks import read_executed
from rsm.build.presentation import offered

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text("utf-8")
PROSE = [p.name for p in contents.pages(ROOT) if not p.name.startswith("notebooks/")]
# The only percentages that are typed: the level of the intervals, and other people's results.
TYPED = {"book/introduction.md": {"95%", "84%", "46%", "98%", "80%", "70%"}}


@cache
def offered_by(chapter):
    return offered(read_executed(ROOT, chapter))


def number(name):
    chapter, key = name.split(".")
    return literal_eval(offered_by(chapter)[key]["text/plain"])


# Each comparison that those pages put in words, as (the smaller, the larger).
@pytest.mark.parametrize(
    ("less", "more"),
    [
        ("correlated.vote_moved", "correlated.vote_unrelated"),
        ("correlated.vote_moved", "correlated.our_moved"),
        ("correlated.rival_cost", "correlated.our_cost"),
        ("main.once_moved", "main.verify_moved"),
        ("adaptive.specialist_cost", "adaptive.our_cost"),
        ("houses.specialist_cost", "houses.our_cost"),
        ("lifelong.specialist_cost", "lifelong.our_cost"),
        ("rooms.false_far", "rooms.false_same"),
        ("rooms.miss_far", "rooms.miss_same"),
        ("rooms.our_cost", "rooms.vote_cost"),
        ("rooms.our_cost", "rooms.once_cost"),
        ("rooms.patrol", "rooms.patrol_rival"),
        ("ghosts.ycbv", "ghosts.ycbv_rival"),
        ("ghosts.tless", "ghosts.tless_rival"),
        ("detector_bursts.timeout_median", "detector_bursts.our_median"),
    ],
)
def test_a_comparison_in_words_holds(less, more):
    assert number(less) < number(more)


@pytest.mark.parametrize("chapter", ["rooms", "adaptive", "houses", "lifelong", "language"])
def test_a_tie_in_words_holds(chapter):
    assert "cannot be told apart" in number(f"{chapter}.rival_verdict")


def test_the_search_is_too_sure():
    assert number("rooms.our_error") > 0.1


def test_repeats_from_one_viewpoint_change_little(results):
    points = results("ghosts", "ablation").set_index("without").loc["errors that repeat nearby"]
    assert points.abs().max() < 0.5
    assert number("rooms.no_viewpoints") == pytest.approx(number("rooms.patrol"), abs=0.005)
    assert "from one spot" in number("adaptive.idle")
    assert all(part in number("adaptive.earning") for part in ("repeat at all", "stepping aside"))


def test_the_readmes_figures_are_the_chapters():
    assert len(readme.COPY.findall(README)) == 2
    assert readme.current(ROOT) == README, "run `rsm book --no-execute --no-site`"


@pytest.mark.parametrize("page", PROSE)
def test_a_page_quotes_only_what_a_chapter_offers(page):
    text = readme.with_numbers(ROOT, (ROOT / f"{page}.md").read_text("utf-8"))
    assert "{glue:text}`/" not in text


@pytest.mark.parametrize(
    "page", ["README.md", "book/index.md", "book/introduction.md", "book/limitations.md"]
)
def test_no_result_is_typed_by_hand(page):
    text = readme.COPY.sub("", readme.QUOTE.sub("", (ROOT / page).read_text("utf-8")))
    assert set(re.findall(r"[\d.]+%", text)) <= TYPED.get(page, set())


def test_the_readmes_links_lead_somewhere_and_cover_the_manual():
    links = set(readme.LOCAL_LINK.findall(README))
    assert [link for link in links if not (ROOT / link).exists()] == []
    generated = {"book/manual/api", "book/manual/environment"}
    assert {f"{page}.md" for page in {*PROSE} - generated if "/manual/" in page} <= links


def test_the_core_is_about_as_long_as_the_readme_says():
    files = re.findall(r"`([\w/]+\.py)`", README.partition("## The code")[2])
    lines = sum((ROOT / "rsm" / file).read_text("utf-8").count("\n") for file in files)
    assert lines == pytest.approx(3000, rel=0.15)


def test_no_page_installs_the_strangers_package():
    pages = [ROOT / "README.md", *(ROOT / f"{page}.md" for page in PROSE)]
    bare = re.compile(r"""pip install (-\S+ )*['"]?rsm(\[[\w,]+\])?['"]?(?![\w\[-]| @)""")
    assert [page.name for page in pages if bare.search(page.read_text("utf-8"))] == []
