"""Feeding logs to a memory file: their rows are merged by time, and the new ones make frames."""

import heapq
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter
from os import PathLike
from pathlib import Path
from typing import Any, Self
from weakref import finalize

from tqdm import tqdm

from rsm.files import FilePath, locked
from rsm.frame import Frame, canonical
from rsm.logs.buffer import Buffer
from rsm.logs.formats import logs_in
from rsm.logs.intake import Intake, tell_cameras_apart
from rsm.logs.ledger import Progress
from rsm.logs.options import Options
from rsm.logs.placing import Placer
from rsm.logs.regions import Regions
from rsm.logs.rows import Parser, Row
from rsm.logs.source import SCHEMA, Source
from rsm.logs.summary import Summary
from rsm.logs.times import Clock
from rsm.memory import Memory, Settings

Paths = FilePath | Sequence[FilePath]
Places = Regions | Mapping[str, Regions] | None
BAR: dict[str, Any] = {"delay": 2, "mininterval": 1, "unit_scale": True}
TIME, CAMERA = attrgetter("time"), attrgetter("camera")


@dataclass(frozen=True)
class Fed:
    """`rows` in so many `frames` were added, and `skipped` had been taken before.

    `changes` has the places of a label's objects before (if there were any) and after.
    """

    memory: Memory
    log: "Log"
    rows: int
    frames: int
    skipped: int
    changes: dict[str, tuple[list[str] | None, list[str]]]


def track(
    log_path: Paths,
    memory_path: FilePath,
    regions: Places = None,
    clock: Clock | None = None,
    all_in_view: bool = False,
    options: Options | None = None,
    settings: Settings | None = None,
) -> Fed:
    """Add all the new rows of logs to a memory file, or none. See `read_log`."""
    # Reading may take long, and other runs need not wait for it.
    log = Log(log_path, memory_path, regions, clock, all_in_view, options, settings).read()
    buffer = log.buffer
    with locked(memory_path):
        buffer.refresh()
        memory = buffer.memory()
        before = memory.changes()
        intake = Intake(log.sources, buffer)
        for piece in log.pieces(intake):
            buffer.add(piece)
        if intake.save():
            memory = buffer.memory()
    after, done = memory.changes(), log.summary
    changes = {x: (before.get(x), now) for x, now in sorted(after.items()) if now != before.get(x)}
    return Fed(memory, log, done.added, done.new_frames, done.rows - done.added, changes)


def read_log(
    path: Paths,
    regions: Places = None,
    clock: Clock | None = None,
    all_in_view: bool = False,
    options: Options | None = None,
) -> "Log":
    """Read a log, or several merged by time. A bad row is an `InputError` that names it.

    Parameters
    ----------
    path
        A file, a folder with a file for each frame, a ROS bag, or "-" for standard input.
    regions
        Gives a place to each row that has coordinates and none of its own. For several cameras,
        a mapping from the name of each camera, viewpoint or log to its regions.
    all_in_view
        Every region of a camera is in view in each of its frames, as for a fixed one.
    """
    return Log(path, None, regions, clock, all_in_view, options).read()


class Log:
    """Logs, and the `buffer` of the memory that they are for. `summary` counts their rows."""

    def __init__(
        self,
        paths: Paths,
        memory_path: FilePath | None,
        regions: Places = None,
        clock: Clock | None = None,
        all_in_view: bool = False,
        options: Options | None = None,
        settings: Settings | None = None,
    ) -> None:
        paths = [paths] if isinstance(paths, str | PathLike) else paths
        self.paths = list(dict.fromkeys(map(Path, paths)))
        self.buffer = buffer = Buffer(memory_path, settings)
        self.clock, self.options = clock or Clock(), options or Options()
        given = {"": regions} if isinstance(regions, Regions) else regions or {}
        self.placer = Placer(given, all_in_view, self.options, buffer.places())
        self.sources: dict[int, Source] = {}
        self.summary, self._warnings = Summary(), dict[str, str]()
        self._cameras = {canonical(name): name for name in buffer.ledger.spans}
        self._zone = self.clock.zone or buffer.ledger.zone
        self._table = sqlite3.connect("", check_same_thread=False)  # in a temporary file
        self._table.executescript(SCHEMA)
        finalize(self, self._table.close)

    def __len__(self) -> int:
        return sum(x.progress.count + bool(x.progress.cut) for x in self.sources.values())

    def read(self) -> Self:
        """Read each log to its end."""
        for index, (path, readers) in enumerate(logs_in(self.paths, self.options)):
            source = self.begin(index, path)
            for reader in readers:
                with reader.lines() as file, tqdm(file, "reading", unit=" lines", **BAR) as lines:
                    source.read(reader, lines)
            source.check()
            if mark := source.progress.mark:
                source.progress.camera = source.progress.camera or mark.camera
        tell_cameras_apart(self.sources.values())
        return self

    def begin(self, index: int, path: Path, apart: bool = False) -> Source:
        """Begin a log. Its camera has the log's name, if it is known by that or must be `apart`."""
        is_unique = sum(other.stem == path.stem for other in self.paths) < 2
        names = (path.stem, path.name, str(path)) if is_unique else (str(path), path.parent.name)
        known = (x for x in names if x and canonical(x) in {*self.placer.given, *self._cameras})
        camera = next(known, names[0] if apart else "")
        parser = Parser(replace(self.clock, zone=self._zone), self.options, self._warnings)
        progress = Progress(self.buffer.ledger.marks, camera, parser.clock.origin, self.options)
        self.sources[index] = Source(
            index, names, parser=parser, placer=self.placer, progress=progress, table=self._table
        )
        return self.sources[index]

    def rows(self) -> Iterator[Row]:
        """The rows of all the logs, in order of time."""
        each = [source.rows(source.progress.offset) for source in self.sources.values()]
        for row in heapq.merge(*each, key=TIME):
            row.camera = self._cameras.setdefault(canonical(row.camera), row.camera)
            yield row

    def pieces(self, intake: Intake) -> Iterator[Frame]:
        """A frame of each camera's new rows at each time. More of that frame may come later."""
        self.placer.settle_spellings()
        with tqdm(self.rows(), "tracking", len(self), unit=" rows", **BAR) as rows:
            for _, at_once in groupby(rows, TIME):
                for _, of_camera in groupby(sorted(at_once, key=CAMERA), CAMERA):
                    yield from self._pieces_of(list(of_camera), intake)

    def frames(self) -> Iterator[Frame]:
        """The frames of a log that `read_log` gave, with the empty ones that it leaves out."""
        self.buffer, self.summary = Buffer(None), Summary()
        for source in self.sources.values():
            source.progress.seen.clear()
        return self.buffer.frames(self.pieces(Intake(self.sources, self.buffer)))

    def clear(self) -> None:
        """Drop the rows that have been saved, before more are read."""
        self._table.execute("DELETE FROM rows")
        for source in self.sources.values():
            source.bad, source.progress.outdated, source.progress.cut = [], None, None

    def doubts(self, least: int = 0) -> dict[str, str]:
        """The warnings so far, by their kind. What a camera lacks shows after `least` frames."""
        return self._warnings | dict(self.summary.doubts(self.placer, self.sources.values(), least))

    def _pieces_of(self, together: list[Row], intake: Intake) -> Iterator[Frame]:
        new = intake.new_among(together)
        self.summary.note(together, len(new))
        if whole := [row for row in new if not row.is_cut]:
            yield self.placer.frame(whole)
        for row in new:  # a line with no end is kept apart, since it may be taken back
            if row.is_cut and (cut := self.sources[row.log].progress.cut):
                cut.frame = self.placer.frame([row])
                yield cut.frame
