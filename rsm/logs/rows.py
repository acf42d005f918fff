"""From the cells of a row to its values."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache
from hashlib import blake2b

from msgspec import Struct, msgpack

from rsm.errors import InputError, shortened
from rsm.frame import Box, Position, canonical
from rsm.logs.columns import NOTHING, NUMBERED, Layout, Reader, TextRow
from rsm.logs.conventions import by_category, frame_numbers
from rsm.logs.options import Options
from rsm.logs.times import Clock
from rsm.tables import to_number

LONGEST_NAME = 1000
FARTHEST = 1e15  # a coordinate past this has no precision left
TIME_OF_DAY = re.compile(r"\d\d?(:\d\d|[-.]\d\d[-.]\d\d$)")
MISREAD = re.compile("\ufffd|[ÂÃ][\xa0-\xbf]")  # what decoding makes of a file in two encodings
CLASS_NUMBER = re.compile(r"(-1|\d{1,9})(\.0*)?")
FRAME_NUMBER = re.compile(r"\D*0*(\d{1,9})(\.0*|\.[a-z]\w*)?")


class Row(Struct, array_like=True, gc=False):
    """A detection, or with no `label` a look, from the line of this `number` in a file."""

    path: str
    number: int
    stamp: float  # its own time
    label: str
    score: float
    place: str
    room: str
    viewpoint: str
    camera: str
    track: str
    pose: tuple[float, ...] | None  # the camera's x, y and perhaps its yaw
    point: Position | None
    box: Box | None
    regions: str | None = None  # whose regions it is in
    view: int = 0  # a key to the places in view
    time: float = 0.0  # of its frame
    log: int = 0
    count: int = 0  # among the rows of its log
    is_cut: bool = False  # its line has no end

    def key(self) -> int:
        """Tells it from the other rows of its frame, whatever the format and the regions."""
        where = self.box or self.point or canonical(self.place)
        parts = canonical(self.camera), self.viewpoint, self.label, self.score, where
        return int.from_bytes(blake2b(msgpack.encode(parts), digest_size=7).digest())


class Parser:
    """Types the rows of one log. A bad one is an `InputError`. `warnings` has one of each kind."""

    def __init__(self, clock: Clock, options: Options, warnings: dict[str, str]) -> None:
        self.clock, self.options, self.warnings = clock, options, warnings
        self.layouts: dict[Layout, None] = {}
        self.kinds: set[str] = set()
        self._written: tuple[object, ...] = ()
        self._stamp, self._tracks = 0.0, set[str]()
        self._frames: dict[str, int] = {}
        self._categories: Mapping[int, str] = {}

    def row(self, reader: Reader, cells: TextRow) -> Row:
        self.layouts[cells.layout] = None
        self.kinds.add(reader.kind)
        written = reader, cells.time, cells.date, cells.frame
        if written != self._written:  # the rows of a frame share a time, which is slow to read
            self._stamp = self._time(reader, cells)
            self._written, self._tracks = written, set()
        if not cells.layout.is_timed and tidy(cells.track) not in ("", "-1"):
            if cells.track in self._tracks:
                raise InputError(
                    "one track is here twice, so this file holds several frames and no times. "
                    "Save a file for each frame, or lines of to_json()"
                )
            self._tracks.add(cells.track)
        label = canonical(tidy(self._label(reader, cells)))
        if not label and cells.score.strip("0.").lower() not in NOTHING:
            self._warn(reader, "a score with no label is no detection, but only a look")
        return Row(
            reader.path,
            reader.number,
            self._stamp,
            label,
            score=self._score(reader, cells) if label else 0.0,
            place=tidy(cells.place),
            room=tidy(cells.room),
            viewpoint=tidy(cells.viewpoint),
            camera=tidy(cells.camera),
            track=cells.track,
            pose=self._pose(reader, cells) if cells.camera_x else None,
            point=_numbers(cells.point, reader.decimal),
            box=self._box(reader, cells),
        )

    def unread(self) -> list[str]:
        return [*dict.fromkeys(heading for layout in self.layouts for heading in layout.unread)]

    def check(self, path: object) -> None:
        """Rows whose label is under an unknown key would pass for looks that saw nothing."""
        if self.unread() and not any("object" in layout.read for layout in self.layouts):
            found = shortened(", ".join(self.unread()))
            raise InputError(f"{path}: there is no key 'object' or 'label', only {found}")

    def _time(self, reader: Reader, cells: TextRow) -> float:
        read, clock = cells.layout.read, self.clock
        if "time" in read or ("date" in read and "frame" not in read):
            stamp = _stamp(cells)
            clock.settle_order([stamp])
            if clock.is_ambiguous(stamp):
                clock.settle_order(map(_stamp, reader.ahead()))
            return clock.seconds(stamp, reader.decimal)
        if self.options.fps is None:
            raise InputError(_lack_of_time(cells.layout))
        name = cells.frame if "frame" in read else str(reader.frame)
        if plain := FRAME_NUMBER.fullmatch(name):
            return clock.origin + int(plain[1]) / self.options.fps
        if name not in self._frames:
            self._frames = frame_numbers({later.frame for later in reader.ahead()} - {""})
        if name not in self._frames or not re.search(r"\d", name):
            raise InputError(f"the frame {name!r:.40} has no number")
        return clock.origin + self._frames[name] / self.options.fps

    def _label(self, reader: Reader, cells: TextRow) -> str:
        """As it is written, unless that is the number of a class."""
        if not (match := CLASS_NUMBER.fullmatch(cells.object)):
            return cells.object
        number, heading, names = int(match[1]), cells.layout.read["object"], self.options.names
        if tidy(cells.name) and heading not in ("object", "name"):
            return cells.name
        if number < 0 and heading in NUMBERED:
            if len(names or ()) != 1:
                self._warn(reader, "these rows have no class; a --names file of one line gives it")
            return names[min(names)] if names else "object"
        if names is None and heading in NUMBERED:
            raise InputError(f"the class {number} is a number; give --names FILE")
        if names is None:
            self._warn(reader, "the label is a number; --names FILE would name it")
            return str(number)
        if heading == "category_id":
            if not self._categories:
                used = {later.object for later in reader.ahead()}
                self._categories = by_category(names, self.options.first_category, used)
            names = self._categories
        if number not in names:
            raise InputError(f"--names has no class {number}")
        return names[number]

    def _score(self, reader: Reader, cells: TextRow) -> float:
        if not cells.score:
            if "score" in cells.layout.read:
                self._warn(reader, "a label with no score is taken as certain")
            return 1.0
        score = to_number(cells.score, reader.decimal, "the score")
        if self.options.scores == "percent":
            score /= 100
        elif self.options.scores == "logit":
            score = (1 + math.tanh(score / 2)) / 2
        if not 0 <= score <= 1:
            remedy = "give --scores percent, or --scores logit for a margin of any size"
            raise InputError(f"the score {cells.score:.20} is not between 0 and 1; {remedy}")
        return score

    def _pose(self, reader: Reader, cells: TextRow) -> tuple | None:
        yaw = [cells.yaw] if self.options.fov and cells.yaw else []
        pose = _numbers([cells.camera_x, cells.camera_y, *yaw], reader.decimal)
        if pose and yaw and cells.layout.read["yaw"].endswith("deg"):
            return *pose[:2], math.radians(pose[2])
        if pose and yaw and abs(pose[2]) > 6.3:
            remedy = "for degrees, call the column robot_yaw_deg"
            raise InputError(f"the yaw {pose[2]:g} is not radians from −2π to 2π; {remedy}")
        return pose

    def _box(self, reader: Reader, cells: TextRow) -> Box | None:
        """Its corners, from four numbers of which `u` and `v` are a corner or a size."""
        if not (numbers := _numbers(cells.box, reader.decimal)):
            return None
        x, y, u, v = numbers
        form, given = cells.layout.form, self.options.boxes
        if form == "sized":
            form = "xywh" if given == "xywh" else "cxcywh"
        elif form == "listed":
            is_coco = {"image_id", "category_id"}.intersection(cells.layout.read.values())
            form = given or ("xywh" if is_coco else None)
        if form is None:
            if u < x or v < y:
                raise InputError("this box is not x1, y1, x2, y2; give --boxes xywh or cxcywh")
            note = "If the last two are a size, give --boxes xywh or cxcywh"
            self.warnings["boxes"] = f"each box's numbers were read as x1, y1, x2, y2. {note}"
        if form in ("xyxy", None):
            return min(x, u), min(y, v), max(u, x), max(v, y)
        if u < 0 or v < 0:
            raise InputError("this box has a negative size")
        if form == "xywh":
            return x, y, x + u, y + v
        return x - u / 2, y - v / 2, x + u / 2, y + v / 2

    def _warn(self, reader: Reader, text: str) -> None:
        self.warnings.setdefault(text, f"{reader.path}, row {reader.number}: {text}")


@lru_cache(maxsize=4096)
def tidy(name: str) -> str:
    """A name without the accidents of typing it."""
    if len(name) > LONGEST_NAME:
        raise InputError(f"a name has over {LONGEST_NAME:,} characters")
    if MISREAD.search(name):
        raise InputError(f"{name!r:.40} is in another encoding than the rest; save all as UTF-8")
    name = " ".join(name.strip("\0").encode(errors="replace").decode().split())
    plain = unicodedata.normalize("NFKC", name)  # which turns full-width letters into ours
    name = plain if plain.isascii() else unicodedata.normalize("NFC", name)
    return "" if name.lower() in NOTHING else name.removesuffix(".")


def _lack_of_time(layout: Layout) -> str:
    if "frame" in layout.read:
        return "there is a frame and no time; give --fps"
    remedy = "If the whole file is one frame, give --fps"
    if unread := shortened(", ".join(layout.unread)):
        rename = "call it 'time', and give --unit unless it is in seconds"
        remedy = f"If the time is in an unread column ({unread}), {rename}. {remedy}"
    return f"there is no column 'time' or 'frame'. {remedy}"


def _stamp(cells: TextRow) -> str:
    """A row's time, with its date if that has a column of its own."""
    if cells.date and TIME_OF_DAY.match(cells.time):
        return f"{cells.date} {cells.time}"
    return cells.time or cells.date


def _numbers(cells: Sequence[str], decimal: str | None) -> tuple | None:
    if not any(cells):
        return None
    try:  # the usual case, and three times as fast
        values = tuple(map(float, cells))
        if decimal != "," and sum(map(abs, values)) < FARTHEST:
            return values
    except ValueError:
        pass
    if NOTHING.issuperset(map(str.lower, cells)):
        return None
    values = tuple(to_number(cell, decimal, "the coordinate") for cell in cells)
    if max(map(abs, values)) >= FARTHEST:
        raise InputError(f"the coordinate {max(values, key=abs):g} is too large")
    return values
