"""The benchmark's eleven pairs of a data set and a real detector, each as a list of scenes.

Three sets have results that were submitted to the BOP challenge (Hodaň et al., 2018). Their points
are in millimetres from the camera, and a pose is a 4 × 4 matrix. In KITTI (Geiger et al., 2012) a
camera's x points right, y down and z ahead, and the map is the world's (x, z), in metres.
"""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.special import expit

from rsm.errors import unknown
from rsm.experiments.data import outside
from rsm.experiments.rooms import bank, patrol
from rsm.frame import Detection, Frame, in_order
from rsm.scoring.scenes import Cell, Question, Scene, Truth, questions_at
from rsm.tuning import FIRST_TUNING_SEED

Array = NDArray[np.float64]
Poses = dict[str, Array]  # of each object in one image

LEAST_SCORE = 0.25
EVERY = 5  # frames, or looks at a place, between two questions about things that stand still
DAY = 86_400  # seconds
PATROLS = 6

TABLE, OTHER = "table", "other"
SPOT_REACH = 50  # from a spot to the line of sight of a detection that belongs to it
YCBV_SCENES, YCBV_FPS = range(48, 54), 30
TLESS_SCENES = range(1, 20, 2)
# Linemod-Occluded's camera, in pixels.
FOCUS, CENTRE, SIZE = np.array([572.41, 573.57]), np.array([325.26, 242.05]), (640, 480)
AGREEMENT, QUORUM = 10, 4  # so many objects must agree, so closely, on how the camera moved

DRIVES, DRIVE_FPS = ("0000", "0001", "0011", "0013", "0014"), 10
VEHICLES = ("Car", "Van", "Truck", "Tram")
LEAST_FRAMES, SCATTER = 5, 0.7  # of the track of a parked car
NEAREST, FURTHEST, SIDEWAYS = 4, 35, 0.8  # what is in view: metres ahead, and aside for each
APART, OFF_THE_ROAD = 3.5, 3.0  # a new place's distance from others, and from vehicles' paths
CAR_REACH = 2.0  # from a report to its place
MOST_LOOKS = 40  # at a place, after which it is not asked about


def as_logged(frame: Frame, day: int) -> Frame:
    """The frame as reading a log would give it, so that a pair can be written as one.

    Each scene of a pair has a `day` of its own. A report counts as a look at its place.
    """
    seen = in_order([replace(report, position=None) for report in frame.detections])
    places = sorted({*frame.places, *(report.place for report in seen)})
    return replace(frame, time=round(day * DAY + frame.time, 6), places=places, detections=seen)


def patrols() -> Iterator[Scene]:
    """DETR on the rooms' tuning layouts, with ordinary looks. The questions follow each round."""
    looks = bank.Bank(bank.DENSE)
    for day in range(PATROLS):
        frames, full, ends = [], {}, []
        for shown, house in patrol.draw_patrol(looks, "tuning", FIRST_TUNING_SEED + day):
            true = {(label, place) for place in house for label in house[place].labels}
            for frame in shown:
                frames.append(as_logged(frame, day))
                full[frames[-1].time] = true
            ends.append(frames[-1].time)
        truth = Truth.of(full)
        yield Scene(f"patrol {day + 1}", frames, truth, questions_at(ends, frames, truth))


def ycbv() -> Iterator[Scene]:
    """YCB-Video: six table tops, with GDRNPP's boxes and the position of the hand-held camera."""
    objects = json.loads(outside("objects/ycbv/objects.json").read_bytes())["exported_objects"]
    labels = [" ".join(entry["class"].split("_")[1:-1]) for entry in objects]
    boxes = pd.read_json(outside("objects/ycbv/boxes.json.gz"))
    for day, number in enumerate(YCBV_SCENES):
        camera = np.loadtxt(outside(f"objects/ycbv/camera/{number:04}.txt"))
        frames = []
        for image, rows in boxes[boxes.scene_id == number].groupby("image_id"):
            kept = rows.loc[rows.score >= LEAST_SCORE, ["category_id", "score", "bbox"]]
            seen = [
                Detection(labels[category - 1], TABLE, score, box=(x, y, x + width, y + height))
                for category, score, (x, y, width, height) in kept.itertuples(index=False)
            ]
            time, position = image / YCBV_FPS, tuple(camera[image - 1, 1:3])
            frames.append(Frame(time, [TABLE], seen, f"{number}/{image}", position=position))
        there = (labels[i] for i, entry in enumerate(objects) if str(number) in entry["seqs"])
        yield _still(f"table {number}", day, frames, {(label, TABLE) for label in there})


def tless() -> Iterator[Scene]:
    """T-LESS: ten trays of similar parts, with CNOS's detections. Each part's spot is a place."""
    truth = _results("objects/tless/truth.csv")
    found = _results("objects/tless/detections.csv")
    for day, number in enumerate(TLESS_SCENES):
        frames = []
        here = found[found.scene_id == number]
        for image, parts in truth[truth.scene_id == number].groupby("im_id"):
            spots = [_spot(i) for i in range(len(parts))]
            seen = _placed(here[here.im_id == image], np.stack(parts.point.tolist()))
            frames.append(Frame(image, [*spots, OTHER], seen, f"{number}/{image}"))
        yield _still(f"tray {number}", day, frames, set(zip(parts.label, spots, strict=True)))


def _still(name: str, day: int, frames: Sequence[Frame], true: Collection[Cell]) -> Scene:
    """A scene in which nothing moves. Its questions follow every fifth frame."""
    frames = [as_logged(frame, day) for frame in frames]
    truth = Truth.of({frame.time: true for frame in frames})
    times = [frame.time for frame in frames[EVERY - 1 :: EVERY]]
    return Scene(name, frames, truth, questions_at(times, frames, truth))


def moves(file: str) -> Iterator[Scene]:
    """Linemod-Occluded: eight objects that a person moves. After each frame, ask where each is."""
    truth = _results("moves/truth.csv")
    found = _results(f"moves/{file}") if file.endswith(".csv") else _boxes(f"moves/{file}")
    found = found[found.label.isin(truth.label)]
    poses: dict[int, Poses] = {}
    for image, label, turn, point in truth[["im_id", "label", "R", "point"]].to_numpy():
        top = np.column_stack([np.array(turn.split(), float).reshape(3, 3), point])
        poses.setdefault(image, {})[label] = np.vstack([top, [0, 0, 0, 1]])
    for day, cameras in enumerate(_episodes(poses)):
        spots, whereabouts = _spots(cameras, poses)
        frames, full, questions = [], {}, []
        for image, at in whereabouts.items():
            points = (spots @ cameras[image].T)[:, :3]
            pixels = points[:, :2] / points[:, 2:] * FOCUS + CENTRE
            in_view = ((pixels >= 0) & (pixels < SIZE)).all(axis=1) & (points[:, 2] > 0)
            view = [_spot(i) for i in np.flatnonzero(in_view)]
            seen = _placed(found[found.im_id == image], points)
            frame = as_logged(Frame(image, [*view, OTHER], seen, str(image)), day)
            frames.append(frame)
            full[frame.time] = at.items()
            questions += [Question(frame.time, x) for x in poses[image] if at[x] in view]
        yield Scene(f"episode {day + 1}", frames, Truth.of(full), questions)


def _episodes(poses: dict[int, Poses]) -> list[dict[int, Array]]:
    """Runs of images between two rearrangements, each with its matrix from world to camera."""
    images = sorted(poses)
    episodes = [{images[0]: np.eye(4)}]
    for last, image in pairwise(images):
        motion = _motion(poses[last], poses[image])
        if motion is None:
            episodes.append({image: np.eye(4)})
        else:
            episodes[-1][image] = motion @ episodes[-1][last]
    return episodes


def _motion(before: Poses, after: Poses) -> Array | None:
    """How the camera moved: as the object with which most agree, if that is enough of them."""
    both = [label for label in after if label in before]

    def agreeing(motion: Array) -> int:
        errors = (np.linalg.norm((motion @ before[x] - after[x])[:3, 3]) for x in both)
        return sum(bool(error < AGREEMENT) for error in errors)

    best = max((after[x] @ np.linalg.inv(before[x]) for x in both), key=agreeing, default=None)
    return best if best is not None and agreeing(best) >= QUORUM else None


def _spots(
    cameras: dict[int, Array], poses: dict[int, Poses]
) -> tuple[Array, dict[int, dict[str, str]]]:
    """Each true position that is out of reach of all earlier ones, and what is at which, when."""
    spots, at, whereabouts = np.empty((0, 4)), {}, {}
    for image, camera in cameras.items():
        for label, pose in poses[image].items():
            point = np.linalg.solve(camera, pose[:, 3])
            if (cdist([point], spots) > SPOT_REACH).all():
                spots = np.vstack([spots, point])
            at[label] = _spot(cdist([point], spots).argmin())
        whereabouts[image] = at.copy()
    return spots, whereabouts


def _placed(reports: pd.DataFrame, spots: Array) -> list[Detection]:
    """Each report at the spot nearest to its line of sight, if one is in reach."""
    seen = []
    for label, score, point in reports[["label", "score", "point"]].itertuples(index=False):
        distances = np.linalg.norm(np.cross(point, spots), axis=1) / np.linalg.norm(point)
        place = _spot(distances.argmin()) if distances.min() <= SPOT_REACH else OTHER
        seen.append(Detection(label, place, min(score, 1.0)))
    return seen


def _results(name: str) -> pd.DataFrame:
    """A table of poses in BOP's own form, with each position as a `point`."""
    rows = pd.read_csv(outside(name))
    rows["label"] = [f"part {number}" for number in rows.obj_id]
    rows["point"] = [np.array(cell.split(), float) for cell in rows.t]
    return rows[rows.score >= LEAST_SCORE]


def _boxes(name: str) -> pd.DataFrame:
    """The same from boxes, in COCO's form or by "scene/image". The `point` is on their axis."""
    boxes = json.loads(outside(name).read_bytes())
    if isinstance(boxes, dict):
        images = {key: int(key.split("/")[1]) for key in boxes}
        boxes = [box | {"im_id": images[key]} for key in boxes for box in boxes[key]]
    names = {"image_id": "im_id", "category_id": "obj_id", "bbox_est": "bbox"}
    rows = pd.DataFrame(boxes).rename(columns=names)
    rows["label"] = [f"part {number}" for number in rows.obj_id]
    centres = [(x + width / 2, y + height / 2) for x, y, width, height in rows.bbox]
    rows["point"] = [np.append((centre - CENTRE) / FOCUS, 1) for centre in centres]
    return rows[rows.score >= LEAST_SCORE]


def _spot(index: int | np.intp) -> str:
    return f"spot {index + 1}"


def cars(detector: str) -> Iterator[Scene]:
    """KITTI: at every fifth look at a place, ask if a car is there, if one is or was reported."""
    for day, drive in enumerate(DRIVES):
        poses = np.loadtxt(outside(f"cars/poses/{drive}.txt")).reshape(-1, 3, 4)
        parked, paths = _vehicles(drive, poses)
        numbers, scores, points = _reports(detector, drive, poses)
        places = _places(parked, points[np.argsort(-scores, kind="stable")], paths)
        names = np.array([f"place {i + 1}" for i in range(len(places))], object)
        distances = cdist(points, places)
        known = set(names[: len(parked)])
        true = {("car", name) for name in known}
        looks = np.zeros(len(places), int)
        frames, questions = [], []
        for number, pose in enumerate(poses):
            in_view = _in_view(places, pose)
            now = np.flatnonzero((numbers == number) & (distances <= CAR_REACH).any(axis=1))
            seen = [Detection("car", names[distances[i].argmin()], scores[i]) for i in now]
            time = number / DRIVE_FPS
            position = tuple(pose[::2, 3])
            frame = Frame(time, list(names[in_view]), seen, f"{drive}/{number}", position=position)
            frame = as_logged(frame, day)
            if frame.places:
                frames.append(frame)
            known.update(report.place for report in seen)
            looks += in_view
            due = in_view & (looks % EVERY == 0) & (looks <= MOST_LOOKS)
            questions += [Question(frame.time, "car", x) for x in names[due] if x in known]
        yield Scene(f"drive {drive}", frames, Truth.of({x.time: true for x in frames}), questions)


def _on_map(points: Array, poses: Array) -> Array:
    """Each point is in the camera of its own pose."""
    return np.asarray(np.einsum("nij,nj->ni", poses[:, :, :3], points) + poses[:, :, 3])[:, ::2]


def _vehicles(drive: str, poses: Array) -> tuple[Array, Array]:
    """Where each parked car stands, and every position of every other vehicle."""
    labels = pd.read_csv(outside(f"cars/label_02/{drive}.txt"), sep=" ", header=None)
    labels = labels.rename(columns={0: "frame", 1: "track", 2: "type", 13: "x", 14: "y", 15: "z"})
    parked, paths = list[Array](), list[Array]()
    for (_, kind), rows in labels[labels["type"].isin(VEHICLES)].groupby(["track", "type"]):
        path = _on_map(rows[["x", "y", "z"]].to_numpy(), poses[rows["frame"]])
        if kind == "Car" and len(path) >= LEAST_FRAMES and path.var(axis=0).sum() < SCATTER**2:
            parked.append(np.median(path, axis=0))
        else:
            paths.extend(path)
    return np.reshape(parked, (-1, 2)), np.reshape(paths, (-1, 2))


def _reports(detector: str, drive: str, poses: Array) -> tuple[NDArray[np.int_], Array, Array]:
    """The frame, the score and the position on the map of each report that is kept."""
    file = outside(f"cars/{detector}/{drive}.txt")
    # Each of the two forms has the frame, the score, and x, y and z in these columns.
    if detector in ("pointrcnn", "pvrcnn"):
        rows = np.loadtxt(file, delimiter=",", usecols=(0, 6, 10, 11, 12), ndmin=2)
    else:
        rows = np.loadtxt(file, usecols=(0, 16, 12, 13, 14), ndmin=2)
    numbers, points = rows[:, 0].astype(int), rows[:, 2:]
    scores = rows[:, 1] if detector == "pvrcnn" else expit(rows[:, 1])  # the others give logits
    kept = (scores >= LEAST_SCORE) & (points[:, 2] <= FURTHEST)
    return numbers[kept], scores[kept], _on_map(points[kept], poses[numbers[kept]])


def _places(parked: Array, reports: Array, paths: Array) -> Array:
    """The parked cars, and then each report, best first, that is clear of all else."""
    places = parked
    for point in reports:
        if (cdist([point], places) > APART).all() and (cdist([point], paths) > OFF_THE_ROAD).all():
            places = np.vstack([places, point])
    return places


def _in_view(places: Array, pose: Array) -> NDArray[np.bool_]:
    offsets = np.insert(places - pose[::2, 3], 1, 0, axis=1)  # at the camera's own height
    aside, _, ahead = (offsets @ pose[:, :3]).T
    return np.asarray((ahead >= NEAREST) & (ahead <= FURTHEST) & (abs(aside) < SIDEWAYS * ahead))


# Each pair's title and its loader.
DESIGN: dict[str, tuple[str, Callable[[], Iterator[Scene]]]] = {
    "ycbv": ("YCB-Video, GDRNPP", ycbv),
    "tless": ("T-LESS, CNOS", tless),
    "patrol": ("Patrol, DETR", patrols),
    "cars_pointrcnn": ("Cars, PointRCNN", partial(cars, "pointrcnn")),
    "cars_pvrcnn": ("Cars, PV-RCNN", partial(cars, "pvrcnn")),
}
REPORTING = {  # no default of the memory may be chosen on these
    "cars_second_iou": ("Cars, SECOND-IoU", partial(cars, "second_iou")),
    "cars_casa": ("Cars, CasA", partial(cars, "casa")),
    "moves_cnos": ("Moves, CNOS", partial(moves, "cnos_megapose.csv")),
    "moves_maskrcnn": ("Moves, Mask R-CNN", partial(moves, "maskrcnn.json")),
    "moves_fasterrcnn": ("Moves, Faster R-CNN", partial(moves, "fasterrcnn.json")),
    "moves_yolox": ("Moves, YOLOX", partial(moves, "yolox.json")),
}
PAIRS = DESIGN | REPORTING
TITLES = {pair: title for pair, (title, _) in PAIRS.items()}


def load(pair: str) -> list[Scene]:
    """The scenes of a pair that have anything to ask. All but `patrol` need outside data."""
    if pair not in PAIRS:
        raise unknown("pair", pair, PAIRS)
    _, scenes = PAIRS[pair]
    return [scene.between() for scene in scenes() if scene.questions]
