"""MuJoCo and the models themselves, against the committed bank."""

import json

import cv2
import numpy as np
import pytest
from PIL import Image

from rsm.errors import Unavailable
from rsm.experiments.rooms import live, renders
from rsm.experiments.rooms.bank import DETR, Bank
from rsm.experiments.rooms.robot import Robot, Staged, spots
from rsm.playground.showcase import Showcase
from rsm.world.rooms.design import DESIGN, KINDS, Thing
from rsm.world.rooms.plan import SURFACES

# Builds of Mesa differ in a pixel's last bits, and a doubtful reading is sensitive to those.
CLEAR, SCORE, PIXELS = 0.8, 0.1, 3


@pytest.fixture(scope="module")
def scene():
    try:
        return live.scene()
    except Unavailable as error:
        pytest.skip(str(error))


def test_each_live_kind_of_look_gives_the_readings_of_the_bank(scene):
    """Each clear reading of either is in the other, to within 0.1 in score and 3 pixels."""
    house = {"coffee table": Staged(DESIGN.layouts("tuning")[3], 0)}
    detector = live.pretrained(DETR)
    afresh = live.Live(detector, live.usual_kinds(detector))
    afresh.terms = Bank().terms  # measuring them takes a minute
    robots = [Robot.standing(x, house, spots(DESIGN, "coffee table")[3]) for x in (afresh, Bank())]
    for kind in KINDS:
        fresh, recorded = (robot.look_with(kind) for robot in robots)
        assert (fresh.places, fresh.position) == (recorded.places, recorded.position)
        assert any(seen.score >= CLEAR for seen in recorded.detections), kind
        for one, other in ((fresh, recorded), (recorded, fresh)):
            for seen in (seen for seen in one.detections if seen.score >= CLEAR):
                assert any(
                    twin.label == seen.label
                    and twin.score == pytest.approx(seen.score, abs=SCORE)
                    and twin.box == pytest.approx(seen.box, abs=PIXELS)
                    for twin in other.detections
                ), (kind, seen)


def test_two_mugs_that_trade_places_are_told_apart_in_plain_words(scene, rsm_cli, root, tmp_path):
    def picture(red_end):
        """The scan is of a red mug, so the other is a second render with red and blue swapped."""
        red, blue = ([*renders.mug_at(side), *renders.STILL] for side in (red_end, -red_end))
        other, bare = scene.draw(blue, renders.CAMERA), scene.draw(renders.STILL, renders.CAMERA)
        mug = (other != bare).any(axis=2, keepdims=True)
        return np.where(mug, other[..., ::-1], scene.draw(red, renders.CAMERA))

    video, log, home = (tmp_path / name for name in ("mugs.mp4", "mugs.csv", "home.json"))
    renders.write_video(video, [picture(-1)] * 4 + [picture(1)] * 4, fps=0.5)
    assert rsm_cli("detect", video, "--things", "keys,red mug,blue mug", "--out", log).status == 0
    places = root / "examples" / "mug.json"
    assert rsm_cli("track", log, "--places", places, "--memory", home).status == 0

    def place(*question):
        return json.loads(rsm_cli("where", *question, "--memory", home, "--json").out)["place"]

    assert place("where is my red mug?") == place("the blue cup", "--at", 4) == "right end"
    assert place("where is my blue mug?") == place("red mug", "--at", 4) == "left end"
    assert "'blue mug' or 'red mug'?" in rsm_cli("where", "mug", "--memory", home).err
    assert [log.read_text().count(x) for x in ("keys", "red mug")] == [0, 8]  # and not the apple


@pytest.mark.parametrize("name", SURFACES)
def test_a_ball_rests_on_each_surface_at_its_true_size(scene, name):
    surface, radius = SURFACES[name], 0.064  # the small football is 128 mm across
    camera = surface.camera(surface.spots[3])
    ball = Thing("mini_soccer_ball", surface.middle, 0)
    rows, columns = (scene.draw([ball], camera) != scene.draw([], camera)).any(axis=2).nonzero()
    right, up, _ = camera.axes.T * radius
    centre = np.add(surface.middle, (0, 0, radius))
    expected = camera.pixels([centre - right + up, centre + right - up]).ravel()
    assert (columns.min(), rows.min(), columns.max(), rows.max()) == pytest.approx(expected, abs=3)


def test_the_showcase_has_the_pictures_and_the_looks_of_the_bank(scene, root):
    room = Showcase.read(folder := root / "book" / "results" / "rooms" / "inputs")
    for spot in spots(DESIGN, room.place):
        stop = room.stops[spot.number]
        for shake, look in enumerate(stop.looks["ordinary"]):
            picture = live.photograph(*renders.STAGED, spot.number, shake)[1]
            assert np.abs(picture.astype(int) - Image.open(folder / look.picture)).mean() < 5
        assert stop.looks == {x: tuple(renders.looks_from(Bank(), spot, x)) for x in KINDS}
    bin_as_cup = room.look(1, "ordinary", time=0, number=1)
    assert "cup" in [x.label for x in bin_as_cup.frame.detections] and not any(bin_as_cup.right)


def test_the_example_film_can_be_made_again(scene, root, tmp_path):
    video, places = renders.write_film(tmp_path / "mug.mp4")
    assert places.read_text() == (root / "examples" / "mug.json").read_text()
    new, old = (cv2.VideoCapture(str(f)).read()[1] for f in (video, root / "examples" / "mug.mp4"))
    assert cv2.absdiff(new, old).mean() < 3
