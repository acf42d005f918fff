"""A detector's result in Python as a `Frame`. Neither library is imported."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from rsm.errors import InputError
from rsm.frame import Detection, Frame, canonical, in_order
from rsm.logs.options import Options
from rsm.logs.regions import Regions, anchor_of, regions_of


def to_frame(
    result: Any,
    time: float,
    regions: Regions | Mapping[str, Any] | str,
    *,
    names: Mapping[int, str] | Sequence[str] | None = None,
    camera: str | None = None,
    anchor: str = "center",
    min_score: float = 0.0,
) -> Frame:
    """One picture's detections, from supervision's `Detections` or Ultralytics' `Results`.

    Every region is in view, and a box that is in none is left out.

    Parameters
    ----------
    regions
        From `read_regions`, or names with their corners in pixels, or the name of the one place
        that the whole picture shows.
    names
        The label of each class number, if the result does not have them.
    """
    Options(anchor=anchor, min_score=min_score)
    if isinstance(regions, Mapping):
        regions = regions_of((name, None, [corners]) for name, corners in regions.items())
    places = {regions} if isinstance(regions, str) else set(regions.names)
    known = {} if isinstance(regions, str) else regions.rooms
    rooms = {place: known[canonical(place)] for place in places if canonical(place) in known}
    detections = []
    for box, score, label in _unpacked(result, names):
        point = anchor_of(box, anchor)
        place = regions if isinstance(regions, str) else regions.place_at(point, box)
        if place and score >= min_score:
            detections.append(Detection(label, place, score, None if camera else point, box=box))
    return Frame(time, sorted(places), in_order(detections), rooms=rooms, camera=camera)


def _unpacked(result: Any, names: Any) -> Iterable[tuple[Any, float, str]]:
    """Each box, with its score and its label."""
    if isinstance(result, list) and len(result) == 1:  # as Ultralytics' model(picture) gives
        result = result[0]
    if hasattr(result, "xyxy") and hasattr(result, "class_id"):
        boxes, scores, classes = result.xyxy, result.confidence, result.class_id
        labels = None if names else getattr(result, "data", {}).get("class_name")
    elif found := [x for key in ("obb", "boxes") if (x := getattr(result, key, None)) is not None]:
        boxes, scores, classes, labels = found[0].xyxy, found[0].conf, found[0].cls, None
        names = names or result.names
    else:
        raise InputError(
            "expected supervision's Detections or Ultralytics' Results with boxes, "
            f"for one picture, not a {type(result).__name__}"
        )
    boxes = _array(boxes).reshape(-1, 4)
    if labels is None:
        try:
            labels = [names[int(number)] for number in _array(classes)] if len(boxes) else []
        except (LookupError, TypeError, ValueError):
            raise InputError("give `names`, with a label for each class in the result") from None
    scores = np.ones(len(boxes)) if scores is None else _array(scores)
    return zip(boxes.tolist(), scores.tolist(), map(str, labels), strict=True)


def _array(values: Any) -> np.ndarray:
    return np.array(values.tolist() if hasattr(values, "tolist") else values, float)
