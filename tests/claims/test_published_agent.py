"""What Part V says of the published agent, checked against the committed results."""

import pytest

from rsm.investigation import read_clues
from rsm.paper import wilson


@pytest.fixture(scope="module")
def runs(results):
    return results("investigation", "published_runs").set_index("agent")


@pytest.fixture(scope="module")
def traces(results):
    return results("investigation", "published_traces")


def test_the_model_wins_more_often_than_a_guess(runs):
    won = runs.success["The published agent"]
    assert len(won) >= 24 and won.mean() >= 0.5
    assert wilson(won.sum(), len(won)).low > 0.25


def test_it_played_in_alfworld_too(traces):
    assert set(traces.alfworld) == {False, True}


def test_every_agent_played_the_same_inhabitants(runs):
    assert runs.groupby("agent").inhabitant.agg(tuple).nunique() == 1


def test_the_model_fails_by_being_wrong_and_ours_by_not_deciding(runs):
    decided = runs[~runs.success].groupby("agent").decided.mean()
    assert decided["The published agent"] > 0.5 > decided["Ours, no labels"]
    steps = runs.groupby("agent").steps.mean()
    assert steps["Ours, no labels"] > steps["The published agent"]


def test_it_usually_leaps_to_a_verdict_on_its_first_suspect(traces):
    first = traces[traces.effect != "none"].groupby(["seed", "alfworld"]).first()
    assert (first[list(read_clues().profiles)].max(axis=1) >= 0.8).mean() > 0.75


def test_a_short_history_brings_loops_and_no_setting_is_clearly_best(results):
    settings = results("investigation", "published_settings").set_index("setting")
    assert settings.repeats["a history of 2 steps"] > 3 * settings.repeats["the original's best"]
    assert settings.success_low.max() < settings.success.min()


def test_the_repeats_come_from_a_few_long_loops(results):
    runs = results("investigation", "published_varied").query("setting == 'a history of 2 steps'")
    assert runs.repeats.nlargest(len(runs) // 3).sum() > 0.9 * runs.repeats.sum()
    assert runs.steps.median() <= 4
