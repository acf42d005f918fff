"""An agent that goes round a changing house for days, under one planner for every policy."""

from collections.abc import Callable, Iterator, Sequence
from itertools import cycle

from rsm.agent.body import Body
from rsm.agent.engine import ask
from rsm.agent.search import Atlas
from rsm.frame import Frame
from rsm.memory import Memory
from rsm.verification import Budget, Policy
from rsm.world import House, Pose

Beliefs = dict[str, str | None]  # the likeliest place of each label


def rounds(atlas: Atlas, start: Pose, count: int = 4) -> list[Pose]:
    """The stops of `count` rounds that each see every place, from cells not used before."""
    stops = [start]
    for _ in range(count):
        left = dict.fromkeys(atlas.furniture, 1.0)
        while left:
            stops.append(atlas.best(stops[-1], left, avoid=stops[1:]))
            seen = atlas.in_view(stops[-1])
            left = {place: 1.0 for place in left if place not in seen}
    return stops[1:]


def patrol(
    policy: Policy,
    memory: Memory,
    body: Body,
    stops: Sequence[Pose],
    labels: Sequence[str],
    house_at: Callable[[float], House],
    recharge: float,
    budget: Budget | None = None,
) -> Iterator[tuple[float, Beliefs]]:
    """Go round the stops for ever, and yield the time and the beliefs at first and after each.

    At a stop the agent looks, and asks the policy about one of `labels`: one that the frame
    contradicts, or else one believed in view, and of those the one asked about longest ago.
    Each step and look then costs `recharge` seconds of rest, so looks delay the round.
    """
    queue, paid = list(labels), 0
    for stop in cycle(stops):
        beliefs = {label: memory.where(label, body.time).place for label in labels}
        yield body.time, beliefs
        body.walk([stop])
        body.time += recharge * (body.steps + body.looks - paid)
        paid = body.steps + body.looks
        body.house = house_at(body.time)
        frame = body.look()
        queue.append(queue.pop(queue.index(_most_in_doubt(queue, beliefs, frame))))
        ask(policy, memory, body, queue[-1], budget, frame, only_here=True)


def _most_in_doubt(labels: Sequence[str], beliefs: Beliefs, frame: Frame) -> str:
    read = {seen.label: seen.place for seen in frame.detections}

    def doubt(label: str) -> tuple[bool, bool]:
        expected = beliefs[label] if beliefs[label] in frame.places else None
        return read.get(label) != expected, expected is not None

    return max(labels, key=lambda label: (doubt(label)[0], any(doubt(label))))
