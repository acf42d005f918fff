# %% [markdown]
# # Is it real, or printed?
#
# A robot is asked to put a mug on the table, and a camera confirms it. But a good picture of a mug
# looks just the same, however often the camera looks from that spot. Can a second photo, taken 10 cm
# to the side, tell them apart?
#
# It can, because a thing that stands on a table shifts against it, and a print does not. We
# rendered {glue:text}`seeds` scenes, and photographed each well and then badly in several ways. Our
# check takes a print for real in {glue:text}`our_prints` of {glue:text}`prints` pairs of photos,
# and passes an object 8 cm tall in {glue:text}`our_solids:.0%` of pairs. From the same photos the
# strongest baseline, {glue:text}`rival`, passes {glue:text}`rival_prints` of the prints and
# {glue:text}`rival_solids:.0%` of the objects.
#
# *Parallax* is that shift against the table. Taken alone, it is fooled only by a print that moves
# between the photos or lies on a box. On real photographs, it does as well as our check.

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
from rsm.experiments import judges, photos
from rsm.experiments.game import Round, game
from rsm.models import REVISIONS
from rsm.outcome import check_pair
from rsm.outcome.overlay import draw_pair
from rsm.outcome.photos import load_photo
from rsm.paper import Chapter, legend, panels, summarize
from rsm.paper.parameters import text
from rsm.paper.records import rounded
from rsm.paper.style import BLUE, GREEN, RED
from rsm.world.spoiling import SPOILINGS, spoil

chapter = Chapter("two_view", globals(), judge=text)
CASES, FILES = (pd.read_csv(chapter.inputs / f"{name}.csv") for name in ("cases", "files"))
JUDGE = "SmolVLM" if judge == "smolvlm" else judge
NAMES = {
    "judge": JUDGE,
    "published": "the published rule",
    "parallax": "parallax alone",
    "ours": "ours",
}

# %% tags=["hide-input"]
ASKED = [REVISIONS[judges.SMOLVLM], judges.QUESTION, judges.MARGIN]
RECORDED_SEEDS = range(70_000, 70_012)


def ask(name, seeds):
    rows = [row | {"seed": seed} for seed in seeds for row in judges.rendered_replies(name, seed)]
    return pd.DataFrame(rows)


def as_verdicts(replies):
    return replies.assign(method="judge", verdict=replies.answer.map(judges.verdict_of))


def ask_about_public_photos():
    return pd.DataFrame(
        {"case": case.case} | judges.reply("smolvlm", pair, region)._asdict()
        for case, pair, region in photos.public_pairs(CASES.query("truth != 'detect-fail'"), FILES)
    )


scenes = [photos.scene(seed, "solid").table.things for seed in RECORDED_SEEDS]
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

# %% [markdown]
# ## Play it
#
# Each scene holds a real object or its picture, printed so that it looks right from the first camera.
# Guess, and you will see the second photo, lined up so that the table stays in place. A real object
# then leans to one side, and a print does not.

# %% tags=["hide-input"]
SAYS = {"RAISED": "real", "FLAT": "printed"}
rounds = []
for seed in np.random.default_rng(first_seed).permutation(chapter.seeds[:8]).tolist():
    on_a_page = photos.scene(seed, "print").table.things[0].form == "page"
    form = "solid" if on_a_page else "print"  # a white page would give the answer away
    verdict = good[(good.seed == seed) & (good.form == form)].set_index("method").verdict
    remark = f"Our check says: {SAYS.get(verdict['ours'], 'cannot tell')}."
    if "judge" in verdict:
        remark += f" {JUDGE} says: {SAYS.get(verdict['judge'], 'cannot tell')}."
    rounds.append(Round(photos.scene(seed, form), form == "solid", remark))
HTML(game(rounds))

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
# The *published rule* {cite:p}`spatialkernel` takes the table's shift from two black dots on it, and
# passes a thing whose parallax is 15 to 90 pixels, in a photo 1,400 pixels wide. But a hand also turns
# the camera, and a tilted table shifts unevenly. So we fit the motion of the whole table, from its
# texture or else from the dots, and follow small patches of the thing against that.
#
# A shift alone proves little, since a print that is nudged between the photos shifts too. Our check
# says `RAISED`, which passes the thing as real, only if three tests all succeed:
#
# 1. **Patches shift against the table.** Each must be found again in the second photo, and one that
#    is not counts for nothing. To help them match,
#    {source}`the sharper photo is blurred <rsm.outcome.evening.even>` like the other.
# 2. **They shift as height would shift them.** The camera's motion fixes that direction, which is
#    called the {source}`epipolar line <rsm.outcome.height.rising>`.
# 3. **They do not all shift alike.** A solid has {source}`sides <rsm.outcome.height.relief>`, which
#    shift less than its top. A picture moves in one piece, even when it lies on a box.
#
# If the patches stay with the table, it says `FLAT`. Otherwise it *abstains*: it says
# `detect-fail`, gives a cause, and explains how to retake the photos. The cause `off-line` means
# that the second test failed, and `flat-top` the third. Here is one object, its print, and the
# print pushed by 5 mm in two ways.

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
# We rendered {glue:text}`seeds` scenes of the published set-up: a hand-held camera 40 to 60 cm away,
# tilted by up to 35°, and photos 640 pixels wide. Half of the tables are plain with two dots, and half
# are wood. The scenes are {term}`held out`, but we wrote the renderer and developed the check on it.
#
# In each scene we also spoiled one photo of the pair in seven ways: shake, defocus, dim light with
# grain, a change of exposure, and the thing moved in any direction, slid so as to mimic height, or
# removed. Only prints were removed. The pairs of one scene are alike, so the evidence is thinner
# than their number suggests.
#
# There are three {term}`baselines <baseline>`. One is the published rule, in our own code.
# *Parallax alone* is our check with only the first of its three tests. SmolVLM-500M
# {cite:p}`marafioti2025` is a small model that answers questions about pictures. It is shown
# close-ups from both photos, side by side, and asked whether the thing is a real object or a flat
# print. It saw only good photos.
#
# In the table, a *solid* is a real object 8 cm tall, and a *book* is a real box 3 cm thick. The
# first three columns should pass, and the last three should not.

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
ours = runs[runs.method == "ours"]
mild = ours.query("form == 'solid' and spoiling in ('shake', 'defocus') and severity <= 3")
plain = good.pivot_table("passed", "method", "form")
chapter.quote(
    seeds=seeds,
    prints=of_prints.size()["ours"],
    our_prints=of_prints.sum()["ours"],
    our_solids=of_solids.mean()["ours"],
    rival=NAMES[rival],
    rival_prints=of_prints.sum()[rival],
    rival_solids=of_solids.mean()[rival],
    mild=mild.passed.mean(),
    low=plain.low["ours"],
    low_allowed=plain.low["parallax"],
    books=plain.book["ours"],
    books_allowed=plain.book["parallax"],
    boxed=plain.boxed["ours"],
    boxed_allowed=plain.boxed["parallax"],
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
# With up to 3 pixels of blur, {glue:text}`mild:.0%` of the solids still pass our check. The
# published rule errs even on good photos here, which have the tilted tables and turned cameras that
# it does not allow for.
#
# The [manual](../book/manual/photos.md) gives a run on 50 further scenes, in which no print passes.
# That is the third run of its size: the first two let three prints and one print pass, and we
# changed the check after each. So a rare false pass remains possible.
#
# SmolVLM hardly tells the two apart: it calls {glue:text}`model_solids:.0%` of the solids real, and
# {glue:text}`model_prints:.0%` of the prints. We also read its probability of answering "real", and
# chose the best threshold on these same scenes, which flatters it. Even then it is right in only
# {glue:text}`model_best:.0%`. The task is hard, since from the first camera our prints differ from
# their objects only by duller ink. This model is small and was asked in one wording, and a larger
# one may do better. The original work reports that a hosted model took 10 of 18 photographed prints
# for real objects. You can name a hosted model in the `judge` parameter, but that code has run only
# against a mock server.
#
# ## Real photographs

# %% tags=["hide-input", "remove-output"]
left, right = (load_photo(pixels) for pixels in stereo_motorcycle()[:2])
moto = CASES[CASES.case.str.startswith("moto")].itertuples()
reports = [check_pair(left, right, (c.x, c.y, c.w, c.h)) for c in moto]
figure, axes = panels([f"{r.verdict}: parallax {r.parallax:.1f} px" for r in reports], height=2.6)
for ax, report in zip(axes, reports, strict=True):
    ax.imshow(np.array(draw_pair(left, report))[230:500, 330:])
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
# The next {glue:text}`real_cases` cases are regions in {glue:text}`real_pairs` pairs of photos,
# from [four public sets](../book/credits.md). The regions are model-drawn. The truth comes from the
# source, except in {glue:text}`model_labelled` cases that are model-labelled. Four more pairs, also
# model-labelled, cannot support any verdict, such as one photo given twice. There a method should
# abstain. These photos have no dots, so the published rule takes the background's shift instead.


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
decidable = public[public.truth != "detect-fail"].groupby("method").right
labelled = CASES[CASES.truth != "detect-fail"]
chapter.quote(
    real_cases=decidable.size()["ours"],
    real_right=decidable.sum()["ours"],
    published_right=decidable.sum()["published"],
    parallax_right=decidable.sum()["parallax"],
    judge_right=decidable.sum().get("judge", np.nan),
    real_pairs=len(labelled.drop_duplicates(["left", "right"])),
    model_labelled=(labelled.labelled_by == "model").sum(),
)

# %% [markdown]
# Ours is right on {glue:text}`real_right` of the {glue:text}`real_cases` cases, and parallax alone
# on {glue:text}`parallax_right`, so these photos show no gain from our second and third tests.
# SmolVLM gets {glue:text}`judge_right`. The published rule gets {glue:text}`published_right`, but
# it was made for one set-up, and may well work there.
#
# **These cases are not held out.** The check got 14 of them on its first try, and passed a bare
# desk. We have since developed it with them in view, so they flatter it.
#
# ## Where it fails
#
# **A flat top looks like a print on a box.** The third test makes the check abstain on real objects
# whose sides do not show. Of the books, {glue:text}`books:.0%` pass our check, and
# {glue:text}`books_allowed:.0%` pass on parallax alone. Low things suffer most: of objects 2 cm
# tall, {glue:text}`low:.0%` pass, against {glue:text}`low_allowed:.0%`. In return, the share of
# prints on a box that pass falls from {glue:text}`boxed_allowed:.0%` to {glue:text}`boxed:.0%`.
# Such a print may still pass where the box's own sides show clearly, since geometry cannot say what
# stands there. `allow_flat_top=True` turns the third test off.
#
# **A low object can read `FLAT`.** Our one mistake on the real photographs is a computer mouse 34
# mm high. Each report therefore states the least parallax that it could have detected.
#
# **A bold tablecloth can fool the third test.** If the region takes in some of its pattern, those
# patches stay with the table, like the base of a solid. A print that is slid so as to mimic height
# may then pass.
#
# **The main test exists only in renders.** No real case shows a print beside the object that it
# depicts, and none was shot on the published set-up.
#
# ```bash
# papermill notebooks/two_view.ipynb out.ipynb -p seeds 20 -p out_dir mine
# ```
