"""Perception with pictures: a detector on renders, or a view cone with close-ups. Needs OpenCV."""

import math
from dataclasses import dataclass, field, replace

from rsm.frame import Detection, Frame
from rsm.perception.cone import ViewCone, frame_at
from rsm.perception.neural import OnnxDetector
from rsm.world import House, Pose
from rsm.world.box import Box, Detector
from rsm.world.render import close_up, crop, render, to_position
from rsm.world.sprites import FINISHES, Image, appearance, furniture_kind

__all__ = ["Box", "Camera"]

ON_PLACE = 1.0  # cells along each axis from the middle of a piece of furniture to its edge


@dataclass(frozen=True, slots=True)
class Snapshot(Detection):
    """A detection of an object, with its part of the picture."""

    crop: Image = field(kw_only=True, compare=False, repr=False)


class Camera:
    """Renders the view, runs a detector on it, and puts each box on the furniture under it.

    The agent knows its pose and the floor plan. All that it learns of objects is in the pixels.
    The detector is ours by default, and `seed` fixes the decor and the light.
    """

    def __init__(self, detector: Detector | None = None, seed: int = 0) -> None:
        self.detector, self.seed = detector or OnnxDetector(), seed

    def see(self, house: House, pose: Pose, time: float) -> Frame:
        places = {name: house.plan.furniture[name] for name in house.plan.view(pose).furniture}
        if not places:
            return frame_at(house, pose, time, [])
        image = render(house, pose, time, self.seed).image
        detections = []
        for box in self.detector(image):
            x, y = at = to_position(pose, box.centre)
            place = min(places, key=lambda name: math.dist(places[name], at))
            if max(abs(x - places[place][0]), abs(y - places[place][1])) > ON_PLACE:
                continue
            if box.label == furniture_kind(place):
                detections.append(Detection(place, place, box.score, at, furniture=True))
            elif box.label not in FINISHES:
                detections.append(Snapshot(box.label, place, box.score, at, crop=crop(image, box)))
        return frame_at(house, pose, time, detections)


class CloseUps:
    """A view cone that names only the kind of each object, and gives a picture of it as seen."""

    def __init__(self, cone: ViewCone | None = None, seed: int = 0) -> None:
        self.cone, self.seed = cone or ViewCone(), seed

    def see(self, house: House, pose: Pose, time: float) -> Frame:
        # The cone reads numbered objects, so that each reading can get its picture. No number
        # leaves this method.
        first = len(house.plan.furniture)
        items = [item._replace(label=f"#{i}") for i, item in enumerate(house.items, first)]
        kinds = {a.label: appearance(b.label).kind for a, b in zip(items, house.items, strict=True)}
        frame = self.cone.see(replace(house, items=tuple(items)), pose, time)
        detections: list[Detection] = []
        for seen in frame.detections:
            place = kinds.get(seen.place, seen.place)
            if seen.furniture:
                detections.append(seen if place == seen.place else replace(seen, place=place))
            else:
                picture = close_up(house, int(seen.label[1:]), pose.cell, time, self.seed)
                reading = kinds[seen.label], place, seen.score, seen.position
                detections.append(Snapshot(*reading, crop=picture))
        return replace(frame, detections=detections)
