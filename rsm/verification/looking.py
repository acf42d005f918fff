"""What the rivals share: how they step aside, and the loop that looks until a model is sure."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import cache, partial
from typing import Any, ClassVar

from rsm.evidence import is_settled, likeliest
from rsm.frame import Frame
from rsm.memory import Memory, Rule
from rsm.verification.limits import Amount, Checked, Count, Probability
from rsm.verification.policy import Answer, Decision, Inquiry, Look, Note, Task, rule_in

DETOUR = 6  # steps that a step aside may take beyond its distance: enough to go round and turn

Chances = dict[str | None, float]  # of the places, and of `None` for none of them


@dataclass(frozen=True)
class UntilSure(Checked):
    """Look until one answer reaches `sure`, or `looks` are spent, and state the model's own belief.

    Parameters
    ----------
    pause, aside
        The seconds to wait before each look, and the metres to keep from every earlier one.
    least_looks
        Take so many looks at any rate.
    least_score
        A report with a lower score counts as a miss.
    """

    sure: Probability = 0.99
    pause: Amount = 19
    looks: Count = 8
    _: KW_ONLY
    aside: Amount = 0
    least_looks: Count = 0
    least_score: Probability = 0

    def inquire(self, task: Task, before: str | None, take: Callable[[Frame], Chances]) -> Inquiry:
        """The loop. `take` takes in a frame and gives the belief, which was at `before`."""
        task = replace(task, frame=sifted(task.frame, self.least_score))
        frames, belief = [task.frame], take(task.frame)
        for taken in range(self.looks):
            if is_settled(belief, self.sure) and taken >= self.least_looks:
                break
            yield Note(task.target, Decision.REOBSERVE, in_words(belief))
            if not (frame := (yield self.next_look(task, before, frames))):
                break
            frames.append(sifted(frame, self.least_score))
            belief = take(frames[-1])
        answer = Answer(*self.decide(belief), uncertain=not is_settled(belief, self.sure))
        yield Note(task.target, Decision.of(answer, before), in_words(belief))
        return answer

    def next_look(self, task: Task, before: str | None, frames: Sequence[Frame]) -> Look:
        return look_again(task, before, self.pause, self.aside)

    def decide(self, belief: Chances) -> tuple[str | None, float]:
        return likeliest(belief)


@dataclass(frozen=True)
class OnRule(UntilSure):
    """`UntilSure` on a `CellRule` of some `kind`, which is given the fields that it has too."""

    kind: ClassVar[Any]

    def __post_init__(self) -> None:
        super().__post_init__()
        self.rule()  # which checks its own settings

    @property
    def rule(self) -> Callable[[], Rule]:
        shared = [each.name for each in fields(self.kind) if hasattr(self, each.name)]
        return maker(self.kind, listed_only=True, **{name: getattr(self, name) for name in shared})

    def __call__(self, memory: Memory, task: Task) -> Inquiry:
        rule = rule_in(memory, self.kind)
        checked = dict.fromkeys(task.frame.places)

        def take(frame: Frame) -> Any:
            memory.observe(frame)
            checked.update(dict.fromkeys(() if task.only_here else frame.places))
            return rule.among(task.target, checked, frame.time)

        answer = yield from self.inquire(task, memory.where(task.target).place, take)
        belief = memory.where(task.target)
        if answer.place is None and belief.place is not None and belief.place not in checked:
            return Answer.of(belief, answer.uncertain)  # not here, and remembered elsewhere
        return answer


def look_again(task: Task, before: str | None, pause: float, aside: float) -> Look:
    """A look after `pause` seconds, from at least `aside` metres away if the map allows.

    It keeps all of the first frame's places in view. Where that would be a detour, it keeps those
    where the target was `before` or is reported, and failing that it stays where it is.
    """
    if aside:
        view = tuple(task.frame.places)
        reported = [seen.place for seen in task.frame.detections if seen.label == task.target]
        for places in (view, tuple(place for place in view if place in (before, *reported))):
            look = Look(pause, places, new_viewpoint=True, apart=aside)
            if places and (steps := task.steps_to(look)) is not None and steps <= aside + DETOUR:
                return look
    return Look(pause)


def sifted(frame: Frame, least_score: float) -> Frame:
    """The frame without its low scores, which on a real detector are more often false."""
    kept = [seen for seen in frame.detections if seen.score >= least_score]
    return frame if len(kept) == len(frame.detections) else replace(frame, detections=kept)


@cache
def maker(kind: Callable[..., Rule], **settings: Any) -> Callable[[], Rule]:
    """One maker for each setting, so that policies with equal settings share an exploration."""
    return partial(kind, **settings)


def in_words(belief: Chances) -> str:
    place, probability = likeliest(belief)
    return f"{place or 'none of these places'} at {probability:.3f}"
