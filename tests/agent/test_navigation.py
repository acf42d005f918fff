"""Routes, in small houses and in large ones."""

import weakref
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from rsm.agent import Body, Chart, survey
from rsm.perception import ViewCone
from rsm.world import Pose, generate_house

CELLS = st.tuples(st.integers(0, 5), st.integers(0, 4))
POSES = st.builds(lambda cell, facing: Pose(*cell, facing), CELLS, st.integers(0, 3))


def moves(pose):
    return pose.ahead(), pose.turned(1), pose.turned(-1)


@given(st.frozensets(CELLS, max_size=12), POSES, st.lists(POSES, max_size=4))
def test_a_route_is_walkable_and_as_short_as_a_naive_search_finds(walls, start, goals):
    chart, steps = Chart(6, 5, walls - {start.cell}), {start: 0}
    for pose in (queue := [start]):
        for after in moves(pose):
            if chart.is_free(after.cell) and after not in steps:
                steps[after] = steps[pose] + 1
                queue.append(after)
    assert all(chart.distances(start)[chart.node(pose)] == n for pose, n in steps.items())

    route, reachable = chart.route(start, *goals), steps.keys() & goals
    assert (route is None) == (not reachable)
    if reachable:
        way = [start, *route]
        assert (len(route), way[-1]) == min((steps[goal], goal) for goal in reachable)
        assert all(after in moves(pose) and after in steps for pose, after in pairwise(way))


def test_a_survey_of_a_large_house_sees_all_its_furniture():
    house = generate_house(0, rooms=49)
    seen = {place for frame in survey(Body.at_start(house, ViewCone())) for place in frame.places}
    assert seen == house.plan.furniture.keys()


def test_routes_in_a_large_house_do_not_pile_up():
    chart = Chart(200, 20)
    tables = [weakref.ref(chart.distances(Pose(x, 0, 1))) for x in range(17)]
    assert tables[0]() is None and tables[-1]()[chart.node(Pose(199, 0, 1))] == 199 - 16
