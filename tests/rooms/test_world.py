"""The geometry of the 3D rooms, which needs neither MuJoCo nor a bank."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsm.experiments.rooms.live import View
from rsm.experiments.rooms.robot import readings
from rsm.world.box import Box
from rsm.world.rooms.design import DESIGN, EVERY_SPOT, LABELS, MOVERS, PARTS, SCANS, STATES
from rsm.world.rooms.plan import HEIGHT, SURFACES, WIDTH, Aim, in_view, walks

layouts = DESIGN.layouts
TABLE = SURFACES["dining table"]
SOUTH = TABLE.camera(TABLE.spots[6])


def box_of(label, x, y, z, width=0.1):
    """The box that SOUTH sees round something 0.1 m tall, offset from the table's middle."""
    corners = np.add(TABLE.middle, [(x - width / 2, y, z), (x + width / 2, y, z + 0.1)])
    (left, bottom), (right, top) = SOUTH.pixels(corners)
    return Box(label, (left, top, right, bottom), 0.8)


def test_the_camera_is_upright_and_sees_its_target_in_the_middle():
    camera = Aim((0, 0, 1), (0, 2, 1))
    middle, right, above, behind = camera.pixels([(0, 2, 1), (1, 2, 1), (0, 2, 2), (0, -2, 1)])
    assert middle == pytest.approx((WIDTH / 2, HEIGHT / 2))
    assert right[0] > middle[0] and above[1] < middle[1] and np.isnan(behind).all()
    assert np.isnan(camera.pinhole.on_level([above], 0)).all()


@given(st.sampled_from(TABLE.spots), st.floats(-0.4, 0.4), st.floats(-0.4, 0.4))
def test_a_point_on_a_surface_is_found_again_from_its_pixel(spot, x, y):
    camera, point = TABLE.camera(spot), np.add(TABLE.middle, (x, y, 0))
    found = camera.pinhole.on_level(camera.pixels([point]) - 0.5, point[2])
    assert found[0] == pytest.approx(point[:2])


@pytest.mark.parametrize("name", SURFACES)
def test_each_spot_has_all_of_its_surface_in_view_and_no_other(name):
    surface = SURFACES[name]
    offsets = [
        (x * surface.size[0], y * surface.size[1], 0) for x in (-0.5, 0.5) for y in (-0.5, 0.5)
    ]
    for camera in map(surface.camera, surface.spots):
        corners = camera.pixels(np.add(surface.middle, offsets))
        assert in_view(camera) == [name]
        assert ((corners >= 0) & (corners <= (WIDTH, HEIGHT))).all()


def test_a_box_goes_to_the_surface_that_it_stands_on():
    box = box_of("cup", 0.2, 0.1, 0)
    _, (first, second) = readings(View(SOUTH, (box, box)))
    assert (first.label, first.place, first.score) == ("cup", "dining table", 0.8)
    assert first.position == pytest.approx((6.75, 1.05), abs=0.01)
    assert first.box == box.bounds and first == second


@pytest.mark.parametrize(
    "box",
    [
        box_of("cup", 0, 1.5, 0),  # behind the table
        box_of("cup", 0, -0.3, -0.8),  # on the floor
        box_of("chair", 0, 0, 0),
        box_of("suitcase", 0, 0, 0, width=0.7),
    ],
)
def test_a_box_that_is_not_of_a_thing_on_the_surface_is_dropped(box):
    assert not readings(View(SOUTH, (box,)))[1]


def test_things_lie_wholly_on_their_surface_and_apart():
    for layout in layouts("tuning") + layouts("reporting"):
        surface = SURFACES[layout.surface]
        for thing in layout.things:
            reach = np.abs(np.subtract(thing.at, surface.middle))
            assert reach[2] == 0
            assert (reach[:2] + SCANS[thing.scan].radius <= np.divide(surface.size, 2) + 1e-3).all()
        for a, b in itertools.combinations(layout.things, 2):
            assert math.dist(a.at, b.at) > SCANS[a.scan].radius + SCANS[b.scan].radius
        assert [len(set(layout.labels(state))) for state in STATES] == [4, 3, 3]


def test_the_parts_share_no_layout_and_every_kind_of_object_moves_in_both():
    tuning, reporting = ({layout.things for layout in layouts(part)} for part in PARTS)
    assert len(reporting) >= 30 and not tuning & reporting
    assert not reporting & {layout.things for layout in EVERY_SPOT.layouts("reporting")}
    for part in (tuning, reporting):
        assert {thing.label for things in part for thing in things[:MOVERS]} == set(LABELS)


def test_a_walk_goes_round_what_is_in_the_way():
    south, step, north = TABLE.spots[6], TABLE.spots[7], TABLE.spots[2]
    assert walks()[south][step] == 0.25
    assert walks()[south][north] > math.dist(south, north) + 1
    for start, row in walks().items():
        assert all(math.dist(start, goal) - 0.01 <= metres < 25 for goal, metres in row.items())
