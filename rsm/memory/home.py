"""From cells to objects: the answers to questions.

The model knows only which cells are occupied. A label's first object is at the likeliest cell that
is, and each other object is what is left over in a cell of its own.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from msgspec import Struct, field

from rsm.evidence import likeliest
from rsm.frame import Frame
from rsm.memory.belief import Belief, Stay, Told, or_nowhere
from rsm.memory.boxes import Mark
from rsm.memory.doubts import Doubt
from rsm.memory.history import FAINT, Found, History
from rsm.memory.table import LEAST, Array
from rsm.memory.world import Forecast, World, either


def first_occupied(mover: Array, twin: Array) -> Array:
    """The chance that each cell is the first in this order to be occupied."""
    none_yet = np.maximum(1 - mover.cumsum(), 0) * (1 - twin).cumprod()
    return np.concatenate([[1], none_yet[:-1]]) - none_yet


class Home(Struct):
    """What is known of the home, whichever camera showed it."""

    world: World
    history: History = field(default_factory=History)
    doubts: dict[str, Doubt] = {}  # by place
    aliases: dict[str, int] = {}  # the cell of each label that flickers on another's box
    corrections: list[Told] = []
    waiting: list[Told] = []  # those that are ahead of the cameras' clock

    def ranked(self, label: str, at: float) -> list[Found]:
        """A label's objects, the best supported first. A label that has none has its best ghost."""
        world = self.world
        if label not in world.of:
            return self._under_another_name(label, at)
        cells, mover, twin = self.occupancy(Forecast(world, world.of[label], at))
        places = {cell: world.names[cell][1] for cell in cells}
        first = first_occupied(mover, twin)
        best: dict[str, float] = defaultdict(float)
        for cell, chance in zip(cells, first.tolist(), strict=True):
            best[places[cell]] += chance
        left_over = np.maximum(1 - (1 - mover) * (1 - twin) / (1 - first + 1e-9), 0)
        left = dict(zip(cells, np.minimum(left_over, 1).tolist(), strict=True))

        place, _ = likeliest(or_nowhere(best))
        leader = [cell for cell in cells if places[cell] == place][:1]
        placed = dict.fromkeys([*leader, *(cell for cell in cells if left[cell] > 0.5)])
        found: list[Found] = []
        for stays, own in self.history.stays_of(label, placed, world):
            chances = {places[own]: left[own]} if own else {}
            found.append(self._found(label, chances if found else best, stays, own))
        return found

    def presence(self, label: str, place: str, at: float) -> float:
        world = self.world
        if label not in world.of:
            return sum(x.belief.distribution.get(place, 0) for x in self.ranked(label, at))
        if not world.named(label, place):
            return 0.0
        cells, mover, twin = self.occupancy(Forecast(world, world.of[label], at))
        here = [world.names[cell][1] == place for cell in cells]
        no_mover = max(1 - mover[here].sum(), 0)
        return float(1 - no_mover * (1 - twin[here]).prod())

    def occupancy(self, forecast: Forecast) -> tuple[list[int], Array, Array]:
        """One label's cells, the likeliest first, with the chance of its mover and of a twin."""
        cells = forecast.rows[1:]  # the first is "away"
        mover = forecast.mover[1:].sum(1).sum(1)
        twin = forecast.twins()[1:]
        for i, cell in enumerate(cells if self.doubts else ()):
            if doubt := self.doubts.get(self.world.names[cell][1]):
                trust = doubt.trust(forecast.time)
                chance = trust * either(mover[i], twin[i])
                mover[i] *= trust
                twin[i] = max(1 - (1 - chance) / (1 - mover[i] + LEAST), 0)
        order = ((1 - mover) * (1 - twin)).argsort(kind="stable")
        return cells[order].tolist(), mover[order], twin[order]

    def labels(self) -> set[str]:
        visits, lost = self.history.visits, self.history.lost
        return {self.label_of(told.label) for told in self.waiting} | {
            label
            for label, cells in self.world.of.items()
            if lost.get(label) or any(x in visits and visits[x].real >= FAINT for x in cells)
        }

    def leads(self, label: str) -> list[str]:
        """The places where a label has been reported."""
        visits = self.history.visits
        return [visits[cell].place for cell in self.world.of.get(label, ()) if cell in visits]

    def label_of(self, name: str) -> str:
        """The label behind a name: "mug" for "mug 2", or "car" for a flicker of "truck"."""
        if name in self.world.of:
            return name
        if name in self.aliases:
            return self.world.names[self.aliases[name]][0]
        label, _, number = name.rpartition(" ")
        return label if label in self.world.of and number.isdecimal() and int(number) else name

    def note(self, frame: Frame, reports: Iterable[int], marks: dict[int, Mark]) -> None:
        """After a look: drop the doubts, and call a thing by any label that it often gets."""
        for place in frame.places if self.doubts else ():
            self.doubts.pop(place, None)
        for cell in (cell for cell in reports if cell in marks and len(marks[cell].said) > 1):
            for label, count in (said := marks[cell].said).items():
                if label != marks[cell].label and count > sum(said.values()) / 5:
                    self.aliases[label] = cell
                elif self.aliases.get(label) == cell:
                    del self.aliases[label]

    def pass_over(self, frame: Frame, doubt: Doubt) -> None:
        """Take a frame for no look, and keep the reason with each place that no camera sees."""
        for place in frame.places if doubt.has_lasted(frame.time) else ():
            blank = self.world.blank(place)
            if self.world.cells.looked[blank] <= doubt.since:
                self.doubts[place] = doubt

    def was_dark(self, places: Iterable[str]) -> bool:
        """A place that is still empty once the camera has worked elsewhere is not excused twice."""
        return any(self.doubts[place].kind == "dark" for place in places if place in self.doubts)

    def _found(
        self, label: str, chances: dict[str, float], stays: list[Stay], cell: int | None
    ) -> Found:
        distribution = or_nowhere(chances)
        place, _ = likeliest(distribution)
        visit = self.history.visits.get(cell or 0)
        doubt = self.doubts.get(place or (stays[-1].place if stays else ""))
        belief = Belief(
            label,
            place,
            distribution,
            last_seen=stays[-1].last_seen if stays else None,
            position=visit.position if visit and place else None,
            real=max([1 - distribution[None], *(stay.chance for stay in stays[-100:])]),
            camera_doubt=doubt.kind if doubt else None,
        )
        return Found(belief, stays, cell if place else None)

    def _under_another_name(self, name: str, at: float) -> list[Found]:
        """The object that is called "mug 2", or the one on whose box a label flickers."""
        if (label := self.label_of(name)) == name:
            return []
        found = self.ranked(label, at)
        if name not in self.aliases:
            return found[int(name.rpartition(" ")[2]) - 1 :][:1]
        _, place = self.world.names[self.aliases[name]]
        mine = [x for x in found if x.cell == self.aliases[name]]
        mine += [x for x in found if any(stay.place == place for stay in x.stays)]
        return [x._replace(belief=replace(x.belief, label=name)) for x in mine[:1]]
