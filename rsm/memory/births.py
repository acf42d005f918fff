"""Things that have not been reported yet: how likely a place is to hold one.

Each place keeps one spot for a label that it has never shown. A first reading starts from a copy
of it, so a thing that turns up where many looks have found nothing is doubted more.
"""

import math

import numpy as np

from rsm.memory.constants import CLASS_COUNT, KIND_COUNT, LOGGED_LOOKS, SURPRISE, TINY
from rsm.memory.looks import Stance, log_look
from rsm.memory.motion import set_habits
from rsm.memory.sightings import GHOST_PRIOR, MISSED, WORK, prepare, rejudge, renew, weigh
from rsm.memory.state import (
    ALL_WITNESSES,
    EMPTY,
    GHOST,
    HERE,
    TWIN,
    Record,
    Records,
    compiled,
    equation,
)


@equation
def overlook(
    place: Record, spot: Record, looks: Records, sensors: Records, home: Record, work: Records
) -> None:
    """Take in a place's latest look: o ← o p(miss | a thing) / p(miss | none)."""
    look = looks[spot.place, spot.looks % LOGGED_LOOKS]
    prepare(work, look, 0.0, sensors[look.camera], ALL_WITNESSES, home)
    for case in (HERE, GHOST):
        rejudge(spot, case, work)
    place.overlooked *= weigh(spot, HERE, look, work, home, MISSED)
    place.overlooked /= weigh(spot, GHOST, look, work, home, MISSED)
    spot.held[HERE] = spot.held[GHOST] = 1
    spot.looks += 1
    place.exposed = exposure(spot, work, home)


@equation
def exposure(spot: Record, work: Records, home: Record) -> float:
    """The chance, at a scale of 1, that a ghost is reported by the end of the next look."""
    chance = 0.0
    for k in range(KIND_COUNT, CLASS_COUNT):
        kind, weight = k % KIND_COUNT, home.ghost_weights[k // KIND_COUNT]
        quiet = spot.errors[GHOST, k] / spot.errors[GHOST, kind] * (1 - home.rates[1, k])
        chance += work[GHOST_PRIOR, kind] * weight * (1 - quiet)
    return chance


@equation
def await_arrivals(place: Record, spot: Record, time: float, home: Record) -> None:
    """o ← s o + (1 − s), where o is the odds of an unreported thing, as a share of the prior's."""
    seconds = time - place.awaited
    stays = math.exp(-seconds / home.lifetime) * (1 - SURPRISE)
    stayed = stays * min(1.0, place.overlooked)
    place.overlooked, place.awaited = stayed + 1 - stays, time
    place.arrived = 1 - (1 - place.arrived) * stayed / place.overlooked
    renew(spot, HERE, math.exp(-seconds / home.steady) * stayed / place.overlooked)
    renew(spot, GHOST, stays)


@compiled
def look_around(
    view: Records,
    places: Records,
    looks: Records,
    unseen: Records,
    sensors: Records,
    homes: Records,
    stance: tuple[float, int, int, float, float],
) -> None:
    """Log a frame's looks. Each place's own spot stays one look behind, for this frame's news."""
    home, here, work = homes[0], Stance(*stance), np.empty(WORK, np.float32)
    home.frame += 1
    for number in view:
        place, spot = places[number], unseen[number]
        if spot.looks < place.looks:
            overlook(place, spot, looks, sensors, home, work)
        await_arrivals(place, spot, here.time, home)
        log_look(looks[number, place.looks % LOGGED_LOOKS], place, here, home)


@compiled
def unreported(
    numbers: Records,
    places: Records,
    looks: Records,
    unseen: Records,
    sensors: Records,
    homes: Records,
    time: float,
    until: int,
) -> tuple[Records, Records]:
    """Copies of some places' own spots at a time, after the looks before `until`, and their o."""
    spots, work = np.empty(len(numbers), unseen.dtype), np.empty(WORK, np.float32)
    odds, scratch = np.empty(len(numbers)), np.empty(1, places.dtype)
    for i in range(len(numbers)):
        spots[i], scratch[0] = unseen[numbers[i]], places[numbers[i]]
        spot, place = spots[i], scratch[0]
        if spot.looks < place.looks and looks[spot.place, spot.looks % LOGGED_LOOKS].frame < until:
            overlook(place, spot, looks, sensors, homes[0], work)
        if time > place.awaited:
            await_arrivals(place, spot, time, homes[0])
        odds[i] = place.overlooked
    return spots, odds


@equation
def copy_case(spot: Record, source: int, target: int, weight: float) -> None:
    """Give one case what is known of another's errors, and a chance of `weight` in all."""
    total = spot.held[source] + spot.fresh[source]
    spot.held[target] = weight * spot.held[source] / total
    spot.fresh[target] = weight * spot.fresh[source] / total
    for k in range(spot.errors.shape[1]):
        spot.errors[target, k] = spot.errors[source, k]
        spot.hidden[target, k] = spot.hidden[source, k]
    for r in range(spot.scores.shape[1]):
        for i in range(spot.scores.shape[2]):
            spot.scores[target, r, i] = spot.scores[source, r, i]
    for vantage in range(spot.unbroken.shape[1]):
        spot.unbroken[target, vantage] = spot.unbroken[source, vantage]
        spot.share[target, vantage] = spot.share[source, vantage]
        spot.counted[target, vantage] = spot.counted[source, vantage]


@compiled
def open_spot(
    things: Records, where: Records, spots: Records, homes: Records, overlooked: float
) -> None:
    """Give an object's newest spot its part of "elsewhere", and of "never real so far"."""
    thing, row, elsewhere, spot = things[0], where[-2], where[-1], spots[-1]
    set_habits(thing, where, thing.time, homes[0])
    unnoticed = min(1.0, overlooked / (thing.unsettled + TINY))
    moved = elsewhere.mass * row.habit / (row.habit + elsewhere.habit) * unnoticed
    born = thing.unreal * thing.birth * overlooked
    row.mass = moved + born + TINY
    elsewhere.mass -= moved
    thing.unreal -= born
    spot.abiding = 1
    copy_case(spot, HERE, TWIN, thing.twin * overlooked)
    copy_case(spot, GHOST, EMPTY, 1 - thing.twin * overlooked)


@compiled
def adopt_twin(spots: Records, homes: Records) -> float:
    """Make the twin at a spot its object, and return the chance that there was one."""
    spot = spots[0]
    chance = spot.held[TWIN] + spot.fresh[TWIN]
    copy_case(spot, TWIN, HERE, 1.0)
    copy_case(spot, EMPTY, GHOST, 1.0)
    copy_case(spot, GHOST, EMPTY, 1.0)
    spot.held[TWIN] = spot.fresh[TWIN] = 0
    return chance
