# %% [markdown]
# # Which one did you mean?
#
# Told "go to the striped blue mug", our agent ranks the pictures that it stored on a tour of the
# house, walks to the best, and checks what it finds there. Does that beat a **plain search**, which
# knows the house but remembers no object?
#
# Only where little moves, and most in a large house. Among look-alikes in four rooms, with half of the wanted
# objects moved, ours reaches the right one in {glue:text}`our_right:.0%` of commands and the plain search
# in {glue:text}`rival_right:.0%`, at about the same cost. In {glue:text}`large_rooms` rooms, memory saves
# steps until roughly {glue:text}`large_even:.0%` of objects have moved.

# %% tags=["parameters", "hide-cell"]
seeds = 5  # tours of the published house; the other two sets scale with it
first_seed = 0
model = "siglip"  # or "clip", a name on the Hugging Face hub, or a folder
rooms = [4, 16]  # sizes of the larger houses
jobs = -1  # processes; -1 is one for each core
out_dir = None  # a folder for the tables and figures

# %% tags=["hide-cell"]
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter

from rsm.experiments import commands
from rsm.experiments.comparison import verdict
from rsm.language import parse
from rsm.language.drawing import draw_errand
from rsm.language.judges import ByImageText, by_color, prompts
from rsm.language.trial import Toured
from rsm.models import REVISIONS, SIGLIP, Embedder
from rsm.paper import Chapter, legend, paired, panels, scrubber, summarize, sweep
from rsm.paper.parameters import integer, several, text
from rsm.paper.style import BLACK
from rsm.world import PUBLISHED_HOUSE

chapter = Chapter("language", globals(), model=text, rooms=several(integer(2, 100)))
NAMES = {
    "search_only": "Plain search",
    "color_filter": "Colour filter",
    "full": "Ours",
    "no_verification": "Ours, no check",
    "no_clip": "Ours, any of the kind",
    "no_memory": "Ours, first view only",
}
CASES = pd.read_csv(chapter.inputs / "hard.csv", keep_default_na=False)
COSTS = ["steps", "looks", "seconds", "cost"]


def ask_siglip():
    """Every crop that the paper's errands meet. A rerun asks the model about any others."""
    judge = ByImageText(answers := commands.Replayed(SIGLIP))
    sweep(commands.published_trial(judge), range(5), jobs=1)
    sweep(commands.look_alike_trial(judge, CASES), range(60), jobs=1)
    return {"cosines": answers.table()}


# %% [markdown]
# ## One command
#
# Is it still where the agent saw it? Pick a command and step through it. Beside the map are the pictures
# stored on the tour, each with how well it fits the words, and then what the agent saw on arriving.

# %% tags=["hide-input"]
chosen = Embedder(model)
if chosen.name == SIGLIP:
    inputs = [REVISIONS[SIGLIP], prompts(parse("the striped red mug")), CASES]
    about = "how well SigLIP finds each stored picture to match each description"
    cosines = chapter.record("siglip", ask_siglip, inputs, about)["cosines"]
    chosen = commands.Replayed(SIGLIP, cosines)
judge = ByImageText(chosen)

errands = {}
for case in CASES.head(3).itertuples():
    toured, command, later, noise = commands.staged(case)
    result = toured.follow(command, judge, later, noise)
    errands[case.command] = later, command, result.errand
STAGES = {"what it remembers": 0, "first visit": 1, "the end": None}


def draw_stage(line, stage):
    _, command, errand = errands[line]
    said = {
        0: f"Stored pictures that fit: {len(errand.fitting)} of {len(errand.candidates)}.",
        1: f"At the {errand.visits[0].place}: {errand.visits[0].verdict}.",
        None: f"{errand.report(command)} Places visited: {len(errand.visits)}.",
    }
    return draw_errand(*errands[line], STAGES[stage]), said[STAGES[stage]]


alt = "The house, the stored pictures, the route and what each visit found"
axes = {"Command": list(errands), "Stage": list(STAGES)}
scrubber(draw_stage, axes, alt, start=[list(errands)[2]], menu=True)

# %% [markdown]
# ## The method
#
# 1. **Parse.** Rules pick out the object, its colour and pattern, its place and room, and any
#    relation to another object.
# 2. **Rank.** An image-text model, SigLIP {cite:p}`zhai2023`, scores how well a picture matches a
#    phrase. Any mug resembles "a green mug", so a picture *fits* only if that phrase beats every other
#    colour and pattern of mug. Of those that fit, the agent goes to the likeliest for the walk.
# 3. **Check.** On arriving, it looks from one side after another, until it is 95% sure whether the
#    thing is there.
# 4. **Move on.** If not, it looks around, tries the others that fit, and then searches the house.
#
# To follow a relation, the agent asks its memory what is on which piece of furniture:

# %%
toured = Toured(PUBLISHED_HOUSE, seed=0)
for edge in toured.whole.memory.relations(labels=["apple"]):
    if edge.kind == "on":
        print(edge.subject, "on", edge.object)

for line in ("the table with the apple on it", "the mug next to the apple"):
    result = toured.follow(parse(line), by_color)
    print(f"{line}: reached the {result.reached[0].label}")

# %% [markdown]
# The sensor is the simulated one of [the first chapters](main.ipynb), but it names only an object's
# kind, and gives a picture of it. There are two baselines. The plain search is the same agent, made to
# forget every object. The **colour filter** compares colours in place of the model. Three
# {term}`ablations <ablation>` follow the original's: *no check* stops at the best stored picture, *any of
# the kind* ignores colour and pattern, and *first view only* remembers one look and does not search.
#
# ## The published commands, scored both ways
#
# The published test {cite:p}`spatialmemory` has eleven commands, in a house with a blue mug, a red mug
# and an apple. Our score asks for any object that fits, or for "there is none". The published score asks
# for one fixed object, which for two commands is a wrong one: the blue mug for "the green mug", and the
# red apple for "the purple apple". *As printed* is what the original reports, with CLIP as its model.

# %% tags=["hide-input"]
runs = chapter.sweep(commands.published_trial(judge))
chapter.save(runs, summarize(runs, ["variant", "scenario"], ["success", "original"], COSTS))
PRINTED = {"full": 0.98, "no_verification": 0.98, "no_clip": 0.82, "no_memory": 0.67}
means = runs.groupby("variant")[["success", "original", "steps"]].mean()
means["nine"] = runs[~runs.command.isin(commands.NO_SUCH_THING)].groupby("variant").original.mean()
means["printed"] = pd.Series(PRINTED)
HEADINGS = {
    "success": "Our score",
    "original": "Published score",
    "nine": "Published score, other nine",
    "printed": "As printed",
    "steps": "Steps",
}
table = means.loc[list(NAMES), list(HEADINGS)].rename(index=NAMES, columns=HEADINGS)
chapter.table("both_scores", table.rename_axis("Method"))
chapter.quote(
    seeds=seeds,
    model=Path(chosen.name).name,
    full_original=means.original["full"],
    full_nine=means.nine["full"],
    unchecked_original=means.original["no_verification"],
    any_original=means.original["no_clip"],
    first_view_original=means.original["no_memory"],
)
unchecked = means.nine["no_verification"]
chapter.claim(unchecked < means.nine["full"], unchecked=unchecked)

# %% [markdown]
# Over {glue:text}`seeds` {term}`seeds <seed>` with {glue:text}`model`, ours gets
# {glue:text}`full_original:.0%` on the published score, because it will not walk to a green mug that is
# not there. On the other nine commands it gets {glue:text}`full_nine:.1%`, and with no check
# {glue:text}`unchecked:.0%`. The original loses nothing without its check, because it counts seeing the
# mug from seven cells away as arriving. The set is too easy to tell ours from the baselines.
#
# ## Look-alikes
#
# Each of {glue:text}`commands` model-written commands has a house of four rooms, with three objects of the
# kind asked for. In about half, only a pattern tells two of them apart. After the tour, four things happen
# equally often: nothing, the object moves, it swaps places with a look-alike, or the sensor errs in
# {term}`bursts <burst>`. The *cost* adds up looks, time and wrong answers at the book's usual
# {term}`prices <price>`. The brackets are 95% intervals.

# %% tags=["hide-input"]
hard = chapter.sweep(commands.look_alike_trial(judge, CASES), range(min(len(CASES), 12 * seeds)))
overall = summarize(hard, ["variant"], ["success"], COSTS).set_index("variant").loc[list(NAMES)]
by_pattern = hard.pivot_table("success", "variant", "patterned")
chapter.download("look_alike_runs", hard)
chapter.download("by_change", summarize(hard, ["variant", "change"], ["success"], COSTS))
table = pd.DataFrame(
    {
        "Right": [
            f"{r.success:.0%} ({r.success_low:.0%}–{r.success_high:.0%})"
            for r in overall.itertuples()
        ],
        "With a pattern": by_pattern[True].map("{:.0%}".format),
    },
    overall.index,
).join(overall[COSTS].rename(columns=str.capitalize).rename(columns={"Cost": "Cost (looks)"}))
chapter.table("look_alikes", table.rename(NAMES).rename_axis("Method"), digits=1)
for role, name in {"our": "full", "rival": "search_only"}.items():
    row = overall.rename(columns={"success": "right"}).loc[name]
    chapter.quote(**{f"{role}_{x}": row[x] for x in ("right", *COSTS)})
gap = paired(hard, "cost", "search_only", "full", by="variant")
failed = hard.query("variant == 'full' and not success")
chapter.quote(
    commands=hard.seed.nunique(),
    rival="plain search",
    rival_verdict=verdict(gap.mean, gap.high - gap.mean),
    failures=len(failed),
    gave_up=failed.gave_up.sum(),
)
with_model, without = by_pattern[True][["full", "color_filter"]]
chapter.claim(with_model > without, model_patterned=with_model, color_patterned=without)

# %% [markdown]
# Command by command, the plain search {glue:text}`rival_verdict`. The model earns its place only where a
# pattern matters: there ours is right in {glue:text}`model_patterned:.0%` of commands, and the colour
# filter in {glue:text}`color_patterned:.0%`.
#
# ## When does memory pay?
#
# Memory saves a search when the object is where it was, and wastes a walk when it is not. So we give
# each command twice, with the object in place and with it moved at random. A weighted average gives the
# saving at any share of moved objects. Here the sensor is clean, and colour tells the objects apart.

# %% tags=["hide-input", "remove-output"]
rooms = sorted(rooms)
large = chapter.sweep(commands.large_trial(rooms), range(4 * first_seed, 4 * (first_seed + seeds)))
chapter.download(
    "large_houses", summarize(large, ["rooms", "moved", "variant"], ["success"], COSTS)
)
figure, axes = panels(["steps saved by memory", "cost saved by memory (looks)"], share=False)
saved = {x: commands.savings(large, x, np.linspace(0, 1, 21)) for x in ("steps", "cost")}
chapter.download("savings", pd.concat(saved, names=["saved", "row"]).droplevel("row"))
for ax, table in zip(axes, saved.values(), strict=True):
    for size, rows in table.groupby("rooms"):
        ax.plot(rows.share, rows["mean"], label=f"{size} rooms")
        ax.fill_between(rows.share, rows.low, rows.high, alpha=0.18, linewidth=0)
    ax.axhline(0, color=BLACK, linewidth=0.8)
    ax.set_xlabel("share of objects moved")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
legend(figure)
chapter.figure("when_memory_pays", figure)
for key, size in {"small": rooms[0], "large": rooms[-1]}.items():
    steps = saved["steps"].query("rooms == @size").set_index("share")
    still, moved = steps["mean"].iloc[[0, -1]]
    chapter.quote(**{f"{key}_rooms": size})
    even = still / (still - min(moved, 0)) if still > 0 else np.nan
    chapter.claim(steps.low[0] > 0, **{f"{key}_saved": still, f"{key}_even": even})
chapter.quote(houses=large.seed.nunique())

# %% [markdown]
# ```{glue:figure} when_memory_pays
# :name: fig-language
# :alt: Steps and cost saved against the share of objects moved. Each line falls as more objects move.
#
# Above the black line, memory beats the plain search. It saves most in a large house where little moves.
# The bands are 95% intervals over {glue:text}`houses` houses of each size.
# ```
#
# If nothing has moved, memory saves {glue:text}`small_saved:.0f` steps in {glue:text}`small_rooms`
# rooms and {glue:text}`large_saved:.0f` in {glue:text}`large_rooms`. It stops saving steps when
# about {glue:text}`small_even:.0%` of objects have moved in the small houses, and
# {glue:text}`large_even:.0%` in the large ones, give or take the width of the bands.

# %% tags=["remove-cell"]
parser = pd.read_csv(chapter.inputs / "first_scores.csv", index_col="set")["first score"]
chapter.quote(parser_first=parser["first"], parser_second=parser["second"])

# %% [markdown]
# ## Where it fails
#
# Ours fails {glue:text}`failures` of the look-alike commands, and in {glue:text}`gave_up` of them says that
# the object is not there. The objects are drawings, so nothing here shows how the model does on
# photographs. The parser is a set of rules: on two sets of 100 model-written commands that it had not
# seen, it got every field right in {glue:text}`parser_first` and {glue:text}`parser_second`.
#
# ```bash
# papermill notebooks/language.ipynb out.ipynb -p seeds 2 -p rooms 9,25 -p out_dir mine
# ```
