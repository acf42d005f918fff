"""The Bayesian rule of file versions 1 and 2, as the objects and habits of version 3.

Both hold each belief as of the object's last update, and the looks since then apart. Those looks
all missed it, and are worked in here by a plain two-state filter.
"""

import math
import zlib
from base64 import b64decode
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import Raw

from rsm.evidence import likeliest
from rsm.frame import Frame
from rsm.memory.belief import Stay
from rsm.memory.history import FAINT
from rsm.memory.rules import Habits, StoredObject
from rsm.memory.table import Array
from rsm.memory.world import SLOTS

OLD_LIFETIME, OLD_SLOTS, OLD_LOOKS = 21_600.0, 72, 32  # the default; in a day; kept for a place
MISS = 0.25  # the chance of a miss, for looks that are 2 s apart or more


class Old(NamedTuple):
    """An object as of a `time`, with the times of the later looks at each of its places."""

    stored: StoredObject
    time: float
    pace: float
    hourly: dict[str | None, Array]
    misses: dict[str, list[float]]
    run: Stay | None = None  # sightings that had not yet become a stay


def migrate(text: Raw, version: int, time: float | None, pending: list[Frame]) -> Raw:
    rule = msgspec.json.decode(text)
    if rule["name"] != "bayes":
        return text
    settings = {**rule["settings"]}
    lifetime = settings.pop("lifetime")
    if lifetime != OLD_LIFETIME:
        settings["lifetime"] = lifetime
    if noise := settings.get("noise"):
        settings["noise"] = {name: noise[name] for name in ("miss_rate", "burst", "wrong")}
    objects, habits = [], dict[str, Habits]()
    for old in (_version1 if version == 1 else _version2)(rule, lifetime):
        if kept := _brought_up_to(old, old.time if time is None else time, settings["bursts"]):
            objects.append(kept)
            habits.setdefault(kept.label, Habits(old.pace, {})).places.update(_checks(old.hourly))
    for frame in pending if version == 1 else ():  # it believed every report at once
        homes = [(each.label, each.stays[-1].place) for each in objects]
        unclaimed = Counter(label for label, _ in homes)
        for seen in sorted(frame.detections, key=lambda x: (x.label, x.place) not in homes):
            unclaimed[seen.label] -= 1
            if unclaimed[seen.label] < 0 and not seen.furniture:
                then = frame.time if time is None else time
                stay = Stay(seen.place, then, then)
                objects.append(StoredObject(seen.label, [stay], {seen.place: 0.99}))
    parts = {"name": "bayes", "settings": settings, "objects": objects, "habits": habits}
    return Raw(msgspec.json.encode(parts))


def _version1(rule: Any, lifetime: float) -> Iterator[Old]:
    for label, homes in rule["objects"].items():
        things = [thing for here in homes.values() for thing in here]
        enough = min(2.5, max((thing["support"] for thing in things), default=0) - 1)
        for thing in things:
            seen, place, _, _, _, doubt, _, position = thing["last"]
            belief = thing["belief"] | {place: thing["belief"][place] * (1 - doubt)}
            misses = {name: [*_looks_since(seen, rule["looks"].get(name, ()))] for name in belief}
            real = float(thing["support"] >= enough)  # it hid the others once they were missed
            stays = [Stay(name, first, last, real) for name, first, last in thing["stays"]]
            hourly = {name: np.array(counts) for name, counts in thing["habit"]["slots"].items()}
            moves, exposure = thing["pace"]
            stored = StoredObject(label, stays, belief, position)
            yield Old(stored, seen, (exposure + lifetime) / (moves + 1), hourly, misses)


def _looks_since(time: float, spans: Any) -> Iterator[float]:
    """Version 1 kept looks as spans, each of `count` looks that were `gap` apart."""
    for end, count, gap, *_ in spans:
        later = min(count, 100, math.ceil(max(0, end - time) / (gap or 1)))
        yield from np.linspace(max(time, end - count * gap), end, later + 1)[1:].tolist()


def _version2(rule: Any, lifetime: float) -> Iterator[Old]:
    def column(table: str, name: str, kind: str = "<f8") -> Any:
        return np.frombuffer(zlib.decompress(b64decode(rule["tables"][table][name])), kind)

    names = ("time", "seen", "unreal", "moves", "exposure")
    things = zip(*(column("things", name).tolist() for name in names), strict=True)
    masses = iter(column("where", "mass").tolist())
    hours = iter(column("where", "hourly", "<f4").reshape(-1, OLD_SLOTS).astype(float))
    taken = iter(column("spots", "looks", "<i8").tolist())
    counts = dict(zip(rule["places"], column("places", "looks", "<i8").tolist(), strict=True))
    times = dict(zip(rule["places"], column("looks", "time").reshape(-1, OLD_LOOKS), strict=True))
    for each, (time, seen, unreal, moves, exposure) in zip(rule["objects"], things, strict=True):
        belief = {place: min(next(masses), 1) for place in each["places"]}
        next(masses)  # of everywhere else
        hourly = {place: next(hours) for place in [*each["places"], None]}
        waiting = {x: range(next(taken), counts[x])[-OLD_LOOKS:] for x in each["places"]}
        misses = {x: [float(times[x][n % OLD_LOOKS]) for n in waiting[x]] for x in waiting}
        if 1 - unreal < FAINT and not each["settled"]:
            continue
        real = min(max(1 - unreal, FAINT), 1)
        stays = [Stay(name, first, last, real) for name, first, last in each["stays"]]
        place, since = each["run"]
        aliases = [name for name in each.get("names", ()) if name != each["label"]]
        position = each.get("positions", {}).get(stays[-1].place)
        stored = StoredObject(each["label"], stays, belief, position, aliases)
        run = Stay(place, since, max(since, seen), real)
        yield Old(stored, time, (exposure + lifetime) / (moves + 1), hourly, misses, run)


def _brought_up_to(old: Old, time: float, bursts: bool) -> StoredObject | None:
    stored, belief = old.stored, dict(old.stored.belief)
    total = sum(counts.sum() for counts in old.hourly.values()) + 2
    habit = {place: float(np.sum(old.hourly.get(place, 0)) / total) for place in belief}
    looks = [
        (after, place, after - before)
        for place, times in old.misses.items()
        for before, after in pairwise([old.time, *times])
    ]
    then = old.time
    for now, missed, gap in [*sorted(looks), (time, "", 0)]:
        stayed, then = math.exp(min(then - now, 0) / old.pace), now
        belief = {place: stayed * p + (1 - stayed) * habit[place] for place, p in belief.items()}
        if missed:
            there = belief[missed] * 0.999 ** min(gap, 1)  # it may just have been taken
            chance = MISS ** (min(max(gap, 0) / 2, 1) if bursts else 1)
            belief[missed] = there * chance
            belief = {place: min(p / (1 - there * (1 - chance)), 1) for place, p in belief.items()}
    stored.belief, place = belief, likeliest(belief)[0]
    if old.run and old.run.place == place != stored.stays[-1].place and belief[place] > 0.5:
        stored.stays.append(old.run)
    if stored.stays[-1].chance == 0:
        if belief[stored.stays[-1].place] < 0.1:
            return None
        stored.stays = [Stay(x.place, x.first_seen, x.last_seen) for x in stored.stays]
    return stored


def _checks(hourly: dict[str | None, Array]) -> dict[str, list[tuple[int, float, float]]]:
    """Counts by twenty minutes, as checks by half an hour, of which at most ten are kept."""
    there = {x: counts.repeat(2).reshape(SLOTS, 3).mean(1) for x, counts in hourly.items()}
    checked = sum(there.values(), np.zeros(SLOTS))
    scale, slots = 10 / np.maximum(checked, 10), np.flatnonzero(checked).tolist()
    return {
        place: [(i, float(counts[i] * scale[i]), float(checked[i] * scale[i])) for i in slots]
        for place, counts in there.items()
        if place
    }
