"""The published protocol as a trial: explore, leave, return, and be asked where the mug is."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import pandas as pd

from rsm.agent import Episodes, Outcome
from rsm.paper.stats import Estimate, paired, summarize, wilson
from rsm.paper.style import label_of
from rsm.perception import Noise, ViewCone, load_sensor
from rsm.verification import Budget, Policy, load_policy
from rsm.verification.limits import Checked
from rsm.world import SCENARIOS, Scenario

__all__ = ["MemoryTrial"]

Row = dict[str, Any]
Condition = tuple[Mapping[str, Any], Noise]  # the columns that name a noise model, and the model
OUTCOME = [field.name for field in fields(Outcome)]


class Questions:
    """One exploration and one sensor, and the scenarios in which a policy is then asked."""

    def __init__(
        self,
        episodes: Episodes,
        seed: int,
        sensor: str | Noise,
        scenarios: Sequence[str] | Mapping[str, Scenario] = SCENARIOS,
    ) -> None:
        if not isinstance(scenarios, Mapping):
            scenarios = {name: SCENARIOS[name] for name in scenarios}
        self.episodes, self.seed, self.scenarios = episodes, seed, scenarios
        self.sensor = sensor if isinstance(sensor, str) else repr(sensor)
        self.noise = load_sensor(sensor) if isinstance(sensor, str) else sensor

    def run(self, policy: Policy, budget: Budget) -> Iterator[Row]:
        """A row for each scenario."""
        for name, scenario in self.scenarios.items():
            sensor = ViewCone(self.noise, self.seed)
            outcome = self.episodes.run(policy, scenario, sensor, budget=budget)
            row = {"scenario": name} | {field: getattr(outcome, field) for field in OUTCOME}
            yield row | {"looks": outcome.reobservations, "wrong": int(not outcome.memory_correct)}


def priced_rows(
    run: Callable[[Policy, Budget], Iterator[Row]], policies: Mapping[str, Policy], budget: Budget
) -> Iterator[Row]:
    """Each policy's rows, with its name and total cost. Equal built-in policies run only once."""
    known: dict[Any, list[Row]] = {}
    for name, policy in policies.items():
        key = policy if isinstance(policy, Checked) else name
        if key not in known:
            known[key] = list(run(policy, budget))
        for row in known[key]:
            cost = budget.cost(row["looks"], row["seconds"], row["wrong"], row.get("steps", 0))
            yield {"policy": name, **row, "cost": cost}


@dataclass(frozen=True)
class MemoryTrial:
    """For one seed: every policy in every scenario under every noise, after one exploration.

    Policies and scenarios are lists of names, or mappings from a name to the thing itself.
    """

    policies: Sequence[str] | Mapping[str, Policy]
    scenarios: Sequence[str] | Mapping[str, Scenario]
    conditions: Sequence[Condition]

    def __call__(self, seed: int) -> Iterator[Row]:
        policies, episodes = self.policies, Episodes(seed)
        if not isinstance(policies, Mapping):
            policies = {name: load_policy(name) for name in policies}
        for columns, noise in self.conditions:
            questions = Questions(episodes, seed, noise, self.scenarios)
            for row in priced_rows(questions.run, policies, episodes.budget):
                first = {x: row[x] for x in ("policy", "scenario")}  # the columns' order
                yield first | {**columns, "seed": seed} | row


def summarize_trials(runs: pd.DataFrame, *conditions: str) -> pd.DataFrame:
    """Success and its cost, for each policy, scenario and condition."""
    by = ["policy", "scenario", *conditions]
    means = [x for x in ("reobservations", "waited", "steps", "seconds", "cost") if x in runs]
    return summarize(runs, by, ["success", "memory_correct"], means)


def against_printed(
    summary: pd.DataFrame, printed: Mapping[str, Sequence[float]], seeds: int
) -> pd.DataFrame:
    """Printed success rates, from `seeds` runs each, beside those of ours that were run."""
    rows = []
    for row in summary[summary["policy"].isin(list(printed))].to_dict("records"):
        rate = printed[row["policy"]][list(SCENARIOS).index(row["scenario"])]
        _, low, high = wilson(round(rate * seeds), seeds)
        ours = {x: row[x] for x in ("policy", "scenario", "success", "success_low", "success_high")}
        rows.append(ours | {"printed": rate, "printed_low": low, "printed_high": high})
    return pd.DataFrame(rows)


def side_by_side(table: pd.DataFrame) -> pd.DataFrame:
    """`against_printed` for the page: "printed / ours", a row for each policy."""
    cells = [f"{a:.2f} / {b:.2f}" for a, b in zip(table["printed"], table["success"], strict=True)]
    wide = table.assign(cell=cells).pivot_table("cell", "policy", "scenario", "first", sort=False)
    return wide.rename(index=label_of, columns=label_of).rename_axis("Method")


def gains_from_looking(runs: pd.DataFrame) -> pd.DataFrame:
    """By scenario, the published vote's success less that of its twin that never looks again."""
    pair = ("verify", "verify_no_reobserve")
    groups = runs.groupby("scenario", sort=False) if set(pair) <= set(runs["policy"]) else ()
    gains = {scenario: paired(rows, "success", *pair) for scenario, rows in groups}
    return pd.DataFrame(gains.values(), pd.Index(gains, name="scenario"), list(Estimate._fields))
