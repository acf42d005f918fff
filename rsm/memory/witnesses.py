"""How things and furniture tell a camera what they have shown of its errors."""

import math

import numpy as np

from rsm.memory.constants import (
    CLASS_COUNT,
    FURNITURE_WITNESSES,
    KIND_COUNT,
    LOGGED_LOOKS,
    TINY,
    WITNESSES,
)
from rsm.memory.sightings import (
    MISSED,
    SEEN,
    WORK,
    normalise,
    prepare,
    rejudge,
    renew,
    weigh,
)
from rsm.memory.state import (
    ALL_WITNESSES,
    GHOST,
    HERE,
    Record,
    Records,
    compiled,
    equation,
)


@equation
def prior_row(sensor: Record, witness: int, serial: int) -> int:
    """A thing is judged by what the camera has learned from the others."""
    return witness if sensor.witness[witness] == serial else ALL_WITNESSES


@equation
def testify(sensor: Record, witness: int, serial: int, spot: Record, presence: float) -> None:
    """Tell a camera what one spot has shown of its errors, and how likely a thing is there."""
    row, total = prior_row(sensor, witness, serial), 0.0
    for k in range(CLASS_COUNT):
        total += sensor.priors[row, k] * spot.errors[HERE, k]
    for k in range(CLASS_COUNT):
        sensor.testimony[witness, k] = spot.errors[HERE, k] / total
    if row != witness:
        sensor.haunting[witness] = sensor.haunting[row]
        sensor.recall[witness] = sensor.recall[row]
        for k in range(CLASS_COUNT):
            sensor.priors[witness, k] = sensor.priors[row, k]
    sensor.witness[witness], sensor.presence[witness] = serial, presence * spot.held[HERE]


@equation
def testify_as_ghost(
    sensor: Record, witness: int, spot: Record, chance: float, home: Record
) -> None:
    """Add what the witness shows if it is a ghost: its camera's kind of error, and not its rate."""
    fits, total = np.zeros(KIND_COUNT), TINY * TINY
    for k in range(CLASS_COUNT):
        fits[k % KIND_COUNT] += home.ghost_weights[k // KIND_COUNT] * spot.errors[GHOST, k]
    for k in range(CLASS_COUNT):
        total += sensor.priors[witness, k] * fits[k % KIND_COUNT]
    sensor.presence[witness] += chance
    share = chance / (sensor.presence[witness] + TINY * TINY)
    for k in range(CLASS_COUNT):
        as_real = sensor.testimony[witness, k]
        sensor.testimony[witness, k] = (1 - share) * as_real + share * fits[k % KIND_COUNT] / total


@compiled
def bear_witness(
    things: Records,
    where: Records,
    spots: Records,
    places: Records,
    sensors: Records,
    camera: int,
    homes: Records,
) -> None:
    """Let an object testify at the spot where it is likeliest to be."""
    thing, sensor, best = things[0], sensors[camera], 0
    for i in range(len(spots)):
        if where[i].mass > where[best].mass:
            best = i
    witness = thing.serial % WITNESSES
    testify(sensor, witness, thing.serial, spots[best], where[best].mass)
    testify_as_ghost(sensor, witness, spots[best], thing.unreal * spots[best].held[GHOST], homes[0])
    sensor.ghostly[witness] = thing.unreal / (1 - thing.unreal + 1e-6) / sensor.haunting[witness]
    for spot in spots:
        sensor.ghostly[witness] += spot.ghostly
    sensor.exposed[witness] = places[spots[best].place].exposed * sensor.recall[witness]


@compiled
def check_furniture(
    spots: Records,
    places: Records,
    looks: Records,
    sensors: Records,
    homes: Records,
    seen: bool,
    misplaced: bool,
) -> None:
    """Furniture is known to be there, so its errors are the camera's, with no delay."""
    spot, home, work = spots[0], homes[0], np.empty(WORK, np.float32)
    count = places[spot.place].looks
    look = looks[spot.place, (count - 1) % LOGGED_LOOKS]
    sensor, witness = sensors[look.camera], WITNESSES + spot.place % FURNITURE_WITNESSES
    if count > 1:
        before = looks[spot.place, (count - 2) % LOGGED_LOOKS]
        renew(spot, HERE, math.exp((before.time - look.time) / home.steady))
    prepare(work, look, 0.0, sensor, prior_row(sensor, witness, spot.place), home)
    normalise(spot, HERE, rejudge(spot, HERE, work))
    weigh(spot, HERE, look, work, home, SEEN if seen else MISSED)
    spot.held[HERE], spot.reported[look.vantage] = 1, seen
    testify(sensor, witness, spot.place, spot, 1.0)
    sensor.exposed[witness] = places[spot.place].exposed * sensor.recall[witness]
    sensor.readings += seen
    sensor.misses += not seen
    sensor.strays += misplaced
