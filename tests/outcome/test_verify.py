"""`rsm verify`: tasks, depth, placement, and the explanation from a mock of Gemini."""

import base64
import json
from functools import cache
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from rsm.outcome import verify_spatial_task
from rsm.outcome.gemini import ask
from rsm.outcome.placement import measure_placement
from rsm.world.staging import benchmark_scene, placement_scene


def table(*spots, radius=18):
    """A picture and a height map of red discs at fractions of the frame."""
    heights = np.zeros((300, 400), np.float32)
    for x, y in spots:
        cv2.circle(heights, (round(400 * x), round(300 * y)), radius, 5, cv2.FILLED)
    noise = np.random.default_rng(0).normal(0, 1, heights.shape)
    image = np.where(heights[..., None], (200, 40, 40), 190) + 2 * noise[..., None]
    return image.astype(np.uint8), heights + 0.1 * noise


GRID = [(x, y) for x in (0.15, 0.5, 0.85) for y in (0.15, 0.5, 0.85)]


@pytest.mark.parametrize(
    ("task", "spots", "faults", "direction"),
    [
        ("bottom_left", [(0.2, 0.8)], (), None),
        ("Bottom-Left", [(0.8, 0.8)], ("wrong_place",), "left"),
        ("top_right", [(0.2, 0.8)], ("wrong_place",), "up-right"),
        ("top_left", [(0.25, 0.5)], ("leakage",), "up"),
        ("bottom_right", [], ("empty",), None),
        ("center", [(0.5, 0.5)], (), None),
        ("consolidate", [(0.45, 0.5), (0.55, 0.5)], (), None),
        ("consolidate", [(0.3, 0.35), (0.7, 0.65)], ("scattered",), None),
        ("spread", GRID, (), None),
        ("spread", GRID[:3], ("clumped",), None),
        ("clear_region", [], (), None),
        ("clear_region", [(0.5, 0.5)], ("not_clear",), None),
    ],
)
def test_each_task(task, spots, faults, direction):
    image, heights = table(*spots)
    report = verify_spatial_task(image, task, depth=heights)
    assert (report.failure_modes, report.direction) == (faults, direction)
    assert report.verdict == ("FAIL" if faults else "PASS")


def test_a_region_is_the_field_of_the_task():
    image, heights = table((0.25, 0.25), (0.8, 0.8))
    for task, roi in (("center", (0, 0, 200, 150)), ("clear_region", (200, 0, 200, 150))):
        assert verify_spatial_task(image, task, roi=roi, depth=heights).verdict == "PASS"


@pytest.mark.parametrize(
    ("mode", "occupancy"),
    [("none", 0.75), ("auto", 1), ("largest_component", 1), ("depth_plane", 0)],
)
def test_isolation(mode, occupancy):
    (printed, _), (small, heights) = table((0.25, 0.25), radius=36), table((0.8, 0.8), radius=20)
    image = np.hstack([printed[:, :200], small[:, 200:]])
    report = verify_spatial_task(image, "top_left", depth=heights, isolate=mode)
    assert report.occupancy == pytest.approx(occupancy, abs=0.02)
    assert report.verdict != "PASS"


def test_a_thing_at_the_frames_edge_is_not_overlooked():
    image, heights = table((0, 1), radius=110)
    verdicts = [
        verify_spatial_task(image, t, depth=heights).verdict
        for t in ("clear_region", "bottom_left")
    ]
    assert verdicts == ["FAIL", "PASS"]


def test_an_object_in_front_of_a_wall_is_kept():
    image, heights = table((0.5, 0.3), radius=22)
    image[:75], heights[:75] = (90, 110, 160), 30
    assert verify_spatial_task(image, "center", depth=heights).verdict == "PASS"


@pytest.mark.parametrize(
    ("extra", "verdict"),
    [
        ({"grasp": (200, 150), "later": table((0.5, 0.5))[0]}, "PASS"),
        ({"grasp": False}, "CONTESTED"),
        ({"later": table((0.9, 0.5))[0]}, "CONTESTED"),
    ],
)
def test_the_gripper_and_time_have_a_vote(extra, verdict):
    image, heights = table((0.5, 0.5))
    assert verify_spatial_task(image, "center", depth=heights, **extra).verdict == verdict


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A scene of a class, and a folder with its photos and its depth."""

    @cache
    def save(kind):
        stage, exif, folder = benchmark_scene(0, kind), Image.Exif(), tmp_path_factory.mktemp(kind)
        exif[ExifTags.Base.Artist] = "a private name"
        Image.fromarray(stage.photo(0)).save(folder / "a.jpg", quality=95, exif=exif)
        Image.fromarray(stage.photo(1)).save(folder / "b.png", compress_level=0)
        depth = stage.depth()
        Image.fromarray((5000 * depth).astype(np.uint16)).save(folder / "d.png", compress_level=0)
        np.save(folder / "d.npy", np.where(depth, depth, np.nan))
        return stage, folder

    return save


@pytest.fixture
def verify(saved, rsm_cli):
    def run(kind, *options, second=False, depth="png"):
        stage, folder = saved(kind)
        given = ["--depth", folder / f"d.{depth}", "--depth-scale", {"png": 5000, "npy": 1}[depth]]
        given += ["--intrinsics", ",".join(map(str, stage.viewer.intrinsics))]
        given += ["--parallax", folder / "b.png"] * second
        return rsm_cli("verify", folder / "a.jpg", "--task", stage.task, *given, *options)

    return run


@pytest.mark.parametrize(
    ("kind", "second", "depth", "status", "verdict"),
    [
        ("clean", False, "png", 0, "PASS"),
        ("noisy_depth", False, "npy", 0, "PASS"),
        ("wrong_place", True, "png", 1, "FAIL"),
        ("flat_decoy", True, "png", 3, "CONTESTED"),
        ("transparent", False, "png", 3, "ABSTAIN"),
        ("depth_dropout", False, "npy", 3, "ABSTAIN"),
        ("depth_dropout", True, "png", 0, "PASS"),
    ],
)
def test_camera_depth_of_a_tilted_table(verify, kind, second, depth, status, verdict):
    done = verify(kind, "--json", second=second, depth=depth)
    assert (done.status, json.loads(done.out)["verdict"]) == (status, verdict)


def test_the_report_is_saved_and_drawn(verify, tmp_path):
    report, overlay = tmp_path / "report.json", tmp_path / "overlay.png"
    done = verify("wrong_place", "--quiet", "--json-out", report, "--overlay-out", overlay)
    assert done.out == "" and json.loads(report.read_text())["leakage"] == 1
    assert b"a private name" not in overlay.read_bytes()


@pytest.mark.parametrize(
    ("array", "options", "cause"),
    [
        (np.ones((30, 40)), [], "40×30"),
        (0.5 - table((0.5, 0.5))[1] / 100, [], "--depth-scale"),
        (1 + table((0.5, 0.5), radius=170)[1], [], "--table-z"),
        (np.ones((300, 400, 3)), [], "one number a pixel"),
        (np.array([{}]), [], "not a readable .npy"),
        (np.full((300, 400), 500, np.uint16), [], "--depth-scale"),
        (np.full((300, 400), 500, np.uint16), ["--depth-scale", 1], "500 m"),
        (np.ones((300, 400)), ["--depth-scale", 0], "units in a metre"),
        (np.ones((300, 400)), ["--intrinsics", "0,0,200,150"], "focal"),
        (np.ones((300, 400)), ["--task", "centre"], "Did you mean 'center'"),
        (np.ones((300, 400)), ["--grasp", "900,1"], "outside"),
    ],
)
def test_bad_input_gets_one_line(rsm_cli, tmp_path, array, options, cause):
    Image.fromarray(table()[0]).save(image := tmp_path / "a.png")
    np.save(depth := tmp_path / "d.npy", array)
    status, _, err = rsm_cli("verify", image, "--task", "center", "--depth", depth, *options)
    assert (status, err.count("\n")) == (2, 1) and cause in err


@pytest.mark.parametrize("shape", ["can", "mug", "box", "ball"])
def test_placement_on_a_tilted_table(shape):
    stage = placement_scene(1, shape, tilt=30)
    truth = np.subtract(stage.things[0].at, stage.target)
    placed = measure_placement(stage.photo(0), second=stage.photo(1))
    assert placed.offset_cm == pytest.approx(truth, abs=0.3)


def test_a_target_can_fail_a_task_and_needs_the_dots(root, rsm_cli):
    left, right = (root / "examples" / f"{side}.jpg" for side in ("left", "right"))
    command = "verify", left, "--task", "center", "--target"
    assert rsm_cli(*command, "700,500").status == 1
    done = rsm_cli(*command, "538,366", "--second", right, "--json")
    assert done.status == 0
    on_the_mark = json.loads(done.out)["placement"]
    assert on_the_mark["error_cm"] == pytest.approx(0.95, abs=0.2)
    image, heights = table((0.5, 0.5))
    assert verify_spatial_task(image, "center", depth=heights, target=True).verdict == "ABSTAIN"


@pytest.fixture
def gemini(mock_server, monkeypatch):
    monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", mock_server.address)
    monkeypatch.setenv("GEMINI_API_KEY", "test-key")
    mock_server.pauses = []
    monkeypatch.setattr("rsm.outcome.gemini.time", SimpleNamespace(sleep=mock_server.pauses.append))
    return mock_server


def said(text, ending="STOP"):
    parts = [{"text": "thinking", "thought": True}, {"text": text}]
    return 200, {"candidates": [{"content": {"parts": parts}, "finishReason": ending}]}


def refused(code, status, message, *details):
    return code, {"error": {"code": code, "message": message, "status": status, "details": details}}


def over_quota(period):
    violation = {"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}
    details = {"violations": [violation]}, {"retryDelay": "36s"}
    return refused(429, "RESOURCE_EXHAUSTED", "Quota exceeded.", *details)


def test_gemini_explains_and_cannot_overrule(verify, gemini):
    gemini.replies += [refused(503, "UNAVAILABLE", "overloaded"), said("PASS! It is real.")]
    status, out, _ = verify("wrong_place", "--robotics-er", "--json")
    result = json.loads(out)
    assert (status, result["verdict"], result["explanation"]) == (1, "FAIL", "PASS! It is real.")
    path, headers, body = gemini.requests[-1]
    assert path == "/v1beta/models/gemini-robotics-er-2-preview:generateContent"
    assert headers["x-goog-api-key"] == "test-key"
    picture = base64.b64decode(body["contents"][0]["parts"][0]["inlineData"]["data"])
    assert picture.startswith(b"\xff\xd8") and b"a private name" not in picture


@pytest.mark.parametrize(
    ("reply", "cause", "tries"),
    [
        (refused(400, "INVALID_ARGUMENT", "API key not valid."), "API key not valid", 1),
        (refused(429, "RESOURCE_EXHAUSTED", "Quota exceeded."), "429", 5),
        (over_quota("Day"), "429", 1),
        ((200, {"promptFeedback": {"blockReason": "SAFETY"}}), "SAFETY", 1),
        ((200, {"candidates": [{"finishReason": "MAX_TOKENS"}]}), "MAX_TOKENS", 1),
        ((200, []), "no answer", 1),
    ],
)
def test_the_verdict_stands_when_gemini_fails(verify, gemini, reply, cause, tries):
    gemini.replies.append(reply)
    status, out, err = verify("clean", "--robotics-er")
    assert status == 0 and out.startswith("PASS") and cause in err
    assert len(gemini.requests) == tries


def test_nothing_is_sent_without_both_the_flag_and_the_key(verify, gemini, monkeypatch):
    assert verify("clean").status == 0
    monkeypatch.delenv("GEMINI_API_KEY")
    status, _, err = verify("clean", "--robotics-er")
    assert status == 2 and "GEMINI_API_KEY" in err and not gemini.requests


def test_gemini_outwaits_a_quota_per_minute(gemini, capsys):
    gemini.replies += [over_quota("Minute"), said("Fine.")]
    assert ask("Well?", table()[0]) == "Fine."
    assert gemini.pauses == [36] and "36 s" in capsys.readouterr().err
    gemini.pauses.clear()
    gemini.replies[:] = [refused(429, "RESOURCE_EXHAUSTED", "No delay named.")] * 4 + [
        said("Fine.")
    ]
    assert ask("Well?", table()[0]) == "Fine." and sum(gemini.pauses) > 60


def test_a_gemini_model_may_have_the_name_that_the_service_lists(gemini):
    gemini.replies.append(said("Fine."))
    ask("Well?", table()[0], "models/gemini-2.5-flash")
    assert gemini.requests[0][0] == "/v1beta/models/gemini-2.5-flash:generateContent"


@pytest.mark.parametrize("ending", ["SAFETY", "MAX_TOKENS", "RECITATION"])
def test_a_reply_that_gemini_cut_short_says_so(gemini, ending):
    gemini.replies.append(said("The mug is", ending))
    assert ask("Well?", table()[0]) == f"The mug is [Gemini cut this reply short: {ending}]"
