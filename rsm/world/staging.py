"""Random table-top scenes for outcome checks, and what goes wrong with their photos."""

from dataclasses import replace

import cv2
import numpy as np

from rsm.errors import unknown
from rsm.world.pinhole import Pinhole
from rsm.world.tabletop import NOISE, Point, Tabletop, Thing, sensed

# The ten published classes, and whether the task really succeeded in each.
CLASSES = {
    "clean": True,
    "cluttered": True,
    "occluded": True,
    "noisy_depth": True,
    "wrong_place": False,
    "empty": False,
    "flat_decoy": False,
    "transparent": True,
    "depth_dropout": True,
    "print_on_box": False,
}
QUADRANTS = {
    "top_left": (0.3, 0.27),
    "top_right": (0.74, 0.27),
    "bottom_left": (0.3, 0.72),
    "bottom_right": (0.74, 0.72),
}
SHAKE, WOBBLE = 0.5, 1.5  # cm and degrees (σ) on each axis, of a camera that is slid by hand
SHAPES = ("can", "mug", "box", "ball")
COLOURS = (
    (0.75, 0.2, 0.15),
    (0.15, 0.3, 0.7),
    (0.9, 0.65, 0.1),
    (0.5, 0.2, 0.55),
    (0.9, 0.4, 0.1),
    (0.25, 0.25, 0.28),
)
# The severities of each kind, mildest first. A stop is a factor of two in light.
SPOILINGS: dict[str, tuple[float, ...]] = {
    "shake": (3, 7, 15),  # px: the length of the streak, in any direction
    "defocus": (1.5, 3, 5),  # px: the σ of a Gaussian
    "dim": (2, 3, 4),  # stops lost, half as darkness and half as grain
    "exposure": (0.5, 1, 1.5),  # stops, up or down; what is too bright is clipped
    "moved": (2, 5, 20),  # mm along the table in any direction, with a slight turn
    "slid": (2, 5, 20),  # mm against the camera's own motion, which mimics height exactly
    "removed": (1,),
}
TURN = 0.003  # radians (σ) for each mm that a thing is moved by hand


def turned(camera: Pinhole, degrees: np.ndarray) -> Pinhole:
    return replace(camera, rotation=cv2.Rodrigues(np.radians(degrees))[0] @ camera.rotation)


def _spot(camera: Pinhole, across: float, down: float, height: float = 0.0) -> Point:
    """Where to stand something so that its point at `height` shows at these frame fractions."""
    x, y = camera.on_level(np.multiply((across, down), camera.size), height).tolist()
    return x, y


def _bare(rng: np.random.Generator, width: int, wood: bool, tilt: float, row: float) -> Tabletop:
    """The published rig: a phone at 40–60 cm, slid about 10 cm; dots 10 cm apart unless on wood."""
    sin, cos = np.sin(np.radians(tilt)), np.cos(np.radians(tilt))
    axes = np.array([[1, 0, 0], [0, -cos, -sin], [0, sin, -cos]])
    distance, lens = rng.uniform(40, 60), rng.uniform(0.72, 0.88)
    camera = Pinhole(-distance * axes[2], axes, lens * width, (width, width * 3 // 4))
    x, y = _spot(camera, rng.uniform(0.54, 0.6), row)
    turn = rng.normal(0, 0.08)
    dx, dy = 5 * np.cos(turn), 5 * np.sin(turn)
    level, warmth = rng.uniform(0.65, 0.82), rng.uniform(0, 0.1) + 0.1 * wood
    colour = level, level * (1 - warmth / 2), level * (1 - 1.5 * warmth)
    grain = rng.uniform(0.03, 0.07) * wood
    dots = () if wood else ((x - dx, y - dy), (x + dx, y + dy))
    seed = int(rng.integers(2**31))
    slid = camera.position + rng.uniform(8, 12) * axes[0] + rng.normal(0, SHAKE, 3)
    second = turned(replace(camera, position=slid), rng.normal(0, WOBBLE, 3))
    return Tabletop(camera, second, colour, grain, dots, seed)


def _thing(rng: np.random.Generator, stage: Tabletop, where: Point, height: float) -> Thing:
    return Thing(
        shape=str(rng.choice(SHAPES)),
        at=_spot(stage.viewer, *where, height / 2),
        radius=rng.uniform(2.8, 4.0),
        height=height,
        colour=COLOURS[rng.integers(len(COLOURS))],
        angle=rng.uniform(0, 2 * np.pi),
        pattern=rng.choice([0.0, 0.3, 0.5]),
        curl=rng.uniform(0, 0.15),
    )


def single_object(
    seed: int, form: str | None, height: float = 8.0, wood: bool = False, width: int = 800
) -> Tabletop:
    """One thing in the given form, or a bare table for `None`. A seed fixes all but the form."""
    rng = np.random.default_rng([seed, 0])
    stage = _bare(rng, width, wood, tilt=rng.uniform(0, 35), row=rng.uniform(0.8, 0.86))
    thing = _thing(rng, stage, (rng.uniform(0.45, 0.68), rng.uniform(0.33, 0.45)), height)
    return replace(stage, things=(replace(thing, form=form),)) if form else stage


def placement_scene(seed: int, shape: str, tilt: float, width: int = 1024) -> Tabletop:
    """A thing set down up to 4 cm from the middle of a green ring."""
    rng = np.random.default_rng([seed, 1])
    stage = _bare(rng, width, wood=False, tilt=tilt, row=rng.uniform(0.8, 0.86))
    x, y = _spot(stage.viewer, rng.uniform(0.4, 0.6), rng.uniform(0.4, 0.5))
    gap, bearing = rng.uniform(0, 4), rng.uniform(0, 2 * np.pi)
    thing = _thing(rng, stage, (0.5, 0.5), rng.uniform(2, 10))
    thing = replace(thing, shape=shape, at=(x + gap * np.cos(bearing), y + gap * np.sin(bearing)))
    return replace(stage, things=(thing,), target=(x, y))


def benchmark_scene(seed: int, kind: str, width: int = 512) -> Tabletop:
    """A scene of one of the `CLASSES`, for the task of putting the object in a random quadrant."""
    if kind not in CLASSES:
        raise unknown("class", kind, CLASSES)
    rng = np.random.default_rng([seed, 2, list(CLASSES).index(kind)])
    task, other, *_ = rng.permutation(list(QUADRANTS)).tolist()
    spot = other if kind == "wrong_place" else task
    row = 0.87 if spot.startswith("top") else 0.13  # the dots stay clear of the object
    stage = _bare(rng, width, wood=rng.random() < 0.5, tilt=rng.uniform(0, 35), row=row)
    x, y = QUADRANTS[spot] + rng.uniform(-0.03, 0.03, 2)
    thing = _thing(rng, stage, (x, y), rng.uniform(4, 9))
    others: list[Thing] = []
    match kind:
        case "empty":
            return replace(stage, task=task)
        case "cluttered":
            places = [(0.1, 0.5), (0.52, 0.5), (0.92, 0.5), (0.15, row)]
            clutter = (_thing(rng, stage, place, rng.uniform(1, 2.5)) for place in places)
            others = [replace(c, shape="box", radius=rng.uniform(1, 1.8)) for c in clutter]
        case "occluded":  # a grey card stands between the camera and the object
            towards = stage.viewer.position[:2] - thing.at
            at = thing.at + towards / np.hypot(*towards) * (thing.radius + 0.8)
            angle = np.arctan2(towards[1], towards[0]) + np.pi / 2
            card = Thing("box", tuple(at), 0.6 * thing.radius, 0.9 * thing.height, (0.45,) * 3)
            others = [replace(card, angle=angle, breadth=0.2, pattern=0.0)]
        case "noisy_depth":
            stage = replace(stage, depth_noise=0.6)
        case "depth_dropout":
            stage = replace(stage, depth_lost=True)
        case "flat_decoy":
            thing = replace(thing, form="cutout")
        case "print_on_box":
            thing = replace(thing, form="boxed", radius=0.8 * thing.radius, curl=0.0)
        case "transparent":
            thing = replace(thing, shape="can", form="glass", colour=(0.45, 0.55, 0.6), pattern=0.0)
    return replace(stage, task=task, things=(thing, *others))


def spoil(stage: Tabletop, kind: str, severity: float) -> tuple[int, np.ndarray]:
    """Which photo of the stage is spoiled (0 or 1), and its pixels. The other stays as it is."""
    if kind not in SPOILINGS:
        raise unknown("spoiling", kind, SPOILINGS)
    rng = np.random.default_rng([stage.seed, 3, list(SPOILINGS).index(kind)])
    view, angle = int(rng.integers(2)), rng.uniform(0, 2 * np.pi)
    if kind in ("moved", "slid", "removed"):
        way = (stage.viewer.position - stage.second.position)[:2]
        way = way / np.hypot(*way) if kind == "slid" else np.array([np.cos(angle), np.sin(angle)])
        x, y = way * severity / 10
        turn = rng.normal(0, TURN * severity) if kind == "moved" else 0.0
        things = [replace(thing, pushed=(x, y, turn)) for thing in stage.things]
        return 1, replace(stage, things=() if kind == "removed" else tuple(things)).photo(1)

    image, noise = stage.photo(view).astype(np.float32), NOISE
    if kind == "shake":
        image = np.asarray(cv2.filter2D(image, -1, _streak(severity, angle)))
    elif kind == "defocus":
        image = np.asarray(cv2.GaussianBlur(image, (0, 0), severity))
    elif kind == "dim":
        image, noise = image / 2 ** (severity / 2), NOISE * 2 ** (severity / 2)
    else:
        image *= 2 ** (severity * rng.choice([-1.0, 1.0]))
    return view, sensed(image, noise, rng)


def _streak(length: float, angle: float) -> np.ndarray:
    """The kernel of a straight shake at an even speed."""
    half = int(length / 2) + 1
    path = np.linspace(-length / 2, length / 2, 64)[:, None]
    taps = np.arange(-half, half + 1)
    x = np.clip(1 - np.abs(taps - path * np.cos(angle)), 0, 1)
    y = np.clip(1 - np.abs(taps - path * np.sin(angle)), 0, 1)
    return y.T @ x / len(path)
