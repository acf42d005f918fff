# %% [markdown]
# # Does it work from pixels?
#
# Yes, if the detector was made for such pictures. A **detector** turns a picture into labelled
# boxes. Our small network finds {glue:text}`our_recall:.0%` of the things in our drawn houses, and
# a plain colour detector {glue:text}`color_recall:.0%`. A network that was trained on photographs
# finds {glue:text}`detr_recall:.0%`.
#
# A miss mostly repeats from the same spot, and the memory needs no change to work from such boxes.

# %% tags=["parameters", "hide-cell"]
seeds = 8  # explorations through each detector; the single views scale with it
first_seed = 0
detectors = ["color", "neural"]  # or the path of an ONNX model
policies = ["trust_observation", "verify", "always_vote", "sequential", "sidestepping", "adaptive"]
scenarios = ["moved", "disappeared", "noisy", "multi_change"]
jobs = -1  # processes; -1 is one for each core
out_dir = None  # a folder for the tables and figures

# %% tags=["hide-cell"]
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.patches import Rectangle
from matplotlib.ticker import PercentFormatter

from rsm.experiments import seeing
from rsm.experiments.comparison import quote_contest, readable, standings
from rsm.experiments.trials import summarize_trials
from rsm.models import REVISIONS
from rsm.paper import Chapter, legend, panels, scrubber, summarize
from rsm.paper.parameters import choice, policy_list, several, text
from rsm.paper.style import BLACK, GREEN, RED
from rsm.perception.camera import Box, Camera
from rsm.perception.pretrained import DETR, Pretrained
from rsm.world import PUBLISHED_HOUSE, SCENARIOS, Pose
from rsm.world.render import sample_views

chapter = Chapter(
    "perception",
    globals(),
    detectors=several(text),
    policies=policy_list,
    scenarios=several(choice(SCENARIOS)),
)
for name in detectors:
    seeing.detector(name)  # a bad model file stops the run here
NAMES = {"color": "Colour detector", "neural": "Our network"}
NAMES = {name: NAMES.get(name, name) for name in detectors} | {"DETR": "DETR"}
# COCO's names for the things in our houses. It has no key, counter, shelf, desk or coffee table.
COCO = {"cup": "mug", "cell phone": "phone", "sports ball": "ball", "dining table": "table"}
COCO |= {"couch": "sofa", "refrigerator": "fridge"}
COCO |= {name: name for name in ("apple", "bottle", "book", "bowl", "tv", "bed")}


def houses(each):
    """The seeds of `each` new houses for every seed of this run."""
    return range(each * first_seed, each * (first_seed + seeds))


# %% [markdown]
# ## One view
#
# The light changes by the hour, clutter lies about, and from a quarter of directions something partly
# covers an object. Green boxes are right, red ones wrong, and dotted ones missed.

# %% tags=["hide-input"]
DETR_VIEWS = [next(sample_views(house, 1)) for house in range(30)]


def detr_run():
    from skimage.data import coffee

    detr = Pretrained(DETR, min_score=0.5, resize=False)
    pictures = [*enumerate(view.image for view in DETR_VIEWS), (-1, coffee())]
    rows = [(i, b.label, *b.bounds, b.score) for i, picture in pictures for b in detr(picture)]
    columns = ["house", "label", "left", "top", "right", "bottom", "score"]
    return {"boxes": pd.DataFrame(rows, columns=columns).round(2)}


drawn = [[box.label for box in view.truth.values()] for view in DETR_VIEWS]
about = "the boxes that DETR found in 30 renders and one photograph"
detr_rows = chapter.record("detr", detr_run, [REVISIONS[DETR], drawn], about)["boxes"]


def detr_boxes(house):
    rows = detr_rows.query("house == @house").itertuples()
    return [Box(COCO.get(r.label, r.label), r[3:7], r.score) for r in rows]


def draw_view(label, house):
    name, (image, truth) = {v: k for k, v in NAMES.items()}[label], DETR_VIEWS[house - 1]
    if name == "DETR":
        boxes, truth = detr_boxes(house - 1), seeing.by_kind(truth)
    else:
        boxes = seeing.detector(name)(image)
    missed, false = seeing.match(boxes, truth)
    figure, (ax,) = panels(height=4.2)
    ax.imshow(image)
    missed = list(missed.values())
    for box in [*boxes, *missed]:
        x, y, right, bottom = box.bounds
        color, line = (BLACK, ":") if box in missed else (RED if box in false else GREEN, "-")
        ax.add_patch(Rectangle((x, y), right - x, bottom - y, fill=False, ec=color, ls=line, lw=2))
        if box in false:
            ax.text(x, y, box.label, size=9, color="white", backgroundcolor=RED, clip_on=True)
    ys, xs = np.nonzero(image.max(axis=2) > 90)  # the part that is in view
    ax.set(xlim=(xs.min() - 20, xs.max() + 20), ylim=(ys.max() + 20, ys.min() - 20))
    ax.set_axis_off()
    found = len(truth) - len(missed)
    return figure, f"{label}: {found} of {len(truth)} found. False boxes: {len(false)}."


axes = {"Detector": list(NAMES.values()), "House": range(1, 4)}
scrubber(draw_view, axes, "A render with a detector's boxes", [NAMES[detectors[-1]], 2], menu=True)

# %% [markdown]
# - The **colour detector** names each patch of one colour by its outline, with rules written for these
#   drawings.
# - **Our network** has seven convolutions, and was [trained](../book/manual/seeing.md) on renders of
#   4,000 other houses.
# - **DETR** {cite:p}`carion2020` was trained on photographs. It stands in for the MobileNet-SSD of
#   the published system {cite:p}`spatialmemory`, whose weights we could not obtain.
#
# ## From boxes to the memory
#
# A {source}`camera <rsm.perception.camera.Camera>` renders a view, runs a detector, and puts each
# box on the furniture under it. That makes a *frame*, the record of one {term}`look`.

# %%
camera = Camera(seeing.detector(detectors[-1]))
frame = camera.see(PUBLISHED_HOUSE, Pose(x=3, y=5, facing=1), time=0)
for seen in frame.detections:
    if not seen.furniture:
        print(f"{seen.label} on the {seen.place}, score {seen.score:.1f}")

# %% [markdown]
# ## How much each finds
#
# A box is right if it has the right label, and overlaps the true box by half of what the two cover.
# **Recall** is the share of things that get a right box, and **precision** the share of boxes that are
# right. DETR need not name the colour, and is scored only on the kinds of thing that it knows.

# %% tags=["hide-input"]
found = chapter.sweep(partial(seeing.accuracy_trial, detectors), houses(20))
known = [
    {i: box for i, box in seeing.by_kind(view.truth).items() if box.label in COCO.values()}
    for view in DETR_VIEWS
]
by_detr = pd.DataFrame(map(seeing.counts, map(detr_boxes, range(len(known))), known))
groups = pd.concat([found, by_detr.assign(detector="DETR")]).groupby("detector", sort=False)
totals = groups.sum()
totals["found"] = totals.drawn - totals.missed
accuracy = pd.DataFrame(
    {
        "Views": groups.size(),
        "Recall": totals.found / totals.drawn,
        "Recall, small objects": 1 - totals.objects_missed / totals.objects,
        "Precision": totals.found / (totals.found + totals.false),
    }
)
chapter.table("accuracy", accuracy.rename(NAMES).rename_axis("Detector"))
chapter.quote(
    our_recall=accuracy.Recall.get("neural", np.nan),
    color_recall=accuracy.Recall.get("color", np.nan),
    detr_recall=accuracy.Recall["DETR"],
    control=max(box.score for box in detr_boxes(-1) if box.label == "mug"),
)

# %% [markdown]
# DETR itself is in working order: it finds the cup in a photograph of one, with a score of
# {glue:text}`control:.2f`. The chapter on [3D rooms](rooms.ipynb) uses it on pictures that suit it.
#
# ## Do their misses repeat?
#
# Take an object that a detector has just missed, and look again.

# %% tags=["hide-input", "remove-output"]
looks = chapter.sweep(partial(seeing.miss_trial, detectors), houses(20))
misses = summarize(looks, ["detector", "look"], ["missed"])
chapter.download("misses", misses)
ORDER = [seeing.FIRST, *seeing.WAITS, seeing.ASIDE]
figure, (ax,) = panels(height=3)
for index, (name, rows) in enumerate(misses.groupby("detector", sort=False)):
    y = rows.look.map(ORDER.index) + 0.2 * (index - (len(detectors) - 1) / 2)
    error = rows.missed - rows.missed_low, rows.missed_high - rows.missed
    ax.errorbar(rows.missed, y, xerr=error, fmt="o", label=NAMES[name])
ax.set_yticks(range(len(ORDER)), [ORDER[0], *(f"after a miss, {how}" for how in ORDER[1:])])
ax.set(xlim=(0, 1.03), ylim=(len(ORDER) - 0.5, -0.5), xlabel="share of objects missed")
ax.xaxis.set_major_formatter(PercentFormatter(1))
legend(figure)
chapter.figure("misses_again", figure)
missed = looks.groupby("look").missed.mean().reindex(ORDER)
usual, second, hour, aside = missed
chapter.claim(usual < aside < min(second, hour), usual=usual, second=second, hour=hour, aside=aside)

# %% [markdown]
# ```{glue:figure} misses_again
# :name: fig-misses-again
# :alt: The miss rate of each detector on any look, and on three kinds of look after a miss.
#
# A miss mostly repeats from the same spot, even an hour later. The bars are 95% intervals.
# ```
#
# The detectors miss {glue:text}`usual:.0%` of small objects. One that was just missed is missed again in
# {glue:text}`second:.0%` of looks a second later, {glue:text}`hour:.0%` an hour later, and
# {glue:text}`aside:.0%` from another spot. We partly built these {term}`blind spots <blind spot>` in,
# since the renderer covers an object from some sides only.
#
# ## The published test, from pixels
#
# The agent explores, leaves, and is asked for the mug in [the four scenarios](main.ipynb), all through a
# detector. No {term}`policy` was tuned for it. The *cost* adds up looks, time and wrong answers at the
# book's usual {term}`prices <price>`, and is counted in looks.

# %% tags=["hide-input"]
runs = chapter.sweep(partial(seeing.pixel_trial, detectors, policies, scenarios))
chapter.save(runs, summarize_trials(runs, "detector"))
table = standings(runs)
chapter.table("policies", readable(table))
chapter.download("standings", table)
quote_contest(chapter, table)
chapter.quote(seeds=seeds)
one_look = 1 - runs.query("policy == 'trust_observation' and scenario != 'noisy'").wrong.mean()
chapter.claim(one_look >= 0.9, one_look=one_look)

# %% [markdown]
# Ours is right in {glue:text}`our_right:.0%` of runs over {glue:text}`seeds` {term}`seeds <seed>`. The
# strongest baseline, the {glue:text}`rival`, {glue:text}`rival_verdict`. Where no false sighting is
# planted, a single look is right in {glue:text}`one_look:.0%`, so this test is too easy to rank them.
#
# ## Where it fails
#
# Both of our detectors know only these drawings, and have not been tried on photographs. Neither
# names a pattern such as stripes, which is left to [the next chapter](language.ipynb).
#
# ```bash
# papermill notebooks/perception.ipynb out.ipynb -p detectors color -p seeds 4 -p out_dir mine
# ```
