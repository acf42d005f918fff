"""Named polygons, which turn a detector's coordinates into places, and their files."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from reprlib import repr as brief
from typing import Any

import numpy as np
import shapely

from rsm.errors import InputError
from rsm.files import FilePath
from rsm.frame import Box, Position, canonical
from rsm.logs.rows import FARTHEST, tidy
from rsm.tables import Table, column_name, open_text, to_number

Outline = tuple[Any, Any, list[Any]]  # a name, its room, and rings: the outer, and then its holes

REMARK = re.compile(r"^[ \t]*+(?://|#|```).*", re.MULTILINE)  # a comment, or a fence of Markdown
MOST_CORNERS = 100_000
SAME = 0.92  # regions that share this much of what they cover coincide
# A box whose point is outside every region, but by less than this share of the box, is in the
# nearest. Neither a detector's box nor a drawn outline is exact.
NEAR = 0.05


@dataclass(frozen=True)
class Regions:
    """Shapely polygons in image or map coordinates, smallest first. A name may have several.

    A LabelMe file also gives the `size` and the `image` that they were drawn on. `skipped` names
    the shapes that have no area, such as points and lines.
    """

    polygons: list[tuple[str, shapely.Geometry]]
    rooms: dict[str, str]
    size: tuple[float, float] | None = None
    image: Path | None = None
    skipped: tuple[str, ...] = ()

    @cached_property
    def names(self) -> list[str]:
        return [name for name, _ in self.polygons]

    @cached_property
    def extent(self) -> float:
        """The largest coordinate, which tells pixels from fractions of the image."""
        return float(abs(shapely.total_bounds(self._shapes)).max())

    @cached_property
    def _shapes(self) -> np.ndarray:
        shapes = np.array([shape for _, shape in self.polygons])
        shapely.prepare(shapes)
        return shapes

    def resized(self, size: tuple[float, float], old: tuple[float, float]) -> "Regions":
        polygons = [(x, shapely.transform(p, lambda xy: xy * size / old)) for x, p in self.polygons]
        return replace(self, polygons=polygons, size=size)

    def place_at(self, point: Position, box: Box | None = None) -> str:
        """The name of the smallest polygon that holds a point, or "" if none does."""
        holds = shapely.intersects_xy(self._shapes, point[0], point[1])
        if holds[first := holds.argmax()]:
            return self.names[first]
        slack = NEAR * max(box[2] - box[0], box[3] - box[1]) if box else 0.0
        distances = shapely.distance(self._shapes, shapely.points(point))
        return self.names[distances.argmin()] if distances.min() <= slack else ""

    def in_view(self, pose: tuple[float, ...], fov: float, reach: float) -> list[str]:
        """The places of which a camera at (x, y, yaw) sees half or more. Walls are not known."""
        x, y, yaw = pose
        angles = [yaw + math.radians(fov) * (n / 32 - 0.5) for n in range(33)]
        arc = [(x + reach * math.cos(a), y + reach * math.sin(a)) for a in angles]
        wedge = shapely.Polygon([*arc, (x, y)] if fov < 360 else arc[1:])
        seen = shapely.area(shapely.intersection(self._shapes, wedge))
        return [self.names[n] for n in np.flatnonzero(2 * seen >= shapely.area(self._shapes))]


def anchor_of(box: Box, anchor: str) -> Position:
    """The point of a box that says where it is."""
    return box[0] / 2 + box[2] / 2, box[3] if anchor == "bottom" else box[1] / 2 + box[3] / 2


def in_room(place: str, room: str, rooms: dict[str, str]) -> str:
    """A second room's table is "table (bedroom)". `rooms` has each place's room, and gains this."""
    if room and canonical(rooms.setdefault(canonical(place), room)) != canonical(room):
        place = f"{place} ({room})"
        rooms.setdefault(canonical(place), room)
    return place


def read_regions(path: FilePath) -> Regions:
    """From JSON (names to corners, LabelMe or GeoJSON), or CSV with a corner in each row."""
    with open_text(path) as file:
        text = REMARK.sub("", file.read())
    if not text.lstrip().startswith(("{", "[")):
        return regions_of(_from_table(path), path)
    try:
        document = json.loads(text, parse_int=float)
        if isinstance(document.get("features"), list) or document.get("type") == "Feature":
            return regions_of(_from_geojson(document), path)
        shapes = document.get("shapes")
        if not (isinstance(shapes, list) and all(isinstance(shape, dict) for shape in shapes)):
            return regions_of(_from_json(text), path)
        regions = regions_of((_from_labelme(shape, path) for shape in shapes), path)
        width, height = (float(document.get(key) or 0) for key in ("imageWidth", "imageHeight"))
        image = Path(path).parent / (document.get("imagePath") or "").replace("\\", "/")
        is_known = 0 < width < FARTHEST and 0 < height < FARTHEST
        return replace(regions, size=(width, height) if is_known else None, image=image)
    except InputError:
        raise
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, row {error.lineno}: not valid JSON ({error.msg})") from None
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
        example = '{"table": [[0, 0], [4, 2]]}'
        raise InputError(f"{path}: expected names and corners, as {example}") from None


def regions_of(outlines: Iterable[Outline], path: FilePath = "the regions") -> Regions:
    polygons, skipped, rooms, corners = [], [], dict[str, str](), 0
    for name, room, rings in outlines:
        name, room = (tidy(str("" if text is None else text)) for text in (name, room))
        if not rings:
            skipped.append(name or "a shape with no name")
        elif not name:
            raise InputError(f"{path}: a polygon has no name")
        elif (corners := corners + sum(map(len, rings))) <= MOST_CORNERS:
            name = in_room(name, room, rooms)
            polygons.append((name, _polygon(rings, f"{path}: {brief(name)}")))
    if not 0 < corners <= MOST_CORNERS:
        raise InputError(f"{path}: expected some polygons, with at most {MOST_CORNERS:,} corners")
    polygons.sort(key=lambda polygon: (polygon[1].area, polygon[0]))
    tree = shapely.STRtree([shape for _, shape in polygons])
    for name, shape in polygons:
        for other, twin in (polygons[n] for n in tree.query(shape.representative_point())):
            is_near = canonical(name) != canonical(other) and SAME * twin.area < shape.area
            if is_near and (shape & twin).area > SAME * (shape | twin).area:
                raise InputError(
                    f"{path}: the regions {brief(name)} and {brief(other)} coincide, and height "
                    "(z) is not read; give them one name, or give the log a place column"
                )
    return Regions(polygons, rooms, skipped=tuple(skipped))


def _polygon(rings: list[Any], about: str) -> shapely.Geometry:
    try:
        outer, *holes = arrays = [np.array(ring, float) for ring in rings]
        if not all(x.shape[1:] == (2,) and (abs(x) < FARTHEST).all() for x in arrays):
            raise ValueError(about)
        is_rectangle = len(outer) == 2  # given by opposite corners
        shape = shapely.box(*outer.ravel()) if is_rectangle else shapely.Polygon(outer, holes)
    except (TypeError, ValueError, OverflowError):
        needed = "a list of [x, y] corners, of ordinary size, such as [[0, 0], [300, 200]]"
        raise InputError(f"{about} needs {needed}") from None
    if not shape.area:
        raise InputError(f"{about} has no area; give its corners in order round the outline")
    return shapely.make_valid(shape)


def _from_json(text: str) -> Iterator[Outline]:
    # Objects are read as pairs, since a name that repeats has several polygons.
    for name, value in json.loads(text, object_pairs_hook=tuple, parse_int=float):
        about = dict(value) if isinstance(value, tuple) else {"polygon": value}
        yield name, about.get("room"), [about["polygon"] or []]


def _from_geojson(document: Any) -> Iterator[Outline]:
    for feature in document.get("features", [document]):
        about = {key.lower(): value for key, value in (feature.get("properties") or {}).items()}
        name = about.get("place") or about.get("name") or about.get("label")
        for rings in list(_polygons(feature["geometry"])) or [[]]:
            yield name, about.get("room"), [[corner[:2] for corner in ring] for ring in rings]


def _polygons(geometry: Any) -> Iterator[Any]:
    kind = geometry and geometry["type"]
    for part in geometry["geometries"] if kind == "GeometryCollection" else ():
        yield from _polygons(part)
    if kind in ("Polygon", "MultiPolygon"):
        polygons = [geometry["coordinates"]] if kind == "Polygon" else geometry["coordinates"]
        yield from (rings for rings in polygons if rings and len(rings[0]) > 2)


def _from_labelme(shape: Any, path: FilePath) -> Outline:
    kind, points = column_name(tidy(shape.get("shape_type") or "polygon")), shape["points"]
    if kind == "circle":  # its centre, and a point on it
        points = [*shapely.Point(points[0]).buffer(math.dist(*points)).exterior.coords]
    elif not re.fullmatch("polygon|(oriented_)?rectangle|points?|line(strip)?", kind):
        raise InputError(f"{path}: {brief(shape['label'])} is a {brief(kind)}; draw a polygon")
    has_area = kind == "rectangle" or (len(points) > 2 and kind not in ("points", "linestrip"))
    return shape["label"], None, [points] if has_area else []


def _from_table(path: FilePath) -> Iterable[Outline]:
    table = Table(path, ["place", "x", "y"], ["room"], {"name": "place"})
    outlines: dict[str, Outline] = {}
    for row, (name, x, y, room) in table:
        try:
            corner = to_number(x, table.decimal), to_number(y, table.decimal)
        except InputError as error:
            raise table.error(row, error) from None
        outlines.setdefault(canonical(tidy(name)), (name, room, [[]]))[2][0].append(corner)
    return outlines.values()
