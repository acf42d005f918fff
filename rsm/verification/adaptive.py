"""Our policy: look where, when and for as long as it pays."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

from rsm.errors import InputError
from rsm.evidence import is_settled, likeliest
from rsm.frame import Frame
from rsm.memory import Bayes, Memory, Rule, Settings
from rsm.memory.outlook import WAITS, Outlook
from rsm.verification.policy import Answer, Budget, Decision, Inquiry, Look, Note, Task

ASIDE = (0.0, 1.0)  # metres: any spot that is new, or one at least this far from all used
MOST_TRIPS = 3  # other places that are considered for the next look
PLAUSIBLE = 1e-4  # a place that is less probable is not worth a trip
UNSURE = 0.9  # an answer that is less probable is marked as uncertain
# These were chosen on our sensors and the tuning rooms.
PER_BIT = 0.6  # the share of an error's price that a bit of information is worth
HAUNTED, BEYOND_DOUBT = 3.0, 30  # see `worth`
HASTE = 0.25  # looks added to each price when looks are ranked, which favours one that tells more


class Option(NamedTuple):
    """A look that could be taken next, what it should tell, and its price in looks."""

    look: Look
    bits: float
    price: float

    @property
    def bits_for_price(self) -> float:
        return self.bits / (self.price + HASTE)


def worth(bits: float, budget: Budget, haunting: float) -> float:
    """V = 0.6 × error price × I / (1 + 3 η³⁰), for a look that tells I bits.

    A camera that has ghosts beyond doubt, with η next to 1, settles less by looking again than the
    model expects.
    """
    return PER_BIT * budget.error_price * bits / (1 + HAUNTED * haunting**BEYOND_DOUBT)


@dataclass(frozen=True)
class Adaptive:
    """Take the look that tells most for its price, until none is worth its price.

    The answers are the places that were checked or where the object has been reported, and "none
    of those". The task's budget gives the prices. It also stops once an answer has the probability
    `sure`. `waits` and `moves` switch off waiting and walking, and `settings` are its memory's.
    """

    sure: float = 0.99
    waits: bool = True
    moves: bool = True
    settings: Settings | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.sure, int | float) or not 0 <= self.sure <= 1:
            raise InputError(f"sure must be between 0 and 1, not {self.sure!r}")

    @property
    def rule(self) -> Callable[[], Rule] | None:
        return _rule(self.settings) if self.settings else None

    def __call__(self, memory: Memory, task: Task) -> Inquiry:
        if not isinstance(rule := memory.rule, Bayes):
            raise TypeError("the adaptive policy needs a memory with the Bayesian rule")
        target, start, budget = task.target, task.frame.time, task.budget
        before = memory.where(target).place
        checked: dict[str, None] = {}
        frame: Frame | None = task.frame
        looks = 0
        while frame:
            memory.observe(frame)
            checked.update(dict.fromkeys(frame.places))
            if task.only_here:
                answers = dict.fromkeys(task.frame.places)
                outlook = rule.outlook(target, frame.time, answers)
            else:
                outlook = rule.outlook(target, frame.time)
                answers = checked | dict.fromkeys(outlook.leads)
            belief = outlook.among(answers)
            place, probability = likeliest(belief)
            verdict = f"{place or 'none of these places'} at {probability:.3f}"
            if is_settled(belief, self.sure) or looks >= budget.looks:
                break
            options = self._options(outlook, belief, frame, task, frame.time - start)
            best = max(options, key=lambda option: option.bits_for_price, default=None)
            if best is None or worth(best.bits, budget, outlook.haunting) < best.price:
                break
            yield Note(target, Decision.REOBSERVE, f"{verdict}; {_describe(best.look)}")
            frame = yield best.look
            looks += 1
        if probability < min(self.sure, UNSURE):
            yield Note(target, Decision.UNCERTAIN, verdict)
            return Answer(place, probability, uncertain=True)
        yield Note(target, Decision.KEEP if place == before else Decision.ACCEPT, verdict)
        return Answer(place, probability)

    def _options(
        self,
        outlook: Outlook,
        belief: dict[str | None, float],
        frame: Frame,
        task: Task,
        elapsed: float,
    ) -> Iterator[Option]:
        """Each possible next look: from here or after a walk, at once or after a wait."""
        answers, budget = [place for place in belief if place], task.budget
        for view, trip in self._trips(belief, tuple(frame.places)):
            if (steps := task.steps_to(trip)) is None:
                continue
            position, best = task.spot_of(trip) if steps else None, 0.0
            for wait in WAITS if self.waits else (0,):
                if elapsed + (seconds := steps + wait + 1) > budget.seconds:
                    break
                option = Option(
                    Look(wait, trip.places, trip.new_viewpoint, trip.apart),
                    outlook.bits(view, seconds, steps > 0, answers, position),
                    budget.cost(looks=1, seconds=seconds, steps=steps),
                )
                if option.bits_for_price <= best:
                    break
                best = option.bits_for_price
                yield option

    def _trips(
        self, belief: dict[str | None, float], here: tuple[str, ...]
    ) -> Iterator[tuple[tuple[str, ...], Look]]:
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


@cache
def _rule(settings: Settings) -> Callable[[], Rule]:
    """One maker for each setting, so that policies with equal settings share an exploration."""
    return partial(Bayes, settings)


def _describe(look: Look) -> str:
    when = f"in {look.wait:g} s" if look.wait else "now"
    if look.new_viewpoint:
        return f"look from a new viewpoint {when}"
    return f"look at the {look.places[0]} {when}" if look.places else f"look again {when}"
