"""Times as people write them, to seconds and back."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from reprlib import repr as brief
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from rsm.errors import InputError
from rsm.tables import to_number

UNITS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0, "d": 86_400.0}
ORDERS = ("day-first", "month-first")
LATEST = 1e11  # seconds, or the year 5138. Unix times in milliseconds are past it.
UNIX_TIME = 1e8  # plain numbers past this are taken to count from 1970, as dates do
MOST_OFFSETS = 100  # changes of the offset from UTC that are remembered
LATE = 10.0  # seconds by which rows may be out of order as they arrive

LOOKS_DATED = re.compile(r":|\w[-/T ][a-zA-Z\d]+[-/, ]|\..*\.|\dT\d|[a-z]{3}.* \d", re.IGNORECASE)
DAY_AND_MONTH = re.compile(r"(?:[A-Za-z]{3,9},? +)?(\d\d?)([-/. ])(?: ?)(\d\d?)\2 ?\d")
# dateutil takes 08-15-30 and P.M. for zones and 08.15 for a number, and reads UTC+1 as UTC−1.
TIME_OF_DAY = re.compile(r"(?<=\d\d)(?:[T_]|,? )(\d\d?)([-.])(\d\d)(?:\2(\d\d))?(?!\d)")
MISLEADING = re.compile(r"(UTC|GMT)(?=[-+])|(?<=[AP])\.(?=M)")


@dataclass
class Clock:
    """Reads the times of one log. `offsets` then has each offset from UTC, by when it began.

    Parameters
    ----------
    order
        "day-first" or "month-first", for dates that could be either.
    zone
        Of dates that name none: an offset or a name such as "Europe/Berlin". The default is UTC.
    unit, start
        Of plain numbers, by default seconds, and the seconds or the date of their zero.
    """

    order: str | None = None
    zone: str | None = None
    unit: str | None = None
    start: str | None = None

    def __post_init__(self) -> None:
        self._zone, self._kinds = zone_named(self.zone or "UTC"), set[str]()
        self.origin, self.dated, self._previous = 0.0, False, -math.inf
        self.offsets: dict[float, float] = {}
        if self.start is not None:
            clock = Clock(self.order, self.zone)
            try:
                self.origin = clock.seconds(self.start, ".")
            except InputError as error:
                raise InputError(f"--start: {error}") from None
            self.dated, self.offsets = clock.dated, clock.offsets

    def written(self, seconds: float) -> str:
        """A time in the manner of the log."""
        if not self.dated or not 0 <= seconds < LATEST:
            return f"{seconds:.3f}".rstrip("0").removesuffix(".") + " s"
        moment = datetime.fromtimestamp(seconds, self.zone_at(seconds))
        shown = moment if self.zone or self.offsets else moment.replace(tzinfo=None)
        return shown.isoformat(" ", "seconds")

    def zone_at(self, seconds: float) -> tzinfo:
        if self.zone or not self.offsets:
            return zone_named(self.zone or "UTC")
        since = max((time for time in self.offsets if time <= seconds), default=min(self.offsets))
        return timezone(timedelta(seconds=self.offsets[since]))

    def settle_order(self, texts: Iterable[str]) -> None:
        """Take the order of day and month from the first date that shows it, if none was given."""
        for match in filter(None, map(DAY_AND_MONTH.match, () if self.order else texts)):
            if max(int(match[1]), int(match[3])) > 12:
                self.order = ORDERS[int(match[1]) <= 12]
                return

    def is_ambiguous(self, text: str) -> bool:
        """Whether a date's day and month could be either way round."""
        if self.order or not (match := DAY_AND_MONTH.match(text)):
            return False
        return int(match[1]) != int(match[3]) and max(int(match[1]), int(match[3])) <= 12

    def seconds(self, text: str, decimal: str | None = None) -> float:
        """A number of `unit`s, or a date and time as seconds since 1970."""
        if not LOOKS_DATED.search(text):
            if not text:
                raise InputError("the time is missing")
            seconds = to_number(text, decimal, "the time") * UNITS[self.unit or "s"]
            if abs(seconds) > LATEST:
                raise InputError(f"the time {text:.30} is too large; give --unit ms, us or ns")
            self._note("number", text)
            return self.origin + seconds
        if self.start is not None:
            raise InputError(f"the time {text!r:.40} is a date, and --start is for plain numbers")
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            moment = self._parsed(text)
        offset = moment.utcoffset()
        self._note("local" if offset is None else "shifted" if offset else "UTC", text)
        if offset is None:  # when summer time ends an hour comes twice, and the order says which
            first, second = (moment.replace(tzinfo=self._zone, fold=n).timestamp() for n in (0, 1))
            seconds = max(first, second) if first < self._previous - LATE else first
        else:
            seconds = moment.timestamp()
            if offset.total_seconds() != next(reversed(self.offsets.values()), None):
                latest = list(self.offsets.items())[1 - MOST_OFFSETS :]
                self.offsets = dict(latest) | {seconds: offset.total_seconds()}
        self.dated, self._previous = True, seconds
        return seconds

    def _note(self, kind: str, text: str) -> None:
        if kind not in self._kinds:
            if self._kinds and "number" in (kind, *self._kinds):
                raise InputError(f"the time {text!r:.40} mixes dates with plain numbers")
            if {kind, *self._kinds} >= {"local", "shifted"} and not self.zone:
                raise InputError(f"at {text!r:.40}, only some times name a zone; give --zone")
            self._kinds.add(kind)

    def _parsed(self, text: str) -> datetime:
        from dateutil import parser

        fields = [*map(int, match.group(1, 3))] if (match := DAY_AND_MONTH.match(text)) else []
        if self.is_ambiguous(text):
            raise InputError(
                f"the date {text!r:.40} could be day-first or month-first; "
                "give --dates day-first or --dates month-first"
            )
        day_first = bool(fields) and self.order != "month-first"
        spelt = TIME_OF_DAY.sub(lambda m: f" {m[1]}:{m[3]}:{m[4] or '00'}", text[:100].upper())
        spelt = MISLEADING.sub("", spelt)
        try:
            # dateutil fills in what a date lacks, which two different defaults bring to light.
            moment, other = (
                parser.parse(spelt, default=default, dayfirst=day_first, tzinfos=_offset_only)
                for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
            )
            if moment != other or (fields and self.order and moment.month != fields[day_first]):
                raise ValueError(text)
            moment.utcoffset()
        except (ValueError, ArithmeticError):
            hint = f", read {self.order}" if fields and self.order else ""
            cause = f"is neither seconds nor a date like 2025-03-31 08:15:00{hint}"
            raise InputError(f"the time {brief(text)} {cause}") from None
        return moment


def _offset_only(name: str | None, offset: int | None) -> int | None:
    """A zone's letters are not trusted: CST, say, is a zone in America and another in China."""
    if name and offset is None:
        raise ValueError(name)
    return offset


def zone_named(name: str) -> tzinfo:
    try:
        if match := re.fullmatch(r"(?:z|utc|gmt)?(?:([-+])(\d\d?):?(\d\d)?)?", name.lower()):
            offset = timedelta(hours=int(match[2] or 0), minutes=int(match[3] or 0))
            return timezone(-offset if match[1] == "-" else offset) if offset else UTC
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"unknown zone {brief(name)}; write +01:00 or Europe/Berlin") from None
