"""The published house, and the four things that can happen in it while the agent is away."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rsm.world.grid import Pose
from rsm.world.house import FloorPlan, House, Item

TARGET = "blue mug"
TEST_POSE = Pose(3, 5, facing=1)

PUBLISHED_HOUSE = House(
    FloorPlan(
        width=20,
        height=12,
        rooms={
            (x, y): "kitchen" if x <= 11 else "living room" for x in range(20) for y in range(12)
        },
        furniture={
            "table": (5, 5),
            "counter": (10, 5),
            "fridge": (9, 10),
            "sofa": (15, 3),
            "tv": (17, 6),
            "coffee table": (15, 6),
        },
        start=Pose(1, 1, facing=1),
    ),
    items=(
        Item("blue mug", "table", (5, 5)),
        Item("apple", "table", (6, 5)),
        Item("red mug", "fridge", (9, 10)),
    ),
)


@dataclass(frozen=True)
class Scenario:
    """Where objects go before the test, and where the sensor falsely reports the target at first.

    The false reading lasts for `false_frames` frames, and at least `false_seconds` seconds.
    """

    moves: Mapping[str, str | None] = field(default_factory=dict)
    false_place: str | None = None
    false_frames: int = 1
    false_seconds: float = 0

    def apply(self, house: House) -> House:
        for label, place in self.moves.items():
            house = house.moved(house.index(label), place)
        return house


SCENARIOS = {
    "moved": Scenario({TARGET: "counter"}),
    "disappeared": Scenario({TARGET: None}),
    "noisy": Scenario(false_place="counter"),
    "multi_change": Scenario({TARGET: "counter", "apple": "fridge"}),
}
