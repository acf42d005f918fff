"""How far each log has been taken, which a memory file keeps under its key `logs`."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from hashlib import blake2b
from zlib import crc32

from msgspec import Struct, field, msgpack

from rsm.frame import Frame, canonical
from rsm.logs.gaps import Gaps
from rsm.logs.options import Options
from rsm.logs.rows import Row
from rsm.logs.times import Clock


class Cut(Struct):
    """A last line that had no end: its `text`, a digest of its `cells`, and what it added."""

    text: str
    cells: int = 0
    key: int = 0
    frame: Frame | None = None


class Bookmark(Struct, omit_defaults=True):
    """The first `count` rows of a log, whose cells have this `digest`, were taken.

    `result` is a digest of what the options made of them. `offset` was added to their times.
    `openings` are the results of the first 1, 2, 4, 8, ... rows, which tell a shorter copy.
    """

    count: int
    digest: str
    result: int
    camera: str = ""
    offset: float = 0.0
    cut: Cut | None = None
    openings: list[int] = []


class Released(Struct):
    """What a file of version 1 or 2 knew: above all, `prints` of its rows from `horizon` on."""

    prints: bytes
    horizon: float | None
    last: float
    spans: dict[str, tuple[float, float]]
    shifts: list[float]
    cuts: list[Cut]


class Ledger(Struct, forbid_unknown_fields=True):
    """The keys are those of `book/manual/formats.md`."""

    marks: list[Bookmark] = []
    recent: dict[float, set[int]] = {}
    horizon: float | None = None
    spans: dict[str, tuple[float, float]] = {}
    gaps: Gaps = field(default_factory=Gaps)
    filled: list[int] = []
    released: Released | None = None
    dated: bool = False
    zone: str | None = None
    offsets: dict[float, float] = {}

    def clock(self) -> Clock:
        clock = Clock(zone=self.zone)
        clock.dated, clock.offsets = self.dated, self.offsets
        return clock


class Progress:
    """How far the log of a `camera` has been read, and how much of it was taken before.

    `count` rows have been read, and the first `known` were taken before, as `mark` proves. A last
    line with no end is not counted, and is noted as `cut`. `outdated` is such a line of an earlier
    run, which has since grown. `offset` is added to the times, once it has been decided.
    """

    def __init__(self, marks: list[Bookmark], camera: str, origin: float, options: Options) -> None:
        self.camera, self.count, self.known = camera, 0, 0
        self.offset: float | None = None
        self.mark: Bookmark | None = None
        self.cut: Cut | None = None
        self.outdated: Cut | None = None
        self.has_other_options = False
        self.openings: list[int] = []
        self.seen: dict[float, Counter[int]] = defaultdict(Counter)  # its latest rows, by key
        self.was_released: Callable[[Row], bool] | None = None
        self._marks: dict[int, list[Bookmark]] = {}
        for mark in marks:
            if camera in ("", mark.camera) or (mark.count and not mark.camera):
                self._marks.setdefault(mark.count, []).append(mark)
        self.furthest = max(self._marks, default=0)
        self._reached = self._marks.get(0, [])
        self._digest = blake2b(repr(origin).encode(), digest_size=16)
        self._result = crc32(repr((options.min_score + 0.0, options.gaps_are_empty)).encode())

    def advance(self, text: str, row: Row | None = None) -> bool:
        """Count a row, `None` if it is bad. Say whether an earlier run took all up to here."""
        if row:
            result = row.stamp, row.label, row.score, canonical(row.place), row.point, row.view
            self._result = crc32(msgpack.encode(result), self._result)
        self._digest.update(f"{text}\n".encode(errors="replace"))
        self.count += 1
        if self.count.bit_count() == 1:
            self.openings.append(self._result)
        for mark in self._marks.get(self.count, ()):
            if mark.digest == self._digest.hexdigest():
                self.mark, self.known, self.offset = mark, mark.count, mark.offset
                self._reached, self.outdated = [mark], None
                self.has_other_options = mark.result != self._result
        return bool(self._reached)

    def note_cut(self, line: str, text: str) -> None:
        whole_letters = re.sub(r"[^\0-\x7f]{1,3}$", "", line[:1000])  # the last may be cut too
        self.cut = Cut(whole_letters, _crc(text))

    def look_for_cut(self, line: str, text: str) -> None:
        """See whether the line after a mark is one that an earlier run took when it had no end."""
        for mark in self._reached:
            if mark.cut and line.startswith(mark.cut.text):
                self.mark = mark
                if mark.cut.cells == _crc(text):
                    self.known, self.offset = mark.count + 1, mark.offset
                else:
                    self.outdated = mark.cut
        self._reached = []

    def bookmark(self, cut: Cut | None) -> Bookmark:
        digests, offset = (self._digest.hexdigest(), self._result), self.offset or 0.0
        return Bookmark(self.count, *digests, self.camera, offset, cut, [*self.openings])


def _crc(text: str) -> int:
    return crc32(text.encode(errors="replace"))
