"""`rsm go`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rsm.cli.output import OutputFile, json_option, say, say_json, say_table
from rsm.errors import InputError
from rsm.extras import require

if TYPE_CHECKING:
    from rsm.language import Command
    from rsm.language.trial import Result


@click.command()
@click.argument("text")
@click.option(
    "--house", "file", metavar="FILE", help="A house file. By default, the published house."
)
@click.option(
    "--move",
    "moves",
    multiple=True,
    metavar="OBJECT=PLACE",
    help="Move an object after the agent's tour. With no place, take it away.",
)
@click.option(
    "--model",
    default="siglip",
    show_default=True,
    help="siglip, clip, a name on the Hugging Face hub, or a folder.",
)
@click.option("--color-only", is_flag=True, help="Compare colours, with no image-text model.")
@click.option(
    "--miss-rate", type=click.FloatRange(0, 1), default=0.0, help="Of the sensor, on the errand."
)
@click.option(
    "--seed", type=click.IntRange(0, 2**31), default=0, help="Fixes the decor and the noise."
)
@click.option("--picture", type=OutputFile(".png", ".svg", ".pdf"), help="Draw the route.")
@json_option
def go(
    text: str,
    file: str | None,
    moves: tuple[str, ...],
    model: str,
    color_only: bool,
    miss_rate: float,
    seed: int,
    picture: Path | None,
    as_json: bool,
) -> int:
    """Tour a simulated house, then follow a command such as "go to the red mug".

    Exits 0 on reaching the thing, and 1 if nothing fits or the agent ends by the wrong one.
    """
    require("language", "vision", *["models"] * (not color_only), *["plot"] * bool(picture))
    from rsm.language import parse
    from rsm.language.judges import ByImageText, by_color
    from rsm.language.trial import Toured
    from rsm.models import Embedder
    from rsm.perception import Independent
    from rsm.world import PUBLISHED_HOUSE, read_house

    command = parse(text)
    later = house = read_house(file) if file else PUBLISHED_HOUSE
    for move in moves:
        label, equals, place = (part.strip().lower() for part in move.partition("="))
        if not equals:
            advice = 'write it as "blue mug=counter", or "blue mug=" for gone'
            raise InputError(f"--move {move!r}: {advice}")
        later = later.moved(later.index(label), place or None)
    judge = by_color if color_only else ByImageText(Embedder(model))
    result = Toured(house, seed).follow(command, judge, later, Independent(miss_rate))
    if picture:
        from rsm.language.drawing import draw_errand

        draw_errand(later, command, result.errand).savefig(picture)
    if as_json:
        say_json(_report(command, result))
    else:
        _say(command, result)
    return 0 if result.reached else 1


def _report(command: "Command", result: "Result") -> dict[str, Any]:
    errand = result.errand
    return {
        "object": result.reached[0].label if result.reached else None,
        "reached": bool(result.reached),
        "place": errand.place,
        "outcome": errand.report(command),
        "command": asdict(command),
        "candidates": [
            {"place": c.place, "fit": c.fit, "probability": c.probability}
            for c in errand.candidates
        ],
        "visits": [{"place": v.place, "verdict": v.verdict} for v in errand.visits],
        "route": errand.route,
    }


def _say(command: "Command", result: "Result") -> None:
    errand = result.errand
    say("Parse: " + ", ".join(f"{k} = {v}" for k, v in asdict(command).items() if v))
    say(f"Candidates: {len(errand.candidates)} in memory")
    rows = [
        (f"  {c.place}", f"fit {c.fit:.2f}", f"still there {c.probability:.2f}")
        for c in errand.candidates
    ]
    say_table(rows)
    start, end = errand.route[0], errand.route[-1]
    say(f"Route: from {start} to {end}, {result.steps} steps and {result.looks} looks")
    say_table([(f"  {visit.place}", visit.verdict) for visit in errand.visits])
    say(f"Outcome: {errand.report(command)}")
    if not result.success:
        say("The simulator scores that as wrong.")


COMMANDS = [go]
