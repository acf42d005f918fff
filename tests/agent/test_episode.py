import gc
import math
from dataclasses import replace
from itertools import combinations
from types import FunctionType, ModuleType

import pytest

from rsm import InputError
from rsm.agent import Body, Episodes
from rsm.perception import BlindSpots, Bursty, Independent, ViewCone
from rsm.verification import POLICIES, Adaptive, Answer, Budget, Look
from rsm.world import SCENARIOS, FloorPlan, House, Item, Scenario

MOVED = SCENARIOS["moved"]


@pytest.fixture(scope="module")
def episodes():
    return Episodes(0)


@pytest.mark.parametrize("name", POLICIES)
def test_the_same_seed_gives_the_same_episode(episodes, name):
    first, again = (
        e.run(POLICIES[name], MOVED, ViewCone(Bursty(0.6), 5)) for e in (episodes, Episodes(0))
    )
    assert first == again


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize("name", ["verify", "always_vote", "adaptive"])
def test_a_clean_sensor_gives_the_right_answer(episodes, name, scenario):
    outcome = episodes.run(POLICIES[name], SCENARIOS[scenario], ViewCone())
    assert outcome.success and outcome.memory_correct


@pytest.mark.parametrize(("wait", "looks"), [(0, 20), (49, 4)])
def test_the_budget_is_enforced(episodes, wait, looks):
    def greedy(memory, task):
        while (yield Look(wait)):
            pass
        return Answer(None, 1)

    outcome = episodes.run(greedy, MOVED, ViewCone())
    assert (outcome.reobservations, outcome.waited) == (looks, looks * wait)


def endless(memory, task):
    while True:
        yield Look()


@pytest.mark.parametrize(
    ("policy", "message"), [(endless, "must answer"), (lambda memory, task: "table", "must yield")]
)
def test_a_broken_policy_is_told_why(episodes, policy, message):
    with pytest.raises(InputError, match=message):
        episodes.run(policy, MOVED, ViewCone())


def reachable(*roots):
    """Every object that can be reached through attributes, containers and closures."""
    seen, unread = {}, list(roots)
    while unread:
        if id(thing := unread.pop()) not in seen and not isinstance(thing, type | ModuleType):
            seen[id(thing)] = thing
            is_function = isinstance(thing, FunctionType)
            unread += (thing.__closure__ or ()) if is_function else gc.get_referents(thing)
    return seen.values()


def test_nothing_that_a_policy_is_given_leads_to_the_simulator(episodes):
    truth, given = (House, FloorPlan, Item, Scenario, Body, ViewCone, Episodes, Bursty), []

    def spy(memory, task):
        given.extend([memory, task, (yield Look(new_viewpoint=True))])
        return Answer(None, 1)

    episodes.run(spy, MOVED, ViewCone(Bursty(0.9)))
    assert not [thing for thing in reachable(*given) if isinstance(thing, truth)]
    assert any(isinstance(thing, truth) for thing in reachable(lambda: episodes))


def test_the_agent_walks_to_remembered_coordinates():
    episodes = Episodes(0)
    memory = episodes.explored()
    assert episodes.run(Adaptive(), MOVED, ViewCone()).success
    memory.places["counter"] = memory.places["counter"]._replace(position=(15, 1))
    outcome = episodes.run(lambda memory, task: Answer("counter", 1), MOVED, ViewCone())
    assert outcome.memory_correct and not outcome.success


def test_adaptive_says_uncertain_when_it_cannot_see():
    sensors = [ViewCone(Independent(0.9), seed) for seed in range(10)]
    outcomes = [Episodes(i).run(Adaptive(sure=0.999999), MOVED, x) for i, x in enumerate(sensors)]
    assert any(outcome.uncertain for outcome in outcomes)
    assert all(outcome.uncertain == (outcome.probability < 0.9) for outcome in outcomes)
    assert all(outcome.reobservations <= 20 and outcome.seconds <= 200 for outcome in outcomes)


def test_adaptive_steps_out_of_a_blind_spot(episodes):
    def right(policy):
        sensors = (ViewCone(BlindSpots(0.3), seed) for seed in range(40))
        return sum(episodes.run(policy, MOVED, sensor).memory_correct for sensor in sensors)

    assert right(Adaptive()) >= 38 > 32 >= right(Adaptive(moves=False))


@pytest.mark.parametrize("apart", [0, 1.5, 3])
def test_a_new_viewpoint_is_apart_from_all_earlier_ones_and_where_the_map_said(episodes, apart):
    spots, foretold = [], []

    def roaming(memory, task):
        look = Look(places=("table",), new_viewpoint=True, apart=apart)
        spots.append(task.frame.position)
        for _ in range(3):
            foretold.append(task.spot_of(look))
            spots.append((yield look).position)
        assert task.spot_of(replace(look, apart=50)) is None
        return Answer(None, 1)

    outcome = episodes.run(roaming, MOVED, ViewCone())
    assert spots == [(3, 5), *foretold]
    assert min(math.dist(a, b) for a, b in combinations(spots, 2)) >= max(1, apart)
    assert outcome.seconds == outcome.steps + 3


def test_the_price():
    assert Budget().cost(looks=3, seconds=10, wrong=1) == 3 + 2 + 200
