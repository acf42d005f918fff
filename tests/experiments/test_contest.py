import json
from dataclasses import replace

import pandas as pd
import pytest

from rsm import InputError
from rsm.agent import Episodes
from rsm.experiments.comparison import featured, standings, strongest, verdict, winner
from rsm.experiments.contest import ALL, TUNED, Arena, Contest, contender_list, entered
from rsm.experiments.errands import Errands
from rsm.experiments.lives import GONE, Life
from rsm.experiments.trials import MemoryTrial, Questions
from rsm.memory import Bayes
from rsm.perception import Bursty, Correlated, ViewCone
from rsm.verification import POLICIES, PUBLISHED, AlwaysVote, Budget
from rsm.world import SCENARIOS


class Toy:
    """A world in which only a step cures blind spots, and only a wait of 4 s cures bursts."""

    def __init__(self, seed, sensor):
        self.sensor = sensor

    def run(self, policy, budget):
        wrong = {"blind_spots": policy.aside == 0, "bursty": policy.pause < 4}.get(self.sensor, 0)
        yield {"looks": 0, "seconds": policy.pause + policy.aside, "wrong": wrong}


@pytest.mark.parametrize("name", TUNED)
def test_the_search_pays_for_what_the_sensor_and_the_price_call_for(name):
    rows = Arena(Toy, cases=4, prices=[Budget(error_price=0.1)]).tuned(TUNED.index(name))
    found = {(row["tuned_for"], row["error_price"]): json.loads(row["settings"]) for row in rows}

    def spacing(sensor, error_price=200):
        return found[sensor, error_price]["pause"], found[sensor, error_price]["aside"]

    assert [spacing(x) for x in (ALL, "clean", "bursty", "blind_spots")] == [
        (4, 1),
        (0, 0),
        (4, 0),
        (0, 1),
    ]
    assert spacing(ALL, error_price=0.1) == (0, 0)


def test_no_search_tries_more_than_its_share():
    tried = set()

    class Counted(Toy):
        def run(self, policy, budget):
            tried.add(policy)
            return super().run(policy, budget)

    next(Arena(Counted, cases=1, tries=5).tuned(TUNED.index("persistence")))
    assert 12 < len(tried) <= 12 + 5 + 1


@pytest.fixture(scope="module")
def settings():
    rows = [
        (name, sensor, 0.2, 200, json.dumps({"pause": pause, "aside": 0}))
        for name in TUNED
        for sensor, pause in ((ALL, 2), ("bursty", 9))
    ]
    columns = ["policy", "tuned_for", "second_price", "error_price", "settings"]
    return pd.DataFrame(rows, columns=columns)


def test_a_name_says_which_settings_it_gets(settings):
    def spacing(name, sensor="bursty"):
        policy = Contest(None, [name], settings).lineup(sensor)[name]
        return policy.pause, policy.aside

    assert spacing("sequential") == spacing("sequential_per_sensor", "mine:Flicker") == (2, 0)
    assert spacing("sequential_per_sensor") == (9, 0)
    assert spacing("sequential(aside=2)") == (2, 2)
    assert spacing("sidestepping") == spacing("viewpoint_vote") == (0, 1)
    assert "log_odds_per_sensor" in contender_list("all")
    with pytest.raises(InputError, match="Did you mean 'log_odds_per_sensor'"):
        contender_list("logodds_per_sensor")


def test_a_rival_that_was_never_tuned_has_no_row_as_if_it_were(settings):
    contest = Contest(
        None, ["log_odds", "log_odds_per_sensor"], settings.query("policy != 'log_odds'")
    )
    assert contest.lineup("bursty") == {"log_odds": POLICIES["log_odds"]}


@pytest.mark.parametrize("case", [Errands, lambda *given: Life(*given, actions=200)])
def test_baselines_wait_step_aside_and_pay_for_it_without_our_memory(case, settings, monkeypatch):
    monkeypatch.setattr(Bayes, "observe", None)
    names = [
        "paused_vote(looks=2, pause=0)",
        "paused_vote(looks=2, pause=9)",
        "viewpoint_vote(looks=2)",
    ]
    runs = pd.DataFrame(Contest(lambda seed: [case(seed, "clean")], names, settings)(1))
    assert list(runs.cost) == pytest.approx(
        list(runs.looks + 0.2 * runs.seconds + 200 * runs.wrong)
    )
    still, waiting, stepping = runs.groupby("policy").seconds.mean()[names]
    assert still < waiting and still < stepping


@pytest.mark.parametrize("noise", [Correlated(0.9), Bursty(0.9)])
def test_sharing_frames_changes_no_run(noise):
    episodes = Episodes(3)
    shared = Questions(episodes, 3, noise)
    for policy in (AlwaysVote(pause=1), *PUBLISHED.values(), AlwaysVote(aside=1)):
        for row, scenario in zip(shared.run(policy, Budget()), SCENARIOS.values(), strict=True):
            alone = episodes.run(policy, scenario, ViewCone(noise, 3))
            assert (
                replace(alone, **{x: row[x] for x in ("answer", "probability", "seconds")}) == alone
            )


def test_the_published_policies_run_as_they_were_released(root):
    released = pd.read_csv(root / "tests" / "experiments" / "released_runs.csv")
    noises = [({"model": "published"}, Correlated(0.9)), ({"model": "bursty"}, Bursty(0.6))]
    trial = MemoryTrial(list(PUBLISHED), list(SCENARIOS), noises)
    runs = pd.DataFrame([row for seed in range(5) for row in trial(seed)])
    pd.testing.assert_frame_equal(
        runs[released.columns].fillna({"answer": ""}), released.fillna({"answer": ""})
    )


def test_standings_pair_by_seed_and_name_the_strongest_built_in_rival():
    extra = {"adaptive": 0, "verify": 3, "log_odds": 1, "log_odds_per_sensor": -1, "mine:x": -2}
    rows = [
        {"policy": name, "seed": seed, "wrong": 0, "looks": 1, "seconds": 1, "cost": 100 * seed + x}
        for name, x in extra.items()
        for seed in range(3)
    ]
    table = standings(pd.DataFrame(rows))
    assert (
        table.extra.to_dict() == extra and table.extra_margin.max() == 0 < table.cost_margin.min()
    )
    assert (strongest(table), strongest(table, True)) == ("log_odds", "log_odds_per_sensor")
    assert featured(table, ["verify"]) == ["verify", "log_odds", "mine:x", "adaptive"]
    assert winner(table) == (
        "Lowest cost: mine:x. "
        "The strongest baseline (Log-odds map) costs 1.0 ± 0.0 looks more than ours."
    )


def test_nothing_is_called_tuned_for_a_sensor_that_it_never_met():
    names = ["sequential_per_sensor", "verify"]
    assert entered(names, ["bursty"]) == names
    assert entered(names, ["bursty", "mine:Flicker"]) == ["verify"]
    with pytest.raises(InputError, match="tuned only for"):
        entered(names[:1], ["bursty(strength=0.5)"])


def test_a_verdict_follows_the_interval():
    assert verdict(2, 1) == "costs 2.0 ± 1.0 looks more than ours"
    assert verdict(-2, 1) == "costs 2.0 ± 1.0 looks less than ours"
    assert verdict(-2, 3).startswith("cannot be told apart")


def test_the_built_in_baselines_have_the_recorded_settings(results):
    recorded = Contest(None, POLICIES, results("adaptive", "recorded/tuning_settings"))
    assert recorded.lineup("clean") == POLICIES


def test_a_patrol_notices_a_removal():
    life = Life(0, "clean", actions=300)
    label = next(label for label, objects in life.truth.items() if len(objects) == 1)
    index = life.house.index(label)
    life.at[index] = GONE
    believed = life.live(POLICIES["adaptive"], Budget()).believed[list(life.truth).index(label)]
    assert (life.places[believed[0]], believed[-1]) == (life.house.items[index].place, GONE)
