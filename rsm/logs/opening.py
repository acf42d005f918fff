"""Which kind of log a file or a folder is."""

import re
import sys
from itertools import islice
from pathlib import Path

from rsm.errors import InputError
from rsm.logs.bags import Bag, is_bag
from rsm.logs.json_source import Json
from rsm.logs.sources import Csv, Mot, Source, Yolo, fields, is_data, numbers
from rsm.memory.files import FilePath
from rsm.tables import open_text

STANDARD_INPUT = "standard input"
MOST_BYTES = 4_000_000_000
FRAME_FILES = (".txt", ".json", ".csv")
HEAD = 4096


def open_log(path: FilePath, may_be_frame: bool = False) -> list[Source]:
    """The files of a log: itself, or a frame each if it is a folder. "-" is standard input.

    With `may_be_frame`, an empty file with a number in its name is a frame with no detections.
    """
    if str(path) == "-":
        return [source_of(STANDARD_INPUT, sys.stdin.buffer.read())]
    if is_bag(path := Path(path)):
        return [Bag(path)]
    if path.is_dir():
        return _frames_in(path)
    content = _content(path)
    if may_be_frame and not content.strip() and re.search(r"\d", path.stem):
        return [Source(path)]
    return [source_of(path, content)]


def source_of(path: Path | str, content: bytes) -> Source:
    head = text_of(path, content[: 25 * HEAD])
    first = next(filter(is_data, head.splitlines()), "").strip().lstrip("\ufeff")
    if re.match(r'\{|\[\s*([\[\]{"]|$)', first):
        return Json(path, content, first)
    try:
        values = numbers(path, 1, fields(first))
    except InputError:
        return Csv(path, content)
    if len(values) >= 5 and values[0] % 1 == 0:
        if " " in first and "," not in first and all(abs(value) < 2 for value in values[1:5]):
            return Yolo(path, content)
        if values[1] % 1 == 0 and (len(values) in (9, 10) or (len(values), values[1]) == (7, -1)):
            return Mot(path, content)
    return Csv(path, content)


def text_of(path: Path | str, head: bytes) -> str:
    """The start of a file, unless it is plainly of another kind."""
    text = open_text(path, content=head).read()
    start = text[:HEAD].rstrip("\0")
    odd, plain = (len(re.findall(x, start)) for x in ("[\x01-\x06\x0e-\x19\ufffd]", "[ -~\t\r\n]"))
    if odd > 2 + len(start) / 50 or plain < len(start) / 10 - 5:
        raise InputError(f"{path}: this file is binary, and not a log of any kind that rsm knows")
    if re.match(r"\s*<(\?xml|!doctype|html|annotation)", text, re.IGNORECASE):
        raise InputError(f"{path}: this file is XML or HTML; save the detections as CSV or JSON")
    return text


def _content(path: Path) -> bytes:
    """A file or a pipe, read once, so that it stays the same while a detector writes on."""
    try:
        with path.open("rb") as file:
            text_of(path, file.peek(HEAD)[:HEAD])
            if path.stat().st_size > MOST_BYTES or path.is_char_device():
                raise InputError(f"{path}: a log is a file of at most {MOST_BYTES / 1e9:g} GB")
            return file.read()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def _frames_in(folder: Path) -> list[Source]:
    """A file for each frame, numbered as their names end or else in the order of their names."""
    paths = sorted(p for p in folder.iterdir() if p.is_file() and not p.name.startswith("."))
    paths = [p for p in paths if p.suffix.lower() in FRAME_FILES and p.name != "classes.txt"]
    if not paths:
        raise InputError(
            f"{folder}: this folder has no label files and is no bag. "
            "If it holds pictures, `rsm detect` makes a log from them"
        )
    contents = ((path, _content(path)) for path in paths)
    sources = [source_of(p, content) if content.strip() else Source(p) for p, content in contents]
    numbered = any(re.search(r"\d", path.stem) for path in paths)
    by_frame: dict[int, Source] = {}
    for index, source in enumerate(sources):
        source.frame = source.frame if numbered else index
        is_frame = isinstance(source, Yolo) or not any(
            "time" in layout.read for _, layout, _ in islice(source, 1)
        )
        if is_frame and (other := by_frame.setdefault(source.frame, source)) is not source:
            raise InputError(
                f"{other.path} and {Path(source.path).name} both end in the number "
                f"{source.frame}; keep one video's frames in a folder"
            )
    return sorted(sources, key=lambda source: source.frame)
