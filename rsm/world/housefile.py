"""A house as text: a map, and a line for each piece of furniture. See `book/manual/houses.md`."""

import os
import re
import string
import unicodedata
from collections import deque
from collections.abc import Container
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from rsm.errors import InputError
from rsm.frame import canonical
from rsm.tables import open_text
from rsm.world.generate import MOST_OBJECTS
from rsm.world.grid import HEADINGS, Cell, Pose
from rsm.world.house import FloorPlan, House, Item

WALL, FLOOR, DOOR, START = "#", ".", "+", "@"
FACINGS = ("up", "right", "down", "left")  # in the order of HEADINGS
MOST_CELLS = 200  # on a side
MOST_CHARACTERS = 1_000_000

# A row of the map can start with "# " too, but it holds no word and ends with a wall.
COMMENT = re.compile(r"//.*|#++\s(?=.*\w\w).*[^#]")
# The quantifiers are possessive, or a long run of spaces would take quadratic time to refuse.
ENTRY = re.compile(r"(?P<symbol>\S)\s*+=\s*+(?P<text>.*)")
PIECE = re.compile(r"(?P<name>[^():]++)(?:\((?P<room>[^():]++)\))?\s*+(?::(?P<objects>.*))?")


class Line(NamedTuple):
    number: int
    text: str

    def error(self, cause: str) -> InputError:
        return InputError(f"line {self.number}: {cause}")


class Piece(NamedTuple):
    symbol: str
    name: str
    room: str
    objects: list[str]


def read_house(path: str | os.PathLike[str]) -> House:
    """The house in a text file. A fault is an `InputError` that names the file and the line."""
    with open_text(path) as file:
        text = file.read(MOST_CHARACTERS + 1)
    try:
        return parse_house(text)
    except InputError as error:
        cause = str(error)
        raise InputError(f"{path}{',' if cause.startswith('line ') else ':'} {cause}") from None


def write_house(house: House, path: str | os.PathLike[str]) -> None:
    """Save a house as a new file, to edit and read again. An existing file is left alone."""
    text = format_house(house)
    try:
        with Path(path).open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def parse_house(text: str) -> House:
    """The house that a text describes. Its first row is the top one, with the highest y."""
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"a house file has at most {MOST_CHARACTERS:,} characters")
    rows, entries = _split(text)
    facing = entries.pop(START, Line(0, "right"))
    if facing.text.lower() not in FACINGS:
        raise facing.error(f"{START!r} faces up, right, down or left, not {facing.text!r:.40}")
    pieces = _pieces(entries)
    symbols, marks = _read_map(rows, entries)
    if unused := [symbol for symbol in entries if symbol not in marks]:
        raise entries[unused[0]].error(f"{unused[0]!r} is not on the map")
    if START not in marks:
        raise rows[0].error(f"the map has no {START!r}; put it where the agent starts")

    floor = {cell for cell, symbol in symbols.items() if symbol != WALL}
    reached = _spread({marks[START]: ""}, floor)
    if shut := [cell for cell in symbols if cell in floor and cell not in reached]:
        x, y = shut[0]
        raise rows[-1 - y].error(
            f"the room at column {x + 1} cannot be reached from {START!r}; "
            f"give it a door ({DOOR!r}) or fill it with {WALL!r}"
        )
    furniture = {piece.name: marks[piece.symbol] for piece in pieces}
    named = {marks[piece.symbol]: piece.room for piece in pieces if piece.room}
    rooms = _rooms(named, floor, inside={cell for cell in floor if symbols[cell] != DOOR})
    start = Pose(*marks[START], FACINGS.index(facing.text.lower()))
    walls = frozenset(symbols.keys() - floor)
    items = (Item(label, p.name, furniture[p.name]) for p in pieces for label in p.objects)
    plan = FloorPlan(len(rows[0].text), len(rows), rooms, furniture, start, walls)
    return House(plan, tuple(items))


def format_house(house: House) -> str:
    """The text of a house. Objects are put on their furniture, and absent ones are left out."""
    plan = house.plan
    letters = (c for c in map(chr, range(0xC0, 0xA000)) if c.isalpha() and _plain(c) == c)
    spare = chain(string.ascii_uppercase, string.ascii_lowercase, string.digits, letters)
    marks = {plan.start.cell: START}
    legend = [f"{START} = {FACINGS[plan.start.facing]}"]
    for symbol, (name, cell) in zip(spare, plan.furniture.items(), strict=False):
        labels = [item.label for item in house.items if item.place == name]
        room = plan.rooms[cell]
        if cell in marks:
            raise InputError(f"{name!r} shares its cell, which a house file cannot show")
        if unfit := [text for text in (name, room, *labels) if re.search(r"[():,;\r\n]", text)]:
            raise InputError(f"a house file cannot show {unfit[0]!r}, which has one of ():,;")
        marks[cell] = symbol
        legend.append(f"{symbol} = {name} ({room}){': ' if labels else ''}{', '.join(labels)}")

    def ground(x: int, y: int) -> str:
        if (x, y) in plan.walls:
            return WALL
        for dx, dy in HEADINGS[:2]:
            jambs = {(x + dy, y + dx), (x - dy, y - dx)}
            if jambs <= plan.walls and plan.rooms.get((x - dx, y - dy)) != plan.rooms[x, y]:
                return DOOR
        return FLOOR

    rows = [
        "".join(marks.get((x, y)) or ground(x, y) for x in range(plan.width))
        for y in reversed(range(plan.height))
    ]
    return "\n".join([*rows, "", *legend, ""])


def _plain(text: str) -> str:
    """Undo what editors do to typing: "…" for three dots, fixed spaces, invisible marks."""
    return re.sub("[\ufeff\u200b\x1a]", "", unicodedata.normalize("NFKC", text))


def _split(text: str) -> tuple[list[Line], dict[str, Line]]:
    """The rows of the map, and what follows the `=` for each symbol."""
    rows: list[Line] = []
    entries: dict[str, Line] = {}
    for number, raw in enumerate(re.split(r"\r\n|\r|\n", _plain(text)), start=1):
        line = Line(number, raw.partition(" //")[0].strip())
        if entry := ENTRY.fullmatch(line.text):
            symbol = entry["symbol"]
            if symbol in WALL + FLOOR + DOOR:
                raise line.error(f"{symbol!r} has a fixed meaning; give the furniture a letter")
            if symbol in entries:
                raise line.error(f"{symbol!r} is already defined on line {entries[symbol].number}")
            entries[symbol] = Line(number, entry["text"])
        elif line.text and not COMMENT.fullmatch(line.text):
            if "=" in line.text or ":" in line.text:
                raise line.error("furniture is one symbol and '=', as in 'T = table: blue mug'")
            rows.append(line)
    if not rows:
        raise InputError(
            f"there is no map; draw one with {WALL!r} for wall and {FLOOR!r} for floor"
        )
    return rows, entries


def _pieces(entries: dict[str, Line]) -> list[Piece]:
    """The furniture. Each piece has a name of its own, which no object has either."""
    pieces = []
    lines: dict[str, int] = {}
    for symbol, line in entries.items():
        if not (match := PIECE.fullmatch(line.text)):
            raise line.error("write furniture as 'T = table (kitchen): blue mug, apple'")
        name = canonical(match["name"])
        room = canonical(match["room"] or "")
        if lines.setdefault(name, line.number) != line.number:
            raise line.error(f"line {lines[name]} already has a {name!r}; number this one")
        labels = map(canonical, re.split("[,;]", match["objects"] or ""))
        pieces.append(Piece(symbol, name, room, [label for label in labels if label]))
    count = 0
    for piece, line in zip(pieces, entries.values(), strict=True):
        count += len(piece.objects)
        if count > MOST_OBJECTS:
            raise line.error(f"a house has at most {MOST_OBJECTS:,} objects")
        if clash := [label for label in piece.objects if label in lines]:
            raise line.error(f"{clash[0]!r} is the furniture of line {lines[clash[0]]}; rename one")
    return pieces


def _read_map(rows: list[Line], pieces: Container[str]) -> tuple[dict[Cell, str], dict[str, Cell]]:
    """The symbol on each cell in reading order, and the cell of each piece and of the start."""
    widths = [len(row.text) for row in rows[: MOST_CELLS + 1]]
    width = max(widths, key=widths.count)
    symbols: dict[Cell, str] = {}
    marks: dict[str, Cell] = {}
    for index, row in enumerate(rows):
        if max(index + 1, len(row.text)) > MOST_CELLS:
            raise row.error(f"a map has at most {MOST_CELLS} cells on a side")
        for x, symbol in enumerate(row.text.replace(" ", FLOOR)):
            cell = x, len(rows) - 1 - index
            where = f"{symbol!r} at column {x + 1}"
            symbols[cell] = symbol
            if symbol in WALL + FLOOR + DOOR:
                continue
            if symbol != START and symbol not in pieces:
                raise row.error(
                    f"unknown symbol {where}; use # . + @, define it in a line such as "
                    "'T = table', or start a comment with //"
                )
            if symbol in marks:
                first = rows[-1 - marks[symbol][1]].number
                raise row.error(f"{where} is already on line {first}; it takes one cell")
            marks[symbol] = cell
        if len(row.text) != width:
            raise row.error(f"this row has {len(row.text)} cells, but the map is {width} wide")
    return symbols, marks


def _rooms(named: dict[Cell, str], floor: set[Cell], inside: set[Cell]) -> dict[Cell, str]:
    """A cell is in the room of the nearest named furniture on its side of the doors."""
    rooms = _spread(named, inside)
    taken = set(named.values())
    names = (name for n in range(1, len(floor) + 2) if (name := f"room {n}") not in taken)
    for cell in sorted(inside):
        if cell not in rooms:
            rooms |= _spread({cell: next(names)}, inside)
    # From the top right, so that a door goes to the room above it or to its right.
    return _spread(dict(sorted(rooms.items(), reverse=True)), floor)


def _spread(sources: dict[Cell, str], cells: Container[Cell]) -> dict[Cell, str]:
    """Give each of `cells` that can be walked to the name of its nearest source."""
    names, queue = dict(sources), deque(sources)
    while queue:
        x, y = queue.popleft()
        for neighbour in ((x + dx, y + dy) for dx, dy in HEADINGS):
            if neighbour in cells and neighbour not in names:
                names[neighbour] = names[x, y]
                queue.append(neighbour)
    return names
