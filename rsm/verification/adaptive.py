"""Our policy: look where, when and for as long as it pays."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial

from rsm.evidence import is_settled, likeliest
from rsm.frame import Frame
from rsm.memory import Bayes, Memory, Rule, Settings
from rsm.memory.outlook import WAITS, Outlook
from rsm.verification.policy import Answer, Decision, Inquiry, Look, Note, Task

WORTHLESS = 1e-4  # bits
LOOKS_TO_LEARN = 1.5  # an error that is expected to cost fewer looks is not worth looking into
ABSENCE = 3600  # seconds away, after which the sensor may no longer be what was learned
MOST_TRIPS = 3  # other places that are considered for the next look


@dataclass(frozen=True)
class Adaptive:
    """Take the look that tells most for its cost, until one answer is `sure` enough.

    The answers are the places that were checked or where the object has been reported, and "none
    of those". A look costs 1, and the task's budget gives the prices of a step and a second.
    `waits` and `moves` switch off waiting and walking, and `settings` are its memory's.
    """

    sure: float = 0.985
    waits: bool = True
    moves: bool = True
    settings: Settings | None = None

    @property
    def rule(self) -> Callable[[], Rule] | None:
        return _rule(self.settings) if self.settings else None

    def __call__(self, memory: Memory, task: Task) -> Inquiry:
        if not isinstance(rule := memory.rule, Bayes):
            raise TypeError("the adaptive policy needs a memory with the Bayesian rule")
        target, start = task.target, task.frame.time
        sure = min(self.sure, 1 - LOOKS_TO_LEARN / task.budget.error_price)
        # One frame cannot show that the sensor is still sound, which matters if errors are dear.
        returned = start - (memory.time or 0.0) > ABSENCE
        least_looks = int(returned and sure == self.sure and task.budget.looks > 0)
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
            if (settled := is_settled(belief, sure)) and looks >= least_looks:
                yield Note(target, Decision.KEEP if place == before else Decision.ACCEPT, verdict)
                return Answer(place, probability)
            seconds_left = task.budget.seconds - (frame.time - start)
            options = self._options(outlook, belief, answers, frame, task, seconds_left)
            worth, look = max(options, key=lambda option: option[0], default=(0.0, Look()))
            if (worth < WORTHLESS and not settled) or (looks := looks + 1) > task.budget.looks:
                break
            yield Note(target, Decision.REOBSERVE, f"{verdict}; {_describe(look, frame)}")
            frame = yield look
        yield Note(target, Decision.UNCERTAIN, verdict)
        return Answer(place, probability, uncertain=True)

    def _options(
        self,
        outlook: Outlook,
        belief: dict[str | None, float],
        answers: dict[str, None],
        frame: Frame,
        task: Task,
        seconds_left: float,
    ) -> Iterator[tuple[float, Look]]:
        """Each possible next look, with its bits for its cost."""
        here = tuple(frame.places)
        plausible = [x for x in answers if belief.get(x, 0) > (1 - self.sure) / 10]
        plausible.sort(key=lambda place: -belief[place])
        trips: list[tuple[tuple[str, ...], Look]] = [(here, Look())]
        if self.moves:
            if needed := tuple(place for place in plausible if place in here):
                trips.append((here, Look(places=needed, new_viewpoint=True)))
            away = [place for place in plausible if place not in here][:MOST_TRIPS]
            trips += [((place,), Look(places=(place,))) for place in away]
        # Time grows dearer as it runs out.
        second = task.budget.second_price * task.budget.seconds / max(1.0, seconds_left)
        step = max(task.budget.step_price, second)
        for view, trip in trips:
            if (steps := task.steps_to(trip)) is None:
                continue
            best = 0.0
            for wait in WAITS if self.waits else (0,):
                if steps + wait + 1 > seconds_left:
                    break
                bits = outlook.bits(view, steps + wait + 1, steps > 0, answers)
                worth = bits / (1 + second * wait + step * steps)
                if worth < best:
                    break
                best = worth
                yield worth, Look(wait, trip.places, trip.new_viewpoint)


@cache
def _rule(settings: Settings) -> Callable[[], Rule]:
    """One maker for each setting, so that policies with equal settings share an exploration."""
    return partial(Bayes, settings)


def _describe(look: Look, frame: Frame) -> str:
    when = f"in {look.wait:g} s" if look.wait else "now"
    if look.new_viewpoint:
        return f"look from a new viewpoint {when}"
    return f"look at the {look.places[0]} {when}" if look.places else f"look again {when}"
