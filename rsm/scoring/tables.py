"""A truth and questions from tables that people write, and scenes as such tables."""

import csv
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

from rsm.errors import InputError, shortened
from rsm.frame import Frame, canonical
from rsm.logs import Clock
from rsm.logs.columns import MEANINGS, NOTHING
from rsm.logs.times import LOOKS_DATED
from rsm.scoring.scenes import Fact, Question, Scene, Truth
from rsm.tables import Table

ALIASES = (
    {heading: name for heading, name in MEANINGS.items() if name in ("object", "place", "time")}
    | dict.fromkeys(["from", "begin", "since", "start_time", "start_s"], "start")
    | dict.fromkeys(["to", "stop", "until", "end_time", "end_s"], "end")
)
NOWHERE = NOTHING | {"nowhere", "gone", "absent"}
NAMED = 5  # rows or names in one warning
LOG = "scene time camera viewpoint camera_x camera_y room place object score x y x1 y1 x2 y2"
TRUTH, ASKED = "object place start end", "scene time object place"


class Reader:
    """Reads the tables that go with one log, in its clock and its spelling of places."""

    def __init__(self, frames: Sequence[Frame], clock: Clock, warn: Callable[[str], None]) -> None:
        if not frames:
            raise InputError("the log has no frames")
        self.frames, self.clock, self.warn = frames, clock, warn
        self.first, self.last = frames[0].time, frames[-1].time
        self.span = self._runs(self.first, self.last)
        reports = {(seen.label, seen.place) for frame in frames for seen in frame.detections}
        places = {place for frame in frames for place in frame.places} | {x for _, x in reports}
        self.labels = {label for label, _ in reports}
        self.places = {canonical(place): place for place in sorted(places)}

    def truth(self, path: str | Path) -> Truth:
        """From rows of `object, place, start, end`. An empty start or end is the log's own."""
        table = Table(path, TRUTH.split(), aliases=ALIASES)
        seconds = self._timer(table, [text for _, cells in table for text in cells[2:]])
        facts = {}
        for row, (label, place, start, end) in table:
            times = seconds(row, start, -math.inf), seconds(row, end, math.inf)
            if times[1] < times[0]:
                raise table.error(row, f"it ends at {end:.40}, before its start at {start:.40}")
            name, spelt = self._names(table, row, label, place)
            if spelt:
                facts[row] = Fact(name, spelt, *times)
        self._check_times(table, facts)
        self._check_names(table, facts)
        self._check_overlaps(table, facts)
        # A row that ends with the log includes its last frame.
        return Truth(x._replace(end=math.inf) if x.end >= self.last else x for x in facts.values())

    def scenes(self, path: str | Path, truth: Truth) -> list[Scene]:
        """From rows of `time, object, place, scene`. A scene ends with its last question."""
        table = Table(path, ["time", "object"], ["place", "scene"], aliases=ALIASES)
        seconds = self._timer(table, [cells[0] for _, cells in table])
        asked = []
        for row, (time, label, place, scene) in table:
            question = Question(seconds(row, time, None), *self._names(table, row, label, place))
            asked.append((scene, row, question))
        if not any(self.first <= question.time <= self.last for _, _, question in asked):
            raise InputError(f"{path}: no question falls in the log, which {self.span}")
        asked.sort(key=lambda entry: entry[2].time)
        scenes: dict[str, Scene] = {}
        after = -math.inf
        for name, entries in groupby(asked, lambda entry: entry[0]):
            _, rows, questions = zip(*entries, strict=True)
            if name in scenes:
                raise table.error(rows[0], f"the scene {name!r:.60} overlaps another in time")
            until = questions[-1].time if rows[-1] != asked[-1][1] else math.inf
            frames = [frame for frame in self.frames if after < frame.time <= until]
            scenes[name] = Scene(name, frames, truth, questions)
            after = until
        return list(scenes.values())

    def _timer(self, table: Table, texts: list[str]) -> Callable[[int, str, float | None], float]:
        """What reads a time of this table as the log's were read, or gives one for no time."""
        dated = any(map(LOOKS_DATED.search, texts))
        clock = replace(self.clock, start=None) if dated else replace(self.clock)
        clock.settle_order(texts)

        def seconds(row: int, text: str, missing: float | None) -> float:
            if text.lower() in NOTHING and missing is not None:
                return missing
            own = replace(clock)  # since the order of these rows says nothing about summer time
            try:
                time = own.seconds(text, table.decimal)
            except InputError as error:
                raise table.error(row, error) from None
            plain, shifted = sorted([own.offsets, self.clock.offsets], key=len)
            both_dated = own.dated and self.clock.dated
            if both_dated and not clock.zone and not plain and any(shifted.values()):
                raise table.error(row, "only one of this and the log names a zone; give --zone")
            return round(time, 6)  # as a log's are

        return seconds

    def _names(self, table: Table, row: int, label: str, place: str) -> tuple[str, str | None]:
        if not canonical(label):
            raise table.error(row, "it names no object")
        key = canonical(place)
        return canonical(label), self.places.get(key, None if key in NOWHERE else key)

    def _check_times(self, table: Table, facts: dict[int, Fact]) -> None:
        if not facts:
            raise InputError(f"{table.path}: no row has an object at a place")
        start = min(x.start for x in facts.values())
        end = max(x.end for x in facts.values())
        spans = f"it {self._runs(start, end)}, and the log {self.span}"
        outside = [row for row, x in facts.items() if x.end <= self.first or x.start > self.last]
        if len(outside) == len(facts):
            raise InputError(f"{table.path} covers none of the log: {spans}. Is it another clock?")
        if outside:
            self.warn(f"{table.path}, row {_some(outside)}: outside the log; {spans}")
        elif 2 * sum(start <= frame.time <= end for frame in self.frames) < len(self.frames):
            self.warn(f"{table.path} has nothing anywhere for most of the log: {spans}")

    def _check_names(self, table: Table, facts: dict[int, Fact]) -> None:
        labels = {fact.label: row for row, fact in reversed(facts.items())}  # with its first row
        places = {fact.place: row for row, fact in reversed(facts.items())}
        if self.labels.isdisjoint(labels):
            names = f"it has {_some(sorted(labels))}, and the log {_some(sorted(self.labels))}"
            raise InputError(f"{table.path} covers none of the log's objects: {names}")
        spelt = set(self.places.values())
        for kind, rows, known in ("object", labels, self.labels), ("place", places, spelt):
            if strange := sorted(rows.keys() - known, key=rows.__getitem__):
                near = get_close_matches(str(strange[0]), sorted(known), 1)
                hint = f"; is {_some(near)} meant?" if near else ""
                where = f"{table.path}, row {rows[strange[0]]}"
                self.warn(f"{where}: the log never has the {kind} {_some(strange)}{hint}")
        if ghosts := sorted(self.labels - labels.keys()):
            self.warn(f"{table.path} never has {_some(ghosts)}, so those reports count as false")

    def _check_overlaps(self, table: Table, facts: dict[int, Fact]) -> None:
        for (row, a), (later, b) in pairwise(sorted(facts.items(), key=lambda entry: entry[1])):
            if a[:2] == b[:2] and b.start < a.end:
                raise table.error(later, f"it overlaps row {row}; give one row for both")
        by_start = sorted(facts.items(), key=lambda entry: (entry[1].label, entry[1].start))
        twins: dict[str, str] = {}
        for (row, a), (later, b) in pairwise(by_start):
            if a.label == b.label and b.start < a.end:
                twins.setdefault(a.label, f"rows {row} and {later}")
        if twins:
            rows = twins[min(twins)]
            self.warn(f"{table.path}: {rows} overlap, so there are two or more of {_some(twins)}")

    def _runs(self, start: float, end: float) -> str:
        return f"runs from {self.clock.written(start)} to {self.clock.written(end)}"


def _some(names: Collection[Any]) -> str:
    shown = [repr(shortened(x) if isinstance(x, str) else x) for x in list(names)[:NAMED]]
    more = f" and {len(names) - NAMED:,} more" if len(names) > NAMED else ""
    return (", ".join(shown) or "none") + more


def write(scenes: Sequence[Scene], folder: Path) -> list[Path]:
    """Write `log.csv`, `truth.csv` and `questions.csv`, for scenes that follow each other."""
    paths = [folder / "log.csv", folder / "truth.csv", folder / "questions.csv"]
    if taken := [path for path in paths if path.exists()]:
        raise InputError(f"{taken[0]} exists already; give another folder")
    log = (row for scene in scenes for frame in scene.frames for row in _rows(scene.name, frame))
    facts = (fact for scene in scenes for fact in scene.truth.facts())
    questions = ((scene.name, *asked) for scene in scenes for asked in scene.questions)
    folder.mkdir(parents=True, exist_ok=True)
    for path, header, rows in zip(paths, [LOG, TRUTH, ASKED], [log, facts, questions], strict=True):
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows([header.split(), *rows])
    return paths


def _rows(scene: str, frame: Frame) -> Iterator[list[Any]]:
    """A row for each place in view, and then one for each detection."""
    look = [scene, frame.time, frame.camera, frame.viewpoint, *(frame.position or ["", ""])]
    for place in frame.places:
        yield [*look, frame.rooms.get(place), place, *[""] * 8]
    for seen in frame.detections:
        numbers = [seen.score, *(seen.position or [""] * 2), *(seen.box or [""] * 4)]
        yield [*look, frame.rooms.get(seen.place), seen.place, seen.label, *numbers]
