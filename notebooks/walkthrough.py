# %% [markdown]
# # One agent, one mug
#
# An agent explores a house, leaves for six hours, and is then asked for the blue mug, which someone
# has moved. If it trusts its memory it walks to the wrong table; if it looks again when memory and
# sensor disagree, it finds the mug.

# %% tags=["parameters", "hide-cell"]
seed = 7
scenario = "moved"
noise = 0.3  # the miss rate in the test
policies = ["trust_memory", "verify"]  # or your own, as "module:name"
out_dir = None

# %% tags=["hide-cell"]
import pandas as pd

from rsm import Frame, Memory
from rsm.agent import Body, Episodes, wander
from rsm.memory import Heuristic
from rsm.memory.drawing import draw_graph
from rsm.paper import Chapter, look_of, panels, scrubber
from rsm.paper.parameters import choice, integer, number, policy, several
from rsm.perception import Independent, ViewCone
from rsm.verification import load_policy
from rsm.world import PUBLISHED_HOUSE, SCENARIOS, TARGET
from rsm.world.drawing import draw_house
from rsm.world.scenarios import TEST_POSE

chapter = Chapter(
    "walkthrough",
    globals(),
    seed=integer(),
    scenario=choice(SCENARIOS),
    noise=number(0, 1),
    policies=several(policy),
)

# %% [markdown]
# ## The house

# %% tags=["hide-input", "remove-output"]
figure, (ax,) = panels(height=4.1)
draw_house(ax, PUBLISHED_HOUSE, TEST_POSE)
for label, _, (x, y) in PUBLISHED_HOUSE.items:
    ax.annotate(
        label, (x, y + 0.55), ha="right" if label == TARGET else "left", weight="bold", size=9
    )
chapter.figure("house", figure)

# %% [markdown]
# ```{glue:figure} house
# :name: fig-house
# :alt: A kitchen and a living room from above, with six pieces of furniture and three objects.
#
# The published house. From where the test begins (the triangle), the table, the counter and the
# fridge are all in view (yellow).
# ```
#
# ## Memory grows
#
# The agent wanders at random with a perfect sensor. It is never shown the house, only frames: the
# places in view, and labelled detections.

# %%
body = Body.at_start(PUBLISHED_HOUSE, ViewCone())
memory, history = Memory(Heuristic()), []
for frame in wander(body, seed):
    memory.observe(frame)
    history.append((body.pose, memory.copy()))

# %% [markdown]
# Drag the slider to watch the graph fill in. Objects are *on* places and *near* each other, and
# places are *in* rooms.


# %% tags=["hide-input"]
def draw_exploration(step):
    pose, remembered = history[step - 1]
    figure, (above, below) = panels(
        [f"after {step} of {len(history)} looks", ""], 2.6, 1, share=False
    )
    draw_house(above, PUBLISHED_HOUSE, pose, [earlier.cell for earlier, _ in history[:step]])
    draw_graph(below, remembered, rows=6)
    return figure


steps = sorted({*range(1, 7), *range(10, len(history) + 1, 10)})
scrubber(draw_exploration, {"step": steps}, "The agent's route, and its memory as a graph")

# %% [markdown]
# By the end it knows where each place is, and it will navigate by these coordinates:

# %% tags=["hide-input"]
known = [
    {
        "place": name,
        "room": place.room,
        "cell": "{:.0f}, {:.0f}".format(*place.position),
        "holds": ", ".join(
            f"{edge.subject} ({edge.confidence:.2f})"
            for edge in memory.relations()
            if edge.kind == "on" and edge.object == name
        ),
    }
    for name, place in memory.places.items()
]
chapter.table("places", pd.DataFrame(known))

# %% [markdown]
# ## Six hours later
#
# The scenario is now `moved` unless you changed it, and the sensor misses things. Both policies
# start from the same memory and get the same first frame.

# %%
episodes, traces, outcomes = Episodes(seed), {}, {}
for name in policies:
    sensor, traces[name] = ViewCone(Independent(noise), seed), []
    outcomes[name] = episodes.run(load_policy(name), SCENARIOS[scenario], sensor, traces[name])


# %% tags=["hide-input"]
def describe(event):
    if not isinstance(event, Frame):
        return f"{event.decision} ({event.label})", event.reason
    mug = [f"{seen.place} at {seen.score:.2f}" for seen in event.detections if seen.label == TARGET]
    return "look", f"{TARGET}: {', '.join(mug) or 'not seen'}"


events = pd.DataFrame(
    [
        (
            name,
            step,
            *describe(moment.event),
            moment.belief.place or "gone",
            moment.belief.probability,
        )
        for name, trace in traces.items()
        for step, moment in enumerate(trace, start=1)
    ],
    columns=["policy", "step", "event", "detail", "believes", "confidence"],
)
later = SCENARIOS[scenario].apply(PUBLISHED_HOUSE)


def draw_episode(step):
    figure, axes = panels(policies, height=3.0, share=False)
    for ax, (name, trace) in zip(axes, traces.items(), strict=True):
        moment, color = trace[min(step, len(trace)) - 1], look_of(name)["color"]
        draw_house(ax, later, moment.pose)
        if cell := later.plan.furniture.get(moment.belief.place):
            ax.plot(
                *cell, "o", markersize=22, markerfacecolor="none", color=color, markeredgewidth=2.5
            )
        lines = describe(moment.event)
        if step > len(trace):
            lines = "done", "success" if outcomes[name].success else "failure"
        belief = f"believes: {moment.belief.place or 'gone'} ({moment.belief.probability:.2f})"
        ax.text(
            0, -0.04, "\n".join([*lines, belief]), transform=ax.transAxes, va="top", in_layout=False
        )
        ax.set_anchor("N")
    return figure


last = max(map(len, traces.values())) + 1
scrubber(
    draw_episode,
    {"step": range(1, last + 1)},
    "Each policy's look or decision; a ring marks its belief",
)

# %% [markdown]
# The ring is where each agent believes the mug to be. Here is every look and decision:

# %% tags=["hide-input"]
chapter.table("events", events)
results = pd.DataFrame(outcomes.values()).assign(policy=policies, seed=seed)
chapter.save(results, results[["policy", "answer", "success", "reobservations"]])

# %% [markdown]
# ## Where it fails
#
# One episode proves nothing, and this seed was picked to show a conflict. On others the first frame
# misses both the mug and the table. `verify` then sees no conflict, takes no second look, and is as
# wrong as `trust_memory`. The [next chapter](main.ipynb) counts how often. To replay another case:
#
# ```bash
# papermill notebooks/walkthrough.ipynb out.ipynb -p seed 3 -p scenario noisy -p out_dir mine
# ```
