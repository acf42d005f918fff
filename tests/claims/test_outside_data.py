"""What the prose of Part II says, checked against the committed results."""

import pytest


def test_real_misses_come_in_bursts(results):
    lag = results("detector_bursts", "clustering").set_index("misses").autocorrelation
    assert lag["published, 0.9"] < 0.05
    assert lag["real detector"] == pytest.approx(lag["bursty, 0.9"], abs=0.06)


def test_the_default_memory_on_video(results):
    rows = results("detector_bursts", "recorded_defaults").query("video == 'all four'")
    assert (rows["falsely gone"] <= 0.05 * rows.targets).all()
    assert rows["median delay (s)"].max() <= 15 and rows["worst delay (s)"].max() <= 30


def test_the_timeout_loses_only_at_the_shortest_delay(results):
    chosen = results("detector_bursts", "recorded_chosen").set_index("limit (s)")
    errors = chosen.map(lambda cell: int(cell.split()[0]))
    lead = errors.timeout - errors.memory
    assert lead[0.25] > 2 and lead[1] < -2 and lead.drop([0.25, 1]).abs().max() <= 2


def test_the_memory_on_routines(results):
    scores = results("routines", "recorded/homer_scores")
    accuracy = scores.pivot_table("accuracy", ["every", "home"], "method")
    assert accuracy.memory[10].min() >= 0.97
    assert 0.945 < accuracy.memory[60, "B"] < 0.95 <= accuracy.memory[60, "A"]
    assert scores.query("method == 'memory'").ece.max() <= 0.03
    assert (accuracy.memory - accuracy["hourly filter"]).abs().max() < 0.02
    assert (accuracy.idxmax(axis=1).isin(["memory", "hourly filter"])).all()


def test_a_frames_cost_does_not_grow_with_the_memory(results):
    costs = results("scaling", "recorded/large_costs").query("series == 'objects'")
    assert costs.frame_ms.max() < 2 * costs.frame_ms.min()
