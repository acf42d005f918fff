"""A bank of observations: what each kind of look showed of each layout, from each spot.

A bank is a folder. `bank.json` says what it was made from, and each layout has a file for each
kind, which holds camera poses and boxes in pixels. Nothing in it depends on a memory or a policy.
"""

import gzip
import hashlib
import re
import zlib
from collections.abc import Mapping
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import msgspec
from tqdm import tqdm

from rsm.errors import InputError, unknown
from rsm.experiments.rooms import live
from rsm.experiments.rooms.live import Kind, Live, Terms, View
from rsm.files import write_whole
from rsm.perception.pretrained import DETR
from rsm.world.box import Detector
from rsm.world.rooms import plan
from rsm.world.rooms.design import DESIGN, EVERY_SPOT, KINDS, ORDINARY, PARTS, Design, Key, Layout

__all__ = ["COMMITTED", "Bank", "record"]

COMMITTED = Path(__file__).with_name("recorded")
DENSE = Path(__file__).with_name("recorded_dense")  # ordinary looks alone, from every spot
VERSIONS = ("mujoco", "torch", "transformers", "numpy")


class Origin(msgspec.Struct):
    """What a bank was made from, and how."""

    detector: str
    inputs: str
    command: str
    versions: dict[str, str]
    design: Design = EVERY_SPOT
    kinds: dict[str, Terms] = msgspec.field(default_factory=lambda: {ORDINARY: Terms()})


def inputs(design: Design) -> str:
    """A hash of what decides the pictures: the assets, the layouts, the spots and the camera."""
    camera = plan.WIDTH, plan.HEIGHT, plan.FIELD_OF_VIEW, plan.EYE_HEIGHT, plan.AIM
    looks = design.shakes, plan.SHAKE, live.NOISE, live.MIN_SCORE
    stage = [(surface.middle, surface.spots) for surface in plan.SURFACES.values()]
    parts = live.ASSETS.read_text().split(), [design.layouts(part) for part in PARTS]
    return hashlib.sha256(msgspec.json.encode([camera, looks, stage, parts])).hexdigest()


class Bank:
    """A recorded bank: by default the committed one, of DETR, SigLIP and OWL-ViT."""

    def __init__(self, folder: str | Path = COMMITTED) -> None:
        self.folder = Path(folder)
        if not (file := self.folder / "bank.json").is_file():
            raise InputError(
                f"{folder} is not a bank: it has no bank.json. `rsm rooms record` makes one"
            )
        self.origin: Origin = _read(file, Origin)
        if self.origin.inputs != inputs(self.origin.design):
            raise InputError(
                f"the bank in {folder} is stale: it was made from other assets, layouts or "
                f"cameras. Record it again in an empty folder with: {self.origin.command}"
            )
        self.design, self.terms = self.origin.design, self.origin.kinds
        self._views: dict[tuple[str, str], dict[Key, View]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _opened, (self.folder.resolve(), tuple(self.terms))

    def view(self, layout: Layout, state: int, spot: int, shake: int, kind: str = ORDINARY) -> View:
        """A recorded look. After the last look from a spot, the same ones come round again."""
        if (layout.name, kind) not in self._views:
            self._views[layout.name, kind] = self._load(layout, kind)
        if spot not in self.design.spots:
            raise unknown("spot", spot, map(str, self.design.spots))
        return self._views[layout.name, kind][state, spot, shake % self.design.shakes_of(kind)]

    def _load(self, layout: Layout, kind: str) -> dict[Key, View]:
        if kind not in self.terms:
            raise unknown("kind of look", kind, self.terms)
        if not (file := _file(self.folder, layout, kind)).exists():
            ours = kind in KINDS
            remedy = self.origin.command if ours else f"the call of record() that began {kind!r}"
            raise InputError(f"the bank in {self.folder} is unfinished; go on with: {remedy}")
        views, keys = _read(file, list[View]), self.design.keys(kind)
        if len(views) != len(keys):
            raise InputError(f"{file} is of another bank; delete it and record again")
        return dict(zip(keys, views, strict=True))


@cache
def _opened(folder: Path, kinds: tuple[str, ...]) -> Bank:
    """A worker reads a bank once, not once for each seed, and anew if it has gained a kind."""
    return Bank(folder)


def record(
    folder: str | Path,
    name: str = DETR,
    detector: Detector | None = None,
    kinds: Mapping[str, Kind] | None = None,
) -> Bank:
    """Record a bank, or the rest of one that was interrupted. The tuning part comes first.

    Parameters
    ----------
    name
        A model of the Hugging Face hub, unless `detector` is given.
    detector
        Any function from an RGB picture to (label, (x1, y1, x2, y2), score) for each box, with
        COCO's labels.
    kinds
        The kinds of look to record beside the ordinary one, or to add to a bank. By default a
        model of the hub gets the closer look, the second opinion and OWL-ViT.
    """
    folder = Path(folder)
    origin = Bank(folder).origin if (folder / "bank.json").exists() else None
    if origin and origin.detector != name:
        raise InputError(
            f"the bank in {folder} is of {origin.detector}, not {name}; use another folder"
        )
    for kind in kinds or ():
        if kind == ORDINARY or not re.fullmatch(r"[a-z0-9_-]+", kind):
            raise InputError(f"name a kind in a-z, 0-9, _ and -, and not {ORDINARY}: {kind!r}")
    design = origin.design if origin else DESIGN
    usual = [kind for kind in KINDS[1:] if (kind in origin.kinds if origin else not detector)]
    names = [ORDINARY, *(usual if kinds is None else kinds)]
    files = {
        _file(folder, layout, kind): (layout, kind)
        for part in PARTS
        for layout in design.layouts(part)
        for kind in names
    }
    if not (left := [file for file in files if not file.exists()]):
        return Bank(folder)
    live.scene()
    detector = detector or live.pretrained(name)
    if kinds is None:
        kinds = live.usual_kinds(detector) if usual else {}
    looks = Live(detector, {kind: kinds[kind] for kind in names[1:]}, design)
    if not origin:
        versions = {package: metadata.version(package) for package in VERSIONS}
        command = f"rsm rooms record FOLDER --model {name}"
        origin = Origin(name, inputs(design), command, versions, design)
    if not set(names) <= set(origin.kinds):
        origin.kinds = looks.terms | origin.kinds  # a price, once set, stays
    for file in left:
        file.parent.mkdir(parents=True, exist_ok=True)
    write_whole(folder / "bank.json", msgspec.json.format(msgspec.json.encode(origin)) + b"\n")
    for file in tqdm(left, "recording", len(files), unit="file", initial=len(files) - len(left)):
        layout, kind = files[file]
        views = [looks.view(layout, *key, kind) for key in design.keys(kind)]
        write_whole(file, gzip.compress(msgspec.json.encode(views), mtime=0))
    return Bank(folder)


def _file(folder: Path, layout: Layout, kind: str) -> Path:
    return (folder if kind == ORDINARY else folder / kind) / f"{layout.name}.json.gz"


def _read(file: Path, kind: Any) -> Any:
    try:
        data = file.read_bytes()
        text = gzip.decompress(data) if file.suffix == ".gz" else data
        return msgspec.json.decode(text, type=kind)
    except (OSError, EOFError, zlib.error, msgspec.DecodeError) as error:
        raise InputError(f"{file} is damaged ({error}); delete it and record again") from error
