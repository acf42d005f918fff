"""Following logs as they grow. Each round adds what has come to the memory file, whole."""

import threading
import time
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from copy import deepcopy
from dataclasses import replace

import numpy as np

from rsm.logs.checks import FROZEN, doubts
from rsm.logs.events import Event, Watch
from rsm.logs.intake import Intake
from rsm.logs.json_source import Json
from rsm.logs.options import Options
from rsm.logs.order import FEW
from rsm.logs.parsing import as_rows, stamps
from rsm.logs.reading import Paths, Places, Reader, joined, listed, names_of
from rsm.logs.rows import CAMERA, OBJECT, TIME, Log, Mask, Rows
from rsm.logs.sources import Source
from rsm.logs.store import Store
from rsm.logs.tail import Tail
from rsm.logs.times import Clock
from rsm.memory.files import FilePath, locked
from rsm.tables import RowError

POLL = 0.25  # seconds between rounds
REST = 2  # times as long as a save took, before the next round
WRITING = 500_000  # bytes a second that saves may take
LONGEST_REST = 2.0  # seconds to wait for that
MOST_BAD_ROWS = 100  # among some thousand; more are not a glitch
RECENT = 3 * FROZEN  # frames of each camera, beside which new times are judged
MOST_WARNINGS = 1000  # that are remembered as said


def follow(
    log_path: Paths,
    memory_path: FilePath,
    regions: Places = None,
    clock: Clock | None = None,
    all_in_view: bool = False,
    options: Options | None = None,
    *,
    warn: Callable[[str], None] = lambda _: None,
    stop: threading.Event | None = None,
) -> Iterator[Event]:
    """Feed growing logs into a memory file, and yield what changes. See `read_log`.

    It goes on until `stop` is set, or every log is a pipe that has been closed.
    """
    follower = Follower(log_path, memory_path, regions, clock, all_in_view, options, warn=warn)
    yield from follower.run(stop or threading.Event())


class Follower:
    """`follow`, a round at a time. `read` and `added` count rows; `pause` is until the next."""

    def __init__(
        self,
        log_path: Paths,
        memory_path: FilePath,
        regions: Places = None,
        clock: Clock | None = None,
        all_in_view: bool = False,
        options: Options | None = None,
        *,
        warn: Callable[[str], None],
    ) -> None:
        paths = listed(log_path)
        with locked(memory_path):
            self.store = Store(memory_path)
        self.read = self.added = 0
        self.on_first_rows: Callable[[Log], None] = lambda _: None
        self._reader = Reader(regions, all_in_view, self.store.known(), options)
        self._intake, self._watch = Intake(self.store, following=True), Watch(self.store.memory())
        self._warn, self._said = warn, dict[str, None]()
        self.pause, self._last_row = POLL, time.monotonic()
        with ExitStack() as stack:
            tails = [stack.enter_context(closing(Tail(path))) for path in paths]
            self._files = stack.pop_all()
        self._streams = [
            Stream(tail, names, replace(clock or Clock()), self._reader, apart=len(paths) > 1)
            for tail, names in zip(tails, names_of(paths), strict=True)
        ]

    def close(self) -> None:
        self._files.close()

    def run(self, stop: threading.Event) -> Iterator[Event]:
        with closing(self):
            while True:
                last = stop.is_set()
                yield from self.round(last)
                if last or all(stream.tail.ended for stream in self._streams):
                    break
                stop.wait(self.pause)
        yield from self._watch.see([])
        with locked(self.store.path):
            if not self.store.refresh() and not self.store.exists:
                self.store.save()

    def round(self, last: bool = False) -> Iterator[Event]:
        """Add and save the rows that have come. In the `last` round a line needs no end."""
        reader, store, watch = self._reader, self.store, self._watch
        tables = [rows for stream in self._streams if len(rows := stream.read(last))]
        is_first = not self.read
        self.read, self.pause = sum(stream.count for stream in self._streams), POLL
        if not tables:
            self._say(reader.parser.warnings)
            yield from watch.restart(store.memory()) if store.refresh() else watch.see([])
            if reader.options.gaps_are_empty and self.read and (latest := store.last) is not None:
                yield from watch.wait(latest + time.monotonic() - self._last_row - 2 * POLL)
            return
        clock = next((s.clock for s in self._streams if s.clock.dated), self._streams[0].clock)
        with locked(store.path):
            corrected = store.refresh()
            reader.known = replace(reader.known, places=store.known().places)
            log = reader.log(tables, clock)
            taken = self._intake.take(log)
            started = time.monotonic()
            if len(taken.new) or taken.late or taken.revised:
                store.save()
        self._last_row = time.monotonic()
        self.pause = max(
            POLL, REST * (self._last_row - started), min(LONGEST_REST, store.size / WRITING)
        )
        self.added += taken.rows
        if is_first:
            self.on_first_rows(log)
        log.warnings.pop("unused", None)  # that camera may yet speak
        self._say(log.warnings | self._doubts(log, clock))
        if corrected or taken.revised:
            yield from watch.restart(store.memory())
        else:
            watch.learn_cameras(store.ledger)
            yield from watch.see(taken.new.pieces())

    def _doubts(self, log: Log, clock: Clock) -> dict[str, str]:
        """Of the recent rows. It takes a while to tell that a log has no empty frames."""
        recent = self._reader.log([stream.recent for stream in self._streams], clock)
        found = doubts(log if len(log) > len(recent) else recent)
        ended = all(stream.tail.ended for stream in self._streams)
        for camera, own in recent.by_camera():
            if not recent.rows[own, OBJECT].all() and f"absence {camera}" not in found:
                self._said[f"absence {camera}"] = None
            elif not ended and len(np.unique(recent.rows[own, TIME])) < FROZEN:
                found.pop(f"absence {camera}", None)
        return found

    def _say(self, warnings: dict[str, str]) -> None:
        for kind in [kind for kind in warnings if kind not in self._said]:
            self._warn(warnings[kind])
            self._said[kind] = None
        while len(self._said) > MOST_WARNINGS:
            del self._said[next(iter(self._said))]
        warnings.clear()


class Stream:
    """The rows of one followed log. `recent` has the latest, as written but with their places."""

    def __init__(
        self, tail: Tail, names: Sequence[str], clock: Clock, reader: Reader, apart: bool
    ) -> None:
        self.tail, self.clock, self.count = tail, clock, 0
        self.recent = joined([])
        self._names, self._reader, self._apart = names, reader, apart
        self._shifts: dict[int, float] = {}
        self._has_detected = self._is_done = False
        self._awaited = list(reader.known.unfinished)

    def read(self, last: bool) -> Rows:
        """The new rows, after those of the frames just before, which they may join or explain."""
        if self._is_done:
            return joined([])
        tail, reader = self.tail, self._reader
        parts = [self._rows(lines, after) for after, lines in tail.read(last)]
        self._is_done = last or tail.ended
        if self._is_done and tail.source and tail.rest.strip():
            parts.append(self._last_line(tail.source, joined([self.recent, *parts])))
        if not len(new := joined(parts)):
            return new
        self.count += len(new)
        for camera, shift in self._shifts.items():
            new[new[:, CAMERA] == camera, TIME] += shift
        rows = joined([self.recent, new])
        wanted = np.append(_latest(self.recent, 2 * FEW), np.ones(len(new), bool))
        sound, shifts = reader.put_in_order(rows, self.clock)
        for camera, shift in shifts.items():
            self._shifts[camera] = self._shifts.get(camera, 0.0) + shift
        self.recent = rows[sound][_latest(rows[sound], RECENT)]
        return rows[sound & wanted]

    def _rows(self, lines: list[str], after: int) -> Rows:
        """Once a log has shown that it can be read, a bad row is left out with a warning."""
        source, bad = self.tail.source, 0
        assert source
        self._reader.formats[source.kind] = None
        for text in self._awaited.copy():
            if any(line.startswith(text) for line in lines):
                self._reader.completes.add(text)
                self._awaited.remove(text)
        while True:
            try:
                return self._parsed(source, lines, after)
            except RowError as error:
                index, bad = error.row - after - 1, bad + 1
                if not self._has_detected:
                    self._parsed(source, lines[:index], after, keep=False)
                if not self._has_detected or bad > MOST_BAD_ROWS or not lines[index].strip():
                    raise
                lines[index] = "\n"
                self._reader.parser.warnings[str(error)] = f"{error}. The row was left out"

    def _last_line(self, source: Source, before: Rows) -> Rows:
        parser, line, number = self._reader.parser, self.tail.rest, self.tail.count + 1
        try:
            rows = self._parsed(source, [line], number - 1)
        except RowError as error:
            if not len(before):
                raise
            parser.left_out(error)
            return joined([])
        self._reader.completes.update(filter(line.startswith, self._awaited))
        if not len(rows):
            return rows
        return parser.marked(source, joined([before, rows]), number, line)[len(before) :]

    def _parsed(self, source: Source, lines: list[str], after: int, keep: bool = True) -> Rows:
        """Placed rows. The clock and the count of frames move on only if these are kept."""
        reader, clock, numbers = self._reader, deepcopy(self.clock), array("d")
        values = source.values if isinstance(source, Json) else 0
        try:
            cells = list(source.read(lines, after))
            clock.settle_order(stamps(cells))
            reader.parser.parse(source, clock, cells, numbers)
            rows = as_rows(numbers)
            reader.name_camera(rows, self._names, self._apart)
            rows = reader.placed(rows, self._names, {})
            reader.refuse_if_nothing_is_named([rows])
        except RowError:
            keep = False
            raise
        finally:
            if isinstance(source, Json) and not keep:
                source.values = values
        self.clock = clock if keep else self.clock
        self._has_detected |= bool(rows[:, OBJECT].any())
        return rows


def _latest(rows: Rows, frames: int) -> Mask:
    """The rows of each camera's last few frames, in the order written."""
    chosen = np.zeros(len(rows), bool)
    for camera in np.unique(rows[:, CAMERA]):
        own = np.flatnonzero(rows[:, CAMERA] == camera)
        starts = np.flatnonzero(np.diff(rows[own, TIME].round(1), prepend=np.nan) != 0)
        chosen[own[starts[-frames:][0] :]] = True
    return chosen
