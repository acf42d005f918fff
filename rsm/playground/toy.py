"""What a toy is: controls, a picture in HTML, and a sentence. A page and Jupyter show the same."""

import csv
import io
import json
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from itertools import groupby
from typing import Any, ClassVar

from rsm.errors import InputError, unknown

OURS, VOTE, GREY = "#D55E00", "#0072B2", "#8C8C8C"  # as in the book's figures
AGAIN = "Start again"  # a button that any toy may have


@dataclass(frozen=True)
class Slider:
    """Any number in a range, or any whole one if `start` is an `int`. `step` is for dragging."""

    label: str
    start: float
    low: float
    high: float
    step: float

    def checked(self, value: Any) -> float:
        whole = isinstance(self.start, int)
        in_range = isinstance(value, int | float) and self.low <= value <= self.high
        if not in_range or (whole and value % 1):
            raise InputError(self.rule)
        return int(value) if whole else float(value)

    @property
    def rule(self) -> str:
        kind = "whole number" if isinstance(self.start, int) else "number"
        return f"Give a {kind} from {self.low:g} to {self.high:g}."


@dataclass(frozen=True)
class Buttons:
    """A row of buttons. If one is pressed at the `start`, the last one pressed stays down."""

    label: str
    options: tuple[str, ...]
    start: str | None = None

    def checked(self, value: Any) -> str:
        if value not in self.options:
            raise unknown("button", value, self.options)
        return str(value)


class Toy:
    """Something that a reader plays with, by `act`. While it is `busy`, call `step` again."""

    controls: ClassVar[Mapping[str, Slider | Buttons]]

    def __init__(self) -> None:
        self.values: dict[str, Any] = {name: c.start for name, c in self.controls.items()}
        self.rows: list[dict[str, Any]] = []  # the numbers behind the picture
        self.said, self.busy = "", False
        self._calls: list[str] = []
        self.start()

    def act(self, name: str, value: float | str) -> None:
        """Set a slider, or press a button."""
        if name not in self.controls:
            raise unknown("control", name, self.controls)
        control = self.controls[name]
        value = control.checked(value)
        if control.start is not None:
            self.values[name] = value
        call = f"act({name!r}, "
        if isinstance(control, Slider) and self._calls and self._calls[-1].startswith(call):
            self._calls.pop()  # of a drag, only its end matters
        self._calls.append(f"{call}{value!r})")
        if value == AGAIN:
            self.start()
        else:
            self.respond(name, value)

    def step(self) -> None:
        """Do the next small piece of a long job, if there is one."""
        if self.busy:
            self._calls.append("step()")
            self.work()

    def start(self) -> None:
        raise NotImplementedError

    def respond(self, name: str, value: Any) -> None:
        raise NotImplementedError

    def work(self) -> None:
        raise NotImplementedError

    def picture(self) -> str:
        raise NotImplementedError

    def numbers(self) -> str:
        """`rows`, as CSV."""
        text = io.StringIO()
        writer = csv.DictWriter(text, [*self.rows[0]] if self.rows else [], lineterminator="\n")
        writer.writeheader()
        writer.writerows(self.rows)
        return text.getvalue()

    def script(self) -> str:
        """Python that repeats all that has been done, and prints the numbers."""
        name = type(self).__name__
        lines = [f"from rsm.playground import {name}", "", f"toy = {name}()"]
        for call, repeats in groupby(self._calls):
            count = len([*repeats])
            lines.append(f"for _ in range({count}):\n    " * (count > 1) + f"toy.{call}")
        return "\n".join([*lines, "print(toy.numbers())"])

    def shown(self) -> str:
        """All that a page shows, as JSON."""
        words = {"said": self.said, "numbers": self.numbers(), "script": self.script()}
        state = {"picture": self.picture(), "values": self.values, "busy": self.busy}
        return json.dumps(words | state)


def percent(share: float) -> str:
    """A probability in whole percent, which claims no certainty that it does not have."""
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def bar(name: str, share: float, color: str, text: str = "", span: tuple[float, ...] = ()) -> str:
    """A named bar from 0 to 1, with its value or another `text`, and perhaps an interval."""
    marks = f'<rect width="100%" height="100%" fill="{GREY}" opacity=".2"/>'
    marks += f'<rect width="{share:.1%}" height="100%" fill="{color}"/>'
    if span:
        ends = f'x1="{span[0]:.1%}" x2="{span[1]:.1%}"'
        marks += f'<line {ends} y1="50%" y2="50%" stroke="currentColor" stroke-width="3"/>'
    return (
        '<div style="display:flex;flex-wrap:wrap;align-items:center;gap:0 .5em;line-height:1.5">'
        f'<span style="flex:0 0 {12 if span else 7}em">{escape(name)}</span>'
        f'<svg height="14" style="flex:1 1 3em;width:0" aria-hidden="true">{marks}</svg>'
        f'<span style="flex:0 0 {14 if span else 3}em">{escape(text or percent(share))}</span>'
        "</div>"
    )


def side_by_side(*parts: str) -> str:
    """Parts in a row, or one under another where the page is narrow."""
    boxes = "".join(f'<div style="flex:1 1 16em;min-width:0">{part}</div>' for part in parts)
    return f'<div style="display:flex;flex-wrap:wrap;align-items:center;gap:.5em 1em">{boxes}</div>'
