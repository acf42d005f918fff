"""Our memory and our policy, each with one part taken away."""

from dataclasses import fields, replace
from typing import Any

from rsm.memory import Settings
from rsm.verification import Adaptive

PARTS = {
    "waits": "waiting",
    "moves": "stepping aside",
    "bursts": "errors that repeat at all",
    "viewpoints": "errors that repeat from one spot",
    "ghosts": "doubt that a thing is real",
    "outages": "a sensor that may fail",
    "drift": "a sensor that may change",
    "scores": "reading the scores",
    "habits": "objects' habits",
    "learning": "learning the sensor",
}
# An episode has no dark sensor, random scores, and too short a history for a habit.
UNTESTED = ("outages", "scores", "habits")


def without_each_switch(whole: Any) -> dict[str, Any]:
    """For each field of a dataclass that is `True`, a copy in which it is `False`."""
    switches = [each.name for each in fields(whole) if getattr(whole, each.name) is True]
    return {name: replace(whole, **{name: False}) for name in switches}


def without_each_part(whole: Adaptive) -> dict[str, Adaptive]:
    """The policy without each switch that it or its memory has, and that a short episode tests."""
    memories = without_each_switch(whole.settings or Settings())
    tested = {x: replace(whole, settings=memories[x]) for x in memories if x not in UNTESTED}
    return without_each_switch(whole) | tested
