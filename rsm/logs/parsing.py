"""From the cells of a row to its numbers. A bad row is an `InputError` that names it."""

import math
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from zlib import crc32

import numpy as np
from tqdm import tqdm

from rsm.errors import InputError
from rsm.frame import canonical
from rsm.logs.columns import NOTHING, NUMBERED, Layout
from rsm.logs.json_source import Json
from rsm.logs.options import Options, by_coco_id, name_of
from rsm.logs.regions import FARTHEST
from rsm.logs.rows import FIELDS, LINE, ROW, TIME, Rows
from rsm.logs.sources import Row, Source
from rsm.logs.times import Clock, shows_day_and_month
from rsm.tables import RowError, to_number

MOST_ROWS = 20_000_000  # in one file; they take about 7 GB to sort
LONGEST_NAME = 1000
NO_POINT, NO_BOX = (math.nan,) * 2, (math.nan,) * 4
CLASS_NUMBER = re.compile(r"(-1|\d{1,9})(\.0*)?")
TIME_OF_DAY = re.compile(r"\d\d?[:.]\d\d(?![-/.]\d{4})")


class Parser:
    """Numbers rows, and keeps the tables of names that their numbers point into.

    `layouts` are those that it has met, and `warnings` has one of each kind.
    """

    def __init__(self, options: Options) -> None:
        self.options = options
        self.names, self.cameras, self.files, self.lines = [""], [""], list[str](), [""]
        self.layouts: dict[Layout, None] = {}
        self.warnings: dict[str, str] = {}
        self._ids, self._camera_ids = {"": 0}, {"": 0}
        self._file_ids: dict[str, int] = {}
        self._stamp = ""  # the latest time or frame, as written
        self._label = lru_cache(maxsize=None)(self._label_of)

    def name(self, text: str) -> int:
        if (index := self._ids.get(text)) is None:
            if (index := self._ids.get(name := _tidy(text))) is None:
                index = self._ids[name] = len(self.names)
                self.names.append(name)
            self._ids[text] = index
        return index

    def camera(self, text: str) -> int:
        """A camera keeps the spelling that it was first given."""
        if (index := self._camera_ids.get(text)) is None:
            key = canonical(name := _tidy(text))
            if (index := self._camera_ids.get(key)) is None:
                index = self._camera_ids[key] = len(self.cameras)
                self.cameras.append(name)
            self._camera_ids[text] = index
        return index

    def file(self, source: Source, clock: Clock) -> Rows:
        """A whole file. A last line with no end is marked, or left out if it cannot be read."""
        numbers, rows = array("d"), iter(source)
        first = list(islice(rows, 1))
        if any(shows_day_and_month(stamp) for stamp in stamps(first)):
            with suppress(RowError):
                clock.settle_order(stamps(source))
        progress = tqdm(rows, "reading", unit=" rows", unit_scale=True, delay=2, mininterval=1)
        try:
            self.parse(source, clock, chain(first, progress), numbers)
        except RowError as error:
            last = source.unfinished()
            if not (last and numbers) or error.row < last[0] or source.is_whole(last[1]):
                raise
            self.left_out(error)
        table = as_rows(numbers)
        last = source.unfinished()
        return self.marked(source, table, *last) if last else table

    def left_out(self, error: RowError) -> None:
        self.warnings[f"cut {error.path}"] = (
            f"{error.path}, row {error.row}: the last line looks half written, "
            f"and was left out ({error.cause})"
        )

    def marked(self, source: Source, rows: Rows, number: int, line: str) -> Rows:
        """The rows, with a note on the last if it is from this line, which may yet grow."""
        if not len(rows) or rows[-1, ROW] != number or isinstance(source, Json):
            return rows
        steps = np.diff(rows[-20:, TIME])
        ends_in_time = self._stamp and line.rstrip().endswith(self._stamp)
        if ends_in_time and len(steps) and steps[-1] < 0 <= steps[:-1].min(initial=0):
            self.left_out(RowError(source.path, number, "its time goes back"))
            return rows[:-1]
        rows[-1, LINE] = len(self.lines)
        # Its last letter may be cut in half, too.
        self.lines.append(re.sub(r"[^\0-\x7f]{1,3}$", "", source.keyed(line)[:LONGEST_NAME]))
        return rows

    def parse(self, source: Source, clock: Clock, rows: Iterable[Row], numbers: array) -> None:
        """Add rows to `numbers`, under `FIELDS`. Places are as written, and points not yet set."""
        if (file := self._file_ids.setdefault(str(source.path), len(self.files))) == len(
            self.files
        ):
            self.files.append(str(source.path))
        decimal, name_id, last_layout, last_stamp, time = source.decimal, self.name, None, None, 0.0
        for row, layout, cells in rows:
            text, date, frame, label, name, place, score, room, viewpoint, camera = cells[:10]
            try:
                if layout is not last_layout:
                    self.layouts[last_layout := layout] = None
                    form, heading = self._form(layout), layout.read.get("object", "")
                if (stamp := cells[:3]) != last_stamp:
                    time, last_stamp = self._time(source, clock, layout, text, date, frame), stamp
                thing = self._label(label, name if label[:1].isdigit() else "", heading)
                if not thing and score.strip("0.").lower() not in NOTHING:
                    note = f"{source.path}, row {row}: a score with no label is no detection"
                    self.warnings.setdefault("unlabelled", f"{note}; such rows only count as looks")
                if thing and not score and "score" in layout.read:
                    note = f"{source.path}, row {row}: a label with no score is taken as certain"
                    self.warnings.setdefault("unscored", f"{note}; such rows count with score 1")
                rest = (
                    *(_numbers(cells[11:13], decimal) if cells[11] else NO_POINT),
                    *(_box(cells[15:], decimal, form) if any(cells[15:]) else NO_BOX),
                )
                numbers.extend(
                    (
                        time,
                        name_id(viewpoint),
                        name_id(place),
                        thing,
                        name_id(room),
                        _score(score, decimal) if thing else 0,
                        *(_numbers(cells[13:15], decimal) if cells[13] or cells[14] else NO_POINT),
                        row,
                        file,
                        self.camera(camera),
                        crc32(ascii(cells[10]).encode()) if cells[10] else 0,
                        0,
                        *rest,
                    )
                )
            except InputError as error:
                raise RowError(source.path, row, error) from None
            if len(numbers) > MOST_ROWS * len(FIELDS):
                raise InputError(f"{source.path}: a log has at most {MOST_ROWS:,} rows; split it")

    def _time(
        self, source: Source, clock: Clock, layout: Layout, text: str, date: str, frame: str
    ) -> float:
        self._stamp = text or frame or date
        if "time" in layout.read or ("date" in layout.read and "frame" not in layout.read):
            return clock.seconds(stamp_of(text, date, layout), source.decimal)
        if self.options.fps is None:
            raise InputError(
                "this log has frames and no times; give --fps"
                if layout.is_timed
                else "there is no column 'time' or 'frame'; if the file is one frame, give --fps"
            )
        return clock.of_frame(frame if layout.is_timed else str(source.frame), self.options.fps)

    def _form(self, layout: Layout) -> str | None:
        """What this layout's four numbers mean."""
        if layout.form not in ("sized", "listed"):
            return layout.form
        if layout.form == "sized":
            return "xywh" if self.options.boxes == "xywh" else "cxcywh"
        is_coco = layout.read.get("frame") == "image_id" or "category_id" in layout.read.values()
        if not self.options.boxes and not is_coco:
            self.warnings["boxes"] = (
                "each box's four numbers were read as x1, y1, x2, y2. "
                "If the last two are a size, give --boxes xywh or cxcywh"
            )
        return self.options.boxes or ("xywh" if is_coco else "listed")

    def _label_of(self, text: str, name: str, heading: str) -> int:
        names = self.options.names
        if not (match := CLASS_NUMBER.fullmatch(text)):
            return self.name(text)
        if _tidy(name) and name != text and heading != "object":
            return self.name(name)
        if (number := int(match[1])) < 0 and heading in NUMBERED:
            label = names[min(names)] if names else "object"
            if len(names or ()) != 1:
                self.warnings["class"] = (
                    f"these rows have no class, so each is called {label!r}; "
                    "a --names file with one name sets that"
                )
            return self.name(label)
        if names is None:
            if heading in NUMBERED:
                raise InputError(f"the class {number} is a number; give --names FILE")
            self.warnings["class"] = f"the label {text} is a number; --names FILE would name it"
            return self.name(text)
        if heading == "category_id" and (by_id := by_coco_id(names)) is not names:
            self.warnings["class"] = "category_id was read as COCO's own, in which 47 is a cup"
            names = by_id
        return self.name(name_of(number, names))


def as_rows(numbers: array) -> Rows:
    return np.frombuffer(numbers).reshape(-1, len(FIELDS))


def stamps(rows: Iterable[Row]) -> Iterator[str]:
    return (stamp_of(cells[0], cells[1], layout) for _, layout, cells in rows)


def stamp_of(text: str, date: str, layout: Layout) -> str:
    """A row's time, with its date if that has a column of its own."""
    if "time" not in layout.read:
        return date
    return f"{date} {text}" if date and ":" in text and TIME_OF_DAY.match(text) else text


def _tidy(name: str) -> str:
    if len(name) > LONGEST_NAME:
        raise InputError(f"a name has over {LONGEST_NAME:,} characters")
    name = " ".join(name.strip("\0").encode(errors="replace").decode().split())
    return "" if name.lower() in NOTHING else name


def _score(text: str, decimal: str | None) -> float:
    try:
        score = to_number(text, decimal) if text else 1.0
    except InputError as error:
        raise InputError(f"the score {error}") from None
    if not 0 <= score <= 1:
        raise InputError(f"the score {score:g} is not between 0 and 1")
    return score


def _numbers(cells: Sequence[str], decimal: str | None) -> Sequence[float]:
    if decimal != ",":
        with suppress(ValueError):  # the usual case, and three times as fast
            if sum(map(abs, values := [*map(float, cells)])) < FARTHEST:
                return values
    try:
        values = [to_number(cell, decimal) for cell in cells]
    except InputError as error:
        if all(cell.lower() in NOTHING for cell in cells):
            return NO_BOX[: len(cells)]
        raise InputError(f"the coordinate {error}") from None
    if not -FARTHEST < min(values) <= max(values) < FARTHEST:
        raise InputError(f"the coordinate {max(values, key=abs):g} is too large")
    return values


def _box(cells: Sequence[str], decimal: str | None, form: str | None) -> Sequence[float]:
    x, y, u, v = _numbers(cells, decimal)
    if form == "xyxy":
        return (x, y, u, v) if x <= u and y <= v else (min(x, u), min(y, v), max(x, u), max(y, v))
    if form == "listed":
        if u < x or v < y:
            raise InputError("this box is not x1, y1, x2, y2; give --boxes xywh or cxcywh")
        return x, y, u, v
    if u < 0 or v < 0:
        raise InputError("this box has a negative size")
    return (x, y, x + u, y + v) if form == "xywh" else (x - u / 2, y - v / 2, x + u / 2, y + v / 2)
