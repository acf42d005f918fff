"""Detectors on renders, and model files as users bring them."""

import struct

import numpy as np
import onnx
import pytest

from rsm import InputError
from rsm.experiments.seeing import match
from rsm.perception import ViewCone
from rsm.perception.camera import Camera, CloseUps
from rsm.perception.color import detect_by_color
from rsm.perception.neural import OURS, CaffeDetector, OnnxDetector
from rsm.world import PUBLISHED_HOUSE, Pose
from rsm.world.box import Box
from rsm.world.render import render, sample_views, to_pixel, to_position
from rsm.world.scenarios import TEST_POSE

# One prior box in the middle of the picture. Class 5, "bottle", scores the picture's redness.
PROTOTXT = """
input: "data" input_shape { dim: 1 dim: 3 dim: 300 dim: 300 }
layer { name: "mean" type: "Pooling" bottom: "data" top: "mean"
        pooling_param { pool: AVE global_pooling: true } }
layer { name: "loc" type: "Convolution" bottom: "mean" top: "loc"
        convolution_param { num_output: 4 kernel_size: 1 bias_term: false } }
layer { name: "conf" type: "Convolution" bottom: "mean" top: "conf"
        convolution_param { num_output: 6 kernel_size: 1 bias_term: false } }
layer { name: "locs" type: "Flatten" bottom: "loc" top: "locs" }
layer { name: "confs" type: "Flatten" bottom: "conf" top: "confs" }
layer { name: "prior" type: "PriorBox" bottom: "mean" bottom: "data" top: "prior"
        prior_box_param { min_size: 150 variance: 0.1 } }
layer { name: "out" type: "DetectionOutput" bottom: "locs" bottom: "confs" bottom: "prior"
        top: "out" detection_output_param { num_classes: 6 share_location: true
        background_label_id: 0 nms_param { nms_threshold: 0.45 top_k: 10 }
        code_type: CENTER_SIZE keep_top_k: 10 confidence_threshold: 0.1 } }
"""


def field(number, payload):
    """A length-delimited field of a protocol buffer."""

    def varint(n):
        return bytes([n]) if n < 128 else bytes([n % 128 + 128]) + varint(n // 128)

    return varint(number << 3 | 2) + varint(len(payload)) + payload


@pytest.fixture
def caffe(tmp_path):
    def layer(name, weights):
        shape = field(7, field(1, bytes([*weights.shape, 1, 1])))
        blob = shape + field(5, struct.pack(f"<{weights.size}f", *weights.ravel()))
        return field(100, field(1, name) + field(2, b"Convolution") + field(7, blob))

    redness = np.zeros((6, 3))
    redness[5, 2] = 0.9  # Caffe's channels are BGR
    (tmp_path / "net.prototxt").write_text(PROTOTXT)
    (tmp_path / "net.caffemodel").write_bytes(
        layer(b"loc", np.zeros((4, 3))) + layer(b"conf", redness)
    )
    return tmp_path / "net.prototxt", tmp_path / "net.caffemodel"


def test_a_caffe_network_gives_boxes_in_the_pictures_own_pixels(caffe):
    detect = CaffeDetector(*caffe)
    ((label, bounds, score),) = detect(np.full((200, 400, 3), (255, 0, 0), np.uint8))
    assert (label, score) == ("bottle", pytest.approx(0.9, abs=0.01))
    assert bounds == pytest.approx((100, 50, 300, 150), abs=1)
    assert detect(np.full((200, 400, 3), (0, 0, 255), np.uint8)) == []


@pytest.mark.parametrize("content", [None, b"", b"<html>404</html>"])
@pytest.mark.parametrize("which", [0, 1])
def test_a_bad_caffe_file_is_named_with_its_source(caffe, which, content):
    caffe[which].unlink() if content is None else caffe[which].write_bytes(content)
    with pytest.raises(InputError, match=f"{caffe[which].name}.*MobileNet-SSD"):
        CaffeDetector(*caffe)


@pytest.mark.parametrize(
    "content", [None, b"", b"<html>404</html>", OURS.read_bytes()[:9000]], ids=range(4)
)
def test_a_bad_onnx_file_is_named_with_its_remedy(tmp_path, content):
    if content is not None:
        (tmp_path / "mine.onnx").write_bytes(content)
    with pytest.raises(InputError, match=r"mine\.onnx.*rsm train-detector"):
        OnnxDetector(tmp_path / "mine.onnx")


def test_labels_must_fit_the_model():
    with pytest.raises(InputError, match="2 classes"):
        OnnxDetector(labels=["cat", "dog"])


@pytest.mark.parametrize("detect", [OnnxDetector(), detect_by_color], ids=["neural", "color"])
def test_a_detector_finds_what_is_drawn(detect):
    views = [view for seed in range(10) for view in sample_views(seed, 2)]
    missed, false = zip(*(match(detect(image), truth) for image, truth in views), strict=True)
    drawn = sum(len(truth) for _, truth in views)
    assert sum(map(len, missed)) < 0.12 * drawn
    assert sum(map(len, false)) < 0.1 * drawn

    frames = [Camera(detect, seed).see(PUBLISHED_HOUSE, TEST_POSE, 0) for seed in range(10)]
    assert frames[0].places == ViewCone().see(PUBLISHED_HOUSE, TEST_POSE, 0).places
    places = [seen.place for f in frames for seen in f.detections if seen.label == "blue mug"]
    assert len(places) >= 7 and set(places) == {"table"}  # something may be lying over it


def test_the_committed_model_is_small():
    assert OURS.stat().st_size < 2_000_000


def test_training_writes_a_model_that_loads(rsm_cli, tmp_path):
    done = rsm_cli("train-detector", "--out", tmp_path / "m.onnx", "--houses", 2, "--steps", 10)
    assert done.status == 0
    assert OnnxDetector(tmp_path / "m.onnx").labels == OnnxDetector().labels


def test_a_thing_is_claimed_once_and_only_under_its_label():
    mug = Box("mug", (0, 0, 10, 10))
    boxes = [mug._replace(score=0.6), mug, mug._replace(label="ball")]
    assert match(boxes, {0: mug}) == ({}, [boxes[2], boxes[0]])


def test_a_render_depends_only_on_its_arguments():
    first, again, later = (render(PUBLISHED_HOUSE, TEST_POSE, t).image for t in (0, 0, 7200))
    assert (first == again).all() and (first != later).any()
    assert to_position(Pose(3, 4, 2), to_pixel(Pose(3, 4, 2), (5, 1))) == (5, 1)


def test_close_ups_name_only_the_kind():
    frame = CloseUps().see(PUBLISHED_HOUSE, TEST_POSE, 0)
    assert {seen.label for seen in frame.detections if not seen.furniture} == {"mug", "apple"}


def exported(path, output, size=(1, 3, 64, 64), **metadata):
    """A model with Ultralytics' input and metadata, which always gives `output`."""
    make, float32 = onnx.helper, onnx.TensorProto.FLOAT
    value = onnx.numpy_helper.from_array(np.array([output], np.float32))
    graph = make.make_graph(
        [make.make_node("Constant", [], ["output0"], value=value)],
        "fixed",
        [make.make_tensor_value_info("images", float32, size)],
        [make.make_tensor_value_info("output0", float32, None)],
    )
    model = make.make_model(graph, ir_version=8, opset_imports=[make.make_opsetid("", 17)])
    make.set_model_props(model, {"names": "{0: 'person', 1: 'tie', 2: 'cup'}"} | metadata)
    onnx.save(model, path / "model.onnx")
    return OnnxDetector(path / "model.onnx")


def test_boxes_are_suppressed_within_a_class_at_ultralytics_overlap(tmp_path):
    rows = [
        (20, 20, 20, 20, 0.9, 0, 0),
        (21, 20, 20, 20, 0.8, 0, 0),  # the same person: it overlaps by 0.90
        (26, 20, 20, 20, 0.7, 0, 0),  # a neighbour: 0.54
        (20, 20, 20, 20, 0, 0.6, 0),
    ]
    boxes = exported(tmp_path, np.transpose(rows))(np.zeros((64, 64, 3), np.uint8))
    assert [(b.label, b.bounds[0]) for b in boxes] == [("person", 10), ("person", 16), ("tie", 10)]


@pytest.mark.parametrize("size", [(1, 3, 64, 64), (4, 3, 64, 64), ("batch", 3, "height", "width")])
@pytest.mark.parametrize(
    "output",
    [np.transpose([(32, 32, 16, 8, 0, 0, 0.9)]), [(24, 28, 40, 36, 0.9, 2), (0, 0, 0, 0, 0, 0)]],
    ids=["raw", "suppressed by the model"],
)
def test_any_export_gives_boxes_in_the_pictures_own_pixels(tmp_path, size, output):
    detect = exported(tmp_path, output, size, imgsz="[64, 64]")
    ((label, bounds, _),) = detect(np.zeros((320, 640, 3), np.uint8))
    assert (label, bounds) == ("cup", pytest.approx((240, 120, 400, 200)))


def test_a_model_for_another_task_is_named_as_such(tmp_path):
    with pytest.raises(InputError, match="'pose'"):
        exported(tmp_path, np.zeros((56, 9)), task="pose")


@pytest.mark.parametrize(
    ("metadata", "row"),
    [
        ({"head": "RTDETRDecoder"}, (0.75, 0.5, 0.1, 0.2, 0.9, 2)),
        ({"description": "Ultralytics rtdetr-l model"}, (0.75, 0.5, 0.1, 0.2, 0.1, 0.01, 0.9)),
        (
            {"head": "RTDETRDecoder", "names": "{0: 'tie', 1: 'cup'}"},
            (0.75, 0.5, 0.1, 0.2, 0.1, 0.9),
        ),
    ],
    ids=["a score and a class", "a score for each class", "scores for two classes"],
)
def test_rtdetr_gives_centres_and_sizes_as_shares_of_a_stretched_picture(tmp_path, metadata, row):
    detect = exported(tmp_path, [row, np.zeros(len(row))], **metadata)
    ((label, bounds, score),) = detect(np.zeros((300, 1000, 3), np.uint8))
    assert (label, *bounds, score) == pytest.approx(("cup", 700, 120, 800, 180, 0.9))


@pytest.mark.parametrize(
    "output", [[(0.7, 0.5, 0.1, 0.2, 0.9, 2)], np.transpose([(0.7, 0.5, 0.1, 0.2, 0, 0, 0.9)])]
)
def test_shares_of_the_picture_are_never_taken_for_pixels(tmp_path, output):
    with pytest.raises(InputError, match="shares of the picture"):
        exported(tmp_path, output)(np.zeros((64, 64, 3), np.uint8))
