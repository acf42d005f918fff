"""Readers: what they make of good and useless sources, and the models behind them."""

import json
from dataclasses import replace

import numpy as np
import pytest

from rsm import InputError
from rsm.investigation import Clue, Study, make_reader, read_clues
from rsm.investigation import reader as readers
from rsm.investigation.reader import MPNET, CalibratedReader, by_examples, by_names
from rsm.models import Embedder

CLUES = read_clues()
CLASS = {c.text: (*CLUES.profiles, "").index(c.profile) for c in CLUES.calibration + CLUES.test}
HALFWAY = 0.625  # from chance to perfect, among four profiles
SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def source(signal, seed):
    """Unit noise, and `signal` more for the right class."""
    noise = np.random.default_rng(seed).normal(size=(len(CLASS), 5))
    rows = dict(zip(CLASS, noise + signal * np.eye(5)[[*CLASS.values()]], strict=True))
    return lambda texts: np.array([rows[text] for text in texts])


def test_a_useless_source_counts_for_little():
    reader = CalibratedReader(CLUES, {"good": source(2, 0), "useless": source(0, 1)})
    good, useless = reader.weights
    assert useless < 0.1 * good and reader.accuracy >= HALFWAY


def test_the_fitted_likelihoods_are_calibrated():
    readers = [CalibratedReader(CLUES, {"good": source(2, seed)}) for seed in range(10)]
    read = np.array([[reader(c.text) for c in CLUES.test] for reader in readers])
    right = read.argmax(2) == [CLASS[clue.text] for clue in CLUES.test]
    assert read.max(2).mean() == pytest.approx(right.mean(), abs=0.03)


def test_a_calibration_clue_is_scored_as_if_left_out():
    def features(texts):  # noise, with enough dimensions to learn every clue by heart
        return np.array([np.random.default_rng([*t.encode()]).normal(size=300) for t in texts]) / 17

    assert CalibratedReader(CLUES, {"rote": by_examples(CLUES, features)}).accuracy < HALFWAY


def test_with_no_labels_it_plays_the_same_whatever_they_are():
    shuffled = replace(CLUES, calibration=tuple(Clue(c.text, "Student") for c in CLUES.calibration))
    a, b = (CalibratedReader(c, {"good": source(2, 0)}, labels=False) for c in (CLUES, shuffled))
    assert (a(CLUES.test[0].text) == b(CLUES.test[0].text)).all()
    assert (a.confusion == b.confusion).all()
    study = Study(reader=a, labels=False)
    assert {(c.profile, c.kind) for c in study._known.calibration} == {("", "")}
    assert sum(episode.score()["success"] for episode in study.episodes(range(20))) >= 17


def test_the_command_warns_when_the_reader_has_learned_little(rsm_cli):
    done = rsm_cli("investigate", "--reader", "bag-of-words", "--episodes", 4, "--json")
    assert "learned little" in done.err and json.loads(done.out)["episodes"] == 4
    assert rsm_cli("investigate", "--reader", "bag-of-words", "--no-labels").status == 2


def test_names_scored_side_by_side_get_the_chances_that_they_would_alone(tmp_path, monkeypatch):
    import torch

    monkeypatch.setenv("RSM_CACHE", str(tmp_path))
    monkeypatch.setattr(readers, "precision", lambda: "float32")
    texts, endings = ["A stethoscope.", "A big tractor."], [" a nurse", " an organic farmer"]
    scores = readers.completion(texts, ["Nurse", "Organic farmer"], SMALL)
    tokenizer, net = readers._load(SMALL, readers.version_of(SMALL), "AutoModelForCausalLM")
    for (row, column), score in np.ndenumerate(scores):
        start = tokenizer(f"{texts[row]} {readers.LEAD_IN}").input_ids
        ending = tokenizer(endings[column]).input_ids
        with torch.no_grad():
            logs = net(torch.tensor([start + ending])).logits[0, len(start) - 1 :].log_softmax(1)
        assert score == pytest.approx(float(logs[range(len(ending)), ending].sum()), abs=1e-2)
    assert scores[0, 0] - scores[0, 1] > scores[1, 0] - scores[1, 1]
    monkeypatch.setattr(readers, "_load", None)  # the cache must now be enough
    assert (readers.completion(texts, ["Nurse", "Organic farmer"], SMALL) == scores).all()


def test_the_real_embedding_model_tells_a_nurse_from_a_farmer():
    source = by_names(["Nurse", "Farmer"], Embedder(MPNET).embed)
    assert source(["A stethoscope.", "A big tractor."]).argmax(1).tolist() == [0, 1]


def test_the_real_entailment_model_tells_a_nurse_from_a_farmer():
    scores = readers.entailment(["A stethoscope.", "A big tractor."], ["Nurse", "Farmer"])
    assert scores.argmax(1).tolist() == [0, 1]


def test_a_folder_that_holds_no_model_is_named(tmp_path):
    with pytest.raises(InputError, match=r"cannot be loaded.*hf download"):
        make_reader(CLUES, f"language={tmp_path}")
