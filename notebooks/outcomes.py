# %% [markdown]
# # Did the task succeed?
#
# A robot reports that it has put an object in one corner of the table. We have a photo, a depth camera
# and a second photo, and each can be wrong in its own way. When should we believe the report?
#
# Ask for two kinds of evidence, and let a sensor say that it cannot tell. On rendered scenes our check
# passes {glue:text}`our_false` of {glue:text}`failures` failed tasks, and gives the right verdict in
# {glue:text}`ours:.0%`. The strongest baseline, {glue:text}`rival`, passes {glue:text}`rival_false` and
# is right in {glue:text}`rival_right:.0%`: it says "not done" where ours says "cannot tell". It also
# needs no depth camera.

# %% tags=["parameters", "hide-cell"]
seeds = 12  # scenes of each of the ten classes
first_seed = 70_000  # no scene from here on was used to develop the check
jobs = -1
out_dir = None

# %% tags=["hide-cell"]
from textwrap import fill

import numpy as np
import pandas as pd

from rsm.experiments import audits
from rsm.outcome import Read, fuse_reads
from rsm.outcome.photos import load_photo
from rsm.paper import Chapter, legend, paired, panels, scrubber, summarize
from rsm.paper.style import BLUE, GREY, ORANGE
from rsm.world.staging import CLASSES, benchmark_scene

chapter = Chapter("outcomes", globals())
NAMES = {
    "rgb_alone": "the photo alone",
    "published_depth": "the published rule with depth",
    "published_second": "the published rule with a second photo",
    "published_doubting": "the published rule with a second photo and our flat-top test",
    "published_both": "the published rule with depth and a second photo",
    "ours_no_second": "ours with depth only",
    "ours_flat_top": "ours, flat tops allowed",
    "ours": "ours",
}
SCENES = {
    "clean": "in place",
    "cluttered": "among clutter",
    "occluded": "partly hidden",
    "noisy_depth": "noisy depth",
    "transparent": "made of glass",
    "depth_dropout": "no depth on it",
    "wrong_place": "in the wrong place",
    "empty": "nothing there",
    "flat_decoy": "a print",
    "print_on_box": "a print on a box",
}
ERRORS = {
    "false_pass": ("passed a failure", ORANGE),
    "false_fail": ("rejected a success", BLUE),
    "abstained": ("abstained", GREY),
}

runs = chapter.sweep(audits.benchmark_trial)
summary = summarize(runs, ["method"], ["right"], ERRORS)
chapter.save(runs, summary)

# %% [markdown]
# ## One scene
#
# The object should be in the yellow quarter. Each sensor gives a *read*: done, not done, or cannot
# tell. A rule turns the reads into a *verdict*: `PASS` or `FAIL` when they agree, `CONTESTED` when they
# disagree, and `ABSTAIN` when there is too little evidence.

# %% tags=["hide-input"]
SHOWN = {
    SCENES[k]: k for k in ("clean", "transparent", "wrong_place", "flat_decoy", "print_on_box")
}
SENSORS = {"rgb": "photo", "depth": "depth", "second_view": "second photo"}
SAYS = {True: "done", False: "not done", None: "cannot tell"}


def draw_scene(name):
    stage = benchmark_scene(first_seed, kind := SHOWN[name])
    report, depth = audits.audit(stage), stage.depth()
    titles = [f"{SENSORS[read.surface]}:\n{SAYS[read.in_region]}" for read in report.reads]
    figure, axes = panels(titles, height=2.2, columns=3, share=False)
    first = np.array(report.draw(load_photo(stage.photo(0))))[: len(depth)]
    for ax, picture in zip(
        axes, (first, np.ma.masked_equal(depth, 0), stage.photo(1)), strict=True
    ):
        ax.imshow(picture)
        ax.set_axis_off()
    said = runs[(runs.seed == first_seed) & (runs["class"] == kind)].set_index("method").verdict
    return figure, (
        f"In truth the task is {SAYS[CLASSES[kind]]}. The published rule, with depth, says "
        f"{said['published_depth']}. Ours says {said['ours']}."
    )


alt = "A scene's photo, its depth with holes in white, and its second photo"
scrubber(draw_scene, {"The object": list(SHOWN)}, alt, ["made of glass"], menu=True)

# %% [markdown]
# ## From reads to a verdict
#
# The *published rule* {cite:p}`spatialkernel` passes a task only if every sensor that it is given
# says done. A sensor that cannot tell counts as saying "not done", and the photo alone may pass a
# task. Our rule is a *contract*, which names the evidence that a pass needs: the photo, and either
# depth or [a second photo](two_view.ipynb). A sensor that cannot tell has no say. Here are the
# reads for a glass, when the second photo shows that it has height:

# %%
photo = Read("rgb", centroid=(0.3, 0.3), in_region=True)
depth = Read("depth", centroid=None, in_region=None)  # it cannot tell
aside = Read("second_view", centroid=(0.3, 0.3), in_region=True)

print("published:       ", fuse_reads([photo, depth], "published").verdict)
print("ours:            ", fuse_reads([photo, depth]).verdict)
print("ours, two photos:", fuse_reads([photo, depth, aside]).verdict)

# %% [markdown]
# {source}`The contract <rsm.outcome.fuse_reads>` also abstains, whatever depth says, if the second
# photo finds the object gone or finds a *flat top*: a raised surface with no sides, which could be a
# print on a box.
#
# Both rules attach the published confidence, which is a score and not a probability. $A$ is the
# majority's share of the reads, and $\Omega$ the mean distance between the places where they put the
# object, as a fraction of the picture:
#
# $$
# \text{confidence} = A\,e^{-\Omega / 0.18}.
# $$ (omega)
#
# ## Ten kinds of scene
#
# We rendered {glue:text}`scenes` {term}`held out` scenes, in the ten classes of the published
# benchmark. `ABSTAIN` counts as wrong, and `CONTESTED` as "not done". The published rule is given our
# reads, since its own reading of depth fails on a tilted table. We also give it a second photo, which
# the original did not, with and without our test for a flat top.

# %% tags=["hide-input", "remove-output"]
methods = summary.set_index("method").loc[list(NAMES)]
figure, (ax,) = panels(height=4)
labels, start = [fill(name, 32) for name in NAMES.values()], 0
for error, (label, color) in ERRORS.items():
    ax.barh(labels, methods[error], left=start, color=color, label=label)
    start += methods[error]
spread = methods.right_high - methods.right, methods.right - methods.right_low
ax.errorbar(start, labels, xerr=spread, fmt="none", color="black", linewidth=0.8)
ax.set(xlabel="share of scenes that are wrong", ylim=(len(methods) - 0.4, -0.6))
legend(figure)
chapter.figure("mistakes", figure)

rival = methods.right[~methods.index.str.startswith("ours")].idxmax()
false = runs.groupby("method").false_pass.sum()
lag = paired(runs, "right", rival, "ours", "method")
chapter.claim(
    lag.mean > 0 and seeds > 1, lag=100 * lag.mean, lag_margin=100 * (lag.high - lag.mean)
)
right = runs.pivot_table("right", "class", "method")
real = runs[runs["class"].map(CLASSES)].groupby("method").right.mean()
chapter.quote(
    scenes=seeds * len(CLASSES),
    failures=seeds * sum(not done for done in CLASSES.values()),
    ours=methods.right["ours"],
    our_false=false["ours"],
    rival=NAMES[rival],
    rival_right=methods.right[rival],
    rival_false=false[rival],
    rgb=methods.right["rgb_alone"],
    real=real["ours"],
    real_allowed=real["ours_flat_top"],
    fused=methods.right["published_depth"],
    rival_rejected=methods.false_fail[rival],
    our_rejected=methods.false_fail["ours"],
    our_abstained=methods.abstained["ours"],
)

# %% [markdown]
# ```{glue:figure} mistakes
# :name: fig-outcomes
# :alt: Stacked bars of false passes, false rejections and abstentions for eight methods.
#
# Given depth, the published rule rejects a success whenever the object returns none. Our contract
# abstains there instead, and a second photo turns most of those into passes. Distrusting flat tops
# removes the last false passes, and adds abstentions. Every method also has the first photo. Lines
# are 95% {term}`intervals <interval>` on the whole bar.
# ```
#
# As in the original, depth does harm under the published rule. The photo alone is right in
# {glue:text}`rgb:.0%` of scenes, and with depth in {glue:text}`fused:.0%`; the original reports 80%
# and 70%. That follows from the mix of classes: depth wins the print, and loses the two in which the
# object returns no depth.
#
# Ours trails the strongest baseline by {glue:text}`lag:.1f` ± {glue:text}`lag_margin:.1f` percentage
# points, because it abstains on every print on a box. The baseline calls those not done, but says the
# same of real things that show no sides: it rejects a success in {glue:text}`rival_rejected:.0%` of
# scenes, and ours in {glue:text}`our_rejected:.0%`. So the accuracy comes from the second photo, and the
# safety from the test for a flat top. The contract only reports a doubt as a doubt, in
# {glue:text}`our_abstained:.0%` of scenes, so that the robot can look again. By class, the shares of
# right verdicts are:

# %% tags=["hide-input"]
HEADINGS = {
    "rgb_alone": "Photo alone",
    "published_depth": "Published, depth",
    "published_doubting": "Strongest baseline",
    "ours": "Ours",
}
classes = right.loc[list(SCENES), list(HEADINGS)].rename(columns=HEADINGS)
classes.insert(0, "Task done?", ["yes" if CLASSES[kind] else "no" for kind in SCENES])
chapter.table("classes", classes.rename(index=SCENES).rename_axis("The object"))
predicted = pd.read_csv(chapter.inputs / "predictions.csv", index_col="class")
chapter.download("predicted", right.join(predicted.add_suffix("_predicted")))

# %% [markdown]
# Ours falls short of [our predictions](../book/results/outcomes/predicted.csv) in the two classes with
# no depth.
#
# ## Real depth
#
# Two scenes of ClearGrasp {cite:p}`sajjan2020` show transparent objects and their opaque twins to a
# real depth camera, with no second photo. We ask whether each object is central in a region twice its
# size. It always is, so this can show a lost success but never a false pass.

# %% tags=["hide-input"]
FILES = pd.read_csv(chapter.inputs / "files.csv")
objects = chapter.record(
    "real",
    lambda: {"objects": pd.DataFrame(audits.real_objects(FILES))},
    [FILES, audits.CLEARGRASP_INTRINSICS],
    "the verdicts on the ClearGrasp objects, whose frames we do not redistribute",
    always=True,
)["objects"]
chapter.download("real_objects", objects)
opaque, clear = (objects[objects.material == m] for m in ("opaque", "transparent"))
chapter.quote(
    twins=len(opaque),
    opaque_passed=(opaque.ours == "PASS").sum(),
    clear_passed=(clear.ours == "PASS").sum(),
    clear_abstained=(clear.ours == "ABSTAIN").sum(),
)

# %% [markdown]
# Of {glue:text}`twins` opaque objects, {glue:text}`opaque_passed` pass; the others' neighbours reach
# into their regions. Of their transparent twins, ours passes {glue:text}`clear_passed` and abstains on
# {glue:text}`clear_abstained`, which the published rule calls not done.
#
# ## How far from the target?
#
# Given a green target, and two dots 10 cm apart for scale, the check also measures how far the
# object's base stands from the target.

# %% tags=["hide-input"]
placed = chapter.sweep(audits.placement_trial)
chapter.download("placement", placed)
chapter.quote(placed=len(placed), typical=placed.error.median(), worst=placed.error.max())

# %% [markdown]
# On {glue:text}`placed` rendered pairs, tilted by 10° to 40°, the median error is
# {glue:text}`typical:.2f` cm and the worst {glue:text}`worst:.2f` cm. It fits a can, a mug, a box or a
# ball, which are the four shapes that we render, so expect larger errors on others.
#
# ## Where it fails
#
# Real things pay for the doubt about flat tops, glasses above all: {glue:text}`real:.0%` of the tasks
# that were really done pass, against {glue:text}`real_allowed:.0%` when flat tops are allowed. The
# object is found by its colour, so on a busy table give [a region or a mask](../book/manual/photos.md).
#
# ```bash
# papermill notebooks/outcomes.ipynb out.ipynb -p seeds 5 -p first_seed 1000 -p out_dir mine
# ```
