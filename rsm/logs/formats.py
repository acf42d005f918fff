"""Which kind of log a file or a folder is, and the readers of MOT, YOLO labels and JSON."""

import io
import json
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from reprlib import repr as brief
from tempfile import TemporaryDirectory
from typing import Any, TextIO

from rsm.errors import InputError
from rsm.frame import Box, overlap
from rsm.logs.bags import Bag, is_bag
from rsm.logs.columns import MEANINGS, NOTHING, Csv, Reader, TextRow, cells_of, is_data, short_name
from rsm.logs.conventions import PACKED, frame_numbers, natural, unpack
from rsm.logs.options import Options
from rsm.tables import open_text, to_number

STANDARD_INPUT = "standard input"
HEAD = 1 << 18  # characters that show a file's format
NESTED = ("detections", "predictions", "objects", "results", "annotations", "frames", "boxes")
OF_THE_FRAME = ("name", "width", "height", "w", "h")
SHARED = ("time", "date", "frame", "viewpoint", "camera", "camera_x", "camera_y", "yaw")
BETWEEN = re.compile(r"(?:[\s\ufeff,]|(?:#|//|```).*\n)*+")
DECODER, BLOCK = json.JSONDecoder(), 1 << 16


def reader_of(path: object, head: str, file: Path | None, grows: bool = False) -> Reader:
    first, *second = [*islice(filter(is_data, head.splitlines()), 2)] or [""]
    first = first.strip().lstrip("\ufeff")
    if re.match(r'\{|\[\s*([\[\]{"]|$)', first):
        reader = Json(path, head, file)
        reader.by_lines = is_whole(first) and bool(second or grows or first.startswith("{"))
        return reader
    values: list[float] = []
    with suppress(InputError):
        values = numbers_in(first)
    if len(values) >= 5 and values[0] % 1 == 0:
        if "," not in first and all(abs(value) < 2 for value in values[1:5]):
            return Yolo(path, head, file)
        if values[1] % 1 == 0 and (len(values) in (9, 10) or (len(values), values[1]) == (7, -1)):
            return Mot(path, head, file)
    return Csv(path, head, file)


def logs_in(paths: Sequence[Path], options: Options) -> Iterator[tuple[Path, Iterator[Reader]]]:
    """Each log, and its readers. Files that are each a frame make one log."""
    if options.fps and len(paths) > 1 and all(_is_frame(path) for path in paths):
        yield paths[0].parent, _frames(paths)
        return
    for path in paths:
        if is_bag(path):
            yield path, iter([Bag(path, options)])
        elif path.is_dir():
            yield path, _frames(_label_files(path))
        else:
            yield path, _file(path)


def _opened(path: object, file: Path, may_be_empty: bool = False) -> Reader:
    with open_text(file, "") as text:
        head = text.read(HEAD) + text.readline(HEAD)
    return Reader(path) if may_be_empty and not head.strip() else reader_of(path, head, file)


def _is_frame(path: Path) -> bool:
    if not path.is_file() or is_bag(path) or path.suffix in (".jsonl", ".ndjson"):
        return False
    reader = _opened(path, path, may_be_empty=True)
    reader.frame = -1
    first = next(reader.ahead(), None)
    return not (first and (first.time or first.date or first.frame not in ("", "-1")))


def _file(path: Path) -> Iterator[Reader]:
    """A pipe is copied to the disk, since a reader may have to look ahead."""
    if path.is_char_device() and path.name != "stdin":
        raise InputError(f"{path}: this is a device, not a log")
    if str(path) != "-" and not (path.is_fifo() or path.is_char_device()):
        reader = _opened(path, path)
        yield from _frames([path]) if _is_frame(path) else [reader]
        return
    with TemporaryDirectory() as folder:
        with (copy := Path(folder, "log")).open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer if str(path) == "-" else path.open("rb"), file)
        yield _opened(STANDARD_INPUT if str(path) == "-" else path, copy)


def _label_files(folder: Path) -> list[Path]:
    paths = [p for p in folder.iterdir() if p.suffix.lower() in (".txt", ".json", ".csv")]
    if paths := [p for p in paths if p.name != "classes.txt" and not p.name.startswith(".")]:
        return paths
    raise InputError(
        f"{folder}: this folder has no label files and is no bag. "
        "If it holds pictures, `rsm detect` makes a log from them"
    )


def _frames(paths: Sequence[Path]) -> Iterator[Reader]:
    frames = {path: path.name for path in paths if _is_frame(path)}
    numbers = frame_numbers([*frames.values()])
    if len({*numbers.values()}) < len(frames):
        raise InputError(f"{paths[0].parent}: two files are the same frame; keep one for each")
    for path in (paths := sorted(paths, key=lambda path: natural(path.name))):
        reader = _opened(path, path, may_be_empty=True)
        reader.frame, reader.may_grow = numbers.get(path.name, 0), path == paths[-1]
        if reader.kind or len(frames) == len(paths):
            yield reader


class Mot(Reader):
    """frame, id, left, top, width, height, score, and then a class or a point in the world."""

    kind = "MOT"

    def cells(self, lines: Iterable[str]) -> Iterator[TextRow]:
        for values in filter(None, map(numbers_in, self._counted(lines))):
            if len(values) not in (7, 9, 10):
                raise InputError(f"MOT has 7, 9 or 10 numbers, not {len(values)}")
            frame, track, left, top, width, height, score, *rest = values
            is_class = rest and rest[0] >= 0 and rest[0] % 1 == 0 and rest[2:] in ([], [-1])
            record = {"frame": frame, "track_id": track, "class_id": rest[0] if is_class else -1}
            record |= {"left": left, "top": top, "width": width, "height": height}
            yield cells_of(record | {"score": 1 if score == -1 else score})


class Yolo(Reader):
    """One frame: a class, a box in fractions of the image, and perhaps a score and a track."""

    kind = "YOLO labels"
    is_frame = True

    def cells(self, lines: Iterable[str]) -> Iterator[TextRow]:
        last: Box = (0, 0, 0, 0)
        for label, *values in filter(None, map(numbers_in, self._counted(lines))):
            keys = ("cx cy w h" if len(values) < 8 else "x1 y1 x2 y2 x3 y3 x4 y4").split()
            box, rest = values[: len(keys)], values[len(keys) :]
            track = rest.pop() if rest and rest[-1] >= 1 and rest[-1] % 1 == 0 else None
            if len(box) < len(keys) or len(rest) > 1:
                raise InputError(
                    f"{len(values) + 1} numbers are no box. Outlines and keypoints cannot be told "
                    "apart in label files, so save those with to_json()"
                )
            x, y, w, h = box[:4]
            if track == 1 and not rest:  # a score of 1, unless it is the same thing again
                here = (x - w / 2, y - h / 2, x + w / 2, y + h / 2)
                track, last = 1 if len(box) == 4 and overlap(here, last) > 0.5 else None, here
            record = unpack("box", dict(zip(keys, box, strict=True)))
            record |= {"class_id": label, "score": rest[0] if rest else 1, "track_id": track}
            yield cells_of(record)


def numbers_in(line: str) -> list[float]:
    """The numbers of a line, whatever separates them."""
    separator = next((mark for mark in ";\t," if mark in line), None)
    text = line.strip(" \t\r\n,;\ufeff")
    cells = text.split(separator) if text and is_data(line) else []
    return [to_number(x.strip().strip('"'), "," if "," in x else ".") for x in cells]


class Json(Reader):
    """JSON Lines, or documents, whose rows go by their item. A list with no times is one frame."""

    kind = "JSON"

    def cells(self, lines: Iterable[str]) -> Iterator[TextRow]:
        if not self.by_lines:
            with self.lines() as file:
                yield from self._document(file)
        for line in filter(is_data, self._counted(lines)) if self.by_lines else ():
            yield from list(self._document(io.StringIO(line)))

    def is_cut(self) -> bool:
        return super().is_cut() and not is_whole(self.line)

    def _document(self, file: TextIO) -> Iterator[TextRow]:
        for index, value in _values(file):
            self.number += not self.by_lines
            self.values += not index
            frame = self.frame + self.values - 1
            if index is None:
                yield from _rows(_named(value), {}, frame, listed=False)
            else:
                is_frame = isinstance(value, list) or _inner(value) is not None
                yield from _rows(value, {}, frame + index * is_frame, listed=True)


def is_whole(line: str) -> bool:
    try:
        return isinstance(json.loads(line.strip().lstrip("\ufeff").rstrip(",")), dict | list)
    except (ValueError, RecursionError):
        return False


def _values(file: TextIO) -> Iterator[tuple[int | None, Any]]:
    """The values at the top of a file. A list comes an item at a time, each with its index."""
    text, start, index = file.read(BLOCK), 0, None
    while True:
        start = between.end() if (between := BETWEEN.match(text, start)) else start
        if text.startswith("[" if index is None else "]", start):
            if index == 0:
                yield 0, []
            start, index = start + 1, 0 if index is None else None
            continue
        try:
            value, start = DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            if more := file.read(max(BLOCK, len(text) - start)):
                text, start = text[start:] + more, 0
                continue
            if index is None and not is_data(text[start:]):
                return
            raise InputError(f"not valid JSON ({getattr(error, 'msg', 'too big')})") from None
        yield index, value
        index = None if index is None else index + 1


def _inner(entry: Any) -> str | None:
    """The key under which an entry lists others."""
    items = entry.items() if isinstance(entry, dict) else ()
    return next((k for k, v in items if isinstance(v, list) and short_name(k) in NESTED), None)


def _rows(entry: Any, outer: dict[str, Any], frame: int, listed: bool) -> Iterator[TextRow]:
    """The rows of an entry, which takes from `outer` what its frame says of all of them."""
    if isinstance(entry, list) and not any(isinstance(item, list) for item in entry):
        for item in entry or [{}]:
            yield from _rows(item, outer, frame, listed=True)
        return
    entry = {"object": entry} if isinstance(entry, str) and outer else entry
    if not isinstance(entry, dict):
        raise InputError(f"a detection needs keys to name its parts, not {brief(entry)}")
    record, places, inner = outer | entry, [], None
    for key, value in entry.items():
        if isinstance(value, dict | list) and (name := short_name(key)) in PACKED:
            record |= unpack(name, record.pop(key))
        elif isinstance(value, list) and name in ("places", "in_view"):
            places = record.pop(key)
    if key := _inner(entry):  # the name and the size of a frame are not those of its boxes
        inner = record.pop(key)
        record = {k: v for k, v in record.items() if short_name(k) not in OF_THE_FRAME}
    for place in places:
        shared = {k: v for k, v in record.items() if MEANINGS.get(short_name(k)) in SHARED}
        yield _checked(shared | {"place": place}, frame)
    if inner:
        yield from _rows(inner, record, frame, listed=True)
    elif not places or (inner is None and "object" in cells_of(record).layout.read):
        yield _checked(record, frame if listed or inner is not None else None)


def _checked(record: dict[str, Any], frame: int | None) -> TextRow:
    """A label under an unknown key must not pass for a look that saw nothing."""
    cells = cells_of(record)
    layout = cells.layout
    if "object" not in layout.read:
        unread = [key for key in record if key in layout.unread and record[key]]
        holds_more = any(isinstance(record[key], dict | list) for key in unread)
        if holds_more or not {cells.score.lower(), cells.box[-1].lower()} <= NOTHING:
            found = f"; it has {brief(unread)[1:-1]}" if unread else ""
            raise InputError(f"there is no key 'object' or 'label'{found}")
    if not layout.is_timed and frame is None:
        raise InputError("the time is missing")
    return cells if layout.is_timed else cells_of(record | {"frame": frame})


def _named(document: Any) -> Any:
    """A whole COCO file as its annotations, with their names. Other files are named as such."""
    if not isinstance(document, dict):
        return document
    if document.get("format") == "rsm-memory":
        raise InputError("this is a memory file, not a log; give it as --memory")
    if "shapes" in document or document.get("type") == "FeatureCollection":
        raise InputError("this file has places, not detections; give it as --places")
    if not {"annotations", "categories"} <= document.keys():
        return document
    try:
        names = {category["id"]: category["name"] for category in document["categories"]}
        return [a | {"category_name": names[a["category_id"]]} for a in document["annotations"]]
    except (KeyError, TypeError):
        raise InputError("each COCO annotation needs one of the categories") from None
