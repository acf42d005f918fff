"""Log files of text, as rows of cells: tables, MOT and YOLO labels."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from reprlib import repr as brief
from typing import Any

from rsm.errors import InputError
from rsm.logs.columns import MEANINGS, PACKED, Layout, layout_of, short_name, unpack
from rsm.tables import RowError, Table, open_text, to_number

Row = tuple[int, Layout, tuple[str, ...]]  # its number, and its cells as `Layout.pick` gives them

BAD_CELL = re.compile(r"#(N/A|[A-Z/0]+[!?]|##+)")  # a spreadsheet's error, and no comment


class Source:
    """One file of a log. Iterating gives its rows, and can be repeated.

    `frame` is the number of the frame, for a file that holds one and does not say when.
    `aliases` has other names for its cameras.
    """

    kind = ""
    decimal: str | None = "."
    grows_by_lines = True
    is_frame = False  # the file is one frame, and its lines do not say which

    def __init__(self, path: Path | str, content: bytes = b"") -> None:
        self.path, self.content = path, content
        digits = re.findall(r"\d{1,12}", Path(path).stem)
        self.frame = int(digits[-1]) if digits else 0
        self.aliases: dict[str, str] = {}

    def __iter__(self) -> Iterator[Row]:
        return self.read(self.lines(), 0)

    def read(self, lines: Iterable[str], after: int) -> Iterator[Row]:
        """The rows in the lines that follow line `after`. An empty file is a frame of nothing."""
        yield self.row(1, {"frame": self.frame})

    def lines(self) -> Iterator[str]:
        return open_text(self.path, "", self.content)

    def unfinished(self) -> tuple[int, str] | None:
        """The number and the text of a last line with no line end, which may be half written."""
        if not self.grows_by_lines or self.content.endswith((b"\n", b"\r")):
            return None
        number, line = max(enumerate(self.lines(), start=1), default=(0, ""))
        return (number, line) if line.strip() and not line.endswith(("\n", "\r")) else None

    def keyed(self, line: str) -> str:
        """A line, with what tells it from the same line of another frame."""
        return f"{self.frame}: {line}" if self.is_frame else line

    def continues(self, text: str) -> bool:
        """Whether a line here begins as an unfinished one did."""
        return self.grows_by_lines and any(self.keyed(x).startswith(text) for x in self.lines())

    def is_whole(self, line: str) -> bool:
        """Whether a last line that cannot be read is wrong, rather than cut short."""
        return False

    def row(self, number: int, record: Mapping[str, Any]) -> Row:
        """A row from keys and values."""
        try:
            layout = layout_of(tuple(record))
        except InputError as error:
            raise RowError(self.path, number, error) from None
        cells: list[Any] = [*record.values(), None]
        values: tuple[Any, ...] = layout.pick(cells)
        for value in values:
            if isinstance(value, dict | list | bool):
                key = next(key for key in record if record[key] is value)
                cause = f"{brief(key)} must be text or a number, not {brief(value)}"
                raise RowError(self.path, number, cause)
        return number, layout, tuple(["" if v is None else str(v).strip() for v in values])


class Csv(Source):
    """A table with a header, as ours, supervision's and Ultralytics' have."""

    kind = "CSV"

    def __init__(self, path: Path | str, content: bytes) -> None:
        super().__init__(path, content)
        known = MEANINGS | dict.fromkeys(PACKED, "x")
        self.table = table = Table(path, ["object"], [*{*known.values()}], known, content, least=2)
        self.header = tuple(table.header)
        self.packed = [name for name in self.header if short_name(name) in PACKED]
        try:
            self.layout = layout = layout_of(self.header)
        except InputError as error:
            raise table.error(table.header_row, error) from None
        if not (self.packed or layout.form or layout.read.keys() & {"place", "x", "cx"}):
            raise table.error(table.header_row, "there is no column 'place', nor 'x' and 'y'")
        self.decimal = "." if self.packed and table.separator == "," else table.decimal
        self.is_frame = not layout.is_timed
        # A label may begin with #, but a time or a number cannot.
        first = MEANINGS.get(short_name(self.header[0]))
        self.has_comments = first not in ("object", "place", "room", "viewpoint", "camera")

    def __iter__(self) -> Iterator[Row]:
        after = self.table.header_row
        if not self.layout.is_timed:
            header = next(islice(self.lines(), after - 1, None)).strip()
            if sum(line.strip() == header for line in self.lines()) > 1:
                cause = "the header repeats, but there is no column 'time' or 'frame'"
                raise self.table.error(after, cause)
        return self.read(islice(self.lines(), after, None), after)

    def read(self, lines: Iterable[str], after: int) -> Iterator[Row]:
        layout, pick = self.layout, self.layout.pick
        for number, cells in self.table.split(lines, after):
            if self.has_comments and cells[0].startswith("#") and not BAD_CELL.fullmatch(cells[0]):
                continue
            if self.packed and any(cells):
                yield self.row(number, self._unpacked(number, cells))
            elif any(picked := pick(cells)):
                yield number, layout, picked

    def is_whole(self, line: str) -> bool:
        """The beginning of a good score is a good score, so only a row's last cell is in doubt."""
        full = line.count(self.table.separator) >= len(self.header) - 1 and '"' not in line
        last = MEANINGS.get(short_name(self.header[-1]))
        return full and last == "score" and not line.endswith(("e", "e-"))

    def _unpacked(self, number: int, cells: list[str]) -> dict[str, Any]:
        record: dict[str, Any] = dict(zip(self.header, cells, strict=False))
        for heading in self.packed:
            try:
                record |= unpack(short_name(heading), record[heading])
                del record[heading]
            except InputError as error:
                if not self.layout.read.keys() & {"place", "x", "x1"}:
                    raise RowError(self.path, number, error) from None
        return record


class Mot(Source):
    """frame, id, left, top, width, height, score, and then a class or a point in the world."""

    kind = "MOT"

    def read(self, lines: Iterable[str], after: int) -> Iterator[Row]:
        for number, line in enumerate(lines, start=after + 1):
            if not (is_data(line) and (cells := fields(line))):
                continue
            if len(cells) not in (7, 9, 10):
                raise RowError(self.path, number, f"MOT has 7, 9 or 10 numbers, not {len(cells)}")
            frame, track, left, top, width, height, score, *rest = numbers(self.path, number, cells)
            is_class = rest and rest[0] >= 0 and rest[0] % 1 == 0 and rest[2:] in ([], [-1])
            record = {"frame": frame, "track_id": track, "class_id": rest[0] if is_class else -1}
            record |= {"left": left, "top": top, "width": width, "height": height}
            yield self.row(number, record | {"score": 1 if score == -1 else score})


class Yolo(Source):
    """One frame: a class, a box in fractions of the image, and perhaps a score and a track."""

    kind = "YOLO labels"
    is_frame = True

    def read(self, lines: Iterable[str], after: int) -> Iterator[Row]:
        for number, line in enumerate(lines, start=after + 1):
            if not (is_data(line) and (cells := fields(line))):
                continue
            label, *values = numbers(self.path, number, cells)
            size = 4 if len(values) < 8 else 8
            box, rest = values[:size], values[size:]
            if rest and rest[-1] >= 1 and rest[-1] % 1 == 0:
                rest.pop()  # a track, or a score of 1
            if len(box) < size or len(rest) > 1:
                cause = (
                    f"{len(cells)} numbers are no box. Outlines and keypoints cannot be told "
                    "apart in label files, so save those with to_json()"
                )
                raise RowError(self.path, number, cause)
            keys = "cx cy w h" if size == 4 else "x1 y1 x2 y2 x3 y3 x4 y4"
            record = unpack("box", dict(zip(keys.split(), box, strict=True)))
            record |= {"frame": self.frame, "class_id": label, "score": rest[0] if rest else 1}
            yield self.row(number, record)


def is_data(line: str) -> bool:
    return (text := line.strip().lstrip("\ufeff")) != "" and not text.startswith(("#", "//"))


def fields(line: str) -> list[str]:
    """The cells of a line of numbers, whatever separates them."""
    separator = next((mark for mark in ";\t," if mark in line), None)
    cells = [cell.strip().strip('"') for cell in line.lstrip("\ufeff").split(separator)]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def numbers(path: Path | str, row: int, cells: list[str]) -> list[float]:
    try:
        return [to_number(cell, "," if "," in cell else ".") for cell in cells]
    except InputError as error:
        raise RowError(path, row, error) from None
