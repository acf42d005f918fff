"""One log: each row is typed, placed and timed, and then waits on the disk to be sorted."""

import math
import sqlite3
from collections.abc import Iterable, Iterator, Sequence

from msgspec import msgpack

from rsm.errors import InputError
from rsm.frame import canonical
from rsm.logs.columns import Reader, TextRow
from rsm.logs.ledger import Progress
from rsm.logs.order import Order
from rsm.logs.placing import Placer
from rsm.logs.rows import Parser, Row
from rsm.logs.times import Clock
from rsm.tables import RowError

MOST_CAMERAS = 100
MOST_BAD = 1000  # rows, before it is asked whether they outnumber the good
SCHEMA = "CREATE TABLE rows(log, time, row); CREATE INDEX in_order ON rows(log, time)"


class Source:
    """The log of this `index` in a `table` that others share. `names` are what it may be called.

    A row that cannot be read is among the `bad`, for which the log is refused if it `is_strict`.
    """

    def __init__(
        self,
        index: int,
        names: Sequence[str],
        *,
        parser: Parser,
        placer: Placer,
        progress: Progress,
        table: sqlite3.Connection,
    ) -> None:
        self.index, self.names, self.table = index, names, table
        self.parser, self.placer, self.progress = parser, placer, progress
        self.options, self.clock = parser.options, parser.clock
        self.reader = Reader(names[0])
        self.orders: dict[str, Order] = {}
        self.bad: list[tuple[RowError, str]] = []
        self.is_strict, self.has_detected, self.left_out = True, False, 0
        self._since = self._limit(self.options.since, -math.inf)
        self._until = self._limit(self.options.until, math.inf)

    def read(self, reader: Reader, lines: Iterable[str]) -> None:
        self.reader = reader
        for cells in reader.read(iter(lines)):
            if isinstance(cells, InputError):
                self.progress.look_for_cut(reader.line, "")
                self._pass_over(cells, reader.line)
                continue
            text = cells.text if cells.layout.is_timed else f"{cells.text}\0{reader.frame}"
            self.progress.look_for_cut(reader.line, text)
            try:
                self._add(cells, text)
            except InputError as error:
                self._pass_over(error, text)

    def check(self) -> None:
        """Refuse what only all the rows so far can show."""
        if self.bad and (self.is_strict or not self.has_detected):
            raise self.bad[0][0]
        for order in self.orders.values():
            order.check()
        self.parser.check(self.reader.path)
        self.placer.check(self.reader.path)

    def rows(self, offset: float | None = None) -> Iterator[Row]:
        """In order of time, to which an `offset` may be added."""
        decoder = msgpack.Decoder(Row)
        query = "SELECT row FROM rows WHERE log = ? ORDER BY time, rowid"
        for (stored,) in self.table.execute(query, [self.index]):
            row = decoder.decode(stored)
            row.time = round(row.time + (offset or 0.0), 6)
            row.camera = row.camera or self.progress.camera
            yield row

    def span(self) -> tuple[float, float]:
        """The first and the last time of its rows, which are `None` if it has none."""
        query = "SELECT min(time), max(time) FROM rows WHERE log = ?"
        return self.table.execute(query, [self.index]).fetchone()

    def _add(self, cells: TextRow, text: str) -> None:
        reader, progress = self.reader, self.progress
        row = self.parser.row(reader, cells)
        if not self._since <= row.stamp <= self._until:
            self.left_out += 1
            return
        row.log, row.count, row.is_cut = self.index, progress.count + 1, reader.is_cut()
        row.camera = row.camera or progress.camera
        names = reader.aliases.get(row.camera, ""), *self.names
        self.placer.place(row, names, cells.layout.form)
        row.time = self._time_of_frame(row, cells)
        self.table.execute(
            "INSERT INTO rows VALUES (?, ?, ?)", (self.index, row.time, msgpack.encode(row))
        )
        self.has_detected |= bool(row.label)
        if row.is_cut:
            progress.note_cut(reader.line, text)
        elif progress.advance(text, row):  # an earlier run took every row so far
            self._forgive()

    def _time_of_frame(self, row: Row, cells: TextRow) -> float:
        camera = canonical(row.camera)
        if camera not in self.orders:
            if len(self.orders) == MOST_CAMERAS:
                raise InputError(f"over {MOST_CAMERAS} cameras; if one moves, say viewpoint")
            self.orders[camera] = Order(self.clock, self.options, row.stamp)
        order = self.orders[camera]
        ends_in_time = row.is_cut and self.reader.line.endswith(cells.time or cells.frame or "\n")
        if ends_in_time and row.stamp < order.last and not order.back:
            raise InputError("its time goes back")
        time = order.time_of(row)
        if cells.frame and cells.layout.read["frame"] == "image_id":  # COCO's keep no order
            order.forgive()
        return time

    def _pass_over(self, cause: InputError, text: str) -> None:
        reader, path, progress = self.reader, self.reader.path, self.progress
        if not (reader.by_lines or reader.number):
            raise type(cause)(f"{path}: {cause}")
        error = cause if isinstance(cause, RowError) else RowError(path, reader.number, cause)
        if progress.count and not reader.is_wrong():
            note = "This last line looks half written, and is left for the next run"
            self.parser.warnings[f"cut {path}"] = f"{error}. {note}"
            return
        self.bad.append((error, reader.line))
        if progress.advance(text):
            self._forgive()
        # A follower may have set this row aside before, which a mark further on would show.
        may_be_known = reader.by_lines and progress.count <= progress.furthest
        most = max(MOST_BAD, progress.count / 2) if may_be_known or not self.is_strict else 0
        if len(self.bad) > most:
            raise self.bad[0][0]

    def _forgive(self) -> None:
        """The rows so far were taken before, whatever is wrong with them."""
        self.bad = []
        for order in self.orders.values():
            order.forgive()

    def _limit(self, text: str | None, default: float) -> float:
        clock = Clock(self.clock.order, self.clock.zone)
        return default if text is None else clock.seconds(text, ".")
