# %% [markdown]
# # Which one did you mean?
#
# Told "go to the striped blue mug", our agent ranks the pictures that it stored on a tour of the
# house, walks to the best, and checks what it finds there. Does that beat a **plain search**, which
# knows the house but remembers no object? It depends on how large the house is, and on how much has
# moved.
#
# Our main test has look-alike objects in houses of four rooms, and in half of the commands the
# wanted object has moved. Ours reaches the right one in {glue:text}`our_right:.0%` of commands,
# after {glue:text}`our_steps:.0f` steps, {glue:text}`our_looks:.0f` looks and
# {glue:text}`our_seconds:.0f` seconds. The plain search, which is the strongest baseline, does so
# in {glue:text}`rival_right:.0%`, after {glue:text}`rival_steps:.0f` steps,
# {glue:text}`rival_looks:.0f` looks and {glue:text}`rival_seconds:.0f` seconds. In cost that is a tie, so
# memory does not pay there. In a simpler test with {glue:text}`large_rooms` rooms, it saves steps until roughly
# {glue:text}`large_even:.0%` of objects have moved.

# %% tags=["parameters", "hide-cell"]
seeds = 5  # tours of the published house; the other two sets scale with it
first_seed = 0
model = "siglip"  # or "clip", a name on the Hugging Face hub, or a folder
rooms = [4, 16]  # sizes of the larger houses
jobs = -1  # processes; -1 is one for each core
out_dir = None  # a folder for the tables and figures

# %% tags=["hide-cell"]
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter

from rsm import InputError
from rsm.experiments import commands
from rsm.experiments.comparison import verdict
from rsm.language import parse
from rsm.language.drawing import draw_errand
from rsm.language.judges import ByImageText, by_color, prompts
from rsm.language.similarity import SIGLIP, ImageText
from rsm.language.trial import Toured
from rsm.models import REVISIONS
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
# Pick a command and step through it. Beside the map are the pictures that the agent stored on its
# tour, each with how well it fits the words, and then what it saw on arriving.

# %% tags=["hide-input"]
chosen = ImageText(model)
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
    errands[f"{case.command} ({case.share})"] = later, command, result.errand
STAGES = {"what it remembers": "candidates", "first visit": "first visit", "the end": "outcome"}


def draw_stage(line, stage):
    _, command, errand = errands[line]
    first = errand.visits[0]
    said = {
        "candidates": f"Of {len(errand.candidates)} stored pictures, {errand.fitting} fit.",
        "first visit": f"At {first.place}: {first.verdict}.",
        "outcome": f"{errand.report(command)} Places visited: {len(errand.visits)}.",
    }
    return draw_errand(*errands[line], STAGES[stage]), said[STAGES[stage]]


scrubber(
    draw_stage,
    {"Command": list(errands), "Stage": list(STAGES)},
    "The house, the stored pictures, the route and what each visit found",
    start=[list(errands)[2], "the end"],
    menu=True,
)

# %% [markdown]
# ## The method
#
# 1. **Parse.** Rules pick out the object, its colour and pattern, its place and room, and any
#    relation to another object, such as "next to the apple".
# 2. **Rank.** An image-text model scores how well a picture matches a phrase. Any mug resembles "a
#    green mug", so a picture *fits* only if that phrase beats every other colour and pattern of
#    mug. That lets the agent say that nothing fits. If several fit, it divides each one's chance of
#    being right by the length of the walk, and goes to the best.
# 3. **Check.** On arriving, it looks from one side after another, until it is 95% sure whether the
#    thing is there and is the one described.
# 4. **Move on.** If the check fails, it turns to look around, tries the others that fit, and then
#    searches the house.
#
# To follow a relation, the agent asks its memory which object is on which piece of furniture. Both
# of these commands depend on where the apple was seen.

# %%
toured = Toured(PUBLISHED_HOUSE, seed=0)
for edge in toured.whole.memory.relations(labels=["apple"]):
    if edge.kind == "on":
        print(edge.subject, "on", edge.object)

for line in ("the table with the apple on it", "the mug next to the apple"):
    result = toured.follow(parse(line), by_color)
    print(f"{line}: reached the {result.reached[0].label}")

# %% [markdown]
# The sensor is the simulated one of [the first chapters](main.ipynb), but it names only the kind of
# an object, and gives a picture of it. The image-text model is SigLIP {cite:p}`zhai2023`. The
# published system used CLIP ViT-B/32, whose weights we could not obtain. Our code accepts CLIP, but
# has been run only on a tiny one with random weights.
#
# There are two baselines. The plain search is the same agent, with the same map and model, but made
# to forget every object. It goes to the nearest place that it has not ruled out. The **colour
# filter** is our agent without the model: it compares the command's colour with the picture's main
# colour.
#
# The tables also show three {term}`ablations <ablation>`. With *no check*, the agent walks to the
# best stored picture and stops. With *any of the kind*, it ignores colour and pattern. With *first
# view only*, it remembers just the first look of its tour, and does not search the house.
#
# ## The published commands, scored both ways
#
# The published test {cite:p}`spatialmemory` has eleven commands, in a house with a blue mug, a red
# mug and an apple. Each is given when nothing has changed, when the blue mug has moved, and under a
# noisy sensor. Our score asks for any object that fits, or for "there is none" if none does. The
# published score asks for one fixed object. For two commands that is a wrong one: the blue mug for
# "the green mug", and the red apple for "the purple apple". So the table also gives that score on
# the other nine commands. *As printed* is what the original reports for its own agent, on all
# eleven.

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
chapter.download("by_command", summarize(runs, ["variant", "command"], ["success", "original"]))
chapter.quote(
    seeds=seeds,
    model=Path(chosen.name).name,
    full=means.success["full"],
    full_original=means.original["full"],
    full_nine=means.nine["full"],
    color_published=means.success["color_filter"],
    search_published=means.success["search_only"],
    any_original=means.original["no_clip"],
)
unchecked, first_view = means.nine["no_verification"], means.original["no_memory"]
chapter.claim(unchecked < means.nine["full"], unchecked=unchecked)
chapter.claim(first_view > PRINTED["no_memory"], first_view=first_view)

# %% [markdown]
# The table averages {glue:text}`seeds` {term}`seeds <seed>`, with the model {glue:text}`model`. The
# set is too easy to tell ours from the two baselines. Our results differ from the printed ones for
# these reasons:
#
# - **Ours** gets {glue:text}`full_original:.0%` on the published score, because it will not walk to a
#   green mug or a purple apple that is not there. The two baselines refuse as well. On the other nine
#   commands ours gets {glue:text}`full_nine:.1%`.
# - **"The mug"** is right with either mug on our score, and only with the blue one on the published
#   score. Ours prefers the nearer, which here is the blue one.
#   We added that preference, and the look around after a failed check, once we had
#   seen the published score.
# - **With no check** the agent gets {glue:text}`unchecked:.0%` of the nine, since it stops where
#   the mug used to be. The original loses nothing without its check, because it counts seeing the
#   mug from seven cells away as arriving.
# - **Taking any object of the kind** gets {glue:text}`any_original:.0%` on the published score. It
#   gains the two commands that reward a wrong answer, and loses the two for the red mug.
# - **With only its first view** it gets {glue:text}`first_view:.0%` on the published score, which
#   is more than printed. The house is open, so checking the table brings the other mug into view.
#
# ## Look-alikes
#
# A harder set has 120 model-written commands, of which we run the first {glue:text}`commands`. Each
# has a house of four rooms, with three objects of the kind asked for. In about half, two of them
# share a colour, and only a pattern tells them apart. After the tour, four things happen equally
# often: nothing changes, the object moves, it swaps places with a look-alike, or it stays and the
# sensor errs in {term}`bursts <burst>`. The *cost* adds up looks, time and wrong answers at the
# book's usual {term}`prices <price>`.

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
).join(overall[COSTS].rename(columns=str.capitalize))
chapter.table("look_alikes", table.rename(NAMES).rename_axis("Method"), digits=1)
for role, name in {"our": "full", "rival": "search_only", "color": "color_filter"}.items():
    row = overall.rename(columns={"success": "right"}).loc[name]
    chapter.quote(**{f"{role}_{x}": row[x] for x in ("right", *COSTS)})
gap = paired(hard, "cost", "search_only", "full", by="variant")
failed = hard.query("variant == 'full' and not success")
chapter.quote(
    commands=hard.seed.nunique(),
    rival="plain search",
    rival_verdict=verdict(gap.mean, gap.high - gap.mean),
    model_plain=by_pattern[False]["full"],
    color_plain=by_pattern[False]["color_filter"],
    failures=len(failed),
    gave_up=failed.gave_up.sum(),
)
unchanged = hard.query("change == 'unchanged'").groupby("variant").cost.mean()
chapter.quote(our_still=unchanged["full"], rival_still=unchanged["search_only"])
with_model, without = by_pattern[True][["full", "color_filter"]]
chapter.claim(with_model > without, model_patterned=with_model, color_patterned=without)

# %% [markdown]
# The brackets are 95% intervals. Comparing costs command by command, the plain search
# {glue:text}`rival_verdict`. Memory has no clear lead even in the commands where nothing changes,
# which cost ours {glue:text}`our_still:.0f` and the plain search {glue:text}`rival_still:.0f`. The
# agent with no check fails whenever the object has moved, which follows from how the set is made.
#
# The model earns its place where a pattern matters. There ours is right in
# {glue:text}`model_patterned:.0%` of commands, and the colour filter, which cannot see a pattern,
# in {glue:text}`color_patterned:.0%`. Where colour is enough, ours has {glue:text}`model_plain:.0%`
# and the filter {glue:text}`color_plain:.0%`.
#
# This set is not {term}`held out`. It was fixed before its first run, but we have since changed the
# order in which the agent visits places, and strengthened the plain search.
#
# ## When does memory pay?
#
# Memory can save a search when the object is where it was, and wastes a walk when it is not. So we
# give each command twice, in small and large houses: once with the object in place, and once with
# it moved to a random piece of furniture. A weighted average of the two gives the saving at any
# share of moved objects. This test is easier than the last. The sensor has no added noise, and
# colour tells the objects apart, so both agents compare colours and use no model.

# %% tags=["hide-input", "remove-output"]
rooms = sorted(rooms)
large = chapter.sweep(commands.large_trial(rooms), range(4 * first_seed, 4 * (first_seed + seeds)))
chapter.download(
    "large_houses", summarize(large, ["rooms", "moved", "variant"], ["success"], COSTS)
)
figure, axes = panels(["steps saved by memory", "cost saved by memory"], share=False)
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
right = large.groupby("variant").success.mean()
chapter.quote(
    houses=large.seed.nunique(), large_right=right["full"], large_search=right["search_only"]
)

# %% [markdown]
# ```{glue:figure} when_memory_pays
# :name: fig-language
# :alt: Steps and cost saved against the share of objects moved. Each line falls as more objects move.
#
# Above the black line, memory beats the plain search. It saves most in a large house where little moves.
# The bands are 95% intervals over {glue:text}`houses` houses of each size, none used in development.
# ```
#
# If nothing has moved, memory saves {glue:text}`small_saved:.0f` steps in {glue:text}`small_rooms`
# rooms and {glue:text}`large_saved:.0f` in {glue:text}`large_rooms`. It stops saving steps when
# about {glue:text}`small_even:.0%` of objects have moved in the small houses, and
# {glue:text}`large_even:.0%` in the large ones. Those crossing points are rough, as the width of
# the bands shows. Ours reaches the right object in {glue:text}`large_right:.1%` of these commands,
# and the plain search in {glue:text}`large_search:.1%`.


# %% tags=["hide-cell"]
def parsed_right(row):
    try:
        command = asdict(parse(row.pop("text")))
    except InputError:
        return False
    return all((command[field] or "") == wanted for field, wanted in row.items())


parser = pd.read_csv(chapter.inputs / "first_scores.csv", index_col="set")
for name in parser.index:
    phrasings = pd.read_csv(chapter.inputs / f"phrasings_{name}.csv", keep_default_na=False)
    parser.loc[name, "now"] = sum(map(parsed_right, phrasings.to_dict("records")))
chapter.download("parser", parser)
chapter.quote(
    parser_first=parser["first score"].iloc[0],
    parser_second=parser["first score"].iloc[1],
    parser_now=parser.now.min(),
)

# %% [markdown]
# ## Where it fails
#
# Ours fails {glue:text}`failures` of the look-alike commands. In {glue:text}`gave_up` of them it searches
# the house and says that the object is not there. The objects are drawings in six colours and two
# patterns, so nothing here shows how the model does on photographs.
#
# The parser is a set of rules. We scored it on two sets of 100 model-written and model-labelled
# commands. On its first try at each, it got every field right in {glue:text}`parser_first` commands
# of one and {glue:text}`parser_second` of the other. It now gets at least
# {glue:text}`parser_now:.0f` in both, but we changed it after seeing its mistakes, so that is no
# fair test. It knows two relations, "with … on it" and "next to", which those sets do not score. It
# takes "behind" and "left of" to mean "next to".
#
# ```bash
# papermill notebooks/language.ipynb out.ipynb -p seeds 2 -p rooms 9,25 -p out_dir mine
# ```
