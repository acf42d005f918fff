"""JSON logs, whose frames and detections may nest, as flat rows of cells."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from reprlib import repr as brief
from typing import Any

from rsm.errors import InputError
from rsm.logs.columns import MEANINGS, NOTHING, PACKED, short_name, unpack
from rsm.logs.sources import Row, Source, is_data
from rsm.tables import RowError

NESTED = ("detections", "predictions", "objects", "results", "annotations", "frames", "boxes")
IN_VIEW = ("places", "in_view")
OF_THE_FRAME = ("name", "width", "height", "w", "h")
SHARED = ("time", "date", "frame", "viewpoint", "camera", "camera_x", "camera_y")
BETWEEN_VALUES = re.compile(r"(?:[\s\ufeff]|(?:#|//).*)*")


class Json(Source):
    """JSON Lines, or whole documents. A list of detections with no times is one frame."""

    kind = "JSON"

    def __init__(self, path: Path | str, content: bytes, first_line: str) -> None:
        super().__init__(path, content)
        self.grows_by_lines = self.is_whole(first_line) or first_line.startswith('{"')
        self.values = 0  # at the top of the file so far
        if Path(path).suffix.lower() in (".jsonl", ".ndjson"):
            self.frame = 0

    def __iter__(self) -> Iterator[Row]:
        self.values = 0
        lines = list(islice(filter(is_data, self.lines()), 2))
        if len(lines) > 1 and self.is_whole(lines[0]):
            return self.read(self.lines(), 0)
        return self._documents("".join(self.lines()))

    def read(self, lines: Iterable[str], after: int) -> Iterator[Row]:
        for number, line in enumerate(lines, start=after + 1):
            if is_data(line):
                try:
                    value = json.loads(line.strip().lstrip("\ufeff"))
                except (ValueError, RecursionError) as error:
                    cause = f"each line must be one JSON value ({getattr(error, 'msg', 'too big')})"
                    raise RowError(self.path, number, cause) from None
                yield from self._top(number, value, by_item=False)

    def is_whole(self, line: str) -> bool:
        try:
            return isinstance(json.loads(line.strip().lstrip("\ufeff")), dict | list)
        except (ValueError, RecursionError):
            return False

    def _documents(self, text: str) -> Iterator[Row]:
        def skip(index: int) -> int:
            return between.end() if (between := BETWEEN_VALUES.match(text, index)) else index

        start, done, line = skip(0), 0, 1
        while start < len(text):
            line += text.count("\n", done, start)
            try:
                value, end = json.JSONDecoder().raw_decode(text, start)
            except (ValueError, RecursionError) as error:
                self.grows_by_lines &= "\n" not in text[start:]
                cause = f"not valid JSON, or cut short ({getattr(error, 'msg', 'too big')})"
                raise RowError(self.path, getattr(error, "lineno", line), cause) from None
            self.grows_by_lines = False
            alone = not self.values and skip(end) == len(text)
            yield from self._top(line, value, by_item=alone)
            done, start = start, skip(end)

    def _top(self, number: int, value: Any, by_item: bool) -> Iterator[Row]:
        """The rows of a value at the top. Those of a file that is one list go by their item."""
        frame, self.values = self.frame + self.values, self.values + 1
        if isinstance(value, dict):
            yield from self._rows(number, _named(value, self.path), {}, frame, listed=False)
        elif isinstance(value, list) and value:
            for index, item in enumerate(value):
                is_frame = isinstance(item, list) or (isinstance(item, dict) and _nested(item))
                own = frame + index if is_frame else frame
                yield from self._rows(index + 1 if by_item else number, item, {}, own, listed=True)
        else:
            yield from self._rows(number, value, {}, frame, listed=True)

    def _rows(
        self, number: int, entry: Any, outer: dict[str, Any], frame: int, listed: bool
    ) -> Iterator[Row]:
        """The rows of an entry, which takes from `outer` what its frame says of all of them."""
        if isinstance(entry, list):
            for item in entry or [{}]:
                if isinstance(item, list):
                    raise RowError(self.path, number, "a detection needs keys to name its numbers")
                yield from self._rows(number, item, outer, frame, listed=True)
            return
        if isinstance(entry, str) and outer:
            entry = {"object": entry}
        if not isinstance(entry, dict):
            raise RowError(self.path, number, f"expected a JSON object, not {brief(entry)}")
        record, inner, places = outer | entry, None, []
        for key, value in entry.items():
            if isinstance(value, dict | list):
                if (name := short_name(key)) in PACKED:
                    try:
                        record |= unpack(name, record.pop(key))
                    except InputError as error:
                        raise RowError(self.path, number, error) from None
                elif name in IN_VIEW and isinstance(value, list):
                    places = record.pop(key)
                elif name in NESTED and isinstance(value, list) and inner is None:
                    inner = record.pop(key)
        if inner is not None:  # the name and the size of a frame are not those of its boxes
            record = {k: v for k, v in record.items() if short_name(k) not in OF_THE_FRAME}
        shared = {k: v for k, v in record.items() if MEANINGS.get(short_name(k)) in SHARED}
        for place in places:
            yield self._checked(number, shared | {"place": place}, frame)
        if inner:
            yield from self._rows(number, inner, record, frame, listed=True)
        elif not places or inner is None:
            timed = frame if listed or inner is not None else None
            row = self._checked(number, record, timed)
            if not places or "object" in row[1].read:
                yield row

    def _checked(self, number: int, record: dict[str, Any], frame: int | None) -> Row:
        row = _, layout, cells = self.row(number, record)
        if "object" not in layout.read:
            unread = [key for key in record if key in layout.unread and record[key]]
            holds_more = any(isinstance(record[key], dict | list) for key in unread)
            scored = "score" in layout.read and cells[6].lower() not in NOTHING
            if holds_more or scored or (layout.form and cells[-1].lower() not in NOTHING):
                found = f"; it has {brief(unread)[1:-1]}" if unread else ""
                raise RowError(self.path, number, f"there is no key 'object' or 'label'{found}")
        if layout.is_timed:
            return row
        if frame is None:
            raise RowError(self.path, number, "the time is missing")
        return self.row(number, record | {"frame": frame})


def _nested(entry: dict[str, Any]) -> bool:
    return any(isinstance(v, list) and short_name(k) in NESTED for k, v in entry.items())


def _named(document: dict[str, Any], path: Path | str) -> dict[str, Any]:
    """A whole COCO file as its annotations, with their names. Other files are named as such."""
    if document.get("format") == "rsm-memory":
        raise InputError(f"{path}: this is a memory file, not a log; give it as --memory")
    if "shapes" in document or document.get("type") == "FeatureCollection":
        raise InputError(f"{path}: this file has places, not detections; give it as --places")
    if not {"annotations", "categories"} <= document.keys():
        return document
    try:
        names = {category["id"]: category["name"] for category in document["categories"]}
        named = [a | {"category_name": names[a["category_id"]]} for a in document["annotations"]]
    except (KeyError, TypeError):
        raise InputError(f"{path}: each COCO annotation needs one of the categories") from None
    return {"annotations": named}
