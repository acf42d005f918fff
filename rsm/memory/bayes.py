"""The Bayesian rule: it takes each frame through both layers of the model."""

import math
import pickle
import zlib
from collections.abc import Iterable
from typing import Self

import numpy as np
from msgspec import Struct, field

from rsm.frame import Detection, Frame, Position, canonical
from rsm.memory import corrections
from rsm.memory.belief import Belief, presence
from rsm.memory.boxes import Mark, Picture, Reading
from rsm.memory.doubts import Doubt, Health
from rsm.memory.history import SURE, Found, Outcome
from rsm.memory.home import Home
from rsm.memory.looks import ErrorModel, Glance
from rsm.memory.settings import ODD, Settings
from rsm.memory.table import Array
from rsm.memory.world import AS_BEFORE, CHANGED, CROWD, EMPTY, ITSELF, OCCUPIED, Forecast, World

STRAY = 0.02  # the chance that a thing that is missed is reported at one particular wrong place
# A pace as quick as the looks cannot be told from misses, least of all by a camera that moves. So
# in each look it loses this much of its chance of a move: from the same spot, and from another.
TIE = (0.1, 0.8)
OFF_MAP = 1e12  # the second coordinate of a viewpoint that has only a name


class CameraState(Struct):
    """All that is kept for one camera."""

    errors: ErrorModel = field(name="camera")
    picture: Picture = field(default_factory=Picture)
    health: Health = field(default_factory=Health)
    sightings_only: bool = True  # it has never said where it stood, nor that a place was empty


class Bayes:
    """A probability over places for each object, under cameras and habits that it learns."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or Settings()
        self.home = Home(World.new(self.settings))
        self.sources: dict[str, CameraState] = {}  # by camera, the latest last
        self.time: float | None = None  # of the last frame

    def observe(self, frame: Frame) -> None:
        """Update the *cells* that a frame looked at. A cell is one label at one place."""
        home, world, settings = self.home, self.home.world, self.settings
        self.time, spot = frame.time, _spot_of(frame)
        corrections.hear(home, frame.time)
        source = self._turn_to(frame, spot)
        errors, picture, health = source.errors, source.picture, source.health

        # 1. Tidy the boxes.
        if picture.is_frozen(frame) and settings.outages:
            health.doubt = Doubt("frozen", errors.time)
            return home.pass_over(frame, health.doubt)
        readings = picture.tidy(frame)

        # 2. Associate each reading with a cell. The other cells in view were missed.
        reports = _associate(readings, frame, home, picture.marks)
        for cell in reports if source.sightings_only else ():
            corrections.presume_move(cell, frame, home)
        skipped = picture.hidden() | reports.keys()
        in_view = (cell for place in frame.places for cell in world.in_view(place))
        cells = [*reports, *(cell for cell in in_view if cell not in skipped)]
        if not cells:
            return None

        # 3. Predict.
        has_moved = spot != errors.spot
        forecast = Forecast(world, cells, frame.time, TIE[has_moved])
        foreseen, looked_before = forecast.occupancy(), world.cells.looked[cells]

        # 4. Weigh the look. An empty frame may be better explained by a camera that is dark.
        scores = np.zeros(len(cells))
        scores[: len(reports)] = [reading.seen.score for reading in reports.values()]
        wear = forecast.cells.wear[forecast.wanted]  # grows as what is there may have changed
        glance = Glance(cells, world.blanks(cells), scores, wear, frame.time, spot)
        weighed = errors.weigh(glance, settings, self.other_camera(errors, frame.time))
        expected = weighed.likelihood[:, OCCUPIED, AS_BEFORE]
        if not reports and settings.outages and not home.was_dark(frame.places):
            health.check(foreseen, expected, frame.time, errors.time)
        if not reports and (doubt := health.dark):
            return home.pass_over(frame, doubt)

        # 5. Update.
        update = forecast.keep(*self._evidence(frame, reports, forecast, weighed.likelihood))

        # 6. Learn the camera, and note what has come and gone.
        picture.remember(reports, cells, frame.time - errors.time)
        errors.learn(glance, weighed, update, world.voices(cells), settings)
        health.recover(frame.time, home.history.has_any(reports))
        chance = update.states[:, OCCUPIED].sum(1)
        table = np.array([looked_before, foreseen, chance, expected, update.wear[:, OCCUPIED]])
        outcomes = map(Outcome, cells, *table.tolist())
        home.history.note(reports, outcomes, frame.time, world)
        return home.note(frame, reports, picture.marks)

    def objects(self, label: str, at: float) -> list[Found]:
        """A label's objects, the best supported first. The past is answered from their stays."""
        if self.time is None or at >= self.time:
            return self.as_of(at, label).home.ranked(label, at)
        then = [found.then(at, self.time) for found in self.home.ranked(label, self.time)]
        return sorted(then, key=lambda found: found.belief.distribution[None])

    def instances(self, label: str, at: float) -> list[Belief]:
        return [found.belief for found in self.objects(label, at) if found.is_listed]

    def probability(self, label: str, place: str, at: float) -> float:
        """The chance that at least one object with a label is at a place."""
        if self.time is None or at >= self.time:
            return self.as_of(at, label).home.presence(label, place, at)
        return presence(self.instances(label, at), place)

    def labels(self) -> Iterable[str]:
        return self.home.labels()

    def as_of(self, time: float, name: str | None = None) -> Self:
        """The rule, or a copy that has heard the corrections of a name up to a later time."""
        due = {self.home.label_of(told.label) for told in self.home.waiting if told.time <= time}
        if not due or (name is not None and self.home.label_of(name) not in due):
            return self
        twin = self.copy()
        corrections.hear(twin.home, time)
        return twin

    def forget(self, label: str) -> None:
        """Drop every object with a label, and every trace of the name."""
        corrections.forget(self.home, label)
        for source in self.sources.values():
            source.picture.forget(label)

    def sensor(self, camera: str | None = None) -> dict[str, float]:
        source = self.source(camera)
        failed = source.health.doubt.chance if source.health.doubt else 0.0
        return source.errors.summary(self.settings) | {"failed": failed}

    def source(self, camera: str | None = None) -> CameraState:
        """A camera's state; by default, that of the one that looked last."""
        name = next(reversed(self.sources), "") if camera is None else camera
        if name in self.sources:
            return self.sources[name]
        others = [source.errors for source in self.sources.values()]
        busiest = max(others, key=lambda errors: len(errors.rows), default=None)
        return CameraState(ErrorModel.new(self.settings, like=busiest))

    def other_camera(self, own: ErrorModel, time: float) -> ErrorModel | None:
        """The camera that looked last, if that is nearer to now than to this one's last look."""
        others = (x.errors for x in reversed(self.sources.values()) if x.errors is not own)
        other = next(others, None)
        return other if other and other.time - own.time >= time - other.time else None

    def copy(self) -> Self:
        return pickle.loads(pickle.dumps(self))

    def _turn_to(self, frame: Frame, spot: Position) -> CameraState:
        source = self.source(name := frame.camera or "")
        self.sources.pop(name, None)
        self.sources[name] = source
        if spot != source.errors.spot:
            source.picture.marks = {}
        if source.sightings_only:
            empty = len(frame.places) > 1 and {*frame.places} - {x.place for x in frame.detections}
            source.sightings_only = not (empty or frame.viewpoint or frame.position)
        return source

    def _evidence(
        self, frame: Frame, reports: dict[int, Reading], forecast: Forecast, weighed: Array
    ) -> tuple[Array, Array, Array]:
        """A look as `Forecast.keep` takes it. A report without a box may name a wrong place."""
        count, readings = len(forecast.rows), reports.values()
        stray = self.settings.noise.wrong / 4 if self.settings.noise else STRAY
        reported, unreported = forecast.wanted[: len(reports)], forecast.wanted[len(reports) :]
        strayed, missed = np.zeros((2, count))
        likelihood = np.ones((count, 2, 2))
        likelihood[forecast.wanted] = weighed

        seconds = np.minimum(frame.time - forecast.cells.looked[unreported], 1)
        slip = 2 * ODD * seconds  # even a camera that has never missed may do so
        missed[unreported] = weighed[len(reports) :, OCCUPIED, AS_BEFORE] + slip
        excess = weighed[: len(reports), OCCUPIED] - weighed[: len(reports), EMPTY]
        boxless = [x.seen.box is None for x in readings]
        strayed[reported] = stray * np.maximum(excess[:, AS_BEFORE], 0) * boxless
        unlisted = [i for i, x in enumerate(readings) if x.seen.place not in frame.places]
        if unlisted and frame.places:  # such a report has strayed, if its thing should be in view
            rows = reported[unlisted]
            in_view = forecast.groups.total(forecast.mover.sum((1, 2)) * (missed > 0))
            weight = stray ** np.minimum(in_view[rows, None] / (1 - SURE), 1)
            likelihood[rows, OCCUPIED] = likelihood[rows, EMPTY] + weight * excess[unlisted]
        likelihood[reported, :, CHANGED] *= np.array([x.odds_of_new for x in readings])[:, None]
        return likelihood, strayed, missed


def _spot_of(frame: Frame) -> Position:
    """Where a frame was taken. Without positions, two viewpoints are the same or far apart."""
    name = (frame.viewpoint or "").encode(errors="replace")
    return frame.position or (float(zlib.crc32(name)), OFF_MAP)


def _associate(
    readings: list[Reading], frame: Frame, home: Home, marks: dict[int, Mark]
) -> dict[int, Reading]:
    """A box keeps its cell. Other readings take the free cells of their label and place."""
    world = home.world
    reports = {reading.cell: reading for reading in readings if reading.cell}
    alike: dict[tuple[str, str], list[Reading]] = {}
    for reading in (reading for reading in readings if not reading.cell):
        label, place = reading.seen.label, reading.seen.place
        if not reading.seen.furniture:
            alike.setdefault((label, place), []).append(reading)
        elif place := next((name for name in frame.places if canonical(name) == label), ""):
            alike[ITSELF, place] = [reading]
    placed = {reading.seen.label for reading in reports.values()}
    for (label, place), group in alike.items():
        free = [cell for cell in world.named(label, place) if cell not in reports]
        for reading in group:
            if len(free) > 1:
                nearby = free[:CROWD] if len(group) > CROWD else free
                free.remove(cell := min(nearby, key=lambda x: _misfit(reading.seen, x, home)))
            else:
                cell = free.pop() if free else world.add(label, place, frame.time, label in placed)
            if reading.seen.box and cell in marks:  # it is not where this cell's box was
                reading = reading._replace(odds_of_new=marks[cell].odds_of_new(reading.seen.box))
            reports[cell] = reading
            placed.add(label)
    return reports


def _misfit(seen: Detection, cell: int, home: Home) -> tuple[float, float]:
    """The cell whose thing was nearest fits best, or else the one that was seen last."""
    if not (visit := home.history.visits.get(cell)):
        return math.inf, math.inf
    if seen.position and visit.position and not visit.ended:
        return math.dist(seen.position, visit.position), -visit.last_seen
    return math.inf, -visit.last_seen
