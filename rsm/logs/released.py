"""Going on from a memory file of version 1 or 2, which had a fingerprint of each recent row."""

import math
import struct
from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from hashlib import blake2b
from typing import Any

import numpy as np

from rsm.frame import canonical
from rsm.logs.columns import Reader
from rsm.logs.ledger import Cut, Released
from rsm.logs.rows import Row
from rsm.logs.source import Source
from rsm.memory.storage import Contents

MASK = 2**64 - 1


def upgraded(logs: dict[str, Any], contents: Contents) -> dict[str, Any]:
    """The `logs` of a file as today's ledger, if they are an older one."""
    if not (old := logs.get("ledger")):
        return {} if "ledger" in logs else logs
    cameras, zone = old.get("cameras", {}), old["zone"]
    spans = {name: (x["first"], x.get("last", x["first"])) for name, x in cameras.items()}
    for frame in contents.pending:
        first, last = spans.get(frame.camera or "", (frame.time, frame.time))
        spans[frame.camera or ""] = first, max(last, frame.time)
    paces = {
        name: {"steps": x.get("gaps", [])} | {k: x[k] for k in ("last", "view", "filled") if k in x}
        for name, x in cameras.items()
        if x.get("sparse")
    }
    times = [contents.time or 0.0, *(frame.time for frame in contents.pending)]
    kept = {"prints": old["fingerprints"], "horizon": old["horizon"], "last": max(times)}
    kept |= {"shifts": old.get("shifts", []), "cuts": old.get("unfinished", [])}
    kept["spans"] = spans if cameras and old["inherited"] is None else {}  # version 1 had none
    return {
        "spans": spans,
        "gaps": {"cameras": paces},
        "released": kept if old["fingerprints"] else None,
        "dated": old["dated"],
        "offsets": {} if zone is None else {"0": zone},
    }


def outdated(old: Released, reader: Reader) -> Iterator[Cut]:
    """The half-written lines that the old memory took, and of which a log now has more."""
    for cut in old.cuts if reader.file else ():
        with reader.lines() as lines:
            if any(x.startswith(cut.text) and x.strip() != cut.text.strip() for x in lines):
                yield cut


def adopt(old: Released, source: Source) -> None:
    """If the old memory took this log, tell its source which rows it took."""
    prints = set(np.frombuffer(old.prints, "<u8", len(old.prints) // 8).tolist())
    spans = {canonical(camera): span for camera, span in old.spans.items()}
    horizon = -math.inf if old.horizon is None else old.horizon

    def test(shift: float, trusted: set[str]) -> Callable[[Row], bool]:
        equals = Counter[int]()

        def was_taken(row: Row) -> bool:
            time, camera = row.time, canonical(row.camera)
            if not horizon - 0.1 <= time <= old.last + 0.1:
                first, last = spans.get(camera, (-math.inf, horizon))
                return camera in trusted and first - 0.1 <= time <= min(last + 0.1, horizon)
            # A box just outside a region had no place then.
            stamp = row.stamp + shift if abs(time - row.stamp - shift) < 0.1 else time
            for key in {_fingerprint(row, stamp, place) for place in (row.place, "")}:
                equals[key] += 1
                if _mixed(key + equals[key] - 1) in prints:
                    return True
            return camera in trusted and time < horizon

        return was_taken

    for shift in (*reversed(old.shifts), 0.0):
        was_taken, trusted, times = test(shift, set()), set(), dict[str, set[float]]()
        for row in source.rows(shift):
            camera = canonical(row.camera)
            if was_taken(row):
                trusted.add(camera)
            ends = times.setdefault(camera, set())
            ends.update(end for end in spans.get(camera, ()) if abs(end - row.time) < 0.01)
        # A camera that fell silent before the oldest fingerprint is known by its span.
        trusted |= {x for x, ends in times.items() if len(ends) == 2 and max(ends) < horizon}
        if trusted:
            source.progress.offset, source.progress.was_released = shift, test(shift, trusted)
            return


def _fingerprint(row: Row, time: float, place: str) -> int:
    x, y = row.point or (math.pi, math.pi)
    key = 0
    for part in (time, row.viewpoint or row.camera, place, row.label, row.score, x, y):
        key = _mixed(key ^ _bits(part))
    return key


@lru_cache(maxsize=1024)
def _bits(part: str | float) -> int:
    if isinstance(part, str):
        return int.from_bytes(blake2b(canonical(part).encode(), digest_size=8).digest(), "little")
    return int.from_bytes(struct.pack("<d", round(part * 1e6) / 1e6 + 0.0), "little")


def _mixed(x: int) -> int:
    """SplitMix64's finaliser (Steele, Lea and Flood, 2014)."""
    x = ((x := x & MASK) ^ x >> 30) * 0xBF58476D1CE4E5B9 & MASK
    x = (x ^ x >> 27) * 0x94D049BB133111EB & MASK
    return x ^ x >> 31
