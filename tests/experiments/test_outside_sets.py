"""The loaders and scorers of the outside sets, on small made-up files in their formats."""

import hashlib
import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from rsm import InputError, Memory
from rsm.experiments import benchmark, bursts, data, homer, routines
from rsm.experiments.workloads import stock
from rsm.paper.stats import over_scenes
from rsm.perception import Independent
from rsm.scoring import Fact, Scene, Truth, marks, replay
from rsm.scoring.scenes import scene_of_log
from rsm.verification.counting import Misses, Share, Timeout


def test_either_form_of_an_excerpt_is_read_and_no_other(tmp_path, monkeypatch):
    monkeypatch.setenv("RSM_DATA", str(tmp_path))
    part, whole = (hashlib.sha256(content).hexdigest() for content in (b"part", b"whole"))
    row = {"sha256": whole, "excerpt": part, "repository": "", "commit": "", "path": ""}
    monkeypatch.setattr(data, "FILES", pd.DataFrame([row | {"file": "rows.csv"}]))
    for content in (b"part", b"whole"):
        (tmp_path / "rows.csv").write_bytes(content)
        assert data.outside("rows.csv").read_bytes() == content
    (tmp_path / "rows.csv").write_bytes(b"other")
    with pytest.raises(InputError, match="checksum"):
        data.outside("rows.csv")


def test_an_interval_counts_scenes_and_not_questions():
    assert over_scenes([1000, 0], [1000, 1000]) == (0.5, 0, 1)


def test_the_made_up_cat_leaves_the_spoon_alone():
    def spoons(*ghost):
        frames = benchmark.made_up(0, *ghost)
        return [(x.time, d.score) for x in frames for d in x.detections if d.label == "spoon"]

    assert spoons(0.3, 1) == spoons(0.9, 8) != []


def test_a_larger_share_drops_the_same_detections_and_more():
    frames = benchmark.made_up(0, 0.5, 8)
    scenes = [Scene("", frames, Truth([]), [])]
    whole, most, few = (
        {(x.time, d) for x in benchmark.thinned(scenes, share)[0].frames for d in x.detections}
        for share in (0, 0.25, 0.75)
    )
    assert whole > most > few and len(few) / len(whole) == pytest.approx(0.25, abs=0.1)


def test_a_lead_is_the_mean_over_pairs_however_many_questions_each_has():
    rows = [
        (pair, method, "", "one scene", questions, right)
        for pair, questions, rights in [("small", 10, (9, 6)), ("large", 1000, (500, 600))]
        for method, right in zip(["ours", "rule"], rights, strict=True)
    ]
    scenes = pd.DataFrame(rows, columns=["pair", "method", "tuning", "scene", "questions", "right"])
    ours, rule = (scenes[scenes.method == name].set_index("pair") for name in ("ours", "rule"))
    assert benchmark.lead(scenes, ours, rule).mean == pytest.approx((0.3 - 0.1) / 2)


def test_a_rule_that_is_tuned_on_the_others_never_sees_its_own_pair(morning, monkeypatch):
    frames, facts = morning
    truths = {"ghost": facts, "real": [*facts, Fact("cat", "shelf", 0, 200)]}
    sets = {name: [scene_of_log(frames, Truth(truth))] for name, truth in truths.items()}
    monkeypatch.setattr(benchmark.pairs, "PAIRS", sets)
    monkeypatch.setattr(benchmark, "load", sets.get)
    settings = pd.DataFrame(benchmark.tuned_settings("misses", ["ghost"]))
    rules = benchmark.entries(settings, "ghost")
    others, hindsight = rules["misses", "others"], rules["misses", "hindsight"]
    assert others().least_score < 0.55 < hindsight().least_score
    whole, scene = benchmark.contest("ghost", {("misses", "hindsight"): hindsight})
    assert whole["accuracy"] == scene["right"] / scene["questions"] > 0.9


@pytest.fixture(scope="module")
def office():
    """Nine days at the desk from nine to five, with a minute in five other rooms."""
    day = [None] * 540 + ["desk"] * 475 + list("abcde") + [None] * 420
    return day * 9


def test_the_looks_at_witham_follow_the_protocol(office):
    scene = routines.office_patrol(office, 0)
    frames = scene.frames
    chances = [f for f in frames if office[round(f.time / 60)] in f.places]
    assert {len(frame.places) for frame in frames} == {2}
    assert sum(len(f.detections) for f in frames) == sum(len(f.detections) for f in chances)
    assert np.mean([bool(f.detections) for f in chances]) == pytest.approx(0.7, abs=0.1)
    answers = pd.DataFrame(replay([scene], lambda: Timeout(1)).replies)
    minutes = (answers.time / 60).astype(int)
    assert set(minutes % 20) == {5} and (minutes >= routines.FIRST_TESTED).sum() == 2 * 72
    assert list(answers.right) == [office[minute] is None for minute in minutes]


def test_the_hourly_filter_learns_that_someone_is_usually_outside(office):
    hourly = routines.HourlyFilter(["person"], [None, "desk", *"abcde"], 1, 3)
    tested = routines.office_patrol(office, 0).between(after=60 * routines.FIRST_TESTED)
    assert marks(replay([tested], hourly.copy, timed=False))["accuracy"] > 0.85


def test_only_the_baselines_that_know_the_hour_foresee_an_outing():
    rows = pd.DataFrame(routines.in_home(routines.made_up(30, 0), 60, 0, {})).set_index("method")
    assert rows.away["usual place"] == 0
    assert rows.away[["time of day", "FreMEn", "hourly filter"]].min() > 0.4


def test_a_home_is_marked_only_in_the_last_ten_days():
    asked = []

    class Listener(Share):
        def instances(self, label, at):
            asked.append(at / 86_400)
            return []

    list(routines.in_home(routines.made_up(21, 0), 1440, 0, {"listener": Listener}))
    assert len(asked) == 3 * 100 and min(asked) > 11  # one in 11 of 1,090 snapshots


def test_a_clone_of_homer_is_converted_and_checked(tmp_path, monkeypatch):
    """The mug is on a plate, which goes from the table to the floor of the kitchen."""
    torch = pytest.importorskip("torch")
    nodes = {
        "node_classes": ["home", "kitchen", "table", "plate", "mug"],
        "node_ids": [0, 1, 7, 8, 9],
        "node_categories": [homer.HOME, homer.ROOM, "Furniture", homer.OBJECT, homer.OBJECT],
    }
    edges = torch.eye(5)[torch.tensor([[0, 0, 1, 2, 3], [0, 0, 1, 1, 3]])]
    monkeypatch.setattr(homer, "DAYS", ["0.pt"])
    arguments = [str(tmp_path), str(tmp_path / "csv")]
    assert "is missing" in CliRunner().invoke(homer.main, arguments).output
    (native := tmp_path / "HouseholdA" / "processed_seqLM_coarse").mkdir(parents=True)
    (native / "common_data.json").write_text(json.dumps(nodes))
    torch.save({"times": torch.tensor([360, 370]), "edges": edges}, native / "0.pt")
    assert "home A differs" in CliRunner().invoke(homer.main, arguments).output
    tables = (pd.read_csv(tmp_path / "csv" / x) for x in ("household_A.csv", "places.csv"))
    home = homer.Household.from_changes(*tables)
    assert list(home.at.mug) == ["table_7"] + ["kitchen"] * 108
    assert home.rooms == {"kitchen": "kitchen", "table_7": "kitchen"}


def test_boxes_are_matched_one_to_one():
    truth = np.array([[1, 1, 0, 0, 10, 10], [1, 2, 2, 0, 10, 10], [2, 1, 0, 0, 10, 10]], float)
    found = np.array([[1, 0, 0, 0, 10, 10, 0.9], [2, 0, 0, 0, 10, 10, 0.4]])
    assert [list(x.dropna()) for _, x in bursts.match(truth, found).items()] == [[0.9, 0], [0]]


def test_following_a_rule_agrees_with_counting_its_gaps():
    video = bursts.simulated(Independent(0.5), 0, targets=8, frames=40)
    rows = pd.DataFrame(bursts.contest(video, 30, {"five": lambda: Misses(5)}))
    followed, counted = (
        sorted(rows.query(which)[["false", "dropped", "delay"]].itertuples(index=False))
        for which in ("method == 'five'", "method == 'timeout' and setting == 0.17")
    )
    assert followed == counted and 0 < sum(row.false for row in counted) < 8


def test_a_target_that_was_never_believed_is_not_dropped():
    video = pd.DataFrame([0, 0, 0, 0.9, 0.9, 0])  # the share reaches 1/4, 2/5 and 1/3
    (row,) = bursts.follow(video, 1, Memory(Share()))
    assert row == {"false": True, "dropped": False, "delay": 1}


@pytest.mark.parametrize("places", [2, 100])
def test_the_warehouse_is_learned(places):
    assert stock(100, places, frames=40).right() == 1
