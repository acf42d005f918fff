"""Simulated sensors by name."""

from dataclasses import dataclass, replace
from reprlib import repr as brief

from rsm import specs
from rsm.errors import InputError
from rsm.perception import noise
from rsm.perception.noise import Bursty, Glance, Independent, Noise, Reading
from rsm.world import PUBLISHED_HOUSE, House


@dataclass(frozen=True)
class ObjectsOnly:
    """Long bursts that miss objects and never furniture. `load_sensor` counts a house's pieces."""

    strength: float = 0.97
    miss_rate: float = 0.5
    furniture: int = len(PUBLISHED_HOUSE.plan.furniture)

    def __post_init__(self) -> None:
        Bursty(self.strength, self.miss_rate)  # refuses a bad rate

    def read(self, glance: Glance) -> Reading | None:
        if glance.entity < self.furniture:
            return Reading(noise.CLEAN_SCORE)
        return Bursty(self.strength, self.miss_rate).read(glance)


SENSORS: dict[str, Noise] = {
    "clean": Independent(0),
    "independent": Independent(0.3),
    "bursty": Bursty(0.9),
    "blind_spots": noise.BlindSpots(0.3),
    "real_bursts": noise.RealBursts(),
    "objects_only": ObjectsOnly(),
}


def load_sensor(name: str, house: House = PUBLISHED_HOUSE) -> Noise:
    """A sensor as typed: `bursty`, `bursty(strength=0.5)`, or your own class as `mine:Flicker`."""
    sensor: Noise = specs.build("sensor", name, SENSORS)
    if isinstance(sensor, ObjectsOnly):
        return replace(sensor, furniture=len(house.plan.furniture))
    if not specs.takes(getattr(sensor, "read", None), 1):
        raise InputError(f"sensor {name!r} needs a method read(glance)")
    return sensor


def check_sensor(name: str) -> None:
    """Try a sensor on a few glances, so that a broken one stops a run before its sweep."""
    sensor = load_sensor(name)
    for second in range(20):
        reading = sensor.read(Glance(0, second % 9, second, second // 9, (3, 5)))
        if reading is not None and not all(hasattr(reading, x) for x in Reading._fields):
            raise InputError(f"sensor {name!r} must return a Reading or None, not {brief(reading)}")
