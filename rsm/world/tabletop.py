"""A ray-cast table top: solids, glass and prints, photographed by a pinhole camera.

Lengths are centimetres; the table is z = 0. Every picture and depth frame is a projection of the
same scene, so parallax is never drawn in: it is there only if the geometry produces it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import product

import cv2
import numpy as np

from rsm.world.pinhole import Pinhole

LIGHT = np.array([-0.35, -0.25, 0.9], np.float32)
SAMPLES = 2  # rays per pixel along each axis
NOISE = 2.0  # grey levels: the sensor's own, which comes after any blur
BOX_HEIGHT = 4.0  # of the box under a print
DOT_RADIUS, TARGET_RADII = 0.7, (5.2, 6.2)
PAPER = np.array([0.95, 0.95, 0.93], np.float32)

Point = tuple[float, float]
Layer = tuple[np.ndarray, np.ndarray, np.ndarray]  # premultiplied colour, opacity, depth
Shader = Callable[[np.ndarray, np.ndarray], Layer]  # of a ray origin and directions
Part = tuple[np.ndarray, Shader]  # with points that enclose it


@dataclass(frozen=True)
class Thing:
    """A `can`, `mug`, `box` or `ball`, in one of five forms.

    `solid` and `glass` stand on the table. The others are the solid's picture, drawn so that it
    looks right from the stage's `viewer`: a `cutout`, a white `page`, or a page on a box (`boxed`).
    """

    shape: str
    at: Point
    radius: float = 3.5
    height: float = 8.0
    colour: tuple[float, float, float] = (0.75, 0.2, 0.15)
    form: str = "solid"
    angle: float = 0.0
    pattern: float = 0.4  # contrast of the surface pattern; 0 is plain
    breadth: float = 0.7  # a box's short side over its long side
    curl: float = 0.0  # how far one edge of a print lifts off the table
    pushed: tuple[float, float, float] = (0.0, 0.0, 0.0)  # x, y and turn, after any printing


@dataclass(frozen=True, eq=False)
class Tabletop:
    """A table, two cameras and a task. It holds the truth, and a check gets only its pictures.

    `grain` is the contrast of the wood, and 0 makes a plain table.
    """

    viewer: Pinhole
    second: Pinhole
    colour: tuple[float, float, float]
    grain: float
    dots: tuple[Point, ...]
    seed: int
    things: tuple[Thing, ...] = ()
    target: Point | None = None
    task: str = "center"
    fade: float = 0.08  # the share of the world's contrast that a print's ink loses
    depth_noise: float = 0.15  # σ, in cm at 50 cm; it grows as depth squared
    depth_lost: bool = False  # whether what stands on the table returns no depth

    def photo(self, view: int = 0) -> np.ndarray:
        """From the first (0) or second (1) camera, with vignetting, exposure, blur and noise."""
        rng = np.random.default_rng([self.seed, view])
        image = _render(self, (self.viewer, self.second)[view])[0]
        y, x = (np.linspace(-1, 1, n, dtype=np.float32) for n in image.shape[:2])
        gain = np.float32(255 * rng.uniform(0.93, 1.05)) * (1 - 0.07 * (x**2 + y[:, None] ** 2))
        image = cv2.GaussianBlur(image * gain[..., None], (0, 0), rng.uniform(0.5, 0.8))
        return sensed(image, NOISE, rng)

    def depth(self) -> np.ndarray:
        """The first camera's depth in metres, and 0 where it is missing.

        Edges cast thin holes. Glass loses 29–77% of its pixels, as on real frames, and the rest
        reads as the table.
        """
        rng, camera = np.random.default_rng([self.seed, 2]), self.viewer
        _, depth, glass = _render(self, camera)
        blotches = cv2.resize(rng.random((36, 48)), camera.size, interpolation=cv2.INTER_CUBIC)
        share = rng.uniform(0.29, 0.77)
        missing = depth - np.roll(depth, -2, axis=1) > 1.5
        if glass.any():
            missing |= glass & (blotches <= np.quantile(blotches[glass], share))
        if self.depth_lost:
            missing |= _table_depth(camera) - depth > 0.5
        noise = self.depth_noise * (depth / 50) ** 2 * rng.standard_normal(depth.shape, np.float32)
        return np.where(missing, 0, (depth + noise) / 100).astype(np.float32)


def sensed(image: np.ndarray, noise: float, rng: np.random.Generator) -> np.ndarray:
    """A picture with a sensor's noise, in eight bits."""
    image = image + noise * rng.standard_normal(image.shape, np.float32)
    return np.clip(image + 0.5, 0, 255).astype(np.uint8)


def _about_z(angle: float) -> np.ndarray:
    return cv2.Rodrigues(np.array([0, 0, angle], float))[0]


def _slab(origin: np.ndarray, rays: np.ndarray, low: tuple, high: tuple) -> tuple:
    near, far = ((np.array(corner, np.float32) - origin) / rays for corner in (low, high))
    entry, leave = np.minimum(near, far), np.maximum(near, far)
    t = entry.max(1)
    return np.where(t < leave.min(1), t, np.inf), -np.sign(rays) * (entry == t[:, None])


def _roots(origin: np.ndarray, rays: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """Where rays enter and leave a circle or sphere about zero; NaN for a miss."""
    a, b = np.einsum("ij,ij->i", rays, rays), rays @ origin
    half = np.sqrt(b * b - a * (origin @ origin - radius**2))
    return (-b - half) / a, (-b + half) / a


def _hit(thing: Thing, origin: np.ndarray, rays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The depth (infinite for a miss) and the surface normal, in the thing's own frame."""
    r, h = thing.radius, thing.height
    if thing.shape == "box":
        return _slab(origin, rays, (-r, -r * thing.breadth, 0), (r, r * thing.breadth, h))
    if thing.shape == "ball":
        axes = np.array([r, r, h / 2], np.float32)
        centre = np.array([0, 0, h / 2], np.float32)
        t = _roots((origin - centre) / axes, rays / axes, 1.0)[0]
        normal = (origin + t[:, None] * rays - centre) / axes**2
        return np.where(t > 0, t, np.inf), normal / np.linalg.norm(normal, axis=1, keepdims=True)
    enter, leave = _roots(origin[:2], rays[:, :2], r)
    top, bottom = (h - origin[2]) / rays[:, 2], (0.4 - origin[2]) / rays[:, 2]
    t = np.maximum(enter, top)
    t = np.where((t < leave) & (origin[2] + t * rays[:, 2] > 0), t, np.inf)
    side = (t > top).astype(np.float32)  # 1 on the outer wall, −1 on the inner, 0 facing up
    if thing.shape == "mug" or thing.form == "glass":
        enter, leave = _roots(origin[:2], rays[:, :2], r - 0.4)
        inside = (enter < top) & (top < leave)
        t = np.where(inside, np.minimum(leave, bottom), t)
        side = np.where(inside & (leave < bottom), -1, side)
    normal = (origin + t[:, None] * rays) * (side / r)[:, None]
    normal[:, 2] = side == 0
    if thing.shape == "mug":
        for x, low, high in ((r, 0.2, 0.3), (r, 0.75, 0.85), (r + 1.5, 0.2, 0.85)):
            bar, facing = _slab(origin, rays, (x, -0.5, low * h), (r + 2.2, 0.5, high * h))
            normal = np.where((bar < t)[:, None], facing, normal)
            t = np.minimum(t, bar)
    return t, normal


def _solid(thing: Thing, origin: np.ndarray, rays: np.ndarray) -> Layer:
    """A standing thing with its soft shadow. The highlight moves with the viewer."""
    turn = _about_z(thing.angle).astype(np.float32)
    origin = (origin - (*thing.at, 0)).astype(np.float32) @ turn
    rays, light = rays @ turn, LIGHT @ turn
    t, normal = _hit(thing, origin, rays)

    floor = origin[:2] - rays[:, :2] * (origin[2] / rays[:, 2:])
    cast = -light[:2] * thing.height / light[2]
    away = floor - np.clip(floor @ cast / (cast @ cast), 0, 1)[:, None] * cast
    reach = np.hypot(away[:, 0], away[:, 1] / (thing.breadth if thing.shape == "box" else 1))
    opacity = np.clip((thing.radius + 0.6 - reach) / 1.6, 0, 1) * 0.2
    colour = np.zeros_like(rays)

    seen = np.isfinite(t)
    normal, point = normal[seen], origin + t[seen, None] * rays[seen]
    view = -rays[seen] / np.linalg.norm(rays[seen], axis=1, keepdims=True)
    waves = np.random.default_rng(round(thing.angle * 1e6) % 2**32).normal(0, 1.8, (3, 6))
    blotch = np.clip(2 * np.sin(point @ waves.astype(np.float32)).sum(1) - 1, 0, 1)
    shade = (0.45 + 0.55 * np.clip(normal @ light, 0, 1)) * (1 - thing.pattern * blotch)
    half = (view + light) / np.linalg.norm(view + light, axis=1, keepdims=True)
    shine = 0.25 * np.clip((normal * half).sum(1), 0, 1) ** 60
    cover = np.ones_like(shade)
    if thing.form == "glass":  # clear face on, dense at grazing angles, on the rim and the base
        opacity *= 0.3
        grazing = (1 - np.abs((normal * view).sum(1))) ** 3
        rim = (point[:, 2] > thing.height - 0.15) | (point[:, 2] < 0.3)
        cover = np.clip(0.12 + 0.55 * grazing + 0.45 * rim, 0, 1)
    colour[seen] = (shade[:, None] * thing.colour + shine[:, None]) * cover[:, None]
    opacity[seen] = cover
    return colour, opacity, t


def _corners(thing: Thing) -> np.ndarray:
    reach = thing.radius * 1.25 + (2.2 if thing.shape == "mug" else 0.6)
    box = np.array(list(product((-reach, reach), (-reach, reach), (0, thing.height))))
    shadow = box - LIGHT * box[:, 2:] / LIGHT[2]
    return np.vstack([box, shadow]) + np.array([*thing.at, 0])


def _parts(thing: Thing, stage: Tabletop) -> list[Part]:
    """What to draw. Each point of a print shows what the viewer would see through it."""
    if thing.form in ("solid", "glass"):
        return [(_corners(thing), partial(_solid, thing))]
    level = BOX_HEIGHT * (thing.form == "boxed") + 0.02
    eye = stage.viewer.position
    sight = _corners(thing) - eye
    outline = eye + sight * ((level - eye[2]) / sight[:, 2:])
    low, high = outline.min(0), outline.max(0)
    middle, half = (low + high)[:2] / 2, (high - low)[:2] / 2
    slope = thing.curl / 2 / half.max() * np.array([np.cos(thing.angle), np.sin(thing.angle)])
    normal = np.array([*-slope, 1.0])

    def shader(origin: np.ndarray, rays: np.ndarray) -> Layer:
        reach = float((np.array([*middle, level + thing.curl / 2]) - origin) @ normal)
        t = reach / (rays @ normal.astype(np.float32))
        sight = (origin - eye).astype(np.float32) + t[:, None] * rays
        colour, opacity, _ = _solid(thing, eye, sight)
        colour = (1 - stage.fade) * colour + stage.fade / 2 * opacity[:, None]
        if thing.form != "cutout":
            x, y = (abs(sight[:, k] - float(middle[k] - eye[k])) < half[k] for k in (0, 1))
            page = (x & y).astype(np.float32)
            colour = (colour + (1 - opacity[:, None]) * PAPER) * page[:, None]
            opacity = page
        return colour, opacity, np.where(opacity > 0.5, t, np.inf)

    paper = np.array(list(product(*zip(low, high, strict=True)))), shader
    if thing.form != "boxed":
        return [paper]
    box = Thing("box", tuple(middle), half[0], BOX_HEIGHT, (0.6, 0.45, 0.3), pattern=0.0)
    box = replace(box, breadth=half[1] / half[0])
    return [(_corners(replace(box, radius=half.max())), partial(_solid, box)), paper]


def _ring(at: Point, inner: float, outer: float, ink: tuple) -> Part:
    def shader(origin: np.ndarray, rays: np.ndarray) -> Layer:
        t = -origin[2] / rays[:, 2]
        reach = np.hypot(*(origin[:2] + t[:, None] * rays[:, :2] - at).T)
        opacity = np.clip(np.minimum(outer - reach, reach - inner) / 0.06 + 0.5, 0, 1)
        return opacity[:, None] * ink, opacity, np.full_like(t, np.inf)

    square = np.array(list(product((-outer, outer), (-outer, outer), (0,))))
    return square + np.array([*at, 0]), shader


def _before_push(thing: Thing, camera: Pinhole) -> Pinhole:
    """To push a thing, with whatever is printed on it, is to push the camera the other way."""
    x, y, angle = thing.pushed
    turn, foot = _about_z(angle), np.array([*thing.at, 0])
    position = (camera.position - foot - (x, y, 0)) @ turn + foot
    return replace(camera, position=position, rotation=camera.rotation @ turn)


def _wood(stage: Tabletop, camera: Pinhole) -> np.ndarray:
    if not stage.grain:
        return np.ones(camera.size[::-1], np.float32)
    rng, side, per_cm = np.random.default_rng(stage.seed), 512, 7
    wood = np.zeros((side, side), np.float32)
    for shape in ((160, 110), (90, 24), (24, 12)):
        streaks = rng.standard_normal(shape, np.float32)
        wood += cv2.resize(streaks, wood.shape, interpolation=cv2.INTER_CUBIC)
    warp = camera.from_floor @ [[1, 0, -side / 2], [0, 1, -side / 2], [0, 0, per_cm]]
    seen = cv2.warpPerspective(wood, warp, camera.size, borderMode=cv2.BORDER_REFLECT)
    return 1 + stage.grain / 1.5 * seen


def _table_depth(camera: Pinhole) -> np.ndarray:
    y, x = np.indices(camera.size[::-1], sparse=True)
    return -camera.position[2] / camera.rays(x, y)[..., 2]


@lru_cache(maxsize=4)  # a photo, its depth frame and its spoiled copies share one render
def _render(stage: Tabletop, camera: Pinhole) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Radiance, the depth of what is opaque, and where there is glass."""
    image = _wood(stage, camera)[..., None] * np.array(stage.colour, np.float32)
    depth = _table_depth(camera)
    glass = np.zeros(depth.shape, bool)

    def draw(corners: np.ndarray, shader: Shader, eye: Pinhole, clear: bool = False) -> None:
        pixels = eye.project(corners)
        x0, y0 = np.maximum(pixels.min(0) - 2, 0).astype(int)
        x1, y1 = np.minimum(pixels.max(0) + 3, eye.size).astype(int)
        if x0 >= x1 or y0 >= y1:
            return
        x = (np.arange(x0 * SAMPLES, x1 * SAMPLES) + 0.5) / SAMPLES - 0.5
        y = (np.arange(y0 * SAMPLES, y1 * SAMPLES) + 0.5) / SAMPLES - 0.5
        with np.errstate(invalid="ignore", divide="ignore"):
            colour, opacity, t = shader(eye.position, eye.rays(x, y[:, None]).reshape(-1, 3))
        fine = np.column_stack([colour, opacity]).astype(np.float32).reshape(len(y), len(x), 4)
        layer = cv2.resize(fine, (x1 - x0, y1 - y0), interpolation=cv2.INTER_AREA)
        t = t.reshape(len(y), len(x))[::SAMPLES, ::SAMPLES]
        window = np.s_[y0:y1, x0:x1]
        if clear:  # what lies behind glass is seen displaced
            glass[window] |= np.isfinite(t)
            behind = np.roll(image[window], eye.size[0] // 200, axis=1)
            image[window] = np.where(np.isfinite(t)[..., None], behind, image[window])
        else:
            depth[window] = np.minimum(depth[window], t)
        image[window] = layer[..., :3] + (1 - layer[..., 3:]) * image[window]

    for dot in stage.dots:
        draw(*_ring(dot, -1, DOT_RADIUS, (0.07,) * 3), camera)
    if stage.target:
        draw(*_ring(stage.target, *TARGET_RADII, (0.1, 0.6, 0.25)), camera)
    for thing in sorted(stage.things, key=lambda t: -np.hypot(*(camera.position[:2] - t.at))):
        for part in _parts(thing, stage):
            draw(*part, _before_push(thing, camera), clear=thing.form == "glass")
    return image, depth, glass
