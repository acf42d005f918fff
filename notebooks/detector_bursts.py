# %% [markdown]
# # Gone, or only missed?
#
# When a detector stops reporting something, how long should a memory wait before it says "gone"?
# Longer than independent errors would suggest: on four street videos a detector misses
# {glue:text}`real_rate:.0%` of the time, but after a miss it misses again
# {glue:text}`real_again:.0%` of the time.
#
# With its defaults the memory wrongly gives up on {glue:text}`our_false` of {glue:text}`targets`
# people, and notices a true removal in about {glue:text}`our_median:.1f` s. A plain timeout, chosen in
# hindsight, does better: it errs no more often and takes {glue:text}`timeout_median:.1f` s.

# %% tags=["parameters", "hide-cell"]
seeds = 6  # simulated videos; the real ones have no randomness
first_seed = 0
strength = 0.85  # of the simulated bursts: the chance that an error lasts into the next frame
miss_rate = 0.17  # of the simulated detector
fps = 30  # frames a second of the simulated videos
jobs = -1  # processes; -1 is all cores
out_dir = None  # where to write tables and figures

# %% tags=["hide-cell"]
from functools import partial

import numpy as np
import pandas as pd

from rsm import Detection, Frame, Memory
from rsm.experiments import bursts, mot
from rsm.experiments.bursts import DEFAULT, LENGTHS, LEVELS, LIMITS, REPORTED, TUNING
from rsm.memory import Bayes
from rsm.paper import Chapter, legend, look_of, panels, scrubber, wilson
from rsm.paper.parameters import number
from rsm.paper.records import rounded
from rsm.paper.style import BLACK, BLUE, GREY, ORANGE, RED
from rsm.perception import Bursty, Correlated, Independent, RealBursts
from rsm.verification.peers import LogOdds, Persistence

chapter = Chapter(
    "detector_bursts",
    globals(),
    strength=number(0, 1),
    miss_rate=number(0, 0.9),
    fps=number(1, 120),
)
SEEN, EMPTY = 10, 12  # seconds before and after the removal, in the pictures of one target


def draw_removal(lasting, missed, rate=30):
    video = bursts.simulated(Bursty(lasting, missed), 1, 6, round(SEEN * rate), rate)
    first, *others = video.targets
    removed = mot.Target(0, np.pad(first.scores, (0, round(EMPTY * rate))))
    memory, ours, theirs = Memory(), [], []
    independent = Memory(Persistence(miss_rate=max(missed, 0.01), false_rate=0.001))
    for frame in mot.frames([removed, *others], rate):
        for each, beliefs in ((memory, ours), (independent, theirs)):
            each.observe(frame)
            beliefs.append(each.where("0").distribution.get("0", np.nan))
    time, (figure, (ax,)) = np.arange(len(ours)) / rate, panels(height=2.8)
    hits = time[removed.scores > 0]
    ax.plot(hits, np.full(len(hits), 1.1), "|", color=BLACK, label="detections")
    ax.plot(time, theirs, color=BLUE, linewidth=1, label="if misses were independent")
    ax.plot(time, ours, color=RED, label="the memory")
    ax.axvline(SEEN, color=GREY, linestyle="--", label="taken away")
    ax.set(xlabel="time (s)", ylabel="probability that it is there", ylim=(-0.03, 1.18))
    legend(figure, columns=2)
    gone = time[(np.array(ours) < 0.5) & (time >= SEEN)] - SEEN
    delay = f"{gone[0]:.1f} s" if len(gone) else f"over {EMPTY} s"
    longest = max(bursts.gaps(first), default=0) / rate
    return (
        figure,
        f"The longest gap was {longest:.1f} s. The memory notices the removal in {delay}.",
    )


# %% [markdown]
# ## One case
#
# A simulated target stands in view for ten seconds, and is then taken away. Its detections come and
# go in *bursts*: runs of misses that share one cause, such as someone walking in front.

# %% tags=["hide-input", "remove-output"]
chapter.figure("case", draw_removal(strength, miss_rate, fps)[0])

# %% [markdown]
# ```{glue:figure} case
# :name: fig-bursts-case
# :alt: Detections of one target over time, with the belief of the memory and of a simpler filter.
#
# A filter that takes misses to be independent gives up during a long burst. The memory takes a few seconds
# to trust the target, and doubts it in the first bursts. Then it holds on through bursts, and pays with a delay after the real removal.
# ```
#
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
# A camera that is ten times as fast takes many more misses, and shortens the wait only a little.
#
# ## How a real detector misses
#
# MOT17 {cite:p}`milan2016` has street videos in which people labelled every pedestrian. We take four
# of them, with the YOLOX detections published by {cite:t}`yi2024`, and match boxes one to one at a
# score and an overlap of at least 0.5. That leaves each person with a hit or a miss in every frame.
#
# **These videos were not held out.** We designed the memory and chose its defaults while looking at
# all four.

# %% tags=["hide-input"]
chosen = chapter.record(
    "tuning",
    lambda: {"settings": bursts.choose(bursts.peers([mot.load(name) for name in TUNING]))},
    [mot.CHECKSUMS, list(bursts.PEERS), rounded([1e6 * x for x in LEVELS]), LIMITS],
    "the tuned settings of the Persistence Filter and of log-odds",
)["settings"]


def on_real_videos():
    videos = [mot.load(name) for name in TUNING + REPORTED]
    peers = chosen[["method", "variant"]].drop_duplicates().itertuples(index=False, name=None)
    parts = [
        partial(bursts.by_belief, videos, "memory", Bayes, falls=LEVELS),
        partial(bursts.peers, videos[len(TUNING) :], list(peers)),
        partial(bursts.by_counting, videos),
    ]
    rows = chapter.sweep(lambda index: parts[index]().to_dict("records"), range(len(parts)))
    settings = pd.concat([chosen, bursts.choose(rows[rows.video.isin(TUNING)])])
    alone = pd.concat(mot.verdicts(video, alone=True) for video in videos)
    whole = pd.concat(
        [
            rows[
                (rows.method == "timeout") | (rows.method == "memory") & (rows.setting == DEFAULT)
            ],
            alone.assign(method="memory, alone", variant="", setting=DEFAULT),
        ]
    )
    return {
        "clustering": pd.DataFrame([bursts.clustering([t for v in videos for t in v.detected])]),
        "chosen": settings.merge(bursts.summarized(rows[rows.video.isin(REPORTED)])),
        "whole": bursts.summarized(whole),
    }


small = bursts.simulated(Bursty(0.85, 0.17), 0, targets=2, frames=60, fps=10)
probe = rounded(bursts.by_belief([small], "memory", Bayes, falls=LEVELS).delay.mean(), 2)
inputs = [mot.CHECKSUMS, chosen, bursts.TIMEOUTS, probe]
real = chapter.record("mot17", on_real_videos, inputs, "the results on four videos", always=True)

# %% tags=["hide-input", "remove-output"]
SENSORS = {
    "independent misses": (Independent(0.17), GREY),
    "the published model": (Correlated(0.9), BLUE),
    "our sensor with real bursts": (RealBursts(tick=1 / 30), ORANGE),
}
sources = {"the real detector": real["clustering"].iloc[0]} | {
    name: bursts.clustering(bursts.simulated(noise, 0, 150, 180).detected)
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
# The table has the memory at its defaults, where "gone" is a probability under a half. It has one
# memory for each video, and then a fresh one for each person, with no one else to learn from. Below
# them are the quickest timeout that errs no more often, and the longest that is no slower. We stop
# waiting after 40 s.

# %% tags=["hide-input"]
whole = real["whole"]
ours, alone = (whole[whole.method == name].iloc[0] for name in ("memory", "memory, alone"))
timeouts = whole[whole.method == "timeout"]
rival = timeouts[timeouts.false <= max(ours.false, timeouts.false.min())].iloc[0]
as_slow = timeouts[timeouts["median"] <= max(ours["median"], timeouts["median"].min())].iloc[-1]
table = pd.concat([whole[whole.method != "timeout"], timeouts.loc[[rival.name, as_slow.name]]])
chapter.download("timeouts", timeouts.drop(columns=["variant", "dropped"]))
NAMES = {"memory": "one memory a video", "memory, alone": "one memory a person"}
table["method"] = [NAMES.get(row.method, f"timeout of {row.setting}") for row in table.itertuples()]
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
    our_dropped=ours.dropped,
    our_median=ours["median"],
    our_worst=ours.worst,
    alone_false=alone.false,
    alone_median=alone["median"],
    timeout_median=rival["median"],
    timeout_false=as_slow.false,
)

# %% [markdown]
# Every method can trade errors for speed. So we also set a limit on the median delay, choose each
# method's best setting within it on two videos, and score it on the other two. The rivals are a
# timeout, a count of misses in a row, the Persistence Filter {cite:p}`rosen2016` and clamped log-odds
# {cite:p}`hornung2013`. The memory's setting is how far its belief must fall from what it was at the
# last detection, a form that we chose after seeing all four videos.

# %% tags=["hide-input", "remove-output"]
LOOKS = {
    "timeout": {"color": BLACK, "marker": "s"},
    "misses in a row": {"color": GREY, "marker": "x"},
    "Persistence Filter": look_of("persistence"),
    "clamped log-odds": look_of("log_odds"),
    "memory": {"color": RED, "marker": "o"},
}
tradeoff = real["chosen"].sort_values(["method", "limit"])
chapter.download("tradeoff", tradeoff)
figure, (ax,) = panels(height=4)
for method, look in LOOKS.items():
    rows = tradeoff[tradeoff.method == method].sort_values("median")
    share, low, high = np.reshape([*map(wilson, rows.false, rows.targets)], (-1, 3)).T
    ax.plot(rows["median"], share, **look | {"label": method})
    if method in ("timeout", "memory"):
        ax.fill_between(rows["median"], low, high, color=look["color"], alpha=0.1, linewidth=0)
ax.set(xscale="log", xlabel="median delay in noticing a removal (s)")
ax.set(ylabel="share wrongly called gone", xticks=LIMITS, xticklabels=LIMITS)
legend(figure)
chapter.figure("tradeoff", figure)
chapter.quote(reported_targets=tradeoff.targets.max())

# %% [markdown]
# ```{glue:figure} tradeoff
# :name: fig-tradeoff
# :alt: The share of people wrongly called gone, against the delay, for five methods.
#
# Lower left is better. At median delays under a quarter of a second, the memory errs
# least, though its slowest cases take seconds. From one second on, a timeout errs less. The bands
# are 95% intervals for the memory and the timeout, over {glue:text}`reported_targets` people.
# ```
#
# ## Try it
#
# Change the simulated detector. The filter that assumes independence falls in every long burst, while
# the memory's wait hardly changes. The *strength* of the bursts is
# the chance that whatever caused a hit or a miss lasts into the next frame.

# %% tags=["hide-input"]
scrubber(
    draw_removal,
    {"strength of the bursts": [0.0, 0.8, 0.9, 0.95, 0.98], "miss rate": [0.1, 0.3]},
    "Detections and beliefs around a removal",
    [0.9, 0.3],
)

# %% [markdown]
# ## Where it fails


# %% tags=["hide-input", "remove-output"]
def on_simulated_video(seed):
    video = bursts.simulated(Bursty(strength, miss_rate), seed, fps=fps)
    rules = {"memory": Bayes, "Persistence Filter": Persistence, "clamped log-odds": LogOdds}
    if video.detected:
        rows = [bursts.by_belief([video], name, rule) for name, rule in rules.items()]
        rows.append(bursts.by_counting([video]).query("setting in ['5 misses', '3 s']"))
        columns = ["method", "variant", "setting", "false", "dropped", "delay"]
        yield from pd.concat(rows)[columns].to_dict("records")


runs = chapter.sweep(on_simulated_video)
summary = bursts.summarized(runs).drop(columns="variant")
chapter.save(runs.drop(columns="variant"), summary)
made_up = summary.set_index("method").loc["memory"]
chapter.quote(own_targets=made_up.targets, own_false=made_up.false, own_median=made_up["median"])

# %% [markdown]
# If you know that every detection is of something real, and can tune on your own camera, use a
# timeout. One that is no slower than the memory gives up on only {glue:text}`timeout_false` people.
#
# The memory has to allow for [ghosts](ghosts.ipynb), which this test does not contain. It had
# believed in {glue:text}`our_dropped` of the {glue:text}`our_false` people that it called gone, and
# doubted the rest from their first detection. With one person alone it learns little of the camera,
# and errs on {glue:text}`alone_false`. Its delay also varies: at worst it took
# {glue:text}`our_worst:.1f` s to notice a removal.
#
# These targets are people who walk behind each other, not mugs, and the truth decides which box
# belongs to whom. The parameters of this notebook set a simulated detector instead. There the memory
# wrongly gives up on {glue:text}`own_false` of {glue:text}`own_targets` targets, and notices a
# removal in {glue:text}`own_median:.1f` s.
#
# ```bash
# papermill notebooks/detector_bursts.ipynb out.ipynb -p strength 0.97 -p fps 10 -p out_dir mine
# ```
