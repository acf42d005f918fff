"""How commands print, and where they may write."""

import json
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from rsm.errors import InputError, printable

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


class OutputFile(click.Path):
    """A file to write. It is checked before any work is done, and may need one of some endings."""

    def __init__(self, *endings: str) -> None:
        super().__init__(dir_okay=False, path_type=Path)
        self.endings = endings

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path: Any = super().convert(value, param, ctx)
        if self.endings and path.suffix.lower() not in self.endings:
            self.fail(f"{path}: the name must end in {' or '.join(self.endings)}", param, ctx)
        if not path.parent.is_dir():
            self.fail(f"{path}: its folder does not exist", param, ctx)
        return path


def spare_inputs(outputs: list[Path | None], inputs: list[str | None]) -> None:
    for path in filter(None, outputs):
        if path.exists() and any(Path(f).exists() and path.samefile(f) for f in inputs if f):
            raise InputError(f"{path} is one of the inputs, and would be overwritten")


def say(text: str) -> None:
    click.echo(printable(text))


def warn(text: str) -> None:
    click.echo(printable(f"warning: {text}"), err=True)


def say_json(result: Any) -> None:
    click.echo(json.dumps(result, allow_nan=False))


def say_table(rows: Sequence[Sequence[str]]) -> None:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (x + " " * (width - _width(x)) for x, width in zip(row, widths, strict=True))
        say("  ".join(padded).rstrip())


def _width(text: str) -> int:
    """Columns in a terminal: two for a Chinese character, and none for an accent."""
    if text.isascii():
        return len(text)
    spacing = (c for c in text if unicodedata.category(c) not in ("Mn", "Cf"))
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in spacing)
