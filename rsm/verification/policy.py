"""What a policy is: a generator that asks for looks, is sent frames, and returns an answer.

A policy holds no handle on the world. It sees a memory, a `Task` and the frames it is sent::

    def look_twice(memory, task):
        memory.observe(task.frame)
        if frame := (yield Look(wait=5)):
            memory.observe(frame)
        return Answer.of(memory.where(task.target))
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from rsm.frame import Frame
from rsm.memory import Belief, Memory
from rsm.memory.outlook import SECOND


class Decision(StrEnum):
    ACCEPT = "accept"
    KEEP = "keep"
    REOBSERVE = "re-observe"
    UNCERTAIN = "uncertain"


@dataclass(frozen=True, slots=True)
class Look:
    """A request for one more frame. The reply is `None` if the budget or the map forbids it.

    The agent walks to the nearest pose that has `places` in view, on a cell that it has not
    looked from if `new_viewpoint` is set. It then waits `wait` seconds, and looks for one.
    """

    wait: float = 0
    places: tuple[str, ...] = ()
    new_viewpoint: bool = False


@dataclass(frozen=True, slots=True)
class Note:
    """A decision about an object, which a policy may yield for the record. It costs nothing."""

    label: str
    decision: Decision
    reason: str


@dataclass(frozen=True, slots=True)
class Budget:
    """Re-observations and seconds after the first frame, and what else costs, in looks."""

    looks: int = 20
    seconds: float = 200
    step_price: float = 0.1
    second_price: float = SECOND
    error_price: float = 200


@dataclass(frozen=True, slots=True)
class Task:
    """The question. `steps_to` says how far a look is on the agent's own map, if it can be had.

    With `only_here`, the question is whether the target is at a place in the first frame's view.
    """

    target: str
    frame: Frame
    budget: Budget
    steps_to: Callable[[Look], int | None]
    only_here: bool = False


@dataclass(frozen=True, slots=True)
class Answer:
    """The likeliest place; `None` means "at none of the places I checked"."""

    place: str | None
    probability: float
    uncertain: bool = False

    @classmethod
    def of(cls, belief: Belief, uncertain: bool = False) -> "Answer":
        return cls(belief.place, belief.probability, uncertain)


Inquiry = Generator[Look | Note, Frame | None, Answer]


class Policy(Protocol):
    """Any callable with this signature. One that never looks again may simply return.

    Its memory uses the default rule, unless it has a `rule` attribute that makes another.
    """

    def __call__(self, memory: Memory, task: Task) -> Inquiry | Answer: ...
