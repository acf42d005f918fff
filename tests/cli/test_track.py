"""`rsm track` and the commands that ask a memory file."""

import csv
import json
import random
import subprocess
import sys
from datetime import datetime, timedelta, timezone

import msgspec
import pytest
from tqdm import tqdm

from rsm import Detection, Frame, InputError, Memory
from rsm.logs import read_log, read_regions, track
from rsm.memory import Settings


@pytest.fixture
def rows(root):
    with (root / "examples" / "kitchen.csv").open() as file:
        return list(csv.reader(file))


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home.json"


@pytest.fixture
def feed(rsm_cli, tmp_path, home):
    def run(content, *options, memory=home):
        log = tmp_path / "log.csv"
        content = text(content) if isinstance(content, list) else content
        log.write_bytes(content if isinstance(content, bytes) else content.encode())
        return rsm_cli("track", log, "--memory", memory, *options)

    return run


@pytest.fixture
def clean(feed, rows, tmp_path):
    assert feed(rows, memory=tmp_path / "clean.json").status == 0
    return beliefs(tmp_path / "clean.json")


def text(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def beliefs(path):
    memory = Memory.load(path)
    return {label: (memory.instances(label), memory.history(label)) for label in memory.labels()}


def retimed(rows, write):
    return [rows[0], *([write(datetime.fromisoformat(row[0])), *row[1:]] for row in rows[1:])]


def as_json(rows):
    entries = (
        {k.title(): v or None for k, v in zip(rows[0], row, strict=True)} for row in rows[1:]
    )
    return "\n\n".join(json.dumps(e | {"Score": e["Score"] and float(e["Score"])}) for e in entries)


BERLIN = timezone(timedelta(hours=1))
SAVED_AS = {
    "semicolons and decimal commas": lambda rows: text(rows, ";", "\r\n").replace(".", ","),
    "tabs": lambda rows: text(rows, "\t"),
    "a byte-order mark": lambda rows: text(rows).encode("utf-8-sig"),
    "UTF-16": lambda rows: text(rows, "\t").encode("utf-16"),
    "Windows-1252": lambda rows: ("Küche – März\n" + text(rows)).encode("cp1252"),
    "upper-case headings": lambda rows: [[name.upper() for name in rows[0]], *rows[1:]],
    "reversed columns": lambda rows: [row[::-1] for row in rows],
    "stray spaces": lambda rows: text(rows, " , "),
    "title and blank rows": lambda rows: [["My log"], [""], *rows[:9], [""] * 5, *rows[9:]],
    "shuffled rows": lambda rows: [rows[0], *random.Random(0).sample(rows[1:], len(rows) - 1)],
    "mixed case": lambda rows: text(rows).replace("mug", "Mug", 5).replace("table", "TABLE", 3),
    "full-width letters, and a period": lambda rows: text(rows).replace("mug", "ｍｕｇ.", 5),
    "JSON Lines": as_json,
    "ISO with Z": lambda rows: retimed(rows, lambda t: f"{t.isoformat()}Z"),
    "ISO with an offset": lambda rows: retimed(rows, lambda t: f"{t + timedelta(hours=1)}+01:00"),
    "day first": lambda rows: retimed(rows, lambda t: f"{t:%d.%m.%Y %H:%M}"),
    "month first": lambda rows: retimed(rows, lambda t: f"{t:%m/%d/%y %I:%M:%S %p}"),
    "month names": lambda rows: retimed(rows, lambda t: f'"{t:%B %d, %Y %H:%M}"'),
    "Unix seconds": lambda rows: retimed(
        rows, lambda t: str((t - datetime(1970, 1, 1)).total_seconds())
    ),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_log_as_people_save_it_gives_the_clean_result(feed, rows, clean, home, form):
    assert feed(SAVED_AS[form](rows)).status == 0
    assert beliefs(home) == clean


def test_the_example_tells_its_story(rsm_cli, feed, rows, home):
    assert "mug: new -> counter" in feed(rows).out
    answer = json.loads(rsm_cli("where", "Mug", "--memory", home, "--json").out)
    assert answer["place"] == "counter" and answer["probability"] > 0.95
    later = rsm_cli("where", "apple", "--memory", home, "--at", "+5h").out
    assert "or else" in later and "5 h before" in later and "look next  at table" in later
    assert later == rsm_cli("where", "apple", "--memory", home, "--at", "2025-03-17T15:00").out
    listed = json.loads(rsm_cli("list", "--memory", home, "--json").out)
    assert {b["object"]: b["place"] for b in listed}["keys"] is None
    (stays,) = json.loads(rsm_cli("history", "mug", "--memory", home, "--json").out)
    assert [stay["place"] for stay in stays] == ["shelf", "table", "counter"]


@pytest.mark.parametrize("kind", ["graph", "timeline"])
def test_pictures_name_the_objects_as_text(rsm_cli, feed, rows, home, tmp_path, kind):
    feed(text(rows).replace("apple", r"$\oops{$"))
    assert rsm_cli("draw", kind, "--memory", home, "--out", tmp_path / "a.svg").status == 0
    assert r"$\oops{$" in (tmp_path / "a.svg").read_text()


def test_a_log_gives_what_the_library_gives(feed, home):
    feed("time,place,object,score\n0,table,mug,0.9\n600,table,,\n")
    memory = Memory()
    memory.observe(Frame(0, ["table"], [Detection("mug", "table", 0.9)]))
    memory.observe(Frame(600, ["table"]))
    assert Memory.load(home).where("mug") == memory.where("mug")


def test_boxes_and_polygons_give_the_same_places(root):
    def seen(log):
        return [
            (x.time, x.places, x.rooms, [(d.label, d.place, d.score) for d in x.detections])
            for x in log.frames()
        ]

    boxes, places, named = (
        root / "examples" / x for x in ("boxes.csv", "places.json", "kitchen.csv")
    )
    assert seen(read_log(boxes, read_regions(places), all_in_view=True)) == seen(read_log(named))


def test_warnings_say_what_cannot_be_seen(feed, root):
    done = feed(
        "time,object,x,y\n0,mug,180,340\n1,mug,999,999\n", "--places", root / "examples/places.json"
    )
    assert done.status == 0
    assert "never says what was in view" in done.err and "1 row in no polygon" in done.err


def test_a_log_fed_twice_changes_nothing(feed, rows, home):
    feed(rows)
    before = home.read_bytes()
    assert f"skipped {len(rows) - 1} rows" in feed(SAVED_AS["tabs"](rows)).out
    assert home.read_bytes() == before


@pytest.mark.parametrize("overlap", [0, 1, 1000])
def test_a_log_that_grows_row_by_row_ends_the_same(feed, rows, home, clean, overlap):
    for start in range(1, len(rows), 5):
        piece = rows[max(1, start - overlap) : start + 5]
        done = json.loads(feed([rows[0], *piece], "--json").out)
        assert done["rows"] == len(rows[start : start + 5]) == len(piece) - done["skipped"]
    assert beliefs(home) == clean


def test_equal_rows_are_two_objects(feed, home):
    feed("time,place,object\n0,table,mug\n")
    feed("time,place,object\n0,table,mug\n0,table,mug\n")
    assert len(Memory.load(home).instances("mug")) == 2


def test_no_row_is_too_old_to_be_known(feed, rows, home, clean, monkeypatch):
    monkeypatch.setattr("rsm.logs.intake.RECENT", 5)
    for end in (40, 45, len(rows)):
        done = feed(rows[:end])
    assert "skipped 44 rows" in done.out
    assert beliefs(home) == clean


def test_settings_make_a_new_memory(feed, rows, home, tmp_path):
    (file := tmp_path / "tuned.json").write_bytes(msgspec.json.encode(Settings(lifetime=60)))
    for end in (40, len(rows)):
        assert feed(rows[:end], "--settings", file).status == 0
    assert feed(rows).status == 0 and Memory.load(home).rule.settings.lifetime == 60
    for text, cause in [
        ('{"lifetime": 5}', "start a new memory file"),
        ('{"lifetme": 5}', "Did you mean 'lifetime'"),
        ('{"lifetime": -5}', "lifetime must be"),
        ("[", "tuned.json: not settings"),
    ]:
        file.write_text(text)
        done = feed(rows, "--settings", file)
        assert done.status == 2 and cause in done.err


NOON, HEADER = "2025-03-17 12:00", "time,place,object,score\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"{HEADER}{NOON},table,mug,0.9\n{NOON},table,cup,NaN\n", "row 3: the score 'NaN'"),
        (f"{HEADER}{NOON},table,mug,1.5\n", "row 2: the score 1.5 is not between"),
        (f"{HEADER}{NOON},table,mug,-0.1\n", "row 2: the score -0.1"),
        (f"{HEADER}noon,table,mug,1\n", "row 2: the time 'noon'"),
        (f"{HEADER},table,mug,1\n", "row 2: the time is missing"),
        (f"{HEADER}inf,table,mug,1\n", "row 2: the time 'inf'"),
        (f"{HEADER}2025-02-30 10:00,table,mug,1\n", "row 2: the time '2025-02-30"),
        (f"{HEADER}04/05/2025 10:00,table,mug,1\n", "row 2: the date '04/05/2025 10:00' could be"),
        (f"{HEADER}1742212800000,table,mug,1\n", "--unit ms"),
        (f"{HEADER}{NOON},table,mug,1\n50,table,mug,1\n", "row 3: the time '50' mixes"),
        (f"{HEADER}{NOON},table,mug,1\n{NOON}+02:00,table,mug,1\n", "give --zone"),
        (f"{HEADER}50,table,mug,1\n", "plain numbers, but the memory's are dates"),
        (f"{HEADER}{NOON},,mug,1\n", "row 2: the row has no place"),
        (f"{HEADER}2025-03-17 08:05,table,mug,1\n{NOON},table,mug,1\n", "row 2: this row is new"),
        (f"time,object,x,y\n{NOON},mug,1,2\n", "give --places"),
        (f"time,object,score\n{NOON},mug,1\n", "row 1: there is no column 'place'"),
        ("place,object\ntable,mug\n", "there is no column 'time'"),
        ('{"time": 1e9, "place": "a", "object": "b", "score": NaN}', "row 1: the score 'nan'"),
        ('{"place": "a", "object": "b"}', "row 1: the time is missing"),
        ("", "the file is empty"),
    ],
)
def test_bad_input_names_the_row_and_leaves_the_memory(feed, rows, home, content, cause):
    feed(rows)
    before = home.read_bytes()
    done = feed(content)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert "log.csv" in done.err and cause in done.err
    assert home.read_bytes() == before


@pytest.mark.parametrize(("order", "month"), [("day-first", 5), ("month-first", 4)])
def test_an_option_settles_the_order_of_a_date(feed, home, order, month):
    feed(f"{HEADER}04/05/2025 10:00,table,mug,1\n", "--dates", order)
    assert datetime.fromtimestamp(Memory.load(home).time, BERLIN).month == month


@pytest.mark.parametrize("damage", [b'{"format":"rsm-memory","version":99}', b'{"format":"rsm-me'])
def test_a_damaged_or_newer_memory_is_left_as_it_was(rsm_cli, feed, rows, home, damage):
    home.write_bytes(damage)
    assert feed(rows).status == rsm_cli("where", "mug", "--memory", home).status == 2
    assert home.read_bytes() == damage


def test_an_unknown_object_gets_near_names(rsm_cli, feed, home):
    feed(f"{HEADER}0,table,big blue mug,1\n0,table,apple,1\n0,table,\x1b[2Jx,1\n")
    for verb, asked, meant in [("where", "aple", "'apple'"), ("forget", "mug", "'big blue mug'")]:
        done = rsm_cli(verb, asked, "--memory", home)
        assert done.status == 2 and f"Did you mean {meant}" in done.err
        assert "\x1b" not in done.err


def test_runs_at_the_same_time_lose_nothing(tmp_path, home):
    runs = []
    for name in ("mug", "key", "book"):
        (log := tmp_path / f"{name}.csv").write_text(
            HEADER + "".join(f"0,table,{name} {i},1\n" for i in range(300))
        )
        runs.append(subprocess.Popen([sys.executable, "-m", "rsm", "track", log, "--memory", home]))
    assert [run.wait() for run in runs] == [0, 0, 0]
    assert len(Memory.load(home).labels()) == 900


def test_times_that_may_be_a_spreadsheet_s_dates(feed, home):
    log, flags = (
        "time,place,object\n45733.25,table,mug\n45733.5,table,\n",
        "--unit d --start 1899-12-30",
    )
    assert flags in feed(log).err and not home.exists()
    assert "2025-03-17 06:00:00 to 2025-03-17 12:00:00" in feed(log, *flags.split()).out


def test_an_accent_is_one_letter_however_it_is_encoded(feed):
    done = feed("time,place,object\n0,table,caf\u00e9\n9,table,cafe\u0301\n".encode())
    assert "1 label" in done.out


@pytest.mark.parametrize("heading", ["time_ms", "Time (ms)", "zeit"])
def test_a_time_under_an_unknown_heading_is_named_before_fps_is_advised(feed, heading):
    refused = feed(f"{heading},label,place\n0,mug,desk\n500,mug,desk\n")
    assert refused.status == 2
    assert refused.err.index(heading) < refused.err.index("--unit") < refused.err.index("--fps")


@pytest.mark.parametrize("last_row", ["0,mug,desk,high", "-5,cup,desk,0.9"])
def test_a_refusal_leaves_no_progress_bar_open(tmp_path, home, last_row):
    """An open one would be drawn after the message."""
    log, header = tmp_path / "log.csv", "time,label,place,score\n"
    log.write_text(header + "".join(f"{time},mug,desk,0.9\n" for time in range(1100)))
    track(log, home)
    log.write_text(f"{header}{last_row}\n1,cup,desk,0.9\n")
    before = set(tqdm._instances)
    with pytest.raises(InputError) as refusal:  # whose traceback keeps the bars alive
        track(log, home)
    assert refusal.tb and set(tqdm._instances) <= before
