"""Notebook parameters, checked. papermill passes on a misspelt name, and lists as strings.

A parser takes the value as it arrived and returns it cleaned, or raises `InputError`.
"""

import ast
import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from rsm.errors import InputError, unknown
from rsm.perception.sensors import SENSORS, check_sensor
from rsm.scoring import load_rule
from rsm.verification import POLICIES, load_policy

__all__ = ["number"]

Parser = Callable[[Any], Any]

MOST_SEEDS = 1_000_000
INJECTED = "# Parameters\n"  # how the cell that papermill adds begins
WORD = re.compile(r"""[^\s,;\[\]()'"]+""")
PARENTHESIS_OR_STRING = re.compile(r"""[()]|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\"""")


def number(low: float = -math.inf, high: float = math.inf) -> Parser:
    """A parser of a finite number in a range."""

    def parse(value: Any) -> float:
        if not low <= (result := _float(value)) <= high or math.isinf(result):
            raise InputError(f"{value!r} is not a number from {low:g} to {high:g}")
        return result

    return parse


def integer(low: int = 0, high: int = 2**31) -> Parser:
    def parse(value: Any) -> int:
        if not (result := _float(value)).is_integer() or not low <= result <= high:
            raise InputError(f"{value!r} is not a whole number from {low:,} to {high:,}")
        return int(result)

    return parse


def choice(choices: Iterable[str]) -> Parser:
    valid = {name.lower(): name for name in choices}

    def parse(value: Any) -> str:
        if (name := str(value).strip().lower()) not in valid:
            raise unknown("value", value, valid.values())
        return valid[name]

    return parse


def text(value: Any) -> str:
    if value is None or isinstance(value, bool | list | dict) or not str(value).strip():
        raise InputError(f"{value!r} is not a name")
    return str(value)


def policy_list(value: Any) -> list[str]:
    """Built-in policies or `module:name`, perhaps with arguments. "all" is every built-in one."""
    return _loadable(value, POLICIES, load_policy)


def sensor_list(value: Any) -> list[str]:
    """Built-in sensors or `module:Class`, perhaps with arguments. "all" is every built-in one."""
    return _loadable(value, SENSORS, check_sensor)


def _loadable(value: Any, built_in: Collection[str], load: Parser) -> list[str]:
    def parse(name: str) -> str:
        name = name.lower() if name.lower() in built_in else name
        load(name)
        return name

    return several_or_all(parse, built_in)(value)


def rule_list(value: Any) -> list[str]:
    """None or several rules of one's own, each as `module:name`, perhaps with arguments."""
    names = several(text)(value) if value else []
    for name in names:
        load_rule(name)
    return names


def several_or_all(parse: Parser, everything: Iterable[str]) -> Parser:
    """A list of names, in which "all" stands for `everything`."""

    def parse_all(value: Any) -> list[Any]:
        names: list[str] = []
        for name in several(str)(value):
            names += everything if name.lower() == "all" else [name.strip()]
        return several(parse)(names)

    return parse_all


def optional(parse: Parser) -> Parser:
    return lambda value: None if value in (None, "") else parse(value)


def several(parse: Parser) -> Parser:
    """A list as people type it: `0.1,0.3`, `[0.1, 0.3]`, `0.1 0.3` or one value. Repeats go.

    An item keeps its arguments as typed: `verify(looks=9, pause=2),mine:policy` has two items.
    """

    def parse_all(value: Any) -> list[Any]:
        if isinstance(value, str):
            value = list(_items(value))
        items = list(value) if isinstance(value, Iterable) else [value]
        if not items:
            raise InputError("the list is empty; give at least one value")
        return list(dict.fromkeys(parse(item) for item in items))

    return parse_all


def _items(typed: str) -> Iterator[str]:
    """The words of a list, each with the parentheses that follow it."""
    end = 0
    while word := WORD.search(typed, end):
        end = word.end()
        is_name = not math.isfinite(_float(word[0]))
        if is_name and typed[end:].lstrip().startswith("("):
            end = _closing(typed, end)
        yield typed[word.start() : end]


def _closing(typed: str, start: int) -> int:
    """Where the parentheses that open after `start` close. If they never do, the end."""
    depth = 0
    for mark in PARENTHESIS_OR_STRING.finditer(typed, start):
        depth += {"(": 1, ")": -1}.get(mark[0], 0)
        if not depth:
            return mark.end()
    return len(typed)


def _jobs(value: Any) -> int:
    jobs = _float(value)
    if jobs != -1 and jobs not in range(1, 1025):
        raise InputError(f"{value!r} is not a number of processes (1 to 1,024, or -1 for all)")
    return int(jobs)


def _folder(value: Any) -> Path:
    if (path := Path(text(value)).expanduser()).is_file():
        raise InputError(f"{value!r} is a file, not a folder")
    return path


def address(value: Any) -> str:
    match = re.fullmatch(r"(\w+://)?\S+:(\d{1,5})/?", given := str(value).strip())
    if not match or not 0 < int(match[2]) < 2**16:
        raise InputError(f"{value!r} is not an address such as tcp://HOST:8786")
    return given.rstrip("/")


def _float(value: Any) -> float:
    try:
        return math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


STANDARD: dict[str, Parser] = {
    "seeds": integer(1, MOST_SEEDS),
    "first_seed": integer(),
    "jobs": _jobs,
    "out_dir": optional(_folder),
    "scheduler": optional(address),
}
UNDECLARED = {"jobs": -1, "scheduler": None}  # every notebook takes these, with these defaults


def check(namespace: Mapping[str, Any], parsers: Mapping[str, Parser]) -> dict[str, Any]:
    """The cleaned parameters of a notebook, given its globals and its own parsers."""
    history = namespace.get("In", ())
    namespace = {**UNDECLARED, **namespace}
    injected = _assigned(cell for cell in history if cell.startswith(INJECTED))
    declared = _assigned(cell for cell in history if not cell.startswith(INJECTED))
    known = namespace.keys() - (injected - declared - UNDECLARED.keys())
    parsers = {name: parse for name, parse in STANDARD.items() if name in known} | dict(parsers)
    if misspelt := injected - parsers.keys():
        raise unknown("parameter", min(misspelt), parsers)
    values = {}
    for name, parse in parsers.items():
        try:
            values[name] = parse(namespace[name])
        except InputError as error:
            raise InputError(f"parameter {name}: {error}") from None
    return values


def _assigned(cells: Iterable[str]) -> set[str]:
    """The names that cells of IPython's history set."""
    nodes: list[ast.AST] = []
    for cell in cells:
        with suppress(SyntaxError):  # a slip in live Jupyter
            nodes += ast.walk(ast.parse(cell))
    return {x.id for x in nodes if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Store)}
