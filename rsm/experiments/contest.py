"""A fair contest: baselines tuned for the stated prices, and every policy run on the same cases.

Each baseline gets the same search: as many settings to try, on the same cases, whose seeds are
never reported. It is tuned once for all sensors, and then again for each sensor alone.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd

from rsm.agent import Episodes
from rsm.errors import InputError
from rsm.experiments.comparison import PER_SENSOR
from rsm.experiments.errands import Errands
from rsm.experiments.lives import Life
from rsm.experiments.trials import Questions, Row, priced_rows
from rsm.paper.chapter import Chapter
from rsm.paper.parameters import several_or_all
from rsm.paper.records import rounded
from rsm.perception import SENSORS
from rsm.tuning import FIRST_TUNING_SEED, tune
from rsm.verification import POLICIES, Budget, Policy, load_policy
from rsm.verification.rivals import RIVALS, with_stepping
from rsm.world import SCENARIOS

Case = Questions | Errands | Life  # a world and a sensor, which any number of policies can meet

ALL = "all"  # in place of a sensor's name: tuned once, for all of them
TUNED = tuple(name for name, rival in RIVALS.items() if rival.knobs)
CONTENDERS = POLICIES | {name + PER_SENSOR: POLICIES[name] for name in TUNED}

# A search starts from the best pairing of a spacing with one of a rival's own starts. Moving one
# knob at a time would not trade a wait for a step.
SPACINGS = [{"pause": pause, "aside": aside} for pause, aside in ((4, 1), (19, 1), (0, 1), (0, 0))]


@dataclass(frozen=True)
class Arena:
    """Where baselines are tuned for one experiment, and for how long.

    Parameters
    ----------
    case, cases
        What makes a case from a seed and a sensor's name, and how many there are for each sensor.
    tries
        How many settings one search may try, beyond its starts.
    prices
        Other prices to tune for, once for all sensors.
    """

    case: Callable[[int, str], Case]
    cases: int
    tries: int = 32
    prices: Sequence[Budget] = ()

    def tuned(self, index: int) -> Iterator[Row]:
        """The cheapest settings found for the `index`th baseline, for each sensor and price."""
        rival = RIVALS[TUNED[index]]
        sensors = list(SENSORS) * self.cases
        cases = [self.case(FIRST_TUNING_SEED + i, x) for i, x in enumerate(sensors)]
        spacings = [{x: y for x, y in each.items() if x in rival.knobs} for each in SPACINGS]
        starts = [replace(type(rival.policy)(), **x, **y) for x in spacings for y in rival.starts]
        spent = cache(lambda policy, case: np.mean(_spent(policy, case), axis=0))

        def cost(price: Budget, policy: Any, case: Case) -> Any:
            return price.cost(*spent(policy, case))

        once = None  # the best for all sensors, with which each later search starts
        aims = [(sensor, Budget()) for sensor in (ALL, *SENSORS)] + [(ALL, x) for x in self.prices]
        for sensor, price in aims:
            own = [case for case in cases if sensor in (ALL, case.sensor)]
            first, loss = [once or starts[0], *starts], partial(cost, price)
            best, settings, least = tune(first, rival.knobs, loss, own, tries=self.tries, margin=1)
            once = once or best
            yield {
                "policy": TUNED[index],
                "tuned_for": sensor,
                "second_price": price.second_price,
                "error_price": price.error_price,
                "settings": json.dumps(settings),
                "tuning_cost": round(least, 2),
            }

    def settings(self, chapter: Chapter, about: str) -> pd.DataFrame:
        """The tuned settings, from the chapter's record. They do not depend on our memory."""

        def compute() -> dict[str, pd.DataFrame]:
            return {"settings": chapter.sweep(self.tuned, range(len(TUNED))).drop(columns="seed")}

        case = self.case(FIRST_TUNING_SEED, "bursty")
        probe = [row for name in TUNED for row in _spent(RIVALS[name].policy, case)]
        prices = [repr(price) for price in (Budget(), *self.prices)]
        rivals = {name: [RIVALS[name].knobs, RIVALS[name].starts] for name in TUNED}
        search = [rivals, SPACINGS, self.cases, self.tries, prices, repr(SENSORS)]
        settings = chapter.record("tuning", compute, [search, rounded(probe)], about)["settings"]
        chapter.download("settings", settings)
        return settings


def _spent(policy: Policy, case: Case) -> list[tuple[float, float, float]]:
    """No baseline reads the prices, so what it spends is the same at all of them."""
    return [(row["looks"], row["seconds"], row["wrong"]) for row in case.run(policy, Budget())]


@dataclass(frozen=True)
class Contest:
    """For one seed: every policy on each of the seed's cases. `given` replaces some by name."""

    cases: Callable[[int], Sequence[Case]]
    policies: Sequence[str]
    settings: pd.DataFrame
    price: Budget = field(default_factory=Budget)
    given: Mapping[str, Policy] = field(default_factory=dict)

    def __call__(self, seed: int) -> Iterator[Row]:
        for case in self.cases(seed):
            for row in priced_rows(case.run, self.lineup(case.sensor), self.price):
                yield {"policy": row["policy"], "sensor": case.sensor, "seed": seed} | row

    def lineup(self, sensor: str) -> dict[str, Policy]:
        """The policies by name, with the settings that were tuned at this price.

        A new rival runs as it was entered until it is tuned, and has no form for each sensor.
        """
        once = POLICIES | self._tuned_for(ALL)
        own = once | self._tuned_for(sensor)
        built_in = with_stepping(once) | {name + PER_SENSOR: own[name] for name in TUNED}
        untuned = {name + PER_SENSOR for name in set(TUNED) - set(self.settings["policy"])}
        names = [name for name in self.policies if name not in untuned]
        return {name: self.given.get(name) or load_policy(name, built_in) for name in names}

    def _tuned_for(self, sensor: str) -> dict[str, Policy]:
        aim = sensor, self.price.second_price, self.price.error_price
        return {
            row["policy"]: replace(RIVALS[row["policy"]].policy, **json.loads(row["settings"]))
            for row in self.settings.to_dict("records")
            if (row["tuned_for"], row["second_price"], row["error_price"]) == aim
        }


def contender(value: Any) -> str:
    """The parser of a policy's name, which may also be a baseline's that is tuned per sensor."""
    name = str(value).strip()
    load_policy(name, CONTENDERS)
    return name.lower() if name.lower() in CONTENDERS else name


contender_list = several_or_all(contender, CONTENDERS)


def entered(policies: Sequence[str], sensors: Sequence[str]) -> list[str]:
    """The policies, less those that are tuned per sensor if some sensor was never tuned for."""
    if set(sensors) <= set(SENSORS):
        return list(policies)
    if kept := [x for x in policies if ":" in x or PER_SENSOR not in x]:
        return kept
    raise InputError(f"{policies[0]} was tuned only for these sensors: {', '.join(SENSORS)}")


def _question(seed: int, sensor: str) -> Questions:
    """One scenario, after one of a few explorations, which hardly differ for a baseline."""
    scenario = list(SCENARIOS)[seed // len(SENSORS) % len(SCENARIOS)]
    return Questions(_explored(FIRST_TUNING_SEED + seed % 7), seed, sensor, [scenario])


_explored = lru_cache(maxsize=7)(Episodes)

OTHER_PRICES = [Budget(second_price=price) for price in (0.02, 1.0)]
OTHER_PRICES += [Budget(error_price=price) for price in (40, 1000)]
TUNING_ACTIONS = 600  # in a life that is tuned on
EPISODES = Arena(_question, cases=250, prices=OTHER_PRICES)
HOUSES = Arena(Errands, cases=10, tries=24)
LIVES = Arena(partial(Life, actions=TUNING_ACTIONS), cases=4, tries=24)
