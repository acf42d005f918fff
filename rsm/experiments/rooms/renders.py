"""The committed renders: the chapter's table, and a short video in which a mug changes ends."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import msgspec
import numpy as np
from PIL import Image

from rsm.errors import InputError
from rsm.experiments.rooms import live
from rsm.experiments.rooms.bank import DETR, Bank
from rsm.experiments.rooms.robot import Source, Spot, Staged, frame_of, spots
from rsm.frame import Detection
from rsm.playground.showcase import FILE, Showcase, Shown, Stop
from rsm.world.box import Picture
from rsm.world.rooms.design import DESIGN, EVERY_SPOT, ORDINARY, Thing
from rsm.world.rooms.plan import HEIGHT, SURFACES, WIDTH, Aim

STAGED = Staged(DESIGN.layouts("tuning")[0], 0)  # a dining table, chosen for its mistakes
QUALITY = 70  # of WebP
SLACK = 12  # pixels by which the foot of a thing may lie outside its box

FRAMES_A_SECOND = 2
STAY, CARRIED = 14, 2  # frames of the mug at each end, and of its way out of sight between them
X, Y, TOP = SURFACES["dining table"].middle
CAMERA = Aim((X, Y - 1.2, 1.3), (X, Y, TOP + 0.05))
ENDS = {"left end": -1, "right end": 1}  # and which way each lies along the table
STILL = (
    Thing("bleach_cleanser", (X - 0.38, Y + 0.15, TOP), 0),
    Thing("apple", (X + 0.38, Y + 0.12, TOP), 0),
)


def write_showcase(folder: Path) -> Iterator[Path]:
    """Take every kind of look from every spot, so that the chapter needs no MuJoCo and no model."""
    live.scene()
    detector, prices = live.pretrained(DETR), {x: it.price for x, it in Bank().terms.items()}
    source, place = live.Live(detector, live.usual_kinds(detector)), STAGED.layout.surface
    folder.mkdir(parents=True, exist_ok=True)
    stops = []
    for spot in spots(EVERY_SPOT, place):
        looks = {kind: tuple(looks_from(source, spot, kind)) for kind in prices}
        stops.append(Stop(spot.position, looks))
        for shake, look in enumerate(looks[ORDINARY]):
            _, picture = live.photograph(*STAGED, spot.number, shake)
            Image.fromarray(picture).save(folder / look.picture, quality=QUALITY)
            yield folder / look.picture
    middle, size, labels = SURFACES[place].middle[:2], SURFACES[place].size, tuple(STAGED.labels)
    showcase = Showcase(place, middle, size, labels, (WIDTH, HEIGHT), prices, tuple(stops))
    (folder / FILE).write_bytes(msgspec.json.encode(showcase) + b"\n")
    yield folder / FILE


def looks_from(source: Source, spot: Spot, kind: str) -> Iterator[Shown]:
    for shake in range(source.design.shakes_of(kind)):
        camera = source.view(*STAGED, spot.number, shake, kind).camera
        frame = frame_of(source, STAGED, spot, shake, kind)
        right = tuple(_is_right(seen, camera) for seen in frame.detections)
        yield Shown(frame, f"spot-{spot.number}-{shake}.webp", right)


def _is_right(seen: Detection, camera: Aim) -> bool:
    """Whether a thing with the box's label stands in it. A bin across the room is no cup."""
    assert seen.box is not None
    left, top, right, bottom = seen.box
    return any(
        left <= u <= right and top - SLACK <= v <= bottom + SLACK
        for thing in STAGED.layout.present(STAGED.state)
        for u, v in camera.pixels([thing.at])
        if thing.label == seen.label
    )


def mug_at(side: int) -> list[Thing]:
    return [Thing("mug", (X + 0.2 * side, Y - 0.1, TOP), 0)]


def write_video(out: Path, pictures: Iterable[Picture], fps: float = FRAMES_A_SECOND) -> None:
    """Write clean renders as an MP4 file, each with the camera's noise."""
    video = cv2.VideoWriter(str(out), cv2.VideoWriter.fourcc(*"mp4v"), fps, (WIDTH, HEIGHT))
    if not video.isOpened():
        raise InputError(f"{out} cannot be written; give an .mp4 file in a folder that exists")
    rng = np.random.default_rng(0)
    for clean in pictures:
        video.write(cv2.cvtColor(live.with_noise(clean, rng), cv2.COLOR_RGB2BGR))
    video.release()


def write_film(out: Path) -> tuple[Path, Path]:
    """Write the video, and a LabelMe file of its two places. Gives both paths."""
    draw = live.scene().draw
    left, right = (draw([*mug_at(side), *STILL], CAMERA) for side in ENDS.values())
    write_video(out, [left] * STAY + [draw(STILL, CAMERA)] * CARRIED + [right] * STAY)

    ((middle, front),) = CAMERA.pixels([(X, Y - 0.35, TOP)]).round().tolist()  # the table's edge
    shapes = [
        {"label": name, "points": [[x, 0], [x + middle, front]], "shape_type": "rectangle"}
        for name, x in zip(ENDS, (0, middle), strict=True)
    ]
    places = out.with_suffix(".json")
    drawing = {"shapes": shapes, "imageWidth": WIDTH, "imageHeight": HEIGHT}
    places.write_text(json.dumps(drawing, indent=1) + "\n", "utf-8")
    return out, places
