"""Sliders and toys as plain HTML, whose controls work by keyboard and screen reader.

With no script they stay disabled over the picture that they open at. `static/controls.js` brings a
slider to life, and `static/playground.js` a toy.
"""

from collections.abc import Iterator
from html import escape
from typing import Any

from nbformat import NotebookNode

from rsm.build.notebooks import tags_of, widget_models
from rsm.playground import TOYS
from rsm.playground.toy import Buttons, Slider

VIEW = "application/vnd.jupyter.widget-view+json"
INERT = 'autocomplete="off" disabled'
REFUSAL = '<span class="rsm-refusal" role="alert"></span>'
NEEDS_SCRIPT = "This is a still picture: its controls need JavaScript."
NEEDS_SERVER = (
    "This is a still picture. To play, build the site where npm is installed, and serve it: "
    "<code>make serve</code>, or <code>python -m http.server -d _build/html</code>."
)


def shown_widgets(notebook: NotebookNode) -> Iterator[NotebookNode]:
    """The outputs on a notebook's page that are Jupyter's widgets."""
    for cell in notebook.cells:
        if not tags_of(cell) & {"remove-output", "remove-cell"}:
            for output in cell.get("outputs", ()):
                if VIEW in output.get("data", ()):
                    yield output


def make_plain(notebook: NotebookNode) -> list[tuple[str, NotebookNode]]:
    """Turn the widgets of `play` and `scrubber` into HTML. Returns each slider, with its name."""
    models, sliders = widget_models(notebook), []
    for output in shown_widgets(notebook):
        widget = models.get(output.data[VIEW]["model_id"], {}).get("state", {})
        for name in widget.get("_dom_classes", ()):
            if name.startswith("play_"):
                output.data = {"text/html": toy(name.removeprefix("play_"))}
            elif name.startswith("slider_"):
                output.data = {"text/html": _scrubber(models, widget["children"])}
                sliders.append((name, output))
    return sliders


def _scrubber(models: dict[str, Any], parts: list[str]) -> str:
    """A control for each axis, and then stacks of pictures, nested in the same order."""

    def model(key: str) -> dict[str, Any]:
        return models[key.removeprefix("IPY_MODEL_")]

    def stack(key: str, controls: list[str]) -> str:
        state = model(key)["state"]
        if not controls:
            return state["value"]
        shown = model(controls[0])["state"].get("index") or 0
        layers = ""
        for index, child in enumerate(state["children"]):
            layers += f"<div{' hidden' * (index != shown)}>{stack(child, controls[1:])}</div>"
        return f'<div data-follows="{escape(controls[0])}" aria-live="polite">{layers}</div>'

    *controls, pictures = parts
    markup = ""
    for key in controls:
        markup += f'<div class="rsm-control" data-control="{escape(key)}">{_axis(model(key))}</div>'
    markup += stack(pictures, controls)
    return f'<div class="rsm-widget">{markup}<p class="rsm-still">{NEEDS_SCRIPT}</p></div>'


def _axis(model: dict[str, Any]) -> str:
    """A menu, or a slider over the options' numbers with a box that shows and takes an option."""
    state, options = model["state"], ""
    name = escape(state.get("description") or "Choose")
    index = state.get("index") or 0
    labels = [escape(label) for label in state["_options_labels"]]
    for number, label in enumerate(labels):
        options += f'<option value="{number}"{" selected" * (number == index)}>{label}</option>'
    if model["model_name"] == "DropdownModel":
        return f"<label>{name}<select {INERT}>{options}</select></label>"
    return (
        f'<label>{name}<input type="range" max="{len(labels) - 1}" value="{index}" '
        f'aria-valuetext="{labels[index]}" {INERT}></label>'
        f'<input type="text" value="{labels[index]}" size="{max(map(len, labels)) + 1}" '
        f'aria-label="{name}: type a value" {INERT}>{REFUSAL}<template>{options}</template>'
    )


def toy(name: str) -> str:
    """A toy of the playground as it starts. It is all on one line, for Markdown."""
    fresh, controls = TOYS[name](), ""
    for key, control in fresh.controls.items():
        inputs = _slider(control) if isinstance(control, Slider) else _buttons(control)
        controls += f'<div class="rsm-control" data-name="{key}">{inputs}</div>'
    markup = f"""<div class="rsm-widget rsm-toy" data-toy="{name}">
<div class="rsm-scene">{fresh.picture()}</div>
<p class="rsm-said" aria-live="polite">{escape(fresh.said)}</p>
<p class="rsm-still" role="status">{NEEDS_SERVER}</p>{controls}
<div class="rsm-origin rsm-screen-only" hidden><a download="{name}.csv">Numbers (CSV)</a>
<details><summary>Remake</summary><pre>{escape(fresh.script()).replace(chr(10), "&#10;")}</pre>
</details></div></div>"""
    return markup.replace("\n", " ")


def _slider(slider: Slider) -> str:
    label, start = escape(slider.label), f'value="{slider.start:g}" {INERT}'
    ends = f'min="{slider.low}" max="{slider.high}" step="{slider.step}"'
    whole = " data-whole" * isinstance(slider.start, int)
    return (
        f'<label><span>{label}</span><input type="range" {ends} {start}></label>'
        f'<input type="text" inputmode="decimal" size="4" aria-label="{label}: type a value" '
        f'data-rule="{slider.rule}"{whole} {start}>{REFUSAL}'
    )


def _buttons(row: Buttons) -> str:
    buttons = ""
    for option in row.options:
        pressed = f' aria-pressed="{str(option == row.start).lower()}"' if row.start else ""
        buttons += f'<button type="button"{pressed} disabled>{escape(option)}</button>'
    return f"<fieldset><legend>{escape(row.label)}</legend>{buttons}</fieldset>"
