"""Carrying out a command: rank what is remembered, go there, verify, and move on if need be."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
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
from rsm.memory.graph import NEAR
from rsm.perception.camera import Snapshot
from rsm.verification import Look
from rsm.world.grid import HEADINGS, Cell
from rsm.world.sprites import Image

SURE = 0.95
ONE_VIEW = 0.93  # the most that one crop can say, since something may be lying over the object
MOST_LOOKS, MOST_VISITS = 8, 2  # at one place
OVERLOOKED = 0.03  # a place is searched until something there would be this unlikely to be missed
LEAST_LEAD = 0.05  # the chance of a pictured object that memory has lost track of
LONGEST_WAIT = 25  # seconds
FITS = "it fits"

Crops = dict[tuple[str, str], list[Image]]  # by kind of object and place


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
    route: list[Cell]
    visits: list[Visit] = field(default_factory=list)
    place: str | None = None

    @property
    def fitting(self) -> list[str]:
        """The places of the remembered objects that fitted the command."""
        return [candidate.place for candidate in self.candidates if candidate.fit > 0.5]

    def report(self, command: Command) -> str:
        """What the agent says at the end."""
        if self.place is None:
            return f"I found no {command.description}."
        if not command.kind:
            return f"I am in the {command.room}."
        said = f"I am by the {command.description} ({self.place})."
        several = f"I remember {len(self.fitting)} that fit: {', '.join(self.fitting)}."
        return f"{said} {several}" if len(self.fitting) > 1 else said


@dataclass
class Recollection:
    """A memory, with the latest crops of each kind of object at each place."""

    memory: Memory = field(default_factory=Memory)
    crops: Crops = field(default_factory=dict)

    def observe(self, frame: Frame) -> Crops:
        """Take in a frame, and return its crops."""
        self.memory.observe(frame)
        new: Crops = {}
        for seen in frame.detections:
            if isinstance(seen, Snapshot):
                new.setdefault((seen.label, seen.place), []).append(seen.crop)
        for key, crops in new.items():  # those of neighbours that this frame missed are kept
            self.crops[key] = crops + self.crops.get(key, [])[len(crops) :]
        return new

    def copy(self) -> "Recollection":
        return Recollection(self.memory.copy(), self.crops.copy())


class Follower:
    """An agent with one command."""

    def __init__(self, wanted: Command, known: Recollection, body: Body, judge: Judge) -> None:
        if wanted.holding and (held := wanted.landmark):
            # To find the table with the apple on it is to find the apple on a table.
            wanted = replace(held, place=wanted.kind, room=wanted.room, beside=wanted.beside)
        self._wanted = wanted
        self._kind = wanted.kind or ""
        self._landmark = wanted.landmark
        self._known, self._memory = known, known.memory
        self.body, self.judge = body, judge
        self._overlooked: dict[str, float] = {}
        self._looked: dict[str, float] = {}  # when each place was last in view
        self._reported: set[str] = set()  # places with a fitting crop since their last visit
        self._errand = Errand(self._candidates(), [body.pose.cell])
        body.on_step = lambda pose: self._errand.route.append(pose.cell)

    def run(self, verifies: bool = True, searches: bool = True) -> Errand:
        """Go to the first place that passes. The arguments switch parts off, for ablations."""
        places: Iterable[str] = self._errand.fitting[:1]
        if not self._kind or self._is_furniture(self._kind):
            # Of those that suit, the closest to the landmark, and then the closest to the agent.
            places = [x for x in self._memory.places if self._suits(x, self._kind)]
            places.sort(key=lambda x: (self._gap(x), self._steps_to(x), x))
            if verifies:
                places = filter(self._confirms_landmark, places)
        elif verifies:
            places = filter(self._visit, self._leads(searches))
        self._errand.place = next(filter(self._stand_by, places), None)
        return self._errand

    def _candidates(self) -> list[Candidate]:
        """The pictured objects of the kind, at places that the command allows; best first.

        Going by labels, memory may take two mugs that it never saw together for one that moved.
        So every stored crop is a lead, and memory says how good a one. Those that fit come in
        order of their chance for each step of the way there.
        """
        found: list[Candidate] = []
        for (kind, place), crops in self._known.crops.items():
            if kind == self._kind and self._suits(place):
                chances = chain(self._chances(kind, place), repeat(0.0))
                for crop, chance in zip(crops, chances, strict=False):
                    found.append(Candidate(place, chance, self.judge(crop, self._wanted), crop))

        def rank(c: Candidate) -> tuple[bool, float, float]:
            worth = c.fit * max(c.probability, LEAST_LEAD)
            return c.fit <= 0.5, self._gap(c.place), -worth / (1 + self._steps_to(c.place))

        return sorted(found, key=rank)

    def _leads(self, searches: bool) -> Iterator[str]:
        """Places to visit: what is remembered, and what a search turns up."""
        yield from self._remembered(self._errand.fitting)
        search = chain(self._known_places(), survey(self.body), self._known_places())
        for frame in search if searches else ():
            self._take(frame)
            yield from self._just_seen()
        # Those that did not fit come last, as something may have covered the right one.
        yield from self._remembered([c.place for c in self._errand.candidates if c.fit <= 0.5])

    def _remembered(self, places: list[str]) -> Iterator[str]:
        for place in places:
            if all(visit.place != place for visit in self._errand.visits):
                yield place
                for _ in HEADINGS[1:]:  # look round, since it may not have gone far
                    self.body.step(self.body.pose.turned(1))
                    self._take(self._look())
            yield from self._just_seen()

    def _just_seen(self) -> Iterator[str]:
        while self._reported:
            place = min(self._reported, key=lambda x: (self._steps_to(x), x))
            self._reported.remove(place)
            if sum(visit.place == place for visit in self._errand.visits) < MOST_VISITS:
                yield place

    def _known_places(self) -> Iterator[Frame]:
        """Look at the nearest place that is not yet ruled out, while there is one."""
        while True:
            left = (x for x in self._memory.places if self._overlooked.get(x, 1) > OVERLOOKED)
            looks = {x: Look(places=(x,)) for x in left if self._allows(x)}
            plans = {x: self.body.navigator.plan(self._memory, look) for x, look in looks.items()}
            if not (trips := [(plan, x) for x, plan in plans.items() if plan]):
                return
            (_, pose), place = min(trips)
            self.body.walk([pose])
            yield (frame := self._look(place))
            if place not in frame.places:  # the map was wrong about it
                self._overlooked[place] = self._overlooked.get(place, 1) / 2

    def _visit(self, place: str) -> bool:
        """Go to a place, and tell whether the thing is there."""
        if not self._stand_by(place):
            return False
        verdict, crop = self._verify(place, self._wanted)
        if verdict == FITS and not self._confirms_landmark(place):
            verdict = f"no {self._wanted.beside} near it"
        self._reported.discard(place)
        self._errand.visits.append(Visit(place, verdict, crop, len(self._errand.route)))
        return verdict == FITS

    def _verify(self, place: str, wanted: Command) -> tuple[str, Image | None]:
        """Look from one side after another until sure whether the thing is at the place."""
        kind, crop = wanted.kind or "", None
        belief = {True: 0.5, False: 0.5}
        look = Look(places=(place,), new_viewpoint=True)
        for _ in range(MOST_LOOKS):
            if plan := self.body.navigator.plan(self._memory, look):
                self.body.walk([plan[1]])
            crops = self._take(self._look(place)).get((kind, place), [])
            there = self._chances(kind, place)
            if crops:
                fits = [self.judge(each, wanted) for each in crops]
                fit = max(fits)
                crop = crops[fits.index(fit)]
                none_missed = sum(there) < len(crops) + 0.5
                if fit > 0.5 or none_missed:
                    fit = min(ONE_VIEW, max(1 - ONE_VIEW, fit))
                    belief = posterior(belief, {True: fit, False: 1 - fit})
            present = max(there, default=0.0)
            if present < 1 - SURE and not crops:
                return f"no {kind} there", None
            if is_settled(belief, SURE) and (belief[False] > 0.5 or present >= SURE):
                break
        if belief[True] > 0.5 and present > 0.5:
            return FITS, crop
        return f"no {kind} seen" if crop is None else f"another {kind}", crop

    def _chances(self, kind: str, place: str) -> list[float]:
        """For each remembered object of a kind, the chance that it is at a place; highest first."""
        beliefs = self._memory.instances(kind, self.body.time)
        return sorted((belief.distribution.get(place, 0.0) for belief in beliefs), reverse=True)

    def _look(self, at: str = "") -> Frame:
        """Look, once any burst of errors from the last look `at` a place has had time to pass."""
        sensor = self._memory.sensor()
        pause = round(min(LONGEST_WAIT, 2.5 * sensor["burst"]))
        if at in self._looked:
            self.body.wait(max(0.0, self._looked[at] + pause - self.body.time))
        frame = self.body.look()
        for place in frame.places:
            self._overlooked[place] = self._overlooked.get(place, 1) * sensor["miss_rate"]
            self._looked[place] = frame.time
        return frame

    def _take(self, frame: Frame) -> Crops:
        new = self._known.observe(frame)
        # A sighting of the landmark may make a lead of an object that was seen earlier.
        anew = self._landmark and any(kind == self._landmark.kind for kind, _ in new)
        for (kind, place), crops in (self._known.crops if anew else new).items():
            if kind == self._kind and self._suits(place) and self._any_fits(crops, self._wanted):
                self._reported.add(place)
        return new

    def _any_fits(self, crops: Iterable[Image], wanted: Command) -> bool:
        return any(self.judge(crop, wanted) > 0.5 for crop in crops)

    def _allows(self, place: str, named: str | None = None) -> bool:
        known = self._memory.places.get(place)
        named, room = named or self._wanted.place, self._wanted.room
        return known is not None and is_a(place, named) and is_a(known.room or "", room)

    def _suits(self, place: str, named: str | None = None) -> bool:
        return self._allows(place, named) and self._gap(place) <= NEAR

    def _gap(self, place: str) -> float:
        """How far a place is from the landmark, if the command has one."""
        if not self._landmark:
            return 0.0
        return min((gap for gap, _ in self._landmarks(place, self._landmark)), default=math.inf)

    def _landmarks(self, place: str, landmark: Command) -> list[tuple[float, str]]:
        """The places in the same room where the memory's graph has a landmark, by distance."""
        kind, places = landmark.kind or "", self._memory.places
        if self._is_furniture(kind):
            spots = {x for x in places if is_a(x, kind) and x != place}
        else:
            edges = self._memory.relations(self.body.time, [kind])
            spots = {edge.object for edge in edges if edge.kind == "on"}
            crops = self._known.crops
            spots = {x for x in spots if self._any_fits(crops.get((kind, x), ()), landmark)}
        here = remembered_cell(self._memory, place)
        spots = {x for x in spots if x in places and places[x].room == places[place].room}
        cells = {x: remembered_cell(self._memory, x) for x in spots}
        return sorted((math.dist(here, cell), x) for x, cell in cells.items() if here and cell)

    def _confirms_landmark(self, place: str) -> bool:
        """Whether the landmark, if there is one, is still near a place. The agent goes to see."""
        if not (landmark := self._landmark):
            return True
        near = [x for gap, x in self._landmarks(place, landmark) if gap <= NEAR]
        if self._is_furniture(landmark.kind or ""):
            return bool(near)
        return any(self._verify(x, landmark)[0] == FITS for x in near)

    def _is_furniture(self, kind: str) -> bool:
        return kind in words.PLACES or kind in self._memory.places

    def _steps_to(self, place: str) -> float:
        chart = self.body.navigator.chart
        cell = remembered_cell(self._memory, place)
        if not cell or not chart.is_free(cell):
            return math.inf
        steps = chart.distances(self.body.pose)
        return float(min(steps[chart.node(pose)] for pose in standing_on(cell)))

    def _stand_by(self, place: str) -> bool:
        if not (cell := remembered_cell(self._memory, place)):
            return False
        beside = ((cell[0] + dx, cell[1] + dy) for dx, dy in HEADINGS)
        return self.body.walk(pose for near in beside for pose in standing_on(near))


def is_a(name: str, wanted: str | None) -> bool:
    """Whether a place or a room goes by a wanted name, as "couch 2" does by "sofa"."""
    plain = name.lower().rstrip("0123456789 ")
    return wanted in (None, plain, words.PLACES.get(plain), words.ROOMS.get(plain))
