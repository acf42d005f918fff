"""`vision_msgs` detections in ROS bags."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from rsm.errors import InputError, shortened, unknown
from rsm.logs.columns import Reader, TextRow, cells_of
from rsm.logs.options import Options

TYPES = [f"vision_msgs/msg/Detection{n}D{array}" for n in (2, 3) for array in ("Array", "")]
# Bags from before ROS 2 Iron carry no definitions. These are the fields of vision_msgs 4 and 2.
HEAD = "std_msgs/Header header; ObjectHypothesisWithPose[] results"
POSE, TRACKED = "geometry_msgs/PoseWithCovariance pose", "bool is_tracking; string tracking_id"
HUMBLE = {
    "Point2D": "float64 x; float64 y",
    "Pose2D": "Point2D position; float64 theta",
    "BoundingBox2D": "Pose2D center; float64 size_x; float64 size_y",
    "BoundingBox3D": "geometry_msgs/Pose center; geometry_msgs/Vector3 size",
    "ObjectHypothesis": "string class_id; float64 score",
    "ObjectHypothesisWithPose": f"ObjectHypothesis hypothesis; {POSE}",
    "Detection2D": f"{HEAD}; BoundingBox2D bbox; string id",
    "Detection3D": f"{HEAD}; BoundingBox3D bbox; string id",
    "Detection2DArray": "std_msgs/Header header; Detection2D[] detections",
    "Detection3DArray": "std_msgs/Header header; Detection3D[] detections",
}
FOXY = HUMBLE | {
    "Detection2D": f"{HEAD}; BoundingBox2D bbox; sensor_msgs/Image source_img; {TRACKED}",
    "Detection3D": f"{HEAD}; BoundingBox3D bbox; sensor_msgs/PointCloud2 source_cloud; {TRACKED}",
}


def is_bag(path: Path) -> bool:
    is_part = path.suffix in (".db3", ".mcap", ".bag") or path.name == "metadata.yaml"
    return (path.is_file() and is_part) or (path / "metadata.yaml").is_file()


def types_of(definitions: dict[str, str]) -> Any:
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store, types = get_typestore(Stores.ROS2_HUMBLE), dict[str, Any]()
    for name, fields in definitions.items():
        types |= get_types_from_msg(fields.replace("; ", "\n"), f"vision_msgs/msg/{name}")
    store.register(types)
    return store


class Bag(Reader):
    """A message is a frame and a row. A camera is named by its `frame_id`, or by its topic."""

    kind = "ROS bag"
    by_lines = False

    def __init__(self, path: Path, options: Options) -> None:
        super().__init__(path)
        self.bag, self.options = path.parent if path.name == "metadata.yaml" else path, options

    def cells(self, lines: Iterable[str]) -> Iterator[TextRow]:
        from rosbags.highlevel import AnyReader

        try:
            with AnyReader([self.bag], default_typestore=types_of(HUMBLE)) as bag:
                foxy = types_of(FOXY)
                for topic, received, data in bag.messages(self._chosen(bag.connections)):
                    self.number, message = self.number + 1, None
                    with suppress(Exception):
                        message = bag.deserialize(data, topic.msgtype)
                    message = message or foxy.deserialize_cdr(data, topic.msgtype)
                    yield from self._rows(message, topic, received)
        except InputError:
            raise
        except Exception as error:  # SQLite, YAML, zstd and the decoder each have their own
            raise InputError(f"damaged, or not a ROS bag ({str(error)!a:.100})") from None

    def _chosen(self, connections: list[Any]) -> list[Any]:
        if not (found := [c for c in connections if c.msgtype in TYPES]):
            held = ", ".join(sorted({c.msgtype for c in connections})) or "nothing"
            raise InputError(f"this ROS bag has no vision_msgs detections, only {held:.150}")
        self.topics = sorted({c.topic for c in found})
        wanted = {topic.lstrip("/") for topic in self.options.topics}
        for topic in wanted - {topic.lstrip("/") for topic in self.topics}:
            raise unknown("--topic", topic, self.topics)
        self.kinds = {"2D" in c.msgtype for c in found}
        return [c for c in found if not wanted or c.topic.lstrip("/") in wanted]

    def _rows(self, message: Any, topic: Any, received: int) -> Iterator[TextRow]:
        header, in_image, options = message.header, "2D" in topic.msgtype, self.options
        name = (in_image and header.frame_id) or topic.topic
        is_shared = self.aliases.setdefault(name, topic.topic) != topic.topic
        # Only pictures from cameras of their own are surely not the same detections twice.
        if (is_shared or False in self.kinds) and len(self.topics) > 1 and not options.topics:
            topics = shortened(", ".join(self.topics), 150)
            raise InputError(f"give --topic to choose from {topics}")
        time = header.stamp.sec + header.stamp.nanosec / 1e9 or received / 1e9
        frame = {"time": time, "camera": topic.topic if is_shared else name}
        detections = [seen for seen in getattr(message, "detections", [message]) if seen.results]
        if in_image or not detections:
            yield cells_of(frame)
        for seen in detections:
            # Before version 3 of vision_msgs, a result was its own hypothesis, with an `id`.
            result = max(seen.results, key=_score)
            best, box = getattr(result, "hypothesis", result), seen.bbox
            label = best.class_id if hasattr(best, "class_id") else best.id
            centre, pose = getattr(box.center, "position", box.center), result.pose.pose.position
            if in_image:
                where = {"cx": centre.x, "cy": centre.y, "w": box.size_x, "h": box.size_y}
            else:
                self._refuse_other_frames(header.frame_id or seen.header.frame_id)
                point = pose if pose.x or pose.y or pose.z else centre  # DepthAI's box is in pixels
                where = {"x": point.x, "y": point.y}
            yield cells_of(frame | {"object": label, "score": best.score} | where)

    def _refuse_other_frames(self, name: str) -> None:
        given = self.options.map_frame
        if name != given and (given or name.rpartition("/")[2] not in ("map", "world")):
            raise InputError(
                f"these points are in the frame {name!r:.60}, not a map's. Transform them, or if "
                f"the regions were drawn in that frame, give --map-frame {name!r:.60}"
            )


def _score(result: Any) -> float:
    return getattr(result, "hypothesis", result).score
