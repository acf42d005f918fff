"""From coordinates to places, with each camera's own regions, and from placed rows to a frame."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from reprlib import repr as brief
from zlib import crc32

from rsm.errors import InputError
from rsm.frame import Box, Detection, Frame, canonical, in_order
from rsm.logs.options import Options
from rsm.logs.regions import Regions, anchor_of, in_room
from rsm.logs.rows import Row

FRACTION = 1.05  # a box may reach a little past the image's edge
PIXELS = 20  # what reaches further is not in fractions; nor, ten times further, a room in metres


class Placer:
    """Gives rows their points, places, rooms and views. A bad row is an `InputError`.

    `given` has regions by the name of a camera, a viewpoint or a log. Those under "" serve any.
    `known` has a memory's places with their rooms, and `views` those of each `Row.view`.
    """

    def __init__(
        self, given: Mapping[str, Regions], all_in_view: bool, options: Options, known: Mapping
    ) -> None:
        self.options = options
        self.rooms = {canonical(place): room for place, room in known.items() if room}
        self.known = {*self.rooms}
        self._spellings = {canonical(name): name for name in (*known, *self.rooms.values())}
        self.all_in_view = all_in_view or options.gaps_are_empty
        if options.fov and (self.all_in_view or not given):
            raise InputError("--fov needs --places, and neither --all-in-view nor --gaps-are-empty")
        self.given = {canonical(name): _in_pixels(own, options.size) for name, own in given.items()}
        self._key = lru_cache(maxsize=1024)(self._key_of)
        self._in_view = lru_cache(maxsize=1024)(self._places_in_view)
        self.views: dict[int, dict[str, str]] = {0: {}}
        self._uses = Counter[str]()  # of each spelling
        self.used: dict[str, set[str]] = {}  # by regions: "boxes", "points" or "looks"
        self._owners: dict[str, tuple[str, str]] = {}  # by regions: the camera and the viewpoint
        self._farthest: dict[str, float] = {}  # by regions: the largest coordinate of a row

    def place(self, row: Row, names: Sequence[str], form: str | None) -> None:
        """`names` are others of the row's camera, and `form` is that of the log's boxes."""
        key = self._key(row.viewpoint, row.camera, *names)
        if regions := self.given.get(key):
            row.regions, is_look = key, not (row.place or row.point or row.box or row.label)
            kinds = self.used.setdefault(key, set())
            if row.label and not (row.place or row.point or row.box):
                raise InputError("the row has no place")
            if not row.place and not is_look:
                row.place = self._locate(row, key, form)
            if self.options.fov or self.all_in_view or is_look:
                kinds.add("looks")
                row.view = self._view(row, key)
            row.room = row.room or regions.rooms.get(canonical(row.place), "")
        elif not row.place:
            option = f"{row.camera:.40}=FILE" if row.camera and self.given else "FILE"
            remedy = f"; give --places {option} to name regions" if row.point or row.box else ""
            raise InputError(f"the row has no place{remedy}")
        if row.box and (not row.point or self.options.anchor == "bottom"):
            row.point = anchor_of(row.box, self.options.anchor)
        if row.place:
            row.place = in_room(row.place, row.room, self.rooms) if row.room else row.place
            self._uses[row.place] += 1
            self._uses[row.room] += 1

    def frame(self, rows: list[Row]) -> Frame:
        """Of the placed rows of one camera at one time."""
        rooms, detections = dict[str, str](), []
        for view in {row.view for row in rows}:
            rooms |= {self._spelt(x): self._spelt(room) for x, room in self.views[view].items()}
        places = set(rooms)
        for row in (row for row in rows if row.place):
            place = self._spelt(row.place)
            rooms[place] = self._spelt(row.room) or rooms.get(place, "")
            if not (row.label and self.options.fov):  # to see a mug is not to see all of its table
                places.add(place)
            if row.label and row.score >= self.options.min_score:
                # The pixels of one camera are no map for another.
                point = None if row.box and (row.camera or row.viewpoint) else row.point
                detections.append(Detection(row.label, place, row.score, point, box=row.box))
        return Frame(
            rows[0].time,
            sorted(places),
            in_order(detections),
            viewpoint="+".join(sorted({row.viewpoint for row in rows} - {""})) or None,
            rooms={place: room for place, room in rooms.items() if room},
            position=min(((row.pose[0], row.pose[1]) for row in rows if row.pose), default=None),
            camera=rows[0].camera or None,
        )

    def settle_spellings(self) -> None:
        """Names that differ only in case are spelt as is known, or else as they most often are."""
        for name, _ in self._uses.most_common():
            self._spelt(name)

    def check(self, path: object) -> None:
        """Refuse what only all the rows so far can show."""
        for key, farthest in self._farthest.items():
            kinds, reach = self.used[key], self.given[key].extent
            if kinds == {"points", "looks"} and not (self.all_in_view or self.options.fov):
                raise InputError(
                    f"{path}: a row with only a time does not say what was in view; give "
                    "--all-in-view for a fixed camera, or --fov and --range for one that moves"
                )
            in_image = "boxes" in kinds
            too_small = 0 < farthest <= FRACTION and reach > (PIXELS if in_image else 10 * PIXELS)
            if too_small or (in_image and reach <= FRACTION and farthest > PIXELS):
                units = ["pixels", "fractions of the image"]
                raise InputError(
                    f"{path}: the coordinates are {units[too_small]}, and the regions are "
                    f"{units[not too_small]}; give --size WIDTHxHEIGHT"
                )

    def _spelt(self, name: str) -> str:
        return self._spellings.setdefault(canonical(name), name)

    def _key_of(self, *names: str) -> str:
        return next((name for name in map(canonical, names) if name and name in self.given), "")

    def _locate(self, row: Row, key: str, form: str | None) -> str:
        regions = self.given[key]
        box, size = row.box, self.options.size or regions.size
        # Centres, since the box of something at the edge may stick far out of the image.
        x, y = row.point or anchor_of(box or (0, 0, 0, 0), "center")
        if box and row.point and not (box[0] <= x <= box[2] and box[1] <= y <= box[3]):
            box, size = None, None  # the point is on a map
        elif box and self.options.fov:
            raise InputError("--fov needs each detection's x and y on the map, and not only a box")
        self.used[key].add("boxes" if box else "points")
        far = max(abs(x), abs(y))
        if far >= self._farthest.get(key, 0.0):
            self._farthest[key] = 0.0 if size else far
        if size and far <= FRACTION and regions.extent > PIXELS:
            x, y, box = x * size[0], y * size[1], box and _scaled(box, *size)
            row.point, row.box = row.point and (x, y), box
        if box:
            self._refuse_another_picture(row, box, key, regions)
            x, y = anchor_of(box, "bottom") if self.options.anchor == "bottom" else (x, y)
        place = regions.place_at((x, y), box)
        if box and form == "sized" and not self.options.boxes:
            moved = x + (box[2] - box[0]) / 2, y + (box[3] - box[1]) / 2
            if regions.place_at(moved, box) != place:
                raise InputError(
                    "x, y could be the box's corner or its centre, which are in different places; "
                    "give --boxes xywh for the corner, or cxcywh"
                )
        return place

    def _refuse_another_picture(self, row: Row, box: Box, key: str, regions: Regions) -> None:
        owner = canonical(row.camera), canonical(row.viewpoint)
        if (first := self._owners.setdefault(key, owner)) != owner:
            kind = int(first[0] == owner[0])
            raise InputError(
                f"{brief(first[kind])} and {brief(owner[kind])} each need their own regions; "
                f"give --places {('CAMERA', 'VIEWPOINT')[kind]}=FILE for each"
            )
        size = None if self.options.size else regions.size
        if size and max(box[2] / size[0], box[3] / size[1]) > FRACTION:
            raise InputError(
                f"this box reaches beyond the {size[0]:g}x{size[1]:g} picture that the regions "
                "were drawn on; give --size WIDTHxHEIGHT of the detector's pictures"
            )

    def _view(self, row: Row, key: str) -> int:
        fov = self.options.fov
        if fov and len(row.pose or ()) < 3:
            raise InputError("--fov needs robot_x, robot_y and robot_yaw in every row")
        if row.pose and not (fov or self.all_in_view):
            raise InputError("this camera moves; give --fov and --range, or a place for the row")
        return self._in_view(key, row.pose if fov else None)

    def _places_in_view(self, key: str, pose: tuple[float, ...] | None) -> int:
        regions, fov, reach = self.given[key], self.options.fov, self.options.range
        names = regions.in_view(pose, fov, reach) if pose and fov and reach else regions.names
        rooms = ((name, regions.rooms.get(canonical(name), "")) for name in names)
        view = {in_room(name, room, self.rooms): room for name, room in rooms}
        digest = crc32(ascii([canonical(place) for place in view]).encode())
        self.views[digest] = view
        return digest


def _in_pixels(regions: Regions, size: tuple[float, float] | None) -> Regions:
    old = regions.size or (regions.extent <= FRACTION and (1, 1))
    return regions.resized(size, old) if size and old else regions


def _scaled(box: Box, x: float, y: float) -> Box:
    return box[0] * x, box[1] * y, box[2] * x, box[3] * y
