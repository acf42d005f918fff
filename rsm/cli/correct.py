"""`rsm tell` and `rsm forget`: what a person knows better."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from rsm.cli.ask import known_label, memory_option
from rsm.cli.output import json_option, say, say_json, warn
from rsm.errors import InputError, shortened
from rsm.files import locked
from rsm.frame import canonical
from rsm.logs.asking import catch_up, time_of, when
from rsm.logs.buffer import Buffer
from rsm.logs.rows import LONGEST_NAME
from rsm.memory.belief import Told


@click.command()
@click.argument("label", metavar="OBJECT")
@click.argument("place")
@memory_option
@click.option("--at", metavar="TIME", help="When it was there.  [default: the last frame]")
@json_option
def tell(label: str, place: str, path: str, at: str | None, as_json: bool) -> None:
    """Tell the memory that an OBJECT is at a PLACE. Later frames may overrule that."""
    label, place = (" ".join(x.encode(errors="replace").decode().split()) for x in (label, place))
    if not all(0 < len(name) <= LONGEST_NAME for name in (label, place)):
        raise InputError(
            f"the object and the place each need a name of 1 to {LONGEST_NAME:,} letters"
        )
    with _correcting(path) as buffer:
        memory = buffer.memory()
        time = time_of(memory, at)
        if memory.time is not None and time < memory.time:
            raise InputError(f"--at {at} is before the last frame, {when(memory, memory.time)}")
        label, labels = canonical(label), memory.labels()
        place = next((x for x in memory.places if canonical(x) == canonical(place)), place)
        is_new_place = place not in memory.places
        catch_up(memory, time)
        memory.tell(label, place, time)
        buffer.tell(Told(time, label, place))
    if is_new_place:
        warn(f"the place {shortened(place)} is new to this memory")
    is_label = label in memory.labels()  # and not the name of one object, such as "mug 2"
    if is_label and label not in labels:
        warn(f"the object {shortened(label)} is new to this memory")
    if as_json:
        kind = label if is_label else label.rpartition(" ")[0] or label
        probability = memory.presence(kind, place, time)
        say_json({"object": label, "place": place, "probability": probability})
    else:
        say(f"{label}: {place}, as of {when(memory, time)}")


@click.command()
@click.argument("words", metavar="OBJECT", nargs=-1, required=True)
@memory_option
@json_option
def forget(words: tuple[str, ...], path: str, as_json: bool) -> None:
    """Drop every OBJECT of this label, with its history. A later sighting starts anew."""
    with _correcting(path) as buffer:
        memory = buffer.memory()
        label = known_label(memory, " ".join(words))
        memory.forget(label)  # this is a copy with the newest frames, which may refuse
        buffer.forget(label)
    if as_json:
        say_json({"object": label, "forgotten": True})
    else:
        say(f"Forgot {label}.")


@contextmanager
def _correcting(path: str) -> Iterator[Buffer]:
    """A correction waits among the newest frames, so that rows from before it can still come."""
    with locked(path):
        Path(path).stat()
        yield (buffer := Buffer(path))
        buffer.save()


COMMANDS = [tell, forget]
