"""The Bayesian confidence rule."""

from collections.abc import Collection, Iterable
from copy import copy
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple, Self

from rsm.evidence import likeliest
from rsm.frame import Detection, Frame, canonical
from rsm.memory.association import CONFIRMED, Tracks, associate, is_disproved
from rsm.memory.belief import Belief
from rsm.memory.bursts import FRESH, MISSED, SEEN
from rsm.memory.filter import Filter, View
from rsm.memory.habits import Routine
from rsm.memory.looks import NEVER, log_look
from rsm.memory.outlook import Outlook
from rsm.memory.sensor import Sensor
from rsm.memory.settings import Settings
from rsm.memory.track import Home, Track

MOST_NAMED = 64  # in a larger home, a belief names only the places last looked at, and its own


class Furniture(NamedTuple):
    """Whether the last look at a piece of furniture missed it, and where it was last seen from."""

    missed: bool
    seen_from: str | None


class Bayes:
    """A probability over places for each object, under a sensor and habits that it learns."""

    def __init__(self, settings: Settings | None = None) -> None:
        settings = settings or Settings()
        self.home = Home(settings, Sensor(settings))
        self.tracks: dict[str, Tracks] = {}
        self.furniture: dict[str, Furniture] = {}
        self.time: float | None = None

    def observe(self, frame: Frame) -> None:
        home, time = self.home, frame.time
        view = self.view(frame.places, time, frame.viewpoint)
        gap = min((gap for gap, _ in view.values()), default=NEVER)
        home.sensor.tell_time(
            0.0 if self.time is None else time - self.time, gap if gap < NEVER else None
        )
        self.time = time

        readings: dict[str, list[Detection]] = {}
        furniture: dict[str, Detection] = {}
        for seen in frame.detections:
            if seen.furniture:
                furniture[seen.label] = seen
            else:
                readings.setdefault(seen.label, []).append(seen)
        if furniture or self.furniture:
            self._check_furniture(furniture, frame, view)
        home.sensor.refit()
        for label, seen_now in readings.items():
            associate(self.tracks.setdefault(label, {}), seen_now, frame, view, home)
        for place in frame.places:
            spans = home.looks[place] = home.looks.pop(place, [])  # the latest goes last
            log_look(spans, time, frame.viewpoint)

    def labels(self) -> Iterable[str]:
        return self.tracks

    def instances(self, label: str, at: float) -> list[Belief]:
        return [self._belief(label, track, state) for track, state in self.ranked(label, at)]

    def outlook(self, label: str, at: float, among: Collection[str] = ()) -> Outlook:
        """What further looks would tell about the best-supported object with this label.

        With `among`, it is the object likeliest to be at one of those places. A label that was
        never seen stands for an object that could be anywhere.
        """

        def chance_among(pair: tuple[Track, Filter]) -> float:
            belief = pair[1].distribution()
            return sum(belief.get(place, 0.0) for place in among)

        if ranked := self.ranked(label, at):
            track, state = max(ranked, key=chance_among)
            return Outlook(state, self.home.looks, (*track.habit.total, track.last.place))
        state, _ = self.home.replay(self.home.unseen(), self._recent())
        state.wait(at)
        return Outlook(state, self.home.looks, ())

    def ranked(self, label: str, at: float) -> list[tuple[Track, Filter]]:
        """A label's objects with their filters, by the chance that each is real and placed."""
        tracks, home, states = self.tracks.get(label, {}), self.home, []
        recent = self._recent()
        for track in chain.from_iterable(tracks.values()):
            if not is_disproved(track, tracks, home):
                state, _ = home.replay(track, recent)
                state.wait(at)
                states.append((track, state))
        return sorted(states, key=lambda pair: -_support(*pair))

    def sketch(self) -> dict[str, list[str]]:
        """The places of each label's objects, leaving out lost ones. Quicker than `instances`."""
        home, sketch = self.home, {}
        for label, tracks in self.tracks.items():
            beliefs = (home.replay(t)[0].distribution() for here in tracks.values() for t in here)
            sketch[label] = sorted(filter(None, (likeliest(belief)[0] for belief in beliefs)))
        return sketch

    def view(self, places: Iterable[str], time: float, viewpoint: str | None) -> View:
        """For each place: the seconds since its last look, and whether that was from here."""
        view = {}
        for place in places:
            if spans := self.home.looks.get(place):
                last = spans[-1]
                view[place] = time - last.end, viewpoint is not None and viewpoint == last.viewpoint
            else:
                view[place] = NEVER, False
        return view

    def copy(self) -> Self:
        twin, home = object.__new__(type(self)), self.home
        looks = {place: spans.copy() for place, spans in home.looks.items()}
        twin.home = replace(home, sensor=home.sensor.copy(), looks=looks, pace=copy(home.pace))
        twin.home.routine = Routine(home.routine.scores.copy())
        twin.tracks = {
            label: {place: [track.copy() for track in here] for place, here in tracks.items()}
            for label, tracks in self.tracks.items()
        }
        twin.furniture, twin.time = self.furniture.copy(), self.time
        return twin

    def _recent(self) -> list[str]:
        return list(islice(reversed(self.home.looks), MOST_NAMED))

    def _check_furniture(self, readings: dict[str, Detection], frame: Frame, view: View) -> None:
        """Furniture is known to be there, so its errors are the sensor's, with no delay."""
        sensor = self.home.sensor
        for place, (gap, still) in view.items():
            seen, before = readings.get(canonical(place)), self.furniture.get(place)
            if seen:
                sensor.tell_reading(seen.score, seen.place != place, 0.0)
            elif before is None:
                continue
            last = FRESH if before is None else MISSED if before.missed else SEEN
            seen_from = before.seen_from if before else None
            sensor.tell_look(last, gap, still and frame.viewpoint != seen_from, not seen, 1.0)
            self.furniture[place] = Furniture(not seen, frame.viewpoint if seen else seen_from)

    @staticmethod
    def _belief(label: str, track: Track, state: Filter) -> Belief:
        distribution = state.distribution()
        place, last = likeliest(distribution)[0], track.last
        position = last.position if place == last.place else None
        return Belief(label, place, distribution, track.stays[-1].last_seen, position)


def _support(track: Track, state: Filter) -> float:
    return max(state.mass[:-1]) / sum(state.mass) * min(1.0, 0.5 + 0.5 * track.support / CONFIRMED)
