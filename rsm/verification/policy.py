"""What a policy is: a generator that asks for looks, is sent frames, and returns an answer.

A policy holds no handle on the world. It sees a memory, a `Task` and the frames it is sent::

    def look_twice(memory, task):
        memory.observe(task.frame)
        if frame := (yield Look(wait=5)):
            memory.observe(frame)
        return Answer.of(memory.where(task.target))
"""

from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Protocol, TypeVar

from rsm.frame import Frame, Position
from rsm.memory import Belief, Memory

AnyRule = TypeVar("AnyRule")


class Decision(StrEnum):
    ACCEPT = "accept"
    KEEP = "keep"
    REOBSERVE = "re-observe"
    UNCERTAIN = "uncertain"

    @classmethod
    def of(cls, answer: "Answer", before: str | None) -> "Decision":
        if answer.uncertain:
            return cls.UNCERTAIN
        return cls.KEEP if answer.place == before else cls.ACCEPT


@dataclass(frozen=True, slots=True)
class Look:
    """A request for one more frame. The reply is `None` if the budget or the map forbids it.

    The agent walks to the nearest pose that has `places` in view. With `new_viewpoint`, that is
    on none of the spots that it has looked from during this task, and at least `apart` metres
    from them all. It then waits `wait` seconds, and looks for one. `camera` is one of the
    task's kinds of look, and by default the ordinary one.
    """

    wait: float = 0
    places: tuple[str, ...] = ()
    new_viewpoint: bool = False
    apart: float = 0
    camera: str | None = None


@dataclass(frozen=True, slots=True)
class Note:
    """A decision about an object, which a policy may yield for the record. It costs nothing."""

    label: str
    decision: Decision
    reason: str


@dataclass(frozen=True, slots=True)
class Budget:
    """The looks and seconds allowed after the first frame, and the prices, in looks.

    The default prices are the ones that every method in the book is scored by. A look, a step and
    a wait all take time, which is paid for at `second_price`; `step_price` comes on top of that.
    """

    looks: int = 20
    seconds: float = 200
    step_price: float = 0.0
    second_price: float = 0.2
    error_price: float = 200

    def cost(self, looks: Any, seconds: Any, wrong: Any = 0, steps: Any = 0) -> Any:
        """looks + 0.2 × elapsed seconds + 200 × wrong answers, for numbers or whole columns."""
        walking = self.step_price * steps
        return looks + self.second_price * seconds + self.error_price * wrong + walking


@dataclass(frozen=True, slots=True)
class Task:
    """The question, and what the agent's own map says of any look that a policy may ask for.

    `steps_to` gives the steps to a look, a second each, and `spot_of` where it would be taken.
    Both give `None` if it cannot be had.
    With `only_here`, the question is whether the target is at a place in the first frame's view.
    `cameras` gives the price of each kind of look, in ordinary looks, where there are several.
    """

    target: str
    frame: Frame
    budget: Budget
    steps_to: Callable[[Look], float | None]
    only_here: bool = False
    spot_of: Callable[[Look], Position | None] = lambda look: None
    cameras: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Answer:
    """The likeliest place; `None` means "at none of the places I checked"."""

    place: str | None
    probability: float
    uncertain: bool = False

    @classmethod
    def of(cls, belief: Belief, uncertain: bool = False) -> "Answer":
        return cls(belief.place, belief.probability, uncertain)


def rule_in(memory: Memory, kind: type[AnyRule]) -> AnyRule:
    """The memory's rule, for a policy that works with only one kind."""
    if not isinstance(memory.rule, kind):
        raise TypeError(f"this policy needs Memory({kind.__name__}())")
    return memory.rule


Inquiry = Generator[Look | Note, Frame | None, Answer]


class Policy(Protocol):
    """Any callable with this signature. One that never looks again may simply return.

    Its memory uses the default rule, unless it has a `rule` attribute that makes another.
    """

    def __call__(self, memory: Memory, task: Task) -> Inquiry | Answer: ...
