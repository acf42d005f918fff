"""The episode engine: it carries out a policy's looks, within a budget."""

import math
from collections.abc import Callable, Generator, Iterable
from typing import Any, Protocol

from rsm.errors import InputError
from rsm.frame import Frame, Position
from rsm.memory import Memory, Rule
from rsm.verification import Answer, Budget, Look, Note, Policy, Task

MOST_FREE_REQUESTS = 10_000  # notes and refused looks; a policy past this is in a loop


class Mover(Protocol):
    """Any body that the engine can drive, as `Body` is for grid houses.

    Its `navigator` is its own map, with the methods of `Navigator`. Policies can reach that, so it
    must hold nothing of the true world. One that can look in several ways also has `cameras`, with
    the price of each in ordinary looks, and `look_with(camera)`.
    """

    time: float
    looks: int
    navigator: Any

    def look(self) -> Frame: ...

    def wait(self, seconds: float) -> None: ...

    def walk(self, goals: Iterable[Any], deadline: float) -> bool: ...


def rule_of(policy: Policy) -> Callable[[], Rule] | None:
    """What makes the confidence rule that a policy needs; `None` for the default."""
    return getattr(policy, "rule", None)


def ask(
    policy: Policy,
    memory: Memory,
    body: Mover,
    target: str,
    budget: Budget | None = None,
    frame: Frame | None = None,
    watch: Callable[[Frame | Note], None] | None = None,
    only_here: bool = False,
) -> Answer:
    """Ask a policy where the target is, starting from `frame` or else from a new look.

    `watch` is told of each frame and note, once the policy has dealt with it.
    """
    budget, frame = budget or Budget(), frame or body.look()
    last_look = body.looks + budget.looks
    deadline = body.time + budget.seconds
    navigator, cameras = body.navigator, getattr(body, "cameras", {})
    navigator.begin_task()

    def steps_to(look: Look) -> float | None:
        return plan[0] if (plan := navigator.plan(memory, look)) else None

    def spot_of(look: Look) -> Position | None:
        return navigator.spot(plan[1]) if (plan := navigator.plan(memory, look)) else None

    result = policy(memory, Task(target, frame, budget, steps_to, only_here, spot_of, cameras))
    reply: Frame | None = None
    handled: Frame | Note | None = frame
    for _ in range(budget.looks + MOST_FREE_REQUESTS):
        try:
            request = result.send(reply) if isinstance(result, Generator) else result
        except StopIteration as stop:
            request = result = stop.value
        if isinstance(handled, Frame) and handled.time != memory.time:
            memory.map_places(handled)  # the map is kept up even by a policy that stores no frames
        if watch and handled:
            watch(handled)
        reply = handled = None
        if isinstance(request, Answer):
            return request
        if request is result or not isinstance(request, Look | Note):
            raise InputError(f"a policy must yield a Look or return an Answer, not {request!r}")
        if isinstance(request, Note):
            handled = request
        elif body.looks < last_look:
            reply = handled = _carry_out(request, memory, body, deadline)
    raise InputError("the policy keeps asking for looks after it was sent None; it must answer")


def _carry_out(look: Look, memory: Memory, body: Any, deadline: float) -> Frame | None:
    if not 0 <= look.wait < math.inf:
        raise InputError(f"a policy cannot wait {look.wait} seconds")
    if look.camera and not hasattr(body, "cameras"):
        raise InputError(f"this body has one kind of look, and no camera {look.camera!r}")
    plan = body.navigator.plan(memory, look)
    if plan is None or body.time + plan[0] + look.wait + 1 > deadline:
        return None
    if plan[0] and not body.walk([plan[1]], deadline - look.wait - 1):
        return None
    body.wait(look.wait)
    frame: Frame = body.look_with(look.camera) if look.camera else body.look()
    return frame
