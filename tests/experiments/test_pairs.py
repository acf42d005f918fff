"""The benchmark's loaders, on small made-up files in their formats."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

from rsm import Detection
from rsm.experiments import pairs
from rsm.scoring import Fact


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Writes a file that the loaders then read."""
    monkeypatch.setattr(pairs, "outside", lambda name: tmp_path / name)

    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    return write


def test_ycbv_frames_have_boxes_and_the_cameras_position(files, monkeypatch):
    monkeypatch.setattr(pairs, "YCBV_SCENES", [48])
    monkeypatch.setattr(pairs, "EVERY", 2)
    monkeypatch.setattr(pd, "read_json", partial(pd.read_json, compression=None))
    objects = [{"class": "025_mug_16k", "seqs": ["48"]}, {"class": "024_bowl_16k", "seqs": ["49"]}]
    keys = ["scene_id", "image_id", "category_id", "score", "bbox"]
    boxes = [(48, 1, 2, 0.5, [1, 2, 10, 20]), (48, 3, 1, 0.2, [0] * 4), (49, 1, 1, 1, [0] * 4)]
    boxes = [dict(zip(keys, box, strict=True)) for box in boxes]
    files("objects/ycbv/objects.json", json.dumps({"exported_objects": objects}))
    files("objects/ycbv/boxes.json.gz", json.dumps(boxes))
    files("objects/ycbv/camera/0048.txt", "0 1 2 0\n0 3 4 0\n0 5 6 0\n")
    (scene,) = pairs.load("ycbv")
    first, second = scene.frames
    assert first.detections == (Detection("bowl", "table", 0.5, box=(1, 2, 11, 22)),)
    assert (second.time, second.detections, second.position) == (0.1, (), (5, 6))
    assert scene.truth.cells() == {("mug", "table")}
    assert scene.questions == [(0.1, "bowl", "table"), (0.1, "mug", "table")]


def test_a_tless_detection_goes_to_the_spot_on_its_line_of_sight(files, monkeypatch):
    monkeypatch.setattr(pairs, "TLESS_SCENES", [1])
    monkeypatch.setattr(pairs, "EVERY", 1)
    head = "scene_id,im_id,obj_id,score,t\n"
    files("objects/tless/truth.csv", head + "1,1,2,1,0 0 700\n1,1,5,1,100 0 700\n")
    reports = "1,1,7,0.9,200 0 1400\n1,1,2,0.9,0 60 700\n1,1,2,0.1,0 0 700\n"
    files("objects/tless/detections.csv", head + reports)
    (scene,) = pairs.load("tless")
    seen = [(x.label, x.place) for x in scene.frames[0].detections]
    assert seen == [("part 2", "other"), ("part 7", "spot 2")]
    assert scene.truth.cells() == {("part 2", "spot 1"), ("part 5", "spot 2")}


@pytest.mark.parametrize("file", ["coco.json", "by_image.json", "poses.csv"])
def test_a_move_is_told_from_the_cameras_motion_and_from_a_rearrangement(files, file):
    """The camera turns. Part 1 moves in image 2, and all are shuffled in image 4."""
    rng, truth, boxes = np.random.default_rng(0), [], []
    world = np.array([[100.0 * k - 200, 0, 1000] for k in range(5)])
    for image in range(5):
        world[0, 1] = 150 * (image >= 2)
        world += (image == 4) * rng.uniform(-40, 40, (5, 3))
        turn = Rotation.from_euler("y", 4 * image, degrees=True).as_matrix()
        for part, point in enumerate(world @ turn.T, start=1):
            cells = (" ".join(map(str, each.ravel())) for each in (turn, point))
            truth.append(",".join([f"2,{image},{part},1", *cells]))
            x, y = point[:2] / point[2] * pairs.FOCUS + pairs.CENTRE
            boxes.append((image, part, [x - 30, y - 40, 60, 80]))
    boxes.append((0, 9, [0, 0, 9, 9]))  # no label of the truth
    for name in ("truth.csv", "poses.csv"):
        files(f"moves/{name}", "\n".join(["scene_id,im_id,obj_id,score,R,t", *truth]))
    coco = [{"image_id": i, "category_id": k, "score": 1, "bbox": box} for i, k, box in boxes]
    by_image = {}
    for image, part, box in boxes:
        by_image.setdefault(f"2/{image}", []).append({"obj_id": part, "score": 1, "bbox_est": box})
    files("moves/coco.json", json.dumps(coco))
    files("moves/by_image.json", json.dumps(by_image))
    first, second = pairs.moves(file)
    assert (len(first.frames), len(second.frames)) == (4, 1)
    moved = [fact for fact in first.truth.facts() if fact.end - fact.start < 4]
    assert moved == [Fact("part 1", "spot 1", 0, 2), Fact("part 1", "spot 6", 2, 4)]
    for frame in first.frames:
        true = [first.truth.holds(x.label, x.place, frame.time) for x in frame.detections]
        assert true == [True] * 5
    assert len(first.questions) == 20 and first.questions[0].place is None


@pytest.mark.parametrize("detector", ["pointrcnn", "pvrcnn", "second_iou", "casa"])
def test_a_parked_car_and_a_ghost_are_places_and_a_moving_car_is_none(files, monkeypatch, detector):
    monkeypatch.setattr(pairs, "DRIVES", ["0000"])
    labels, reports = [], []
    for frame in range(12):  # the camera drives a metre ahead in each
        parked, moving, ghost = f"3 1 {20 - frame}", "0 1 10", f"-5 1 {25 - frame}"
        labels += [f"{frame} {k} Car {'0 ' * 10}{at} 0" for k, at in enumerate([parked, moving])]
        for at, score in [(parked, 0.9), (moving, 0.9), (ghost, 0.6 if frame == 6 else 0.1)]:
            score = score if detector == "pvrcnn" else np.log(score / (1 - score))
            if detector in ("pointrcnn", "pvrcnn"):
                reports.append(f"{frame} 2 0 0 0 0 {score} 0 0 0 {at} 0 0".replace(" ", ","))
            else:
                reports.append(f"{frame} Car {'0 ' * 10}{at} 0 {score}")
    files("cars/poses/0000.txt", "\n".join(f"1 0 0 0 0 1 0 0 0 0 1 {z}" for z in range(12)))
    files("cars/label_02/0000.txt", "\n".join(labels))
    files(f"cars/{detector}/0000.txt", "\n".join(reports))
    (scene,) = pairs.load(f"cars_{detector}")
    assert scene.truth.cells() == {("car", "place 1")}
    seen = {x.place: x.score for x in scene.frames[6].detections}
    assert seen == pytest.approx({"place 1": 0.9, "place 2": 0.6})
    assert scene.frames[6].position == (0, 6)
    asked = [(x.time, x.place) for x in scene.questions]
    assert asked == [(0.4, "place 1"), (0.9, "place 1"), (0.9, "place 2")]
