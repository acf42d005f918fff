# %% [markdown]
# # A real detector in a 3D house
#
# In Part I we wrote the sensor's errors ourselves. Does the idea hold when the robot chooses its
# looks, and a real detector makes mistakes that nobody chose?
#
# Both kinds of mistake do repeat from nearby viewpoints, as the idea assumes. But our memory, which
# has one set of defaults for all detectors, does not beat the baselines tuned for this one. Sent to
# find an object, ours is right in {glue:text}`our_right:.1%` of searches, in
# {glue:text}`our_looks:.1f` looks and {glue:text}`our_seconds:.0f` seconds. The cheapest baseline
# ({glue:text}`rival`) ties with it: {glue:text}`tied_right:.1%`, in {glue:text}`rival_looks:.1f` looks and
# {glue:text}`rival_seconds:.0f` seconds. Asked what is where, ours is right in {glue:text}`patrol:.1%` of
# answers, behind a plain average of recent scores at {glue:text}`ahead_window:.1%`. The strongest
# baseline on that question, a model that was fitted with labels, gets {glue:text}`patrol_rival:.1%`.

# %% tags=["parameters", "hide-cell"]
seeds = 1000  # searches, and one patrol for every 25 of them
first_seed = 0
policies = "all"  # or some, as in "adaptive,recent_window,mine:policy"
part = "reporting"  # the layouts to run on; "tuning" while you design a method
bank = None  # a folder from `rsm rooms record`; the default is the committed bank of DETR
jobs = -1  # processes; -1 is all cores
out_dir = None  # where to write tables and figures

# %% tags=["hide-cell"]
from functools import partial
from io import BytesIO

import numpy as np
import pandas as pd
from IPython.display import Image
from myst_nb import glue

from rsm import Memory
from rsm.experiments.comparison import verdict
from rsm.experiments.rooms import mistakes, patrol, rivals, scores, verify, walk
from rsm.experiments.rooms.bank import PARTS, Bank
from rsm.experiments.rooms.mistakes import FALSE, MISS
from rsm.experiments.rooms.names import name_of, style_of
from rsm.memory import Bayes, Settings
from rsm.paper import Chapter, legend, panels, scrubber
from rsm.paper.parameters import choice, optional, several_or_all, text
from rsm.paper.style import BLUE, GREY, RED
from rsm.verification import POLICIES, PUBLISHED, Budget, load_policy
from rsm.world.rooms.plan import LABELS

chapter = Chapter(
    "rooms",
    globals(),
    policies=several_or_all(text, [*PUBLISHED, *rivals.VERIFY, *rivals.TUNED_ONCE, "adaptive"]),
    part=choice(PARTS),
    bank=optional(text),
)
source = Bank(bank) if bank else Bank()
frames = list(walk.frames(source))


def show_look(ax, look):
    walk.show(ax, walk.picture_file(chapter.inputs, look), frames[look])


def draw_intervals(ax, rows, value, y, **style):
    ax.hlines(y, rows[f"{value}_low"], rows[f"{value}_high"], style["color"], linewidth=1)
    ax.plot(rows[value], y, **style | {"linestyle": "none"})


# %% [markdown]
# ## One case
#
# The robot looks at a dining table. On it are a yellow cup, a spray bottle, a knife and a baseball,
# with a box and a can in the way.

# %% tags=["hide-input", "remove-output"]
shown = {"A first look": 0, "Again, from the same spot": 2, "From the side": 5, "From across": 7}
figure, axes = panels(list(shown), height=2.8)
for ax, look in zip(axes, shown.values(), strict=True):
    show_look(ax, look)
figure.savefig(photo := BytesIO(), format="jpeg")  # a PNG's 256 colours are too few for renders
glue("case", Image(photo.getvalue(), format="jpeg"))

# %% [markdown]
# ```{glue:figure} case
# :name: fig-rooms-case
# :alt: Four renders of one table, with the detector's boxes. In the first two it calls a cup a bowl.
#
# The detector calls the cup a bowl, and does so again from the same spot. From these two other spots the
# bowl is gone, though a third reports it too, and other mistakes appear. Dashed boxes name things that are not on the table.
# ```
#
# The house is AWS RoboMaker's, drawn by MuJoCo, and the objects are scans from the YCB set
# {cite:p}`calli2015`. The detector is DETR {cite:p}`carion2020`, as it comes, on pictures of
# 480 × 360 pixels. A box counts as a report if it scores 0.25 or more and stands on the surface in
# view. There are six such surfaces in four rooms, and each is one place. Each has twelve *spots* to
# look from, 1.3 m or 1.9 m from its middle. Every look has a little camera shake and noise.
#
# A *layout* is a random arrangement of one surface: four objects, and two things to hide them. It
# has three states, since either of two objects may be taken away. Detection is slow, so we recorded
# a *bank* of three looks from every spot, in every state of 60 layouts. The robot still chooses
# where to look, and the bank replies. We used 18 layouts to design the memory and tune the baselines.
# **The other 42 were held out**, and the results below are theirs. The split and the scoring were
# fixed before any method ran on them. We have since changed the memory, knowing that it was behind there,
# and run them again. The changes were chosen on the tuning layouts and on other data.
# All intervals are at 95%, from resampling whole layouts.
#
# ## How a real detector errs
#
# A *miss* is a look that does not report an object that is there. A *false sighting* is a report of
# a kind of object that is not on that surface. Suppose that one look has made either mistake. How
# likely is a second look to make it too?

# %% tags=["hide-input", "remove-output"]
counts = mistakes.count(source, part)
rates, repeats = mistakes.rates(counts), mistakes.repeats(counts)
chapter.download("rates", rates)
chapter.download("repeats", repeats)

figure, axes = panels(["A miss", "A false sighting"], height=3.0)
for ax, error, short in zip(axes, (MISS, FALSE), ("miss", "false"), strict=True):
    rows = repeats[repeats.error == error]
    ax.fill_between(
        rows.metres, rows.share_low, rows.share_high, color=BLUE, alpha=0.2, linewidth=0
    )
    ax.plot(rows.metres, rows.share, "o-", color=BLUE, label="measured")
    ax.plot(rows.metres, rows.independent, "--", color=GREY, label="if looks were independent")
    ax.set(xlabel="distance between the looks (m)", ylim=(0, 1))
    same, far = rows.iloc[0], rows.iloc[-1]
    numbers = {"same": same.share, "far": far.share, "independent": same.independent}
    chapter.claim(
        same.share_low > far.share_high, **{f"{short}_{k}": v for k, v in numbers.items()}
    )
axes[0].set_ylabel("chance that it repeats")
legend(figure)
chapter.figure("repeats", figure)

by_kind = rates.set_index(["error", "label"])
kinds = by_kind.share[MISS].sort_values().index
figure, axes = panels(["Missed, when there", "Reported, when not there"], height=3.0)
for ax, error in zip(axes, (MISS, FALSE), strict=True):
    draw_intervals(ax, by_kind.loc[error].loc[kinds], "share", kinds, color=BLUE, marker="o")
    ax.set(xlabel="share of looks", xlim=(0, 1))
chapter.figure("rates", figure)
missed = by_kind.share[MISS]
chapter.quote(easiest=kinds[0], easiest_missed=missed.min())
chapter.quote(hardest=kinds[-1], hardest_missed=missed.max())
chapter.quote(other_labels=len(set(rates.label) - set(LABELS)))

# %% [markdown]
# ```{glue:figure} repeats
# :name: fig-rooms-repeats
# :alt: The chance that a miss, or a false sighting, repeats falls with the distance between looks.
#
# Both mistakes repeat from nearby, and less from farther away. The dashed line is what independent
# looks would give, with each kind of object at its own rate of error.
# ```
#
# A miss repeats {glue:text}`miss_same:.0%` of the time from the same spot and
# {glue:text}`miss_far:.0%` from across the table, where independent looks would give
# {glue:text}`miss_independent:.0%`. A false sighting repeats {glue:text}`false_same:.0%` and
# {glue:text}`false_far:.0%` of the time, against {glue:text}`false_independent:.0%`. So a second
# look from the same spot is largely the first one over again.
#
# ```{glue:figure} rates
# :name: fig-rooms-rates
# :alt: Miss rates and false-sighting rates for eleven kinds of object, with intervals.
#
# No one miss rate describes the detector: it misses the {glue:text}`easiest` in
# {glue:text}`easiest_missed:.0%` of looks, and the {glue:text}`hardest` in
# {glue:text}`hardest_missed:.0%`. It also reports {glue:text}`other_labels` kinds of thing
# that are never in the house, such as kites, and every method has to cope with those too.
# ```
#
# The memory gets nothing special for this world. Each frame says where the camera stood, and that
# lets it count nearby looks for less. Here is its belief in the false bowl, along the walk above.
# Two more sightings from the first spot add next to nothing. Misses from new spots bring it down, though
# only to a little under a half.

# %%
memory = Memory()
for frame in frames:
    memory.observe(frame)
    bowls = [seen.score for seen in frame.detections if seen.label == "bowl"]
    score = max(bowls, default=0)
    belief = memory.presence("bowl", "dining table")
    print(f"from {frame.position}: score {score:.2f}, belief {belief:.2f}")

# %% [markdown]
# ## Is it still there?
#
# The robot tours the house, with a look from four random spots at each surface. Six hours later it
# is sent for an object that the tour reported. With equal chances the object has stayed, has moved
# to another surface, has been removed, or was only ever a false sighting. So "nowhere" is the right
# answer half of the time.
#
# Every method searches in the same way. It starts where the object was reported, and decides
# whether it is there. If not, it goes on to the next surface, until it has tried all six. What
# differs is how often it looks, from where, and what it concludes. A look takes a second, and so
# does a metre of walking. As everywhere in this book, a search costs its looks, plus 0.2 for each
# second, plus 200 if its answer is wrong.
#
# The published policies run as published. The other baselines may step aside, and are tuned for that
# cost on the tuning layouts, along with a score under which they ignore a report. Most are
# [those of Part I](adaptive.ipynb). Rows marked "(once)" keep the settings that were tuned there, for
# all sensors at once, as they would on a robot whose detector nobody has measured. Two baselines are
# new:
#
# - **Mean score in a window** averages the object's score over the latest looks, with 0 for a miss.
# - **Fitted with labels** follows {cite:t}`velez2012`. It is told the truth of every look in the
#   tuning layouts. From that it learns how often each kind of object is there, what it then
#   scores, and how alike two nearby looks are. It walks to the spot that adds most for its cost.
#   The model is ours, and it plans one look ahead where theirs searches further.
#
# Ours, `adaptive`, runs with the defaults that it has in every chapter, and is given no labels. The
# tuning layouts were among the data on which we chose those defaults.

# %% tags=["hide-input"]
if bank:
    tuned = rivals.tune_rivals(source)
else:
    tuned = chapter.record(
        "tuning",
        lambda: {"settings": rivals.tune_rivals(source)},
        rivals.inputs(source),
        "the baselines' tuned settings",
    )["settings"]

known = POLICIES | rivals.policies(source, tuned)
methods = {name: load_policy(name, known) for name in policies}
runs = chapter.sweep(partial(verify.trial, source, part, methods))
summary = scores.of_searches(runs, ours="adaptive")
chapter.save(runs, summary)
by_scenario = runs.pivot_table("memory_correct", "policy", "scenario", sort=False)
chapter.download("scenarios", by_scenario)
if "adaptive" in by_scenario.index:
    chapter.quote(**{f"our_{x.split()[0]}": p for x, p in by_scenario.loc["adaptive"].items()})

# %% tags=["hide-input", "remove-output"]
ranked = summary.set_index("policy").sort_values("cost", kind="stable")
figure, axes = panels(["Right answers", "Cost of a search"], 0.8 + 0.23 * len(ranked), share=False)
for ax, value in zip(axes, ("memory_correct", "cost"), strict=True):
    for y, name in enumerate(ranked.index):
        draw_intervals(ax, ranked.loc[[name]], value, [y], **style_of(name))
    ax.set_yticks(range(len(ranked)), map(name_of, ranked.index) if ax is axes[0] else [])
    ax.invert_yaxis()
axes[0].axvline(0.5, color=GREY, linewidth=0.8, linestyle=":")
axes[0].set_xlabel("share of searches")
axes[1].set_xlabel("in looks; lower is better")
chapter.figure("searches", figure)

HEADINGS = {"memory_correct": "right", "reobservations": "looks", "seconds": "seconds"}
HEADINGS |= {"cost": "cost", "calibration_error": "calibration error"}
table = ranked[list(HEADINGS)].rename(index=name_of, columns=HEADINGS).rename_axis("method")
chapter.table("verify", table)


SPENT = {"right": "memory_correct", "looks": "reobservations", "seconds": "seconds", "cost": "cost"}
tuned_here = ranked.index[ranked.index.isin([*rivals.VERIFY])]
roles = {
    "our": ["adaptive"],
    "vote": ["verify"],
    "rival": ranked.index[ranked.index.isin([*known])].drop("adaptive", errors="ignore"),
    "simple": tuned_here.drop("fitted", errors="ignore"),
    "once": ranked.index[ranked.index.isin([*rivals.TUNED_ONCE])],
}
for role, candidates in roles.items():
    if len(candidates) and (name := candidates[0]) in ranked.index:
        row = ranked.loc[name]
        numbers = {f"{role}_{short}": row[column] for short, column in SPENT.items()}
        chapter.quote(**numbers, **{role: name_of(name), f"{role}_error": row.calibration_error})
        if role != "our" and "saving" in row:
            margin = (row.saving_high - row.saving_low) / 2
            chapter.quote(**{f"{role}_verdict": verdict(row.saving, margin)})
            if role == "rival":
                chapter.claim(row.saving_low < 0 < row.saving_high, tied_right=row.memory_correct)
            if role == "once":
                chapter.claim(row.saving_low > 0, once_extra=row.saving)

# %% [markdown]
# ```{glue:figure} searches
# :name: fig-rooms-searches
# :alt: Each method's share of right answers and its mean cost, with intervals.
#
# No method is far above the dotted line, which is what always answering "nowhere" gets. Hollow marks
# are baselines with Part I's settings. The intervals include the differences between layouts,
# which all methods share, so the text compares methods search by search.
# ```
#
# The table has the means behind the figure. Looks and seconds count from the first look. The
# *calibration error* is the average gap between the probability that a method gives its answer
# and how often that answer is right.
#
# ```{glue} verify
# ```
#
# The cheapest baseline ({glue:text}`rival`) {glue:text}`rival_verdict`. It takes
# {glue:text}`rival_looks:.1f` looks and {glue:text}`rival_seconds:.0f` seconds, and ours takes
# {glue:text}`our_looks:.1f` and {glue:text}`our_seconds:.0f`. With
# Part I's settings, even the cheapest baseline costs {glue:text}`once_extra:.0f` more, though that
# flatters ours, whose defaults were chosen with the tuning layouts in view. The published
# verifier is right in {glue:text}`vote_right:.0%` of searches, after {glue:text}`vote_looks:.0f` looks.
#
# Tuning left the quick vote, the spaced vote and the sequential test with no second look at all. They take
# one look at each surface and ignore weak reports, and their costs cannot be told apart from ours either.
# So with this detector, a well-chosen threshold on the score does about as much as looking again.
#
# ### At other prices
#
# Our prices are a choice. Here are the same searches, paid for at other prices.

# %% tags=["hide-input", "remove-output"]
PRICES = {"error_price": [20, 50, 100, 200, 500, 2000], "second_price": [0.02, 0.05, 0.2, 0.5, 2]}
priced = scores.at_prices(runs, **PRICES)
chapter.download("prices", priced)
figure, axes = panels(["Price of a wrong answer", "Price of a second"], height=3.6, share=False)
drawn = [*ranked.index[:4], "adaptive", "always_vote", "verify"]
for ax, price in zip(axes, PRICES, strict=True):
    for name, rows in priced[(priced.price == price) & priced.policy.isin(drawn)].groupby("policy"):
        ax.plot(rows.value, rows["rank"], **style_of(name))
    ax.axvline(getattr(Budget(), price), color=GREY, linewidth=0.8, linestyle=":")
    ax.set(xscale="log", xlabel="looks", ylim=(len(ranked) + 0.5, 0.5))
    ax.set_yticks(np.arange(1, len(ranked) + 1, 2))
axes[0].set_ylabel("rank by cost")
legend(figure)
chapter.figure("prices", figure)


ends = {"lax": ("error_price", 20), "strict": ("error_price", 2000)}
ends |= {"patient": ("second_price", 0.02), "hurried": ("second_price", 2)}
for end, (price, value) in ends.items():
    ranks = priced[(priced.price == price) & (priced.value == value)].set_index("policy")["rank"]
    if "adaptive" in ranks:
        chapter.quote(**{f"{end}_rank": ranks["adaptive"], f"{end}_best": name_of(ranks.idxmin())})
chapter.quote(methods=len(ranked))

# %% [markdown]
# ```{glue:figure} prices
# :name: fig-rooms-prices
# :alt: The rank of each leading method as the price of an error, or of a second, changes.
#
# The order of the leading methods depends on the prices. The dotted lines are the stated prices. No method was tuned or run again for the others.
# ```
#
# Of {glue:text}`methods` methods, ours ranks {glue:text}`lax_rank` when a wrong answer costs 20 looks,
# and {glue:text}`strict_rank` when it costs 2,000. It ranks {glue:text}`patient_rank` when a second
# costs 0.02, and {glue:text}`hurried_rank` when it costs 2.
#
# ## What is where?
#
# On *patrol*, the robot makes ten rounds, half an hour apart. At each surface it takes two looks
# from each of two random spots. Between rounds, each surface has one chance in five that something
# is taken away or put back. After every round we go through each kind of object and each surface
# where it truly is, or has ever been reported, and ask: is one there now? A probability over 50%
# counts as yes. All methods get the same frames, so none spends more looks or time than another.

# %% tags=["hide-input", "remove-output"]
memories = {"memory": Memory} | rivals.memories(source, tuned)
patrols = chapter.seeds[: 1 + (seeds - 1) // 25]
answers = chapter.sweep(partial(patrol.trial, source, part, memories), patrols)
marks = scores.of_patrols(answers, ours="memory").set_index("method")
marks = marks.sort_values("accuracy", ascending=False, kind="stable")
chapter.download("patrol", marks)

table = pd.DataFrame(
    {
        "right": [
            f"{r.accuracy:.3f} [{r.accuracy_low:.3f}, {r.accuracy_high:.3f}]"
            for r in marks.itertuples()
        ],
        "real things found": marks.found,
        "calibration error": marks.calibration_error,
    }
)
chapter.table("rounds", table.rename(name_of))


others = marks.drop("memory")
for role, row in {
    "patrol_rival": others.iloc[0],
    "patrol_simple": others.drop("fitted").iloc[0],
}.items():
    chapter.quote(**{role: row.accuracy, f"{role}_name": name_of(row.name)})
window = marks.loc["recent_window"]
chapter.quote(window=window.accuracy, window_error=window.calibration_error)
chapter.claim(window.lead_high < 0, ahead_window=window.accuracy, window_gap=-100 * window.lead)
chapter.claim(others.index[0] == "fitted", labelled=others.accuracy.iloc[0])
chapter.quote(patrol_found=marks.found["memory"], patrols=len(patrols))
chapter.quote(patrol=marks.accuracy["memory"], patrol_error=marks.calibration_error["memory"])


def without(part):
    return Memory(Bayes(Settings(**{part: False})))


lacking = {x: partial(without, x) for x in ("viewpoints", "bursts", "ghosts", "scores", "learning")}
ablated = chapter.sweep(partial(patrol.trial, source, part, lacking), patrols)
ablated = pd.concat([answers[answers.method == "memory"], ablated])
parts = scores.of_patrols(ablated, ours="memory").set_index("method")
chapter.download("patrol_parts", parts)
for name, row in parts.drop("memory").iterrows():
    chapter.quote(**{f"no_{name}": row.accuracy, f"no_{name}_error": row.calibration_error})

# %% [markdown]
# ```{glue} rounds
# ```
#
# Ours comes last. It is {glue:text}`window_gap:.1f` points behind the window, which is more than chance explains. The
# model that was fitted with labels is the best, at {glue:text}`labelled:.1%`. It has learned which
# kinds of object this detector tends to miss, and which it invents.
#
# We also [switched parts of the memory off](../book/results/rooms/patrol_parts.csv). If it never
# doubts that a thing is real, it falls to {glue:text}`no_ghosts:.1%`, and with no scores to
# {glue:text}`no_scores:.1%`. But it loses nothing clear if it ignores the viewpoint
# ({glue:text}`no_viewpoints:.1%`), takes every look to be independent ({glue:text}`no_bursts:.1%`), or
# learns nothing of the detector ({glue:text}`no_learning:.1%`). So the detector's errors do repeat, but
# on this patrol, allowing for that does not win more answers.
#
# ## Try it
#
# Walk the camera round the table. Watch the false bowl repeat while the robot stands still, and
# vanish from the other side. The bars are the memory's beliefs after all the looks so far.

# %% tags=["hide-input"]
WATCHED = [*walk.STAGED.labels, "bowl"]


def draw_walk(look):
    memory = Memory()
    for frame in frames[:look]:
        memory.observe(frame)
    beliefs = [memory.presence(label, "dining table") for label in WATCHED]
    figure, (picture, plan, bars) = panels(["", "Looks so far", "Belief"], 2.0, share=False)
    grid = figure.add_gridspec(2, 2, width_ratios=[2.6, 1])
    for ax, cell in zip((picture, plan, bars), (grid[:, 0], grid[0, 1], grid[1, 1]), strict=True):
        ax.set_subplotspec(cell)
    show_look(picture, look - 1)
    walk.show_from_above(plan, frames[:look])
    bars.barh(WATCHED, beliefs, color=[BLUE] * len(walk.STAGED.labels) + [RED])
    bars.set(xlim=(0, 1), xticks=[0, 0.5, 1])
    listed = ", ".join(f"{x} {belief:.0%}" for x, belief in zip(WATCHED, beliefs, strict=True))
    return figure, f"Belief after look {look}: {listed}. All but the bowl are really there."


scrubber(draw_walk, {"look": range(1, len(frames) + 1)}, "A render with boxes, and beliefs")

# %% [markdown]
# ## Where it fails
#
# **Our memory cannot tell a hard object from a persistent ghost.** Here a real thing is often
# reported in fewer than half of the looks, which in [other real detections](ghosts.ipynb) usually marks a
# false one. One set of defaults serves both, so on patrol it believes in only
# {glue:text}`patrol_found:.0%` of the things that are really there. It is also too sure of itself: its
# calibration error is {glue:text}`our_error:.2f` on searches and {glue:text}`patrol_error:.2f` on patrol.
# Do not take its probabilities at face value with a detector this weak.
#
# **The search is hard for every method.** One wrong "here" ends it, and an object that has moved must
# be recognised among five other surfaces. Ours finds {glue:text}`our_moved:.0%` of those. A robot that
# said "nowhere" without looking would be right half of the time, at a cost of 100, which is
# within the interval of every leading method. So this test separates tuned from untuned methods, and
# says little about the order of the best. The baselines were tuned on 600 searches of 18 layouts, and
# that is noisy too.
#
# These are renders, without shadows, and at a lower resolution than DETR was trained on. They show
# how a detector's errors repeat, and not how good DETR is on photographs. The robot knows its pose
# exactly. Answers are about kinds of object, so a jug that is called a cup counts as a true sighting
# on a surface that has a cup. The held-out layouts are new arrangements of the same scans, in the
# same house, which favours the baseline that learns each kind of object from labels.
#
# Nothing changes while the robot waits, so a pause is worthless here by construction. The bank has
# three looks from a spot, and a fourth repeats the first, which slightly overstates how little is
# gained by standing still. The published rule counts a miss only when it sees the furniture, so
# the methods that keep that rule are told that they have.
#
# The [manual](../book/manual/rooms.md) shows how to run a search live, and how to record a bank
# with a detector of your own. To rerun this chapter:
#
# ```bash
# papermill notebooks/rooms.ipynb out.ipynb -p seeds 300 -p first_seed 5000 -p out_dir mine
# ```
