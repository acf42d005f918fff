"""From the lines of a file to the cells of its rows, under the columns that a log may have."""

import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from operator import itemgetter
from pathlib import Path
from reprlib import repr as brief
from types import SimpleNamespace
from typing import Any, TextIO

from rsm.errors import InputError
from rsm.logs.conventions import BOX_FORMS, PACKED, unpack
from rsm.tables import RowError, Table, column_name, open_text

NOTHING = {"", "nan", "none", "null", "na", "n/a", "-"}  # how tools write an empty cell

# The headings of each column. Where a log has several, the first of them here is read.
COLUMNS = {
    "time": "time timestamp t datetime date_time stamp time_s ts seconds time_of_day",
    "date": "date day",
    "frame": "frame frame_index frame_idx frame_number frame_num frame_no frame_id image_id image "
    "file_name filename",
    "object": "object label class_name object_name label_name category_name class category name "
    "cls class_id label_id category_id",
    "name": "name",  # Ultralytics has a number under "class" and the label here
    "score": "score confidence conf probability prob likelihood certainty confidence_score "
    "det_score detection_score scores",
    "place": "place location",
    "room": "room",
    "viewpoint": "viewpoint",
    "camera": "camera camera_id camera_name cam cam_id",
    "track": "tracker_id track_id",
    "camera_x": "camera_x robot_x",
    "camera_y": "camera_y robot_y",
    "yaw": "camera_yaw robot_yaw camera_yaw_deg robot_yaw_deg",
}
COORDINATES = {
    "cx": "cx xc x_center x_centre center_x centre_x xcenter",
    "cy": "cy yc y_center y_centre center_y centre_y ycenter",
    "x1": "x1 xmin x_min left xtl",
    "y1": "y1 ymin y_min top ytl",
    "x2": "x2 xmax x_max right xbr",
    "y2": "y2 ymax y_max bottom ybr",
    "w": "w width",
    "h": "h height",
    **{name: name for name in ("x", "y", "x0", "y0", "item0", "item1", "item2", "item3")},
}
HEADINGS = COLUMNS | COORDINATES
MEANINGS = {h: name for name, headings in reversed(HEADINGS.items()) for h in headings.split()}
NUMBERED = ("cls", "class_id", "label_id", "category_id")  # these never hold a label itself
BAD_CELL = re.compile(r"#(N/A|[A-Z/0]+[!?]|##+)")  # a spreadsheet's error, and no comment


class TextRow(SimpleNamespace):
    """One row as text: a cell for each of `COLUMNS`, two of a `point` and four of a `box`.

    Those that its `layout` lacks are empty. `text` joins them all.
    """


@dataclass(frozen=True, eq=False)
class Layout:
    """How to read the rows under some headings.

    `read` has the heading of each column that is there, and `form` says what a box's numbers are.
    `pick` takes a row's values and one more that is empty, and gives those of the `TextRow`.
    """

    pick: Callable[[Sequence[Any]], tuple[Any, ...]]
    read: Mapping[str, str]
    form: str | None
    unread: tuple[str, ...]
    is_timed: bool

    def cells(self, picked: tuple[str, ...]) -> TextRow:
        named = dict(zip(COLUMNS, picked, strict=False))
        point, box = picked[-6:-4], picked[-4:]
        return TextRow(layout=self, text="\0".join(picked), point=point, box=box, **named)


@lru_cache(maxsize=256)
def layout_of(headings: tuple[str, ...]) -> Layout:
    names = [short_name(heading) for heading in headings]
    found = {}
    for column, choices in HEADINGS.items():
        if name := next((name for name in choices.split() if name in names), None):
            if names.count(name) > 1:
                raise InputError(f"there are two columns for {name!r}")
            found[column] = names.index(name)
    forms = ((form, box) for form, box in BOX_FORMS if found.keys() >= set(box))
    form, box = next(forms, (None, ("", "", "", "")))
    points = (point for point in (("x", "y"), ("cx", "cy")) if found.keys() - box >= set(point))
    columns = (*COLUMNS, *next(points, ("", "")), *box)
    read = {column: names[found[column]] for column in columns if column in found}
    # A class number beside its name, or a file's name beside its number, adds nothing.
    known = {"", "class", *NUMBERED, *COLUMNS["frame"].split(), *read.values()}
    unread = tuple(x.strip() for x in headings if short_name(x) not in known)
    pick = itemgetter(*(found.get(column, len(names)) for column in columns))
    return Layout(pick, read, form, unread, is_timed=bool(read.keys() & {"time", "date", "frame"}))


@lru_cache(maxsize=1024)
def short_name(heading: str) -> str:
    """The one spelling of a heading, so that pandas' `box.x1` and MOT's `bb_left` are known."""
    name = column_name(heading)
    bare = re.sub(r"^(box|bbox|bb|position)_", "", name)
    return bare if MEANINGS.get(bare) in COORDINATES else name


def cells_of(record: Mapping[str, Any]) -> TextRow:
    """Of a row whose values each have a key, as in JSON."""
    layout = layout_of(tuple(record))
    values = layout.pick([*record.values(), None])
    for value in values:
        if isinstance(value, dict | list | bool):
            key = next(key for key in record if record[key] is value)
            raise InputError(f"{brief(key)} must be text or a number, not {brief(value)}")
    return layout.cells(tuple("" if value is None else str(value).strip() for value in values))


class Reader:
    """Turns the lines of one file into cells. This one is for an empty file: a frame of nothing.

    `path` names the file, `head` is its first text, and `file` is where it can be read again.
    `line` is the latest line and `number` its number. `frame` is for a file that is one frame.
    """

    kind = ""
    decimal: str | None = "."
    by_lines = True  # each line can be read by itself, so the file can grow by lines
    is_frame = False

    def __init__(self, path: object, head: str = "", file: Path | None = None) -> None:
        self.path, self.head, self.file = str(path), head, file
        self.may_grow = True  # in a folder, only the last file may
        self.line, self.number, self.frame, self.values = "\n", 0, 0, 0
        self.aliases: dict[str, str] = {}  # other names of its cameras

    def cells(self, lines: Iterable[str]) -> Iterator[TextRow]:
        """The rows of the next lines, as far as the first that is an `InputError`."""
        yield cells_of({"frame": self.frame})

    def read(self, lines: Iterator[str]) -> Iterator[TextRow | InputError]:
        """Likewise, but giving each error in place of its row, and going on."""
        while True:
            try:
                yield from self.cells(lines)
                return
            except InputError as error:
                yield error

    def lines(self) -> TextIO:
        return open_text(self.file, "") if self.file else io.StringIO(self.head, "")

    def ahead(self) -> Iterator[TextRow]:
        """All the rows, for a question that only a later row settles."""
        twin = copy(self)
        twin.number = twin.values = 0
        with self.lines() as lines, suppress(InputError):
            yield from twin.cells(lines)

    def is_cut(self) -> bool:
        """Whether the latest line has no end, and so may be half written."""
        return self.may_grow and self.line[-1] not in "\r\n"

    def is_wrong(self) -> bool:
        """Whether a line that cannot be read would be no better for more text."""
        return not self.is_cut()

    def _counted(self, lines: Iterable[str]) -> Iterator[str]:
        for self.line in lines:
            self.number += 1
            yield self.line


class Csv(Reader):
    """A table with a header, as ours, supervision's and Ultralytics' have."""

    kind = "CSV"

    def __init__(self, path: object, head: str, file: Path | None) -> None:
        super().__init__(path, head, file)
        aliases = MEANINGS | dict.fromkeys(PACKED, "x")
        table = Table(self.path, ["object"], [*{*aliases.values()}], aliases, head, least=2)
        self.table, self.header = table, tuple(table.header)
        self.packed = [name for name in self.header if short_name(name) in PACKED]
        try:
            self.layout = layout = layout_of(self.header)
            if not (self.packed or layout.form or layout.read.keys() & {"place", "x", "cx"}):
                raise InputError("there is no column 'place', nor 'x' and 'y'")
            lines = head.splitlines()
            if not layout.is_timed and lines.count(lines[table.header_row - 1]) > 1:
                raise InputError("the header repeats, but there is no column 'time' or 'frame'")
        except InputError as error:
            raise RowError(path, table.header_row, error) from None
        self.decimal = "." if self.packed and table.separator == "," else table.decimal
        self.is_frame = not layout.is_timed

    def cells(self, lines: Iterable[str]) -> Iterator[TextRow]:
        # A label may begin with #, but a time or a number cannot.
        names = ("object", "place", "room", "viewpoint", "camera")
        has_comments = MEANINGS.get(short_name(self.header[0])) not in names
        above = max(0, self.table.header_row - self.number)
        rest = islice(self._counted(lines), above, None)
        for _, cells in self.table.split(rest, self.number + above):
            if has_comments and cells[0].startswith("#") and not BAD_CELL.fullmatch(cells[0]):
                continue
            if self.packed and any(cells):
                yield cells_of(self._unpacked(cells))
            elif any(picked := self.layout.pick(cells)):
                yield self.layout.cells(picked)

    def is_wrong(self) -> bool:
        """The beginning of a good score is a good score."""
        is_full = self.line.count(self.table.separator) >= len(self.header) - 1
        in_score = is_full and MEANINGS.get(short_name(self.header[-1])) == "score"
        return not self.is_cut() or (in_score and not re.search(r'"|\d[eE]-?$|[^ -~]$', self.line))

    def _unpacked(self, cells: list[str]) -> dict[str, Any]:
        record: dict[str, Any] = dict(zip(self.header, cells, strict=False))
        for heading in self.packed:
            try:
                record |= unpack(short_name(heading), record[heading])
                del record[heading]
            except InputError:
                if not self.layout.read.keys() & {"place", "x", "x1"}:
                    raise
        return record


def is_data(line: str) -> bool:
    return (text := line.strip().lstrip("\ufeff")) != "" and not text.startswith(("#", "//", "```"))
