"""What all objects share: the places with their logs of looks, and the cameras."""

import math
import zlib
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from rsm.frame import Frame, Position
from rsm.memory import births, sensor
from rsm.memory.constants import LOGGED_LOOKS, NEVER, STEADY_LOOKS, STEADY_SECONDS
from rsm.memory.looks import Stance
from rsm.memory.settings import Settings
from rsm.memory.state import LOOK, PLACE, SENSOR, SPOT, Records, duplicate, joined

YOUNG, REFIT_EVERY = 24, 16  # a camera is refitted at each of its first frames, and then less often
ABSENCE = 0.1  # a gap between frames that is this share of `steady` is an absence
LONG_AGO = 1e9  # seconds since the last look at a place that has had none
ANEW = -1  # the viewpoint of a look from somewhere new


@dataclass
class Camera:
    """A camera's row among the sensors, its clock, and whether it seems to have failed.

    `gap` is the usual time between its frames, and `frames` counts them since its last absence.
    While it reports nothing, `outage` is the odds of a failure as of `dark_since`. `excused` are
    the places whose emptiness was put down to one, and which have shown nothing since. It gives
    `sightings_only` until it shows an empty place beside another, or says where it stands.
    """

    number: int
    time: float
    fitted: float
    frames: int = 0
    gap: float = 1.0
    gaps: int = 0
    outage: float = 0.0
    dark_since: float = 0.0
    excused: list[str] = field(default_factory=list)
    sightings_only: bool = True


class Home:
    """The arrays that the compiled functions share, and the names of their rows."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.shared = duplicate(sensor.assumptions(settings))
        self.numbers: dict[str, int] = {}
        self.places, self.unseen = np.zeros(0, PLACE), np.zeros(0, SPOT)
        self.looks = np.zeros((0, LOGGED_LOOKS), LOOK)
        self.cameras: dict[str, Camera] = {}
        self.sensors = np.zeros(0, SENSOR)
        self.stance = Stance(0.0, 0, 0, math.nan, math.nan)  # of the latest frame
        self.frame = 0

    def number(self, place: str, time: float) -> int:
        """A place's row. A new place may hold anything."""
        if (number := self.numbers.get(place)) is None:
            number = self.numbers[place] = len(self.numbers)
            if number == len(self.places):
                self.grow(max(4, number))
            self.unseen[number] = self.blank_spot(number)[0]
            self.places[number]["overlooked"], self.places[number]["awaited"] = 1, time
            self.places[number]["exposed"] = sensor.first_exposure(self.shared[0])
            self.shared["places"] = len(self.numbers)
        return number

    def grow(self, rows: int) -> None:
        self.places = joined(self.places, np.zeros(rows, PLACE))
        self.unseen = joined(self.unseen, np.zeros(rows, SPOT))
        self.looks = joined(self.looks, np.zeros(rows * LOGGED_LOOKS, LOOK))
        self.looks = self.looks.reshape(-1, LOGGED_LOOKS)

    @staticmethod
    def blank_spot(number: int) -> Records:
        spot = np.zeros(1, SPOT)
        spot["place"], spot["fresh"], spot["errors"], spot["scores"] = number, (1, 0, 1, 1), 1, 1
        spot["abiding"] = 1
        return spot

    def camera(self, name: str | None, time: float) -> Camera:
        if (camera := self.cameras.get(name or "")) is None:
            camera = self.cameras[name or ""] = Camera(len(self.cameras), time, time)
            self.sensors = joined(self.sensors, sensor.new_sensor(self.shared))
        return camera

    def keep_time(self, camera: Camera, time: float) -> None:
        """Learn a camera's usual gap, and notice an absence."""
        gap, camera.time = time - camera.time, time
        if gap <= 0 or not self.settings.drift:
            return
        if camera.gaps and gap > ABSENCE * self.steady(camera):
            sensor.start_afresh(self.sensors, camera.number, self.shared, gap)
            camera.frames, camera.fitted = 0, time
        else:
            camera.gaps += 1
            camera.gap *= (max(gap, 1e-6) / camera.gap) ** max(0.01, 1 / camera.gaps)

    def steady(self, camera: Camera) -> float:
        """The seconds for which a camera's conditions are expected to hold."""
        return max(STEADY_SECONDS, STEADY_LOOKS * camera.gap) if self.settings.drift else NEVER

    def is_due(self, camera: Camera) -> bool:
        return camera.frames <= YOUNG or camera.frames % REFIT_EVERY == 0

    def refit(self, camera: Camera) -> None:
        self.shared["steady"] = max(map(self.steady, self.cameras.values()))
        kept = math.exp((camera.fitted - camera.time) / self.steady(camera))
        sensor.refit(self.sensors, camera.number, self.shared, kept)
        camera.fitted = camera.time

    def look(self, frame: Frame, camera: Camera) -> None:
        """Log a frame's looks."""
        view = np.array([self.number(place, frame.time) for place in frame.places], np.int64)
        self.stance = stance_of(frame.time, camera.number, frame.viewpoint, frame.position)
        self.frame += 1
        camera.frames += 1
        tables = self.places, self.looks, self.unseen, self.sensors, self.shared
        time, number, viewpoint, x, y = self.stance  # Numba is quicker with a plain tuple
        births.look_around(view, *tables, (time, number, viewpoint, x, y))

    def unreported(self, places: Iterable[str], time: float, until: int) -> tuple[Records, Records]:
        """For known places, `births.unreported`."""
        numbers = np.array([self.numbers[place] for place in places], np.int64)
        tables = self.places, self.looks, self.unseen, self.sensors, self.shared
        return births.unreported(numbers, *tables, time, until)

    def last_look(self, place: str, time: float, viewpoint: str | None) -> tuple[float, bool]:
        """The seconds since a place was in view, and whether that was from this viewpoint."""
        if place not in self.numbers or not (row := self.places[self.numbers[place]])["looks"]:
            return LONG_AGO, False
        last, here = row["frame"].argmax(), stance_of(time, 0, viewpoint, None)
        same = viewpoint is not None and row["viewpoint"][last] == here.viewpoint
        return time - float(row["time"][last]), bool(same)

    def copy(self) -> Self:
        twin = copy(self)
        twin.numbers = self.numbers.copy()
        twin.cameras = {name: copy(camera) for name, camera in self.cameras.items()}
        for name in ("shared", "places", "unseen", "looks", "sensors"):
            setattr(twin, name, duplicate(getattr(self, name)))
        return twin


def stance_of(time: float, camera: int, viewpoint: str | None, position: Position | None) -> Stance:
    name = zlib.crc32((viewpoint or "").encode(errors="replace"))
    x, y = position or (math.nan, math.nan)
    return Stance(time, camera, name, x, y)
