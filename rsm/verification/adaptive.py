"""Our policy: look where, when and for as long as it pays."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from rsm.evidence import likeliest
from rsm.frame import Frame
from rsm.memory import Bayes, Memory, Rule, Settings
from rsm.memory.outlook import FAR, WAITS, Outlook, Plan
from rsm.memory.table import Array
from rsm.verification.limits import Checked, Probability
from rsm.verification.looking import Chances, in_words, maker
from rsm.verification.policy import Answer, Budget, Decision, Inquiry, Look, Note, Task, rule_in

ASIDE = (0.0, 1.0)  # metres: any spot that is new, or one at least this far from all used
MOST_TRIPS = 3  # other places that are considered for the next look
PLAUSIBLE = 1e-4  # a place that is less probable is not worth a trip
UNSURE = 0.9  # an answer that is less probable is marked as uncertain
PER_BIT = 0.6  # the share of an error's price that a bit of information is worth
HASTE = 0.5  # looks added to each price when looks are ranked, which favours one that tells more

View = tuple[str, ...]  # places


def worth(bits: Array, budget: Budget, ghost_share: float) -> Array:
    """V = 0.6 × error price × I × (1 − g)², for a look that tells I bits.

    Where a share g of empty places hold a ghost, whatever one more look finds will still have to
    be confirmed. A look that confirms a find is worth its bits in full.
    """
    return PER_BIT * budget.error_price * bits * (1 - ghost_share) ** 2


@dataclass(frozen=True)
class Adaptive(Checked):
    """Take the look that tells most for its price, until none is worth its price.

    The answers are the places that were checked or where the object has been reported, and "none
    of those". The task's budget gives the prices. It also stops once an answer has the probability
    `sure`. `waits` and `moves` switch off waiting and walking, and `settings` are its memory's.
    """

    sure: Probability = 0.99
    waits: bool = True
    moves: bool = True
    settings: Settings | None = None

    @property
    def rule(self) -> Callable[[], Rule] | None:
        return maker(Bayes, settings=self.settings) if self.settings else None

    def __call__(self, memory: Memory, task: Task) -> Inquiry:
        rule, target = rule_in(memory, Bayes), task.target
        before = memory.where(target).place
        checked = dict.fromkeys(task.frame.places)
        frame: Frame | None = task.frame
        looks = 0
        while frame:
            memory.observe(frame)
            if not task.only_here:
                checked.update(dict.fromkeys([*frame.places, *rule.home.leads(target)]))
            outlook = Outlook(rule, target, checked, frame.time)
            place, probability = likeliest(outlook.belief)
            if probability >= self.sure or looks >= task.budget.looks:
                break
            ghosts = 0 if place else rule.sensor(task.frame.camera or "")["ghost_share"]
            if not (look := self._best_look(outlook, ghosts, frame, task)):
                break
            yield Note(target, Decision.REOBSERVE, f"{in_words(outlook.belief)}; {_describe(look)}")
            frame = yield look
            looks += 1
        answer = Answer(place, probability, uncertain=probability < min(self.sure, UNSURE))
        yield Note(target, Decision.of(answer, before), in_words(outlook.belief))
        return answer

    def _best_look(self, outlook: Outlook, ghosts: float, frame: Frame, task: Task) -> Look | None:
        """Of each kind of look, from here or after a walk, at once or after a wait, if any pays."""
        budget = task.budget
        cameras = task.cameras or {frame.camera or "": 1.0}
        looks, plans, prices = [], [], []
        for view, trip in self._trips(outlook.belief, tuple(frame.places)):
            for camera, price in cameras.items():
                trip = replace(trip, camera=camera if camera in task.cameras else None)
                if (steps := task.steps_to(trip)) is None:
                    continue
                spot = (task.spot_of(trip) or FAR) if steps else None
                for wait in WAITS if self.waits else (0,):
                    seconds = steps + wait + 1
                    if frame.time + seconds <= task.frame.time + budget.seconds:
                        looks.append(replace(trip, wait=wait))
                        plans.append(Plan(view, frame.time + seconds, spot, camera))
                        prices.append(budget.cost(looks=price, seconds=seconds, steps=steps))
        bits = outlook.bits(plans)
        pays = worth(bits, budget, ghosts) > prices
        return looks[np.argmax(pays * bits / np.add(prices, HASTE))] if pays.any() else None

    def _trips(self, belief: Chances, here: View) -> Iterator[tuple[View, Look]]:
        """Where the agent could stand, each with the places that would be in view."""
        yield here, Look()
        if not self.moves:
            return
        plausible = [place for place, p in belief.items() if place and p > PLAUSIBLE]
        plausible.sort(key=lambda place: -belief[place])
        if needed := tuple(place for place in plausible if place in here):
            for apart in ASIDE:
                yield here, Look(places=needed, new_viewpoint=True, apart=apart)
        for place in [place for place in plausible if place not in here][:MOST_TRIPS]:
            yield (place,), Look(places=(place,))


def _describe(look: Look) -> str:
    when = f"in {look.wait:g} s" if look.wait else "now"
    if look.new_viewpoint:
        return f"look from a new viewpoint {when}"
    return f"look at the {look.places[0]} {when}" if look.places else f"look again {when}"
