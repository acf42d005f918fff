# %% [markdown]
# # How large can it grow?
#
# Does the memory slow down as it fills? A frame with 20 detections takes
# {glue:text}`small_ms:.2f` ms with {glue:text}`fewest:,` objects in memory, and
# {glue:text}`large_ms:.2f` ms with {glue:text}`most:,`. The Persistence Filter, which keeps one
# number for each object and learns nothing, takes {glue:text}`peer_ms:.2f` ms. When those objects crowd
# into a few places, ours takes {glue:text}`crowded_ms:.2f` ms and that filter
# {glue:text}`crowded_peer_ms:.2f` ms.

# %% tags=["parameters", "hide-cell"]
seeds = 7  # rounds of timing, each on frames of its own
first_seed = 0
objects = [100, 1000, 10_000, 100_000]  # the sizes of memory to time
places = 100  # that the objects share, when they are crowded
frames = 0  # shown before the timing starts
jobs = 1  # the timings always run in one process
out_dir = None  # where to write tables and figures

# %% tags=["hide-cell"]
from itertools import islice, product

import pandas as pd
from tqdm import tqdm

from rsm import Detection, Frame, Memory
from rsm.experiments.workloads import SHELF, stock, warehouse
from rsm.paper import Chapter, legend, look_of, panels, scrubber
from rsm.paper.parameters import integer, several
from rsm.paper.style import GREY, RED
from rsm.verification.peers import Persistence

chapter = Chapter(
    "scaling",
    globals(),
    objects=several(integer(SHELF, 2_000_000)),
    places=integer(1, 2_000_000),
    frames=integer(0, 10_000_000),
)
SPREAD, CROWDED = f"{SHELF} objects to a place", f"all in {places:,} places"
RULES = {"memory": None, "Persistence Filter": Persistence}
COLORS = {"memory": RED, "Persistence Filter": look_of("persistence")["color"]}
ROUND = 50  # frames

# %% [markdown]
# ## One case
#
# A robot drives through a made-up warehouse. Each second it faces a random shelf of 25 objects, and
# reports 20 of them.

# %% tags=["hide-input", "remove-output"]
figure, (ax,) = panels(height=3)
for frame in islice(warehouse(200, 8, 0), 8, 28):
    seen = [int(reading.label.split()[1]) for reading in frame.detections]
    shelf = range(first := min(seen) // SHELF * SHELF, first + SHELF)
    missed = [number for number in shelf if number not in seen]
    ax.plot(seen, [frame.time] * len(seen), "s", color=GREY, markersize=1.8, label="reported")
    ax.plot(missed, [frame.time] * len(missed), "x", color=RED, markersize=3, label="missed")
ax.set(xlabel="object", ylabel="time (s)", xticks=range(0, 201, SHELF), yticks=range(10, 28, 5))
legend(figure)
chapter.figure("case", figure)

# %% [markdown]
# ```{glue:figure} case
# :name: fig-scaling-case
# :alt: Twenty frames in a warehouse of 200 objects. Each touches one shelf of 25.
#
# Each frame says something about one shelf, and nothing about the rest.
# ```
#
# ## The idea
#
# A belief fades with time, but nothing has to compute that until someone asks. So a frame leaves
# alone every object that is out of view. Here the keys are seen once, and the memory works out the
# day that has passed only when it is asked.

# %%
memory = Memory()
memory.observe(Frame(0, ["hall"], [Detection("keys", "hall", 0.9)]))
for hour in range(1, 25):  # none of these frames touches the keys
    lamp = Detection("lamp", "desk", 0.9)
    memory.observe(Frame(3600 * hour, ["desk"], [lamp]))

print(f"still in the hall: {memory.where('keys').distribution['hall']:.0%}")

# %% [markdown]
# In a crowd, the objects that a frame does not report {source}`take turns <rsm.memory.world.World.in_view>`
# at being missed, so that a look has a bounded cost.
#
# ## The result
#
# We fill the memory, and time further frames and questions on one processor core. The objects are
# either spread out, or crowded into a few places, where every frame has many in view that it does
# not report. The Persistence Filter {cite:p}`rosen2016` is our own version in plain Python.
#
# Timings differ from run to run, so at the paper's size the page shows recorded ones. With any other
# parameters, it times your machine.


# %% tags=["hide-input"]
def timings():
    rows, cases = [], list(product((SPREAD, CROWDED), RULES, sorted(objects)))
    for layout, method, size in tqdm(cases, "scaling", unit="memory", delay=2):
        shared = places if layout == CROWDED else size // SHELF
        stocked = stock(size, shared, frames, first_seed, RULES[method])
        stocked.frame_ms(2 * ROUND)  # a warm-up
        times = [(stocked.frame_ms(ROUND), stocked.where_ms()) for _ in chapter.seeds]
        about = {"layout": layout, "method": method, "objects": size, "places": shared}
        about |= {"frames": frames, "right": stocked.right()}
        if method == "memory" and layout == SPREAD:
            about["megabytes"], about["file_megabytes"] = stocked.megabytes()
        rows += [
            about | {"seed": seed, "frame_ms": frame_ms, "where_ms": where_ms}
            for seed, (frame_ms, where_ms) in zip(chapter.seeds, times, strict=True)
        ]
    return {"rounds": pd.DataFrame(rows)}


size = [seeds, first_seed, objects, places, frames]
if size == [7, 0, [100, 1000, 10_000, 100_000], 100, 0]:
    about = "processor times on one core"
    runs = chapter.record("timings", timings, [size, ROUND], about)["rounds"]
else:
    runs = timings()["rounds"]

# %% tags=["hide-input", "remove-output"]
groups = runs.drop(columns="seed").groupby(["layout", "method", "objects"], sort=False)
costs = groups.median().assign(low=groups.frame_ms.min(), high=groups.frame_ms.max())
chapter.save(runs, costs.reset_index())
costs = costs.sort_index()

figure, axes = panels([SPREAD, CROWDED])
for (ax, layout), method in product(zip(axes, (SPREAD, CROWDED), strict=True), RULES):
    rows = costs.loc[layout, method]
    ax.loglog(rows.frame_ms, "o-", color=COLORS[method], label=method)
    ax.fill_between(rows.index, rows.low, rows.high, color=COLORS[method], alpha=0.15, linewidth=0)
    ax.set(xlabel="objects in memory")
axes[0].set(ylabel="time for a frame (ms)", ylim=(costs.low.min() / 2, costs.high.max() * 3))
legend(figure)
chapter.figure("frame_times", figure)

spread, crowded = (costs.loc[layout, "memory"] for layout in (SPREAD, CROWDED))
peer, crowded_peer = (costs.loc[layout, "Persistence Filter"] for layout in (SPREAD, CROWDED))
fewest, most = min(objects), max(objects)
chapter.quote(
    fewest=fewest,
    most=most,
    small_ms=spread.frame_ms[fewest],
    large_ms=spread.frame_ms[most],
    peer_ms=peer.frame_ms[most],
    large_mb=spread.megabytes[most],
    file_mb=spread.file_megabytes[most],
    slowest_where=max(spread.where_ms.max(), crowded.where_ms.max()),
    right=spread.right.min(),
    crowded_right=crowded.right[most],
    crowded_ms=crowded.frame_ms[most],
    crowded_peer_ms=crowded_peer.frame_ms[most],
    growth=spread.frame_ms[most] / spread.frame_ms[fewest],
    crowded_growth=crowded.frame_ms[most] / crowded.frame_ms[fewest],
)
slower = spread.frame_ms[most] / peer.frame_ms[most]
chapter.claim(slower > 1, slower=slower)

# %% [markdown]
# ```{glue:figure} frame_times
# :name: fig-scaling
# :alt: The time for a frame against the number of objects, spread out and crowded.
#
# From the smallest memory to the largest, a frame's cost changes by a factor of
# {glue:text}`growth:.1f`, and of {glue:text}`crowded_growth:.1f` when the objects are crowded. The
# lines are medians, and the bands run from the quickest round to the slowest.
# ```
#
# An *update* is one object on the shelf in view, reported or missed. The table is for objects that
# are spread out.

# %% tags=["hide-input"]
table = {
    "updates a second": SHELF * 1000 / spread.frame_ms,
    "the same, Persistence Filter": SHELF * 1000 / peer.frame_ms,
}
table = pd.DataFrame(table).map(lambda rate: f"{round(rate, -3):,.0f}")
table["a question (ms)"], table["memory (MB)"] = spread.where_ms, spread.megabytes
chapter.table("costs", table.rename(index="{:,}".format))

# %% [markdown] tags=["top"]
# Fill a made-up warehouse with objects, spread out or crowded into a few places, and see what a frame and a question cost.


# %% tags=["hide-input", "top"]
def draw_costs(layout, size):
    rows = costs.xs((layout, size), level=("layout", "objects")).loc[list(RULES)]
    figure, axes = panels(["a frame", "a question"], height=1.8, share=False)
    for ax, column in zip(axes, ("frame_ms", "where_ms"), strict=True):
        bars = ax.barh(rows.index, rows[column], color=list(COLORS.values()))
        ax.bar_label(bars, fmt="%.3f", padding=3)
        ax.set(xlabel="milliseconds", xlim=(0, 1.35 * costs[column].max()))
    axes[1].set_yticks([])
    return figure, (
        f"Each place holds {max(1, size / rows.places.iloc[0]):,.0f} of the {size:,} objects. "
        f"The memory keeps up with {1000 / rows.frame_ms['memory']:,.0f} frames a second."
    )


choices = {"layout": [SPREAD, CROWDED], "objects": sorted(objects)}
scrubber(draw_costs, choices, "The time for a frame and for a question", menu=True)

# %% [markdown]
# ## Where it fails
#
# Learning has a price: with objects spread out, a frame costs {glue:text}`slower:.0f` times what it
# costs the Persistence Filter. A question takes up to {glue:text}`slowest_where:.2f` ms, and visits
# every object with its label. The largest memory here takes {glue:text}`large_mb:.0f` MB, and each
# save writes its whole file of {glue:text}`file_mb:.0f` MB.
#
# The crowded case tests speed alone: each frame claims to see a whole place but reports little of it,
# so both methods can lose track of many objects. Spread out, the memory has {glue:text}`right:.0%` of those
# that we ask about at their place.
#
# Every object in this warehouse has a label of its own and never moves. Many objects with one label
# cost more, since each report must be matched to one of them. `python benchmarks memory` times that.
#
# ```bash
# papermill notebooks/scaling.ipynb out.ipynb -p objects 100,5000 -p places 10 -p out_dir mine
# ```
