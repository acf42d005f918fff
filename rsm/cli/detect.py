"""The commands that run or train a detector: `rsm detect`, `train-detector` and `rooms`."""

import re
from pathlib import Path

import click

from rsm.cli.output import OutputFile, json_option, say, say_json, warn
from rsm.errors import InputError, counted
from rsm.extras import require
from rsm.frame import canonical

MOST_THINGS = 2000
IMAGE = OutputFile(".png", ".jpg", ".jpeg")
FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.argument("source", metavar="VIDEO_OR_FOLDER", type=Path)
@click.option("--out", metavar="LOG", type=OutputFile(), help="The CSV to write, or go on with.")
@click.option("--model", metavar="NAME", help="On the hub, or an ONNX file.  [default: DETR]")
@click.option("--things", metavar="WORDS", help='What to report, as in "keys,red mug,blue mug".')
@click.option(
    "--opinion/--no-opinion",
    default=None,
    help="Ask SigLIP about each doubtful box.  [default: unless --model is given]",
)
@click.option(
    "--fps",
    type=float,
    metavar="N",
    help="Frames to take from each second of a video (2), or pictures a second in a folder (1).",
)
@click.option("--min-score", type=float, metavar="S", default=0.5, show_default=True)
@click.option("--save-frame", metavar="PICTURE", type=IMAGE, help="The first, to draw places on.")
@json_option
def detect(
    source: Path,
    out: Path | None,
    model: str | None,
    things: str | None,
    opinion: bool | None,
    fps: float | None,
    min_score: float,
    save_frame: Path | None,
    as_json: bool,
) -> None:
    """Run a pretrained detector on a video or a folder of pictures, and write a log.

    If it is stopped, the same command goes on from where it was.
    """
    if not (out or save_frame):
        raise click.UsageError("give --out LOG, or --save-frame PICTURE, or both")
    if not 0 <= min_score <= 1:
        raise InputError(f"--min-score must be between 0 and 1, not {min_score:g}")
    if things is not None and model:
        raise InputError("--things has a model of its own; leave out --model")
    names = [] if things is None else _listed(things)
    needs = ["vision", "models"] if out and not model else ["vision"]
    require(*needs)
    from PIL import Image

    from rsm.perception.footage import Footage
    from rsm.perception.recording import frames_in, load_detector, record

    footage, added = Footage(source, fps), 0
    done = frames_in(out) if out else []
    if save_frame:
        if source.resolve() in (save_frame.resolve(), save_frame.resolve().parent):
            raise InputError(f"--save-frame {save_frame}: save it apart from the footage")
        shots = iter(footage)
        Image.fromarray(next(shots).picture()).save(save_frame)
    if out:
        opinion = not model if opinion is None else opinion
        detector = load_detector(model, min_score, opinion, names)
        added = record(footage, detector, out, done)
        for warning in footage.warnings:
            warn(warning)
    if as_json:
        return say_json({"frames": len(done) + added, "added": added})
    if save_frame:
        say(f"Saved the first frame as {save_frame}.")
    if out:
        earlier = f", after {len(done):,} already there" if done else ""
        say(f"Wrote {counted(added, 'frame')} to {out}{earlier}.")
    return None


def _listed(things: str) -> list[str]:
    typed = map(canonical, re.split("[,;\n]", things))
    names = list(dict.fromkeys(filter(None, typed)))
    if not 0 < len(names) <= MOST_THINGS:
        raise InputError(f'--things takes 1 to {MOST_THINGS:,} names, as in "keys,red mug"')
    return names


@click.command("train-detector")
@click.option("--out", required=True, type=OutputFile())
@click.option("--houses", type=click.IntRange(1, 20_000), default=4000, show_default=True)
@click.option("--steps", type=click.IntRange(10), default=12_000, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
def train_detector(out: Path, houses: int, steps: int, seed: int) -> None:
    """Train our detector on renders and write it as ONNX. It takes about 15 CPU minutes."""
    require("vision", "models")
    from rsm.perception.training import train

    train(out, houses, steps, seed)
    click.echo(out)


@click.group()
def rooms() -> None:
    """Render the 3D rooms, and record what a detector sees in them."""


@rooms.command()
@click.argument("folder", type=FOLDER)
@click.option("--model", default="facebook/detr-resnet-50", show_default=True)
def record(folder: Path, model: str) -> None:
    """Record a bank of observations in FOLDER, or finish one. It takes about a CPU hour."""
    require("rooms")
    from rsm.experiments.rooms import bank

    click.echo(bank.record(folder, model).folder)


@rooms.command()
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
def film(out: Path) -> None:
    """Film a mug that moves, as the MP4 file OUT, and write its places beside it for LabelMe."""
    require("rooms")
    from rsm.experiments.rooms.renders import write_film

    for path in write_film(out):
        click.echo(path)


@rooms.command()
@click.argument("folder", type=FOLDER)
def pictures(folder: Path) -> None:
    """Record the table that the chapter shows, with its pictures, in FOLDER."""
    require("rooms")
    from rsm.experiments.rooms.renders import write_showcase

    for path in write_showcase(folder):
        click.echo(path)


COMMANDS = [detect, train_detector, rooms]
