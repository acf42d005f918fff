"""A frame that reports an object: its readings, its misses, and what follows from them."""

import math

import numpy as np

from rsm.memory import motion
from rsm.memory.constants import (
    CONFIRMED,
    CONFUSIONS,
    FADING,
    LOGGED_LOOKS,
    NEGLIGIBLE,
    RETURNED,
    SETTLED,
    SLOT,
    TINY,
    UNDECLARED,
    VANTAGES,
    WITNESSES,
)
from rsm.memory.filter import ghost_odds, reconsider, replay, update
from rsm.memory.motion import count_belief, predict, surprise
from rsm.memory.sightings import WORK, foresee, last_outcome, prepare, usual_score
from rsm.memory.state import EMPTY, HERE, LOOK, TWIN, Record, Records, compiled, equation
from rsm.memory.witnesses import bear_witness, prior_row


@compiled
def read(
    things: Records,
    where: Records,
    spots: Records,
    places: Records,
    looks: Records,
    sensors: Records,
    homes: Records,
    scores: Records,
    time: float,
    camera: int,
    in_view: int,
) -> tuple[int, float, bool, int]:
    """Take in the latest frame, which reported the object with `scores` at its spots.

    Returns the spot of the likeliest reading, its chance, whether a stay begins there, and a spot
    that has turned out to hold another object, or -1. The scores are cleared.
    """
    thing, home, sensor = things[0], homes[0], sensors[camera]
    work = np.empty(WORK, np.float32)
    row = prior_row(sensor, thing.serial % WITNESSES, thing.serial)
    replay(thing, where, spots, places, looks, sensors, home, work, home.frame)
    predict(thing, where, spots, time, home)
    before = 1 - thing.unreal, where[thing.home].mass, where[thing.home].habit

    best = 0
    for i, spot in enumerate(spots):
        if scores[i] > 0 or spot.looks < places[spot.place].looks:
            surprise(thing, where, spots, i, home)
        if scores[i] > scores[best]:
            best = i
    tables = places, looks, sensor, home
    gain = take_readings(thing, where, spots, tables, work, row, scores, best)
    take_misses(thing, where, spots, tables, work, row, best, gain, in_view)
    for i, spot in enumerate(spots):
        if scores[i] > 0:
            away = 1 - thing.unreal - where[i].mass
            spot.ghostly = ghost_odds(spot, away, work) / sensor.haunting[row]
    count_strays(thing, where, spots, best, sensor)
    bear_witness(things, where, spots, places, sensors, camera, homes)

    likeliest = best
    for i in range(len(spots)):
        if scores[i] > 0 and where[i].mass > where[likeliest].mass:
            likeliest = i
    begins = settle(thing, where, spots[likeliest], likeliest, before, sensor, home)
    thing.named, thing.seen = best, time
    twin = find_twin(thing, where, spots, scores, likeliest)
    for i in range(len(spots)):
        scores[i] = 0
    return likeliest, where[likeliest].mass, begins, twin


@equation
def take_readings(
    thing: Record,
    where: Records,
    spots: Records,
    tables: tuple[Records, Records, Record, Record],
    work: Records,
    row: int,
    scores: Records,
    best: int,
) -> float:
    """Update on each reading. Returns how much the `best` would favour a misplaced sighting."""
    places, looks, sensor, home = tables
    alone = np.zeros(1, LOOK)  # a reading at a place that is not in view repeats no look
    alone[0].vantage, alone[0].shows = VANTAGES - 1, 1
    gain = 0.0
    for i, spot in enumerate(spots):
        if scores[i] > 0:
            declared = spot.looks < places[spot.place].looks
            look = looks[spot.place, spot.looks % LOGGED_LOOKS] if declared else alone[0]
            prepare(work, look, scores[i], sensor, row, home)
            reconsider(thing, where, spots, i, work)
            quiet = 1 - foresee(spot, TWIN, look, work, home)[0]
            quiet -= foresee(spot, EMPTY, look, work, home)[0]
            right = 0.0, 1.0, -spot.strayed
            _, absent = update(thing, where, spots, i, look, work, home, right, True)
            spot.fading = (1 - scores[i]) ** FADING if home.hidden and home.scores else 0.0
            if i == best:
                gain = usual_score(work, home) * max(quiet, 0.0) / (absent + TINY)
                gain /= 1.0 if declared else UNDECLARED
            spot.looks = places[spot.place].looks
    return gain


@equation
def take_misses(
    thing: Record,
    where: Records,
    spots: Records,
    tables: tuple[Records, Records, Record, Record],
    work: Records,
    row: int,
    best: int,
    gain: float,
    in_view: int,
) -> None:
    """Update on the spots that were in view and had no reading."""
    places, looks, sensor, home = tables
    wrong = sensor.wrong / (1 - sensor.wrong) / max(CONFUSIONS, in_view - 1)
    for i, spot in enumerate(spots):
        if spot.looks < places[spot.place].looks:
            look = looks[spot.place, spot.looks % LOGGED_LOOKS]
            prepare(work, look, 0.0, sensor, row, home)
            reconsider(thing, where, spots, i, work)
            missed = 1 - foresee(spot, HERE, look, work, home)[0]
            outcome = stray_outcome(spot, look, wrong, thing.named == best, gain)
            present, _ = update(thing, where, spots, i, look, work, home, outcome, False)
            spot.strayed = min(1.0, max(0.0, 1 - missed / present))
            spot.looks += 1
        else:
            spot.strayed = 0.0


@equation
def stray_outcome(
    spot: Record, look: Record, wrong: float, repeated: bool, gain: float
) -> tuple[float, float, float]:
    """An object that is not reported at its spot was missed, or seen and put at another place.

    p(names that place | seen) = ρ [it did so last time] + (1 − ρ z_last) w / n. `wrong` is w / n,
    and `gain` how much better that explains the reading than anything at the place does.
    """
    again = spot.strayed * repeated - last_outcome(spot, HERE, look) * wrong
    return 1.0, gain * wrong, gain * again


@equation
def count_strays(thing: Record, where: Records, spots: Records, best: int, sensor: Record) -> None:
    """Tell the camera the chance that the best reading named a wrong place."""
    stray = others = 0.0
    for i in range(len(where)):
        if i != best:
            others += where[i].mass
            stray += where[i].mass * spots[i].strayed if i < len(spots) else 0.0
    motion.exchange(spots[best], 1.0, min(1.0, stray / others))
    sensor.readings += 1 - thing.unreal
    sensor.strays += stray


@equation
def settle(
    thing: Record,
    where: Records,
    spot: Record,
    i: int,
    before: tuple[float, float, float],
    sensor: Record,
    home: Record,
) -> bool:
    """Learn from a sighting at spot i, and say whether a stay begins there.

    `before` the frame, the object had a chance of being real, one of being at home, and a habit.
    """
    (was_real, at_home, habit), sure = before, where[i].mass
    begins = sure > SETTLED and (i != thing.home or at_home / (was_real + TINY) < NEGLIGIBLE)
    if home.habits:
        back = sure * was_real if i == thing.home and spot.abiding < RETURNED else 0.0
        learn_habits(thing, where, i, begins, back, 1 - habit, home)
    if sure > CONFIRMED:
        home.moves, thing.arrived = home.moves + thing.arrived * home.habits, 0.0
    if begins:
        thing.home = i
    else:
        sensor.misses += sure * min(1.0, spot.abiding) * spot.missed
    spot.missed, spot.abiding = 0, 1
    thing.unsettled *= max(0.0, 1 - sure)
    return begins


@equation
def learn_habits(
    thing: Record, where: Records, i: int, moved: bool, back: float, leaving: float, home: Record
) -> None:
    """Count a sighting at spot i. A move shows once in a gap at most, and only if to elsewhere.

    `back` is the chance that it has come back to this spot after looks that found it gone.
    """
    rate = motion.pace(thing, home)
    exposure = -math.expm1(rate * (thing.seen - thing.time)) / rate * leaving * (1 - thing.unreal)
    thing.moves += max(moved, back)
    home.moves += max(moved, back)
    thing.exposure += exposure
    home.exposure += exposure
    uncounted = (thing.time - thing.counted) / SLOT
    if moved or uncounted >= 0.5:
        weight = 1.0 if moved else min(1.0, uncounted)
        motion.score_routine(thing, where, i, weight, home)
        count_belief(thing, where, weight, home)


@equation
def find_twin(thing: Record, where: Records, spots: Records, scores: Records, own: int) -> int:
    """A spot whose reading is more likely than not of another object with this label, or -1."""
    count, twin = 0, -1
    for i in range(len(spots)):
        count += scores[i] > 0
    for i, spot in enumerate(spots):
        apart = where[i].mass < NEGLIGIBLE or (count > 1 and i != own)
        if scores[i] > 0 and apart and i != thing.home and spot.held[TWIN] > 0.5:
            twin = i
    return twin
