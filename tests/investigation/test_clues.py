"""Clue files, ours and other people's."""

import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsm import InputError
from rsm.investigation import read_clues

WORDS = {
    "Bäcker": "flour dough oven yeast crust",
    "Sailor": "rope tide anchor mast harbour",
    "": "plain grey small clean usual",
}
ROWS = [
    (profile, f"It is {a}, and {b}.")
    for profile, words in WORDS.items()
    for a in words.split()
    for b in words.split()
    if a != b
]


def text_of(rows, separator=",", header=("profile", "text")):
    return "".join(f'{profile}{separator}"{text}"\n' for profile, text in [header, *rows])


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def run(text, encoding="utf-8"):
        (path := tmp_path_factory.mktemp("clues") / "clues.csv").write_text(text, encoding)
        return read_clues(path)

    return run


def test_the_built_in_clues_are_many_split_and_name_nobody():
    clues = read_clues()
    every = clues.calibration + clues.test
    assert min(Counter(clue.profile for clue in every).values()) >= 60
    assert len({clue.text for clue in every}) == len(every)
    assert not [c for c in every for p in clues.profiles if p.lower() in c.text.lower()]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (text_of(ROWS, ";"), "cp1252"),
        (text_of(ROWS, "\t", (" Profile ", "TEXT")), "utf-16"),
        ("My clues\n\n" + text_of(ROWS + ROWS[:3]) + ",\n", "utf-8-sig"),
        (
            text_of(ROWS[:1] + [(f" {p.lower()}" if p == "Bäcker" else p, t) for p, t in ROWS[1:]]),
            "utf-8",
        ),
    ],
    ids=["semicolons", "tabs", "title and repeats", "letter case"],
)
def test_a_file_as_people_save_it(read, text, encoding):
    assert read(text, encoding) == read(text_of(ROWS))


@given(st.permutations(ROWS))
def test_the_split_does_not_depend_on_the_order(read, rows):
    assert read(text_of(rows)) == read(text_of(ROWS))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (ROWS[15:], "at least 10 .* 'Bäcker' has 5"),
        ([*ROWS, ("Sailer", "It is wet.")], "misspelling of 'Sailor'"),
        (ROWS[20:], "2 to 100 profiles"),
        ([*ROWS, ("Sailor", ROWS[0][1])], "row 2 gives the same clue"),
        ([*ROWS, ("Sailor", "")], "no text"),
    ],
)
def test_a_bad_file_says_what_is_needed(read, rows, cause):
    with pytest.raises(InputError, match=cause):
        read(text_of(rows))


@pytest.mark.parametrize("rows", [ROWS, ROWS[:40]], ids=["with neutral clues", "without"])
def test_twenty_clues_a_profile_are_enough(rsm_cli, tmp_path, rows):
    (path := tmp_path / "clues.csv").write_text(text_of(rows), "utf-8")
    done = rsm_cli(
        "investigate", "--clues", path, "--episodes", 20, "--reader", "bag-of-words", "--json"
    )
    assert json.loads(done.out)["success"] >= 0.9
    assert ("built-in" in done.err) == (rows != ROWS) and list(tmp_path.iterdir()) == [path]
