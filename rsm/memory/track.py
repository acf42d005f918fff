"""What is stored about one object, and what a reading teaches."""

import math
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field, replace

from msgspec import Struct

from rsm.frame import Detection, Frame
from rsm.memory.bursts import MISSED, SEEN
from rsm.memory.filter import LEAST_CONFUSIONS, Filter, Sighting, View
from rsm.memory.habits import SLOT, Habit, Pace, Routine
from rsm.memory.looks import Miss, Span, misses_since
from rsm.memory.sensor import Sensor
from rsm.memory.settings import Amount, Probability, Settings

MOST_LISTED = 10  # places that keep a probability of their own between readings
NEGLIGIBLE = 1e-3
EXPECTED = 0.8  # a reading at a place this probable is not weighed against each other one in view
SETTLED = 0.8  # a stay begins when a place is this probable, and ends when it is this improbable
MOST_STAYS = 1000
UNKNOWN_PLACES = 2.0  # "no place I know" weighs as much as this many places,
UNKNOWN_SHARE = 0.1  # and a little more in a large home


class Stay(Struct, frozen=True, array_like=True, gc=False):
    """An object was seen at a place from one time to another."""

    place: str
    first_seen: float
    last_seen: float


@dataclass(slots=True)
class Track:
    """One object, as of its last reading."""

    belief: dict[str, Probability]
    last: Sighting
    stays: list[Stay]
    habit: Habit = field(default_factory=Habit)
    pace: Pace = field(default_factory=Pace)
    support: Amount = 1.0  # how many independent readings it has had
    uncounted: Amount = 0.0  # seconds of sightings that are not yet in the habit
    # For telling one object that goes back and forth from two that stay put:
    earlier: Sighting | None = None  # the last reading at another place
    returns: Amount = 0
    twin_odds: float = 0.0  # log

    @property
    def home(self) -> str:
        """The place of its latest stay."""
        return self.stays[-1].place

    def copy(self) -> "Track":
        return replace(self, stays=self.stays.copy(), habit=self.habit.copy(), pace=copy(self.pace))


@dataclass
class Home:
    """What all tracks share: the sensor, the looks, and how often things move here."""

    settings: Settings
    sensor: Sensor
    looks: dict[str, list[Span]] = field(default_factory=dict)
    pace: Pace = field(default_factory=Pace)
    routine: Routine = field(default_factory=Routine)
    labels: int = 0
    objects: int = 0

    def start(self, reading: Detection, frame: Frame) -> Track:
        """A new object."""
        place, time = reading.place, frame.time
        doubt = self.sensor.wrong(reading.score)
        ghost = UNKNOWN_PLACES * doubt / LEAST_CONFUSIONS * self.sensor.ghost
        last = Sighting(
            time, place, reading.score, time, 0.0, doubt, frame.viewpoint, reading.position
        )
        track = Track({place: 1 - ghost}, last, [Stay(place, time, time)])
        track.habit.total[place] = track.belief[place]
        self.objects += 1
        return track

    def unseen(self) -> Track:
        """An object that has been missed by every look, and may be anywhere or nowhere."""
        firsts = (spans[0] for spans in self.looks.values())
        start = min((span.end - span.gap * (span.count - 1) for span in firsts), default=0.0)
        time = start - self.settings.lifetime
        last = Sighting(time, "", 1.0, time, 0.0, 0.0, None, None)
        return Track({"": 0.0}, last, [Stay("", time, time)])

    def replay(
        self, track: Track, also: Iterable[str] = (), contradicted: bool = False
    ) -> tuple[Filter, list[Miss]]:
        """The track's filter after every look, at its places and `also`, that left it out.

        If a reading at another place has `contradicted` it, its doubt goes to elsewhere.
        """
        rate = track.pace.rate(self.pace.rate(1 / self.settings.lifetime))
        shares = len(self.looks) * (1 + UNKNOWN_SHARE) + UNKNOWN_PLACES
        last, belief = track.last, track.belief
        if contradicted and last.doubt:
            belief = {**belief, last.place: belief[last.place] * (1 - last.doubt)}
        state = Filter(
            belief, last, track.habit, rate, self.sensor, shares, self.routine.slot_prior()
        )
        state.add_places(also)
        misses = []
        for place in state.index:
            if (spans := self.looks.get(place)) and spans[-1].end > last.time:
                misses += misses_since(spans, place, last.time, last.viewpoint)
        misses.sort()
        for miss in misses:
            state.miss(miss)
        return state, misses

    def weigh(self, track: Track, reading: Detection, frame: Frame, view: View) -> "Update":
        """What would follow if a reading were of this object. Nothing changes yet."""
        expected = track.belief.get(reading.place, 0.0) > EXPECTED
        # A surprise may be a wrong reading of an object at any place in view.
        also = (reading.place,) if expected else (reading.place, *frame.places[: 2 * MOST_LISTED])
        state, misses = self.replay(track, also, reading.place != track.last.place)
        at_home = state.mass[state.index[track.home]] / sum(state.mass)
        if frame.viewpoint is not None and frame.viewpoint == track.last.viewpoint:
            view = _unstuck(view, state.runs)
        chance = state.read(reading.place, reading.score, frame.time, view)
        belief, misplaced = {}, 0.0
        for place, i in state.index.items():
            belief[place] = state.mass[i]
            if place != reading.place and place in view:
                misplaced += state.mass[i]
        return Update(track, reading, state, misses, belief, at_home, misplaced, chance)

    def apply(self, update: "Update", frame: Frame, view: View) -> None:
        track, reading, belief = update.track, update.reading, update.belief
        last, place, time = track.last, reading.place, frame.time
        fresh = 1 - self.sensor.repeat(time - last.time, 0.0)
        self._teach_sensor(update, view)
        self._teach_habits(update, time)
        track.support += fresh * belief[place]
        since, repeats, doubt = time, 0.0, 0.0
        if place == last.place:
            since, repeats = last.since, last.repeats + 1
            if last.doubt > NEGLIGIBLE and not update.misses:
                doubt = last.doubt * self.sensor.repeat(time - last.time, last.repeats)
        track.last = Sighting(
            time, place, reading.score, since, repeats, doubt, frame.viewpoint, reading.position
        )
        track.belief = self._prune(track, belief)

    def _teach_sensor(self, update: "Update", view: View) -> None:
        last, place, sensor = update.track.last, update.reading.place, self.sensor
        if update.track.support > 2:  # or else the reading would be judged by little but itself
            ghost = abs(1 - update.misplaced - update.belief[place])
            sensor.tell_reading(update.reading.score, update.misplaced, ghost)
        # Misses count only once the object turns up again. Those of a removed one never do.
        weight = update.state.stayed
        if place != last.place or place not in view or weight < NEGLIGIBLE:
            return
        outcome = SEEN
        for miss in update.misses:
            if miss.place == place:
                if outcome == SEEN:
                    sensor.tell_sequel(last.score, miss.gap, True, weight)
                sensor.tell_look(outcome, miss.gap, miss.stuck, True, weight * miss.count)
                outcome = MISSED
        gap, stuck = view[place]
        if outcome == SEEN:
            sensor.tell_sequel(last.score, gap, False, weight)
        sensor.tell_look(outcome, gap, stuck, False, weight)

    def _teach_habits(self, update: "Update", time: float) -> None:
        track, state, place, belief = (
            update.track,
            update.state,
            update.reading.place,
            update.belief,
        )
        probability, seconds = belief[place], time - track.last.time
        moved = probability > SETTLED and (place != track.home or update.at_home < 1 - SETTLED)
        if self.settings.habits:
            # A move is noticed once in a gap at most, and only if it is to another place.
            leaving = 1 - state.habit_now()[state.index[track.home]]
            exposure = -math.expm1(-state.rate * seconds) / state.rate * leaving
            for pace in (track.pace, self.pace):
                pace.moves += moved
                pace.exposure += exposure
            track.uncounted += seconds
            if moved or track.uncounted >= SLOT / 2:
                likeliest = max(belief, key=belief.__getitem__)
                weight = 1.0 if moved else min(1.0, track.uncounted / SLOT)
                self.routine.score(track.habit, likeliest, time, weight * belief[likeliest])
                track.habit.add(likeliest, time, weight * belief[likeliest])
                track.uncounted = 0.0
        if moved:
            first = track.last.since if place == track.last.place != track.home else time
            track.stays.append(Stay(place, first, time))
            del track.stays[:-MOST_STAYS]
        elif place == track.home:
            track.stays[-1] = Stay(place, track.stays[-1].first_seen, time)

    def _prune(self, track: Track, belief: dict[str, float]) -> dict[str, float]:
        """Return the least likely places to elsewhere, so that a reading's work is bounded."""
        if len(belief) == 1:
            return belief
        habit, needed = track.habit, (track.home, track.last.place)
        kept = [x for x, p in belief.items() if p > NEGLIGIBLE or x in habit.total or x in needed]
        if len(kept) > MOST_LISTED:
            sightings = 1 + sum(habit.total.values())
            kept.sort(key=lambda x: (x in needed, belief[x] + habit.total.get(x, 0) / sightings))
            for place in kept[:-MOST_LISTED]:
                habit.forget(place)
            del kept[:-MOST_LISTED]
        return belief if len(kept) == len(belief) else {x: belief[x] for x in kept}


class Update(Struct):
    """A reading weighed against a track.

    `at_home` is how sure it was of its place before, and `misplaced` the chance that it is
    in view, but not where the reading says.
    """

    track: Track
    reading: Detection
    state: Filter
    misses: list[Miss]
    belief: dict[str, float]
    at_home: float
    misplaced: float
    chance: float

    def real(self) -> float:
        """The chance of the reading, less that of its being of nothing in view."""
        return self.chance * (self.belief[self.reading.place] + self.misplaced)


def _unstuck(view: View, missed: Iterable[str]) -> View:
    """A viewpoint from which the object was last seen is no blind spot."""
    changes = {place: (view[place][0], False) for place in missed if place in view}
    return {**view, **changes} if changes else view
