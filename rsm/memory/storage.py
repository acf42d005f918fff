"""The memory file. `book/manual/formats.md` describes it."""

import os
import shutil
from array import array
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from secrets import token_hex
from typing import Any

import msgspec
from msgspec import Struct

from rsm.errors import InputError
from rsm.frame import Frame
from rsm.memory.association import Tracks
from rsm.memory.bayes import Bayes, Furniture
from rsm.memory.belief import Place, Rule
from rsm.memory.bursts import grid_for
from rsm.memory.habits import SLOTS, Pace, Routine
from rsm.memory.heuristic import Heuristic, Link
from rsm.memory.ledger import Ledger
from rsm.memory.looks import Span
from rsm.memory.sensor import Sensor, SensorState
from rsm.memory.settings import Settings
from rsm.memory.track import Home, Track

FORMAT, VERSION = "rsm-memory", 1

FilePath = str | os.PathLike[str]


class StoredBayes(Struct, tag="bayes", tag_field="name", forbid_unknown_fields=True):
    settings: Settings
    sensor: SensorState
    pace: Pace
    routine: Routine
    looks: dict[str, list[Span]]
    furniture: dict[str, Furniture]
    objects: dict[str, Tracks]

    def __post_init__(self) -> None:
        ratios, cells = (
            self.sensor.fitted.ratios,
            grid_for(self.settings.noise, self.settings.bursts),
        )
        if ratios and (len(ratios) != len(cells.miss) or not any(ratios)):
            raise ValueError("the sensor model does not fit its settings")
        if not all(self.looks.values()):
            raise ValueError("a place has an empty list of looks")
        for label, tracks in self.objects.items():
            if not all(here and _is_whole(t, x) for x, here in tracks.items() for t in here):
                raise ValueError(f"the entry of {label!r} contradicts itself")


class StoredHeuristic(Struct, tag="heuristic", tag_field="name", forbid_unknown_fields=True):
    decay: bool
    links: dict[str, dict[str, Link]]


@dataclass(frozen=True)
class Contents:
    """A memory, and its `last_frame` apart, since a growing log may still add rows to that."""

    time: float | None
    places: dict[str, Place]
    rule: StoredBayes | StoredHeuristic
    ledger: Ledger
    last_frame: Frame | None

    def __post_init__(self) -> None:
        if self.last_frame and self.time is not None and self.last_frame.time < self.time:
            raise ValueError("the last frame is older than the rest")


class _Header(Struct):
    format: Any = None
    version: Any = None


def pack(rule: Rule) -> StoredBayes | StoredHeuristic:
    if isinstance(rule, Heuristic):
        return StoredHeuristic(rule.decay, rule.links)
    if not isinstance(rule, Bayes):
        raise InputError(f"a memory with the rule {type(rule).__name__} has no file format")
    home = rule.home
    learned = home.sensor.state(), home.pace, home.routine
    return StoredBayes(home.settings, *learned, home.looks, rule.furniture, rule.tracks)


def unpack(stored: StoredBayes | StoredHeuristic, time: float | None) -> Rule:
    if isinstance(stored, StoredHeuristic):
        heuristic = Heuristic(stored.decay)
        for label, links in stored.links.items():
            for place, link in links.items():
                heuristic.link(label, place, link)
        return heuristic
    rule, sensor = Bayes(stored.settings), Sensor(stored.settings, stored.sensor)
    objects = sum(map(len, chain.from_iterable(map(dict.values, stored.objects.values()))))
    census = len(stored.objects), objects
    rule.home = Home(stored.settings, sensor, stored.looks, stored.pace, stored.routine, *census)
    rule.tracks, rule.furniture, rule.time = stored.objects, stored.furniture, time
    return rule


def write(path: FilePath, contents: Contents) -> None:
    """Write beside the file, flush to disk and rename, so that the file is always whole."""
    document = {"format": FORMAT, "version": VERSION, **vars(contents)}
    text = msgspec.json.encode(document, enc_hook=lambda value: value.tolist())
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name}.{token_hex(4)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.is_file():
                shutil.copymode(target, draft)
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def read(path: FilePath) -> Contents:
    text = Path(path).read_bytes().removeprefix(b"\xef\xbb\xbf")
    try:
        header = msgspec.json.decode(text, type=_Header)
        if header.format == FORMAT and header.version == VERSION:
            return msgspec.json.decode(text, type=Contents, dec_hook=_slots)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"{path}: damaged, or not a memory file ({error})") from None
    if header.format == FORMAT and isinstance(header.version, int) and header.version > VERSION:
        raise InputError(
            f"{path}: this memory file has version {header.version}, which is newer than "
            f"the {VERSION} that this rsm reads; upgrade rsm"
        )
    raise InputError(f"{path}: damaged, or not a memory file (it has no known format and version)")


def _slots(kind: type, counts: Any) -> array:
    if len(slots := array("d", counts)) != SLOTS or min(slots) < 0:
        raise ValueError(f"expected {SLOTS} counts")
    return slots


def _is_whole(track: Track, home: str) -> bool:
    named = {home, track.last.place} <= track.belief.keys()
    return bool(track.stays) and track.home == home and named and sum(track.belief.values()) < 1.01
