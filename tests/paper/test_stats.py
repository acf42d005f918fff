import numpy as np
import pandas as pd
import pytest

from rsm.paper import calibration_error, paired, reliability, wilson


def test_wilson_matches_its_formula():
    centre, half = (8 + 1.96**2 / 2), 1.96 * (8 * 0.2 + 1.96**2 / 4) ** 0.5
    expected = [(centre + sign * half) / (10 + 1.96**2) for sign in (-1, 1)]
    assert wilson(8, 10)[1:] == pytest.approx(expected, abs=1e-4)


def test_pairing_removes_what_the_seeds_share():
    rows = [(seed, name, seed + lead) for seed in range(9) for name, lead in (("a", 0.5), ("b", 0))]
    runs = pd.DataFrame(rows, columns=["seed", "policy", "score"])
    assert paired(runs, "score", "a", "b") == pytest.approx((0.5, 0.5, 0.5))


@pytest.mark.parametrize("boast", [0, 0.2])
def test_the_calibration_error_is_the_overconfidence(boast):
    rng = np.random.default_rng(0)
    stated = rng.uniform(0.5, 1, 20_000)
    bins = reliability(stated, rng.random(len(stated)) < stated - boast)
    assert calibration_error(bins) == pytest.approx(boast, abs=0.01)
