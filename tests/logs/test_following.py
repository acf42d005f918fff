"""`rsm track --follow`."""

import json
import signal
import subprocess
import sys
import time
from itertools import pairwise

import pytest

from rsm import InputError, Memory
from rsm.logs import Options, track
from rsm.logs.feed import Log
from rsm.logs.following import Follower

HEADER = "time,place,object,score\n"


def frames(times, place):
    """A book stays on the shelf, and a mug is at a place or nowhere."""
    return "".join(
        f"{t},shelf,book,0.{85 + t % 7}\n"
        + "".join(f"{t},{x},{'mug,0.9' if x == place else ','}\n" for x in ("table", "counter"))
        for t in times
    )


STORY = HEADER + frames(range(30), "table") + frames(range(30, 60), "counter")
STORY += frames(range(60, 200), None)


@pytest.fixture
def live(write, home, monkeypatch):
    """Starts a follower. Calling that appends text to its log, and gives the events of a round."""
    monkeypatch.setattr("rsm.logs.buffer.LEAST_PENDING", 10)

    def start(name="log.csv", **options):
        def append(text, last=False):
            with append.log.open("ab") as file:
                file.write(text if isinstance(text, bytes) else text.encode())
            events = [*follower.round(last), *([] if last else follower.round())]
            return [(event.kind, event.label, event.place) for event in events]

        append.log, append.warnings = write(name, ""), []
        follower = Follower(
            Log(append.log, home, options=Options(**options)), append.warnings.append
        )
        followers.append(follower)
        return append

    followers = []
    yield start
    for follower in followers:
        follower.close()


@pytest.fixture
def unbroken(write, tmp_path, beliefs):
    def of(text, **options):
        track(write("whole.csv", text), tmp_path / "whole.json", options=Options(**options))
        return beliefs(tmp_path / "whole.json")

    return of


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_log_that_grows_in_odd_pieces(live, home, beliefs, unbroken, encoding):
    story = STORY + "200,shelf,café,1\n"
    append, content = live(), story.encode(encoding)
    cuts = [0, 1, 9, 30, *range(61, len(content), 997), len(content) - 4, len(content)]
    events = [x for a, b in pairwise(cuts) for x in append(content[a:b])]
    mug = [(kind, place) for kind, label, place in events if label == "mug"]
    assert mug[0] == ("appeared", "table") and mug[-2:] == [("moved", "counter"), ("gone", None)]
    assert beliefs(home) == unbroken(story) and not append.warnings


def test_equal_rows_in_two_rounds_are_two_objects(live, home, beliefs, unbroken):
    append, row = live(), "0,table,mug,1\n"
    append(HEADER + row), append(row)
    assert beliefs(home) == unbroken(HEADER + 2 * row)


def test_a_bad_row_is_named_and_kept(live, home, beliefs, unbroken, fed):
    append, bad = live(), ["20,table,mug,high", '20,"table,mug,1']
    append(HEADER + frames(range(20), "table"))
    append("".join(f"{line}\n" for line in bad) + frames(range(20, 40), "table"))
    assert "row 62: the score" in append.warnings[0] and "row 63: a quot" in append.warnings[1]
    kept = home.with_name("home.json.unread.jsonl").read_text().splitlines()
    assert [json.loads(line)["text"] for line in kept] == bad
    assert beliefs(home) == unbroken(HEADER + frames(range(40), "table"))
    again = Follower(Log(append.log, home), pytest.fail)
    assert not again.round(last=True) and not again.log.summary.added
    again.close()


def test_a_row_that_comes_too_late_is_kept(live, home):
    append = live()
    append("time,camera,place,object\n" + "".join(f"{t},a,table,mug\n" for t in range(99)))
    append("3,b,porch,parcel\n")
    assert "row 101: this row is new" in append.warnings[-1]
    assert "parcel" in home.with_name("home.json.unread.jsonl").read_text()


def test_a_log_that_is_written_again_in_parts_is_known(live, home, beliefs, unbroken, monkeypatch):
    monkeypatch.setattr("rsm.logs.intake.RECENT", 20)
    live()(STORY)
    (log := home.with_name("again.csv")).touch()
    follower = Follower(Log(log, home), pytest.fail)
    longer = STORY + frames(range(200, 220), "table")
    for end in range(0, len(longer) + 2000, 2000):
        log.write_text(longer[:end])
        follower.round()
    follower.close()
    assert beliefs(home) == unbroken(longer)


def test_a_log_that_cannot_be_read_stops_at_once(live, home):
    with pytest.raises(InputError, match="--places"):
        live()("time,label,x,y\n0,mug,1,2\n")
    with pytest.raises(InputError, match="grows by lines"):
        live("a.json")('[\n  {"label": "mug",\n')
    assert not home.exists()


@pytest.mark.parametrize("join", [False, True])
def test_a_clock_that_restarts(live, home, beliefs, unbroken, join):
    append, first = live(join_restarts=join), HEADER + frames(range(40), "table")
    append(first)
    if not join:
        with pytest.raises(InputError, match="clock restarted"):
            for t in range(9):
                append(frames([t], "counter"))
        assert beliefs(home) == unbroken(first)
    else:
        for t in range(9):
            append(frames([t], "counter"))
        assert beliefs(home) == unbroken(first + frames(range(9), "counter"), join_restarts=True)


@pytest.mark.parametrize("rotate", [lambda log: log.unlink(), lambda log: log.write_text("")])
def test_a_log_that_is_rotated(live, home, beliefs, unbroken, rotate):
    append, parts = live(), [frames(range(10), "table"), frames(range(10, 40), "counter")]
    append(HEADER + parts[0])
    rotate(append.log)
    append(HEADER + parts[1])
    assert beliefs(home) == unbroken(HEADER + "".join(parts))


def test_a_last_line_with_no_end_counts_when_it_stops(live, home, beliefs, unbroken):
    cut = len(HEADER + frames(range(9), "table")) + len("9,shelf,bo")
    live()(STORY[:cut], last=True)
    assert Memory.load(home).time == 9
    live()(STORY)
    assert beliefs(home) == unbroken(STORY)


def test_a_correction_meanwhile_is_kept(live, home, rsm_cli, asked):
    append = live()
    append(HEADER + frames(range(20), "table"))
    assert rsm_cli("tell", "keys", "drawer", "--memory", home).status == 0
    assert append(frames(range(20, 25), "table")) == [("appeared", "keys", "drawer")]
    assert asked("keys")["place"] == "drawer" and Memory.load(home).time == 24


def test_a_thing_goes_while_a_log_with_gaps_is_silent(live, monkeypatch):
    append, now = live(gaps_are_empty=True), time.monotonic
    append(HEADER + "".join(f"{t},table,mug,0.9\n" for t in range(30)))
    monkeypatch.setattr("rsm.logs.following.time.monotonic", lambda: now() + 600)
    assert append("") == [("gone", "mug", None)]


def test_two_logs_whose_rows_come_in_turns(write, home, beliefs, tmp_path):
    logs = [write(f"{name}.csv", HEADER) for name in "ab"]
    follower = Follower(Log(logs, home), pytest.fail)
    for start in range(0, 40, 5):
        for log, place in zip(logs, ("table", None), strict=True):
            with log.open("a") as file:
                file.write(frames(range(start, start + 5), place))
            list(follower.round())
    follower.close()
    track(logs, tmp_path / "whole.json")
    assert beliefs(home) == beliefs(tmp_path / "whole.json")


def test_two_followers_and_corrections_lose_no_row(write, home, rsm_cli):
    logs = [write(f"{name}.csv", "time,camera,place,object\n") for name in "ab"]
    followers = [Follower(Log(log, home), lambda _: None) for log in logs]
    for start in range(0, 12, 3):
        for log, follower in zip(logs, followers, strict=True):
            with log.open("a") as file:
                file.writelines(f"{start + n},{log.stem},table,mug\n" for n in range(3))
            follower.round()
            assert rsm_cli("tell", "keys", "sofa", "--at", "+1h", "--memory", home).status == 0
    for follower in followers:
        follower.close()
    assert [(x.log.summary.added, x.aside) for x in followers] == [(12, 0), (12, 0)]
    assert track(logs, home).skipped == 24 and Memory.load(home).time == 11


def started(*arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-m", "rsm", "track", "--follow", "--json", *arguments]
    return subprocess.Popen(command, text=True, **pipes)


def test_a_pipe_is_followed_and_can_be_asked_meanwhile(home, asked, beliefs, unbroken):
    with started("-", "--memory", home) as run:
        cut = len(HEADER + frames(range(20), "table"))
        print(STORY[:cut], end="", file=run.stdin, flush=True)
        assert json.loads(run.stdout.readline())["event"] == "appeared"
        assert asked("book")["place"] == "shelf"
        out, _ = run.communicate(STORY[cut:])
    last = json.loads(out.splitlines()[-1])
    assert run.returncode == 0 and (last["event"], last["from"]) == ("gone", "counter")
    assert beliefs(home) == unbroken(STORY)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_after_a_kill_the_log_is_fed_again(write, home, fed, beliefs, unbroken, how):
    log = write("log.csv", STORY[:1000])
    with started(log, "--memory", home) as run:
        run.stdout.readline()
        run.send_signal(how)
        assert run.wait() == (0 if how == signal.SIGTERM else -how)
    fed(write("log.csv", STORY))
    assert beliefs(home) == unbroken(STORY)
