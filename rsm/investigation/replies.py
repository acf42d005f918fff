"""JSON Lines files from which an interrupted run resumes, and a model's replies kept in one."""

import json
import os
from codecs import BOM_UTF8
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from rsm.errors import InputError, Unavailable
from rsm.investigation.clues import digest

__all__ = ["Replies"]


class Replies:
    """Replies by a hash of the whole request, so a changed prompt never gets an old reply.

    Each new one is appended to the JSON Lines file at `path`. Given `recorded` ones, it only
    replays them, and a request that is not among them raises `Unavailable`.
    """

    def __init__(self, recorded: Mapping[str, str] | None = None, path: Path | None = None) -> None:
        self._replaying, self._path = recorded is not None, path
        self._known = dict(recorded or {})
        self._known.update(read_lines(path, tuple[str, str], b'["', "a recorded reply"))
        self.used: dict[str, str] = {}

    def answer(self, request: Any, ask: Callable[[], str]) -> str:
        """The reply to `request`, which is anything that JSON can hold. `ask` gets a new one."""
        key = digest(json.dumps(request))[:16]
        if key not in self._known:
            if self._replaying:
                raise Unavailable("no reply was recorded for this prompt: it needs the model")
            # If another thread asked the same meanwhile, its reply stands.
            append_line(self._path, [key, self._known.setdefault(key, ask())])
        return self.used.setdefault(key, self._known[key])


def read_lines(path: Path | None, kind: Any, opening: bytes, what: str) -> list[Any]:
    """The records in a file, if there is one. Each is of this `kind`, and has this `opening`.

    A record that was cut short is left out, and taken off the file if it ends it.
    """
    if not (path and path.exists()):
        return []
    records = []
    lines = path.read_bytes().removeprefix(BOM_UTF8).splitlines(keepends=True)
    for number, line in enumerate(lines, 1):
        try:
            records.append(msgspec.json.decode(line, type=kind))
        except (msgspec.DecodeError, UnicodeError) as error:
            alike = opening.startswith(line.strip()[: len(opening)])
            if not alike or isinstance(error, msgspec.ValidationError):
                raise InputError(f"{path}, line {number}: not {what} ({error})") from None
            if not line.endswith((b"\n", b"\r")):
                os.truncate(path, path.stat().st_size - len(line))
    return records


def append_line(path: Path | None, record: object) -> None:
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            start = b"" if file.read(1) in (b"", b"\n") else b"\n"
            file.write(start + msgspec.json.encode(record) + b"\n")
