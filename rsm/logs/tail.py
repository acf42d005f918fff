"""The lines of a growing file or a pipe, as they come."""

import codecs
import io
import os
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from queue import Queue

from rsm.errors import InputError
from rsm.logs.bags import is_bag
from rsm.logs.columns import Csv, Reader, is_data
from rsm.logs.formats import STANDARD_INPUT, reader_of
from rsm.tables import RowError, encoding_of

BLOCK = 1 << 18  # bytes read at once
LONGEST_LINE = 10_000_000


class Tail:
    """One growing file or pipe. It has `ended` once that is closed, replaced or emptied.

    `reader` is for its lines, once enough of them have come to show their format.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.ended = path, False
        self.is_pipe = str(path) == "-" or path.is_fifo()
        self.reader: Reader | None = None
        self._name = STANDARD_INPUT if str(path) == "-" else path
        self._bytes, self._text, self._latest = b"", "", b""
        self._decoder: codecs.IncrementalDecoder | None = None
        self._poured: Queue[bytes] = Queue(1000)
        if self.is_pipe:
            threading.Thread(target=self._drain, daemon=True).start()
        elif path.is_dir() or is_bag(path) or path.is_char_device():
            raise self._cannot_follow()
        else:
            self._file = path.open("rb", buffering=0)

    def close(self) -> None:
        if not self.is_pipe:
            self._file.close()

    def read(self, last: bool) -> Iterator[str]:
        """The lines that have come. Only at the `last` may one have no end."""
        for block in self._from_pipe() if self.is_pipe else self._from_file():
            yield from self._lines(block, False)
        if last or self.ended:
            yield from self._lines(b"", True)

    def _lines(self, block: bytes, last: bool) -> list[str]:
        block = self._bytes + block
        if not self._decoder and not (block.isascii() and b"\0" not in block):
            whole = block if last else block[: max(block.rfind(b"\n"), block.rfind(b"\r")) + 1]
            if whole.isascii() and b"\0" not in whole:  # the first accent waits for its line's end
                block, self._bytes = whole, block[len(whole) :]
            else:
                decoder = codecs.getincrementaldecoder(encoding_of(self._name, whole))
                self._decoder, self._bytes = decoder("replace"), b""
        text = self._text + (self._decoder.decode(block, last) if self._decoder else block.decode())
        end = len(text) if last else max(text.rfind("\n"), text.rfind("\r", 0, len(text) - 1)) + 1
        if len(text) - end + len(self._bytes) > LONGEST_LINE:
            raise self._cannot_follow()
        self.reader = self.reader or self._recognised(text[:end], last)
        end = end if self.reader else 0
        self._text = text[end:]
        return io.StringIO(text[:end], "").readlines()

    def _recognised(self, head: str, last: bool) -> Reader | None:
        if not (lines := sum(map(is_data, head.splitlines()))):
            return None
        try:
            reader = reader_of(self._name, head, None if self.is_pipe else self.path, grows=True)
        except RowError:
            if lines == 1 and not last:  # a title, perhaps
                return None
            raise
        if reader.is_frame or not reader.by_lines:
            raise self._cannot_follow()
        # A table's first row shows its decimal mark.
        return reader if last or lines > 1 or not isinstance(reader, Csv) else None

    def _from_file(self) -> Iterator[bytes]:
        """No further than the file is long now, so that a fast writer holds up nothing."""
        file, opened = self._file, os.fstat(self._file.fileno())
        is_replaced = self.path.exists() and not os.path.samestat(self.path.stat(), opened)
        file.seek(-len(self._latest), os.SEEK_CUR)
        is_rewritten = file.read(len(self._latest)) != self._latest
        while not is_rewritten and file.tell() < opened.st_size and (block := file.read(BLOCK)):
            self._latest = (self._latest + block)[-256:]
            yield block
        self.ended = is_replaced or is_rewritten

    def _from_pipe(self) -> Iterator[bytes]:
        blocks = [self._poured.get() for _ in range(self._poured.qsize())]
        self.ended |= b"" in blocks
        yield b"".join(blocks)

    def _drain(self) -> None:
        try:
            # Unbuffered, since Python cannot exit while a thread holds the lock of a buffer.
            pipe = sys.stdin.buffer if str(self.path) == "-" else self.path.open("rb")
            while block := getattr(pipe, "raw", pipe).read(BLOCK // 16):
                self._poured.put(block)
        finally:
            self._poured.put(b"")

    def _cannot_follow(self) -> InputError:
        return InputError(
            f"{self._name}: --follow needs a log that grows by lines with times: CSV, JSON Lines "
            "or MOT. For this one, run rsm track again whenever it has grown"
        )
