from dataclasses import replace

import pytest

from rsm.agent import Episodes, rule_of
from rsm.memory import Bayes
from rsm.perception import BlindSpots, Independent, ViewCone
from rsm.verification import POLICIES, Budget
from rsm.verification.rivals import RIVALS
from rsm.world import SCENARIOS

UNTIL_SURE = ["sequential", "persistence", "log_odds"]
EPISODES = [Episodes(seed) for seed in range(12)]


def outcomes(policy, miss_rate=0.3, episodes=EPISODES):
    return [
        each.run(policy, scenario, ViewCone(Independent(miss_rate), each.seed))
        for each in episodes
        for scenario in SCENARIOS.values()
    ]


@pytest.mark.parametrize("name", ["paused_vote", *UNTIL_SURE])
def test_right_on_a_clean_sensor_and_mostly_on_a_noisy_one(name):
    assert all(outcome.memory_correct for outcome in outcomes(POLICIES[name], 0))
    assert sum(outcome.memory_correct for outcome in outcomes(POLICIES[name])) >= 45


@pytest.mark.parametrize("name", UNTIL_SURE)
def test_certainty_costs_looks(name):
    hasty, careful = (outcomes(replace(POLICIES[name], sure=sure)) for sure in (0.6, 0.98))
    assert sum(o.reobservations for o in hasty) < sum(o.reobservations for o in careful)
    assert all(o.uncertain == (o.probability < 0.98) for o in careful)


@pytest.mark.parametrize("name", UNTIL_SURE)
def test_a_spent_budget_is_reported_as_uncertain(name):
    policy = replace(POLICIES[name], sure=1.0, pause=3)
    for outcome in outcomes(policy, episodes=[Episodes(0, budget=Budget(looks=2))]):
        assert (outcome.uncertain, outcome.reobservations, outcome.waited) == (True, 2, 6)


def test_policies_that_differ_only_in_stopping_share_a_rule():
    policy = POLICIES["log_odds"]
    assert rule_of(policy) is rule_of(replace(policy, sure=0.6))
    assert rule_of(replace(policy, hit=0.61))().hit == 0.61


@pytest.mark.parametrize("name", ["paused_vote", *UNTIL_SURE])
def test_stepping_aside_gets_round_a_blind_spot(name):
    def right(aside):
        policy = type(POLICIES[name])(pause=0, aside=aside)
        sensors = (ViewCone(BlindSpots(0.3), seed) for seed in range(40))
        return sum(EPISODES[0].run(policy, SCENARIOS["moved"], s).memory_correct for s in sensors)

    assert right(1) >= 36 > 32 >= right(0)


@pytest.mark.parametrize("name", RIVALS)
def test_every_value_that_tuning_may_try_makes_a_working_rule(name):
    for knob, values in RIVALS[name].knobs.items():
        assert list(values) == sorted(values)
        for value in values:
            rule = rule_of(replace(POLICIES[name], **{knob: value})) or Bayes
            assert not list(rule().labels())


@pytest.mark.parametrize("name", ["always_vote", "paused_vote", *UNTIL_SURE])
def test_a_report_under_the_least_score_counts_as_a_miss(name):
    deaf = replace(POLICIES[name], least_score=1)
    assert {outcome.answer for outcome in outcomes(deaf, 0, EPISODES[:2])} == {None}
