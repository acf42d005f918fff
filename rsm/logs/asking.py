"""The times of a question to a memory file, in the manner of the logs that it was fed."""

import re
from datetime import UTC, datetime, tzinfo
from pathlib import Path

from rsm.errors import InputError, shortened
from rsm.files import FilePath
from rsm.logs.buffer import Buffer
from rsm.logs.ledger import Ledger
from rsm.logs.times import LATEST, UNITS, UNIX_TIME, Clock
from rsm.memory import Memory


def load(path: FilePath) -> Memory:
    """`Memory.load`, for the functions here."""
    Path(path).stat()
    return Buffer(path).memory()


def catch_up(memory: Memory, time: float) -> None:
    """Observe the empty frames that the logs have left out by then."""
    for frame in memory.logs.gaps.due(time):
        memory.observe(frame)


def when(memory: Memory, time: float) -> str:
    return memory.logs.clock().written(time)


def zone_of(memory: Memory) -> tzinfo | None:
    return memory.logs.clock().zone_at(memory.time or 0.0) if memory.logs.dated else None


def duration(seconds: float) -> str:
    """A length of time in its largest unit that has two of them."""
    unit = next((u for u in ("d", "h", "min") if seconds >= 2 * UNITS[u]), "s")
    return f"{seconds / UNITS[unit]:.0f} {unit}"


def time_of(memory: Memory, text: str | None) -> float:
    """What `--at` names: seconds, a date, "now", or a step from the last frame such as +2h."""
    last, text = memory.time or 0.0, (text or "+0s").strip()
    if step := re.fullmatch(r"([-+]\d+\.?\d*) ?(s|m|min|h|d)", text):
        time, is_date = last + float(step[1]) * UNITS.get(step[2], 60), False
    else:
        time, is_date = _moment(text, memory.logs)
    if is_date and not memory.logs.dated and last < UNIX_TIME:
        raise InputError(
            f"--at {shortened(text)}: this memory counts seconds, and its last frame is at "
            f"{when(memory, last)}; give seconds, or a step such as +10min"
        )
    if abs(time) > LATEST:
        raise InputError(f"--at {shortened(text)} is too far away")
    return time


def _moment(text: str, ledger: Ledger) -> tuple[float, bool]:
    if text.lower() == "now":
        # Dates without a zone were read as UTC, so this machine's wall clock is too.
        is_local = ledger.dated and not (ledger.zone or ledger.offsets)
        return datetime.now().replace(tzinfo=UTC if is_local else None).timestamp(), True
    clock = Clock(zone=ledger.zone)
    try:
        time = clock.seconds(text, ".")
    except InputError as error:
        cause = str(error).partition(";")[0]
        raise InputError(f"--at: {cause}; write it in the form 2025-03-31T08:15") from None
    if clock.dated and not (clock.zone or clock.offsets):  # at the offset that the logs had then
        local = datetime.fromtimestamp(time, UTC)
        for _ in range(2):
            time = local.replace(tzinfo=ledger.clock().zone_at(time)).timestamp()
    return time, clock.dated
