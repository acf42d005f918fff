# %% [markdown]
# # What if the errors repeat?
#
# Then a second look says little that the first did not. When misses come in long **bursts**, a vote
# among five quick looks finds a moved mug in only {glue:text}`vote_moved:.0%` of runs, against
# {glue:text}`vote_unrelated:.0%` when the same share of misses is scattered.
#
# The cure is to make the looks less alike, by waiting or by stepping aside, and that takes time. In
# those bursts the strongest baseline, the {glue:text}`rival`, is right in
# {glue:text}`rival_right:.1%` of runs, for {glue:text}`rival_looks:.1f` extra looks and
# {glue:text}`rival_seconds:.1f` seconds. Our policy is right in {glue:text}`our_right:.1%`, for
# {glue:text}`our_looks:.1f` looks and {glue:text}`our_seconds:.1f` seconds.
# With looks, time and errors all priced, that baseline {glue:text}`rival_verdict`.

# %% tags=["parameters", "hide-cell"]
seeds = 150  # runs of each policy in each scenario, at each strength
first_seed = 0
model = ["published", "bursty"]  # how the errors are linked; with `strength`, a grid
strength = [0.0, 0.3, 0.6, 0.9]  # how strongly, from 0 to 1
policies = "all"  # names, with arguments or not, or "module:name"
scenarios = ["moved", "disappeared", "noisy", "multi_change"]
jobs = -1  # processes; -1 is one for each core
out_dir = None  # a folder for the tables and figures

# %% tags=["hide-cell"]
import pandas as pd
from matplotlib.ticker import PercentFormatter

from rsm.experiments.charts import cause_and_effect, miss_statistics, plot_curves
from rsm.experiments.comparison import (
    featured,
    quote_contest,
    readable,
    standings,
    without_twins,
)
from rsm.experiments.trials import (
    MemoryTrial,
    against_printed,
    gains_from_looking,
    summarize_trials,
)
from rsm.paper import Chapter, legend, live, look_of, panels, scrubber
from rsm.paper.parameters import choice, number, policy_list, several
from rsm.perception import BlindSpots, Bursty, Correlated, Independent
from rsm.verification import AlwaysVote
from rsm.world import SCENARIOS, Scenario

MODELS = {"published": Correlated, "bursty": Bursty}
chapter = Chapter(
    "correlated",
    globals(),
    model=several(choice(MODELS)),
    strength=several(number(0, 1)),
    policies=policy_list,
    scenarios=several(choice(SCENARIOS)),
)
model, strength = [name for name in MODELS if name in model], sorted(strength)
hardest = model[-1], strength[-1]
chapter.quote(seeds=seeds, model=model[-1], strength=strength[-1])

# %% [markdown]
# ## Two sensors
#
# Two simulated sensors link their errors from one look to the next, each with a **strength** from
# 0 to 1.

# %% tags=["hide-input", "remove-output"]
chapter.quote(
    published_lag=miss_statistics(Correlated(0.9))[1],
    bursty_lag=miss_statistics(Bursty(0.9))[1],
    weakest_rate=miss_statistics(Correlated(0))[0],
    strongest_rate=miss_statistics(Correlated(0.9))[0],
)

# %% [markdown]
# The **published** sensor {cite:p}`spatialmemory` has a hidden state that drifts, and scales the
# chance of each error. Raising its strength from 0 to 0.9 mostly raises its miss rate, from
# {glue:text}`weakest_rate:.2f` to {glue:text}`strongest_rate:.2f`. The correlation between one miss
# and the next is only {glue:text}`published_lag:.2f`, where 0 is independence and 1 is a sure repeat.
#
# Our **bursty** sensor always misses 30% of the time. Each second it keeps its state, seen or
# missed, with a probability equal to the strength $s$, and otherwise draws it afresh. So a miss is
# followed by another, $t$ seconds later, with probability
#
# $$
# 0.3 + 0.7\, s^{t}.
# $$ (burst-repeat)
#
# At strength 0.9 the correlation is {glue:text}`bursty_lag:.2f`, and the mean burst lasts over ten
# seconds. That is much longer than most bursts of [a real detector](detector_bursts.ipynb), so the
# [next chapter](adaptive.ipynb) adds a sensor on the real time scale.
#
# ## Wait, or step aside
#
# Equation {eq}`burst-repeat` says that waiting makes a second look worth more. But a mug behind a kettle
# is missed from that spot for ever. Our **blind spots** sensor hides each thing from 30% of the
# spots where the agent can stand. Here the same five votes on a moved mug are spaced in three ways.

# %%
votes = {
    "at once": AlwaysVote(),
    "20 s apart": AlwaysVote(pause=19),  # a look takes the twentieth second
    "1 m apart": AlwaysVote(aside=1),
}
troubles = [
    ({"sensor": "bursts"}, Bursty(0.9)),
    ({"sensor": "blind spots"}, BlindSpots(0.3)),
]
spaced = chapter.sweep(MemoryTrial(votes, ["moved"], troubles))

# %% tags=["hide-input"]
spaced = summarize_trials(spaced, "sensor")
chapter.download("spaced_votes", spaced)
right = spaced.set_index(["policy", "sensor"])
shown = right.memory_correct.unstack(sort=False).map("{:.0%}".format).add_prefix("Right in ")
shown["Seconds"] = right.seconds.groupby("policy").mean()
chapter.table("spacing", shown.rename_axis("Five more looks"), digits=0)
for name, cure, trouble in [
    ("waited", "20 s apart", "bursts"),
    ("stepped", "1 m apart", "blind spots"),
]:
    cured, plain = right.loc[cure, trouble], right.loc["at once", trouble]
    chapter.claim(
        cured.memory_correct_low > plain.memory_correct_high, **{name: cured.memory_correct}
    )

# %% [markdown]
# Waiting cures bursts, with {glue:text}`waited:.0%` right, but it is slow. Only a step cures a blind
# spot, with {glue:text}`stepped:.0%` right. A step takes a few seconds, so it is also a short wait.
#
# ## The experiment
#
# The policies and scenarios are those of the [last chapter](main.ipynb), and so is the cost,
# {eq}`total-cost`. Each policy keeps one setting for every sensor and strength.

# %% tags=["hide-input", "remove-output"]
sensors = [({"model": m, "strength": s}, MODELS[m](s)) for m in model for s in strength]
runs = chapter.sweep(MemoryTrial(policies, scenarios, sensors))
summary = summarize_trials(runs, "model", "strength")
chapter.save(runs, summary)
tables = {cell: standings(rows) for cell, rows in runs.groupby(["model", "strength"], sort=False)}
chapter.download("standings", pd.concat(tables, names=["model", "strength"]))
table = without_twins(tables[hardest])
few = featured(table, ["trust_observation", "verify", "always_vote"])
shown = summary[summary.policy.isin(few) & (summary.model == model[-1])]
xlabel = f"strength of the {model[-1]} sensor"
chapter.figure("right_vs_strength", plot_curves(shown, "strength", xlabel, "memory_correct"))
quote_contest(chapter, table)

moved = summary.query("model == 'bursty' and scenario == 'moved'")
moved = moved.set_index(["policy", "strength"]).sort_index()
if "always_vote" in moved.index and strength[0] == 0:
    scattered, bunched = (moved.loc["always_vote", s] for s in (0, strength[-1]))
    chapter.claim(
        bunched.memory_correct_high < scattered.memory_correct_low,
        vote_moved=bunched.memory_correct,
        vote_unrelated=scattered.memory_correct,
    )

# %% [markdown]
# ```{glue:figure} right_vs_strength
# :name: fig-bursty-noise
# :alt: Right answers against strength, one panel for each scenario and one line for each policy.
#
# As the bursts lengthen, the quick vote on a moved mug falls to {glue:text}`vote_moved:.0%`. Bands
# are 95% intervals over {glue:text}`seeds` seeds.
# ```
#
# Here is the {glue:text}`model` sensor at strength {glue:text}`strength`, with the scenarios pooled.

# %% tags=["hide-input"]
chapter.table("at_hardest", readable(table))

# %% [markdown] tags=["top"]
# Change the strength, which says how alike two looks are, and watch the misses bunch together.

# %% tags=["hide-input", "top"]
ALT = "The sensor's reports of a mug, and how often each method is right"


def draw(value):
    return cause_and_effect(MODELS[model[-1]](value), tables[model[-1], value].loc[few])


scrubber(draw, {"How alike two looks are": strength}, ALT, start=strength[-1:])


# %% tags=["remove-cell"]
def run_at(value):
    sensor = MODELS[model[-1]](value)
    fresh = chapter.sweep(MemoryTrial(few, scenarios, [({}, sensor)]), chapter.seeds[:50])
    return cause_and_effect(sensor, standings(fresh).loc[few])


any_value = live(run_at, "strength", 0.85, ALT)
any_value

# %% [markdown]
# ## The published result, reproduced

# %% tags=["hide-input", "remove-output"]
PRINTED = {
    "trust_memory": [0.00, 0.00, 1.00, 0.00],
    "trust_observation": [0.83, 0.87, 0.13, 0.83],
    "gated_observation": [0.83, 0.00, 0.13, 0.83],
    "verify_no_reobserve": [0.53, 0.93, 0.33, 0.53],
    "verify": [0.90, 0.77, 1.00, 0.90],
}
AS_PUBLISHED = "model == 'published' and strength == 0.9"
chapter.download("against_printed", against_printed(summary.query(AS_PUBLISHED), PRINTED, seeds=30))
chapter.download("gains", gains := gains_from_looking(runs.query(AS_PUBLISHED)))
for scenario, gain in gains.iterrows():
    if scenario == "disappeared":
        chapter.claim(gain.low > -0.16, gain_gone=gain["mean"])
    else:
        chapter.claim(gain.low > 0, **{f"gain_{scenario}": gain["mean"]})

# %% [markdown]
# The published table uses its own sensor at strength 0.9, with 30 runs a cell. We agree that looking
# again still helps there: it adds {glue:text}`gain_moved:.2f` to the success rate for a moved mug,
# and {glue:text}`gain_noisy:.2f` after a false sighting.
#
# The table also has looking again *hurt* for a removed mug, 0.77 against 0.93, and blames the
# correlation. That gap was chance: on shared seeds the difference is {glue:text}`gain_gone:+.2f`.
# Looking again does not hurt there under our bursty sensor either. What bursts do is take away its
# gain for a moved mug.

# %% [markdown]
# ## Where it fails
#
# So far a false sighting has lasted for one look. Here it lasts longer, at miss rate 0.3.

# %% tags=["hide-input", "remove-output"]
LENGTHS = [1, 3, 10, 30]
lasting = {f"{n} seconds": Scenario(false_place="counter", false_seconds=n) for n in LENGTHS}
lasting |= {f"{n} looks": Scenario(false_place="counter", false_frames=n) for n in LENGTHS}
half = chapter.seeds[: (seeds + 1) // 2]
lies = summarize_trials(chapter.sweep(MemoryTrial(few, lasting, [({}, Independent(0.3))]), half))
chapter.download("lasting_sightings", lies)

figure, axes = panels(["It passes with time", "It follows the agent"], height=3.3)
for ax, unit in zip(axes, ("seconds", "looks"), strict=True):
    for name, rows in lies[lies.scenario.str.endswith(unit)].groupby("policy", sort=False):
        right = rows.memory_correct
        error = right - rows.memory_correct_low, rows.memory_correct_high - right
        ax.errorbar(LENGTHS, right, error, **look_of(name))
    ax.set(xscale="log", xlabel=f"the false sighting lasts ({unit})", ylim=(-0.04, 1.04))
    ax.set_xticks(LENGTHS, LENGTHS)
axes[0].set_ylabel("right answers")
axes[0].yaxis.set_major_formatter(PercentFormatter(1))
legend(figure)
chapter.figure("lasting", figure)

right = lies.set_index(["scenario", "policy"]).memory_correct
chapter.claim((best := right["30 looks"].max()) < 0.5, best_lasting=best)
chapter.quote(lasting_seeds=len(half))
if "adaptive" in few:
    chapter.quote(our_three=right["3 looks", "adaptive"], our_ten=right["10 seconds", "adaptive"])

# %% [markdown]
# ```{glue:figure} lasting
# :name: fig-lasting
# :alt: Right answers against the length of a false sighting, in seconds and in looks.
#
# A false sighting that repeats in every look defeats every method shown: the best is right in
# {glue:text}`best_lasting:.0%` of runs. Bars are 95% intervals over {glue:text}`lasting_seeds` seeds.
# ```
#
# Our policy is right in {glue:text}`our_ten:.0%` of runs after ten seconds of false sightings, and in
# {glue:text}`our_three:.0%` when the same one comes in three looks, however far apart. Looks that agree,
# and that should have erred differently, are what any method must take for proof.
#
# We wrote the bursty sensor, and developed our policy on it, with other seeds. To rerun this chapter
# with longer bursts:
#
# ```bash
# papermill notebooks/correlated.ipynb out.ipynb -p seeds 10 -p out_dir mine \
#     -p model bursty -p strength 0.8,0.95
# ```
