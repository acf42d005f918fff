"""Which frame a row belongs to, and the times that cannot be taken at their word."""

from rsm.frame import overlap
from rsm.logs.options import Options
from rsm.logs.rows import Row
from rsm.logs.times import LATE, Clock
from rsm.tables import RowError

# Some detectors stamp each box as they write it. Stamps this close are always of one frame, and
# those closer than the frames of a 120 Hz camera are too, unless they show the same thing again.
AT_ONCE, WITHIN_A_FRAME = 0.0009, 0.008
LEAP = 5 * 365 * 86_400  # seconds; no camera rests so long, but a broken clock jumps further
ORDERLY = 0.25  # a log in which more of the steps go back was never in order; a shuffle has half
MOST_SERIES = 10_000


def is_far_back(time: float, first: float, last: float) -> bool:
    """Whether a time is too early to be a late row of a camera that ran from `first` to `last`."""
    return last - time > min(LATE, max(1.0, 0.9 * (last - first)))


def leap(before: float, after: float, clock: Clock) -> str:
    return (
        f"the time leaps from {clock.written(before)} to {clock.written(after)}; give --since "
        "or --until to leave out the wrong one, or --trust-times if both are right"
    )


class Order:
    """One camera's frames, as a log lists them. `doubt` is where its clock may have restarted."""

    def __init__(self, clock: Clock, options: Options, first: float) -> None:
        self.clock, self.options, self.first, self.last = clock, options, first, first
        self.steps, self.back, self.step, self.shift = 0, 0, 1.0, 0.0
        self.doubt: RowError | None = None
        self._jump: RowError | None = None
        self._has_leapt, self._frame = False, list[Row]()
        self._latest: dict[tuple[str, str], float] = {}

    def time_of(self, row: Row) -> float:
        """The time of the row's frame."""
        gap = row.stamp - self.last
        if not 0 <= gap <= WITHIN_A_FRAME or (gap >= AT_ONCE and self._repeats(row)):
            is_back = gap < 0 and is_far_back(row.stamp, self.first, self.last)
            if is_back and self.options.join_restarts:
                self.shift, self.first = self.shift + self.step - gap, row.stamp
            elif abs(gap) > LEAP and not self._has_leapt:
                cause, self._has_leapt = leap(self.last, row.stamp, self.clock), True
                self.doubt = RowError(row.path, row.number, cause)
            elif is_back and not self.doubt:
                self._jump = RowError(row.path, row.number, self._restart(row.stamp))
            self.steps, self.back, self._frame = self.steps + 1, self.back + (gap < 0), []
            self.step = gap if gap > 0 else self.step
        self._frame.append(row)
        self.last, time = row.stamp, round(self._frame[0].stamp + self.shift, 6)
        # A log may be sorted by object or by track, but each of those must then be in order.
        series = row.label or row.place, row.track if len(self._latest) < MOST_SERIES else ""
        if time >= (latest := self._latest.get(series, time)):
            self._latest[series] = time
        elif is_far_back(time, self.first, latest):
            self.doubt = self.doubt or self._jump
        return time

    def check(self) -> None:
        is_orderly = self.back <= max(1, ORDERLY * self.steps)
        if self.doubt and (is_orderly or self._has_leapt) and not self.options.trust_times:
            raise self.doubt

    def forgive(self) -> None:
        """The rows so far are to be taken, whatever their times."""
        self.doubt, self._jump, self._has_leapt = None, None, False

    def _restart(self, time: float) -> str:
        clock = self.clock
        is_local = clock.dated and not (clock.zone or clock.offsets)
        return (
            f"the time goes back from {clock.written(self.last)} to {clock.written(time)}. Give "
            + "--zone if summer time ended, " * (is_local and self.last - time < 3600)
            + "--join-restarts if the clock restarted, or --trust-times to sort the rows. "
            + "If one row is wrong, correct it"
        )

    def _repeats(self, row: Row) -> bool:
        return any(
            (overlap(row.box, x.box) > 0.3) if row.box and x.box else row.place == x.place
            for x in self._frame
            if x.label == row.label
        )
