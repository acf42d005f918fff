"""The reorder buffer: a memory's newest frames wait there, so that late rows take their turn.

Older frames are observed for good by `settle`. Those that still wait, which in a short log is all
of them, are observed by a copy each time that `memory` is asked for.
"""

import math
from bisect import insort
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import msgspec

from rsm.errors import InputError, shortened
from rsm.files import FilePath
from rsm.frame import Frame, whole_frames
from rsm.logs import released
from rsm.logs.ledger import Cut, Ledger
from rsm.logs.times import LATE
from rsm.memory import Bayes, Memory, Settings, storage
from rsm.memory.belief import Told

# The last `LATE` seconds wait, but no fewer and no more rows than these. Every load observes them.
LEAST_PENDING, MOST_PENDING = 1000, 5000


class Buffer:
    """`settled` has taken in all but the `pending` pieces of frames and the `told` corrections."""

    settled: Memory
    pending: list[Frame]
    told: list[Told]
    ledger: Ledger

    def __init__(self, path: FilePath | None, settings: Settings | None = None) -> None:
        if path and not Path(path).resolve().parent.is_dir():
            raise InputError(f"{path}: its folder does not exist")
        self.path, self.settings = path, settings
        self._unsettled = 0  # rows added since the last frames were settled
        self._load()

    @property
    def last(self) -> float | None:
        """The cameras' clock, which neither a correction nor a half-written line moves."""
        times = [self.settled.time, *(last for _, last in self.ledger.spans.values())]
        return max((time for time in times if time is not None), default=None)

    @property
    def floor(self) -> float:
        """The time before which no new row can be taken."""
        return max(x for x in (self.settled.time, self.ledger.horizon, -math.inf) if x is not None)

    def places(self) -> dict[str, str | None]:
        """Each known place, with its room."""
        places = {name: place.room for name, place in self.settled.places.items()}
        cuts = [mark.cut.frame for mark in self.ledger.marks if mark.cut]
        for piece in (piece for piece in self.pending if piece not in cuts):
            places = dict.fromkeys(piece.places) | places | dict(piece.rooms)
        return places

    def add(self, piece: Frame) -> None:
        """Put a piece in its turn. Those of one round come in order, and none before `floor`."""
        insort(self.pending, piece, key=lambda frame: (frame.time, frame.camera or ""))
        self._unsettled += _rows(piece)
        if self._unsettled > 2 * MOST_PENDING:
            self.settle(piece.time)

    def settle(self, latest: float) -> None:
        """Let the memory observe the frames that have waited long enough."""
        # Each gap of a camera that leaves out empty frames stands for many rows.
        longest = 6 * LATE if self.ledger.gaps.cameras else math.inf
        rows = self._unsettled = 0
        for piece in reversed(self._until(latest)):
            rows += _rows(piece)
            age = latest - piece.time
            most = LEAST_PENDING if age > LATE else MOST_PENDING
            if age > longest or (age and rows > most):
                self._observe(self._until(piece.time))
                return

    def frames(self, pieces: Iterable[Frame]) -> Iterator[Frame]:
        return self.ledger.gaps.fill(whole_frames(pieces))

    def retract(self, cut: Cut) -> None:
        """Take back what a half-written line added."""
        if cut.frame and cut.frame in self.pending:
            self.pending.remove(cut.frame)
            self.ledger.recent.get(cut.frame.time, set()).discard(cut.key)

    def tell(self, told: Told) -> None:
        self.told = sorted([*self.told, told], key=lambda entry: entry.time)

    def forget(self, label: str) -> None:
        def without(frame: Frame) -> Frame:
            return replace(frame, detections=[x for x in frame.detections if x.label != label])

        self.settled.forget(label)
        self.pending = [*map(without, self.pending)]
        self.told = [
            x for x in self.told if label not in (x.label, x.label.rstrip("0123456789")[:-1])
        ]
        for cut in [mark.cut for mark in self.ledger.marks if mark.cut]:
            if cut.frame and without(cut.frame) != cut.frame:
                cut.frame, cut.text = without(cut.frame), ""
        if old := self.ledger.released:
            old.cuts = [cut for cut in old.cuts if cut.frame and without(cut.frame) == cut.frame]

    def memory(self) -> Memory:
        """The memory with all that is pending. Its `logs` are a `Ledger` as of then."""
        memory, gaps = self.settled.copy(), deepcopy(self.ledger.gaps)
        memory.replay(gaps.fill(self.pending), self.told)
        memory.logs = msgspec.structs.replace(self.ledger, gaps=gaps)
        return memory

    def refresh(self) -> bool:
        """Load the file again if another run has changed it, and say whether one had."""
        if has_changed := self.version != self._stat():
            self._load()
        return has_changed

    def save(self) -> None:
        """The file has the empty frames too, since the memory knows nothing of logs."""
        assert self.path
        frames, real = [*deepcopy(self.ledger.gaps).fill(self.pending)], {*map(id, self.pending)}
        self.ledger.filled = [n for n, frame in enumerate(frames) if id(frame) not in real]
        contents = replace(
            self.settled.contents(), logs=self.ledger, pending=frames, told=self.told
        )
        storage.write(self.path, contents)
        self.version = self._stat()

    def _until(self, time: float) -> list[Frame]:
        return [piece for piece in self.pending if piece.time <= time]

    def _observe(self, oldest: list[Frame]) -> None:
        del self.pending[: len(oldest)]
        for frame in self.frames(oldest):
            while self.told and self.told[0].time < frame.time:
                self.settled.replay((), [self.told.pop(0)])
            self.settled.observe(frame)

    def _load(self) -> None:
        self.version = self._stat()
        contents = Memory(Bayes(self.settings or Settings())).contents()
        if self.path and self.version:
            contents = storage.read(self.path)
        if self.settings and getattr(contents.rule, "settings", None) != self.settings:
            raise InputError(f"{self.path} was made with other settings; start a new memory file")
        try:
            logs = released.upgraded(contents.logs or {}, contents)
            self.ledger = msgspec.convert(logs, Ledger, str_keys=True)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise InputError(f"{self.path}: damaged ({shortened(ascii(error), 200)})") from None
        self.settled, self.told, filled = Memory.of(contents), contents.told, {*self.ledger.filled}
        self.pending = [x for n, x in enumerate(contents.pending) if n not in filled]
        self.ledger.gaps.time = contents.time

    def _stat(self) -> tuple[int, ...] | None:
        stat = Path(self.path).stat() if self.path and Path(self.path).exists() else None
        return stat and (stat.st_ino, stat.st_mtime_ns, stat.st_size)


def _rows(piece: Frame) -> int:
    return len(piece.detections) or 1
