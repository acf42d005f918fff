"""Writing a file so that it is always whole, and taking turns at it."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from typing import BinaryIO

from rsm.errors import InputError

FilePath = str | os.PathLike[str]


def write_whole(path: FilePath, content: bytes) -> None:
    """Write a draft beside the file, flush it to disk and rename it."""
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name}.{token_hex(4)}.tmp")
    try:
        clear_drafts(target)
        with draft.open("xb") as file:
            _claim(file)
            if target.is_file():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
            if sys.platform == "win32":  # which cannot rename an open file
                file.close()
            draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def clear_drafts(target: Path) -> None:
    """Delete the drafts that killed runs have left. One that is being written is claimed."""
    is_draft = re.compile(rf"\.{re.escape(target.name)}\.[0-9a-f]{{8}}\.tmp").fullmatch
    for draft in target.parent.glob(".*.tmp"):
        if is_draft(draft.name):
            with suppress(OSError):
                with draft.open("rb") as file:
                    _claim(file)
                draft.unlink()


@contextmanager
def locked(path: FilePath) -> Iterator[None]:
    """Wait until no other run is changing a memory file, and keep others waiting."""
    from filelock import FileLock, Timeout

    target = Path(path).resolve()
    if not target.parent.is_dir() or target.is_dir():
        cause = "this is a folder" if target.is_dir() else "its folder does not exist"
        raise InputError(f"{path}: {cause}")
    lock = FileLock(target.with_name(f".{target.name}.lock"))
    try:
        lock.acquire(timeout=2)
    except Timeout:
        print(f"Waiting for another run on {path}", file=sys.stderr)
        lock.acquire()
    try:
        clear_drafts(target)
        yield
    finally:
        lock.release()


def _claim(file: BinaryIO) -> None:
    """Lock an open file, or raise `OSError`. On Windows, to have it open is enough."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise
        except OSError:  # a file system without locks must still be written to
            pass
