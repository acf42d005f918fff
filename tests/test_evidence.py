import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsm.evidence import entropy, information_gain, is_settled, normalize, posterior

CHANCES = st.fixed_dictionaries(dict.fromkeys("abc", st.floats(0.01, 0.99)))


@given(CHANCES, CHANCES, CHANCES)
def test_the_order_of_evidence_does_not_matter(weights, first, second):
    prior = normalize(weights)
    forwards = posterior(posterior(prior, first), second)
    assert forwards == pytest.approx(posterior(posterior(prior, second), first))
    assert sum(forwards.values()) == pytest.approx(1)


@given(CHANCES, CHANCES)
def test_information_is_the_same_from_the_outcomes_side(weights, yes):
    prior = normalize(weights)
    chance = sum(prior[h] * yes[h] for h in prior)
    noise = sum(prior[h] * entropy([yes[h], 1 - yes[h]]) for h in prior)
    gain = information_gain(prior, [yes, {h: 1 - p for h, p in yes.items()}])
    assert gain == pytest.approx(entropy([chance, 1 - chance]) - noise, abs=1e-9)


def test_stopping_and_impossible_evidence():
    assert is_settled({"a": 0.95, "b": 0.05}, 0.95) and not is_settled({"a": 0.9, "b": 0.1}, 0.95)
    with pytest.raises(ValueError, match="positive"):
        posterior({"a": 1.0}, {"a": 0.0})
