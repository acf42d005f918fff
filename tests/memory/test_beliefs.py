"""Plain situations in which a memory can be sure and wrong, each put to the `rsm` command.

The logs are made up, but for `bottles` and `visitors`: those are our detector's boxes on two of
Intel's sample videos (CC BY 4.0), and their truth is model-labelled.
"""

import csv
import gzip
import json
import os
import subprocess
import sys
import zlib
from base64 import b64decode
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from rsm import Detection, Frame, Memory
from rsm.logs import read_log, read_regions

REGIONS = {"bottles": "bottles", "visitors": "visitors"}
REGIONS |= dict.fromkeys(["busy", "cleared", "brief", "swapped"], "places")
REGIONS |= dict.fromkeys(["visitor", "flaky", "occluded", "frozen"], "yard")


@pytest.fixture
def cases(root):
    return root / "tests" / "cases" / "beliefs"


@pytest.fixture
def log(cases, tmp_path):
    def unpack(name):
        path = tmp_path / f"{name}.csv"
        path.write_bytes(gzip.decompress((cases / f"{name}.csv.gz").read_bytes()))
        return path

    return unpack


@pytest.fixture
def frames_of(log, cases):
    def read(name):
        regions = read_regions(cases / f"{REGIONS[name]}.json") if name in REGIONS else None
        return iter(read_log(log(name), regions, all_in_view=name in REGIONS).frames())

    return read


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home.json"


@pytest.fixture
def rsm(rsm_cli, home):
    """Runs a command on the memory file, and reads its JSON if that was asked for."""

    def run(*words):
        done = rsm_cli(*words, "--memory", home)
        assert done.status == 0, done
        return json.loads(done.out) if "--json" in words else done.out

    return run


@pytest.fixture
def track(rsm, log, cases):
    def run(name):
        places = ["--places", cases / f"{REGIONS[name]}.json"] if name in REGIONS else []
        rsm("track", log(name), *places, *["--all-in-view"] * bool(places))

    return run


def comings_and_goings(frames, label):
    """By place, the times at which the number of a label's objects there rose, and fell."""
    memory, before, came, went = Memory(), Counter(), defaultdict(list), defaultdict(list)
    for frame in frames:
        memory.observe(frame)
        now = Counter(memory.changes().get(label, []))
        for place in now - before:
            came[place].append(frame.time)
        for place in before - now:
            went[place].append(frame.time)
        before = now
    return came, went


def test_it_learns_the_pace_of_a_busy_cup(frames_of, log):
    memory, right = Memory(), []
    truth = csv.DictReader(log("busy_truth").read_text().splitlines())
    for frame, row in zip(frames_of("busy"), truth, strict=True):
        memory.observe(frame)
        right.append(memory.where("cup").place == row["place"])
    assert np.mean(right) >= 0.95
    assert [len(stays) for stays in memory.history("cup")] == [30]


def test_a_cleared_table_may_be_a_dark_camera_and_the_answer_says_so(frames_of, track, rsm):
    memory = Memory()
    for frame in frames_of("cleared"):
        memory.observe(frame)
        assert frame.time < 600 or memory.where("cup").probability <= 0.7
    track("cleared")
    assert "may have gone dark" in rsm("where", "cup") and "may be dark" in rsm("list")
    assert rsm("where", "cup", "--json")["camera_doubt"] == "dark"
    assert {row["camera_doubt"] for row in rsm("list", "--json")} == {"dark"}


def test_a_place_that_is_empty_again_after_the_camera_has_worked_is_empty():
    rng, memory = np.random.default_rng(0), Memory()
    for k in range(80):
        place = ("table", "shelf")[k // 5 % 2]
        labels = ["lamp"] if place == "shelf" else ["cup", "keys", "pen"] * (k < 40)
        seen = [Detection(label, place, rng.uniform(0.85, 0.95)) for label in labels]
        memory.observe(Frame(60 * k, [place], seen, viewpoint=place))
    assert (memory.where("cup").place, memory.where("cup").camera_doubt) == (None, None)


@pytest.mark.parametrize("fps", [1, 10])
def test_keys_that_were_seen_for_twenty_seconds_were_real(frames_of, fps):
    rng, memory = np.random.default_rng(0), Memory()
    for frame in islice(frames_of("brief"), 180):
        for part in range(fps):
            seen = [replace(x, score=x.score - rng.random() / 100) for x in frame.detections]
            memory.observe(replace(frame, time=frame.time + part / fps, detections=seen))
    assert memory.where("keys").place is None and memory.where("keys").real > 0.9


def test_a_bowl_in_a_cups_spot_is_not_the_cup(track, rsm):
    track("swapped")
    cup = rsm("where", "cup", "--json")
    assert (cup["place"], cup["last_seen"]) == (None, 1740)
    assert rsm("where", "bowl", "--json")["place"] == "table"


@pytest.mark.parametrize(
    ("name", "told", "places"),
    [("moved_once", ["mug", "sofa"], {"sofa"}), ("two", ["mug 2", "sink"], {"sink"})],
)
def test_a_correction_moves_an_object_and_makes_no_new_one(track, rsm, name, told, places):
    track(name)
    count = len(rsm("list", "--json"))
    rsm("tell", *told)
    listed = [row["place"] for row in rsm("list", "--json")]
    assert len(listed) == count and None not in listed and places <= set(listed)
    assert f"told: {told[0]} at {told[1]}" in rsm("history", "mug")


def test_a_name_that_is_printed_can_be_typed_back(track, rsm):
    track("two")
    second = next(line for line in rsm("history", "mug").splitlines() if line.startswith("mug 2"))
    assert rsm("where", "mug 2", "--json")["place"] == second.split()[2]


def test_each_bottle_is_away_when_it_was(track, rsm):
    track("bottles")
    away = {3: [], 9: ["left"], 14: [], 20: ["left", "middle"], 25: ["left"], 33.5: ["right"]}
    for time, places in away.items():
        answer = rsm("where", "bottle", "--at", time, "--json")
        there = {each["place"] for each in [answer, *answer["others"]]}
        assert there == {"left", "middle", "right"} - set(places), time


def test_six_visits_leave_an_empty_room_between_them(track, rsm):
    track("visitors")
    stays = [stay for stays in rsm("history", "person", "--json") for stay in stays]
    assert sum(stay["place"] == "table" for stay in stays) == 6
    assert rsm("where", "person", "--at", 72, "--json")["place"] is None
    assert rsm("where", "person", "--json")["place"] is None


def test_a_parked_car_stays_when_another_comes(frames_of):
    came, went = comings_and_goings(islice(frames_of("visitor"), 1400), "car")
    assert (len(came["drive"]), went["drive"]) == (1, []) and came["street"]


def test_a_car_that_drops_out_is_soon_no_longer_called_gone(frames_of):
    _, went = comings_and_goings(frames_of("flaky"), "car")
    assert sum(time > 900 for time in went["drive"]) <= 2


def test_a_covered_bicycle_was_not_looked_at(frames_of):
    came, went = comings_and_goings(islice(frames_of("occluded"), 1300), "bicycle")
    assert (len(came["lawn"]), went["lawn"]) == (1, [])


def test_a_frozen_picture_is_one_look(track, rsm):
    track("frozen")
    answer = rsm("where", "car", "--json")
    assert answer["camera_doubt"] == "frozen" and answer["probability"] < 0.999
    assert answer["last_seen"] < 30
    assert "may be frozen" in (text := rsm("where", "car")) and "no need" not in text


def test_no_stay_is_dropped_from_a_long_history(frames_of):
    memory = Memory()
    for frame in islice(frames_of("stays"), 6600):
        memory.observe(frame)
    assert sum(map(len, memory.history("mug"))) == 1100
    assert memory.where("mug", at=7200).place == "a"


@pytest.mark.parametrize(("forgotten", "kept"), [("teacup", "beaker"), ("beaker", "teacup")])
def test_a_forgotten_name_is_nowhere_in_the_file(home, forgotten, kept):
    rng, memory = np.random.default_rng(0), Memory()
    for k in range(60):
        x = rng.normal(100, 1)
        seen = Detection(("teacup", "beaker")[k % 2], "table", 0.9, box=(x, 0, x + 50, 50))
        memory.observe(Frame(k, ["table"], [seen]))
    memory.tell(forgotten, "table")
    memory.forget(forgotten)
    memory.save(home)
    working = zlib.decompress(b64decode(json.loads(home.read_bytes())["rule"]["working"]))
    assert forgotten.encode() not in home.read_bytes() + working
    assert memory.where(forgotten).place is None and memory.where(kept).place == "table"


def test_the_memory_needs_numpy_and_msgspec_alone_and_writes_nothing(tmp_path):
    script = (
        "import sys, rsm; memory = rsm.Memory();"
        "memory.observe(rsm.Frame(0, ['table'], [rsm.Detection('mug', 'table')]));"
        "memory.where('mug'), memory.next_look('mug', 1e6), memory.relations();"
        "print(*{'scipy', 'pandas', 'numba'} & {*sys.modules})"
    )
    empty = os.environ | {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    done = subprocess.run([sys.executable, "-B", "-c", script], env=empty, capture_output=True)
    assert (done.returncode, done.stdout.strip(), [*tmp_path.iterdir()]) == (0, b"", [])
