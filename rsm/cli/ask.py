"""`rsm where`, `rsm list`, `rsm history` and `rsm draw`: questions to a memory file."""

from collections import Counter
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import click
from msgspec import structs
from tqdm import tqdm

from rsm.cli.output import json_option, say, say_json, say_table, warn
from rsm.errors import InputError, counted, shortened, unknown
from rsm.frame import canonical
from rsm.language.labels import label_for
from rsm.logs.asking import catch_up, duration, load, time_of, when, zone_of
from rsm.memory import Bayes, Belief, Memory, Stay
from rsm.memory.graph import numbered

RUNNERS_UP, NEGLIGIBLE = 3, 0.001
MOST_OTHERS = 5  # objects of one label that get a line each
# Chances of being real: below the first it is said, and below the others an object is not listed.
DOUBTED, LEAST_FIRST, LEAST_OTHER = 0.9, 0.1, 0.5
NOWHERE = "no known place"
CANNOT_TELL = 3
DOUBTS = {
    "dark": "everything vanished at once, so the camera may have gone dark",
    "frozen": "the picture has stopped changing, so the camera may be frozen",
}

memory_option = click.option("--memory", "path", metavar="FILE", required=True)
at_option = click.option(
    "--at", metavar="TIME", help="Seconds, a date, now, or +2h from the last frame, the default."
)


@click.command()
@click.argument("words", metavar="OBJECT", nargs=-1, required=True)
@memory_option
@at_option
@click.option("--sure", type=click.FloatRange(0, 1), default=0.95, help="Look on until this sure.")
@json_option
def where(words: tuple[str, ...], path: str, at: str | None, sure: float, as_json: bool) -> int:
    """Say where an OBJECT is, how sure that is, and where to look next; or where it was.

    OBJECT is a label, or plain words such as "where is my red mug?".
    """
    memory = load(path)
    label = _meant(memory, " ".join(words))
    now = time_of(memory, at) if at else memory.now
    last = memory.time or 0.0
    if now < last:
        return _where_it_was(memory, label, now, as_json)
    catch_up(memory, now)
    (best, stays, _), *rest = memory.objects(label, now)
    others = [found.belief for found in rest if found.belief.real >= LEAST_OTHER]
    is_bayes = isinstance(memory.rule, Bayes)
    look = memory.next_look(label, now, sure) if is_bayes else None
    seen_at = stays[-1].place if stays else None
    if as_json:
        times = {"time": now, "last_frame": last, "last_frame_age": now - last}
        more = {"next_look": look and asdict(look), "others": [_fields(b) for b in others]}
        say_json({**_fields(best), "last_seen_place": seen_at, **times, **more})
        return 0
    say(f"{label}: {_answer(best.place, best.probability)}")
    if runners_up := _runners_up(best):
        say(f"  or else    {', '.join(_answer(*pair) for pair in runners_up)}")
    if best.real < DOUBTED:
        say(f"  doubted    {_share(1 - best.real)} that it was the detector's error")
    if best.camera_doubt:
        say(f"  camera     {DOUBTS[best.camera_doubt]}")
    if best.last_seen is not None:
        seen = f"{when(memory, best.last_seen)}, {duration(now - best.last_seen)} before"
        say(f"  last seen  at {seen_at}, {seen}" if seen_at else f"  last seen  {seen}")
    if now > last:
        say(f"  last frame {when(memory, last)}, {duration(now - last)} before")
    if look:
        wait = f"in {duration(look.time - now)}" if look.time > now else "now"
        spots = ["a new viewpoint"] if look.new_viewpoint else []
        spots += [f"({look.spot[0]:.4g}, {look.spot[1]:.4g})"] if look.spot else []
        whence = f", from {' near '.join(spots)}" if spots else ""
        say(f"  look next  at {look.place}, {wait}{whence}")
    elif best.probability >= sure:
        say(f"  look next  {'check the camera' if best.camera_doubt else 'no need'}")
    else:
        say(f"  look next  {'at a new place' if is_bayes else 'this rule does not plan looks'}")
    _say_others(label, others)
    return 0


def _say_others(label: str, others: list[Belief]) -> None:
    if len(others) <= MOST_OTHERS:
        for other in others:
            hedge = "perhaps " * (other.real < DOUBTED)
            say(f"{hedge}another {label}: {_answer(other.place, other.probability)}")
        return
    places = Counter(other.place or NOWHERE for other in others)
    fullest = ", ".join(f"{n:,} at {shortened(x)}" for x, n in places.most_common(MOST_OTHERS))
    rest = len(places) - MOST_OTHERS
    more = f", and the rest at {counted(rest, 'other place')}" if rest > 0 else ""
    say(f"and {len(others):,} more: {fullest}{more}. `rsm list` has them all.")


def _where_it_was(memory: Memory, label: str, time: float, as_json: bool) -> int:
    """The chance that it was there then, with the stay that covers the time or those around it."""
    if not isinstance(memory.rule, Bayes):
        raise InputError("--at is before the last frame, and this memory's rule keeps no history")
    (best, stays, _), *rest = memory.objects(label, time)
    others = [found.belief for found in rest if found.belief.place]
    during = next((stay for stay in stays if stay.first_seen <= time <= stay.last_seen), None)
    around = [] if during else stays
    before = next((stay for stay in reversed(around) if stay.last_seen < time), None)
    after = next((stay for stay in around if stay.first_seen > time), None)
    spells = during.unwatched if during else ()
    unwatched = [(start, end) for start, end, _ in spells if start < time < end]
    is_too_early = after and not before and after.empty_before is None
    if as_json:
        fields = _fields(best) | ({"place": None, "probability": None} if is_too_early else {})
        answer = {**fields, "time": time, "others": [_fields(belief) for belief in others]}
        named = {"stay": during, "before": before, "after": after}
        say_json(answer | {key: stay and structs.asdict(stay) for key, stay in named.items()})
    else:
        verdict = "not seen then" if is_too_early else _answer(best.place, best.probability)
        say(f"{label}, at {when(memory, time)}: {verdict}")
        for heading, stay in {"seen": during, "before": before, "after": after}.items():
            if stay:
                say(f"  {heading:<7}at {stay.place}, {' to '.join(_span(memory, stay))}")
        for start, end in unwatched:
            say(f"  nobody looked from {when(memory, start)} to {when(memory, end)}")
        _say_others(label, others)
    return 0 if (during and not unwatched) or best.probability >= DOUBTED else CANNOT_TELL


@click.command("list")
@memory_option
@at_option
@click.option("--place", metavar="NAME", help="Only what is at this place, or in this room.")
@json_option
def list_beliefs(path: str, at: str | None, place: str | None, as_json: bool) -> None:
    """List every object with its likeliest place."""
    memory = load(path)
    now = time_of(memory, at) if at else memory.now
    places = None if place is None else _places_meant(memory, place)
    labels = tqdm(memory.labels(), unit=" labels", delay=2)
    catch_up(memory, now)
    beliefs = [
        (numbered(label, rank + 1), belief)
        for label in labels
        for rank, belief in enumerate(memory.instances(label, now))
        if belief.real >= (LEAST_OTHER if rank else LEAST_FIRST)
        if places is None or belief.place in places
    ]
    if as_json:
        return say_json([_fields(belief) for _, belief in beliefs])
    if places and not beliefs:
        return say(f"Nothing is believed to be at {shortened(', '.join(places), 200)}.")
    rows = [("object", "place", "probability", "last seen", "")]
    for name, b in beliefs:
        seen = "" if b.last_seen is None else when(memory, b.last_seen)
        doubt = "doubted" if b.real < DOUBTED else ""
        if b.camera_doubt:
            doubt = f"the camera may be {b.camera_doubt}"
        there = shortened(b.place or NOWHERE)
        rows.append((shortened(name), there, _share(b.probability), seen, doubt))
    return say_table(rows)


@click.command()
@click.argument("words", metavar="OBJECT", nargs=-1, required=True)
@memory_option
@json_option
def history(words: tuple[str, ...], path: str, as_json: bool) -> None:
    """List where an OBJECT has stayed, and when it was seen there."""
    memory = load(path)
    label = _meant(memory, " ".join(words))
    objects = memory.history(label)
    if as_json:
        return say_json([[structs.asdict(stay) for stay in stays] for stays in objects])
    rows = [
        (numbered(label, n), stay.place, *_span(memory, stay), _share(stay.chance))
        for n, stays in enumerate(objects, start=1)
        for stay in stays
    ]
    say_table([("object", "place", "first seen", "last seen", "chance"), *rows])
    for told in memory.corrections(label):
        say(f"told: {told.label} at {told.place}, as of {when(memory, told.time)}")
    return None


@click.command()
@click.argument("kind", type=click.Choice(["graph", "timeline"]))
@click.argument("labels", metavar="[OBJECT]...", nargs=-1)
@memory_option
@click.option("--out", metavar="FILE", required=True, help="A .png, .svg or .pdf to write.")
def draw(kind: str, labels: tuple[str, ...], path: str, out: str) -> None:
    """Draw the memory as a graph or a timeline, of all objects or of some."""
    from rsm.drawing import picture, save

    memory = load(path)
    known = [_meant(memory, label) for label in labels]
    for warning in save(picture(memory, kind, known, zone_of(memory)), out):
        warn(warning)
    say(out)


def known_label(memory: Memory, name: str) -> str:
    """A label that the memory has heard of, even if it never believed in the thing."""
    label = canonical(name)
    if label not in memory.rule.labels() and memory.where(label).last_seen is None:
        raise unknown("object", label, memory.labels())
    return label


def _meant(memory: Memory, words: str) -> str:
    """The label that a person's words mean. A command that changes the memory does not guess."""
    with suppress(InputError):
        return known_label(memory, words)
    label = label_for(words, memory.labels())
    warn(f"took {shortened(words)!r} to mean {shortened(label)!r}")
    return label


def _places_meant(memory: Memory, words: str) -> list[str]:
    rooms = [place.room for place in memory.places.values() if place.room]
    name = label_for(words, dict.fromkeys([*memory.places, *rooms]), "place")
    if canonical(name) != canonical(words):
        warn(f"took {shortened(words)!r} to mean {shortened(name)!r}")
    return [x for x, place in memory.places.items() if name in (x, place.room)]


def _span(memory: Memory, stay: Stay) -> tuple[str, str]:
    return when(memory, stay.first_seen), when(memory, stay.last_seen)


def _fields(belief: Belief) -> dict[str, Any]:
    return {
        "object": belief.label,
        "place": belief.place,
        "probability": belief.probability,
        "real": belief.real,
        "runners_up": [{"place": x, "probability": p} for x, p in _runners_up(belief)],
        "last_seen": belief.last_seen,
        "position": belief.position,
        "camera_doubt": belief.camera_doubt,
    }


def _runners_up(belief: Belief) -> list[tuple[str | None, float]]:
    ranked = sorted(belief.distribution.items(), key=lambda item: -item[1])
    return [(x, p) for x, p in ranked if x != belief.place and p >= NEGLIGIBLE][:RUNNERS_UP]


def _answer(place: str | None, probability: float) -> str:
    return f"{place or NOWHERE} ({_share(probability)})"


def _share(probability: float) -> str:
    return f"{probability:.1%}" if probability < 0.9995 else ">99.9%"


COMMANDS = [where, list_beliefs, history, draw]
