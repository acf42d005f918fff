"""Tables as people and spreadsheets save them, read one row at a time."""

import csv
import io
import math
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from reprlib import repr as brief
from typing import TextIO

from rsm.errors import InputError

SEPARATORS = ",;\t|"
MOST_TITLE_ROWS = 200
LONGEST_TITLE = 100_000  # characters
SNIFFED_ROWS = 2000  # that are searched for a number which shows the decimal mark
FENCE = "```"  # closes a table that was copied from Markdown
END = "\0end of file\0"  # read as a last row, unless an open quotation mark swallows it

UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
ENCODINGS = (*UNICODE, "cp1252", "gb18030")  # the last includes GBK
BLOCK = 1 << 16  # bytes from which the encoding is told
NOT_TEXT = {
    "image": "a picture; `rsm detect` makes a log from a folder of them",
    "video": "a video; `rsm detect VIDEO --out LOG` makes a log from it",
}

EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is about one, or over a thousand
DECIMAL = re.compile(r"[-+]?[\d.,' ]*\d([.,])\d+")
GROUPED = re.compile(r"([-+]?[1-9]\d{0,2}([.,'’\s])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")


class RowError(InputError):
    """A bad row, named by its file and number."""

    def __init__(self, path: object, row: int, cause: object) -> None:
        super().__init__(f"{path}, row {row}: {cause}")
        self.path, self.row, self.cause = path, row, cause

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.path, self.row, self.cause)


def encoding_of(path: object, sample: bytes) -> str:
    """One of the `ENCODINGS`. A file that is not text is refused."""
    if sample.isascii() and b"\0" not in sample[:64]:
        return "utf-8"
    import chardet

    if b"\0" not in sample:  # numbers, and names that repeat, would drown the letters that tell
        words = dict.fromkeys(re.split(rb"[\s,;]+", sample))
        sample = b" ".join(word for word in words if not word.isascii())
    found = chardet.detect(sample, include_encodings=ENCODINGS, compat_names=False)
    if found["encoding"]:
        return found["encoding"]
    kind = found["mime_type"] or "unknown"
    other = f"binary ({kind}); if it is a workbook or an archive, save or unpack it as CSV"
    raise InputError(f"{path}: this file is {NOT_TEXT.get(kind.partition('/')[0], other)}")


def open_text(path: str | os.PathLike[str], newline: str | None = None) -> TextIO:
    """Open a text file, in whichever of the `ENCODINGS` it is."""
    path = Path(path)
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: this is a folder or a pipe; give a file")
    try:
        with path.open("rb") as file:
            # A long file may have its first accent late. Blocks end with a line, and so a letter.
            blocks = iter(lambda: file.read(BLOCK) + file.readline(BLOCK), b"")
            sample = next(blocks, b"")
            if sample.isascii() and b"\0" not in sample[:64]:
                sample = next((block for block in blocks if not block.isascii()), b"")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    return path.open(encoding=encoding_of(path, sample), errors="replace", newline=newline)


def column_name(heading: str) -> str:
    """The one spelling of a heading: `" Object-Type "` is `object_type`."""
    return "_".join(re.findall(r"[^\W_]+", heading.lower()))


def to_number(text: str, decimal: str | None = None, what: str = "") -> float:
    """A finite number, written as 0.5, 0,5, 50%, 1,234.5 or 1 234,5; or else `InputError`.

    `decimal` is the mark that the rest of the file uses, which settles what 1,234 means. An error
    says `what` the number is.
    """
    try:
        value: float | None = float(text)
        either = decimal == "," and EITHER.fullmatch(text)
    except ValueError:
        digits = unicodedata.normalize("NFKC", text).replace("−", "-").removesuffix("%").strip()
        either = decimal is None and "," in digits and EITHER.fullmatch(digits)
        value = _written_number(digits, decimal, "e-2" if text.endswith("%") else "")
    if either:
        whole, fraction = re.split("[.,]", either[0])
        cause = f"could mean {whole}{fraction} or {whole}.{fraction}0; write it as one of these"
    elif value is None or not math.isfinite(value):
        cause = "is not a number" if value is None else "is not a finite number"
    else:
        return value
    raise InputError(f"{what} {brief(text)} {cause}".lstrip())


def _written_number(digits: str, decimal: str | None, exponent: str) -> float | None:
    grouped = GROUPED.fullmatch(digits)
    if grouped and not (EITHER.fullmatch(digits) and grouped[2] in (".", decimal)):
        digits = f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}"
    try:
        return float(digits.replace(",", ".") + exponent)
    except ValueError:
        return None


class Table:
    """A CSV file with named columns. Iterating gives `(row number, cells)`, and can be repeated.

    The cells are stripped text in the order of `required` and then `optional`, with `""` for a
    column that is absent. Rows are numbered by their line in the file. The encoding, the
    separator and the case and order of the headings do not matter. Title rows above the header,
    blank rows, `#` comments, Markdown's fences and repeats of the header are passed over.

    Parameters
    ----------
    required, optional
        Column names, as `column_name` spells them.
    aliases
        Other headings for those columns, used where the name itself is absent.
    content
        The file's text, if it has been read already.
    least
        A line that names fewer of the columns than this is a title, if a better line follows.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        required: Sequence[str],
        optional: Sequence[str] = (),
        aliases: Mapping[str, str] | None = None,
        content: str | None = None,
        least: int = 0,
    ) -> None:
        self.path, self._names, self._aliases = Path(path), (*required, *optional), aliases or {}
        self._content = content
        self.header_row, self.separator, self.header = self._find_header(required, least)
        self.headings = self._headings(self.header)
        self.columns = [name for name in self._names if name in self.headings]
        for name in self.columns:
            if self.headings.count(name) > 1:
                raise self.error(self.header_row, f"there are two columns for {name!r}")

    def __iter__(self) -> Iterator[tuple[int, tuple[str, ...]]]:
        width = len(self.header)
        indices = [self.headings.index(n) if n in self.columns else width for n in self._names]
        pick = itemgetter(*indices, width)
        with self._open("") as file:
            for row, cells in self.split(islice(file, self.header_row, None), self.header_row):
                if any(picked := pick(cells)[:-1]):
                    yield row, picked

    def split(self, lines: Iterable[str], after: int) -> Iterator[tuple[int, list[str]]]:
        """The rows in the lines that follow line `after`, with all their cells and one empty."""
        header, width, last = [name.strip() for name in self.header], len(self.header), after
        reader = csv.reader(chain(lines, [END]), delimiter=self.separator, skipinitialspace=True)
        try:
            for cells in reader:
                row, last = last + 1, after + reader.line_num
                if cells and cells[-1].endswith(END):
                    if cells == [END]:
                        return
                    raise self.error(row, "a quotation mark is never closed")
                if len(cells) != width and self._is_remark(row, cells):
                    continue
                cells = [*map(str.strip, cells), *[""] * (width + 1 - len(cells))]
                if not (width > 1 and cells[1:width] == header[1:] and header[0] in cells[0]):
                    yield row, cells
        except csv.Error as error:
            cause = f"not readable as a table ({error}); is a quotation mark left open?"
            raise self.error(last + 1, cause) from error

    def error(self, row: int, cause: object) -> InputError:
        """The error to raise for a bad row."""
        return RowError(self.path, row, cause)

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark of the file, for `to_number`; `None` if its numbers do not show it."""
        cells: set[str] = set()
        with suppress(RowError):  # which whoever reads the rows will hear of
            for _, row in islice(self, SNIFFED_ROWS):
                cells.update(row)
        numbers = (DECIMAL.fullmatch(cell) for cell in cells if not EITHER.fullmatch(cell))
        marks = {number[1] for number in numbers if number and number[0].count(number[1]) == 1}
        if not marks and self.separator == ";":
            return None if any("." in cell and EITHER.fullmatch(cell) for cell in cells) else ","
        return marks.pop() if len(marks) == 1 else None

    def _open(self, newline: str | None) -> TextIO:
        if self._content is None:
            return open_text(self.path, newline)
        return io.StringIO(self._content.removeprefix("\ufeff"), newline)

    def _is_remark(self, row: int, cells: list[str]) -> bool:
        """Whether a row of the wrong width is to be passed over. A short one is merely padded."""
        width = len(self.header)
        if not cells or cells[0].startswith("#") or cells == [FENCE]:
            return True
        if any(map(str.strip, cells[width:])):
            raise self.error(
                row,
                f"{len(cells)} cells under {width} headings; "
                f"put quotation marks round a cell that contains {self.separator!r}",
            )
        del cells[width:]
        return False

    def _headings(self, header: list[str]) -> list[str]:
        names = [column_name(heading) for heading in header]
        for index, name in enumerate(names):
            if (meant := self._aliases.get(name)) and meant not in names:
                names[index] = meant
        return names

    def _find_header(self, required: Sequence[str], least: int) -> tuple[int, str, list[str]]:
        """The first line that names every required column, under the separator that fits best."""
        closest: tuple[tuple[int, int], int, str, list[str]] | None = None
        with self._open(None) as file:
            lines = iter(lambda: file.readline(LONGEST_TITLE), "")
            for row, line in enumerate(islice(lines, MOST_TITLE_ROWS), start=1):
                for separator in SEPARATORS if line.strip() else "":
                    header = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                    names = set(self._headings(header))
                    fit = len(names.intersection(required)), len(names.intersection(self._names))
                    if closest is None or fit > closest[0]:
                        closest = fit, row, separator, header
                if closest and closest[0] >= (len(required), least):
                    break
        if closest is None:
            raise InputError(f"{self.path}: the file is empty")
        (named, known), row, _, header = closest
        if named == len(required):
            return closest[1:]
        missing = " or ".join(repr(n) for n in required if n not in self._headings(header))
        found = ", ".join(map(str.strip, header))
        hint = "the header has" if known else "a header is needed, and the file begins"
        raise self.error(row, f"there is no column {missing}; {hint} {found[:120]!r}")
