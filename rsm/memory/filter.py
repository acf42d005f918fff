"""The Bayes filter for one object: where it is, and whether it was ever real.

It is exact while nothing moves. A move mixes what is known of a spot's errors with the prior.
"""

import numpy as np

from rsm.memory import motion
from rsm.memory.constants import (
    KIND_COUNT,
    LOGGED_LOOKS,
    SLOT,
    THRONG,
    TINY,
    UNSEEN_COUNTS,
    WITNESSES,
)
from rsm.memory.motion import count_belief, predict, set_habits, surprise
from rsm.memory.sightings import (
    GHOST_PRIOR,
    MISSED,
    SEEN,
    WORK,
    normalise,
    prepare,
    rejudge,
    skim,
    weigh,
)
from rsm.memory.state import (
    EMPTY,
    GHOST,
    HERE,
    TWIN,
    Record,
    Records,
    compiled,
    equation,
)
from rsm.memory.witnesses import prior_row


@equation
def update(
    thing: Record,
    where: Records,
    spots: Records,
    i: int,
    look: Record,
    work: Records,
    home: Record,
    here: tuple[float, float, float],
    read: bool,
) -> tuple[float, float]:
    """p(x) ← p(x) p(z | x) / p(z), for one look at spot i. Returns p(z | here) and p(z | not)."""
    spot, outcome = spots[i], SEEN if read else MISSED
    present = weigh(spot, HERE, look, work, home, here)
    absent = weigh(spot, TWIN, look, work, home, outcome)
    absent += weigh(spot, EMPTY, look, work, home, outcome)
    unreal = weigh(spot, GHOST, look, work, home, outcome)
    spot.reported[look.vantage], spot.strayed, spot.fading = read, 0.0, 0.0
    spot.missed += not read
    reweigh(thing, where, spot, i, present, absent, unreal)
    return present, absent


@equation
def reconsider(thing: Record, where: Records, spots: Records, i: int, work: Records) -> None:
    """What has been learned of the camera bears on the past looks at spot i too."""
    spot = spots[i]
    present, unreal = rejudge(spot, HERE, work), rejudge(spot, GHOST, work)
    absent = rejudge(spot, TWIN, work) + rejudge(spot, EMPTY, work)
    reweigh(thing, where, spot, i, present, absent, unreal)


@equation
def reweigh(
    thing: Record,
    where: Records,
    spot: Record,
    i: int,
    present: float,
    absent: float,
    unreal: float,
) -> None:
    """Bayes' rule, given the likelihoods of being at spot i, anywhere else, and never real."""
    for case, chance in enumerate((present, absent, absent, unreal)):
        normalise(spot, case, chance)
    total = thing.unreal = thing.unreal * unreal
    for x, row in enumerate(where):
        row.mass *= present if x == i else absent
        total += row.mass
    for row in where:
        row.mass = row.mass / total + TINY
    thing.unreal /= total


@equation
def ghost_odds(spot: Record, away: float, work: Records) -> float:
    """The odds that a ghost explains the reports at a spot, given a real object `away` from it."""
    plain = prior = 0.0
    for kind in range(KIND_COUNT):
        plain += work[GHOST_PRIOR, kind] * spot.errors[EMPTY, kind]
        prior += work[GHOST_PRIOR, kind]
    ghost = away * spot.held[EMPTY] * (1 - plain / prior)
    return max(0.0, ghost) / (1 - ghost + 1e-6)


@equation
def next_miss(spots: Records, places: Records, looks: Records, until: int) -> int:
    """The spot with the oldest look that is not yet taken in, or -1."""
    first = -1
    for i, spot in enumerate(spots):
        spot.looks = max(spot.looks, places[spot.place].looks - LOGGED_LOOKS)
        if spot.looks < places[spot.place].looks:
            frame = looks[spot.place, spot.looks % LOGGED_LOOKS].frame
            if frame < until:
                first, until = i, frame
    return first


@equation
def replay(
    thing: Record,
    where: Records,
    spots: Records,
    places: Records,
    looks: Records,
    sensors: Records,
    home: Record,
    work: Records,
    until: int,
) -> None:
    """Take in the looks before frame `until` that did not report the object."""
    set_habits(thing, where, thing.time, home)
    i = next_miss(spots, places, looks, until)
    while i >= 0:
        look = looks[spots[i].place, spots[i].looks % LOGGED_LOOKS]
        uncounted = (thing.time - thing.counted) / SLOT
        if home.habits and look.time > thing.time and uncounted >= 0.5:
            count_belief(thing, where, UNSEEN_COUNTS * min(1.0, uncounted), home)
        sensor = sensors[look.camera]
        predict(thing, where, spots, look.time, home)
        surprise(thing, where, spots, i, home)
        row = prior_row(sensor, thing.serial % WITNESSES, thing.serial)
        prepare(work, look, 0.0, sensor, row, home)
        reconsider(thing, where, spots, i, work)
        update(thing, where, spots, i, look, work, home, MISSED, False)
        away = 1 - thing.unreal - where[i].mass
        spots[i].ghostly = ghost_odds(spots[i], away, work) / sensor.haunting[row]
        spots[i].looks += 1
        place = places[spots[i].place]
        between = place.looks - spots[i].looks - 2  # the last two are taken one by one
        if place.residents > THRONG and between > 0:
            skim(spots[i], look, between, work, home)
        i = next_miss(spots, places, looks, until)


@compiled
def advance(
    things: Records,
    where: Records,
    spots: Records,
    places: Records,
    looks: Records,
    sensors: Records,
    homes: Records,
    time: float,
    until: int,
) -> float:
    """Bring an object up to a time, with the looks before frame `until`.

    Returns the share of "elsewhere" that falls to any one place which is not among its spots.
    """
    thing, home, work = things[0], homes[0], np.empty(WORK, np.float32)
    replay(thing, where, spots, places, looks, sensors, home, work, until)
    predict(thing, where, spots, time, home)
    return motion.strange_share(thing, where, home)
