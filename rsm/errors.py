"""Errors that a user can act on."""

from collections.abc import Iterable
from difflib import get_close_matches

__all__ = ["InputError", "Unavailable", "unknown"]

LISTED = 20  # more choices than this would no longer fit a line


class InputError(ValueError):
    """Bad input. The message is one line that names the cause; commands print it and exit 2."""


class Unavailable(InputError):
    """Outside data or a model could not be had. The book then falls back to a recorded result."""


def unknown(kind: str, name: object, choices: Iterable[str]) -> InputError:
    """The error for a name that is not among `choices`, with near names suggested."""
    valid = list(choices)
    message = f"unknown {kind} {name!r}."
    containing = [choice for choice in valid if str(name) in choice.split()]
    if near := list(dict.fromkeys(containing + get_close_matches(str(name), valid)))[:3]:
        message += f" Did you mean {' or '.join(map(repr, near))}?"
    if valid:
        more = f" and {len(valid) - LISTED:,} more" if len(valid) > LISTED else ""
        message += f" Valid choices: {', '.join(valid[:LISTED])}{more}."
    return InputError(message)
