"""Perception without pixels: whatever is in the view cone, through a noise model."""

from dataclasses import replace
from typing import Protocol

from rsm.frame import Detection, Frame
from rsm.perception.noise import Glance, Independent, Noise
from rsm.world import House, Item, Pose, Scenario

FALSE_SCORE = 0.85  # of the false reading in the published `noisy` scenario


class Perception(Protocol):
    def see(self, house: House, pose: Pose, time: float) -> Frame:
        """What the agent's sensor reports from a pose."""


def frame_at(house: House, pose: Pose, time: float, detections: list[Detection]) -> Frame:
    """A frame with what the agent knows from its pose: the places in view and where it stands."""
    plan = house.plan
    places = plan.view(pose).furniture
    rooms = {name: plan.rooms[plan.furniture[name]] for name in places}
    return Frame(time, places, detections, f"{pose.x},{pose.y}", rooms, pose.cell)


class ViewCone:
    """Reports each entity in view. One instance serves one run, which starts at its first frame.

    A wrong reading names any entity but the true place, as in the published system, and carries
    that entity's position, so that the position does not give the error away.
    """

    locates_furniture = True  # whether a reading of furniture comes with a position

    def __init__(self, noise: Noise | None = None, seed: int = 0) -> None:
        self.noise = noise or Independent(0)
        self.seed = seed
        self._start: float | None = None
        self._readings: dict[int, int] = {}

    def see(self, house: House, pose: Pose, time: float) -> Frame:
        if self._start is None:
            self._start = time
        second = int(time - self._start)
        visible = house.plan.view(pose).cells
        detections = []
        for index, (label, place, cell) in enumerate(house.entities):
            if cell not in visible:
                continue
            earlier = self._readings.get(index, 0)
            self._readings[index] = earlier + 1
            reading = self.noise.read(Glance(self.seed, index, second, earlier, pose.cell))
            if reading is None:
                continue
            if reading.wrong is not None and (others := self.mistakes(house, pose, place)):
                place, _, cell = others[int(reading.wrong * len(others))]
            assert place is not None and cell is not None
            furniture = index < len(house.plan.furniture)
            position = None
            if self.locates_furniture or not furniture:
                position = (cell[0] + reading.offset[0], cell[1] + reading.offset[1])
            detections.append(Detection(label, place, reading.score, position, furniture))
        return frame_at(house, pose, time, detections)

    def mistakes(self, house: House, pose: Pose, place: str | None) -> list[Item]:
        """What a wrong reading may name."""
        return [other for other in house.entities if other.cell and other.label != place]


class Misled:
    """A perception that at first reports the target at the scenario's false place."""

    def __init__(self, perception: Perception, scenario: Scenario, target: str) -> None:
        self.perception, self.scenario, self.target = perception, scenario, target
        self._times: list[float] = []

    def see(self, house: House, pose: Pose, time: float) -> Frame:
        frame = self.perception.see(house, pose, time)
        scenario = self.scenario
        self._times.append(time)
        place = scenario.false_place
        seconds = time - self._times[0]
        lasts = len(self._times) <= scenario.false_frames or seconds < scenario.false_seconds
        if not (place and lasts):
            return frame
        false = Detection(self.target, place, FALSE_SCORE, house.plan.furniture[place])
        detections = [false if seen.label == self.target else seen for seen in frame.detections]
        return replace(frame, detections=detections)
