"""Recording a bank, and what happens when something that it needs is missing."""

import json
import os
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest

from rsm import extras
from rsm.errors import InputError, Unavailable
from rsm.experiments.rooms import bank, live, verify
from rsm.experiments.rooms.bank import COMMITTED, DENSE, Bank
from rsm.verification import Adaptive, Answer, Look
from rsm.world.rooms.design import DESIGN, KINDS, PARTS, Design, Draw

FIRST, SECOND = DESIGN.layouts("tuning")[:2]
SMALL = Design((0, 3), 2, Draw("tuning", 0, 2), Draw("other", 9, 1))


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(DENSE, tmp_path / "bank")


@pytest.fixture
def blank(monkeypatch):
    """A small design, and pictures whose side is twice their scale."""

    class Blank:
        def draw(self, things, camera, scale):
            return np.zeros((2 * scale, 2 * scale, 3), np.uint8)

    monkeypatch.setattr(live, "scene", Blank)
    monkeypatch.setattr(bank, "DESIGN", SMALL)


def test_the_committed_bank_is_whole_fresh_and_small():
    recorded = Bank()
    cameras = {
        recorded.view(layout, *key, kind).camera
        for part in PARTS
        for layout in DESIGN.layouts(part)
        for kind in KINDS
        for key in DESIGN.keys(kind)
    }
    assert len(cameras) == 72 * 3 * 6 * 2  # every other kind shares an ordinary look's pose
    assert sum(file.stat().st_size for file in COMMITTED.rglob("*")) < 10e6
    assert len(sent := pickle.dumps(recorded)) < 1000
    assert pickle.loads(sent).view(FIRST, 0, 0, 0) == recorded.view(FIRST, 0, 0, 2)


def test_a_bank_of_the_release_runs_with_ordinary_looks_and_names_them():
    def closer(memory, task):
        assert not task.cameras
        yield Look(camera="closer")
        return Answer(None, 1)

    episode = verify.draw_episode(Bank(DENSE), "tuning", 0)
    run = episode.run(Adaptive())
    assert run["computing"] == run["reobservations"]
    with pytest.raises(InputError, match=r"kind of look 'closer'.*ordinary"):
        episode.run(closer)
    with pytest.raises(InputError, match=r"ordinary, closer, opinion, owl"):
        Bank().view(FIRST, 0, 0, 0, "x-ray")


def test_an_interrupted_bank_resumes_with_ones_own_detector(tmp_path, blank):
    calls = []

    def detector(picture):
        calls.append(picture)
        if len(calls) == 15:
            raise KeyboardInterrupt
        return [("cup", np.array([1, 2, 3, 4]), np.float32(0.5)), ("cat", (1, 2, 3, 4), 0.1)]

    with pytest.raises(KeyboardInterrupt):
        bank.record(tmp_path, "mine", detector)
    with pytest.raises(InputError, match="unfinished"):
        Bank(tmp_path).view(SECOND, 0, 0, 0)
    with pytest.raises(InputError, match="is of mine, not"):
        bank.record(tmp_path)
    finished = bank.record(tmp_path, "mine", detector)
    assert len(calls) == 15 + 2 * 12  # the first layout's twelve looks were kept
    assert finished.view(*SMALL.layouts("reporting"), 2, 3, 1).boxes == (
        ("cup", (1, 2, 3, 4), 0.5),
    )
    assert finished.view(FIRST, 1, 3, 0).camera == Bank().view(FIRST, 1, 3, 0).camera


def test_a_kind_of_ones_own_joins_a_bank(tmp_path, blank):
    def doubter(picture):
        return [("cat", (230, 190, 250, 200), 0.1), ("cat", (0, 0, 9, 9), 0.1)]

    kinds = {
        "zoom": live.Kind(lambda picture: [("cup", (0, 0, len(picture), 3), 0.9)], scale=3),
        "trust": live.Kind(lambda _, boxes: [x._replace(score=1) for x in boxes], opinion=True),
    }
    bank.record(tmp_path, "mine", doubter)
    grown = bank.record(tmp_path, "mine", doubter, kinds)
    seen = {kind: grown.view(FIRST, 0, 3, 0, kind).boxes for kind in grown.terms}
    assert seen == {
        "ordinary": (),
        "zoom": (("cup", (0, 0, 2, 1), 0.9),),
        "trust": (("cat", (230, 190, 250, 200), 1),),  # the one that stands on the surface
    }
    with pytest.raises(InputError, match="name a kind"):
        bank.record(tmp_path, "mine", doubter, {"../up": kinds["zoom"]})


def test_a_bank_from_other_inputs_is_stale(copy, monkeypatch, rsm_cli):
    assert rsm_cli("rooms", "record", copy).status == 0
    monkeypatch.setattr(live, "NOISE", 9.0)
    status, _, err = rsm_cli("rooms", "record", copy)
    assert status == 2 and "stale" in err and err.count("\n") == 1


@pytest.mark.parametrize("spoil", [lambda data: data[:99], lambda data: data[:20] + data[:19:-1]])
def test_a_damaged_file_is_named(copy, spoil):
    file = copy / f"{FIRST.name}.json.gz"
    file.write_bytes(spoil(file.read_bytes()))
    with pytest.raises(InputError, match=f"{FIRST.name}.json.gz is damaged"):
        Bank(copy).view(FIRST, 0, 0, 0)


def test_a_folder_that_is_no_bank(tmp_path):
    with pytest.raises(InputError, match="is not a bank"):
        Bank(tmp_path)
    (tmp_path / "bank.json").write_text(json.dumps({"detector": 1}))
    with pytest.raises(InputError, match="damaged"):
        Bank(tmp_path)


def test_a_missing_extra_says_what_to_install(tmp_path, monkeypatch, rsm_cli):
    monkeypatch.setattr(extras, "find_spec", lambda name: name != "mujoco")
    status, _, err = rsm_cli("rooms", "record", tmp_path)
    assert status == 2 and "[rooms]" in err and err.count("\n") == 1


def test_missing_assets_say_what_to_set(tmp_path, monkeypatch):
    def offline(*_, **__):
        raise OSError

    monkeypatch.setenv("RSM_DATA", str(tmp_path))
    monkeypatch.setattr("pooch.retrieve", offline)
    with pytest.raises(Unavailable, match="set RSM_DATA to a folder that holds rooms/"):
        live.scene.__wrapped__()


@pytest.mark.parametrize("backend", ["disable", "nonsense"])
def test_no_way_to_render_says_what_to_install(backend):
    code = "from rsm.world.rooms.scene import Scene; Scene({})"
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | {"MUJOCO_GL": backend},
        capture_output=True,
        text=True,
    )
    assert "Unavailable: MuJoCo cannot draw off screen" in done.stderr.splitlines()[-1]


def test_replaying_a_bank_needs_no_extra():
    hidden = [module for modules in extras.MODULES.values() for module in modules]
    code = f"""import sys; sys.modules.update(dict.fromkeys({hidden}))
from rsm.experiments.rooms import bank, patrol, verify
verify.draw_episode(bank.Bank(), "tuning", seed=1)"""
    subprocess.run([sys.executable, "-c", code], check=True)
