"""Live looks: draw the house from a spot, add the camera's noise, and run a model on it."""

import time
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rsm import extras
from rsm.errors import InputError, Unavailable, unknown
from rsm.perception.pretrained import Pretrained
from rsm.world.box import DOUBTFUL, Box, Detector, Picture
from rsm.world.rooms.design import CLOSER, DESIGN, OPINION, ORDINARY, OWL, Design, Layout
from rsm.world.rooms.plan import SURFACES, Aim

__all__ = ["Kind", "Live", "pretrained", "usual_kinds"]

# The house without the ornaments on our surfaces, so that scoring knows everything on them.
ASSETS = Path(__file__).with_name("assets.csv")
MIN_SCORE = 0.25  # lower readings are dropped, as in the experiment on YCB-Video and T-LESS
NOISE = 3.0  # grey levels of 255: the standard deviation of each pixel


class View(NamedTuple):
    """One look, as it was taken: the camera's pose, and every box that the model gave."""

    camera: Aim
    boxes: tuple[Box, ...]


class Kind(NamedTuple):
    """A kind of look.

    `read` is a detector, and is given a picture at `scale` times the resolution. For an `opinion`
    it is given the ordinary picture and the detector's boxes on the surface, doubtful ones too.
    """

    read: Callable[..., Sequence[Box]]
    scale: int = 1
    opinion: bool = False


class Terms(NamedTuple):
    """What a robot knows of a kind: its price in ordinary looks, and whether it is an opinion."""

    price: float = 1.0
    opinion: bool = False


@cache
def scene() -> Any:
    """The house. Its files come from `RSM_DATA`, or are downloaded once (about 75 MB)."""
    extras.require("rooms")
    import pandas as pd

    from rsm.experiments.data import listed
    from rsm.world.rooms.scene import Scene

    manifest = pd.read_csv(ASSETS)
    try:
        files = {name: listed(manifest, name) for name in manifest["file"]}
    except Unavailable as error:
        advice = "Connect to GitHub, or set RSM_DATA to a folder that holds rooms/."
        raise Unavailable(f"{error} {advice}") from error
    return Scene({name.removeprefix("rooms/"): path for name, path in files.items()})


def pretrained(model: str) -> Detector:
    """A detector of the hub. It reads our pictures at their own size, if it can."""
    extras.require("rooms", "models")
    return Pretrained(model, DOUBTFUL, resize=False)


def usual_kinds(detector: Detector) -> dict[str, Kind]:
    """The chapter's three: this detector at twice the resolution, SigLIP's opinion, OWL-ViT."""
    extras.require("models")
    from rsm.perception.opinion import Opinion, Owl

    closer, opinion = Kind(detector, scale=2), Kind(Opinion(), opinion=True)
    return {CLOSER: closer, OPINION: opinion, OWL: Kind(Owl(min_score=MIN_SCORE))}


def photograph(
    layout: Layout, state: int, spot: int, shake: int, scale: int = 1
) -> tuple[Aim, Picture]:
    """A picture from a spot. Each number `shake` gives a shake and a noise of its own."""
    rng = np.random.default_rng([zlib.crc32(layout.name.encode()), state, spot, shake])
    surface = SURFACES[layout.surface]
    camera = surface.camera(surface.spots[spot], rng)
    return camera, with_noise(scene().draw(layout.present(state), camera, scale), rng)


def with_noise(clean: Picture, rng: np.random.Generator) -> Picture:
    noisy = clean + NOISE * rng.standard_normal(clean.shape, np.float32)
    return noisy.round().clip(0, 255).astype(np.uint8)


class Live:
    """Takes each look afresh. It can stand in for a `Bank`, and is thousands of times slower."""

    def __init__(
        self, detector: Detector, kinds: Mapping[str, Kind] | None = None, design: Design = DESIGN
    ) -> None:
        self.kinds = {ORDINARY: Kind(detector), **(kinds or {})}
        self.design = design
        self._taken: dict[tuple[Layout, int, int, int, str], tuple[View, float]] = {}

    @cached_property
    def terms(self) -> dict[str, Terms]:
        """A kind's price is its model's CPU time, over one look at each of the tuning layouts."""
        if len(self.kinds) == 1:
            return {ORDINARY: Terms()}
        seconds = dict.fromkeys(self.kinds, 1e-9)
        for number, layout in enumerate(self.design.layouts("tuning")):
            spot = self.design.spots[(number + number // len(SURFACES)) % len(self.design.spots)]
            for name in self.kinds:
                _, spent = self._take(layout, 0, spot, 0, name)
                seconds[name] += spent if number else 0  # a model's first call is its slowest
        return {
            name: Terms(max(0.1, round(seconds[name] / seconds[ORDINARY], 1)), kind.opinion)
            for name, kind in self.kinds.items()
        }

    def view(self, layout: Layout, state: int, spot: int, shake: int, kind: str = ORDINARY) -> View:
        if kind not in self.kinds:
            raise unknown("kind of look", kind, self.kinds)
        view, _ = self._take(layout, state, spot, shake, kind)
        return View(view.camera, tuple(box for box in view.boxes if box.score >= MIN_SCORE))

    def _take(
        self, layout: Layout, state: int, spot: int, shake: int, name: str
    ) -> tuple[View, float]:
        """A look with its doubtful boxes too, and the CPU seconds of its model."""
        if (key := (layout, state, spot, shake, name)) in self._taken:
            return self._taken[key]
        kind = self.kinds[name]
        camera, picture = photograph(layout, state, spot, shake, kind.scale)
        read = partial(kind.read, picture)
        if kind.opinion:
            first, _ = self._take(layout, state, spot, shake, ORDINARY)
            standing = [box for box in first.boxes if SURFACES[layout.surface].foot(camera, box)]
            read = partial(read, _scaled(standing, kind.scale))
        start = time.process_time()
        boxes = list(read())
        seconds = time.process_time() - start
        try:
            self._taken[key] = View(camera, _scaled(boxes, 1 / kind.scale)), seconds
        except (TypeError, ValueError) as error:
            form = "(label, (x1, y1, x2, y2), score) for each box"
            raise InputError(f"the {name} look must give {form} ({error})") from error
        return self._taken[key]


def _scaled(boxes: Iterable[Box], scale: float) -> tuple[Box, ...]:
    """The boxes that score enough, at another scale, to a tenth of a pixel."""
    kept = []
    for label, bounds, score in boxes:
        left, top, right, bottom = (round(float(x) * scale, 1) for x in bounds)
        if score >= DOUBTFUL:
            kept.append(Box(str(label), (left, top, right, bottom), round(float(score), 3)))
    return tuple(kept)
