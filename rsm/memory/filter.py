"""The Bayes filter for one object, from its last reading onwards.

The object is picked up at a constant rate and put down where its habit says. What a look does
depends on the look before it, but only if the object has not moved in between. So beside its
probability, each place has the part of it that is `held`: there since the place's last look.
"""

import math
from collections.abc import Iterable, Mapping

from msgspec import Struct

from rsm.frame import Position
from rsm.memory.bursts import Run
from rsm.memory.habits import SLOT, Habit, slot_of
from rsm.memory.looks import Miss
from rsm.memory.sensor import Sensor
from rsm.memory.settings import Amount, Probability

LEAST_CONFUSIONS = 4  # a wrong reading could name at least this many places
UNDECLARED = 0.1  # chance that a place was in view although its frame lists only others
TINY = 1e-12  # no hypothesis is ever ruled out for good

View = Mapping[str, tuple[float, bool]]  # place: seconds since its last look, same viewpoint?


class Sighting(Struct, frozen=True, array_like=True, gc=False):
    """The last reading of an object.

    Readings have named its place `since` a time, `repeats` times over. `doubt` is the chance
    that an object which is new was in view, but at another place than they say.
    """

    time: float
    place: str
    score: Probability
    since: float
    repeats: Amount
    doubt: Probability
    viewpoint: str | None
    position: Position | None


class Filter:
    """A probability for each listed place, and for `elsewhere`: all the others and none.

    Parameters
    ----------
    belief
        The probabilities at the time of `last`. What they leave belongs to elsewhere.
    rate
        Moves a second.
    places
        How many equal shares an object that could be anywhere is split into.
    slot_prior
        How little the habit depends on the time of day.
    """

    def __init__(
        self,
        belief: Mapping[str, float],
        last: Sighting,
        habit: Habit,
        rate: float,
        sensor: Sensor,
        places: float,
        slot_prior: float,
    ) -> None:
        self.last, self.habit, self.rate, self.sensor = last, habit, rate, sensor
        self.time, self._shares, self._slot_prior = last.time, places, slot_prior
        self.index = {place: i for i, place in enumerate(belief)}
        # One entry for each listed place, then one for elsewhere.
        self.mass = [*belief.values(), max(TINY, 1 - sum(belief.values()))]
        self.held = self.mass.copy()
        self.stayed = belief.get(last.place, 0.0)  # at the last reading's place all along
        self.evidence = 1.0  # the probability of all that has been taken in
        self.runs: dict[str, Run] = {}
        self._habit: list[float] | None = None

    def distribution(self) -> dict[str | None, float]:
        total, last = sum(self.mass), self.last
        belief = {x: p / total for x, p in zip((*self.index, None), self.mass, strict=True)}
        doubted = belief[last.place] * last.doubt
        belief[last.place] -= doubted
        belief[None] += doubted
        return belief

    def habit_now(self) -> list[float]:
        """Where the object would be put down now, in the order of `mass`."""
        if self._habit is None:
            self._habit = self._habit_at(self.time)
        return self._habit

    def add_places(self, places: Iterable[str]) -> None:
        """List more places, giving each its share of elsewhere. Call this before any look."""
        for place in places:
            if place not in self.index:
                share = 1 / max(2.0, self._shares - len(self.index))
                self.index[place] = len(self.index)
                for masses in (self.mass, self.held):
                    masses[-1:] = masses[-1] * share, masses[-1] * (1 - share)

    def wait(self, time: float) -> None:
        """Predict: p ← s p + (1 − s) habit, with s = exp(−rate × seconds).

        Where the habit weakens with the time of day, the object leaves in proportion, so a
        belief that matches the habit goes on matching it.
        """
        if time <= self.time:
            return
        stay, mass, held = math.exp((self.time - time) * self.rate), self.mass, self.held
        before, total = self.habit_now(), sum(mass)
        after = before if time // SLOT == self.time // SLOT else self._habit_at(time)
        self.time, self._habit = time, after
        if after is before:
            moved = (1 - stay) * total
            for i, q in enumerate(after):
                mass[i] = mass[i] * stay + moved * q
                held[i] *= stay
            self.stayed *= stay
            return
        room, own = [], self.index[self.last.place]
        for i, q in enumerate(after):
            p = before[i]
            kept = stay * q / p if q < p else stay
            mass[i] *= kept
            held[i] *= kept
            room.append(q - kept * p)
            if i == own:
                self.stayed *= kept
        moved = abs(total - sum(mass)) / (sum(room) + TINY)
        for i, q in enumerate(room):
            mass[i] += moved * abs(q)

    def miss(self, miss: Miss) -> None:
        """Update on looks at a listed place that did not report the object."""
        time, place, count, gap, stuck = miss
        self.wait(time)
        i, mass, held = self.index[place], self.mass, self.held
        if place == self.last.place and place not in self.runs:
            self._end_false_reading(time)
        again, run = self._chance_of_miss(place, time, gap, stuck, count)
        afresh, _ = self.sensor.fresh.miss(gap, count, stuck)
        mass[i] = held[i] = held[i] * again + abs(mass[i] - held[i]) * afresh
        self.runs[place] = run
        if place == self.last.place:
            self.stayed *= again
        if mass[-1] < TINY and sum(mass) < TINY:
            self.mass = [p + TINY * TINY for p in mass]
            self._normalize()

    def likelihoods(self, place: str | None, score: float, time: float, view: View) -> list[float]:
        """p(a reading names `place` | where the object is); for `None`, p(no reading at all)."""
        sensor, last = self.sensor, self.last
        wrong = sensor.wrong(score)
        astray = wrong / max(LEAST_CONFUSIONS, len(view) - 1)
        # A reading of nothing has to begin between the place's last look and this one.
        since = view[place][0] if place is not None and place in view else time - last.time
        ghost = astray * sensor.ghost * (1 - sensor.repeat(since, 0.0))
        repeat = sensor.repeat(time - last.time, last.repeats)
        echo = repeat if place == last.place and (place in view or not self.runs) else 0.0
        unbroken = last.place not in self.runs  # a miss ends a reading of nothing
        afresh = sensor.miss_rate
        result = []
        for i, x in enumerate((*self.index, None)):
            p, held = self.mass[i], self.held[i]
            share = held / p if held < p else 1.0
            if x is not None and (x in view or x == place):
                gap, stuck = view.get(x) or (time - last.time, False)
                again = self._chance_of_miss(x, time, gap, stuck)[0]
                if place is None:
                    result.append(share * again + (1 - share) * afresh)
                    continue
                named = (
                    astray
                    if x != place
                    else (1 - wrong) * (UNDECLARED if view and x not in view else 1)
                )
                old = (1 - again) * (echo + (1 - repeat) * named) + again * ghost
                new = (1 - afresh) * named + afresh * ghost
            elif place is None:
                old, new = 1 - repeat * (last.place in view and unbroken), 1.0
            else:
                old, new = echo * unbroken * (1 - afresh) + ghost, ghost
            result.append(share * old + (1 - share) * new)
        return result

    def read(self, place: str, score: float, time: float, view: View) -> float:
        """Update on a reading at a listed place, as the last step, and return its chance."""
        self.wait(time)
        likelihoods = self.likelihoods(place, score, time, view)
        self.stayed *= likelihoods[self.index[self.last.place]]
        mass, before = self.mass, sum(self.mass)
        for i, likelihood in enumerate(likelihoods):
            mass[i] = mass[i] * likelihood + TINY * TINY
        return self._normalize() / before

    def _chance_of_miss(
        self, place: str, time: float, gap: float, stuck: bool, count: int = 1
    ) -> tuple[float, Run]:
        """For an object held at the place: the chance of a miss, and the run that it leaves."""
        if run := self.runs.get(place):
            return run.miss(gap, count, stuck)
        if gap > 1.5 * (time - self.last.time):  # its last look came before the last reading
            return self.sensor.fresh.miss(gap, count, stuck)
        chance, run = self.sensor.seen.miss(gap, count, stuck)
        omen = self.sensor.omen(self.last.score, gap)
        return omen * chance / (1 + (omen - 1) * chance), run

    def _end_false_reading(self, time: float) -> None:
        """If the last reading was of nothing, it could have repeated, and it has not."""
        last = self.last
        repeat = self.sensor.repeat(time - last.time, last.repeats)
        for place, i in (*self.index.items(), (None, -1)):
            if place != last.place and place not in self.runs:
                self.mass[i] -= repeat * self.held[i]
                self.held[i] *= 1 - repeat

    def _habit_at(self, time: float) -> list[float]:
        shares = self._shares if self._shares > len(self.mass) else len(self.mass)
        chances = self.habit.chances(self.index, slot_of(time), 1 / shares, self._slot_prior)
        chances.append(abs(1 - sum(chances)) + TINY)
        return chances

    def _normalize(self) -> float:
        mass, held = self.mass, self.held
        total = sum(mass)
        for i in range(len(mass)):
            mass[i] /= total
            held[i] /= total
        self.stayed /= total
        self.evidence *= total
        return total
