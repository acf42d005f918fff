"""What the rows of some logs were, what became of them, and what is suspect."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from rsm.errors import counted, shortened
from rsm.logs.placing import Placer
from rsm.logs.rows import Row
from rsm.logs.source import Source


class Summary:
    """Of all the `rows`, in so many `frames`, some were `added`, in so many `new_frames`.

    `outside` counts the labels in no region, and `cameras` the kinds of frame that each has had.
    """

    def __init__(self) -> None:
        self.rows = self.frames = self.added = self.new_frames = 0
        self.span = math.inf, -math.inf
        self.labels, self.outside = Counter[str](), Counter[str]()
        self.cameras: dict[str, Counter[str]] = defaultdict(Counter)

    def note(self, rows: Sequence[Row], new: int) -> None:
        """Count the rows of one frame, of which so many were `new`."""
        first, kinds = rows[0], self.cameras[rows[0].camera]
        self.rows, self.frames = self.rows + len(rows), self.frames + 1
        self.added, self.new_frames = self.added + new, self.new_frames + bool(new)
        self.span = min(self.span[0], first.time), max(self.span[1], first.time)
        self.labels.update(labels := [row.label for row in rows if row.label])
        self.outside.update([row.label for row in rows if row.label and not row.place])
        kinds["frames"] += 1
        kinds["looks"] += len(labels) < len(rows)
        kinds["named"] += any(row.place and not row.label for row in rows)
        kinds["regions"] += first.regions is not None
        kinds["moving"] += first.pose is not None

    def doubts(
        self, placer: Placer, sources: Collection[Source], least: int
    ) -> Iterator[tuple[str, str]]:
        """Each warning, after a key that stays the same as more rows come."""
        if not least and not any(x.progress.count or x.progress.cut for x in sources):
            yield "empty", "the log is empty"
        if left_out := sum(source.left_out for source in sources):
            yield "left out", f"--since and --until left out {counted(left_out, 'row')}"
        for place, room in placer.rooms.items():
            if place.endswith(f"({room.lower()})") and place not in placer.known:
                yield place, f"a place is in two rooms, so the second is called {place!r:.80}"
        if count := self.outside.total():
            labels = shortened(", ".join(label for label, _ in self.outside.most_common(3)))
            remedy = "check --size, --boxes and --anchor; " * (2 * count > self.labels.total())
            remedy += "--draw FILE shows them"
            rows = counted(count, "row")
            yield "outside", f"{rows} in no polygon went unused ({labels}): {remedy}"
        for name, regions in placer.given.items():
            if name and name not in placer.used and not least:
                yield f"no {name}", f"--places names {shortened(name)}, but no row is from there"
            if names := shortened(", ".join(regions.skipped)):
                yield names, f"shapes with no area are not places, and were skipped: {names}"
        for camera, kinds in self.cameras.items():
            if kinds["frames"] >= least and (lack := _lack(kinds, placer)):
                whose = f"the log of {shortened(camera)}" if camera else "this log"
                warning = f"{whose} {lack[0]}, feed it to a new memory file with {lack[1]}"
                yield warning, warning


def _lack(kinds: Counter[str], placer: Placer) -> tuple[str, str] | None:
    """Why a camera's log cannot show what has gone, and the flags that would mend that."""
    if placer.options.gaps_are_empty or placer.options.fov or kinds["named"]:
        return None
    if kinds["moving"] and kinds["regions"]:
        return "is of a camera that moves. To tell what it had in view", "--fov and --range"
    if placer.all_in_view and kinds["regions"]:
        flaw = "has no empty frames, so the last object to go is not missed. If it leaves them out"
        return None if kinds["looks"] else (flaw, "--gaps-are-empty")
    flaw = (
        "never says what was in view, so a place that has emptied goes unnoticed. Add a row with a "
        "place and no object for each place looked at, or if the camera is fixed"
    )
    flag = "--all-in-view" if kinds["regions"] else "--gaps-are-empty"
    return None if kinds["looks"] == kinds["frames"] else (flaw, flag)
