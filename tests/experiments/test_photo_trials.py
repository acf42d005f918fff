"""The trials, baselines and data of the two photo chapters."""

import re
from base64 import b64decode
from collections import Counter

import cv2
import numpy as np
import pandas as pd
import pytest

from rsm.experiments import photos
from rsm.experiments.audits import benchmark_trial, read_depth
from rsm.experiments.game import game
from rsm.experiments.photos import pairs_of, published_check, scene, spoilings_of
from rsm.outcome.twoview import find_object
from rsm.world.staging import SPOILINGS


def test_six_seeds_give_every_severity_on_both_tables():
    met = Counter((seed % 2, *how) for seed in range(7, 13) for how in spoilings_of(seed))
    levels = [(kind, level) for kind, some in SPOILINGS.items() for level in some]
    assert set(met) == {(table, *how) for table in (0, 1) for how in levels}


@pytest.mark.parametrize(("form", "verdict"), [("solid", "RAISED"), ("print", "FLAT")])
def test_the_published_rule_works_on_its_own_rig(form, verdict):
    _, pair = next(pairs_of(scene(1004, form)))
    assert published_check(pair, find_object(pair)) == verdict


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        ("Real.", "RAISED"),
        ("REAL, and not a print", "RAISED"),
        ("A flat print.", "FLAT"),
        ("It is not real: it is printed.", "FLAT"),
        ("Real or print.", "detect-fail"),
        ("Really hard to say.", "detect-fail"),
        (photos.CAPTIONS[0], "RAISED"),
        (photos.CAPTIONS[1], "FLAT"),
    ],
)
def test_a_judges_answer_is_read(answer, verdict):
    assert photos.verdict_of(answer) == verdict


def test_a_hosted_judge_is_asked_once_and_quoted(mock_server, monkeypatch):
    monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", mock_server.address)
    monkeypatch.setenv("GEMINI_API_KEY", "test-key")
    mock_server.replies.append((200, {"candidates": [{"content": {"parts": [{"text": "Real"}]}}]}))
    _, pair = next(pairs_of(scene(1004, "print")))
    assert photos.reply("gemini/any", pair, find_object(pair))["answer"] == "Real"
    ((path, _, body),) = mock_server.requests
    assert "/any:" in path and body["contents"][0]["parts"][1]["text"] == photos.QUESTION


def test_in_one_scene_of_each_class_only_the_test_for_a_flat_top_ends_the_false_passes():
    runs = pd.DataFrame(benchmark_trial(1000))
    fooled = runs[runs.false_pass].groupby("method")["class"].agg(set)
    assert fooled["rgb_alone"] == {"flat_decoy", "print_on_box"}
    assert fooled["published_both"] == fooled["ours_flat_top"] == {"print_on_box"}
    assert "ours" not in fooled and not runs.query("method == 'ours'").false_fail.any()
    lost = runs.query("method == 'published_depth' and false_fail")["class"]
    assert set(lost) == {"transparent", "depth_dropout"}


def test_depth_is_read_in_metres_from_either_format(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENCV_IO_ENABLE_OPENEXR", "1")
    cv2.imwrite(str(tmp_path / "d.exr"), np.full((4, 6, 3), 0.5, np.float32))
    cv2.imwrite(str(tmp_path / "d.png"), np.full((4, 6), 500, np.uint16))
    for name in ("d.exr", "d.png"):
        assert np.array_equal(read_depth(tmp_path / name), np.full((4, 6), 0.5))


def test_only_converted_depth_skips_the_checksum_of_its_download(root):
    files = pd.read_csv(root / "book/results/outcomes/inputs/files.csv")
    assert ((files.form == "converted") == files.path.str.endswith(".exr")).all()


@pytest.fixture(scope="module")
def markup():
    return game([1004, 1005])


def test_the_first_photo_of_a_print_gives_nothing_away(markup):
    files = (np.frombuffer(b64decode(x), np.uint8) for x in re.findall('base64,(.*?)"', markup))
    real, real_aside, flat, flat_aside, *_ = (
        cv2.imdecode(file, cv2.IMREAD_COLOR) for file in files
    )
    middle = np.s_[160:200, 160:200]
    assert np.abs(real[middle].mean((0, 1)) - flat[middle].mean((0, 1))).max() < 1.5
    assert cv2.absdiff(real_aside, flat_aside).mean() > 2 * cv2.absdiff(real, flat).mean()


def test_the_game_blinks_keeps_the_score_and_survives_double_taps(browser, markup):
    page = browser.new_page()
    page.set_content(markup)
    photo, status = page.locator("img:visible"), page.get_by_role("status")
    real, _, blink, onward = page.get_by_role("button").all()
    first = photo.get_attribute("src")
    blink.click()
    assert photo.get_attribute("src") != first
    truth = photo.locator("..").get_attribute("data-truth")
    real.dblclick()
    said = status.inner_text()
    assert f"it is {truth}. Our check says: {truth}" in said
    assert said.endswith(f"score: {int(truth == 'real')} of 1.")
    onward.dblclick()
    page.keyboard.press("Enter")
    assert status.inner_text().startswith("Scene 2 of 2") and photo.count() == 1


def test_the_game_varies_its_order_and_its_answers(browser, markup):
    page = browser.new_page()
    page.evaluate("let seed = 1; Math.random = () => (seed = seed * 16807 % 2147483647) / 2 ** 31")
    page.set_content(markup)
    openings = page.evaluate("""() => Array.from({length: 60}, () => {
        for (const button of ["real", "next", "real", "next"])
            document.querySelector(`[name=${button}]`).click();
        const photo = document.querySelector("img:not([hidden])");
        return photo.parentNode.dataset.truth + photo.src;
    })""")
    assert len(set(openings)) == 4
