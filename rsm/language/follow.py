"""Carrying out a command: rank what is remembered, go there, verify, and move on if need be."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, repeat
from typing import NamedTuple

from rsm.agent import Body, survey
from rsm.agent.navigation import remembered_cell, standing_on
from rsm.evidence import is_settled, posterior
from rsm.frame import Frame
from rsm.language import words
from rsm.language.judges import Judge
from rsm.language.parser import Command
from rsm.memory import Memory
from rsm.perception.camera import Snapshot
from rsm.verification import Look
from rsm.world.grid import HEADINGS
from rsm.world.sprites import Image

SURE = 0.95
ONE_VIEW = 0.93  # the most that one crop can say, since something may be lying over the object
MOST_LOOKS, MOST_VISITS = 8, 2  # at one place
OVERLOOKED = 0.03  # a place is searched until something there would be this unlikely to be missed
LEAST_LEAD = 0.05  # the chance of a pictured object that memory has lost track of
LONGEST_WAIT = 25  # seconds


class Candidate(NamedTuple):
    """An object of the right kind: how sure memory is of its place, and how well its crop fits."""

    place: str
    probability: float
    fit: float
    crop: Image


class Visit(NamedTuple):
    """What the agent found at a candidate's place, and how long its route was by then."""

    place: str
    verdict: str
    crop: Image | None
    cells: int


@dataclass
class Errand:
    """What came of a command. `place` is where the agent stands by it; `None` if nothing fits."""

    candidates: list[Candidate]
    visits: list[Visit] = field(default_factory=list)
    route: list[tuple[int, int]] = field(default_factory=list)
    place: str | None = None

    @property
    def fitting(self) -> int:
        """How many remembered objects fitted the command."""
        return sum(candidate.fit > 0.5 for candidate in self.candidates)

    def report(self, command: Command) -> str:
        """What the agent says at the end."""
        if self.place is None:
            return f"I found no {command.description}."
        places = [candidate.place for candidate in self.candidates if candidate.fit > 0.5]
        if not command.kind:
            return f"I am in the {command.room}."
        several = f" I remember {len(places)} that fit: {', '.join(places)}." * (len(places) > 1)
        return f"I am by the {command.description} ({self.place}).{several}"


@dataclass
class Recollection:
    """A memory, with the latest crops of each kind of object at each place."""

    memory: Memory = field(default_factory=Memory)
    crops: dict[tuple[str, str], list[Image]] = field(default_factory=dict)

    def observe(self, frame: Frame) -> dict[tuple[str, str], list[Image]]:
        """Take in a frame, and return its crops."""
        self.memory.observe(frame)
        new: dict[tuple[str, str], list[Image]] = {}
        for seen in frame.detections:
            if isinstance(seen, Snapshot):
                new.setdefault((seen.label, seen.place), []).append(seen.crop)
        for key, crops in new.items():  # those of neighbours that this frame missed are kept
            self.crops[key] = crops + self.crops.get(key, [])[len(crops) :]
        return new

    def copy(self) -> "Recollection":
        return Recollection(self.memory.copy(), self.crops.copy())


@dataclass
class Follower:
    """An agent with one command. `verifies` and `searches` switch parts off, for ablations."""

    command: Command
    recollection: Recollection
    body: Body
    judge: Judge
    verifies: bool = True
    searches: bool = True

    def __post_init__(self) -> None:
        self._memory, self._kind = self.recollection.memory, self.command.kind or ""
        self._overlooked: dict[str, float] = {}
        self._reported: dict[str, None] = {}  # places with a fitting crop since their last visit

    def run(self) -> Errand:
        errand = Errand(self.candidates(), route=[self.body.pose.cell])
        self.body.on_step = lambda pose: errand.route.append(pose.cell)
        if not self._kind or self._kind in words.PLACES or self._kind in self._memory.places:
            errand.place = self._go_to_furniture()
        elif not self.verifies:
            if errand.fitting and self._stand_by(errand.candidates[0].place):
                errand.place = errand.candidates[0].place
        else:
            for place in self._leads(errand):
                if self._stand_by(place):
                    verdict, crop = self._verify(place)
                    self._reported.pop(place, None)
                    errand.visits.append(Visit(place, verdict, crop, len(errand.route)))
                    if verdict == "it fits" and self._stand_by(place):
                        errand.place = place
                        break
        return errand

    def candidates(self) -> list[Candidate]:
        """The pictured objects of the kind, at places that the command allows; best first.

        Going by labels, memory may take two mugs that it never saw together for one that moved.
        So every stored crop is a lead, and memory says how good a one.
        """
        beliefs = self._memory.instances(self._kind, self.body.time) if self._kind else []
        found: list[Candidate] = []
        for (kind, place), crops in self.recollection.crops.items():
            if kind == self._kind and self._allows(place):
                chances = sorted((b.distribution.get(place, 0.0) for b in beliefs), reverse=True)
                for crop, chance in zip(crops, chain(chances, repeat(0.0)), strict=False):
                    found.append(Candidate(place, chance, self.judge(crop, self.command), crop))
        return sorted(found, key=lambda c: (c.fit <= 0.5, -c.fit * max(c.probability, LEAST_LEAD)))

    def _leads(self, errand: Errand) -> Iterator[str]:
        """Places to visit: fresh sightings first, then the candidates, then a search."""

        def fresh() -> Iterator[str]:
            while self._reported:
                del self._reported[place := next(iter(self._reported))]
                if sum(visit.place == place for visit in errand.visits) < MOST_VISITS:
                    yield place

        # Those that did not fit come too, as two objects may have traded places.
        for candidate in errand.candidates:
            if all(visit.place != candidate.place for visit in errand.visits):
                yield candidate.place
            yield from fresh()
        for frame in self._search() if self.searches else ():
            self._take(frame)
            yield from fresh()

    def _search(self) -> Iterable[Frame]:
        """Look at the nearest place that is not yet ruled out, then at floor not yet seen."""
        yield from self._known_places()
        yield from survey(self.body)
        yield from self._known_places()

    def _known_places(self) -> Iterator[Frame]:
        while True:
            left = (x for x in self._memory.places if self._overlooked.get(x, 1) > OVERLOOKED)
            looks = {x: Look(places=(x,)) for x in left if self._allows(x)}
            plans = ((self.body.navigator.plan(self._memory, look), x) for x, look in looks.items())
            if not (nearest := min(((plan, x) for plan, x in plans if plan), default=None)):
                return
            (_, pose), place = nearest
            self.body.walk([pose])
            yield (frame := self._look_afresh())
            if place not in frame.places:  # the map was wrong about it
                self._overlooked[place] = self._overlooked.get(place, 1) / 2

    def _verify(self, place: str) -> tuple[str, Image | None]:
        """Look from one side after another until sure whether the thing is at the place."""
        belief, crop = {True: 0.5, False: 0.5}, None
        for _ in range(MOST_LOOKS):
            plan = self.body.navigator.plan(self._memory, Look(places=(place,), new_viewpoint=True))
            self.body.walk([plan[1]] if plan else [self.body.pose])
            crops = self._take(self._look_afresh()).get((self._kind, place), [])
            beliefs = self._memory.instances(self._kind)
            there = sorted((b.distribution.get(place, 0.0) for b in beliefs), reverse=True)
            if crops:
                fit, crop = max(
                    ((self.judge(c, self.command), c) for c in crops), key=lambda x: x[0]
                )
                if (
                    fit > 0.5 or sum(there) < len(crops) + 0.5
                ):  # or else it may be one that was missed
                    fit = min(ONE_VIEW, max(1 - ONE_VIEW, fit))
                    belief = posterior(belief, {True: fit, False: 1 - fit})
            present = max(there, default=0.0)
            if present < 1 - SURE and not crops:
                return f"no {self._kind} there", None
            if is_settled(belief, SURE) and (belief[False] > 0.5 or present >= SURE):
                break
        if belief[True] > 0.5 and present > 0.5:
            return "it fits", crop
        return (
            (f"another {self._kind}", crop) if crop is not None else (f"no {self._kind} seen", None)
        )

    def _look_afresh(self) -> Frame:
        """Look, once a burst of errors has had time to pass."""
        sensor = self._memory.sensor()
        self.body.wait(round(min(LONGEST_WAIT, 2.5 * sensor["burst"])))
        frame = self.body.look()
        for place in frame.places:
            self._overlooked[place] = self._overlooked.get(place, 1) * sensor["miss_rate"]
        return frame

    def _take(self, frame: Frame) -> dict[tuple[str, str], list[Image]]:
        new = self.recollection.observe(frame)
        for (kind, place), crops in new.items():
            relevant = kind == self._kind and self._allows(place)
            if relevant and any(self.judge(crop, self.command) > 0.5 for crop in crops):
                self._reported[place] = None
        return new

    def _allows(self, place: str, named: str | None = None) -> bool:
        known = self._memory.places.get(place)
        named, room = named or self.command.place, self.command.room
        return known is not None and is_a(place, named) and is_a(known.room or "", room)

    def _go_to_furniture(self) -> str | None:
        places = [x for x in self._memory.places if self._allows(x, self._kind)]
        cells = {x: cell for x in places if (cell := remembered_cell(self._memory, x))}
        chart, pose = self.body.navigator.chart, self.body.pose
        ways = [
            (way, x) for x, cell in cells.items() if (way := chart.nearest(pose, standing_on(cell)))
        ]
        return min(ways)[1] if ways and self._stand_by(min(ways)[1]) else None

    def _stand_by(self, place: str) -> bool:
        if not (cell := remembered_cell(self._memory, place)):
            return False
        beside = ((cell[0] + dx, cell[1] + dy) for dx, dy in HEADINGS)
        return self.body.walk(pose for near in beside for pose in standing_on(near))


def is_a(name: str, wanted: str | None) -> bool:
    """Whether a place or a room goes by a wanted name, as "couch 2" does by "sofa"."""
    plain = name.lower().rstrip("0123456789 ")
    return wanted in (None, plain, words.PLACES.get(plain), words.ROOMS.get(plain))
