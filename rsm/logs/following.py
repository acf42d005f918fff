"""Following logs as they grow, round after round, and the changes that they bring."""

import json
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import Literal

from rsm.files import FilePath, locked
from rsm.frame import Frame, whole_frames
from rsm.logs.feed import Log, Paths, Places
from rsm.logs.intake import Intake
from rsm.logs.options import Options
from rsm.logs.tail import Tail
from rsm.logs.times import Clock
from rsm.memory import Memory, Settings
from rsm.tables import RowError

POLL = 0.25  # seconds between rounds
WRITING, LONGEST_REST = 500_000, 2.0  # bytes a second that saves may take, and seconds to wait
TELLING = 50  # frames, after which it is plain that a log has no empty ones


@dataclass(frozen=True)
class Event:
    """A change of belief at the frame of this `time`. `place` is `None` for what has gone."""

    kind: Literal["appeared", "moved", "gone"]
    label: str
    place: str | None
    before: str | None
    time: float


def follow(
    log_path: Paths,
    memory_path: FilePath,
    regions: Places = None,
    clock: Clock | None = None,
    all_in_view: bool = False,
    options: Options | None = None,
    settings: Settings | None = None,
    *,
    warn: Callable[[str], None] = lambda _: None,
    stop: threading.Event | None = None,
) -> Iterator[Event]:
    """Feed growing logs into a memory file, and yield what changes. See `read_log`.

    It goes on until `stop` is set, or every log is a pipe that has been closed.
    """
    log = Log(log_path, memory_path, regions, clock, all_in_view, options, settings)
    for events in Follower(log, warn).rounds(stop or threading.Event()):
        yield from events


class Follower:
    """`follow`, a round at a time. `pause` is until the next, and `aside` counts the rows that
    could not be taken, which are kept in `aside_file`."""

    def __init__(self, log: Log, warn: Callable[[str], None]) -> None:
        self.log, self.buffer, self.path = log, log.buffer, str(log.buffer.path)
        self.aside_file = Path(f"{self.path}.unread.jsonl")
        self.pause, self.aside, self._waiting = POLL, 0, 0
        self._watch, self._warn, self._said = Watch(self.buffer.memory()), warn, set[str]()
        self._last_row = time.monotonic()
        self._tails = [self._open(index) for index in range(len(self.log.paths))]

    def close(self) -> None:
        for tail in self._tails:
            tail.close()

    def rounds(self, stop: threading.Event) -> Iterator[list[Event]]:
        try:
            while not all(tail.is_pipe and tail.ended for tail in self._tails):
                if stop.is_set() and not any(x.ended and not x.is_pipe for x in self._tails):
                    break
                yield self.round()
                stop.wait(self.pause)
            yield self.round(last=True)
        finally:
            self.close()

    def round(self, last: bool = False) -> list[Event]:
        """Add and save the rows that have come. In the `last` round a line needs no end."""
        log, buffer, watch, started = self.log, self.buffer, self._watch, time.monotonic()
        lines = sum(self._read(index, last) for index in range(len(self._tails)))
        self._waiting += lines
        self.pause = POLL
        if lines and not (last or any(x.ended for x in self._tails)) and self._is_replaying():
            return []
        if self._waiting or (last and not buffer.version):
            self._commit()
            self._last_row, self._waiting = time.monotonic(), 0
            size = buffer.version[-1] if buffer.version else 0
            self.pause = max(POLL, min(LONGEST_REST, max(size / WRITING, self._last_row - started)))
        elif buffer.refresh():
            watch.restart(buffer.memory())
        if last or not lines:
            silence = time.monotonic() - self._last_row - 2 * POLL
            watch.flush(None if buffer.last is None or not len(log) else buffer.last + silence)
        for kind, warning in log.doubts(0 if last else TELLING).items():
            if kind not in self._said:
                self._said.add(kind)
                self._warn(warning)
        events, watch.events = watch.events, []
        return events

    def _is_replaying(self) -> bool:
        """Whether a pipe may be part of the way through a log that was taken before."""
        return any(
            0 < source.progress.count < source.progress.furthest
            and source.progress.offset is None
            and all(x.last < (self.buffer.last or 0) for x in source.orders.values())
            for source in self.log.sources.values()
        )

    def _open(self, index: int) -> Tail:
        path = self.log.paths[index]
        self.log.begin(index, path, apart=len(self.log.paths) > 1).is_strict = False
        return Tail(path)

    def _read(self, index: int, last: bool) -> int:
        tail = self._tails[index]
        if tail.ended and not tail.is_pipe:  # the log was rotated, and begins again
            tail.close()
            has_detected = self.log.sources[index].has_detected
            tail = self._tails[index] = self._open(index)
            self.log.sources[index].has_detected = has_detected
        source, count = self.log.sources[index], 0
        for line in tail.read(last):  # singly, so that an open quotation mark spoils only its own
            assert tail.reader
            source.read(tail.reader, [line])
            count += 1
        return count

    def _commit(self) -> None:
        log, buffer, watch = self.log, self.buffer, self._watch
        for source in log.sources.values():
            source.check()
        bad = [row for source in log.sources.values() for row in source.bad]
        with locked(self.path):
            if buffer.refresh():
                watch.restart(buffer.memory())
            # A log that is too late from its very first rows is refused.
            intake = Intake(log.sources, buffer, aside=bad if log.summary.rows else None)
            for piece in log.pieces(intake):
                watch.see(piece, log.options)
                buffer.add(piece)
            self._set_aside(bad)
            intake.save()
        log.clear()

    def _set_aside(self, rows: list[tuple[RowError, str]]) -> None:
        for error, text in rows:
            entry = {"log": str(error.path), "row": error.row, "cause": str(error.cause)}
            with self.aside_file.open("a", encoding="utf-8") as file:
                print(json.dumps(entry | {"text": text.rstrip("\r\n")}), file=file)
            self._warn(f"{error}. The row is kept in {self.aside_file}")
        self.aside += len(rows)


class Watch:
    """A copy of a memory that observes frames at once, where its file keeps them pending."""

    def __init__(self, memory: Memory) -> None:
        self.memory, self.events = memory, list[Event]()
        self._places, self._held, self._rows = memory.changes(), list[Frame](), 0
        self._left: dict[str, str] = {}  # where the last object of a label to go had been

    def restart(self, memory: Memory) -> None:
        """Go on from another memory, as after a correction."""
        self.memory, self._held = memory, []
        self._compare()

    def see(self, piece: Frame, options: Options) -> None:
        """The last frame waits, since it may still lack rows."""
        if self._held and piece.time != self._held[-1].time:
            self.flush(eager=False)
        self.memory.logs.gaps.pace(piece.camera or "", options)
        self._held.append(piece)

    def flush(self, until: float | None = None, eager: bool = True) -> None:
        """Observe the frame that waits, and the empty ones that a log has left out `until` then."""
        gaps, held, self._held = self.memory.logs.gaps, self._held, []
        self._observe(gaps.fill(whole_frames(sorted(held, key=lambda x: x.camera or ""))))
        self._observe(() if until is None else gaps.due(until))
        if eager and self._rows:
            self._compare()

    def _observe(self, frames: Iterable[Frame]) -> None:
        for frame in frames:
            is_late = self.memory.time is not None and frame.time < self.memory.time
            self.memory.observe(replace(frame, time=self.memory.time or 0.0) if is_late else frame)
            self._rows += len(frame.detections) + 1
            if 2 * self._rows >= len(self._places):  # a large memory is asked less often
                self._compare()

    def _compare(self) -> None:
        before, now, time = self._places, self.memory.changes(), self.memory.time or 0.0
        self._places, self._rows = now, 0
        for label in sorted(x for x in before | now if before.get(x) != now.get(x)):
            old, new = Counter(before.get(label, ())), Counter(now.get(label, ()))
            for left, place in zip_longest((old - new).elements(), (new - old).elements()):
                if place is None:
                    self._left[label] = left
                    self.events.append(Event("gone", label, None, left, time))
                elif (left := left or self._left.pop(label, place)) != place:
                    self.events.append(Event("moved", label, place, left, time))
                else:
                    self.events.append(Event("appeared", label, place, None, time))
