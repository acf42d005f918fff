"""Tables as people and spreadsheets save them, read one row at a time."""

import codecs
import csv
import io
import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import TextIO

from rsm.errors import InputError

__all__ = ["Table", "column_name", "open_text", "to_number"]

SEPARATORS = ",;\t|"
MOST_TITLE_ROWS = 200
LONGEST_TITLE = 100_000  # characters
SNIFFED_ROWS = 2000  # that are searched for a number which shows the decimal mark
END = "\0end of file\0"  # read as a last row, unless an open quotation mark swallows it

BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
NOT_TEXT = {
    b"PK\x03\x04": "a workbook or a zip archive; save the table as CSV",
    b"\xd0\xcf\x11\xe0": "a workbook; save the table as CSV",
    b"\x1f\x8b": "compressed; unpack it first",
}

EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is about one, or over a thousand
DECIMAL = re.compile(r"[-+]?[\d.,' ]*\d([.,])\d+")
GROUPED = re.compile(r"([-+]?[1-9]\d{0,2}([.,'’\s])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("rsm-windows-1252", _as_windows_1252)


def open_text(path: str | os.PathLike[str], newline: str | None = None) -> TextIO:
    """Open a text file in UTF-8, UTF-16, UTF-32 or Windows-1252, with or without a mark."""
    path = Path(path)
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: this is a folder or a pipe; give a file")
    try:
        raw = path.open("rb")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    head = raw.peek(64)[:64]
    for start, kind in NOT_TEXT.items():
        if head.startswith(start):
            raw.close()
            raise InputError(f"{path}: this file is {kind}")
    encoding = next((name for m, name in BYTE_ORDER_MARKS.items() if head.startswith(m)), None)
    if encoding is None and head.count(0) > len(head) / 4:
        encoding = "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    errors = "replace" if encoding else "rsm-windows-1252"
    return io.TextIOWrapper(raw, encoding or "utf-8-sig", errors, newline)


def column_name(heading: str) -> str:
    """The one spelling of a heading: `" Object-Type "` is `object_type`."""
    return "_".join(re.findall(r"[^\W_]+", heading.lower()))


def to_number(text: str, decimal: str | None = None) -> float:
    """A finite number, written as 0.5, 0,5, 50%, 1,234.5 or 1 234,5; or else `InputError`.

    `decimal` is the mark that the rest of the file uses, which settles what 1,234 means.
    """
    try:
        value = float(text)
    except ValueError:
        value = _written_number(text, decimal)
    else:
        if decimal == "," and EITHER.fullmatch(text):
            raise _ambiguous(text)
    if not math.isfinite(value):
        raise InputError(f"{text!r} is not a finite number")
    return value


def _written_number(text: str, decimal: str | None) -> float:
    digits = text.replace("−", "-").removesuffix("%").strip()
    either = EITHER.fullmatch(digits)
    if either and "," in digits and decimal is None:
        raise _ambiguous(text)
    if (grouped := GROUPED.fullmatch(digits)) and not (either and grouped[2] in (".", decimal)):
        digits = f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}"
    digits = digits.replace(",", ".")
    try:
        return float(f"{digits}e-2" if text.endswith("%") else digits)
    except ValueError:
        raise InputError(f"{text!r} is not a number") from None


def _ambiguous(text: str) -> InputError:
    whole, fraction = re.split("[.,]", text.removesuffix("%").strip())
    return InputError(
        f"{text!r} could mean {whole}{fraction} or {whole}.{fraction}0; write it as one of these"
    )


class Table:
    """A CSV file with named columns. Iterating gives `(row number, cells)`, and can be repeated.

    The cells are stripped text in the order of `required` and then `optional`, with `""` for a
    column that is absent. Rows are numbered by their line in the file. The encoding, the
    separator and the case and order of the headings do not matter. Title rows above the header,
    blank rows, `#` comments and repeats of the header are passed over.

    Parameters
    ----------
    required, optional
        Column names, as `column_name` spells them.
    aliases
        Other headings for those columns, used where the name itself is absent.

    Examples
    --------
    >>> table = Table("clues.csv", ["profile", "text"], ["object"])  # doctest: +SKIP
    >>> for row, (profile, text, label) in table:  # doctest: +SKIP
    ...     if not text:
    ...         raise table.error(row, "the clue has no text")
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        required: Sequence[str],
        optional: Sequence[str] = (),
        aliases: Mapping[str, str] | None = None,
    ) -> None:
        self.path, self._names, self._aliases = Path(path), (*required, *optional), aliases or {}
        self.header_row, self.separator, self._header = self._find_header(required)
        self.headings = self._headings(self._header)
        self.columns = [name for name in self._names if name in self.headings]
        for name in self.columns:
            if self.headings.count(name) > 1:
                raise self.error(self.header_row, f"there are two columns for {name!r}")

    def __iter__(self) -> Iterator[tuple[int, tuple[str, ...]]]:
        header, width = self._header, len(self._header)
        indices = [self.headings.index(n) if n in self.columns else width for n in self._names]
        pick, blank, strip = itemgetter(*indices, width), [""] * (width + 1), str.strip
        last = self.header_row
        with open_text(self.path, newline="") as file:
            lines = chain(islice(file, last, None), [END])
            reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
            try:
                for cells in reader:
                    row, last = last + 1, self.header_row + reader.line_num
                    if cells and cells[-1].endswith(END):
                        if cells == [END]:
                            return
                        raise self.error(row, "a quotation mark is never closed")
                    if len(cells) != width and self._is_remark(row, cells):
                        continue
                    cells += blank
                    picked = tuple(map(strip, pick(cells)[:-1]))
                    is_header = cells[1:width] == header[1:] and header[0] in cells[0]
                    if any(picked) and not (is_header and width > 1):
                        yield row, picked
            except csv.Error as error:
                cause = f"not readable as a table ({error}); is a quotation mark left open?"
                raise self.error(last + 1, cause) from error

    def error(self, row: int, cause: object) -> InputError:
        """The error to raise for a bad row."""
        return InputError(f"{self.path}, row {row}: {cause}")

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark of the file, for `to_number`; `None` if its numbers do not show it."""
        marks = {
            number[1]
            for _, cells in islice(self, SNIFFED_ROWS)
            for cell in cells
            if (number := DECIMAL.fullmatch(cell))
            and cell.count(number[1]) == 1
            and not EITHER.fullmatch(cell)
        }
        if not marks and self.separator == ";":
            dotted = any(
                "." in cell and EITHER.fullmatch(cell)
                for _, cells in islice(self, SNIFFED_ROWS)
                for cell in cells
            )
            return None if dotted else ","
        return marks.pop() if len(marks) == 1 else None

    def _is_remark(self, row: int, cells: list[str]) -> bool:
        """Whether a row of the wrong width is to be passed over. A short one is merely padded."""
        width = len(self._header)
        if not cells or cells[0].startswith("#"):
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

    def _find_header(self, required: Sequence[str]) -> tuple[int, str, list[str]]:
        """The first line that names every required column, under the separator that fits best."""
        closest: tuple[tuple[int, int], int, str, list[str]] | None = None
        with open_text(self.path) as file:
            lines = iter(lambda: file.readline(LONGEST_TITLE), "")
            for row, line in enumerate(islice(lines, MOST_TITLE_ROWS), start=1):
                for separator in SEPARATORS if line.strip() else "":
                    header = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                    names = set(self._headings(header))
                    fit = len(names.intersection(required)), len(names.intersection(self._names))
                    if closest is None or fit > closest[0]:
                        closest = fit, row, separator, header
                if closest and closest[0][0] == len(required):
                    return closest[1:]
        if closest is None:
            raise InputError(f"{self.path}: the file is empty")
        (_, known), row, _, header = closest
        missing = " or ".join(repr(n) for n in required if n not in self._headings(header))
        found = ", ".join(map(str.strip, header))
        hint = "the header has" if known else "a header is needed, and the file begins"
        raise self.error(row, f"there is no column {missing}; {hint} {found[:120]!r}")
