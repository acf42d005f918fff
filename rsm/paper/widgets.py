"""Sliders that work in the built book, and controls that run new values in live Jupyter."""

import asyncio
import html
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import ipywidgets as ipw
import pandas as pd
from matplotlib.figure import Figure

from rsm.errors import InputError
from rsm.paper.chapter import Chapter
from rsm.paper.plotted import plotted
from rsm.paper.style import as_html, encode
from rsm.playground import TOYS
from rsm.playground.toy import Buttons, Slider

# A picture, perhaps with its numbers: a sentence, a small table, or both.
Picture = Figure | tuple[Figure, str | pd.DataFrame] | tuple[Figure, str, pd.DataFrame]
Draw = Callable[..., Picture]


def scrubber(
    draw: Draw,
    axes: Mapping[str, Sequence[Any]],
    alt: str,
    start: Sequence[Any] = (),
    menu: bool = False,
) -> ipw.VBox:
    """A slider for each axis, over pictures drawn in advance by `draw(value, ...)`.

    The sliders are linked to the pictures in the browser, so they need no kernel. They open at
    the values in `start`. With `menu`, the first axis is a drop-down list.
    `draw` returns a figure, or a figure and its numbers: a sentence, a small table or both,
    which a screen reader reads out. A picture costs the notebook 20 to 40 KB.
    The numbers of all the pictures are written to `slider_1.csv`, `slider_2.csv` and so on.
    """
    sliders = [
        (ipw.Dropdown if menu and not index else ipw.SelectionSlider)(
            options=[f"{value:g}" if isinstance(value, float) else str(value) for value in values],
            description=name,
            style={"description_width": "initial"},
            layout={"width": "min(96%, 34em)"},
        )
        for index, (name, values) in enumerate(axes.items())
    ]
    for slider, values, value in zip(sliders, axes.values(), start, strict=False):
        slider.index = list(values).index(value)

    tables = []

    def stack(chosen: tuple[Any, ...]) -> ipw.Widget:
        if len(chosen) == len(axes):
            setting, picture = dict(zip(axes, chosen, strict=True)), draw(*chosen)
            tables.append(_numbers(picture, setting))
            words = ", ".join(f"{name} {value}" for name, value in setting.items())
            return ipw.HTML(_image(picture, f"{alt} ({words})"))
        slider = sliders[len(chosen)]
        values = list(axes.values())[len(chosen)]
        pictures = ipw.Stack([stack((*chosen, value)) for value in values])
        pictures.selected_index = slider.index
        ipw.jslink((slider, "index"), (pictures, "selected_index"))
        return pictures

    widget, name = ipw.VBox([*sliders, stack(())]), "slider_0"
    if chapter := Chapter.running:
        chapter.sliders += 1
        name = f"slider_{chapter.sliders}"
        chapter.download(name, pd.concat(tables))
    return widget.add_class(name)  # by which the site knows it, and finds its file


def live(draw: Draw, name: str, value: float, alt: str, high: float = 1) -> ipw.VBox:
    """A slider from 0 to `high`, and a button that runs `draw` at its value. It needs a kernel."""
    slider = Slider(name, float(value), 0, high, high / 100)
    picture = ipw.HTML()

    def run(chosen: float) -> None:
        picture.value = "Running…"
        try:
            picture.value = _image(draw(chosen), f"{alt} ({name} {chosen})")
        except InputError as error:
            picture.value = html.escape(str(error))

    row, button = _slider(slider, run), ipw.Button(description="Run")
    button.on_click(lambda _: run(row.children[0].value))
    return ipw.VBox([row, button, picture])


def play(name: str) -> ipw.VBox:
    """A toy of the playground: "kettle", "room" or "batch". The site runs it in the browser."""
    toy, picture = TOYS[name](), ipw.HTML()
    rows: dict[str, ipw.Box] = {}

    def show() -> None:
        picture.value = f"{toy.picture()}<p>{html.escape(toy.said)}</p>"
        for key, control in toy.controls.items():
            if isinstance(control, Slider):
                rows[key].children[0].value = toy.values[key]
        if toy.busy:  # between two steps the kernel is free to hear a press of Stop
            asyncio.get_event_loop().call_later(0.01, go_on)

    def go_on() -> None:
        toy.step()
        show()

    def act(key: str, value: Any) -> None:
        if isinstance(toy.controls[key], Buttons) or value != toy.values[key]:
            toy.act(key, value)
            show()

    for key, control in toy.controls.items():
        make: Any = _slider if isinstance(control, Slider) else _buttons
        rows[key] = make(control, partial(act, key))
    show()
    return ipw.VBox([picture, *rows.values()]).add_class(f"play_{name}")


def _slider(control: Slider, changed: Callable[[float], None]) -> ipw.HBox:
    """A slider and a box to type in. A value out of range is refused beside them."""
    ends = {"min": control.low, "max": control.high, "step": control.step}
    slider = ipw.FloatSlider(control.start, **ends, description=control.label, readout=False)
    slider.continuous_update, slider.style.description_width = False, "initial"
    box, refusal = ipw.FloatText(control.start, layout={"width": "6em"}), ipw.Label()

    def typed(_: object) -> None:
        try:
            slider.value, refusal.value = control.checked(box.value), ""
        except InputError as error:
            refusal.value = str(error)

    def moved(_: object) -> None:
        box.value = slider.value
        changed(slider.value)

    box.observe(typed, "value")
    slider.observe(moved, "value")
    return ipw.HBox([slider, box, refusal])


def _buttons(control: Buttons, pressed: Callable[[str], None]) -> ipw.HBox:
    buttons = [ipw.Button(description=x, layout={"width": "auto"}) for x in control.options]
    for button in buttons:
        button.on_click(lambda button: pressed(button.description))
    return ipw.HBox([ipw.Label(control.label), *buttons], layout={"flex_flow": "row wrap"})


def _numbers(picture: Picture, setting: Mapping[str, Any]) -> pd.DataFrame:
    """A picture's table, or else what it plots and says, with its setting in the first columns."""
    figure, *notes = picture if isinstance(picture, tuple) else (picture,)
    if tables := [note for note in notes if isinstance(note, pd.DataFrame)]:
        rows = tables[0].reset_index(drop=not any(tables[0].index.names))
    else:
        rows = plotted(figure)
        if any(notes) or rows.empty:
            rows.loc[len(rows), ["series", "mark"]] = " ".join(notes), "caption"
    return pd.concat([pd.DataFrame(dict(setting), rows.index), rows], axis=1)


def _image(picture: Picture, alt: str) -> str:
    figure, *notes = picture if isinstance(picture, tuple) else (picture,)
    data = b64encode(encode(figure, "webp")).decode()
    markup = (
        f'<img alt="{html.escape(alt)}" style="max-width:100%" src="data:image/webp;base64,{data}">'
    )
    for note in notes:
        if isinstance(note, pd.DataFrame):
            markup += as_html(note)
        elif note:
            markup += f"<p>{html.escape(note)}</p>"
    return markup
