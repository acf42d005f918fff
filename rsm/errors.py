"""Errors that a user can act on."""

import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches

LISTED = 20  # more choices than this would no longer fit a line
JOINERS = "\u200b\u200c\u200d\u200e\u200f\xad"  # invisible, but part of how some words are spelt


class InputError(ValueError):
    """Bad input. The message is one line that names the cause; commands print it and exit 2."""


class Unavailable(InputError):
    """Outside data or a model could not be had. The book then falls back to a recorded result."""


def printable(text: str) -> str:
    """Users' text with control characters spelt out, so that nothing that shows it obeys them."""
    if text.isprintable():
        return text
    return "".join(c if _is_harmless(c) else ascii(c)[1:-1] for c in text)


def shortened(text: str, most: int = 60) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _quoted(name: str) -> str:
    return f"'{printable(shortened(name))}'"


def _is_harmless(c: str) -> bool:
    return c.isprintable() or c in f"\n{JOINERS}" or unicodedata.category(c) == "Zs"


def unknown(kind: str, name: object, choices: Iterable[str]) -> InputError:
    """The error for a name that is not among `choices`, with near names suggested."""
    valid = list(choices)
    message = f"unknown {kind} {shortened(repr(name), 200)}."
    containing = [choice for choice in valid if str(name) in choice.split()]
    if near := list(dict.fromkeys(containing + get_close_matches(str(name), valid)))[:3]:
        message += f" Did you mean {' or '.join(map(_quoted, near))}?"
    if valid:
        more = f" and {len(valid) - LISTED:,} more" if len(valid) > LISTED else ""
        message += f" Valid choices: {', '.join(map(shortened, valid[:LISTED]))}{more}."
    return InputError(message)
