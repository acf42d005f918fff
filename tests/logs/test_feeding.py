"""Feeding a memory again and again, with corrections, zones, regions and a camera that moves."""

import json
import math
from pathlib import Path

import pytest

from rsm import Memory
from rsm.logs import Options, read_log, read_regions

HEADER = "time,place,object,score\n"


@pytest.fixture(autouse=True)
def among_the_samples(monkeypatch):
    monkeypatch.chdir(Path(__file__).with_name("feeding"))


def mug(times, place="table", other="shelf"):
    return "".join(f"{t},{place},mug,0.{80 + t % 13}\n{t},{other},,\n" for t in times)


@pytest.mark.usefixtures("forgetful")
@pytest.mark.parametrize("length", [5, 40, 400])
def test_a_new_recording_whose_clock_starts_again(fed, refused, write, places_of, length):
    fed(write("long.csv", HEADER + mug(range(200))))
    again = write("next.csv", HEADER + mug(range(1, length), "shelf", "table"))
    assert "--join-restarts" in refused(again)
    assert f"Added {2 * length - 2} rows" in fed(again, "--join-restarts").out
    assert "Added 0 rows" in fed(again).out
    assert length < 10 or places_of("mug") == ["shelf"]


def test_a_short_recording_that_starts_near_the_end_of_the_last(fed, refused, write):
    fed(write("a.csv", HEADER + mug(range(15))))
    assert "--join-restarts" in refused(again := write("b.csv", HEADER + mug(range(9, 15), "sofa")))
    assert "one at a time" in refused(again.with_name("a.csv"), again, "--join-restarts")
    assert "Added 12 rows" in fed(again, "--join-restarts").out


@pytest.mark.usefixtures("forgetful")
@pytest.mark.parametrize("flags", [(), ("--join-restarts",)])
def test_early_rows_added_to_a_long_log(fed, refused, write, flags):
    fed(write("a.csv", HEADER + mug(range(200))))
    longer = write("a.csv", HEADER + "0,shelf,keys,1\n" + mug(range(200)))
    assert "a new memory file" in refused(longer, *flags)


@pytest.mark.usefixtures("forgetful")
def test_exports_that_overlap(fed, refused, write):
    fed(write("a.csv", HEADER + mug(range(200))))
    assert "Added 20 rows" in fed(write("b.csv", HEADER + mug(range(190, 210)))).out
    assert "--since" in refused(wide := write("c.csv", HEADER + mug(range(100, 220))))
    assert "Added 20 rows" in fed(wide, "--since", 209).out


@pytest.mark.usefixtures("forgetful")
def test_a_log_with_the_newest_row_first_and_no_last_line_end(fed, write, home, monkeypatch):
    monkeypatch.setattr("rsm.logs.buffer.MOST_PENDING", 20)
    assert "Added 400" in fed(write("a.csv", HEADER + mug(range(199, -1, -1)).strip())).out
    assert Memory.load(home).history("mug")[0][0].first_seen == 0


def test_a_log_sorted_by_object_is_read(fed, write, places_of):
    rows = "".join(f"{t},table,{label},1\n" for label in ("cup", "mug") for t in range(30))
    assert "30 frames" in fed(write("a.csv", HEADER + rows)).out
    assert places_of("cup") == places_of("mug") == ["table"]


def test_a_correction_never_costs_a_row(fed, rsm_cli, home):
    fed("lag1.csv")
    assert rsm_cli("tell", "mug", "table", "--memory", home).status == 0
    assert "Added 55 rows" in fed("lag2.csv").out
    home.unlink()
    fed("tell.csv")
    assert rsm_cli("tell", "keys", "sofa", "--at", "+1h", "--memory", home).status == 0
    assert "Added 120 rows" in fed("tell2.csv").out


def test_a_forgotten_name_is_nowhere_in_the_file(fed, rsm_cli, write, home):
    fed(log := write("a.csv", HEADER + mug(range(9)) + "9,shelf,diary,1\n10,shelf,diary,1"))
    for command in ("tell", "diary", "table"), ("forget", "diary"):
        assert rsm_cli(*command, "--memory", home).status == 0
    assert "Added 0 rows" in fed(log).out and "diary" not in home.read_text()


def test_a_short_visit_a_year_later(fed, asked):
    assert "Added 126 rows" in fed("sparse.csv").out
    assert asked("mug")["place"] == "shelf"


@pytest.mark.usefixtures("forgetful")
def test_a_zone_is_not_one_offset(fed, asked, write, home):
    fed("dst.csv", "--zone", "Europe/Berlin")
    assert asked("keys", "--at", "2025-03-28T08:30")["place"] == "hall"
    fed(write("next.csv", HEADER + "2025-03-31 12:00,desk,keys,1\n"))
    assert Memory.load(home).time == 1_743_415_200  # the zone is remembered
    home.unlink()
    days = ["2025-03-28T08:30+01:00", "2025-03-31T08:30+02:00"]
    fed(write("a.csv", HEADER + "".join(f"{day},hall,keys,1\n" for day in days)))
    assert asked("keys", "--at", "2025-03-28T08:30")["time"] == 1_743_147_000


def test_a_camera_that_moves(fed, refused, home, places_of):
    assert "--fov and --range" in (cause := refused("patrol.csv", "--places", "map.json"))
    assert "--all-in-view" not in cause
    fed("patrol.csv", "--places", "map.json", "--fov", 70, "--range", 3)
    assert (places_of("mug"), places_of("laptop")) == (["table"], ["desk"])
    look = Memory.load(home).next_look("mug", at=86_400)
    assert look.place == "table" and math.dist(look.spot, (1, 1.5)) < 3


@pytest.mark.parametrize(
    ("pose", "fov", "seen"),
    [
        ((1, 0, math.pi / 2), 70, ("table",)),
        ((1, 0, -math.pi / 2), 70, ()),
        ((1, -3, math.pi / 2), 70, ()),
        ((3, 1.5, math.pi), 70, ("table",)),
        ((3, 1.5, -math.pi), 70, ("table",)),
        ((9, 3, 1), 360, ("desk",)),
    ],
)
def test_what_a_pose_has_in_view(write, pose, fov, seen):
    log = write("a.csv", "time,label,x,y,robot_x,robot_y,robot_yaw\n0,,,,{},{},{}\n".format(*pose))
    options = Options(fov=fov, range=3)
    (frame,) = read_log(log, read_regions("map.json"), options=options).frames()
    assert (frame.places, frame.position) == (seen, pose[:2])


def test_a_box_in_pixels_is_no_measure_on_a_map(fed, write):
    log = write("a.csv", "time,label,x,y,x1,y1,x2,y2\n0,mug,4,1.5,100,100,300,300\n")
    assert json.loads(fed(log, "--places", "map.json", "--json").out)["outside"] == 1


def test_a_yaw_in_degrees(fed, refused, write, home):
    text = "time,label,x,y,robot_x,robot_y,robot_yaw\n0,,,,1,0,90\n"
    flags = "--places", "map.json", "--fov", 70, "--range", 3
    assert "robot_yaw_deg" in refused(write("a.csv", text), *flags)
    fed(write("a.csv", text.replace("yaw", "yaw_deg")), *flags)
    assert [*Memory.load(home).places] == ["table"]


def test_a_box_just_outside_its_region(fed, places_of):
    done = fed("edge.csv", "--places", "edge.json", "--anchor", "bottom", "--all-in-view")
    assert places_of("car") == ["drive"] and not done.err


def test_regions_by_viewpoint(fed, refused, places_of):
    assert "VIEWPOINT=FILE" in refused("ptz.csv", "--places", "front.json", "--all-in-view")
    fed("ptz.csv", "--places", "front=front.json", "--places", "back=back.json", "--all-in-view")
    assert (places_of("car"), places_of("bicycle")) == (["drive"], ["shed"])


def test_boxes_from_a_larger_picture(fed, refused, places_of):
    flags = "--places", "yard_lm.json", "--all-in-view"
    assert "--size" in refused("larger_frame.csv", *flags)
    fed("larger_frame.csv", *flags, "--size", "1920x1080")
    assert places_of("car") == ["drive"]


@pytest.mark.parametrize("box", ["100,100,150,150", "0.1,0.1,0.2,0.2"])
def test_regions_that_are_fractions(fed, write, places_of, box):
    log = write("a.csv", "time,label,x1,y1,x2,y2\n" + "".join(f"{t},mug,{box}\n" for t in range(9)))
    fed(log, "--places", write("a.json", {"left": [[0, 0], [0.5, 1]]}), "--size", "640x480")
    assert places_of("mug") == ["left"]


def test_a_hole_is_no_part_of_its_region(fed, home):
    done = fed("hole.csv", "--places", "hole.json", "--all-in-view", "--json")
    assert json.loads(done.out)["outside"] == 20 and not Memory.load(home).labels()
