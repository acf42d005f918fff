"""What an agent and an environment say to each other, and one episode from start to verdict."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from rsm.errors import InputError
from rsm.evidence import is_settled, likeliest

MAX_STEPS, MAX_EXAMINATIONS = 60, 12


@dataclass(frozen=True)
class Observation:
    """What an agent is told: the reply, the commands it may give next, and any clue found."""

    text: str
    commands: tuple[str, ...]
    clue: str | None = None


class Environment(Protocol):
    """A room played with `go to PLACE`, `open PLACE` and `examine OBJECT`.

    Places and objects are named by kind and number, as in `mug 2`.
    """

    def reset(self) -> Observation: ...

    def step(self, command: str) -> Observation: ...


@dataclass
class Step:
    """A command and what came of it. `faults` names each retry and fallback of a model."""

    command: str
    reasoning: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    observation: str = ""
    belief: dict[str, float] = field(default_factory=dict)


class Agent(Protocol):
    """Plays one episode. It is given observations, and never the inhabitant."""

    belief: dict[str, float]

    def choose(self, observation: Observation) -> Step | None:
        """The next command and the reason for it; `None` if nothing is left to try."""

    def update(self, step: Step, observation: Observation) -> None:
        """Take in the reply to a command."""


@dataclass(frozen=True)
class Episode:
    """A trace. `settings` is whatever a batch needs to recognise its own episodes."""

    seed: int
    inhabitant: str
    threshold: float
    steps: list[Step]
    settings: dict[str, Any] = field(default_factory=dict)

    def stopped_at(self, threshold: float) -> "Episode":
        """The episode that a lower threshold would have played, since no agent is told it."""
        if threshold > self.threshold:
            raise InputError(f"this episode stopped at {self.threshold}, below {threshold}")
        ends = (n for n, step in enumerate(self.steps, 1) if is_settled(step.belief, threshold))
        return replace(self, threshold=threshold, steps=self.steps[: next(ends, None)])

    def score(self) -> dict[str, Any]:
        """The verdict and its cost. An episode that ends below its threshold is undecided."""
        guess, probability = likeliest(self.steps[-1].belief) if self.steps else ("", 0.0)
        decided = probability >= self.threshold
        commands = [step.command for step in self.steps]
        faults = [fault.partition(":")[0] for step in self.steps for fault in step.faults]
        return {
            "inhabitant": self.inhabitant,
            "verdict": guess if decided else "undecided",
            "guess": guess,
            "probability": probability,
            "decided": decided,
            "success": decided and guess == self.inhabitant,
            "steps": len(commands),
            "examinations": sum(command.startswith("examine ") for command in commands),
            "repeats": len(commands) - len(set(commands)),
            "retries": faults.count("retry"),
            "fallbacks": faults.count("fallback"),
        }


def play(
    environment: Environment,
    agent: Agent,
    threshold: float,
    max_steps: int = MAX_STEPS,
    max_examinations: int = MAX_EXAMINATIONS,
) -> Iterator[Step]:
    """The steps of an episode, until the belief is settled or a limit is reached."""
    observation = environment.reset()
    for _ in range(max_steps):
        if (step := agent.choose(observation)) is None:
            return
        observation = environment.step(step.command)
        agent.update(step, observation)
        step.observation, step.belief = observation.text, dict(agent.belief)
        yield step
        max_examinations -= observation.clue is not None
        if is_settled(agent.belief, threshold) or max_examinations <= 0:
            return
