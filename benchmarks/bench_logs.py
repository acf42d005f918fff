"""`rsm track` on a million rows, four live cameras, a simulated week, and 200 kills.

`python benchmarks/bench_logs.py kills` runs one part: `million`, `live`, `week` or `kills`.
A number after it is the size: rows, seconds, rounds a day, or kills.
"""

import json
import multiprocessing
import sys
import tempfile
import threading
import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import psutil
from reporting import cpu_seconds, finish, peak_megabytes, report
from tqdm import tqdm

from rsm import Memory
from rsm.logs import track
from rsm.logs.feed import Log
from rsm.logs.following import Follower
from rsm.logs.regions import regions_of

HEADER = "time,camera,label,score,x1,y1,x2,y2\n"
CAMERAS, BOXES, FPS, DAY = "abcd", 10, 10, 86_400
REGIONS = {
    camera: regions_of(
        (f"{camera}{n}", None, [[[200 * n, 0], [200 * n + 199, 999]]]) for n in range(3)
    )
    for camera in CAMERAS
}
FLAGS = {"regions": REGIONS, "all_in_view": True}


def rows(times: Iterable[float], rng: np.random.Generator, moves_every: float = 600) -> str:
    """Each camera has ten things in view, which jitter, and now and then change place."""
    lines = []
    for now in times:
        for camera in CAMERAS:
            for n, (dx, dy, score) in enumerate(rng.random((BOXES, 3)).tolist()):
                place = (n + int(now / moves_every + n / BOXES)) % 3
                x, y = 200 * place + 80 + 3 * dx, 90 * n + 3 * dy
                box = f"{x:.1f},{y:.1f},{x + 40:.1f},{y + 40:.1f}"
                lines.append(f"{now:.1f},{camera},{camera} thing {n},{0.6 + score / 3:.3f},{box}\n")
    return "".join(lines)


def append(log: Path, text: str) -> None:
    with log.open("a") as file:
        file.write(text)


def million(log: Path, home: Path, count: int = 1_000_000) -> None:
    rng, times = np.random.default_rng(0), np.arange(count // (len(CAMERAS) * BOXES)) / FPS
    for part in np.array_split(times, 1 + count // 10_000):
        append(log, rows(part, rng))
    seconds = cpu_seconds(lambda: track(log, home, **FLAGS))
    report(f"{count:,} rows of boxes, CPU time", seconds, "s", 90 * count / 1e6)
    report("peak memory", peak_megabytes(), "MB", 300)


def live(log: Path, home: Path, seconds: int = 120) -> None:
    """The clock is simulated: rows arrive for as long as a round and its pause have taken."""
    rng, follower = np.random.default_rng(0), Follower(Log(log, home, **FLAGS), lambda _: None)
    now, written, lags, busy = 1.0, 0, [], 0.0
    while now < seconds:
        oldest, due = written / FPS, int(now * FPS)
        append(log, rows(np.arange(written, due) / FPS, rng, moves_every=30))
        spent = cpu_seconds(follower.round)
        lags.append(now + spent - oldest)
        now, written, busy = now + spent + follower.pause, due, busy + spent
    third = len(lags) // 3
    middle, last = np.median(lags[third:-third]), np.median(lags[-third:])
    report("4 cameras, 10 frames a second, 10 boxes: share of one core", busy / now, "", 0.25)
    report("lag of a round's oldest row, in the middle third", middle, "s")
    report("and in the last third", last, "s", round(1.25 * middle, 2))


def week(log: Path, home: Path, rounds: int = 48) -> None:
    """Each camera gives ten frames a round, and each thing moves four times a day."""
    rng, follower = np.random.default_rng(0), Follower(Log(log, home, **FLAGS), lambda _: None)
    sizes = []
    for day in range(7):
        for times in np.split(DAY * (day + np.arange(10 * rounds) / (10 * rounds)), rounds):
            append(log, rows(times, rng, moves_every=DAY / 4))
            follower.round()
        sizes.append((psutil.Process().memory_info().rss / 1e6, home.stat().st_size / 1e3))
    (resident, file), stays = sizes[1], 5 * 4 * len(CAMERAS) * BOXES
    report("resident memory after day 2", resident, "MB")
    report("resident memory after day 7", sizes[6][0], "MB", round(1.1 * resident))
    report("the memory file after day 2", file, "KB")
    report("its growth by day 7, for each new stay", 1e3 * (sizes[6][1] - file) / stays, "B", 120)


def beliefs(home: Path) -> object:
    memory = Memory.load(home)
    return memory.time, {x: (memory.instances(x), memory.history(x)) for x in memory.labels()}


def follow_while_writing(log: Path, home: Path, text: str) -> None:
    """As busy as a follower can be: there are new bytes for each round, and no pause."""
    follower = Follower(Log(log, home), lambda _: None)
    for start in range(0, len(text), step := len(text) // 5 + 1):
        append(log, text[start : start + step])
        follower.round()


def kills(log: Path, home: Path, count: int = 200) -> None:
    rng, processes = np.random.default_rng(0), multiprocessing.get_context("fork")
    entries = (
        {"time": t, "place": "ab"[(t // 50 + n) % 2], "object": f"thing {n}", "score": 0.9}
        for t in range(150)
        for n in range(10)
    )
    text = "".join(json.dumps(entry) + "\n" for entry in entries)

    def run(kill_after: float | None) -> float:
        home.unlink(missing_ok=True)
        log.write_text("")
        child = processes.Process(target=follow_while_writing, args=(log, home, text))
        child.start()
        while child.is_alive() and not home.exists():  # until then there is nothing to lose
            time.sleep(0.001)
        start = time.monotonic()
        child.join(kill_after)
        child.kill()
        child.join()
        return time.monotonic() - start if child.exitcode == 0 else 0.0

    length, unbroken, killed, wrong = run(None), beliefs(home), 0, 0
    while killed < count:
        if took := run(rng.uniform(0, length)):
            length = took
            continue
        killed += 1
        log.write_text(text)
        track(log, home)  # which raises if the file does not open
        wrong += beliefs(home) != unbroken or any(home.parent.glob(".*.tmp"))
    report(f"of {count} kills, after which a second feed gave other beliefs", wrong, "", 0)


PARTS = {part.__name__: part for part in (million, live, week, kills)}

if __name__ == "__main__":
    tqdm.monitor_interval = 0
    tqdm.set_lock(threading.RLock())  # its own is shared with forks, and a killed one may hold it
    for name in sys.argv[1:2] or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            log, home = Path(folder, "log.csv"), Path(folder, "home.json")
            log.write_text(HEADER)
            PARTS[name](log, home, *map(int, sys.argv[2:3]))
    finish()
