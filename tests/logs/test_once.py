"""Whatever is done to a memory file, each row is taken once, or counted as outside, or refused."""

import json
from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rsm import InputError
from rsm.logs import Options, track
from rsm.logs.buffer import Buffer
from rsm.logs.feed import Log
from rsm.logs.following import Follower
from rsm.logs.regions import regions_of
from rsm.memory.belief import Told

REGIONS = regions_of([("table", None, [[[0, 0], [50, 50]]])])
# A camera, and the times of its log: the next part, an overlap, a restart, and another camera.
LOGS = [("a", range(0, 40)), ("a", range(40, 60)), ("a", range(35, 50)), ("a", range(0, 45))]
LOGS += [("b", range(30, 70))]
RESTART = 3


def rows_of(index):
    """A row's score tells it from all others, but for twins. An x of 99 is in no region."""
    camera, times = LOGS[index]
    for t in times:
        score = (100 + t + 100 * (index >= RESTART) * index) / 1000
        x = 99 if t % 11 == 5 else 10
        yield from [(t, camera, score, x, 10, "café")] * (2 if t % 7 == 3 else 1)


def lines_of(index):
    keys = "time", "camera", "score", "x", "y", "object"
    if index == 1:
        return ["", *(json.dumps(dict(zip(keys, row, strict=True))) + "\n" for row in rows_of(1))]
    return [",".join(map(str, row)) + "\n" for row in [keys, *rows_of(index)]]


FEED = st.tuples(
    st.sampled_from(["track", "join", "follow"]),
    st.integers(0, len(LOGS) - 1),
    st.none() | st.integers(0, 9999),
)
TELL = st.tuples(st.just("tell"), st.sampled_from([0, 5, 3600]), st.none())


@settings(max_examples=80)
@given(st.lists(FEED | FEED | FEED | TELL, min_size=2, max_size=7))
def test_each_row_is_taken_exactly_once(tmp_path_factory, commands):
    home = tmp_path_factory.mktemp("once") / "home.json"
    observed, given_so_far, cut_logs, frames = [], Counter(), set(), Buffer.frames
    fed = set()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("rsm.logs.buffer.LEAST_PENDING", 5)
        patch.setattr("rsm.logs.intake.RECENT", 25)
        patch.setattr(Buffer, "frames", lambda *x: [observed.append(f) or f for f in frames(*x)])
        for verb, index, end in commands:
            if verb == "tell":
                buffer = Buffer(home)
                buffer.tell(Told((buffer.last or 0) + index, "keys", "sofa"))
                buffer.save()
                continue
            if verb == "join" and index not in {RESTART, *fed}:  # that would be a lie
                verb = "track"
            whole = "".join(lines_of(index)).encode()
            end = None if verb == "follow" else end  # a followed log does not shrink
            content = whole if end is None else whole[: end % len(whole)]
            (log := home.with_name("log")).write_bytes(content)
            before, count = home.exists() and home.read_bytes(), len(observed)
            if (summary := _fed(verb, log, home)) is None:
                assert before == (home.exists() and home.read_bytes())
                del observed[count:]
                continue
            rows = [*rows_of(index)][: max(0, content.count(b"\n") - (index != 1))]
            given_so_far |= Counter((score, "café") for _, _, score, x, *_ in rows if x != 99)
            fed |= {index} if len(rows) > 1 and summary.added > 1 and end is None else set()
            cut_logs |= {index} if end is not None else set()
            outside = sum(row[3] == 99 for row in rows)
            assert outside <= summary.outside.total() <= outside + 1
            pieces = [*observed, *Buffer(home).pending]
            taken = Counter((x.score, x.label) for piece in pieces for x in piece.detections)
            assert not given_so_far - taken
            # Only a line with no end, at most one for each log, may be there as well.
            assert (taken - given_so_far).total() <= len(cut_logs)
            if end is None and cut_logs <= {index}:
                assert taken == given_so_far
                cut_logs.clear()


def _fed(verb, log, home):
    reading = {"regions": REGIONS, "options": Options(join_restarts=verb == "join")}
    with suppress(InputError):
        if verb != "follow":
            return track(log, home, **reading).log.summary
        follower = Follower(Log(log, home, **reading), lambda _: None)
        try:
            follower.round(last=True)
        finally:
            follower.close()
        return follower.log.summary
    return None
