"""A house: the truth that perception samples and scoring consults."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from rsm.errors import unknown
from rsm.world.grid import Cell, Pose, cone, sees


class Item(NamedTuple):
    """A movable object. One that has left the house has no place and no cell."""

    label: str
    place: str | None
    cell: Cell | None


class View(NamedTuple):
    cells: frozenset[Cell]
    walls: frozenset[Cell]
    furniture: tuple[str, ...]


@dataclass(frozen=True)
class FloorPlan:
    """What never changes. Walls block steps and sight; furniture blocks neither."""

    width: int
    height: int
    rooms: Mapping[Cell, str]
    furniture: Mapping[str, Cell]
    start: Pose
    walls: frozenset[Cell] = frozenset()
    _views: dict[Pose, View] = field(default_factory=dict, init=False, repr=False, compare=False)

    def is_free(self, cell: Cell) -> bool:
        return self._inside(cell) and cell not in self.walls

    def view(self, pose: Pose) -> View:
        """The cells, walls and furniture that are visible from a pose."""
        if pose not in self._views:
            reach = ((pose.x + dx, pose.y + dy) for dx, dy in cone(pose.facing))
            cells = frozenset(c for c in reach if self._inside(c) and sees(pose, c, self.walls))
            furniture = tuple(name for name, cell in self.furniture.items() if cell in cells)
            self._views[pose] = View(cells, cells & self.walls, furniture)
        return self._views[pose]

    def _inside(self, cell: Cell) -> bool:
        return 0 <= cell[0] < self.width and 0 <= cell[1] < self.height


@dataclass(frozen=True)
class House:
    """A floor plan and its objects at one moment. An object keeps its index when it moves."""

    plan: FloorPlan
    items: tuple[Item, ...]

    @cached_property
    def entities(self) -> tuple[Item, ...]:
        """The furniture, each piece at its own place, and then the objects."""
        return (*(Item(n, n, cell) for n, cell in self.plan.furniture.items()), *self.items)

    def index(self, label: str) -> int:
        """The index of the first object with this label."""
        labels = [item.label for item in self.items]
        if label not in labels:
            raise unknown("object", label, labels)
        return labels.index(label)

    def moved(self, index: int, place: str | None) -> "House":
        """The house with one object put on another place, or taken away."""
        if place is not None and place not in self.plan.furniture:
            raise unknown("place", place, self.plan.furniture)
        items = list(self.items)
        cell = None if place is None else self.plan.furniture[place]
        items[index] = Item(items[index].label, place, cell)
        return replace(self, items=tuple(items))
