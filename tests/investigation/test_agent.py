"""Our agent, its two environments, and batches."""

import json
from dataclasses import replace

import numpy as np
import pytest

from rsm.investigation import Observation, Step, Study, make_reader, read_clues
from rsm.investigation.agent import Investigator
from rsm.investigation.kitchens import House

CLUES = read_clues()
WORDS = ["investigate", "--reader", "bag-of-words"]


class Perfect:
    confusion = np.eye(5)

    def __call__(self, text):
        profile = next(clue.profile for clue in CLUES.test if clue.text == text)
        return np.eye(5)[[*CLUES.profiles, ""].index(profile)]


def test_one_clue_leaves_room_for_a_lie_and_is_not_counted_twice():
    agent, clue = Investigator(CLUES, Perfect()), next(c for c in CLUES.test if c.profile)
    for name in ("mug 1", "mug 2"):
        agent.update(Step(f"examine {name}"), Observation("", (), clue.text))
        assert agent.belief[clue.profile] == pytest.approx(0.9)


def test_it_examines_the_most_telling_kind_first():
    agent = Investigator(CLUES, Perfect())
    here = Observation("", ("examine dishsponge 1", "examine book 1", "go to shelf 1"))
    agent.update(Step("go to desk 1"), here)
    assert agent.choose(here).command == "examine book 1"


@pytest.mark.parametrize("agent", ["ours", "random", "fixed"])
def test_an_episode_keeps_its_limits_and_ends_undecided(agent):
    for episode in Study(agent, reader=Perfect(), threshold=1).episodes(range(4)):
        examined = [s.command for s in episode.steps if s.command.startswith("examine")]
        assert len(set(examined)) == len(examined) == 12
        assert "Nothing happens." not in [step.observation for step in episode.steps]
    cut_short = Study(agent, reader=Perfect(), max_steps=1).episode(0).score()
    assert (cut_short["verdict"], cut_short["success"]) == ("undecided", False)


def test_a_kitchen_is_half_neutral_and_holds_only_test_clues():
    house, found = House(CLUES, "Student", np.random.default_rng(0)), []
    for go in house.reset().commands:
        house.step(go)
        commands = house.step(go.replace("go to", "open")).commands
        found += [house.step(c).clue for c in commands if c.startswith("examine")]
    profiles = {clue.text: clue.profile for clue in CLUES.test}
    assert sorted(profiles[text] for text in found) == [""] * 12 + ["Student"] * 12


def test_a_lower_threshold_can_be_read_off_a_trace():
    study = Study(reader=make_reader(CLUES, "bag-of-words"), threshold=0.99)
    for seed in range(5):
        assert (
            study.episode(seed).stopped_at(0.6).steps
            == replace(study, threshold=0.6).episode(seed).steps
        )


def test_an_interrupted_batch_resumes(rsm_cli, tmp_path):
    traces = tmp_path / "traces.jsonl"
    command = *WORDS, "--episodes", 6, "--json", "--traces", traces
    whole, saved = rsm_cli(*command).out, traces.read_bytes()
    traces.write_bytes(saved[: len(saved) // 2])
    assert (rsm_cli(*command).out, traces.read_bytes()) == (whole, saved)
    assert json.loads(whole)["episodes"] == len(saved.splitlines()) == 6
    other = rsm_cli(*command, "--misleading", 0.5)
    assert other.status == 2 and "misleading" in other.err and traces.read_bytes() == saved


def test_a_file_that_is_not_a_trace_is_left_alone(rsm_cli, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("my notes")
    assert rsm_cli(*WORDS, "--traces", notes).status == 2 and notes.read_text() == "my notes"


def test_one_episode_prints_its_trace(rsm_cli):
    out = rsm_cli(*WORDS, "--seed", 1).out
    assert "> examine " in out and "belief: " in out and "it was Billionaire" in out


def test_an_episode_in_real_alfworld(rsm_cli, tmp_path):
    pytest.importorskip("alfworld")
    episode = Study(reader=Perfect(), alfworld=True, threshold=0.99).episode(0)
    assert episode.score()["success"]
    assert episode.steps[0].observation.startswith("You arrive at countertop 1. On the countertop")
    (game := tmp_path / "game.tw-pddl").write_text("{}")
    assert "pddl_problem" in rsm_cli(*WORDS, "--game", game).err


def test_a_saved_episode_prints_the_same_trace(rsm_cli, tmp_path):
    command = *WORDS, "--traces", tmp_path / "traces.jsonl"
    played = rsm_cli(*command)
    assert "> examine " in played.out and rsm_cli(*command) == played
