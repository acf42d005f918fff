"""From a command in words to the thing that it means. Needs the `language` extra."""

from rsm.language.parser import Command, parse

__all__ = ["Command", "parse"]
