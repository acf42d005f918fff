"""`rsm score` and `rsm export`."""

import json
import shlex
import sys
from datetime import datetime, timedelta

import pytest

from rsm import Memory
from rsm.experiments import benchmark, pairs
from rsm.scoring import Question, Scene, Truth, load_rule, tables
from rsm.scoring.methods import METHODS

HEAD = "object,place,start,end\n"
TRUTH = HEAD + "mug,table,0,50\nmug,shelf,50,100\nmug,table,100,150\nmug,shelf,150,199\n"


@pytest.fixture
def score(rsm_cli, morning, tmp_path, monkeypatch):
    """Scores the morning's log against the text of a truth."""
    monkeypatch.chdir(tmp_path)
    tables.write([Scene("", morning[0], Truth([]), [])], tmp_path)

    def run(truth, *options, log="log.csv", encoding="utf-8"):
        (tmp_path / "truth.csv").write_text(truth, encoding)
        return rsm_cli("score", log, "--truth", "truth.csv", *options)

    return run


def rows_of(finished):
    assert finished.status == 0, finished.err
    return {row.pop("method"): row for row in json.loads(finished.out)}


@pytest.fixture
def only(monkeypatch):
    """Leaves out all methods but one, for a test that needs no more."""
    return lambda name: monkeypatch.setattr("rsm.cli.score.METHODS", {name: METHODS[name]})


def figures(finished):
    return {x: (row["questions"], row["accuracy"]) for x, row in rows_of(finished).items()}


def test_an_exported_pair_gets_the_chapters_figures(rsm_cli, only, results, tmp_path):
    only("memory")
    command = shlex.split(rsm_cli("export", "patrol", tmp_path / "a pair").out)
    scored = rows_of(rsm_cli(*command[1:], "--json"))["memory"]
    marks = results("benchmark", "marks").query("pair == 'patrol' and dropped == 0")
    (chapters,) = marks.query("method == 'memory' and tuning == 'defaults'").to_dict("records")
    for figure in ("questions", "accuracy", "calibration_error", "false_gones", "delay"):
        assert scored[figure] == pytest.approx(chapters[figure], abs=1e-5)
    again = rsm_cli("export", "patrol", tmp_path / "a pair")
    assert again.status == 2 and "exists already" in again.err


def test_questions_of_where_and_scenes_survive_an_export(rsm_cli, morning, tmp_path, monkeypatch):
    frames, facts = morning
    scenes = [
        Scene(name, part, Truth(facts[2 * k :][:2]), [Question(x.time, "mug") for x in part])
        for k, (name, part) in enumerate({"early": frames[:100], "late": frames[100:]}.items())
    ]
    monkeypatch.setitem(pairs.PAIRS, "made_up", ("Made up", lambda: scenes))
    command = shlex.split(rsm_cli("export", "made_up", tmp_path).out)
    scored = rows_of(rsm_cli(*command[1:], "--json"))
    for name in METHODS:
        direct, *_ = benchmark.contest("made_up", {(name, "defaults"): load_rule(name)})
        for figure in ("accuracy", "calibration_error", "false_gones", "changes"):
            assert scored[name][figure] == pytest.approx(direct[figure], abs=1e-6)


def test_a_wrong_truth_gets_a_low_score(score):
    both = TRUTH + "cat,shelf,0,199\n"
    wrong = both.replace("table", "x").replace("shelf", "table").replace("x", "shelf")
    right, low = (rows_of(score(truth, "--json"))["memory"] for truth in (both, wrong))
    assert right["accuracy"] > 0.8 and low["accuracy"] < 0.3
    assert low["calibration_error"] > 0.5 > 2 * right["calibration_error"]


def test_the_table_and_the_picture(score, tmp_path):
    out = score(TRUTH, "--draw", "marks.svg").out.splitlines()
    assert out[0] == "550 questions and 6 changes."
    assert [line.split()[0] for line in out[2:]] == list(METHODS)
    assert "mean_score" in (tmp_path / "marks.svg").read_text()


@pytest.mark.parametrize(
    ("truth", "encoding"),
    [
        ("My truth\n\n" + TRUTH.replace(",", ";").upper(), "utf-16"),
        (TRUTH.replace(HEAD, "Label,Location,From,To\n").replace("mug", " Mug"), "utf-8-sig"),
        (TRUTH.replace(",0,", ",,").replace(",199", ",") + "cat,Nowhere,0,400\n", "utf-8"),
        (HEAD + "".join(TRUTH.splitlines(True)[:0:-1]), "utf-8"),
    ],
)
def test_a_truth_is_read_however_it_was_saved(score, only, truth, encoding):
    only("misses")
    assert figures(score(truth, "--json", encoding=encoding)) == figures(score(TRUTH, "--json"))


def test_a_truth_may_have_dates_if_the_log_has_a_start(score, only, morning):
    only("misses")

    def dated(form):
        start = datetime(2025, 3, 17, 8)
        times = [[start + timedelta(seconds=t) for t in (x.start, x.end)] for x in morning[1]]
        rows = zip(morning[1], times, strict=True)
        return HEAD + "".join(f"mug,{x.place},{a:{form}},{b:{form}}\n" for x, (a, b) in rows)

    start = ("--start", "2025-03-17T08:00", "--json")
    assert figures(score(dated("%d/%m/%Y %X"), *start)) == figures(score(TRUTH, *start))
    assert "covers none of the log" in score(dated("%F %X")).err
    assert "give --zone" in score(dated("%FT%X+01:00"), *start).err


REFUSED = {
    "row 2: it ends at 10, before its start at 50": HEAD + "mug,table,50,10\n",
    "row 6: it overlaps row 2": TRUTH + "mug,table,40,45\n",
    "from 5000 s to 6000 s, and the log runs from 0 s": HEAD + "mug,table,5000,6000\n",
    "it has 'cup', and the log 'cat', 'mug'": HEAD + "cup,table,0,50\n",
    "row 2: the time 'soon'": HEAD + "mug,table,soon,50\n",
    "row 2: it names no object": HEAD + ",table,0,50\n",
    "no row has an object": HEAD,
    "no column 'end'": "object,place,start\nmug,table,0\n",
}
DOUBTED = {
    "row 6: the log never has the object 'mugg'; is 'mug' meant?": TRUTH + "mugg,table,0,9\n",
    "row 6: the log never has the place 'garden'": TRUTH + "cat,garden,0,9\n",
    "rows 2 and 6 overlap, so there are two or more of 'mug'": TRUTH + "mug,shelf,10,20\n",
    "row 6: outside the log": TRUTH + "cat,shelf,3600,3700\n",
    "nothing anywhere for most of the log": HEAD + "mug,table,0,50\n",
    "never has 'cat', so those reports count as false": TRUTH,
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_truth_is_refused_in_one_line(score, cause):
    status, out, err = score(REFUSED[cause])
    assert (status, out) == (2, "") and cause in err.splitlines()[-1] and "truth.csv" in err


@pytest.mark.parametrize("doubt", DOUBTED)
def test_a_doubtful_truth_is_named(score, only, doubt):
    only("misses")
    status, _, err = score(DOUBTED[doubt], "--json")
    assert status == 0 and doubt in err


def test_tuning_reports_on_the_rest_and_track_takes_its_file(score, rsm_cli, tmp_path):
    """The ghost is thinned: no setting dismisses one that scores 0.55 in nine frames of ten."""
    lines = (tmp_path / "log.csv").read_text().splitlines()
    cats = [line for line in lines if ",cat," in line]
    (tmp_path / "log.csv").write_text("\n".join(x for x in lines if x not in cats[::2]) + "\n")
    rows = rows_of(score(TRUTH, "--tune", "tuned.json", "--json"))
    assert rows["memory"]["questions"] == 300
    assert rows["memory"]["accuracy"] > max(0.9, rows["memory_untuned"]["accuracy"])
    assert rsm_cli("track", "log.csv", "--memory", "m.json", "--settings", "tuned.json").status == 0
    settings = Memory.load(tmp_path / "m.json").rule.settings
    assert rows["memory"]["settings"].items() <= vars(settings).items()


def test_too_little_data_to_tune_on_is_refused(score, tmp_path):
    short = score(TRUTH, "--tune", "tuned.json", "--until", "60")
    one_sided = score(HEAD + "mug,table,150,199\n", "--tune", "tuned.json")
    for refused in (short, one_sided):
        assert refused.status == 2 and "too little data to tune on" in refused.err
    assert not (tmp_path / "tuned.json").exists()
    assert "would be overwritten" in score(TRUTH, "--tune", "truth.csv").err


def test_a_rule_in_the_working_folder_is_scored_beside_ours(score, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "my_rule.py").write_text("from rsm.verification.counting import Misses as Rule")
    rows = rows_of(score(TRUTH, "--rule", "my_rule:Rule", "--json"))
    assert rows["my_rule:Rule"] == rows["misses"]
    assert "cannot import" in score(TRUTH, "--rule", "nobody:Rule").err
