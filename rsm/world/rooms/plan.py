"""The plan of the house: its surfaces, what a camera sees of them, and the walks between them."""

import itertools
import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import shapely
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import shortest_path

from rsm.frame import Position
from rsm.world.box import Box
from rsm.world.pinhole import Pinhole

WIDTH, HEIGHT = 480, 360  # pixels
FIELD_OF_VIEW = 33.0  # degrees from top to bottom: a surface just fits, from the nearest spots
FOCAL_LENGTH = HEIGHT / 2 / math.tan(math.radians(FIELD_OF_VIEW / 2))  # pixels
EYE_HEIGHT = 1.3  # metres, about that of a mobile manipulator's head
NEAR, FAR = 1.3, 1.9  # metres from the middle of a surface
AIM = 0.08  # metres above a surface, half the height of a tall thing on it
SHAKE = 0.01  # metres: the standard deviation of the camera's position, and of what it aims at
REACH = 2.5  # metres; a surface farther away does not count as in view
MARGIN = 0.08  # metres around a surface, for the error of a box
LIFTS = (0.0, 0.05, 0.1)  # metres: the foot of a thing may be hidden, so its box may end higher
WIDEST = 0.45  # metres; a wider box is of the furniture, not of something on it
CLEARANCE = 0.2  # metres by which a corner is passed

Point = tuple[float, float, float]


@dataclass(frozen=True)
class Aim:
    """An upright camera at `eye` that points at `target`, in metres."""

    eye: Point
    target: Point

    @property
    def axes(self) -> np.ndarray:
        """Its right, up and backward directions, as columns."""
        x, y, z = np.subtract(self.eye, self.target) / math.dist(self.eye, self.target)
        level = math.hypot(x, y)
        right, up = (-y / level, x / level, 0), (-z * x / level, -z * y / level, level)
        return np.array([right, up, (x, y, z)]).T

    @cached_property
    def pinhole(self) -> Pinhole:
        rotation = (self.axes * (1, -1, -1)).T
        return Pinhole(np.array(self.eye), rotation, FOCAL_LENGTH, (WIDTH, HEIGHT))

    def pixels(self, points: ArrayLike) -> np.ndarray:
        """Where points appear, measured from the picture's corner as a detector's boxes are."""
        return self.pinhole.project(points) + 0.5


@dataclass(frozen=True)
class Surface:
    """The part of a piece of furniture on which things are put. Each surface is one place.

    `near` and `far` are the bearings of its spots, in degrees anticlockwise from the x axis. They
    cover the free floor around it. Near spots 11° apart are a step of 0.25 m apart.
    """

    room: str
    middle: Point
    size: tuple[float, float]
    near: tuple[int, ...]
    far: tuple[int, ...]

    @property
    def spots(self) -> list[Position]:
        """Where one can stand to look at it: the near spots, then the far ones."""
        x, y, _ = self.middle
        polar = [(NEAR, b) for b in self.near] + [(FAR, b) for b in self.far]
        turns = [(reach, math.radians(bearing)) for reach, bearing in polar]
        return [(round(x + r * math.cos(t), 3), round(y + r * math.sin(t), 3)) for r, t in turns]

    def camera(self, spot: Position, rng: np.random.Generator | None = None) -> Aim:
        """The camera of someone who stands at `spot`, shaken a little if `rng` is given."""
        pose = np.array([(*spot, EYE_HEIGHT), np.add(self.middle, (0, 0, AIM))])
        if rng is not None:
            pose += rng.normal(0, SHAKE, pose.shape)
        return Aim(*map(tuple, pose.round(4).tolist()))

    def foot(self, camera: Aim, box: Box) -> Position | None:
        """Where the lower edge of a box meets the surface, if it does."""
        left, _, right, bottom = np.subtract(box.bounds, 0.5)  # from the middle of the first pixel
        reach = np.divide(self.size, 2) + MARGIN
        for lift in LIFTS:
            ends = camera.pinhole.on_level([(left, bottom), (right, bottom)], self.middle[2] + lift)
            x, y = foot = ends.mean(axis=0).tolist()
            if (abs(np.subtract(foot, self.middle[:2])) <= reach).all():
                return (round(x, 3), round(y, 3)) if math.dist(*ends) <= WIDEST else None
        return None


# Measured on the meshes of the house, in metres.
SURFACES = {
    "dining table": Surface(
        room="kitchen",
        middle=(6.55, 0.95, 0.801),
        size=(0.78, 0.52),
        near=(0, 22, 90, 101, 180, 202, 270, 281),
        far=(0, 90, 180, 270),
    ),
    "counter": Surface(
        room="kitchen",
        middle=(7.25, -5.13, 0.904),
        size=(0.78, 0.5),
        near=(55, 66, 88, 99, 121, 132, 154, 165),
        far=(60, 93, 126, 159),
    ),
    "cabinet": Surface(
        room="living room",
        middle=(0.8, -5.18, 0.491),
        size=(0.78, 0.5),
        near=(30, 41, 60, 82, 103, 114, 128, 150),
        far=(25, 60, 120, 155),
    ),
    "coffee table": Surface(
        room="living room",
        middle=(1.52, -1.73, 0.363),
        size=(0.78, 0.52),
        near=(-45, -34, -5, 17, 70, 81, 103, 114),
        far=(-45, 5, 70, 110),
    ),
    "desk": Surface(
        room="bedroom",
        middle=(-8.99, 2.06, 0.743),
        size=(0.5, 0.78),
        near=(-58, -47, -36, -25, -14, -8, 3, 14),
        far=(-80, -65, -50, -35),
    ),
    "side table": Surface(
        room="sunroom",
        middle=(-0.556, 4.111, 0.4),
        size=(0.53, 0.53),
        near=(-155, -144, -120, -98, -70, -59, -37, -26),
        far=(-130, -100, -65, -30),
    ),
}
# What stands in the way, as (x1, y1, x2, y2). A wall runs on past the house, so none is rounded.
OBSTACLES = {
    "north wall of the bedroom door": (-2.7, 0.6, -2.4, 20),
    "south wall of the bedroom door": (-2.7, -20, -2.4, -2.8),
    "kitchen screen": (4.6, 2.0, 4.8, 20),
    "hall screen": (4.85, -20, 4.95, -4.35),
    "bed": (-7.2, 1.0, -5.15, 20),
    "desk chair": (-8.5, 1.7, -8.05, 2.15),
    "sofa, west": (-0.85, -3.05, 0.1, -0.65),
    "sofa, south": (-0.85, -3.05, 1.55, -2.15),
    "coffee table": (0.86, -2.2, 2.18, -1.4),
    "dining table": (5.65, 0.6, 7.45, 1.31),
    "dining chairs": (5.8, -0.02, 7.35, 1.9),
    "side table and its chairs": (-1.65, 3.85, 0.6, 4.4),
    "cabinet": (-0.8, -20, 2.05, -4.9),
}


def in_view(camera: Aim) -> list[str]:
    """The surfaces that are within reach, with their middles in the picture."""
    middles = camera.pixels([surface.middle for surface in SURFACES.values()])
    return [
        name
        for (name, surface), (u, v) in zip(SURFACES.items(), middles, strict=True)
        if 0 <= u <= WIDTH and 0 <= v <= HEIGHT and math.dist(camera.eye, surface.middle) <= REACH
    ]


@cache
def walks() -> dict[Position, dict[Position, float]]:
    """The metres of the shortest walk from each spot to each, in straight lines between corners."""
    spots = [spot for surface in SURFACES.values() for spot in surface.spots]
    obstacles = shapely.box(*np.transpose(list(OBSTACLES.values())))
    corners = shapely.get_coordinates(shapely.buffer(obstacles, CLEARANCE, join_style="mitre"))
    points = np.vstack([spots, corners])
    lines = shapely.linestrings(list(itertools.product(points, points)))
    blocked = shapely.intersects(shapely.union_all(obstacles), lines)
    lengths = np.where(blocked, np.inf, shapely.length(lines)).reshape(len(points), -1)
    metres = shortest_path(lengths, indices=range(len(spots))).round(2).tolist()
    return {a: dict(zip(spots, row, strict=False)) for a, row in zip(spots, metres, strict=True)}
