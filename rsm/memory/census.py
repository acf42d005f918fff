"""All the objects: by label, by place, and how a frame's readings change who they are."""

from collections.abc import Iterable, Iterator
from copy import copy
from itertools import islice
from typing import Self

import numpy as np

from rsm.frame import Detection, Frame
from rsm.memory import births, reports
from rsm.memory import constants as c
from rsm.memory.association import MOST_MOVERS, Kin, associate, spot_of
from rsm.memory.home import Home
from rsm.memory.state import EMPTY, GHOST, HERE
from rsm.memory.track import Track

SWEEP_EVERY, SWEPT = 4, 8  # at every fourth look at a place, eight of its objects may catch up
FEW_SPOTS = 6  # an object not seen for long gets spots for all that is in view, if they are few
LONG_UNSEEN = 0.1  # lifetimes
LOST = 0.8  # the chance of being elsewhere, past which an object may be one that turns up
PRESUMED = 0.06  # the chance of a move, at each sure sighting elsewhere, if no look can show one
BELIEVED = 0.9  # the chance of being real, past which a person is taken to mean this object
TOLD = 0.999  # the chance that a person is right
COMMON_NAME = 0.1  # an object is found under each label that it has had this often


class Census:
    """`kin` has the objects by label, and `residents` by each place that they have a spot at.

    `synonyms` gives, for a label, the other labels of objects that have been reported under it.
    """

    def __init__(self) -> None:
        self.kin: dict[str, Kin] = {}
        self.residents: dict[str, dict[Track, None]] = {}
        self.synonyms: dict[str, list[str]] = {}
        self.serials = 0
        self.labels = self.seconds = 0  # labels with a believed object, and their further ones
        self._scores = np.zeros(c.MOST_SPOTS)

    def enrol(self, track: Track) -> None:
        kin = self.kin.setdefault(track.label, Kin())
        kin.add(track)
        for place in track.places:
            self.residents.setdefault(place, {})[track] = None
        if track.settled:
            self._count(kin, 1)
        for name in track.names:
            self._synonym(name, track.label)

    def strike(self, track: Track) -> None:
        kin = self.kin[track.label]
        kin.remove(track, track.home)
        for place in track.places:
            del self.residents[place][track]
        if track.settled:
            self._count(kin, -1)
        if not kin.count:
            del self.kin[track.label]

    def called(self, label: str) -> list[Track]:
        """The objects with a label, and those that are often reported under it."""
        tracks = self.kin[label].tracks() if label in self.kin else []
        for other in self.synonyms.get(label, ()):
            for track in self.kin[other].tracks() if other in self.kin else ():
                if track.names.get(label, 0) >= max(3, COMMON_NAME * track.sightings):
                    tracks.append(track)
        return tracks

    def take(
        self, label: str, readings: list[Detection], frame: Frame, home: Home
    ) -> dict[Track, list[Detection]]:
        """Update the objects of one label on their readings. Returns who got which."""
        kin = self.kin.get(label)
        if kin is None:
            given, new = {}, sorted(readings, key=lambda reading: -reading.score)
        elif kin.count == len(readings) == 1:
            given, new = {next(iter(kin.homes.values()))[0]: readings}, []
        else:
            given, new = associate(kin, readings, frame, home)
        for track, seen in given.items():
            self._read(track, seen, frame, home)
        for reading in new:
            # A further reading may be a duplicate, unless it says where it is or is one of a crowd.
            distinct = label not in self.kin or spot_of(reading) or len(new) >= c.CROWD
            birth = c.BIRTH if distinct else max(c.BIRTH * c.FURTHER, self._twin_chance(label))
            track = self._start(label, reading.place, birth, frame.time, home, home.frame)
            given[track] = [reading]
            self._read(track, [reading], frame, home)
        return given

    def presume_move(self, reading: Detection, frame: Frame, home: Home) -> None:
        """Allow that a label's only object has just gone to where it is reported.

        This is for a feed of sightings alone, which seldom shows that a thing has left. An object
        that keeps going to and fro is another matter: then there may well be two.
        """
        kin, place = self.kin.get(reading.label), reading.place
        if kin is None or kin.count > 1 or not kin.sure:
            return
        (track,) = kin.tracks()
        lately = [stay.place for stay in track.stays[-3:] if frame.time - stay.last_seen < c.HOUR]
        flickers = len(lately) == 3 and place in lately
        if track.home not in frame.places and place != track.home and not flickers:
            self._list(track, [place], frame.time, home, home.frame)
            track.shift(track.places.index(place), PRESUMED * reading.score**2)

    def call(self, track: Track, labels: list[str]) -> None:
        """Count the labels that a reading of an object had. The commonest by far is its own."""
        names = track.names
        names.setdefault(track.label, track.sightings - 1)
        for label in labels:
            names[label] = names.get(label, 0) + 1
            self._synonym(label, track.label)
        if names[commonest := max(names, key=names.__getitem__)] > 2 * names[track.label] + 2:
            self.strike(track)
            track.label = commonest
            self.enrol(track)

    def sweep(self, places: Iterable[str], home: Home) -> Iterator[Track]:
        """Let a few objects take in their misses, before the places' logs forget them."""
        counts, frames = home.places["looks"], None
        for place in places:
            number, residents = home.numbers[place], self.residents.get(place)
            if not residents or counts[number] % SWEEP_EVERY:
                continue
            home.places["residents"][number] = len(residents)
            frames = home.looks["frame"] if frames is None else frames
            overdue = frames[number, (counts[number] + c.LOGGED_LOOKS // 2) % c.LOGGED_LOOKS]
            for track in list(islice(residents, SWEPT)):
                residents[track] = residents.pop(track)
                if track.frame < overdue:
                    track.advance(home, home.stance.time, home.frame + 1)
                    yield track

    def tell(self, label: str, place: str, time: float, home: Home) -> None:
        """Put the object that is likeliest to have gone to a place there."""
        tracks = self.called(label) or [
            self._start(label, place, c.BIRTH, time, home, home.frame + 1)
        ]
        for track in tracks:
            track.advance(home, time, home.frame + 1)

        def fit(track: Track) -> tuple[bool, bool, bool, float]:
            return track.real > BELIEVED, track.real > 0.5, track.home == place, track.masses()[-1]

        track = max(tracks, key=fit)
        for other in tracks:  # a doubted twin at that place was this object all along
            if other is not track and other.home == place and other.real <= BELIEVED:
                self.strike(other)
        self._list(track, [place], time, home, home.frame + 1)
        i = track.places.index(place)
        spot = track.spots[i]
        spot["held"], spot["fresh"] = 0, 0
        spot["fresh"][[HERE, EMPTY, GHOST]] = 1
        track.settle(i, TOLD)
        track.where["count"][i] += 1
        self._note(track, Detection(label, place), time, track.home != place, TOLD)

    def copy(self) -> Self:
        twin = copy(self)
        tracks = {track: track.copy() for kin in self.kin.values() for track in kin.tracks()}
        twin.kin = {
            label: Kin({x: [tracks[t] for t in here] for x, here in kin.homes.items()}, *counts)
            for label, kin in self.kin.items()
            for counts in [(kin.count, kin.sure)]
        }
        twin.residents = {x: {tracks[t]: None for t in here} for x, here in self.residents.items()}
        twin.synonyms = {label: others.copy() for label, others in self.synonyms.items()}
        twin._scores = self._scores.copy()
        return twin

    def _twin_chance(self, label: str) -> float:
        """The chance that a place holds a further object of a label: up to that of a first one."""
        expected = len(self.kin) / (len(self.kin) + c.COMMON_LABELS)
        usual = (self.seconds + expected * c.LABELS) / (self.labels + c.LABELS)
        further = max(0, self.kin[label].sure - 1) if label in self.kin else 0
        return c.BIRTH * min(1.0, (further + usual) / 2 if further else usual)

    def _start(
        self, label: str, place: str, birth: float, time: float, home: Home, until: int
    ) -> Track:
        track = Track.unreal(label, place, time, self.serials, birth)
        self.serials += 1
        self.enrol(track)
        self._list(track, [place], time, home, until)
        return track

    def _list(self, track: Track, places: list[str], time: float, home: Home, until: int) -> None:
        """Give an object spots at these places."""
        track.thing["twin"] = self._twin_chance(track.label)
        track.advance(home, time, until)
        for place in places:
            if place not in track.places:
                if (spare := track.spare_spot(places)) is not None:
                    del self.residents[track.places[spare]][track]
                    track.remove_spot(spare)
                home.number(place, time)
                track.add_spot(home, place, time, until)
                self.residents.setdefault(place, {})[track] = None

    def _read(self, track: Track, readings: list[Detection], frame: Frame, home: Home) -> None:
        time, places, scores = frame.time, track.places, self._scores
        wanted = [seen.place for seen in readings]
        # After a long time, a reading may be a misplaced sighting at any other place in view.
        unseen = time - track.stays[-1].last_seen > LONG_UNSEEN * home.settings.lifetime
        if unseen and len(places) + len(frame.places) <= FEW_SPOTS:
            wanted += frame.places
        for place in wanted:
            if place not in places:
                self._list(track, wanted, time, home, home.frame)
                break
        for seen in readings:
            scores[places.index(seen.place)] = seen.score
            if position := spot_of(seen):
                track.positions[seen.place] = position
        best, chance, begins, twin = reports.read(
            track.thing,
            track.where,
            track.spots,
            home.places,
            home.looks,
            home.sensors,
            home.shared,
            scores,
            time,
            home.stance.camera,
            len(frame.places),
        )
        track.frame = home.frame
        reading = readings[0] if len(readings) == 1 else readings[wanted.index(places[best])]
        self._note(track, reading, time, begins, chance)
        if twin >= 0:
            self._split(track, twin, time, home)

    def _note(self, track: Track, seen: Detection, time: float, begins: bool, p: float) -> None:
        before, settled = track.stays[-1].place, track.settled
        track.note(seen, time, begins, p)
        if begins and track.home != before:
            self.kin[track.label].remove(track, before)
            self.kin[track.label].add(track)
        if track.settled != settled:
            self._count(self.kin[track.label], 1)

    def _split(self, track: Track, i: int, time: float, home: Home) -> None:
        """Hand a spot that holds another object to one that was lost, or else to a new one."""
        label, place = track.label, track.places[i]
        position, since = (
            track.positions.get(place),
            track.run[1] if track.run[0] == place else time,
        )
        del self.residents[place][track]
        spot = track.remove_spot(i)
        chance = births.adopt_twin(spot, home.shared)
        other = self._lost(track, home)
        if other is None:
            other = Track.unreal(label, place, since, self.serials, self._twin_chance(label))
            other.thing["time"] = time
            self.serials += 1
            self.enrol(other)
        if place in other.places:
            other.spots[other.places.index(place)] = spot[0]
        else:
            if (spare := other.spare_spot([])) is not None:
                del self.residents[other.places[spare]][other]
                other.remove_spot(spare)
            other.append(place, spot)
            self.residents[place][other] = None
        other.settle(other.places.index(place), chance)
        other.frame, other.run = home.frame, (place, since)
        if position:
            other.positions[place] = position
        self._note(other, Detection(label, place), time, other.settled, chance)

    def _lost(self, track: Track, home: Home) -> Track | None:
        kin = self.kin[track.label]
        for other in kin.tracks() if kin.count <= MOST_MOVERS else ():
            if other is not track and other.settled and other.frame < home.frame:
                now = other.peek()
                now.advance(home, home.stance.time, home.frame)
                if now.masses()[-1] > LOST:
                    other.advance(home, home.stance.time, home.frame)
                    return other
        return None

    def _count(self, kin: Kin, change: int) -> None:
        further = kin.sure - (change < 0) > 0
        self.seconds += change * further
        self.labels += change * (not further)
        kin.sure += change

    def _synonym(self, name: str, label: str) -> None:
        if name != label and label not in self.synonyms.setdefault(name, []):
            self.synonyms[name].append(label)
