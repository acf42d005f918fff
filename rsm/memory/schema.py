"""Version 2 of the Bayesian rule in a memory file. `book/manual/formats.md` describes it.

The names here are the file's. The model's own names appear only in `pack`, `unpack` and on the
right of the column lists, so the model can be renamed without breaking a file.
"""

import zlib
from reprlib import repr as brief
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from rsm.frame import Box, Position
from rsm.memory import state
from rsm.memory.bayes import Bayes
from rsm.memory.belief import Stay
from rsm.memory.boxes import Blob, Picture
from rsm.memory.constants import MOST_SPOTS, VANTAGES
from rsm.memory.home import Camera
from rsm.memory.looks import Stance
from rsm.memory.settings import Amount, Count, Positive, Settings
from rsm.memory.state import Records, duplicate, joined
from rsm.memory.track import Track

Name = Annotated[str, Meta(min_length=1)]
Table = dict[str, bytes]  # each column as little-endian numbers, compressed with zlib
Columns = dict[str, str]  # the file's name for a column: the model's


def _same(names: str) -> Columns:
    return {name: name for name in names.split()}


HOME = _same("steady moves exposure routine")
SENSORS = _same(
    "priors haunting recall witness presence testimony ghostly exposed readings strays wrong"
)
SENSORS |= _same("misses before regime")
PLACES = _same("looks overlooked arrived exposed awaited x y time frame viewpoint camera")
PLACES |= _same("residents")
LOOKS = _same("time frame camera vantage last near known again nearby hides shows")
SPOTS = _same("looks strayed fading ghostly held fresh errors hidden scores unbroken reported")
SPOTS |= _same("share counted missed abiding")
WHERE = _same("mass habit count hourly recent")
THINGS = _same(
    "serial time seen counted unreal birth arrived twin unsettled moves exposure named home"
)
SIGNED = {"time", "seen", "counted", "awaited", "routine", "witness", "named", "x", "y"}
UNBOUNDED = {"steady", "x", "y"}  # may be infinite, or unknown
ROUNDING = 1e-6  # by which a difference of chances may fall under 0


class StoredCamera(Struct, forbid_unknown_fields=True):
    time: float
    fitted: float
    frames: Count
    gap: Positive
    gaps: Count
    outage: Amount
    dark_since: float
    excused: list[str]
    sightings_only: bool

    def __post_init__(self) -> None:
        if self.fitted > self.time:
            raise ValueError("a camera's times are out of order")


class StoredBox(Struct, array_like=True):
    label: Name
    place: Name
    box: Box
    anchor: Box
    sightings: Count
    unseen: Count
    dissent: Count


class StoredPicture(Struct, forbid_unknown_fields=True):
    viewpoint: str | None
    position: Position | None
    boxes: list[StoredBox]


class StoredObject(Struct, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    label: Name
    places: Annotated[list[Name], Meta(min_length=1, max_length=MOST_SPOTS)]
    stays: Annotated[list[tuple[str, float, float]], Meta(min_length=1)]
    run: tuple[str, float]
    frame: Count
    settled: bool
    sightings: Amount
    positions: dict[str, Position] = {}
    names: dict[str, Amount] = {}


class StoredBayes(Struct, tag="bayes", tag_field="name", forbid_unknown_fields=True):
    """What a person may read comes first, and the filter's numbers follow as tables."""

    settings: Settings
    objects: list[StoredObject]
    places: list[Name]
    visited: list[str]
    furniture: list[str]
    residents: dict[str, list[Count]]
    synonyms: dict[str, list[str]]
    cameras: dict[str, StoredCamera]
    pictures: dict[str, StoredPicture]
    stance: tuple[float, Count, Count, Position | None]
    frames: Count
    serials: Count
    tables: dict[str, Table]


def pack(rule: Bayes) -> StoredBayes:
    home, census, count = rule.home, rule.census, len(rule.home.numbers)
    tracks = [track for kin in census.kin.values() for track in kin.tracks()]
    rows = {track: row for row, track in enumerate(tracks)}
    time, camera, viewpoint, x, y = home.stance
    tables = {
        "home": _table([home.shared], HOME),
        "sensors": _table([home.sensors], SENSORS),
        "places": _table([home.places[:count]], PLACES),
        "looks": _table([home.looks[:count]], LOOKS),
        "unseen": _table([home.unseen[:count]], SPOTS),
        "furniture": _table([np.zeros(0, state.SPOT), *rule.furniture.values()], SPOTS),
        "things": _table([np.zeros(0, state.THING), *(t.thing for t in tracks)], THINGS),
        "where": _table([np.zeros(0, state.WHERE), *(t.where for t in tracks)], WHERE),
        "spots": _table([np.zeros(0, state.SPOT), *(t.spots for t in tracks)], SPOTS),
    }
    return StoredBayes(
        settings=home.settings,
        objects=[_stored_object(track) for track in tracks],
        places=list(home.numbers),
        visited=list(rule.visited),
        furniture=list(rule.furniture),
        residents={place: [rows[t] for t in here] for place, here in census.residents.items()},
        synonyms={label: others.copy() for label, others in census.synonyms.items()},
        cameras={name: _stored_camera(camera) for name, camera in home.cameras.items()},
        pictures={name: _stored_picture(picture) for name, picture in rule.pictures.items()},
        stance=(time, camera, viewpoint, None if np.isnan(x) else (x, y)),
        frames=home.frame,
        serials=census.serials,
        tables=tables,
    )


def unpack(stored: StoredBayes) -> Bayes:
    """The rule that was stored. Raises `ValueError` if its parts do not fit together."""
    try:
        rule = Bayes(stored.settings)
        _unpack_home(stored, rule)
        _unpack_objects(stored, rule)
    except (KeyError, IndexError) as error:
        raise ValueError(f"it contradicts itself, or lacks a part: {error}") from None
    return rule


def _unpack_home(stored: StoredBayes, rule: Bayes) -> None:
    home, tables, count = rule.home, stored.tables, len(stored.places)
    home.numbers = {place: number for number, place in enumerate(stored.places)}
    home.grow(count)
    home.sensors = np.zeros(len(stored.cameras), state.SENSOR)
    _fill(home.shared, tables["home"], HOME)
    _fill(home.sensors, tables["sensors"], SENSORS)
    _fill(home.places, tables["places"], PLACES)
    _fill(home.looks, tables["looks"], LOOKS)
    _fill(home.unseen, tables["unseen"], SPOTS)
    home.unseen["place"], home.shared["places"] = np.arange(count), count
    home.shared["frame"] = home.frame = stored.frames
    time, camera, viewpoint, position = stored.stance
    home.stance = Stance(time, camera, viewpoint, *position or (np.nan, np.nan))
    for name, c in stored.cameras.items():
        clock = c.time, c.fitted, c.frames, c.gap, c.gaps
        health = c.outage, c.dark_since, c.excused, c.sightings_only
        home.cameras[name] = Camera(len(home.cameras), *clock, *health)
    for name, picture in stored.pictures.items():
        blobs = [
            Blob(b.label, b.place, b.box, b.anchor, b.sightings, b.unseen, b.dissent)
            for b in picture.boxes
        ]
        rule.pictures[name] = Picture(picture.viewpoint, picture.position, blobs)
    rule.visited = {stored.places[home.numbers[place]]: None for place in stored.visited}
    spots = _spots(tables["furniture"], [home.numbers[place] for place in stored.furniture])
    rule.furniture = {x: duplicate(spots[i : i + 1]) for i, x in enumerate(stored.furniture)}

    # The compiled code does not check its indices.
    vantages = max(home.looks[name].max(initial=0) for name in ("vantage", "last", "near"))
    cameras = max(camera, home.looks["camera"].max(initial=0))
    unused = not (stored.cameras or stored.objects or count or camera)
    if vantages >= VANTAGES or len(home.numbers) < count:
        raise ValueError("its places contradict themselves")
    if cameras >= len(stored.cameras) and not unused:
        raise ValueError("it names a camera that it does not have")


def _unpack_objects(stored: StoredBayes, rule: Bayes) -> None:
    census, tables, objects = rule.census, stored.tables, stored.objects
    spots = _spots(tables["spots"], [rule.home.numbers[x] for o in objects for x in o.places])
    things = _fill(np.zeros(len(objects), state.THING), tables["things"], THINGS)
    where = _fill(np.zeros(len(spots) + len(objects), state.WHERE), tables["where"], WHERE)
    if max(where["mass"].max(initial=0), things["unreal"].max(initial=0)) > 1.01:
        raise ValueError("it holds a probability over 1")
    tracks, first = [], 0
    for i, (o, at_home) in enumerate(zip(objects, things["home"].tolist(), strict=True)):
        named = o.places[at_home : at_home + 1] == [o.stays[-1][0]]
        if not named or len(set(o.places)) < len(o.places):
            raise ValueError(f"the entry of {brief(o.label)} contradicts itself")
        end = first + len(o.places)
        arrays = things[i : i + 1], where[first + i : end + i + 1], spots[first:end]
        stays = [Stay(*stay) for stay in o.stays]
        known = o.places, stays, o.run, o.frame, o.settled, o.sightings, o.positions, o.names
        tracks.append(Track(o.label, arrays[0], arrays[1], arrays[2], *known))
        census.enrol(tracks[-1])
        first = end
    for place, rows in stored.residents.items():
        ordered = {tracks[row]: None for row in rows}
        if ordered.keys() != census.residents.get(place, {}).keys():
            raise ValueError(f"the objects at {brief(place)} contradict each other")
        census.residents[place] = ordered
    census.synonyms, census.serials = stored.synonyms, stored.serials


def _stored_object(track: Track) -> StoredObject:
    stays = [(stay.place, stay.first_seen, stay.last_seen) for stay in track.stays]
    known = track.run, track.frame, track.settled, track.sightings
    places, positions, names = track.places.copy(), track.positions.copy(), track.names.copy()
    return StoredObject(track.label, places, stays, *known, positions, names)


def _stored_camera(c: Camera) -> StoredCamera:
    clock = c.time, c.fitted, c.frames, c.gap, c.gaps
    return StoredCamera(*clock, c.outage, c.dark_since, c.excused, c.sightings_only)


def _stored_picture(picture: Picture) -> StoredPicture:
    boxes = [
        StoredBox(b.label, b.place, b.box, b.anchor, b.sightings, b.unseen, b.dissent)
        for b in picture.blobs
    ]
    return StoredPicture(picture.viewpoint, picture.position, boxes)


def _spots(table: Table, places: list[int]) -> Records:
    spots = _fill(np.zeros(len(places), state.SPOT), table, SPOTS)
    spots["place"] = places
    return spots


def _table(parts: list[Records], columns: Columns) -> Table:
    records = joined(*parts)
    return {
        name: zlib.compress(records[field].astype(_on_disk(records, field)).tobytes(), level=1)
        for name, field in columns.items()
    }


def _fill(records: Records, table: Table, columns: Columns) -> Records:
    for name, field in columns.items():
        column, stream = records[field], zlib.decompressobj()
        try:
            content = stream.decompress(table[name], column.nbytes + 1)
            if not stream.eof:  # only then has its checksum been compared
                raise ValueError
            values = np.frombuffer(content, _on_disk(records, field)).reshape(column.shape)
        except (zlib.error, ValueError):
            raise ValueError(f"the column {name!r} is cut short or garbled") from None
        negative = name not in SIGNED and not (values >= -ROUNDING).all()
        if negative or not (name in UNBOUNDED or np.isfinite(values).all()):
            raise ValueError(f"the column {name!r} holds an impossible number")
        column[...] = values
    return records


def _on_disk(records: Records, field: str) -> np.dtype:
    return records.dtype[field].base.newbyteorder("<")
