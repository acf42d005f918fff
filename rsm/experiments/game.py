"""The game "Real or printed?", for a page with no kernel."""

from base64 import b64encode
from collections.abc import Iterable
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from rsm.experiments.photos import WIDTH, around
from rsm.outcome import check_pair
from rsm.world.staging import Tabletop, single_object

SIDE = 360  # px, of each picture
FORMS = {"real": "solid", "printed": "cutout"}  # a white page would give the answer away
SAYS = {"RAISED": "real", "FLAT": "printed"}
VIEWS = ("A thing on a table", "The same, from 10 cm to the right")


def game(seeds: Iterable[int]) -> str:
    """The game's HTML. Each scene is there in both forms, and the page tosses a coin for each."""
    scenes = "".join(
        f'<div class="scene">{"".join(_round(seed, truth) for truth in FORMS)}</div>'
        for seed in seeds
    )
    page = Path(__file__).with_suffix(".html").read_text("utf-8")
    return page.replace("<!-- scenes -->", scenes.replace(" hidden", "", 1))


def _round(seed: int, truth: str) -> str:
    stage = single_object(seed, FORMS[truth], wood=bool(seed % 2), width=WIDTH)
    stage = replace(stage, fade=0)  # duller ink would be a hint
    said = SAYS.get(check_pair(stage.photo(0), stage.photo(1)).verdict, "cannot tell")
    photos = "".join(
        f'<img hidden alt="{alt}" src="{_address(pixels)}">'
        for alt, pixels in zip(VIEWS, close_ups(stage), strict=True)
    )
    return f'<div data-truth="{truth}" data-remark="Our check says: {said}.">{photos}</div>'


def close_ups(stage: Tabletop) -> list[np.ndarray]:
    """The thing in both photos, with the second warped so that the table stays in place."""
    first, thing = stage.viewer, stage.things[0]
    warp = first.from_floor @ np.linalg.inv(stage.second.from_floor)
    second = cv2.warpPerspective(stage.photo(1), warp, first.size, borderMode=cv2.BORDER_REPLICATE)
    x, y = first.project(np.array([*thing.at, thing.height / 2]))
    box = x - WIDTH / 10, y - WIDTH / 10, WIDTH / 5, WIDTH / 5
    return [around(np.asarray(photo), box) for photo in (stage.photo(0), second)]


def _address(pixels: np.ndarray) -> str:
    Image.fromarray(pixels).resize((SIDE, SIDE)).save(file := BytesIO(), "webp", quality=80)
    return f"data:image/webp;base64,{b64encode(file.getvalue()).decode()}"
