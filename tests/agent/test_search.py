from itertools import islice

import pytest

from rsm.agent import HouseCone, Surveyed, Trail, patrol, rounds, search
from rsm.verification import POLICIES
from rsm.world import generate_house, read_house


@pytest.mark.parametrize("rooms", [2, 7, 12])
def test_a_tour_sees_every_place(rooms):
    house = generate_house(1, rooms, 30)
    assert Surveyed(house, HouseCone()).atlas.furniture == house.plan.furniture


@pytest.mark.parametrize("name", ["verify", "persistence", "adaptive"])
def test_a_moved_object_is_reached_without_crossing_a_wall(root, name):
    house, policy, trail = read_house(root / "examples" / "flat.txt"), POLICIES[name], Trail()
    tour = Surveyed(house, HouseCone())
    body = tour.body(house.moved(house.index("blue mug"), "bed"), HouseCone(), 6 * 3600)
    assert search(policy, tour.memory(policy), body, tour.atlas, "blue mug", trail=trail) == "bed"
    assert body.pose.cell == house.plan.furniture["bed"]
    assert not house.plan.walls & set(trail.route)


def test_a_search_for_nothing_ends(root):
    house, policy = read_house(root / "examples" / "flat.txt"), POLICIES["adaptive"]
    tour = Surveyed(house, HouseCone())
    assert (
        search(policy, tour.memory(policy), tour.body(house, HouseCone()), tour.atlas, "yak")
        is None
    )


def test_a_patrol_notices_a_removal(root):
    house, policy = read_house(root / "examples" / "flat.txt"), POLICIES["adaptive"]
    tour, emptied = Surveyed(house, HouseCone()), house.moved(house.index("apple"), None)
    stops, body = rounds(tour.atlas, house.plan.start), tour.body(house, HouseCone())
    life = patrol(policy, tour.memory(policy), body, stops, ["apple"], lambda time: emptied, 30)
    beliefs = [now["apple"] for _, now in islice(life, 20)]
    assert (beliefs[0], beliefs[-1]) == ("table", None)
