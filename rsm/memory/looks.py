"""When each place was looked at.

A frame only adds to these logs. An object that it did not report is not touched: its misses are
read off the logs when it is next seen or asked about. So a frame costs nothing for the objects
that it leaves out, however many there are.
"""

from typing import NamedTuple

from rsm.memory.settings import Amount, Count

MOST_SPANS = 32  # older looks are forgotten, which only loses evidence of absence
EQUAL = 1.1  # gaps within this factor are one
STEADY = 4  # after this many equal gaps, a span absorbs gaps that merely resemble its own
CHUNK = 4  # a long span is replayed in chunks of a quarter of the looks before them


class Span(NamedTuple):
    """`count` looks, `gap` seconds apart and up to `end`. The first also follows a `gap`.

    `still` says that each came from the viewpoint of the look before it.
    """

    end: float
    count: Count  # type: ignore[assignment]
    gap: Amount
    still: bool
    viewpoint: str | None


class Miss(NamedTuple):
    """`count` looks at a place that did not report the object, `gap` apart and up to `time`."""

    time: float
    place: str
    count: int  # type: ignore[assignment]
    gap: float
    stuck: bool  # from the viewpoint of the look before, which is not known to show the object


NEVER = 1e9  # the gap before a place's first look


def log_look(spans: list[Span], time: float, viewpoint: str | None) -> None:
    """Add a look, run-length encoded: a steady camera needs one span for any length of time."""
    if not spans:
        spans.append(Span(time, 1, NEVER, False, viewpoint))
        return
    end, count, usual, was_still, before = spans[-1]
    gap, still = time - end, viewpoint is not None and viewpoint == before
    slack = 2.0 if count >= STEADY else EQUAL
    if still == was_still and usual / slack <= gap <= usual * slack:
        spans[-1] = Span(time, count + 1, usual + (gap - usual) / (count + 1), still, viewpoint)
    else:
        spans.append(Span(time, 1, gap, still, viewpoint))
        del spans[:-MOST_SPANS]


def misses_since(spans: list[Span], place: str, since: float, seen_from: str | None) -> list[Miss]:
    """The looks at a place after the last reading of an object, oldest first."""
    first = len(spans)
    while first and spans[first - 1].end > since:
        first -= 1
    misses = []
    for end, count, gap, still, viewpoint in spans[first:]:
        stuck, done = still and viewpoint != seen_from, 0
        if count == 1:
            misses.append(Miss(end, place, 1, gap, stuck))
            continue
        if gap:
            count = min(count, max(1, round((end - since) / gap)))
        while done < count:
            chunk = min(count - done, max(1, done // CHUNK))
            done += chunk
            misses.append(Miss(max(since, end - (count - done) * gap), place, chunk, gap, stuck))
    return misses
