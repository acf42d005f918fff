"""`rsm twoview` and `rsm verify`."""

import json
import math
import re
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from rsm.cli.output import OutputFile, json_option, say, say_json, say_table, spare_inputs, warn
from rsm.errors import Unavailable
from rsm.extras import require

STATUS = {"RAISED": 0, "PASS": 0, "FLAT": 1, "no-object": 1, "FAIL": 1}  # and 3 for the others
PICTURE = OutputFile(".png", ".jpg", ".jpeg", ".webp")
INPUTS = ("second", "right", "mask", "depth", "later")  # the files that may go with the first photo
FLAT_TOP = "Accept a thing that shows no sides, such as a book. A print on a box then passes too."


class Numbers(click.ParamType):
    """A fixed count of numbers, such as `x,y,w,h`; or a word that stands for a value."""

    def __init__(self, name: str, **words: bool) -> None:
        self.name = name
        self.words = words

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value in self.words:
            return self.words[value]
        try:
            numbers = tuple(map(float, re.findall(r"[^\s,;()\[\]]+", value)))
        except ValueError:
            numbers = ()
        wanted = self.name.split(",")
        if len(numbers) != len(wanted) or not all(map(math.isfinite, numbers)):
            self.fail(f"{value!r} is not {self.name}", param, ctx)
        return numbers


def reporting(check: Callable[..., Any]) -> Callable[..., int]:
    """A command from a check, which takes the first photo and gives a report and an explanation."""

    @click.option("--mask", metavar="IMAGE", help="A picture that is bright on the object.")
    @click.option("--allow-flat-top", is_flag=True, help=FLAT_TOP)
    @click.option("--overlay-out", "--overlay", type=PICTURE, help="Draw the report on the photo.")
    @click.option("--json-out", type=OutputFile(), help="Save the report as JSON.")
    @click.option("--quiet", is_flag=True, help="Print no report; the exit status says it.")
    @json_option
    @wraps(check)
    def command(
        image: str,
        overlay_out: Path | None,
        json_out: Path | None,
        quiet: bool,
        as_json: bool,
        **options: Any,
    ) -> int:
        require("vision")
        from rsm.outcome.photos import load_photo

        others = [options.get(name) for name in INPUTS]
        spare_inputs([overlay_out, json_out], [image, *others])
        photo = load_photo(image)
        report, explanation = check(photo, **options)
        result = report.to_dict()
        if explanation:
            result["explanation"] = explanation
        if overlay_out:
            report.draw(photo).save(overlay_out)
        if json_out:
            json_out.write_text(json.dumps(result, indent=1) + "\n", "utf-8")
        if as_json:
            say_json(result)
        elif not quiet:
            verdict, rows = report.describe()
            say(verdict)
            say_table([(f"  {name}", value) for name, value in rows if value])
            if explanation:
                say(f"Gemini's explanation, which does not bear on the verdict:\n{explanation}")
        return STATUS.get(report.verdict, 3)

    return command


@click.command()
@click.argument("image", metavar="LEFT")
@click.argument("right")
@click.option("--roi", type=Numbers("x,y,w,h"), help="The object in LEFT. By default it is found.")
@reporting
def twoview(photo: Any, **options: Any) -> tuple[Any, None]:
    """Real or printed? Compare two photos taken about 10 cm apart.

    Exits 0 for RAISED, 1 for FLAT or no-object, and 3 for detect-fail.
    """
    from rsm.outcome import check_pair

    return check_pair(photo, **options), None


@click.command()
@click.argument("image")
@click.option(
    "--task",
    required=True,
    metavar="NAME",
    help="A quadrant such as bottom_left, or center, consolidate, spread or clear_region.",
)
@click.option("--roi", type=Numbers("x,y,w,h"), help="The field in which the task is set.")
@click.option(
    "--isolate",
    default="auto",
    metavar="MODE",
    help="auto, none, depth_plane or largest_component.",
)
@click.option("--second", "--parallax", metavar="IMAGE", help="A picture from about 10 cm aside.")
@click.option("--depth", metavar="FILE", help="A height map, or camera depth: .npy or an image.")
@click.option("--table-z", type=float, help="The table's value in a height map.")
@click.option(
    "--depth-scale", type=float, metavar="UNITS_PER_M", help="Of camera depth, such as 1000."
)
@click.option("--intrinsics", type=Numbers("fx,fy,cx,cy"), help="In pixels of IMAGE.")
@click.option("--later", metavar="IMAGE", help="A later picture from the same spot.")
@click.option(
    "--grasp",
    type=Numbers("x,y", empty=False),
    help="The pixel at which the gripper let go, or `empty` if it held nothing.",
)
@click.option(
    "--target",
    type=Numbers("x,y", green=True),
    is_flag=False,
    flag_value="green",
    help="Require the object within 2 cm of the green mark, or of this pixel.",
)
@click.option("--rule", type=click.Choice(["contract", "published"]), default="contract")
@click.option(
    "--robotics-er",
    is_flag=True,
    help="Send the picture and the report to Gemini, to be explained.",
)
@click.option("--gemini-model", metavar="NAME", help="For --robotics-er.")
@reporting
def verify(
    photo: Any, target: Any, robotics_er: bool, gemini_model: str | None, **evidence: Any
) -> tuple[Any, str | None]:
    """Was a task done? A pass needs the picture, and either depth or a second view.

    Exits 0 for PASS, 1 for FAIL, and 3 for CONTESTED or ABSTAIN.
    """
    from rsm.outcome import gemini, verify_spatial_task

    if robotics_er:
        gemini.api_key()
    report = verify_spatial_task(photo, target=target or False, **evidence)
    if robotics_er:
        question = gemini.EXPLAIN + json.dumps(report.to_dict())
        try:
            return report, gemini.ask(question, photo.pixels, gemini_model)
        except Unavailable as error:
            warn(f"the verdict stands, with no explanation. {error}")
    return report, None


COMMANDS = [twoview, verify]
