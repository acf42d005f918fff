"""How commands print."""

import json
from collections.abc import Sequence
from typing import Any

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def printable(text: str) -> str:
    """Users' text with control characters spelt out, so that a terminal does not obey them."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def say(text: str) -> None:
    click.echo(printable(text))


def warn(text: str) -> None:
    click.echo(printable(f"warning: {text}"), err=True)


def say_json(result: Any) -> None:
    click.echo(json.dumps(result, allow_nan=False))


def say_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        say("  ".join(map(str.ljust, row, widths)).rstrip())
