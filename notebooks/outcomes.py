# %% [markdown]
# # Did the task succeed?
#
# A robot reports that it has put an object in one corner of the table. We have a photo, a depth camera
# and a second photo, and each can be wrong in its own way. When should we believe the report?
#
# We ask for two kinds of evidence, and let a sensor say that it cannot tell. On rendered scenes our
# check passes {glue:text}`our_false` of {glue:text}`failures` failed tasks. The published rule, even
# with a second photo, passes {glue:text}`trusting_false`: each is a picture of the object lying on a
# box, which we refuse by a test for a flat top. The strongest baseline borrows that test. It is
# {glue:text}`rival`, and passes {glue:text}`rival_false` too. It gives the right verdict in
# {glue:text}`rival_right:.0%` of scenes and ours in {glue:text}`ours:.0%`, since ours says "cannot
# tell" where it says "not done". It also needs no depth camera.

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
from rsm.outcome.overlay import draw_task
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
# The task is to put the object in the yellow quarter of the photo. Each sensor gives a *read* of
# its own: done, not done, or cannot tell. In our renders a glass returns no depth. A *print*, which
# is a flat picture of the object, fools the photo, and a print on a box fools the depth camera too.
#
# A rule turns the reads into a *verdict*. That is `PASS` or `FAIL` when they agree, `CONTESTED`
# when they disagree, and `ABSTAIN` when there is too little evidence.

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
    first = np.array(draw_task(load_photo(stage.photo(0)), report))[: len(depth)]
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
# The second photo can also block a pass. It may find the object gone, or find a *flat top*: a
# raised surface with no visible sides, which could be a print on a box. Then
# {source}`the contract <rsm.outcome.fuse_reads>` abstains, whatever depth says.
#
# Both rules attach the published confidence to a verdict. It grows with the agreement $A$, which is
# the majority's share of the reads. It falls with $\Omega$, the mean distance between the places
# where the reads put the object, as a fraction of the picture:
#
# $$
# \text{confidence} = A\,e^{-\Omega / 0.18}.
# $$ (omega)
#
# That is a score and not a probability. From one sensor it is at most 0.5.
#
# ## Ten kinds of scene
#
# We rendered {glue:text}`scenes` scenes, in the ten classes of the published benchmark. They are
# {term}`held out`, but we wrote the renderer and developed the check on it. Each photo and depth
# frame is a noisy view of one 3D scene, and every read is computed from those pictures. `ABSTAIN`
# always counts as wrong, and `CONTESTED` counts as "not done".
#
# The published rule is given our reads, since its own reading of depth fails on a tilted table. The
# original never gave it a second photo. Here it gets one, both with our test for a flat top and without
# it. Without it, any raised surface counts as the object.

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
false, lead = (
    runs.groupby("method").false_pass.sum(),
    paired(runs, "right", "ours", rival, "method"),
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
    boxed=runs.query("method == 'ours' and `class` == 'print_on_box'").false_pass.mean(),
    real=real["ours"],
    real_allowed=real["ours_flat_top"],
    lead=100 * lead.mean,
    lead_margin=100 * (lead.high - lead.mean) if seeds > 1 else np.nan,
)
chapter.quote(
    fused=methods.right["published_depth"],
    trusting_false=false["published_second"],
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
# and 70%. That match follows from the mix of classes: depth wins one, the print, and loses the two
# in which the object returns no depth.
#
# Our share of right verdicts, minus the strongest baseline's, is {glue:text}`lead:+.1f` ±
# {glue:text}`lead_margin:.1f` percentage points. Ours is behind because it abstains on every print on a box,
# which that baseline rightly calls not done. But the baseline says the same of real things that show
# no sides: it rejects a success in {glue:text}`rival_rejected:.0%` of scenes, and ours in
# {glue:text}`our_rejected:.0%`. So the accuracy comes from the second photo, and the safety from the
# test for a flat top. The contract adds only this: a doubt is reported as a doubt, in
# {glue:text}`our_abstained:.0%` of scenes, so that the robot can look again.
#
# The table gives the share of right verdicts in each class. Ours scores zero on a print on a box
# because it abstains, and the first two methods because they pass it.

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
# We wrote down [predictions](../book/results/outcomes/predicted.csv) before the benchmark first
# ran. Ours falls furthest short of them on the two classes with no depth. The test for a flat top,
# and both baselines with a second photo and no depth, were added after that first run.
#
# ## Real depth
#
# Two scenes from the ClearGrasp data set {cite:p}`sajjan2020` were shot with a real depth camera.
# They show transparent objects and their opaque twins on tilted tables, and have no second photo.
# We ask whether each object is central in a region twice its size. It always is, so this test can
# show a lost success but never a false pass.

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
    least_raised=opaque.raised.min(),
    opaque_passed=(opaque.ours == "PASS").sum(),
    clear_passed=(clear.ours == "PASS").sum(),
    clear_abstained=(clear.ours == "ABSTAIN").sum(),
    clear_contested=(clear.published == "CONTESTED").sum(),
)

# %% [markdown]
# Depth finds all {glue:text}`twins` opaque objects, with at least {glue:text}`least_raised:.0%` of
# each one's measured pixels above the table. Only {glue:text}`opaque_passed` pass, because the
# others' neighbours reach into their regions. Of the transparent twins, ours passes
# {glue:text}`clear_passed`, abstains on {glue:text}`clear_abstained` and rejects none. The
# published rule passes the same objects, and says "not done" of all the rest. These frames are not
# held out: they led us to change how the check treats an object in front of a wall.
#
# ## How far from the target?
#
# If the table carries a green target, and two dots 10 cm apart for scale, the check also measures
# how far the object's base stands from the target.

# %% tags=["hide-input"]
placed = chapter.sweep(audits.placement_trial)
chapter.download("placement", placed)
chapter.quote(placed=len(placed), typical=placed.error.median(), worst=placed.error.max())

# %% [markdown]
# On {glue:text}`placed` rendered pairs, tilted by 10° to 40°, the median error of that measurement
# is {glue:text}`typical:.2f` cm and the worst is {glue:text}`worst:.2f` cm. The check finds the
# base by fitting a can, a mug, a box or a ball. Those are the four shapes that we render, so expect
# larger errors on other shapes and on real photos.
#
# ## Where it fails
#
# The check does not recognise a print on a box, and only declines to judge it. Such a print passes
# in {glue:text}`boxed:.0%` of these scenes, but may pass where the box's own sides show clearly,
# since geometry cannot say what stands there. Real things pay for this doubt, glasses above all:
# {glue:text}`real:.0%` of the tasks that were really done pass, against
# {glue:text}`real_allowed:.0%` when flat tops are allowed.
#
# The object is found by its colour, which needs a fairly plain table. On a busy one, give a region or a
# mask, as [the manual](../book/manual/photos.md) explains.
#
# ```bash
# papermill notebooks/outcomes.ipynb out.ipynb -p seeds 5 -p first_seed 1000 -p out_dir mine
# ```
