"""Most of a day on patrol, in a house whose objects move, vanish and come back."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rsm.agent import Body, Surveyed, ask
from rsm.frame import Frame
from rsm.perception import load_sensor
from rsm.verification import Budget, Policy
from rsm.world import House, generate_house

ROOMS, OBJECTS = 4, 12
ACTIONS = 2000  # steps and looks in one life
REST = 30  # seconds of recharging for each step or look
GONE = -1  # the place of an object that is not in the house


def drift(usual: int, places: int, minutes: int, rng: np.random.Generator) -> list[int]:
    """One object's place in each minute.

    It stays at its usual place for a mean time of its own, from 2 to 48 hours, and elsewhere for
    at most three. From there it returns six times in ten. One move in four is out of the house.
    """
    mean_stay = 60 * np.exp(rng.uniform(np.log(2), np.log(48)))
    at: list[int] = []
    place = usual
    while len(at) < minutes:
        stay = rng.exponential(mean_stay if place == usual else min(mean_stay, 180))
        at += [place] * (1 + int(stay))
        draw = rng.random()
        returns = place != usual and draw < 0.6
        place = usual if returns else GONE if draw > 0.75 else int(rng.integers(places))
    return at[:minutes]


def right_in_each_minute(truth: NDArray[np.int_], belief: NDArray[np.int_]) -> NDArray[np.bool_]:
    """Whether one of a label's objects is at the believed place, or all are gone as believed."""
    return np.where(belief == GONE, (truth == GONE).all(0), (truth == belief).any(0))


def most_in_doubt(labels: Sequence[str], beliefs: Mapping[str, str | None], frame: Frame) -> str:
    """The first label that a frame contradicts, or else the first that is believed in view."""
    read = {seen.label: seen.place for seen in frame.detections}
    expected = {label: place for label, place in beliefs.items() if place in frame.places}
    contradicted = [label for label in labels if read.get(label) != expected.get(label)]
    return (contradicted or [label for label in labels if label in expected] or labels)[0]


class Lived(NamedTuple):
    """The believed place of each label in each minute, and what was spent on the way."""

    believed: NDArray[np.int_]
    body: Body
    stops: int


class Life:
    """One house, what happens in it, and a sensor. Every policy lives through the same."""

    def __init__(self, seed: int, sensor: str, actions: int = ACTIONS) -> None:
        self.sensor, self.house = sensor, generate_house(seed, ROOMS, OBJECTS)
        self.tour = Surveyed(self.house, load_sensor(sensor, self.house), seed)
        self.stops = self.tour.rounds()
        self.places = [*self.house.plan.furniture, None]
        self.minutes = actions * REST // 60
        rng = np.random.default_rng([seed, 4])
        usual = [self.places.index(item.place) for item in self.house.items]
        self.at = np.array([drift(x, len(self.places) - 1, self.minutes, rng) for x in usual])
        labels = np.array([item.label for item in self.house.items])
        self.truth = {str(label): self.at[labels == label] for label in np.unique(labels)}

    def live(self, policy: Policy, budget: Budget) -> Lived:
        """Go round the stops. Each step and look costs `REST` seconds, so looks delay the round.

        At a stop the agent looks, and asks the policy about the label that is most in doubt. Of
        several, that is the one asked about longest ago.
        """
        memory, body = self.tour.begin(policy, self.house)
        numbers = {place: index for index, place in enumerate(self.places) if place}
        queue, paid = list(self.truth), 0
        minutes, beliefs = [], []
        for stop in cycle(self.stops):
            if self._minute(body) >= self.minutes:
                break
            believed = {label: memory.where(label, body.time).place for label in self.truth}
            minutes.append(self._minute(body))
            beliefs.append([numbers[place] if place else GONE for place in believed.values()])
            body.walk([stop])
            body.time += REST * (body.steps + body.looks - paid)
            paid = body.steps + body.looks
            body.house = self._moved_on(body.house, min(self._minute(body), self.minutes - 1))
            frame = body.look()
            label = most_in_doubt(queue, believed, frame)
            queue.remove(label)
            queue.append(label)
            ask(policy, memory, body, label, budget, frame, only_here=True)
        latest = np.searchsorted(minutes, np.arange(self.minutes), side="right") - 1
        return Lived(np.array(beliefs)[latest].T, body, len(minutes))

    def run(self, policy: Policy, budget: Budget) -> Iterator[dict[str, Any]]:
        """One row. `looks` and `seconds` are per stop, and `wrong` is a share of the time."""
        believed, body, stops = self.live(policy, budget)
        right, delays = [], []
        for truth, belief in zip(self.truth.values(), believed, strict=True):
            right.append(right_in_each_minute(truth, belief))
            changes = 1 + np.flatnonzero(np.diff(truth).any(0))
            # A change that is never caught up with counts until the next one, or the end.
            stays = np.split(right[-1], changes)[1:]
            delays += [np.append(since, True).argmax() for since in stays]
        wrong = ~np.array(right)
        yield {
            "right": 1 - wrong.mean(),
            "stale": (wrong & (believed != GONE)).mean(),
            "falsely_gone": (wrong & (believed == GONE)).mean(),
            "minutes_to_recover": np.mean(delays) if delays else np.nan,
            "stops": stops,
            "looks": body.looks / stops,
            "seconds": (body.steps + body.looks + body.waited) / stops,
            "wrong": wrong.mean(),
        }

    def _minute(self, body: Body) -> int:
        return int(body.time - self.tour.time) // 60

    def _moved_on(self, house: House, minute: int) -> House:
        for index, place in enumerate(self.at[:, minute]):
            if house.items[index].place != self.places[place]:
                house = house.moved(index, self.places[place])
        return house
