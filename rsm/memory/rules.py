"""What a memory file holds under its key `rule`. `book/manual/formats.md` describes it."""

import zlib
from collections import defaultdict
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

from rsm.errors import InputError
from rsm.frame import Position
from rsm.memory.bayes import Bayes, CameraState
from rsm.memory.belief import Rule, Stay, Told
from rsm.memory.corrections import Thing, plant
from rsm.memory.heuristic import Heuristic, Link
from rsm.memory.home import Home
from rsm.memory.settings import ODD, Settings
from rsm.memory.world import DAY, SLOTS, World, paces

MODEL = 1  # of the working numbers. Raise it when they change, and older ones are then set aside.

Name = Annotated[str, Meta(min_length=1)]
Chance = Annotated[float, Meta(ge=0, le=1)]
Amount = Annotated[float, Meta(ge=0, le=1e300)]
Check = tuple[Annotated[int, Meta(ge=0, lt=SLOTS)], Amount, Amount]  # slot, there, checked


class StoredObject(Struct, omit_defaults=True, forbid_unknown_fields=True):
    label: Name
    stays: Annotated[list[Stay], Meta(min_length=1)]
    belief: dict[Name, Chance] = {}
    position: Position | None = None
    names: list[Name] = []


class Habits(Struct, forbid_unknown_fields=True):
    pace: Annotated[float, Meta(gt=0, le=1e300)]
    places: dict[Name, list[Check]]


class StoredBayes(Struct, tag="bayes", tag_field="name", forbid_unknown_fields=True):
    """What the user would miss, and then the model's own numbers, which it can do without."""

    settings: Settings
    objects: list[StoredObject]
    habits: dict[str, Habits]
    corrections: list[Told] = []
    waiting: list[Told] = []
    model: int | None = None
    working: bytes = b""


class StoredHeuristic(Struct, tag="heuristic", tag_field="name", forbid_unknown_fields=True):
    decay: bool
    links: dict[str, dict[str, Link]]


def pack(rule: Rule) -> StoredBayes | StoredHeuristic:
    if isinstance(rule, Heuristic):
        return StoredHeuristic(rule.decay, rule.links)
    if not isinstance(rule, Bayes):
        raise InputError(f"a memory with the rule {type(rule).__name__} has no file format")
    home = rule.home
    working = msgspec.msgpack.encode((home, rule.sources), enc_hook=_from_array)
    known = _objects(home), _habits(home), home.corrections, home.waiting
    return StoredBayes(rule.settings, *known, MODEL, zlib.compress(working, level=1))


def unpack(text: msgspec.Raw, time: float | None) -> Rule:
    """The rule as of a `time`, which is None before the first frame. Damage raises `ValueError`."""
    stored = msgspec.json.decode(text, type=StoredBayes | StoredHeuristic)
    if isinstance(stored, StoredHeuristic):
        return _heuristic(stored, time)
    rule = Bayes(stored.settings)
    rule.time = time
    if stored.model != MODEL:
        _plant(stored, rule.home, time)
        return rule
    try:
        working, kind = zlib.decompress(stored.working), tuple[Home, dict[str, CameraState]]
    except zlib.error:
        raise ValueError("its working numbers are cut short or garbled") from None
    rule.home, rule.sources = msgspec.msgpack.decode(working, type=kind, dec_hook=_to_array)
    if rule.home.world.settings != stored.settings:
        raise ValueError("its settings are not those that its numbers were made with")
    if time is not None and any(source.errors.time > time for source in rule.sources.values()):
        raise ValueError("it knows of a time after its last frame")
    return rule


def _objects(home: Home) -> list[StoredObject]:
    names: dict[int, list[str]] = {}
    for name, cell in home.aliases.items():
        names.setdefault(cell, []).append(name)
    objects = [StoredObject(x, stays) for x, lost in home.history.lost.items() for stays in lost]
    chances = home.world.cells.occupancy().clip(0, 1).tolist()
    for cell, visit in home.history.visits.items():
        if visit.earlier is not None or (visit.real > 0.5 and not visit.ended):
            label, belief = home.world.names[cell][0], {visit.place: chances[cell]}
            objects.append(
                StoredObject(label, visit.stays(), belief, visit.position, names.get(cell, []))
            )
    return objects


def _habits(home: Home) -> dict[str, Habits]:
    world, habits = home.world, {}
    seconds, _ = paces(world.settings.lifetime, world.settings.habits)
    log_pace = (world.cells.mover @ np.log(seconds)).tolist()
    for label, cells in world.of.items():
        places = {}
        for cell in reversed(cells[1:]):  # of several alike, the first
            there, checked = world.cells.counts[cell].clip(0).round(3).tolist()
            places[world.names[cell][1]] = [(i, there[i], n) for i, n in enumerate(checked) if n]
        habits[label] = Habits(float(np.exp(sum(log_pace[cell] for cell in cells))), places)
    return habits


def _plant(stored: StoredBayes, home: Home, time: float | None) -> None:
    """Start the model anew from the objects and their habits."""
    by_label = defaultdict(list)
    for each in stored.objects:
        by_label[each.label].append(each)
    for label, objects in by_label.items():
        now = max(x.stays[-1].last_seen for x in objects) if time is None else time
        stays = [stay for each in objects for stay in each.stays]
        if not all(x.first_seen <= x.last_seen <= now and 0 <= x.chance <= 1 for x in stays):
            raise ValueError(f"a stay of {label!r} is impossible")
        things = [Thing(each.stays, each.belief, each.position) for each in objects]
        for each, cell in zip(objects, plant(home, label, things, now), strict=True):
            home.aliases |= dict.fromkeys(each.names, cell)
        if stored.settings.habits and label in stored.habits:
            _plant_habits(home.world, label, stored.habits[label], now)
    home.corrections, home.waiting = stored.corrections, stored.waiting


def _plant_habits(world: World, label: str, habits: Habits, now: float) -> None:
    cells = world.cells
    for place, checks in habits.places.items():
        for cell in world.named(label, place) or [world.add(label, place, now)]:
            cells.looked[cell] = now
            for slot, there, checked in checks:
                cells.counts[cell, :, slot] = min(there, checked), checked
    rows, (_, pace) = world.of[label], paces(habits.pace)
    cells.mover[rows] = cells.mover[rows].sum(1, keepdims=True) * pace
    # No camera has seen its places empty yet, so a thing that turns up there is no ghost.
    cells.twin[rows[1:]] = np.maximum(cells.twin[rows[1:]], ODD * world.settings.birth)


def _heuristic(stored: StoredHeuristic, time: float | None) -> Heuristic:
    rule = Heuristic(stored.decay)
    for label, links in stored.links.items():
        for place, link in links.items():
            # A policy may accept a link some time after the last frame, but decay must not grow.
            is_early = stored.decay and time is not None and link.time - DAY > time
            if is_early or not 0 <= link.confidence <= 1:
                raise ValueError(f"a link of {label!r} is impossible")
            rule.link(label, place, link)
    return rule


def _from_array(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.shape, value.astype("<f8").tobytes()
    return float(value)


def _to_array(kind: type, value: Any) -> Any:
    shape, content = value
    return np.frombuffer(content, "<f8").reshape(shape).copy()
