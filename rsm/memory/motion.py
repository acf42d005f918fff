"""How an object comes, goes and moves between looks, and how its habits are learned.

It is picked up at its own pace, and put down where its habit for that time of day says. The habit
has a row for "elsewhere" too, so an object may usually be where no look reaches.
"""

import math

from rsm.memory.constants import (
    HABIT_LIFE,
    REACH,
    SLOT,
    SLOT_PRIORS,
    SLOTS,
    SPREAD,
    STRANGE,
    SURPRISE,
    TINY,
    UNKNOWN_PLACES,
)
from rsm.memory.sightings import renew
from rsm.memory.state import EMPTY, GHOST, HERE, TWIN, Record, Records, equation


@equation
def pace(thing: Record, home: Record) -> float:
    """λ = (moves + 1) / (exposure + 1 / λ₀), where λ₀ is the same estimate for the whole home."""
    usual = (home.moves + 1) / (home.exposure + home.lifetime)
    return (thing.moves + 1) / (thing.exposure + 1 / usual)


@equation
def slot_prior(home: Record) -> float:
    """κ: whichever of `SLOT_PRIORS` has best foretold where things were in this home."""
    best = 0
    for i in range(len(SLOT_PRIORS)):
        if home.routine[i] > home.routine[best]:
            best = i
    return SLOT_PRIORS[best]


@equation
def even_share(where: Records, home: Record) -> float:
    """u: one place's share of an object that could be anywhere."""
    return 1 / (max(home.places, len(where) - 1) + UNKNOWN_PLACES)


@equation
def totals(where: Records, slot: int) -> tuple[float, float]:
    """All of an object's counts, and those of one slot of the day."""
    count = hourly = 0.0
    for row in where:
        count += row.count
        hourly += row.hourly[slot]
    return count, hourly


@equation
def habit(row: Record, even: float, slot: int, sums: tuple[float, float], prior: float) -> float:
    """h = (count in this slot + κ g) / (all in this slot + κ), g = (count + α u) / (all + α)."""
    overall = (row.count + STRANGE * even) / (sums[0] + STRANGE)
    return (row.hourly[slot] + prior * overall) / (sums[1] + prior)


@equation
def slot_of(time: float) -> int:
    return int(time // SLOT % SLOTS)


@equation
def set_habits(thing: Record, where: Records, time: float, home: Record) -> None:
    """Work out where the object would be put down at this time."""
    slot, prior, even = slot_of(time), slot_prior(home), even_share(where, home)
    sums, trust = totals(where, slot), math.exp((thing.seen - time) / HABIT_LIFE)
    left = 1.0
    for row in where[:-1]:
        row.habit = trust * habit(row, even, slot, sums, prior) + (1 - trust) * even
        left -= row.habit
    where[-1].habit = max(left, TINY)


@equation
def strange_share(thing: Record, where: Records, home: Record) -> float:
    """The habit of a place where the object has never been, as a share of that of "elsewhere"."""
    prior, even = slot_prior(home), even_share(where, home)
    count, hourly = totals(where, slot_of(thing.time))
    trust = math.exp((thing.seen - thing.time) / HABIT_LIFE)
    learned = prior / (hourly + prior) * STRANGE / (count + STRANGE)
    return min(1.0, even * (trust * learned + 1 - trust) / where[-1].habit)


@equation
def predict(thing: Record, where: Records, spots: Records, time: float, home: Record) -> None:
    """p ← s p + (1 − s) h, with s = exp(−λ × seconds).

    Where the habit weakens with the time of day, the object leaves in proportion, so that a belief
    which matches the habit goes on matching it.
    """
    seconds = time - thing.time
    if seconds <= 0:
        return
    stays = math.exp(-seconds * pace(thing, home))
    moved = room = 0.0
    for row in where:
        row.before = row.habit
    if time // SLOT != thing.time // SLOT:
        set_habits(thing, where, time, home)
    for row in where:
        kept = stays * min(1.0, row.habit / row.before)
        moved += (1 - kept) * row.mass
        room += row.habit - kept * row.before

    turnover = -math.expm1(-seconds / home.lifetime)
    born = thing.unreal * thing.birth * turnover
    real = 1 - thing.unreal + born * len(spots)
    steady = math.exp(-seconds / home.steady)
    for i, row in enumerate(where):
        kept = stays * min(1.0, row.habit / row.before)
        share = (row.habit - kept * row.before) / (room + TINY)
        stayed, left = kept * row.mass, (1 - kept) * row.mass * (1 - share)
        remained, row.mass = row.mass - left, stayed + moved * share + TINY
        if i < len(spots):
            row.mass += born
            spots[i].abiding *= remained / row.mass
            exchange(spots[i], steady * stayed / row.mass, left / max(real - row.mass, left + TINY))
            age(spots[i], turnover, thing.twin)
    thing.unreal -= born * len(spots)
    thing.unsettled += (1 - thing.unsettled) * turnover
    thing.time = time


@equation
def exchange(spot: Record, stayed: float, vacated: float) -> None:
    """An object that has arrived, and a spot that it has left, have errors that are new.

    `stayed` is the share of HERE that has not moved, and `vacated` the share of the rest that has.
    """
    renew(spot, HERE, stayed)
    for case in (TWIN, EMPTY):
        spot.held[case] *= 1 - vacated
        spot.fresh[case] *= 1 - vacated
    spot.fresh[EMPTY] += vacated


@equation
def age(spot: Record, turnover: float, twin: float) -> None:
    """Twins come and go, and so does whatever fools the detector."""
    went = turnover * (spot.held[TWIN] + spot.fresh[TWIN])
    came = turnover * twin * (spot.held[EMPTY] + spot.fresh[EMPTY])
    for case, kept in ((TWIN, 1 - turnover), (EMPTY, 1 - turnover * twin)):
        spot.held[case] *= kept
        spot.fresh[case] *= kept
    spot.fresh[TWIN] += came
    spot.fresh[EMPTY] += went
    renew(spot, EMPTY, 1 - turnover)
    renew(spot, GHOST, 1 - turnover)


@equation
def surprise(thing: Record, where: Records, spots: Records, i: int, home: Record) -> None:
    """At any look, whatever the habit, the object may just have left a spot or come to it.

    So no belief is ever more than a bounded amount of evidence from being overturned.
    """
    row, elsewhere = where[i], where[-1]
    others = max(0.0, 1 - thing.unreal - row.mass)
    left, born = SURPRISE * row.mass, SURPRISE * thing.birth * thing.unreal
    stayed = row.mass - left
    for other in where:
        other.mass *= 1 - SURPRISE
    row.mass = stayed + SURPRISE * others + born + TINY
    elsewhere.mass += left
    spots[i].abiding *= stayed / row.mass
    thing.unreal -= born
    thing.unsettled += (1 - thing.unsettled) * SURPRISE
    exchange(spots[i], stayed / row.mass, left / (others + left + TINY))
    age(spots[i], SURPRISE, thing.twin)


@equation
def count_belief(thing: Record, where: Records, weight: float, home: Record) -> None:
    """Add the whole belief, "elsewhere" included, to the habit."""
    now, then = int(thing.time // SLOT % 2**40), int(thing.counted // SLOT % 2**40)
    for row in where:
        for slot in range(then - REACH, then + 1):
            if slot < now - REACH or now < then:
                amount = row.recent[slot % (REACH + 1)]
                row.recent[slot % (REACH + 1)] = 0
                for offset in range(-REACH, REACH + 1):
                    shifted = slot_of(thing.counted) + slot - then + offset
                    row.hourly[shifted % SLOTS] += amount * SPREAD ** abs(offset)
        row.recent[now % (REACH + 1)] += weight * row.mass
        row.count += weight * row.mass
    thing.counted = thing.time
    set_habits(thing, where, thing.time, home)


@equation
def score_routine(thing: Record, where: Records, i: int, weight: float, home: Record) -> None:
    """Credit each κ with the log of the chance that it gave to the spot of a sighting."""
    slot, even = slot_of(thing.time), even_share(where, home)
    sums = totals(where, slot)
    for j in range(len(SLOT_PRIORS)):
        chance = habit(where[i], even, slot, sums, SLOT_PRIORS[j])
        home.routine[j] += weight * where[i].mass * math.log(chance)
