"""`rsm track`."""

import re
import signal
import sqlite3
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Any

import click
import msgspec

from rsm.cli.output import json_option, say, say_json, warn
from rsm.errors import InputError, counted, printable, shortened, unknown
from rsm.logs import Clock, Event, Fed, Options, read_log, read_names, read_regions, track
from rsm.logs.feed import Log
from rsm.logs.following import Follower
from rsm.logs.options import ANCHORS, BOXES, SCORES
from rsm.logs.times import ORDERS, UNITS
from rsm.memory import Settings
from rsm.tables import open_text

LISTED = 10
NOWHERE = "no known place"

option = click.option
READING = [
    option("--places", metavar="[CAMERA=]FILE", multiple=True, help="Polygons; once a camera."),
    option("--all-in-view", is_flag=True, help="Every frame sees every polygon: a fixed camera."),
    option("--gaps-are-empty", is_flag=True, help="The log leaves out frames with no detection."),
    option("--fov", type=float, metavar="DEGREES", help="How wide a moving camera sees."),
    option("--range", type=float, metavar="METRES", help="How far a moving camera sees."),
    option("--fps", type=float, metavar="N", help="For a log that numbers its frames."),
    option("--names", metavar="FILE", help="The label of each class number."),
    option("--first-category", type=click.IntRange(0, 1), help="The category_id of class 0."),
    option("--size", metavar="WxH", help="Of the detector's pictures, in pixels."),
    option("--boxes", type=click.Choice(BOXES), help="What a box's four numbers are."),
    option("--anchor", type=click.Choice(ANCHORS), default="center", help="Places a box."),
    option("--scores", type=click.Choice(SCORES), help="For scores that are not from 0 to 1."),
    option("--min-score", type=float, metavar="S", default=0.0, help="Leave out weaker boxes."),
    option("--topic", "topics", metavar="NAME", multiple=True, help="Of a ROS bag, to read."),
    option("--map-frame", metavar="NAME", help="The ROS frame that the regions are in."),
    option("--dates", type=click.Choice(ORDERS), help="How to read a date like 01/02/2025."),
    option("--zone", metavar="ZONE", help="Of dates that name none.  [default: the last, or UTC]"),
    option("--unit", type=click.Choice(list(UNITS)), help="Of numeric times.  [default: s]"),
    option("--start", metavar="TIME", help="The date, or the seconds, of the log's time 0."),
    option("--since", metavar="TIME", help="Leave out earlier rows."),
    option("--until", metavar="TIME", help="Leave out later rows."),
    option("--join-restarts", is_flag=True, help="After a clock restarts, carry straight on."),
    option("--trust-times", is_flag=True, help="Take odd times as written, and sort the rows."),
]


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a command the flags for reading logs, as `reading`: the keywords of `read_log`."""

    @wraps(command)
    def run(places: tuple[str, ...], all_in_view: bool, **given: Any) -> Any:
        if all_in_view and not places:
            raise click.UsageError("--all-in-view needs --places")
        given["names"] = given["names"] and read_names(given["names"])
        given["size"] = _size(given["size"])
        files = _by_camera(places, "--places")
        reading = {
            "options": Options(**{field.name: given.pop(field.name) for field in fields(Options)}),
            "regions": {camera: read_regions(file) for camera, file in files.items()},
            "clock": Clock(*(given.pop(name) for name in ("dates", "zone", "unit", "start"))),
            "all_in_view": all_in_view,
        }
        try:
            return command(reading=reading, **given)
        except sqlite3.OperationalError as error:
            raise InputError(f"no room to sort the rows ({error}); set TMPDIR elsewhere") from None

    decorated: Callable[..., Any] = run
    for add in reversed(READING):
        decorated = add(decorated)
    return decorated


@click.command("track")
@click.argument("logs", metavar="LOG...", nargs=-1, required=True)
@option("--memory", "path", metavar="FILE", help="Made if it does not exist.")
@option("--follow", is_flag=True, help="Go on as the logs grow, and print what changes.")
@option("--settings", "tuned", metavar="FILE", help="For a new memory, from `rsm score --tune`.")
@reading_options
@option("--draw", metavar="FILE", help="Draw the places and boxes, as .png, .svg or .pdf.")
@option("--over", metavar="[CAMERA=]PICTURE", multiple=True, help="The frame to draw on.")
@json_option
def track_log(
    logs: tuple[str, ...],
    path: str | None,
    follow: bool,
    tuned: str | None,
    reading: dict[str, Any],
    draw: str | None,
    over: tuple[str, ...],
    as_json: bool,
) -> None:
    """Feed detection LOGs into a memory file. - is standard input.

    A log is CSV, JSON or JSON Lines, what Ultralytics or supervision write, COCO results, MOT
    text, or a ROS bag. With --draw and no --memory, it is only read and drawn.
    """
    for is_wrong, cause in [
        (not (path or draw), "Missing option '--memory'."),
        (over and not draw, "--over needs --draw"),
        (draw and follow, "--draw cannot go with --follow"),
        (draw and path and "-" in logs, "to draw standard input, leave out --memory"),
    ]:
        if is_wrong:
            raise click.UsageError(cause)
    settings = _settings(tuned) if tuned else None
    if draw:
        _draw(log := read_log(logs, **reading), draw, _by_camera(over, "--over"))
    if not path:
        deque(log.frames(), maxlen=0)
        for warning in log.doubts().values():
            warn(warning)
        return say_json(_understood(log)) if as_json else say("\n".join(_described(log)))
    if follow:
        return _follow(Follower(Log(logs, path, settings=settings, **reading), warn), as_json)
    return _report(track(logs, path, settings=settings, **reading), as_json)


def _settings(path: str) -> Settings:
    with open_text(path) as file:
        text = file.read()
    try:
        names = [field.name for field in fields(Settings)]
        for name in msgspec.json.decode(text, type=dict).keys() - names:
            raise unknown("setting", name, names)
        return msgspec.json.decode(text, type=Settings)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not settings ({shortened(str(error), 250)})") from None


def _size(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"\s*(\d{1,6})\s*[x×X,]\s*(\d{1,6})\s*", text)):
        raise InputError(f"--size {shortened(text)}: write the width and height as 640x480")
    return float(match[1]), float(match[2])


def _by_camera(values: Sequence[str], option: str) -> dict[str, str]:
    """Files by camera. A lone file with no name serves any, and of several each serves its stem."""
    pairs = [["", x] if "=" not in x or Path(x).exists() else x.split("=", 1) for x in values]
    several = sum(not camera for camera, _ in pairs) > 1
    files = {camera or Path(file).stem * several: file for camera, file in pairs}
    if len({camera.lower() for camera in files}) < len(pairs):
        raise InputError(f"{option} names one camera twice")
    return files


def _draw(log: Log, out: str, pictures: dict[str, str]) -> None:
    from rsm.drawing import save
    from rsm.logs.overlay import overlay

    if Path(out).resolve() in [Path(picture).resolve() for picture in pictures.values()]:
        raise InputError(f"--draw {out} would overwrite the picture to draw on")
    for warning in save(overlay(log, dict(pictures)), out):
        warn(warning)


def _report(fed: Fed, as_json: bool) -> None:
    for warning in fed.log.doubts().values():
        warn(warning)
    if as_json:
        moves = {x: {"before": old, "after": new} for x, (old, new) in fed.changes.items()}
        counts = {"rows": fed.rows, "frames": fed.frames, "skipped": fed.skipped}
        return say_json(counts | _understood(fed.log) | {"changes": moves})
    say("\n".join(_described(fed.log)))
    rest = f", and skipped {counted(fed.skipped, 'row')} already absorbed" if fed.skipped else ""
    say(f"Added {counted(fed.rows, 'row')} in {counted(fed.frames, 'frame')}{rest}.")
    changes = [(x, old, new) for x, (old, new) in fed.changes.items() if old or new]
    if changes:
        say("What changed, where a thing comes at a chance of 90% and goes at 10%:")
    for label, before, after in changes[:LISTED]:
        was = "new" if before is None else _some(before) or NOWHERE
        say(f"  {shortened(label)}: {was} -> {_some(after) or NOWHERE}")
    if len(changes) > LISTED:
        say(f"  and {counted(len(changes) - LISTED, 'more change')}")
    labels, places = len(fed.memory.labels()), len(fed.memory.places)
    return say(f"The memory holds {counted(labels, 'label')} and {counted(places, 'place')}.")


def _understood(log: Log) -> dict[str, Any]:
    parsers, summary = [source.parser for source in log.sources.values()], log.summary
    return {
        "formats": sorted({kind for parser in parsers for kind in parser.kinds if kind}),
        "cameras": sorted(filter(None, summary.cameras)),
        "labels": dict(summary.labels.most_common()),
        "span": summary.span if summary.rows else None,
        "unread": list(dict.fromkeys(name for parser in parsers for name in parser.unread())),
        "outside": summary.outside.total(),
    }


def _described(log: Log) -> Iterator[str]:
    read, rows, frames = _understood(log), log.summary.rows, counted(log.summary.frames, "frame")
    yield f"Read {counted(rows, 'row')} of {' and '.join(read['formats']) or 'text'}: {frames}."
    if rows:
        yield f"  time     {' to '.join(map(log.buffer.ledger.clock().written, read['span']))}"
        yield f"  cameras  {_some(read['cameras']) or 'one, with no name'}"
        labels = (f"{shortened(label, 40)} ({n:,})" for label, n in read["labels"].items())
        yield f"  labels   {_some(labels) or 'none'}"
    if read["unread"]:
        yield f"  unread   {_some(read['unread'])}"


def _some(names: Iterable[str]) -> str:
    names = list(names)
    more = f" and {len(names) - LISTED:,} more" if len(names) > LISTED else ""
    return ", ".join(" ".join(shortened(name).split()) for name in names[:LISTED]) + more


def _follow(follower: Follower, as_json: bool) -> None:
    def note(text: str) -> None:
        click.echo(printable(text), err=True)

    log, is_described = follower.log, False
    with _until_signalled() as stop:
        for events in follower.rounds(stop):
            if log.summary.rows and not is_described:
                note("\n".join(_described(log)))
                is_described = True
            for event in events:
                _announce(event, log.buffer.ledger.clock(), as_json)
    note(f"Read {counted(log.summary.rows, 'row')} in all, and added {log.summary.added:,}.")
    if outside := log.summary.outside.total():
        note(f"{counted(outside, 'row')} lay outside every region.")
    if follower.aside:
        note(f"{counted(follower.aside, 'row')} could not be taken: see {follower.aside_file}.")


def _announce(event: Event, clock: Clock, as_json: bool) -> None:
    if as_json:
        what = {"event": event.kind, "object": event.label, "place": event.place}
        return say_json({"time": event.time, **what, "from": event.before})
    sentences = {
        "appeared": f"{event.label} appeared at {event.place}",
        "moved": f"{event.label} moved from {event.before} to {event.place}",
        "gone": f"{event.label} has gone from {event.before}",
    }
    return say(f"{clock.written(event.time)}  {sentences[event.kind]}")


@contextmanager
def _until_signalled() -> Iterator[threading.Event]:
    """The first Ctrl-C or SIGTERM asks for a last round. A second stops at once."""
    stop = threading.Event()
    with ExitStack() as undo:

        def finish(*_: object) -> None:
            undo.close()
            stop.set()

        if threading.current_thread() is threading.main_thread():
            for number in signal.SIGINT, signal.SIGTERM:
                undo.callback(signal.signal, number, signal.signal(number, finish))
        yield stop


COMMANDS = [track_log]
