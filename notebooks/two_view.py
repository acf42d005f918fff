# %% [markdown]
# # Is it real, or printed?
#
# A robot is asked to put a mug on the table, and a camera confirms it. But a good picture of a mug
# looks just the same, however often the camera looks from that spot. Can a second photo, taken 10 cm
# to the side, tell them apart?
#
# It can, because a thing that stands on a table shifts against it, and a print does not. In
# rendered pairs of photos, good and spoiled, our check takes {glue:text}`our_prints` of
# {glue:text}`prints` prints for real, and passes {glue:text}`our_solids:.0%` of real objects 8 cm
# tall. The strongest baseline, {glue:text}`rival`, passes {glue:text}`rival_prints` of the prints and
# {glue:text}`rival_solids:.0%` of the objects.

# %% tags=["parameters", "hide-cell"]
seeds = 12  # scenes; each is photographed in five forms, and spoiled in seven ways
first_seed = 70_000  # no scene from here on was used to develop the check
judge = "smolvlm"  # or "siglip", another image-text model, or "gemini/MODEL" with GEMINI_API_KEY
jobs = -1
out_dir = None

# %% tags=["hide-cell"]
import numpy as np
import pandas as pd
from IPython.display import HTML, Markdown, display
from skimage.data import stereo_motorcycle

from rsm.errors import Unavailable
from rsm.experiments import photos
from rsm.experiments.game import game
from rsm.models import REVISIONS
from rsm.outcome import check_pair
from rsm.outcome.photos import load_photo
from rsm.paper import Chapter, legend, panels, summarize
from rsm.paper.parameters import text
from rsm.paper.records import rounded
from rsm.paper.style import BLUE, GREEN, RED
from rsm.world.staging import SPOILINGS, spoil

chapter = Chapter("two_view", globals(), judge=text)
CASES, FILES = (pd.read_csv(chapter.inputs / f"{name}.csv") for name in ("cases", "files"))
JUDGE = "SmolVLM" if judge == "smolvlm" else judge
NAMES = {
    "judge": JUDGE,
    "published": "the published check",
    "parallax": "parallax alone",
    "ours": "ours",
}

# %% [markdown]
# ## Play it
#
# Each scene holds a real object or its picture, printed so that it looks right from the first camera.
# Guess from that photo, or blink to the other, which is lined up so that the table stays in place.

# %% tags=["hide-input"]
HTML(game(chapter.seeds[:6]))

# %% [markdown]
# ## What counts as evidence of height
#
# A camera of focal length $f$, at a distance $D$ above a table, slides sideways by $B$. The table shifts
# across the picture by $fB/D$, and a point at height $Z$ shifts by more. The difference is called
# *parallax*:
#
# $$
# \text{parallax} = \frac{f\,B\,Z}{D\,(D-Z)}.
# $$ (parallax)
#
# The *published check* {cite:p}`spatialkernel` takes the table's shift from two black dots on it, and
# passes a thing whose parallax is 15 to 90 pixels, in a photo 1,400 pixels wide. But a hand also turns
# the camera, and a tilted table shifts unevenly. So we fit the motion of the whole table, and follow
# small patches of the thing against that. A print that is nudged between the photos shifts too, so
# our check says `RAISED`, or real, only if three tests succeed:
#
# 1. **Patches shift against the table.** To help them match,
#    {source}`the sharper photo is blurred <rsm.outcome.evening.even>` like the other.
# 2. **They shift as height would shift them,** along the
#    {source}`epipolar line <rsm.outcome.judge.rising>` that the camera's motion fixes.
# 3. **They do not all shift alike.** A solid has {source}`sides <rsm.outcome.judge.relief>`, which
#    shift less than its top. A picture moves in one piece, even when it lies on a box.
#
# If the patches stay with the table, it says `FLAT`. Otherwise it *abstains* with `detect-fail` and a
# cause: `off-line` for the second test, and `flat-top` for the third.

# %%
solid, flat = (photos.scene(1001, form) for form in ("solid", "print"))
pairs = {
    "a real object": (solid.photo(0), solid.photo(1)),
    "its print": (flat.photo(0), flat.photo(1)),
    "pushed any way": (flat.photo(0), spoil(flat, "moved", 5)[1]),
    "pushed to mimic height": (flat.photo(0), spoil(flat, "slid", 5)[1]),
}
for name, (first, second) in pairs.items():
    report = check_pair(first, second)
    print(f"{name:24}{report.verdict:13}{report.cause or ''}")

# %% [markdown]
# ## Good photos and spoiled ones
#
# We rendered {glue:text}`seeds` {term}`held out` scenes of the published set-up: a hand-held camera
# 40 to 60 cm away, tilted by up to 35°, over two dots or over wood. Then we spoiled one photo of each
# pair in seven ways: shake, defocus, dim light, a change of exposure, and the thing moved, slid so as
# to mimic height, or removed.
#
# There are three {term}`baselines <baseline>`: the published check, *parallax alone*, which is our
# first test by itself, and SmolVLM-500M {cite:p}`marafioti2025`. That small model is shown close-ups
# from both good photos, and asked whether the thing is real or a print. A *solid* is a real object
# 8 cm tall, and a *book* a real box 3 cm thick. The last three columns should not pass.

# %% tags=["hide-input"]
ASKED = [REVISIONS[photos.SMOLVLM], photos.QUESTION, photos.MARGIN]
RECORDED_SEEDS = range(70_000, 70_012)


def ask(name, seeds):
    rows = [row | {"seed": seed} for seed in seeds for row in photos.rendered_replies(name, seed)]
    return pd.DataFrame(rows)


def as_verdicts(replies):
    return replies.assign(method="judge", verdict=replies.answer.map(photos.verdict_of))


def ask_about_public_photos():
    return pd.DataFrame(
        {"case": case.case} | photos.reply("smolvlm", pair, region)
        for case, pair, region in photos.public_pairs(CASES.query("truth != 'detect-fail'"), FILES)
    )


scenes = [photos.scene(seed, "solid").things for seed in RECORDED_SEEDS]
recorded = chapter.record(
    "smolvlm",
    lambda: {"rendered": ask("smolvlm", RECORDED_SEEDS), "public": ask_about_public_photos()},
    [ASKED, rounded(scenes, 2), photos.WIDTH, CASES, FILES],
    "what SmolVLM replied about the rendered scenes and the public photographs",
)
known = [seed for seed in chapter.seeds if seed in RECORDED_SEEDS and judge == "smolvlm"]
said = recorded["rendered"][recorded["rendered"].seed.isin(known)]
try:
    said = pd.concat([said, ask(judge, [seed for seed in chapter.seeds if seed not in known])])
except Unavailable as error:
    if judge != "smolvlm":
        raise
    display(Markdown(f"SmolVLM is left out where it has no recorded reply: {error}"))
said = as_verdicts(said).assign(spoiling="none", severity=0.0)

runs = pd.concat([chapter.sweep(photos.rendered_trial), said])
runs = runs.sort_values("seed", kind="stable", ignore_index=True)
runs["passed"], runs["abstained"] = runs.verdict == "RAISED", runs.verdict == "detect-fail"
by = ["method", "form", "spoiling", "severity"]
chapter.save(runs, summarize(runs, by, ["passed", "abstained"]))
good = runs[runs.spoiling == "none"]

# %% tags=["hide-input"]
COLUMNS = {
    "Solid": good.query("form == 'solid'"),
    "Solid, spoiled": runs.query("form == 'solid' and spoiling != 'none'"),
    "Book": good.query("form == 'book'"),
    "Print": good.query("form == 'print'"),
    "Print, spoiled": runs.query("form == 'print' and spoiling != 'none'"),
    "Print on a box": good.query("form == 'boxed'"),
}
counts = {
    name: rows.groupby("method").passed.agg(lambda passed: f"{passed.sum()} of {len(passed)}")
    for name, rows in COLUMNS.items()
}
passed = pd.DataFrame(counts).reindex(list(NAMES)).dropna(how="all").rename(index=NAMES)
chapter.table("passed", passed.rename_axis("Passed as real by"))

# The strongest baseline makes the fewest mistakes on the solids and their prints, spoiled or not.
both = runs[
    runs.form.isin(["solid", "print"]) & runs.method.isin(["published", "parallax", "ours"])
]
mistakes = (both.passed != (both.form == "solid")).groupby(both.method).sum()
rival = mistakes.drop("ours").idxmin()
of_prints, of_solids = (both[both.form == f].groupby("method").passed for f in ("print", "solid"))
plain = good.pivot_table("passed", "method", "form")
chapter.quote(
    seeds=seeds,
    prints=of_prints.size()["ours"],
    our_prints=of_prints.sum()["ours"],
    our_solids=of_solids.mean()["ours"],
    rival=NAMES[rival],
    rival_prints=of_prints.sum()[rival],
    rival_solids=of_solids.mean()[rival],
    low=plain.low["ours"],
    low_allowed=plain.low["parallax"],
    books=plain.book["ours"],
    books_allowed=plain.book["parallax"],
    boxed=plain.boxed["ours"],
    boxed_allowed=plain.boxed["parallax"],
)
theirs = good.query("method == 'published' and form in ('solid', 'low', 'print')")
chapter.quote(
    published_good=(theirs.verdict == np.where(theirs.form == "print", "FLAT", "RAISED")).mean(),
    published_prints=plain["print"]["published"],
    published_low=(theirs.query("form == 'low'").verdict == "FLAT").mean(),
)
if "judge" in plain.index:
    chapter.quote(model_prints=plain["print"]["judge"], model_solids=plain.solid["judge"])
if "leaning" in said and said.leaning.notna().any():
    solid_rows = said.form == "solid"
    cuts = [((said.leaning >= cut) == solid_rows).mean() for cut in said.leaning]
    chapter.quote(model_best=max(cuts))

# %% tags=["hide-input", "remove-output"]
FAMILIES = {
    "shake, defocus": ("shake", "defocus"),
    "dim, exposure": ("dim", "exposure"),
    "moved, slid": ("moved", "slid"),
}
LINES = {"published": (BLUE, "s"), "parallax": (GREEN, "D"), "ours": (RED, "o")}
figure, axes = panels([*FAMILIES, "", "", ""], height=2.2, columns=3)
for column, kinds in enumerate(FAMILIES.values()):
    rows = both[both.spoiling.isin(["none", *kinds])]
    levels = [
        (0, *SPOILINGS.get(k, ())).index(s)
        for k, s in zip(rows.spoiling, rows.severity, strict=True)
    ]
    rates = summarize(
        rows.assign(level=levels), ["method", "form", "level"], ["passed", "abstained"]
    )
    for ax, form, rate in (
        (axes[column], "print", "passed"),
        (axes[column + 3], "solid", "abstained"),
    ):
        for nudge, (method, (color, marker)) in enumerate(LINES.items(), -1):
            line = rates[(rates.method == method) & (rates.form == form)].sort_values("level")
            x, label = line.level + 0.1 * nudge, NAMES[method]
            ax.plot(x, line[rate], color=color, marker=marker, label=label)
            ax.vlines(x, line[f"{rate}_low"], line[f"{rate}_high"], color=color, alpha=0.35)
axes[0].set(ylabel="share of prints\nthat pass", ylim=(-0.05, 1.05))
axes[3].set(ylabel="share of solids\nwith no verdict")
axes[4].set_xlabel("how badly one photo is spoiled")
axes[4].set_xticks(range(4), ["not", "mild", "bad", "worst"])
legend(figure)
chapter.figure("severity", figure)

# %% [markdown]
# ```{glue:figure} severity
# :name: fig-severity
# :alt: Six panels of false passes and abstentions against severity, for three methods.
#
# Badly spoiled photos make our check abstain (below), and none makes it pass a print (above).
# Parallax alone passes prints that moved (top right). The three severities are a shake of 3, 7 and
# 15 pixels; a defocus of 1.5, 3 and 5 pixels; 2, 3 and 4 stops of dimness; 0.5, 1 and 1.5 stops of
# exposure; and a move of 2, 5 and 20 mm. A stop is a factor of two in light. Bars are 95%
# {term}`intervals <interval>`.
# ```
#
# The published check is right on {glue:text}`published_good:.0%` of good photos of solids, low
# objects and prints, against 91% in its own report. It does not allow for our tilted tables and
# turned cameras.
#
# SmolVLM calls {glue:text}`model_solids:.0%` of the solids real, and {glue:text}`model_prints:.0%` of
# the prints. With the best threshold on its probabilities, chosen on these same scenes, it is right in
# {glue:text}`model_best:.0%`. A larger model may do better, though a hosted one in the original work
# took 10 of 18 prints for real.
#
# ## Real photographs

# %% tags=["hide-input", "remove-output"]
left, right = (load_photo(pixels) for pixels in stereo_motorcycle()[:2])
moto = CASES[CASES.case.str.startswith("moto")].itertuples()
reports = [check_pair(left, right, (c.x, c.y, c.w, c.h)) for c in moto]
figure, axes = panels([f"{r.verdict}: parallax {r.parallax:.1f} px" for r in reports], height=2.6)
for ax, report in zip(axes, reports, strict=True):
    ax.imshow(np.array(report.draw(left))[230:500, 330:])
    ax.set_axis_off()
chapter.figure("motorcycle", figure)

# %% [markdown]
# ```{glue:figure} motorcycle
# :name: fig-motorcycle
# :alt: A motorcycle's front wheel. Patches on the wheel are red, and those on the floor blue.
#
# The wheel stands off the floor, and a piece of the floor does not. The yellow box is the region to
# be judged. Red dots mark patches that show height, and blue dots those that move with the surface
# around the box. The photograph is from the Middlebury set {cite:p}`scharstein2014`, through
# scikit-image.
# ```
#
# The table has {glue:text}`real_cases` model-drawn regions in {glue:text}`real_pairs` pairs of photos,
# from [four public sets](../book/credits.md). The truth comes from the source, except in
# {glue:text}`model_labelled` model-labelled cases. Four more pairs support no verdict, such as one photo
# given twice. We developed the check with all of these in view, so they flatter it.


# %% tags=["hide-input"]
def public_run():
    return {
        "verdicts": pd.DataFrame(
            {"case": case.case} | row
            for case, pair, region in photos.public_pairs(CASES, FILES)
            for row in photos.verdicts(pair, region)
        )
    }


about = "the verdicts on 21 cases from public photographs, which we may not redistribute"
public = chapter.record("public", public_run, [CASES, FILES], about, always=True)["verdicts"]
if judge == "smolvlm":
    public = pd.concat([public, as_verdicts(recorded["public"])])
public = public.merge(CASES[["case", "truth"]])
chapter.download("public_cases", public)
TRUTHS = {"RAISED": "Real things", "FLAT": "Flat things", "detect-fail": "Pairs that cannot tell"}
public["right"] = public.verdict == public.truth
scored = public.groupby(["method", "truth"]).right.agg(
    lambda right: f"{right.sum()} of {len(right)}"
)
scored = scored.unstack().reindex(list(NAMES))[list(TRUTHS)].dropna(how="all")
chapter.table("public", scored.rename(index=NAMES, columns=TRUTHS).rename_axis("Judged rightly by"))
labelled = CASES[CASES.truth != "detect-fail"]
chapter.quote(
    real_cases=len(labelled),
    real_pairs=len(labelled.drop_duplicates(["left", "right"])),
    model_labelled=(labelled.labelled_by == "model").sum(),
)

# %% [markdown]
# Parallax alone does as well as ours here, since nothing moved between these photos. They have no
# dots, so the published check takes the background's shift instead.
#
# ## Where it fails
#
# - **A flat top looks like a print on a box.** The third test cuts the prints on a box that pass from
#   {glue:text}`boxed_allowed:.0%` to {glue:text}`boxed:.0%`. But it also cuts the books from
#   {glue:text}`books_allowed:.0%` to {glue:text}`books:.0%`, and objects 2 cm tall from
#   {glue:text}`low_allowed:.0%` to {glue:text}`low:.0%`. `allow_flat_top=True` turns it off.
# - **A low object can read `FLAT`,** as a computer mouse 34 mm high does in the real photographs. So
#   each report states the least parallax that it could have detected.
# - **A print can still pass,** on a box whose own sides show, or when it slides over a bold tablecloth.
# - **The main test exists only in our own renders,** and the pairs of one scene are alike. No real
#   case shows a print beside the object that it depicts.
#
# ```bash
# papermill notebooks/two_view.ipynb out.ipynb -p seeds 20 -p out_dir mine
# ```
