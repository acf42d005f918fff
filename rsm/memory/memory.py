"""The memory that users hold. It checks what it is given, and hands it to its rule."""

import math
from collections.abc import Collection, Iterable
from typing import Any, Self

from rsm.errors import InputError, unknown
from rsm.files import FilePath
from rsm.frame import Detection, Frame, Position, canonical, whole_frames
from rsm.memory import corrections, graph, storage
from rsm.memory.bayes import Bayes
from rsm.memory.belief import Belief, Place, Rule, Stay, Told, presence
from rsm.memory.history import Found
from rsm.memory.outlook import NextLook, next_look


class Memory:
    """What an agent remembers of a home, learned from frames alone.

    Parameters
    ----------
    rule
        How frames become confidence. The default is `Bayes()`; `Heuristic()` is the published one.
    """

    def __init__(self, rule: Rule | None = None) -> None:
        self.rule: Rule = Bayes() if rule is None else rule
        self.places: dict[str, Place] = {}
        self.time: float | None = None
        self.logs: Any = None  # how far `rsm.logs` has read, which is saved with the memory

    def observe(self, frame: Frame) -> None:
        """Take in a frame. Frames must come in order of time."""
        if self.time is not None and frame.time < self.time:
            raise InputError(
                f"frames must come in order: time {frame.time} is before the last, {self.time}"
            )
        self.time = frame.time
        self.map_places(frame)
        self.rule.observe(frame)

    def map_places(self, frame: Frame) -> None:
        """Take only the names, rooms and coordinates of places from a frame."""
        places = self.places
        for name in frame.places:
            if name not in places:
                places[name] = Place()
        for name, room in frame.rooms.items():
            if (place := places.get(name, Place())).room != room:
                places[name] = place._replace(room=room)
        for seen in frame.detections:
            if seen.furniture and seen.position and seen.label == canonical(seen.place):
                places[seen.place] = places.get(seen.place, Place()).sighted(seen.position)

    def where(self, label: str, at: float | None = None) -> Belief:
        """The belief about the best-supported object with this label, or one such as "mug 2".

        A label that was never seen is at no known place.
        """
        return self.objects(label, at)[0].belief

    def objects(self, label: str, at: float | None = None) -> list[Found]:
        """Each belief of `instances` with its stays. With none, it has what `where` answers."""
        if isinstance(self.rule, Bayes):
            found = self.rule.objects(canonical(label), self._when(at))
        else:
            found = [Found(belief, []) for belief in self.instances(label, at)]
        return found or [Found(Belief(canonical(label), None, {None: 1.0}, real=0.0), [])]

    def instances(self, label: str, at: float | None = None) -> list[Belief]:
        """A belief for each object with this label, the best supported first.

        A time `at` before the last frame is answered from the history. Asking changes nothing.
        """
        at = self._when(at) if isinstance(self.rule, Bayes) else self._not_past(at)
        return self.rule.instances(canonical(label), at)

    def presence(self, label: str, place: str, at: float | None = None) -> float:
        """The probability that at least one object with this label is at a place."""
        if isinstance(self.rule, Bayes):
            return self.rule.probability(canonical(label), place, self._when(at))
        return presence(self.instances(label, at), place)

    def labels(self) -> list[str]:
        """Every label on record, sorted."""
        return sorted(self.rule.labels())

    @property
    def now(self) -> float:
        """The default time of a question: that of the last frame, or of a later correction."""
        if isinstance(self.rule, Bayes):
            waiting = self.rule.home.waiting
            return waiting[-1].time if waiting else self.rule.time or 0.0
        return self.time or 0.0

    def next_look(self, label: str, at: float | None = None, sure: float = 0.95) -> NextLook | None:
        """Where and when a look would tell most about the object that `where` describes.

        `None` if one answer already has probability `sure`, or the label was never seen.
        """
        rule, at = self._bayes(), self._not_past(at)
        belief = self.where(label, at)
        return None if belief.probability >= sure else next_look(rule, belief, at)

    def history(self, label: str) -> list[list[Stay]]:
        """Where each object with this label has stayed, in the order of `instances`."""
        objects = self._bayes().objects(canonical(label), self.now)
        return [found.stays for found in objects if found.is_listed]

    def changes(self) -> dict[str, list[str]]:
        """The places of each label's objects. Compare two calls to see what has changed.

        With the default rule, an object comes at a chance of 90% and goes at 10%.
        """
        if isinstance(self.rule, Bayes):
            home = self.rule.as_of(self.now).home
            settled = ((x, home.history.objects(x, home.world)) for x in home.labels())
            return {x: sorted(visit.place for visit in visits.values()) for x, visits in settled}
        return {x: sorted(b.place for b in self.instances(x) if b.place) for x in self.labels()}

    def tell(self, label: str, place: str, at: float | None = None) -> None:
        """Take a person's word that an object, such as "mug" or "mug 2", is at a place.

        It holds from `at`, by default the last frame's time. Later frames may overrule it.
        """
        home, label = self._bayes().home, Detection(label, place).label
        corrections.tell(home, Told(self._not_past(at), label, place), self.time)
        self.places.setdefault(place, Place())

    def corrections(self, label: str | None = None) -> list[Told]:
        """What the memory has been told, of one label or of all."""
        home = self._bayes().home
        if not label:
            return home.corrections.copy()
        return [told for told in home.corrections if home.label_of(told.label) == canonical(label)]

    def forget(self, label: str) -> None:
        """Drop every object with this label, with its history. A later sighting starts anew."""
        if not hasattr(self.rule, "forget"):
            raise InputError(f"the rule {type(self.rule).__name__} cannot forget")
        self.rule.forget(canonical(label))

    def sensor(self, camera: str | None = None) -> dict[str, float]:
        """What has been learned of a camera; by default, of the one that looked last.

        That is its `miss_rate`, the seconds that a `burst` of errors lasts, the `false_rate` for
        one label at one place, the `ghost_share` of those that it keeps reporting falsely, and the
        chance that it has `failed` just now.
        """
        rule = self._bayes()
        if camera and camera not in rule.sources:
            raise unknown("camera", camera, filter(None, rule.sources))
        return rule.sensor(camera or None)

    def position(self, name: str) -> Position | None:
        """The remembered coordinates of a place, or else of an object."""
        return self.places.get(name, Place()).position or self.where(name).position

    def relations(
        self, at: float | None = None, labels: Collection[str] = ()
    ) -> list[graph.Relation]:
        """The edges on, in and near, for some `labels` or all. A second mug is "mug 2"."""
        objects = [
            (graph.numbered(canonical(label), number), belief)
            for label in ([labels] if isinstance(labels, str) else labels or self.labels())
            for number, belief in enumerate(self.instances(label, at), start=1)
        ]
        rooms = {name: place.room for name, place in self.places.items() if place.room}
        return graph.relations(objects, rooms, self.position)

    def save(self, path: FilePath) -> None:
        """Write the memory as JSON. If that fails, an older file at the path is left whole."""
        storage.write(path, self.contents())

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Read a memory, which then goes on exactly as the saved one would have."""
        contents = storage.read(path)
        memory = cls.of(contents)
        memory.replay(contents.pending, contents.told)
        return memory

    def contents(self) -> storage.Contents:
        """What a file would hold."""
        return storage.Contents(self.time, self.places, self.rule, self.logs)

    @classmethod
    def of(cls, contents: storage.Contents) -> Self:
        """The memory that a file holds, before what is pending."""
        memory = cls(contents.rule)
        memory.time, memory.places, memory.logs = contents.time, contents.places, contents.logs
        return memory

    def replay(self, frames: Iterable[Frame], told: Iterable[Told] = ()) -> None:
        """Take in frames and corrections in order of time. At the same time, frames come first."""
        entries: list[Frame | Told] = [*whole_frames(frames), *told]
        for entry in sorted(entries, key=lambda entry: entry.time):
            if isinstance(entry, Told):
                self.tell(entry.label, entry.place, entry.time)
            else:
                self.observe(entry)

    def copy(self) -> Self:
        """An independent copy, to try a different future from the same past."""
        twin = type(self)(self.rule.copy())
        twin.places, twin.time, twin.logs = self.places.copy(), self.time, self.logs
        return twin

    def _bayes(self) -> Bayes:
        if not isinstance(self.rule, Bayes):
            raise InputError(f"this needs the Bayesian rule, not {type(self.rule).__name__}")
        return self.rule

    def _when(self, at: float | None) -> float:
        if at is not None and not math.isfinite(at):
            raise InputError(f"the time asked about must be a finite number, not {at}")
        return self.now if at is None else float(at)

    def _not_past(self, at: float | None) -> float:
        if self.time is not None and self._when(at) < self.time:
            raise InputError(f"the time {at} is before the last frame, at {self.time}")
        return self._when(at)
