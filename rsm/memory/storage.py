"""The memory file. `book/manual/formats.md` describes it."""

import codecs
import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from rsm.errors import InputError, printable, shortened
from rsm.files import FilePath, write_whole
from rsm.frame import Frame
from rsm.memory import rules
from rsm.memory.belief import Place, Rule, Told
from rsm.memory.migration import migrate

FORMAT, VERSION = "rsm-memory", 3
# What a damaged file can raise. The rules of older versions have no schema to check them.
DAMAGE = (
    ValueError,
    ArithmeticError,
    LookupError,
    TypeError,
    AttributeError,
    RuntimeError,
    StopIteration,
    zlib.error,
)
ONE_FRAME = 0.001  # seconds; version 2 kept apart the boxes of a frame that had stamps of their own


@dataclass(frozen=True)
class Contents:
    """A memory, and what it has yet to take in. Only `rsm.logs` looks into `logs`."""

    time: float | None
    places: dict[str, Place]
    rule: Rule
    logs: Any = None
    pending: list[Frame] = field(default_factory=list)
    told: list[Told] = field(default_factory=list)


class _File(msgspec.Struct):
    time: float | None
    places: dict[str, Place]
    rule: msgspec.Raw
    logs: Any = None
    pending: list[Frame] = []
    told: list[Told] = []
    ledger: Any = None  # versions 1 and 2
    last_frame: Frame | None = None  # version 1


class _Header(msgspec.Struct):
    format: Any = None
    version: Any = None


def write(path: FilePath, contents: Contents) -> None:
    try:
        parts = vars(contents) | {"rule": rules.pack(contents.rule)}
        text = msgspec.json.encode({"format": FORMAT, "version": VERSION, **parts})
    except UnicodeError as error:
        raise InputError(f"{path}: not saved, since a name is not valid text ({error})") from None
    write_whole(path, text)


def read(path: FilePath) -> Contents:
    """What a file holds. An older one is migrated, and is left as it is on the disk."""
    text = Path(path).read_bytes().removeprefix(codecs.BOM_UTF8)
    try:
        header = msgspec.json.decode(text, type=_Header)
        if header.format != FORMAT or type(header.version) is not int or header.version < 1:
            raise ValueError("it has no known format and version")
        if header.version <= VERSION:
            return _contents(msgspec.json.decode(text, type=_File), header.version)
    except DAMAGE as error:
        cause = printable(" ".join(shortened(str(error), 200).split()))
        raise InputError(f"{path}: damaged, or not a memory file ({cause})") from None
    raise InputError(
        f"{path}: this memory file has version {header.version}, which is newer than "
        f"the {VERSION} that this rsm reads; upgrade rsm"
    )


def _contents(file: _File, version: int) -> Contents:
    pending = [file.last_frame] if file.last_frame else file.pending
    for entries in (pending, file.told):
        times = [x.time for x in (file, *entries) if x.time is not None]
        if times != sorted(times):
            raise ValueError("what is pending is out of order")
    if version == 2:
        stamps = [frame.time for frame in pending]
        for n in range(1, len(pending)):
            if stamps[n] - stamps[n - 1] < ONE_FRAME and pending[n].camera == pending[n - 1].camera:
                pending[n] = replace(pending[n], time=pending[n - 1].time)
    text = file.rule if version == VERSION else migrate(file.rule, version, file.time, pending)
    rule = rules.unpack(text, file.time)
    logs = file.logs if version == VERSION else {"ledger": file.ledger}
    return Contents(file.time, file.places, rule, logs, pending, file.told)
