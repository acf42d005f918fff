"""How logs stand to a memory: on which clock they are, and which of their rows are new.

A row is not new if it lies in the start of a log that a bookmark, its `mark`, says was taken, or
if it is among the `recent` rows of any log. A new row is refused if it is older than the buffer's
`floor`, since it can then neither take its turn nor be compared. A last line with no end is a
`cut`: it is taken at once, and taken back as `outdated` when the rest of it arrives.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any

from msgspec import json, structs

from rsm.errors import InputError
from rsm.frame import canonical
from rsm.logs import released
from rsm.logs.buffer import Buffer
from rsm.logs.order import LEAP, is_far_back, leap
from rsm.logs.rows import Row
from rsm.logs.source import Source
from rsm.logs.times import MOST_OFFSETS, UNIX_TIME
from rsm.tables import RowError

RECENT = 10_000  # rows that are known singly, so that logs may overlap


class Intake:
    """One round of rows. One that is too late is put `aside`, if there is a list, or refused."""

    def __init__(
        self, sources: Mapping[int, Source], buffer: Buffer, aside: list | None = None
    ) -> None:
        self.sources, self.buffer, self.ledger, self.aside = sources, buffer, buffer.ledger, aside
        _align_clocks(sources.values(), buffer)
        self._added = Counter[int]()  # by log
        self._time, self._untrimmed = -math.inf, 0
        # The rows of this round are judged against the memory as it was before them.
        self._spans, self._floor, self._last = self.ledger.spans.copy(), buffer.floor, buffer.last
        self._frames = {(piece.time, piece.camera or "") for piece in buffer.pending}
        for progress in (source.progress for source in sources.values()):
            if progress.outdated and progress.mark in self.ledger.marks:
                buffer.retract(progress.outdated)

    def new_among(self, rows: list[Row]) -> list[Row]:
        """Of the rows of the next frame."""
        time, camera = rows[0].time, rows[0].camera
        if time > self._time and self._untrimmed > RECENT:
            self._trim()
        self._time, self._untrimmed = time, self._untrimmed + len(rows)
        new = [row for row in rows if self._take(self.sources[row.log], row)]
        if not all(row.is_cut for row in new):
            first, last = self.ledger.spans.get(camera, (time, time))
            self.ledger.spans[camera] = min(first, time), max(last, time)
            self.ledger.gaps.pace(camera, self.sources[rows[0].log].options)
        return new

    def save(self) -> bool:
        """Write the memory file, whose lock is held, if it has changed. Say whether it has."""
        self._trim()
        moved = [self._mark(source) for source in self.sources.values()]
        for source in self.sources.values():
            if source.progress.has_other_options:
                cause = "its earlier rows were taken with other places or options"
                remedy = "to apply these to them, start a new memory file"
                warning = f"{source.reader.path}: {cause}; {remedy}"
                source.parser.warnings["options"] = warning
                if source.is_strict and not self._added.total():
                    raise InputError(warning)
        if has_changed := any(moved) or not self.buffer.version:
            self.buffer.settle(self.buffer.last or 0.0)
            self.buffer.save()
        return has_changed

    def _take(self, source: Source, row: Row) -> bool:
        progress, recent, key = source.progress, self.ledger.recent, row.key()
        equals = progress.seen[row.time]  # equal rows of one log are so many objects
        equals[key] += 1
        key += equals[key]
        if row.count <= progress.known or key in recent.get(row.time, ()):
            return False
        is_new = not (progress.was_released and progress.was_released(row))
        if is_new and not self._is_in_time(source, row):
            return False
        recent.setdefault(row.time, set()).add(key)
        self._added[row.log] += is_new
        if row.is_cut and progress.cut:
            progress.cut.key = key
        return is_new

    def _is_in_time(self, source: Source, row: Row) -> bool:
        time, span, is_restart = row.time, self._spans.get(row.camera), False
        if span and not source.options.trust_times:
            # Only a log that was taken before can add to a frame that is not its camera's last.
            clashes = time < span[1] and (time, row.camera) in self._frames
            is_restart = (clashes and not source.progress.mark) or is_far_back(time, *span)
        if time >= self._floor and not is_restart:
            return True
        cause = f"this row is new, but at {source.clock.written(time)} it is before the last "
        cause += f"frame, {source.clock.written(self._last or 0)}. "
        cause += "Give --join-restarts or --start if the clock restarted. " * bool(span)
        cause += "If it is older, feed all the logs to a new memory file, or give --since"
        error = RowError(row.path, row.number, cause)
        if is_restart or self.aside is None:
            raise error
        self.aside.append((error, json.encode(structs.asdict(row)).decode()))
        return False

    def _trim(self) -> None:
        self._untrimmed = 0
        if _keep_latest(self.ledger.recent):
            self.ledger.horizon = min(self.ledger.recent)
        for source in self.sources.values():
            _keep_latest(source.progress.seen)

    def _mark(self, source: Source) -> bool:
        """Note how far a log has been taken, and say whether that is further than before."""
        progress, added = source.progress, self._added[source.index]
        old, cut = progress.mark, progress.cut if progress.cut and progress.cut.frame else None
        if cut and cut.frame and added == 1 and self._last is not None:
            goes_on = old and old.count == progress.count and (progress.outdated or not old.cut)
            is_first = not progress.count and cut.frame.time > self._last
            if not (goes_on or is_first or progress.was_released):
                cause = "this line has no end, and may be part of one that was taken before"
                reader = source.reader
                raise RowError(reader.path, reader.number, f"{cause}. If it is whole, end the line")
        has_grown = old and (progress.count > old.count or progress.outdated)
        if not (added or has_grown or (progress.was_released and not old)):
            return False
        cut = old.cut if old and progress.known > progress.count else cut
        progress.mark = progress.bookmark(cut)
        self.ledger.marks = [*(mark for mark in self.ledger.marks if mark != old), progress.mark]
        return True


def tell_cameras_apart(sources: Iterable[Source]) -> None:
    """Logs that name no camera are of several if they differ over the same stretch of time."""
    unnamed = [source for source in sources if "" in source.orders]
    for (_, end, one), (start, other_end, other) in pairwise(_spans(unnamed)):
        digests = {
            sum(row.key() for row in source.rows() if start < row.time < min(end, other_end))
            for source in (one, other)
        }
        if len(digests) == 1:
            continue
        if one.options.join_restarts:
            raise InputError(
                "these logs cover the same time. If one recording followed the other, feed them "
                "one at a time; if they are of two cameras, give each a camera column"
            )
        if "boxes" in one.placer.used.get("", ()):
            raise InputError(
                "these logs cover the same time, so each needs its own regions; "
                "give --places CAMERA=FILE for each, with the log's name"
            )
        for source in unnamed:
            source.progress.camera = source.progress.camera or source.names[0]


def _align_clocks(sources: Iterable[Source], buffer: Buffer) -> None:
    """See that each log's times can stand beside the memory's, and move those that restart."""
    ledger, last = buffer.ledger, buffer.last
    for start, end, source in _spans(sources):
        progress, clock, path = source.progress, source.clock, source.reader.path
        if ledger.released and progress.offset is None:
            for cut in released.outdated(ledger.released, source.reader):
                buffer.retract(cut)
            released.adopt(ledger.released, source)
        if progress.offset is None:
            progress.offset = _offset(source, buffer, start)
        first = start + progress.offset
        if last is None:
            # A spreadsheet counts days, and these are about a year of them from 2000 to 2050.
            like_days = (start % 1 or end % 1) and 36_526 < start <= end < min(55_000, start + 400)
            if like_days and not clock.unit:
                raise InputError(
                    f"{path}: the times could be a spreadsheet's dates; give --unit d --start "
                    "1899-12-30 if they are, or else --unit s"
                )
        elif clock.dated != ledger.dated and min(first, last) < UNIX_TIME:
            kinds = ("plain numbers", "dates")
            raise InputError(
                f"{path}: the times are {kinds[clock.dated]}, but the memory's are "
                f"{kinds[ledger.dated]}; --start says which date 0 is"
            )
        elif first - last > LEAP and not source.options.trust_times:
            raise InputError(f"{path}: {leap(last, first, clock)}")
        ledger.dated = clock.dated or (ledger.dated and last is not None)
        ledger.zone = clock.zone if clock.dated else ledger.zone
        ledger.offsets = dict(sorted((ledger.offsets | clock.offsets).items())[-MOST_OFFSETS:])
        last = max(end + progress.offset, -math.inf if last is None else last)


def _offset(source: Source, buffer: Buffer, start: float) -> float:
    """The seconds that put a restarted log after the last frame, unless it was taken before."""
    ledger, last, progress = buffer.ledger, buffer.last, source.progress
    own = {name or canonical(progress.camera) for name in source.orders}
    spans = [span for camera, span in ledger.spans.items() if canonical(camera) in own]
    has_restarted = progress.count and any(start < end for _, end in spans)
    if last is None or not (has_restarted and source.options.join_restarts):
        return 0.0
    for mark in ledger.marks if source.is_strict else ():
        if progress.openings[-1] in mark.openings:
            return mark.offset
    horizon = max(min(spans)[0], -math.inf if ledger.horizon is None else ledger.horizon)
    rows = (row for row in source.rows() if horizon <= row.time < last and not row.is_cut)
    known = (row.key() + 1 in ledger.recent.get(row.time, ()) for row in rows)
    if next(known, False) and all(known):
        return 0.0
    note = f"the clock restarted, so it now comes after {ledger.clock().written(last)}"
    source.parser.warnings[f"joined {source.index}"] = f"{source.reader.path}: {note}"
    return round(last + min(order.step for order in source.orders.values()) - start, 6)


def _spans(sources: Iterable[Source]) -> list[tuple[float, float, Source]]:
    """The first and the last time of each log that has rows, in the order in which they begin."""
    spans = [(*source.span(), source) for source in sources]
    return sorted((span for span in spans if span[0] is not None), key=lambda span: span[0])


def _keep_latest(by_time: dict[float, Any]) -> bool:
    """Keep the latest `RECENT` rows, and say whether any others went."""
    times, kept = sorted(by_time), 0
    while times and kept < RECENT:
        kept += len(by_time[times.pop()])
    for time in times:
        del by_time[time]
    return bool(times)
