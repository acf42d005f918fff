# %% [markdown]
# # Gone, or only missed?
#
# When a detector stops reporting something, how long should a memory wait before it says "gone"?
# Longer than independent errors would suggest: on four street videos a detector misses
# {glue:text}`real_rate:.0%` of the time, but after a miss it misses again
# {glue:text}`real_again:.0%` of the time.
#
# With its defaults the memory wrongly gives up on {glue:text}`our_false` of {glue:text}`targets`
# people, and notices a true removal in about {glue:text}`our_median:.1f` s. The quickest plain timeout
# that errs no more often, chosen in hindsight, takes {glue:text}`timeout_median:.1f` s.

# %% tags=["parameters", "hide-cell"]
seeds = 6  # simulated videos; the real ones have no randomness
first_seed = 0
strength = 0.85  # of the simulated bursts: the chance that an error lasts into the next frame
miss_rate = 0.17  # of the simulated detector
fps = 30  # frames a second of the simulated videos
rules = None  # memories of your own, as "module:name", to run beside ours
jobs = -1  # processes; -1 is all cores
out_dir = None  # where to write tables and figures

# %% tags=["hide-cell"]
import numpy as np
import pandas as pd

from rsm import Detection, Frame, Memory
from rsm.experiments import bursts
from rsm.experiments.bursts import LENGTHS
from rsm.experiments.data import checksums
from rsm.paper import Chapter, legend, look_of, panels, scrubber, wilson
from rsm.paper.parameters import number, rule_list
from rsm.paper.records import rounded
from rsm.paper.style import BLACK, BLUE, GREY, ORANGE, RED, label_of
from rsm.perception import Bursty, Correlated, Independent, RealBursts
from rsm.scoring import load_rule
from rsm.verification.peers import Persistence

chapter = Chapter(
    "detector_bursts",
    globals(),
    strength=number(0, 1),
    miss_rate=number(0, 0.9),
    fps=number(1, 120),
    rules=rule_list,
)
RULES = {name: load_rule(name) for name in ["memory", *rules]}
SEEN, EMPTY = 10, 12  # seconds before and after the removal, in the pictures of one target


def draw_removal(lasting, missed=miss_rate, rate=fps):
    targets = bursts.simulated(Bursty(lasting, missed), 1, 40, round(SEEN * rate))
    longest = {name: max(bursts.gaps(scores), default=0) for name, scores in targets.items()}
    gapped = [name for name in targets if targets[name][0] and longest[name]] or list(targets)
    typical = sorted(gapped, key=longest.get)[len(gapped) // 2]
    removed = pd.Series(np.pad(targets.pop(typical), (0, round(EMPTY * rate))))
    memory, ours, theirs = Memory(), [], []
    independent = Memory(Persistence(miss_rate=max(missed, 0.01), false_rate=0.001))
    for frame in bursts.frames(pd.concat([removed, targets.iloc[:, :5]], axis=1), rate):
        for each, beliefs in ((memory, ours), (independent, theirs)):
            each.observe(frame)
            beliefs.append(each.where("0").distribution.get("0", np.nan))
    time, (figure, (ax,)) = np.arange(len(ours)) / rate, panels(height=2.8)
    hits = time[removed > 0]
    ax.plot(hits, np.full(len(hits), 1.1), "|", color=BLACK, label="detections")
    ax.plot(time, theirs, color=BLUE, linewidth=1, label="if misses were independent")
    ax.plot(time, ours, color=RED, label=label_of("memory"))
    ax.axvline(SEEN, color=GREY, linestyle="--", label="taken away")
    ax.set(xlabel="time (s)", ylabel="probability that it is there", ylim=(-0.03, 1.18))
    legend(figure, columns=2)
    gone = time[(np.array(ours) < 0.5) & (time >= SEEN)] - SEEN
    delay = f"{gone[0]:.1f} s" if len(gone) else f"over {EMPTY} s"
    gap = longest[typical] / rate
    return figure, f"The longest gap was {gap:.1f} s. The memory notices the removal in {delay}."


# %% [markdown] tags=["top"]
# A simulated target stands in view for ten seconds, and is then taken away. Its detections come and
# go in *bursts*: runs of misses that share one cause, such as someone walking in front. Their *strength* is
# the chance that the cause lasts into the next frame. Each picture has a target whose longest gap is typical.

# %% tags=["hide-input", "top"]
scrubber(
    draw_removal,
    {"strength of the bursts": sorted({0.0, 0.7, 0.9, 0.95, 0.98, strength})},
    "Detections and beliefs around a removal",
    [strength],
)

# %% [markdown]
# ## The idea
#
# A burst lasts for a time, and not for a number of frames. The [memory](../book/method.md) allows that
# any thing may be hidden for a moment, so thirty misses in one second are far from thirty pieces of
# evidence. Here a mug is seen for a minute, and then taken away. How long until the memory says
# so, at three frame rates?


# %%
def seconds_to_notice(fps):
    memory, mug = Memory(), Detection("mug", "table", 0.9)
    for frame in range(60 * fps + 1):
        memory.observe(Frame(frame / fps, ["table"], [mug]))
    while memory.where("mug").place == "table":
        memory.observe(Frame(memory.time + 1 / fps, ["table"]))
    return memory.time - 60


for rate in (3, 10, 30):
    wait = seconds_to_notice(rate)
    print(f"{rate:2} a second: {wait:.1f} s, or {wait * rate:.0f} misses")

# %% [markdown]
# ## How a real detector misses
#
# MOT17 {cite:p}`milan2016` has street videos in which people labelled every pedestrian. We take four
# of them, with the YOLOX detections published by {cite:t}`yi2024`, and match boxes one to one at a
# score and an overlap of at least 0.5. That leaves each person with a hit or a miss in every frame.
#
# **These videos were not held out.** We designed the memory and chose its defaults while looking at
# all four.


# %% tags=["hide-input"]
def on_real_videos():
    videos = [bursts.load(name) for name in bursts.VIDEOS]
    rows = chapter.sweep(lambda index: bursts.contest(*videos[index], RULES), range(len(videos)))
    return {
        "clustering": pd.DataFrame([bursts.clustering(video for video, _ in videos)]),
        "whole": bursts.summarized(rows),
    }


small = bursts.simulated(Bursty(0.85, 0.17), 0, targets=2, frames=60)
probe = rounded(pd.DataFrame(bursts.follow(small, 10, Memory())).delay.mean(), 2)
inputs = [checksums("detector/"), bursts.TIMEOUTS, bursts.MISS_RATES, probe]
real = chapter.record("mot17", on_real_videos, inputs, "the results on four videos", always=True)

# %% tags=["hide-input", "remove-output"]
SENSORS = {
    "independent misses": (Independent(0.17), GREY),
    "the published model": (Correlated(0.9), BLUE),
    "our sensor with real bursts": (RealBursts(tick=1 / 30), ORANGE),
}
sources = {"the real detector": real["clustering"].iloc[0]} | {
    name: bursts.clustering([bursts.simulated(noise, 0, 150, 180)])
    for name, (noise, _) in SENSORS.items()
}
sources = pd.DataFrame(sources).T.rename_axis("misses")
chapter.download("clustering", sources)
figure, (ax,) = panels(height=3.3)
for name, row in sources[[str(length) for length in LENGTHS]].iterrows():
    color = SENSORS[name][1] if name in SENSORS else BLACK
    ax.loglog(LENGTHS, row.where(row > 0), "o-", color=color, label=name)
ax.set(xlabel="length of a run of misses (frames)", ylabel="share of runs at least as long")
ax.set_xticks(LENGTHS, LENGTHS)
legend(figure, columns=2)
chapter.figure("burst_lengths", figure)
detector = sources.loc["the real detector"]
chapter.quote(
    real_rate=detector["miss rate"],
    real_again=detector["miss after a miss"],
    real_five=detector["five in a row"],
    independent_five=detector["miss rate"] ** 5,
)

# %% [markdown]
# ```{glue:figure} burst_lengths
# :name: fig-bursts
# :alt: The share of runs of misses of each length. The real detector's curve has a long tail.
#
# Real misses last. Five frames in a row are all misses {glue:text}`real_five:.1%` of the time,
# where independence predicts {glue:text}`independent_five:.3%`. The published model of
# [correlated errors](correlated.ipynb) has no such tail. Our sensor with real bursts was fitted to
# this detector.
# ```
#
# ## When to say "gone"
#
# We treat each person as an object at a place of its own, which is always in view. A method errs if
# it ever says "gone" while the person is there. To time it, we also cut each track at its middle
# detection and leave the place empty. All methods see the same frames, so the delay is their only
# cost.
#
# For a memory, "gone" is a probability under a half. Ours has one memory for each video, so it learns the
# detector from everyone there. Below it is the quickest timeout that errs no more often. We stop waiting after 40 s.

# %% tags=["hide-input"]
whole = real["whole"]
chapter.download("tradeoff", whole)
ours = whole[whole.method == "memory"].iloc[0]
timeouts = whole[whole.method == "timeout"]
rival = timeouts[timeouts.false <= max(ours.false, timeouts.false.min())].iloc[0]
table = whole[(whole.setting == 0) | (whole.index == rival.name)].copy()
table["method"] = [
    label_of(method) + f" of {setting:g} s" * (setting > 0)
    for method, setting in zip(table.method, table.setting, strict=True)
]
HEADINGS = {
    "targets": "people",
    "false": "wrongly called gone",
    "dropped": "of those, once believed",
    "median": "median delay (s)",
    "worst": "worst delay (s)",
}
chapter.table("defaults", table[["method", *HEADINGS]].rename(columns=HEADINGS), 1)
chapter.quote(
    targets=ours.targets,
    our_false=ours.false,
    our_median=ours["median"],
    our_worst=ours.worst,
    timeout_median=rival["median"],
)
chapter.claim(rival["median"] < ours["median"], sooner=ours["median"] - rival["median"])

# %% tags=["hide-input", "remove-output"]
figure, (ax,) = panels(height=3.6)
for method, rows in whole.groupby("method", sort=False):
    share, low, high = np.transpose([*map(wilson, rows.false, rows.targets)])
    ax.errorbar(
        rows["median"], share, (share - low, high - share), **look_of(method), elinewidth=0.6
    )
ax.set(xscale="log", xlabel="median delay in noticing a removal (s)")
ax.set(ylabel="share wrongly called gone")
legend(figure)
chapter.figure("tradeoff", figure)

# %% [markdown]
# ```{glue:figure} tradeoff
# :name: fig-tradeoff
# :alt: The share of people wrongly called gone, against the delay, for each method.
#
# Waiting longer buys fewer errors, and lower left is better. The lines run through every timeout that we
# tried, and every miss rate that we told the Persistence Filter {cite:p}`rosen2016`. Its first point has
# the true one. Bars are 95% intervals over {glue:text}`targets` people.
# ```
#
# ## Where it fails


# %% tags=["hide-input", "remove-output"]
def on_simulated_video(seed):
    return bursts.contest(bursts.simulated(Bursty(strength, miss_rate), seed), fps, RULES)


runs = chapter.sweep(on_simulated_video)
chapter.save(runs, summary := bursts.summarized(runs))
made_up = summary.set_index("method").loc["memory"]
chapter.quote(own_targets=made_up.targets, own_false=made_up.false, own_median=made_up["median"])

# %% [markdown]
# If you know that every detection is of something real, and can tune on your own camera, a timeout
# notices a removal {glue:text}`sooner:.1f` s sooner for no more errors. The memory has to allow for
# [ghosts](benchmark.ipynb), which this test does not contain. Its delay also varies: at worst it took
# {glue:text}`our_worst:.1f` s.
#
# These targets are people who walk behind each other, not mugs, and the truth decides which box
# belongs to whom. The parameters of this notebook set a simulated detector instead. There the memory
# wrongly gives up on {glue:text}`own_false` of {glue:text}`own_targets` targets, and notices a
# removal in {glue:text}`own_median:.1f` s. `-p rules mine:Rule` enters
# [a memory of your own](../book/manual/scoring.md) in both tests.
#
# ```bash
# papermill notebooks/detector_bursts.ipynb out.ipynb -p strength 0.97 -p fps 10 -p out_dir mine
# ```
