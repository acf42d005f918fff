"""One episode in the published house, told look by look."""

from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rsm.agent import Episodes, Moment
from rsm.agent.episode import AWAY
from rsm.frame import Detection, Frame
from rsm.memory import Belief
from rsm.paper.style import BLACK, BLUE, GREY, ORANGE, RED, legend, panels
from rsm.perception import Noise, ViewCone
from rsm.verification import Decision, Policy
from rsm.world import TARGET, Pose, Scenario
from rsm.world.drawing import draw_house

PLACES = {"table": ORANGE, "counter": BLUE}  # where the mug was, and where it may have gone
DECISIONS = {
    Decision.REOBSERVE: "looks again",
    Decision.ACCEPT: "changes its mind",
    Decision.KEEP: "keeps its belief",
    Decision.UNCERTAIN: "stays unsure",
}


@dataclass
class Step:
    """One look at the mug, the decisions that followed it, and the belief after those."""

    second: float
    readings: list[Detection]
    pose: Pose
    belief: Belief
    decisions: str = ""

    @property
    def report(self) -> str:
        read = [f"on the {seen.place} (score {seen.score:.2f})" for seen in self.readings]
        return f"sees the mug {' and '.join(read)}" if read else "sees no mug"


class Replay:
    """An episode's `steps`, the `route` that was walked and the `outcome`."""

    def __init__(self, episodes: Episodes, policy: Policy, change: Scenario, noise: Noise) -> None:
        trace: list[Moment] = []
        sensor = ViewCone(noise, episodes.seed)
        self.house = change.apply(episodes.house)
        self.route = [episodes.test_pose]
        self.outcome = episodes.run(policy, change, sensor, trace, on_step=self.route.append)
        self.steps: list[Step] = []
        start = episodes.time + AWAY + 1
        for event, pose, belief in trace:
            if isinstance(event, Frame):
                readings = [seen for seen in event.detections if seen.label == TARGET]
                self.steps.append(Step(event.time - start, readings, pose, belief))
            else:
                told = f"About the {event.label}, it {DECISIONS[event.decision]} ({event.reason})."
                self.steps[-1].decisions = f"{self.steps[-1].decisions} {told}".strip()
                self.steps[-1].belief = belief

    def picture(self, look: int | None = None) -> tuple[Figure, str]:
        """The scene beside the beliefs so far, at a look (from 1) or else after the answer."""
        figure, (left, right) = panels(["", ""], height=3.1, share=False)
        steps = self.steps[:look]
        if look:
            draw_house(left, self.house, steps[-1].pose)
        else:
            draw_house(left, self.house, self.route[-1], [pose.cell for pose in self.route])
        left.plot(
            *zip(*(step.pose.cell for step in steps), strict=True), ".", color=BLACK, zorder=6
        )
        believed = steps[-1].belief.place if look else self.outcome.answer
        if cell := self.house.plan.furniture.get(believed or ""):
            left.plot(*cell, "o", ms=19, mfc="none", color=RED, mew=2.5)
        left.set_title(f"Belief: {f'on the {believed}' if believed else 'the mug has gone'}")
        if max(pose.x for pose in self.route) < 12:  # it never leaves the kitchen
            left.set(xlim=(-0.5, 11.5), ylim=(1.5, 11.5))
        for text in left.texts:
            text.set_clip_on(True)
        _draw_beliefs(right, steps, until=max(5, self.steps[-1].second))
        legend(figure, columns=4)
        if look:
            return figure, f"Look {look} {steps[-1].report}. {steps[-1].decisions}".strip()
        return figure, self.story()

    def story(self) -> str:
        looks = "; at ".join(f"{step.second:g} s it {step.report}" for step in self.steps)
        end = self.outcome
        deed = f"goes to the {end.answer}" if end.answer else "says that the mug has gone"
        return (
            f"At {looks}. Steps taken: {end.steps}. Seconds waited: {end.waited:g}. "
            f"The agent {deed}, which is {'right' if end.memory_correct else 'wrong'}."
        )


def _draw_beliefs(ax: Axes, steps: list[Step], until: float) -> None:
    """A line for the belief in each place, over a bar for the score of each sighting."""
    times = [step.second for step in steps]
    for place, color in PLACES.items():
        shares = [step.belief.distribution.get(place, 0.0) for step in steps]
        ax.plot(times, shares, "o-", color=color, label=place)
    for step in steps:
        for seen in step.readings:
            color = PLACES.get(seen.place, GREY)
            ax.bar(step.second, seen.score, max(0.5, until / 50), color=color, alpha=0.3)
    missed = [step.second for step in steps if not step.readings]
    ax.plot(missed, [1.1] * len(missed), "x", color=BLACK, label="mug not seen")
    ax.set(xlabel="time (s)", ylabel="belief (lines), score (bars)", yticks=[0, 0.5, 1])
    ax.set(xlim=(-0.05 * until, 1.05 * until), ylim=(-0.05, 1.17))
