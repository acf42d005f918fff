"""The two-view check on renders, and photos as phones save them."""

import json
import struct
import zlib
from dataclasses import replace
from itertools import cycle

import numpy as np
import pytest
from PIL import ExifTags, Image

from rsm.outcome import check_pair
from rsm.outcome.photos import load_mask, load_photo
from rsm.world.staging import single_object, turned


def photos(stage):
    return stage.photo(0), stage.photo(1)


@pytest.fixture(scope="module")
def pair():
    return photos(single_object(0, "solid", width=640))


@pytest.fixture
def files(pair, tmp_path):
    paths = tmp_path / "Küche 左.png", tmp_path / "Küche 右.png"
    for pixels, path in zip(pair, paths, strict=True):
        Image.fromarray(pixels).save(path, compress_level=0)
    return paths


@pytest.mark.parametrize("wood", [False, True], ids=["dots", "texture"])
@pytest.mark.parametrize(
    ("form", "verdict"),
    [("solid", "RAISED"), ("cutout", "FLAT"), ("page", "FLAT"), (None, "no-object")],
)
def test_it_finds_the_object_and_judges_it(form, verdict, wood):
    report = check_pair(*photos(single_object(1, form, wood=wood, width=640)))
    assert (report.verdict, report.plane) == (verdict, "texture" if wood else "dots")
    if form:
        assert (report.parallax > report.detectable) == (verdict == "RAISED")
        gap = np.hypot(*np.subtract(report.object_shift, report.plane_shift))
        assert report.parallax == pytest.approx(gap, abs=0.02)


def test_the_parallax_is_that_of_the_objects_top():
    stage = single_object(2, "solid", wood=True)
    thing, eye = replace(stage.things[0], shape="can", pattern=0.5), stage.viewer
    stage = replace(stage, things=(thing,))
    top = np.array([*thing.at, thing.height])
    behind = eye.position + (top - eye.position) * eye.position[2] / (eye.position[2] - top[2])
    expected = np.hypot(*(stage.second.project(top) - stage.second.project(behind)))
    assert check_pair(*photos(stage)).parallax == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("wood", [False, True], ids=["dots", "texture"])
@pytest.mark.parametrize("change", ["none", "turned", "zoomed", "object moved"])
def test_without_a_baseline_it_says_how_to_retake(change, wood):
    stage = single_object(1, "solid", wood=wood, width=640)
    eye, (thing,) = stage.viewer, stage.things
    cameras = {
        "turned": turned(eye, np.array([2, -6, 3])),
        "zoomed": replace(eye, focal=1.1 * eye.focal),
    }
    later = replace(stage, second=cameras.get(change, eye))
    if change == "object moved":
        moved = replace(thing, at=(thing.at[0] + 1, thing.at[1]))
        later = replace(later, things=(moved,))
    report = check_pair(stage.photo(0), later.photo(1))
    assert report.verdict == "detect-fail" and "10 cm sideways" in report.reason


def test_the_same_input_gives_the_same_report(pair):
    assert check_pair(*pair) == check_pair(*pair)


def test_a_mask_or_a_region_may_name_the_object(pair):
    x, y, w, h = roi = check_pair(*pair).roi
    mask = np.zeros(pair[0].shape[:2], bool)
    mask[y : y + h, x : x + w] = True
    assert check_pair(*pair, mask=mask) == check_pair(*pair, roi)
    assert check_pair(*pair, roi).verdict == "RAISED"


@pytest.mark.parametrize("mode", ["1", "L", "RGB", "RGBA"])
def test_a_mask_file_is_read_however_it_was_saved(pair, tmp_path, mode):
    mask = np.zeros(pair[0].shape[:2], bool)
    mask[100:200, 300:420] = True
    picture = Image.fromarray(mask).convert(mode)
    if mode == "RGBA":  # a dark cut-out on a clear ground
        picture = Image.new("RGBA", picture.size, "black")
        picture.putalpha(Image.fromarray(mask))
    picture.save(path := tmp_path / "mask.png")
    assert np.array_equal(load_mask(path, load_photo(pair[0])), mask)


def private(orientation=1):
    exif = Image.Exif()
    exif.update({ExifTags.Base.Orientation: orientation, ExifTags.Base.Artist: "a private name"})
    return exif


SAVES = {
    "rotated.jpg": lambda im, to: im.rotate(90, expand=True).save(to, exif=private(6), quality=92),
    "upside down.jpg": lambda im, to: im.rotate(180).save(to, quality=92),
    "phone.heic": lambda im, to: im.save(to, quality=90, enc_params={"preset": "ultrafast"}),
    "grey.png": lambda im, to: im.convert("L").save(to),
    "alpha.png": lambda im, to: im.convert("RGBA").save(to),
    "larger.webp": lambda im, to: im.resize((1600, 1200)).save(to, quality=92, method=0),
    "48 megapixels.jpg": lambda im, to: im.resize((8000, 6000), Image.Resampling.BILINEAR).save(to),
}


@pytest.mark.parametrize(("name", "order"), list(zip(SAVES, cycle([1, -1]), strict=False)))
def test_photos_work_as_they_come_in_either_order(pair, files, tmp_path, rsm_cli, name, order):
    SAVES[name](Image.fromarray(pair[0]), path := tmp_path / name)
    status, out, _ = rsm_cli("twoview", *(path, files[1])[::order], "--json")
    assert (status, json.loads(out)["verdict"]) == (0, "RAISED")


def test_an_overlay_carries_no_metadata(pair, files, tmp_path, rsm_cli):
    SAVES["rotated.jpg"](Image.fromarray(pair[0]), photo := tmp_path / "photo.jpg")
    assert b"a private name" in photo.read_bytes()
    rsm_cli("twoview", photo, files[1], "--overlay-out", overlay := tmp_path / "out.jpg")
    assert b"a private name" not in overlay.read_bytes()
    assert Image.open(overlay).width == 640 and not Image.open(overlay).getexif()


def claiming(side, png):
    """A PNG whose header claims another size, so that decoding it would fail."""
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda png: png[:5000], "truncated"),
        (lambda png: b"", "not a readable image"),
        (lambda png: claiming(11_000, png), "110 megapixels"),
        (lambda png: claiming(90_000, png), "110 megapixels"),
    ],
)
def test_a_bad_image_is_named_with_the_cause(files, rsm_cli, damage, cause):
    files[1].write_bytes(damage(files[1].read_bytes()))
    status, _, err = rsm_cli("twoview", *files)
    assert (status, err.count("\n")) == (2, 1) and cause in err and files[1].name in err


@pytest.mark.parametrize(
    ("roi", "cause"),
    [
        ("600,0,90,90", "outside"),
        ("1,2,3", "x,y,w,h"),
        ("9,9,0,50", "positive"),
        ("nan,0,9,9", "x,y"),
    ],
)
def test_a_bad_region_is_refused(files, rsm_cli, roi, cause):
    status, _, err = rsm_cli("twoview", *files, "--roi", roi)
    assert status == 2 and cause in err


def test_an_output_never_overwrites_a_photo(files, rsm_cli):
    before = files[0].read_bytes()
    assert rsm_cli("twoview", *files, "--overlay-out", files[0]).status == 2
    assert files[0].read_bytes() == before


@pytest.mark.parametrize(("name", "cause"), [("no/out.png", "folder"), ("out.txt", "end in .png")])
def test_a_bad_output_is_refused_before_any_work(tmp_path, rsm_cli, name, cause):
    status, _, err = rsm_cli("twoview", "absent.jpg", "absent.jpg", "--overlay", tmp_path / name)
    assert (status, err.count("\n")) == (2, 1) and cause in err
