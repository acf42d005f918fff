"""Named polygons, which turn a detector's coordinates into places."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from reprlib import repr as brief
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from rsm.errors import InputError
from rsm.frame import canonical
from rsm.memory.files import FilePath
from rsm.tables import Table, column_name, open_text, to_number

Points = NDArray[np.float64]
Size = tuple[float, float]
Outline = tuple[Any, Any, Any]  # a name, its room, and its corners as written; None if no area

# A line that is a comment or a fence of Markdown. Its end stays, so that rows keep their numbers.
REMARK = re.compile(r"^[ \t]*+(?://|#|```).*", re.MULTILINE)
MOST_CORNERS = 100_000
FARTHEST = 1e15  # a coordinate past this has no precision left, and its square may overflow
SAME_REGION = 0.02  # regions whose sides differ by less than this share of their size coincide


@dataclass(frozen=True)
class Regions:
    """Polygons in image or map coordinates, smallest first. A name may have several.

    A LabelMe file also gives the `size` and the `image` that they were drawn on. `skipped` names
    the shapes that have no area, such as points and lines.
    """

    polygons: list[tuple[str, Points]]
    rooms: dict[str, str]
    size: Size | None = None
    image: Path | None = None
    skipped: tuple[str, ...] = ()

    def reach(self) -> float:
        """The largest coordinate, which tells pixels from fractions of the image."""
        return max(float(np.abs(corners).max()) for _, corners in self.polygons)

    def digest(self) -> str:
        outlines = [(canonical(name), corners.tolist()) for name, corners in self.polygons]
        return f"{crc32(ascii(outlines).encode()):08x}"

    def resized(self, size: Size, old: Size) -> "Regions":
        polygons = [(name, corners * size / old) for name, corners in self.polygons]
        return replace(self, polygons=polygons, size=size)

    def locate(self, points: Points) -> NDArray[np.int64]:
        """For each point, the index of the smallest polygon that holds it, or −1."""
        found = np.full(len(points), -1)
        by_x = np.argsort(points[:, 0])
        xs = points[by_x, 0]
        for index, (_, corners) in enumerate(self.polygons):
            low, high = corners.min(0), corners.max(0)
            near = by_x[xs.searchsorted(low[0]) : xs.searchsorted(high[0], "right")]
            near = near[
                (found[near] < 0) & (low[1] <= points[near, 1]) & (points[near, 1] <= high[1])
            ]
            found[near[_inside(points[near], corners)]] = index
        return found


class _Pairs(dict[str, Any]):
    """A JSON object that remembers its repeated keys."""

    def __init__(self, pairs: Iterable[tuple[str, Any]]) -> None:
        self.pairs = list(pairs)
        super().__init__(self.pairs)


def read_regions(path: FilePath) -> Regions:
    """From JSON (names to corners, LabelMe or GeoJSON), or CSV with a corner in each row."""
    with open_text(path) as file:
        text = REMARK.sub("", file.read())
    if not text.lstrip().startswith(("{", "[")):
        return _regions(_from_table(path), path)
    try:
        document = json.loads(text, object_pairs_hook=_Pairs, parse_int=float)
        shapes = document.get("shapes")
        if not (isinstance(shapes, list) and all(isinstance(shape, dict) for shape in shapes)):
            return _regions(_from_json(document), path)
        regions = _regions((_from_labelme(shape, path) for shape in shapes), path)
        width, height = (float(document.get(key) or 0) for key in ("imageWidth", "imageHeight"))
        name = (document.get("imagePath") or "").replace("\\", "/")
        image = Path(path).parent / name if name else None
        known = 0 < width < FARTHEST and 0 < height < FARTHEST
        return replace(regions, size=(width, height) if known else None, image=image)
    except InputError:
        raise
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, row {error.lineno}: not valid JSON ({error.msg})") from None
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
        raise InputError(
            f'{path}: expected names and corners, as {{"table": [[0, 0], [4, 2]]}}'
        ) from None


def regions_of(polygons: Mapping[str, Any]) -> Regions:
    """From names and their corners. Two corners are a rectangle."""
    return _regions(((name, None, corners) for name, corners in polygons.items()), "the regions")


def in_room(place: str, room: str, rooms: dict[str, str]) -> str:
    """A name for the place in this room: a second room's table is "table (bedroom)".

    `rooms` holds the room of each place so far, and gains this one.
    """
    if room and canonical(rooms.setdefault(canonical(place), room)) != canonical(room):
        place = f"{place} ({room})"
        rooms.setdefault(canonical(place), room)
    return place


def _regions(outlines: Iterable[Outline], path: FilePath) -> Regions:
    polygons, skipped, rooms = [], [], dict[str, str]()
    for name, room, corners in outlines:
        name = " ".join(str("" if name is None else name).split())
        if corners is None:
            skipped.append(name or "a shape with no name")
        elif not name:
            raise InputError(f"{path}: a polygon has no name")
        else:
            name = in_room(name, str(room or ""), rooms)
            polygons.append((name, _polygon(corners, f"{path}: {brief(name)}")))
    if not 0 < sum(len(corners) for _, corners in polygons) <= MOST_CORNERS:
        raise InputError(f"{path}: expected some polygons, with at most {MOST_CORNERS:,} corners")
    polygons.sort(key=lambda polygon: (_area(polygon[1]), polygon[0]))
    if twins := _coinciding(polygons):
        raise InputError(
            f"{path}: the regions {brief(twins[0])} and {brief(twins[1])} coincide, and height (z) "
            "is not read; give them one name, or give the log a place column"
        )
    return Regions(polygons, rooms, skipped=tuple(skipped))


def _coinciding(polygons: list[tuple[str, Points]]) -> tuple[str, str] | None:
    """Two names for what is nearly one outline: the same bounds, and the same middle."""
    shapes = np.array([[*c.min(0), *c.max(0), *np.unique(c, axis=0).mean(0)] for _, c in polygons])
    by_x = np.argsort(shapes[:, 0], kind="stable")
    shapes = shapes[by_x]
    slack = SAME_REGION * np.tile(shapes[:, 2:4] - shapes[:, :2], 3)
    ends = shapes[:, 0].searchsorted(shapes[:, 0] + slack[:, 0], "right")
    for i, end in enumerate(ends):
        for j in np.flatnonzero((np.abs(shapes[i + 1 : end] - shapes[i]) <= slack[i]).all(1)):
            (a, one), (b, other) = polygons[by_x[i]], polygons[by_x[i + 1 + j]]
            if canonical(a) != canonical(b) and math.isclose(_area(one), _area(other), rel_tol=0.1):
                return a, b
    return None


def _from_json(document: _Pairs) -> Iterator[Outline]:
    if isinstance(document.get("features"), list) or document.get("type") == "Feature":
        for feature in document.get("features", [document]):
            about = {key.lower(): value for key, value in (feature.get("properties") or {}).items()}
            name = about.get("place") or about.get("name") or about.get("label")
            for ring in list(_rings(feature["geometry"])) or [None]:
                yield name, about.get("room"), ring and [corner[:2] for corner in ring]
    else:
        for name, value in document.pairs:
            about = value if isinstance(value, dict) else {"polygon": value}
            yield name, about.get("room"), about["polygon"] or []


def _rings(geometry: Any) -> Iterator[Any]:
    """The outer ring of each polygon in a GeoJSON geometry."""
    kind = geometry and geometry["type"]
    if kind == "GeometryCollection":
        for part in geometry["geometries"]:
            yield from _rings(part)
    elif kind in ("Polygon", "MultiPolygon"):
        polygons = [geometry["coordinates"]] if kind == "Polygon" else geometry["coordinates"]
        yield from (rings[0] for rings in polygons if rings and len(rings[0]) > 2)


def _from_labelme(shape: Any, path: FilePath) -> Outline:
    kind, points = column_name(shape.get("shape_type") or "polygon"), shape["points"]
    if kind == "circle":  # its centre, and a point on it
        turn = np.linspace(0, 2 * np.pi, 64, endpoint=False)
        points = points[0] + math.dist(*points) * np.column_stack([np.cos(turn), np.sin(turn)])
    elif kind in ("point", "points", "line", "linestrip"):
        points = None
    elif kind not in ("rectangle", "polygon", "oriented_rectangle"):
        cause = f"{brief(shape['label'])} is a {brief(kind)}; draw a polygon in its place"
        raise InputError(f"{path}: {cause}")
    elif kind != "rectangle" and len(points) < 3:
        points = None
    return shape["label"], None, points


def _from_table(path: FilePath) -> Iterator[Outline]:
    table = Table(path, ["place", "x", "y"], ["room"], {"name": "place"})
    outlines: dict[str, Outline] = {}
    for row, (name, x, y, room) in table:
        try:
            corner = to_number(x, table.decimal), to_number(y, table.decimal)
        except InputError as error:
            raise table.error(row, error) from None
        outlines.setdefault(canonical(name), (name, room, []))[2].append(corner)
    return iter(outlines.values())


def _polygon(corners: Any, about: str) -> Points:
    try:
        points = np.array(corners, float)
    except (TypeError, ValueError, OverflowError):
        points = np.empty(0)
    if points.ndim != 2 or points.shape[1] != 2 or not (np.abs(points) < FARTHEST).all():
        raise InputError(f"{about} needs a list of [x, y] corners, each a number of ordinary size")
    if len(points) == 2:  # opposite corners of a rectangle
        (x, y), (u, v) = points
        points = np.array([[x, y], [u, y], [u, v], [x, v]])
    if not _area(points):
        raise InputError(f"{about} has no area; give its corners in order round the outline")
    return points


def _area(corners: Points) -> float:
    (x, y), (u, v) = corners.T, np.roll(corners, 1, axis=0).T
    return abs(float(x @ v - y @ u)) / 2


def _inside(points: Points, corners: Points) -> NDArray[np.bool_]:
    """The even-odd rule. A point on an edge is inside."""
    (x, y), (odd, on_edge) = points.T, np.zeros((2, len(points)), bool)
    for (a, b), (c, d) in zip(corners, np.roll(corners, 1, axis=0), strict=True):
        side = (c - a) * (y - b) - (d - b) * (x - a)
        odd ^= ((b > y) != (d > y)) & (side * (d - b) > 0)
        on_edge |= (side == 0) & ((x - a) * (x - c) + (y - b) * (y - d) <= 0)
    return odd | on_edge
