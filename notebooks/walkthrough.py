# %% [markdown]
# # One agent, one mug
#
# An agent explores a house and leaves for six hours. Someone moves the blue mug, and the agent is
# then asked to fetch it. Should it believe its memory, or its unreliable camera?
#
# Neither, at first. When the two disagree, it should look again. Drag through one such run, by an agent
# that trusts its memory, by the published system {cite:p}`spatialmemory`, and by ours.

# %% tags=["parameters", "hide-cell"]
seed = 7  # fixes the agent's first walk and every error of its sensor
scenario = "moved"  # or "disappeared", "noisy", "multi_change"
noise = 0.3  # the share of things in view that the sensor misses
policies = ["trust_memory", "verify", "adaptive"]  # names, with arguments or not, or "module:name"
out_dir = None  # a folder for the tables and figures

# %% tags=["hide-cell"]
import pandas as pd

from rsm import Memory
from rsm.agent import Body, Episodes, wander
from rsm.drawing import draw_graph
from rsm.experiments.replay import Replay
from rsm.memory import Heuristic
from rsm.paper import Chapter, panels, scrubber
from rsm.paper.parameters import choice, integer, number, policy_list
from rsm.paper.style import label_of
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
    policies=policy_list,
)

# %% [markdown]
# ## The house

# %% tags=["hide-input", "remove-output"]
figure, (ax,) = panels(height=4.1)
draw_house(ax, PUBLISHED_HOUSE, TEST_POSE)
for label, _, (x, y) in PUBLISHED_HOUSE.items:
    side = "right" if label == TARGET else "left"
    ax.annotate(label, (x, y + 0.55), ha=side, weight="bold", size=9)
chapter.figure("house", figure)

# %% [markdown]
# ```{glue:figure} house
# :name: fig-house
# :alt: A kitchen and a living room from above, with six pieces of furniture and three objects.
#
# The published house. The agent (the triangle) is asked its question here, with the table, the
# counter and the fridge all in view (yellow).
# ```
#
# ## The memory grows
#
# First the agent wanders at random, with a perfect sensor. It is never shown the house. Each
# **look** gives it one **frame**: a list of the places in view, and of the things detected there.

# %%
body = Body.at_start(PUBLISHED_HOUSE, ViewCone())
memory = Memory(Heuristic())  # the published way to update a memory
history = []
for frame in wander(body, seed):
    memory.observe(frame)
    history.append((body.pose, memory.copy()))

# %% [markdown]
# The memory is a graph: objects are *on* places and *near* each other, and places are *in* rooms.
# The slider stops at each look that taught the agent something new, and at the last.

# %% tags=["hide-input"]
news, known = {}, set()
for look, (_, remembered) in enumerate(history, start=1):
    if new := {*remembered.places, *remembered.labels()} - known:
        news[look] = f"Look {look} adds: {', '.join(sorted(new))}."
        known |= new
news.setdefault(len(history), "The walk ends, with nothing more to add.")


def draw_exploration(look):
    pose, remembered = history[look - 1]
    figure, (above, below) = panels(["", ""], height=2.6, columns=1, share=False)
    draw_house(above, PUBLISHED_HOUSE, pose, [earlier.cell for earlier, _ in history[:look]])
    draw_graph(below, remembered, rows=6)
    return figure, news[look]


scrubber(draw_exploration, {"look": list(news)}, "The agent's route, and its memory as a graph")

# %% [markdown]
# ## Six hours later
#
# Now the sensor errs. It misses {glue:text}`miss_rate:.0%` of what is in view, and sometimes names
# the wrong place. Each detection has a **score** from 0 to 1, which says how sure the detector is.
#
# A **policy** is the rule that decides whether to look again, and what to answer. The simplest,
# `trust_memory`, never looks again. The published vote, `verify`, does so on a **conflict**: a
# frame that contradicts its memory. It takes five more looks, and adds up the mug's scores in
# those five, place by place. If the mug was missing and the total is 2 or less, which is about two
# sightings, then it has gone. Otherwise the place with the highest total wins.
#
# Our policy, `adaptive`, has our own memory, which keeps a probability for each place. It looks again,
# after a wait or a step if that should tell more, until another look is not worth its price.

# %%
explored, change, sensor = Episodes(seed), SCENARIOS[scenario], Independent(noise)
replays = {x: Replay(explored, load_policy(x), change, sensor) for x in policies}

# %% [markdown] tags=["top"]
# Each starts from the same walk and gets the same first look. The red ring is where the agent
# believes the mug to be, and the black dots are where it has looked from.

# %% tags=["hide-input", "top"]
scenes = {
    f"{label_of(name)}: {f'look {look}' if look else 'answer'}": (replay, look)
    for name, replay in replays.items()
    for look in [*range(1, len(replay.steps) + 1), None]
}
scrubber(
    lambda scene: Replay.picture(*scenes[scene]),
    {"step": list(scenes)},
    "The house with a ring on the believed place, and the belief and score at each look so far",
)

# %% [markdown]
# The vote holds its belief until its last look. Our memory moves its belief a look at a time, and stops
# when it is sure enough. Here is how each run ended.

# %% tags=["hide-input"]
runs = pd.DataFrame([replay.outcome for replay in replays.values()])
runs = runs.assign(policy=policies, scenario=scenario, seed=seed)
chapter.save(runs, runs[["policy", "answer", "success", "reobservations", "seconds"]])
events = [
    {"policy": name, "look": look, "report": step.report, "decisions": step.decisions}
    for name, replay in replays.items()
    for look, step in enumerate(replay.steps, start=1)
]
chapter.download("events", pd.DataFrame(events))
chapter.quote(miss_rate=noise)
answers = {
    "Method": runs.policy.map(label_of),
    "Answer": runs.answer.fillna("gone"),
    "Right": runs.memory_correct.map({True: "yes", False: "no"}),
    "Extra looks": runs.reobservations,
    "Seconds": runs.seconds,
}
chapter.table("answers", pd.DataFrame(answers), digits=0)

# %% [markdown]
# ## Where it fails
#
# One run proves nothing, and the book's seed was picked to show a conflict. On other seeds the first
# frame misses both the mug and the table. The vote then sees no conflict, takes no second look,
# and is as wrong as an agent that trusts its memory. [Part I](main.ipynb) counts how often.
# To replay another case:
#
# ```bash
# papermill notebooks/walkthrough.ipynb out.ipynb -p out_dir mine \
#     -p seed 3 -p scenario noisy
# ```
