"""The main experiment, at a noise that the reader sets, one seed at a time."""

from typing import Any, ClassVar

from rsm.agent import Episodes, Outcome
from rsm.perception import Bursty, Independent, ViewCone
from rsm.playground.toy import GREY, OURS, VOTE, Buttons, Slider, Toy, bar
from rsm.rates import wilson
from rsm.verification import POLICIES, Budget
from rsm.world import SCENARIOS

METHODS = {
    "trust_observation": ("Trust one look", "#E69F00"),
    "verify": ("Published vote", VOTE),
    "sequential": ("Sequential test", "#999933"),
    "adaptive": ("Adaptive (ours)", OURS),
}
CHANGES = {
    "Moved": "moved",
    "Removed": "disappeared",
    "False sighting": "noisy",
    "Two moved": "multi_change",
}


class Batch(Toy):
    """Seeds count from 0, as in `main`. Errors that repeat are the bursty sensor's."""

    controls: ClassVar = {
        "batch": Buttons("Batch", ("Run", "Stop")),
        "change": Buttons("The mug", tuple(CHANGES), "Moved"),
        "miss": Slider("Miss rate", 0.3, 0, 1, 0.01),
        "repeat": Slider("Chance of a repeat", 0.0, 0, 1, 0.01),
        "seeds": Slider("Runs", 50, 1, 1000, 1),
    }

    def start(self) -> None:
        self.outcomes: dict[str, list[Outcome]] = {name: [] for name in METHODS}
        self.done, self.rows, self.said = 0, [], "Set the noise, and press Run."

    def respond(self, name: str, value: Any) -> None:
        self.busy = value == "Run"
        if value == "Stop":
            self.said = f"Stopped after {self.done} runs. {self._verdict()}"
        else:
            self.start()

    def work(self) -> None:
        miss, repeat = self.values["miss"], self.values["repeat"]
        noise = Bursty(repeat, miss) if repeat else Independent(miss)
        episodes = Episodes(self.done)
        scenario = SCENARIOS[CHANGES[self.values["change"]]]
        for name, outcomes in self.outcomes.items():
            outcomes.append(episodes.run(POLICIES[name], scenario, ViewCone(noise, self.done)))
        self.done += 1
        self.busy = self.done < self.values["seeds"]
        self.rows = [summary(name, outcomes) for name, outcomes in self.outcomes.items()]
        self.said = "Running." if self.busy else f"Done. {self._verdict()}"

    def _verdict(self) -> str:
        if not self.rows:
            return ""
        best = min(self.rows, key=lambda row: row["cost"])
        return f"The lowest mean cost is {best['cost']:.1f}: {METHODS[best['policy']][0]}."

    def picture(self) -> str:
        bars = [bar(name, 0, GREY, "not run yet", (0, 0)) for name, _ in METHODS.values()]
        for number, row in enumerate(self.rows):
            name, color = METHODS[row["policy"]]
            text = f"{row['right']:.1%}, {row['looks']:.1f} looks, cost {row['cost']:.1f}"
            bars[number] = bar(name, row["right"], color, text, (row["low"], row["high"]))
        title = f"Right answers in {self.done} of {self.values['seeds']} runs, with 95% intervals"
        return f"<b>{title}</b>{''.join(bars)}"


def summary(policy: str, outcomes: list[Outcome]) -> dict[str, Any]:
    """How often a policy was right, and its mean extra looks, seconds and cost."""
    runs = len(outcomes)
    right, low, high = wilson(sum(outcome.memory_correct for outcome in outcomes), runs)
    looks = sum(outcome.reobservations for outcome in outcomes) / runs
    seconds = sum(outcome.seconds for outcome in outcomes) / runs
    spent = {"looks": looks, "seconds": seconds, "cost": Budget().cost(looks, seconds, 1 - right)}
    return {"policy": policy, "runs": runs, "right": right, "low": low, "high": high} | spent
