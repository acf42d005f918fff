import pytest

from rsm.agent import Surveyed
from rsm.verification import POLICIES
from rsm.world import generate_house, read_house


@pytest.mark.parametrize("rooms", [2, 7, 12])
def test_a_tour_sees_every_place_and_so_does_a_round(rooms):
    house = generate_house(1, rooms, 30)
    tour = Surveyed(house)
    assert tour.furniture == house.plan.furniture
    seen = {place for stop in tour.rounds(1) for place in house.plan.view(stop).furniture}
    assert seen == house.plan.furniture.keys()


@pytest.mark.parametrize("name", ["verify", "persistence", "adaptive"])
def test_a_moved_object_is_reached_without_crossing_a_wall(root, name):
    house, policy = read_house(root / "examples" / "flat.txt"), POLICIES[name]
    tour = Surveyed(house)
    memory, body = tour.begin(policy, house.moved(house.index("blue mug"), "bed"), 6 * 3600)
    search = tour.search(policy, memory, body, "blue mug")
    assert search.place == "bed"
    assert body.pose.cell == search.route[-1] == house.plan.furniture["bed"]
    assert not house.plan.walls & set(search.route)


def test_a_search_for_nothing_ends(root):
    house, policy = read_house(root / "examples" / "flat.txt"), POLICIES["adaptive"]
    tour = Surveyed(house)
    assert tour.search(policy, *tour.begin(policy, house), "yak").place is None
