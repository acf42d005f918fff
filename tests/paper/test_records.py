import numpy as np
import pandas as pd
import pytest

from rsm.paper import Chapter, Estimate, records
from rsm.paper.records import Record, fingerprint, rounded

HOLDERS = [float, lambda x: {"rate": [x]}, np.atleast_1d, lambda x: pd.DataFrame({"rate": [x]})]


@pytest.mark.parametrize("held", [*HOLDERS, lambda x: Estimate(x, 0, 1)])
def test_a_hash_tells_near_parameters_apart_unless_they_are_rounded(held):
    assert fingerprint(held(0.001)) != fingerprint(held(0.0014))
    assert fingerprint(rounded(held(0.001))) == fingerprint(rounded(held(0.0014)))
    assert fingerprint(held(0.0)) == fingerprint(held(-0.0))


@pytest.mark.parametrize(("mode", "answer"), [("", 42), ("none", 41)])
def test_a_record_can_stand_in_for_what_every_run_computes(tmp_path, monkeypatch, mode, answer):
    old, new = ({"t": pd.DataFrame({"answer": [number]})} for number in (41, 42))
    folder = tmp_path / "book" / "results" / "tiny" / records.RECORDED
    records.write(folder, "slow", Record("a command", fingerprint([]), ["t"], 0, {}), old)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(records.MODE, mode)
    tables = Chapter("tiny", {}).record("slow", lambda: new, [], "a step", always=True)
    assert tables["t"].answer.item() == answer


def test_a_number_is_offered_to_the_prose_only_if_its_claim_holds(monkeypatch):
    shown = []
    monkeypatch.setattr("rsm.paper.chapter.display", lambda data, **_: shown.append(data))
    chapter = Chapter("tiny", {})
    chapter.claim(True, share=np.float64(0.25), undefined=float("nan"))
    chapter.claim(False, lead=0.1)
    assert [data["text/plain"] for data in shown] == ["share = 0.25"]
