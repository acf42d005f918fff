"""A print never passes, however the photos are spoiled, and the report says how to retake them."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from rsm.errors import InputError
from rsm.experiments.photos import pairs_of, scene
from rsm.outcome import check_pair, verify_parallax, verify_spatial_task
from rsm.outcome.evening import even
from rsm.outcome.photos import Pair, load_photo
from rsm.outcome.twoview import check_region, find_object
from rsm.world.staging import SPOILINGS, benchmark_scene, spoil

DOTS, WOOD = 1000, 1001  # seeds


def case(name):
    return sorted((Path(__file__).parent / "photos").glob(f"photo_{name}_[01].*"))


def reports(stage, spoilings):
    return {how: check_region(pair, find_object(pair)) for how, pair in pairs_of(stage, spoilings)}


def test_a_shaken_photo_of_a_print_is_not_raised():
    assert check_pair(*case("blur7_page")).verdict == "FLAT"
    assert verify_parallax(*case("blur7_page"), "center").verdict != "PASS"


def test_a_print_nudged_across_the_cameras_motion_is_off_the_epipolar_line(rsm_cli):
    status, out, _ = rsm_cli("twoview", *case("nudge_page"), "--json", "--allow-flat-top")
    report = json.loads(out)
    assert (status, report["verdict"], report["cause"]) == (3, "detect-fail", "off-line")
    assert "epipolar" in report["reason"] and "Retake" in report["reason"]
    assert verify_parallax(*case("nudge_page"), "center").verdict == "ABSTAIN"


def test_an_object_that_was_removed_does_not_pass(rsm_cli):
    first, second = case("removed_solid")
    status, out, _ = rsm_cli("verify", first, "--task", "center", "--second", second, "--json")
    assert status == 3 and "gone" in json.loads(out)["failure_modes"]


def test_depth_cannot_pass_an_object_that_the_second_photo_has_lost():
    stage = scene(WOOD, "solid")
    evidence = {"depth": stage.depth(), "intrinsics": stage.viewer.intrinsics}
    assert verify_spatial_task(stage.photo(0), "center", **evidence).verdict == "PASS"
    bare = spoil(stage, "removed", 1)[1]
    assert verify_parallax(stage.photo(0), bare, "center", **evidence).verdict == "ABSTAIN"


@pytest.mark.parametrize("seed", [DOTS, WOOD])
def test_no_spoiling_raises_a_print(seed):
    spoilings = [(kind, levels[len(levels) // 2]) for kind, levels in SPOILINGS.items()]
    found = reports(scene(seed, "print"), spoilings)
    assert found["none", 0].verdict == found["shake", 7].verdict == "FLAT"
    assert (found["slid", 5].cause, found["removed", 1].cause) == ("flat-top", "gone")
    for report in found.values():
        assert report.verdict == "FLAT" or (report.cause and "Retake" in report.reason)


@pytest.mark.parametrize(
    ("seed", "spoiling"), [(81026, ("defocus", 5)), (81034, ("shake", 15)), (81004, ("shake", 9))]
)
def test_blur_that_two_dots_cannot_even_out_is_not_taken_for_relief(seed, spoiling):
    stage = scene(seed, "print")
    view, pixels = spoil(stage, *spoiling)
    report = check_pair(*(pixels if v == view else stage.photo(v) for v in (0, 1)))
    assert report.verdict == "FLAT" or report.cause == "blurred"


def test_a_print_pushed_towards_a_tilted_camera_has_no_relief():
    stage = scene(82047, "print")
    assert check_pair(stage.photo(0), spoil(stage, "moved", 20)[1]).verdict == "detect-fail"


@pytest.mark.parametrize("seed", [DOTS, WOOD])
def test_a_solid_survives_three_pixels_of_blur(seed):
    found = reports(scene(seed, "solid"), [("shake", 3), ("defocus", 3)])
    assert {report.verdict for report in found.values()} == {"RAISED"}


def test_a_print_on_a_box_passes_only_if_flat_tops_are_allowed(rsm_cli, tmp_path):
    files = [tmp_path / f"{view}.png" for view in (0, 1)]
    for view, file in enumerate(files):
        Image.fromarray(scene(DOTS, "boxed").photo(view)).save(file)
    status, out, _ = rsm_cli("twoview", *files)
    assert status == 3 and "print on a box" in out and "--allow-flat-top" in out
    assert rsm_cli("twoview", *files, "--allow-flat-top").status == 0


def test_evening_gives_the_sharper_photo_the_others_blur_and_brightness():
    sharp = scene(WOOD, "solid").photo(0)
    noise = np.random.default_rng(0).normal(0, 1, sharp.shape)
    poor = (0.6 * cv2.GaussianBlur(sharp, (0, 0), 2) + noise).astype(np.uint8)
    left, right, blur = even(Pair(*map(load_photo, (sharp, poor))), np.eye(3), sharp[..., 0] >= 0)
    assert blur == pytest.approx(2, abs=0.4)
    assert np.abs(left.grey.astype(float) - right.grey).mean() < 2


def test_spoiling_repeats_and_names_its_kinds():
    stage = scene(DOTS, "print")
    assert np.array_equal(spoil(stage, "shake", 7)[1], spoil(stage, "shake", 7)[1])
    with pytest.raises(InputError, match="shake"):
        spoil(stage, "shaek", 7)


@pytest.mark.parametrize("kind", ["transparent", "depth_dropout"])
def test_depth_holes_coded_65535_are_missing(kind):
    stage = benchmark_scene(0, kind)
    millimetres = (1000 * stage.depth()).astype(np.uint16)
    zeros, coded = (
        verify_spatial_task(stage.photo(0), stage.task, depth=depth, depth_scale=1000)
        for depth in (millimetres, np.where(millimetres, millimetres, np.uint16(65535)))
    )
    assert coded == zeros and coded.verdict == "ABSTAIN"


def test_an_object_far_from_its_target_is_a_confident_fail():
    stage = scene(DOTS, "solid")
    report = verify_spatial_task(stage.photo(0), "center", target=(5, 5))
    assert report.placement.error_cm > 15
    assert report.verdict == "FAIL" and report.confidence > 0.99
