"""The README, the front page and the chapters agree."""

import re
from ast import literal_eval
from cProfile import Profile
from functools import cache
from pathlib import Path
from pstats import Stats

import pytest

from rsm.build import contents, readme
from rsm.build.notebooks import read_executed
from rsm.build.presentation import offered
from rsm.logs import track

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text("utf-8")
PROSE = [p.name for p in contents.pages(ROOT) if not p.name.startswith("notebooks/")]


@cache
def offered_by(chapter):
    return offered(read_executed(ROOT, chapter))


def number(name):
    chapter, key = name.split(".")
    return literal_eval(offered_by(chapter)[key]["text/plain"])


def test_looking_again_mends_least():
    again = number("rooms.again_miss")
    assert 2 * again < min(number("rooms.aside_miss"), number("rooms.opinion_miss"))


def test_the_kind_of_look_matters_more_than_the_arithmetic():
    ours = number("rooms.patrol")
    assert ours - number("rooms.patrol_plain") > abs(ours - number("rooms.patrol_simple"))


def test_our_choice_of_looks_does_not_beat_a_tuned_rule():
    assert "more than ours" not in number("rooms.rival_verdict")


def test_the_untuned_memory_keeps_up_on_held_out_detectors():
    assert number("benchmark.held_out") == 6
    assert number("benchmark.our_right") > number("benchmark.rival_right") - 0.01


def test_the_readmes_figures_are_the_chapters():
    assert readme.COPY.search(README)
    assert readme.current(ROOT) == README, "run `rsm book --no-execute --no-site`"


@pytest.mark.parametrize("page", PROSE)
def test_a_page_quotes_only_what_a_chapter_offers(page):
    text = readme.with_numbers(ROOT, (ROOT / f"{page}.md").read_text("utf-8"))
    assert "{glue:text}`/" not in text


@pytest.mark.parametrize(
    "page", ["README.md", "book/index.md", "book/introduction.md", "book/limitations.md"]
)
def test_no_result_is_typed_by_hand(page):
    """The only percentages that are typed are the intervals' level, and other people's figures."""
    text = readme.COPY.sub("", readme.QUOTE.sub("", (ROOT / page).read_text("utf-8")))
    text = re.sub(r"## The published figures.*?\n## ", "", text, flags=re.DOTALL)
    assert set(re.findall(r"[\d.]+%", text)) <= {"95%"}


def test_the_readmes_links_lead_somewhere_and_cover_the_manual():
    links = set(readme.LOCAL_LINK.findall(README))
    assert [link for link in links if not (ROOT / link).exists()] == []
    generated = {"book/manual/api", "book/manual/environment"}
    assert {f"{page}.md" for page in {*PROSE} - generated if "/manual/" in page} <= links


def test_the_readmes_map_names_every_file_from_a_row_to_a_belief(tmp_path):
    named = re.findall(r"`([\w/]+\.py)`", README.partition("## The code")[2])
    named = {ROOT / "rsm" / file for file in named}
    assert [file for file in named if not file.is_file()] == []

    with Profile() as profile:
        track(ROOT / "examples/kitchen.csv", tmp_path / "home.json").memory.where("mug")
    ran = {Path(file) for file, _, _ in Stats(profile).stats}
    ours = {file for file in ran if file.is_relative_to(ROOT / "rsm")}
    assert ROOT / "rsm/memory/looks.py" in ours
    assert ours - named <= {ROOT / "rsm/extras.py"}  # which watches every import


def test_no_page_installs_the_strangers_package():
    pages = [ROOT / "README.md", *(ROOT / f"{page}.md" for page in PROSE)]
    bare = re.compile(r"""pip install (-\S+ )*['"]?rsm(\[[\w,]+\])?['"]?(?![\w\[-]| @)""")
    assert [page.name for page in pages if bare.search(page.read_text("utf-8"))] == []
