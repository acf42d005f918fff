# %% [markdown]
# # When is a look worth taking?
#
# When it is likely to prevent an error that would cost more than the look. Our policy learns how its
# sensor errs, and from that chooses whether to look again now, later, from elsewhere, or not at all.
#
# Over {glue:text}`sensors` simulated sensors, the strongest baseline with one setting for them all is
# the {glue:text}`rival`. It is right in {glue:text}`rival_right:.1%` of runs, for
# {glue:text}`rival_looks:.1f` extra looks and {glue:text}`rival_seconds:.1f` seconds, a total cost of
# {glue:text}`rival_cost:.1f`. Ours is right in {glue:text}`our_right:.1%`, for
# {glue:text}`our_looks:.1f` looks and {glue:text}`our_seconds:.1f` seconds, a total cost of
# {glue:text}`our_cost:.1f`. On the same seeds, that baseline {glue:text}`rival_verdict`.

# %% tags=["parameters", "hide-cell"]
seeds = 200  # runs in each scenario under each sensor; the variants take the first sixth
first_seed = 0
sure = None  # the probability at which our policy stops; None is its default
sensors = "all"  # names, with arguments or not, or "module:Class"
policies = "all"  # names, with arguments or not, or "module:name"
scenarios = ["moved", "disappeared", "noisy", "multi_change"]
jobs = -1  # processes; -1 is one for each core
out_dir = None  # a folder for the tables and figures

# %% tags=["hide-cell"]
from dataclasses import replace

import pandas as pd

from rsm.agent import Episodes
from rsm.experiments.ablation import PARTS, plot_parts, report_card, without_each_part
from rsm.experiments.charts import plot_costs, plot_reliability
from rsm.experiments.comparison import (
    PER_SENSOR,
    by_sensor,
    featured,
    name_of,
    quote_contest,
    quote_losses,
    readable,
    standings,
    standings_by,
    style_of,
    without_twins,
)
from rsm.experiments.contest import (
    EPISODES,
    TUNED,
    Contest,
    Lineup,
    contender_list,
    recorded_settings,
)
from rsm.experiments.replay import Replay
from rsm.experiments.trials import Questions, source_of, summarize_trials
from rsm.paper import Chapter, calibration_error, reliability, scrubber
from rsm.paper.parameters import choice, number, optional, sensor_list, several
from rsm.paper.style import label_of
from rsm.perception import load_sensor
from rsm.verification import Adaptive, Budget
from rsm.world import SCENARIOS

chapter = Chapter(
    "adaptive",
    globals(),
    sure=optional(number(0.5, 1)),
    sensors=sensor_list,
    policies=contender_list,
    scenarios=several(choice(SCENARIOS)),
)
ours = Adaptive() if sure is None else Adaptive(sure)
sixth = chapter.seeds[: -(-seeds // 6)]
chapter.quote(seeds=seeds, sixth=len(sixth), sensors=len(sensors))


def questions(seed):
    explored = Episodes(seed)
    return [Questions(explored, seed, sensor, scenarios) for sensor in sensors]


# %% [markdown]
# ## A fair contest
#
# The house and the scenarios are those of [the first experiment](main.ipynb). No method is told
# which of these sensors it has:
#
# - *Clean* (`clean`) never errs. All the others name a wrong place in 8% of detections.
# - *Independent* (`independent`) misses 30% of the time, afresh in every look.
# - *Long bursts* (`bursty`) misses as often, for over ten seconds at a time.
# - *Blind spots* (`blind_spots`) always misses each thing from 30% of spots.
# - *Short bursts* (`real_bursts`) is fitted to [a real detector](detector_bursts.ipynb). It misses 17%
#   of the time, for about a quarter of a second, though some things stay hard to see for much longer.
# - *Objects only* (`objects_only`) misses objects half the time, for about a minute. It never misses
#   furniture, so the furniture makes it look perfect.
#
# One price holds for every method, {eq}`total-cost`. It tells a policy when to stop. Suppose that one
# more look, after a wait of four seconds, would settle the question:

# %%
price = Budget()
print("the look costs", price.cost(looks=1, seconds=5))
for doubt in (0.05, 0.005):
    risk = price.cost(looks=0, seconds=0, wrong=doubt)
    print(f"answering now, with {doubt:.1%} doubt, costs", risk)

# %% [markdown]
# So the look is worth taking at 5% doubt, and not at 0.5%. The hard part is to know the doubt, and
# how far a look would lower it. The [method](../book/method.md) gives our model of both.
#
# The baselines do not weigh prices, so we tune them for this one. Every baseline may wait and step
# aside, and each gets the same search, on seeds that are not reported. Each has two rows: **tuned
# once** for all six sensors, and tuned **per sensor**, as if an engineer had measured the sensor at
# hand. Our policy has one setting for all.

# %% tags=["hide-input"]
about = f"the baselines' settings, tuned on {EPISODES.cases} other runs under each sensor"
settings = recorded_settings(chapter, EPISODES, about)
chapter.download("settings", settings)

# %%
baselines = Lineup(settings, price)
contest = Contest(questions, policies, baselines, given={"adaptive": ours})
runs = chapter.sweep(contest)

# %% [markdown]
# ## One case
#
# The mug has moved to the counter. Pick a sensor, and see where and when our policy looks. The seed
# is picked from this run, as one on which the sensors miss the mug and make it act differently.

# %% tags=["hide-input"]
hero = "adaptive" if "adaptive" in policies else policies[0]
own = runs[(runs.policy == hero) & (runs.scenario == scenarios[0])]
acts = own.assign(act=list(zip(own.looks, own.steps, own.waited, strict=True))).groupby("seed")
varied = (acts.act.nunique() - acts.looks.max().clip(lower=8)).nlargest(10)  # and not too long


def replays(seed):
    scenario = SCENARIOS[scenarios[0]]
    return {
        label_of(x): Replay(contest.policy(hero, x), scenario, load_sensor(x), seed)
        for x in sensors
    }


def first_misses(case):
    return sum(not replay.steps[0].readings for replay in case.values())


case = max(map(replays, varied.index.tolist()), key=first_misses)
alt = "The spots that the agent looked from, and its belief about the mug after each look"
start = [label_of("bursty" if "bursty" in sensors else sensors[0])]
scrubber(lambda name: case[name].overview(), {"sensor": list(case)}, alt, start, menu=True)

# %% [markdown]
# ## The result

# %% tags=["hide-input", "remove-output"]
chapter.save(runs, summarize_trials(runs, "sensor"))
chapter.download("standings", table := standings(runs))
tables = standings_by(runs, ["sensor"]).join(report_card(runs))
chapter.download("standings_by_sensor", tables)
looking = [x for x in table.index if table.looks[x] > 0 or source_of(x) != "published"]
table = without_twins(table.loc[looking or table.index])
chapter.figure("costs", plot_costs(table, price))
quote_contest(chapter, table)
quote_losses(chapter, tables)

# %% [markdown]
# ```{glue:figure} costs
# :name: fig-costs
# :alt: A bar for each method, which splits its cost into looks, time and wrong answers.
#
# What a question costs, with the sensors and scenarios pooled. Lines are 95% intervals over
# {glue:text}`seeds` seeds. The policies that never look again cost far more, and are left out.
# ```

# %% tags=["hide-input"]
chapter.table("contest", readable(table))

# %% [markdown]
# The last column is the cost beyond ours on the same seeds, with its 95% interval. The strongest
# baseline that is tuned once {glue:text}`rival_verdict`. The strongest that is tuned per sensor, the
# {glue:text}`specialist`, {glue:text}`specialist_verdict`.
#
# Here is our policy under each sensor, beside the cost of the cheapest baseline there. *Worst* is its
# share of right answers in its worst scenario. The *calibration error* is the mean gap between the
# probability that it states and how often it is right, over ten bins.

# %% tags=["hide-input"]
columns = {
    "Right": ("right", ".1%"),
    "Worst": ("worst_scenario", ".1%"),
    "Calibration error": ("calibration_error", ".3f"),
    "Looks": ("looks", ".1f"),
    "Seconds": ("seconds", ".1f"),
}
chapter.table("by_sensor", by_sensor(tables, columns))
if "adaptive" in policies:
    card = tables.xs("adaptive", level="policy")
    chapter.quote(
        hardest=label_of(card.right.idxmin()),
        hardest_right=card.right.min(),
        our_error=card.calibration_error.max(),
    )

# %% [markdown]
# ## Try another price
#
# The prices are our choice, so see how the ranking moves with them. At each price, the baselines
# were tuned again, once for all sensors, and our policy is simply told the price. The stated price
# shows the runs above, and the others the first {glue:text}`sixth` of their seeds.

# %% tags=["hide-input"]
rivals = [x for x in policies if x in (*TUNED, "sidestepping", "adaptive") or name_of(x) == x]
rivals = rivals or [x for x in policies if not x.endswith(PER_SENSOR)] or policies
at_price = {price: standings(runs[runs.policy.isin(rivals)])}
for other in EPISODES.prices:
    repriced = replace(contest, policies=rivals, lineup=Lineup(settings, other))
    at_price[other] = standings(chapter.sweep(repriced, sixth))
keyed = {(x.second_price, x.error_price): rows for x, rows in at_price.items()}
chapter.download("prices", pd.concat(keyed, names=["second_price", "error_price"]))
chapter.quote(prices=len(at_price))
if "adaptive" in rivals and len(rivals) > 1:
    chapter.quote(prices_won=sum(rows.index[0] == "adaptive" for rows in at_price.values()))

ordered = sorted(at_price, key=lambda x: x.error_price / x.second_price)
offers = {f"a second {x.second_price:g}, an error {x.error_price:g}": x for x in ordered}


def draw_price(offer):
    rows = without_twins(at_price[offers[offer]])
    return plot_costs(rows, offers[offer]), readable(rows, brief=True)


alt = "Each method's cost at one price, split into looks, time and wrong answers"
scrubber(draw_price, {"price in looks": list(offers)}, alt, [list(offers)[ordered.index(price)]])

# %% [markdown]
# Ours has the lowest mean cost at {glue:text}`prices_won` of these {glue:text}`prices` prices.
#
# ## What each part earns

# %% tags=["hide-input", "remove-output"]
if "adaptive" in policies:
    variants = without_each_part(ours) | {"hasty": replace(ours, sure=0.6)}
    ablated = chapter.sweep(replace(contest, policies=list(variants), given=variants), sixth)
    hasty, ablated = ablated[ablated.policy == "hasty"], ablated[ablated.policy != "hasty"]
    chapter.download("parts", parts := standings(ablated))
    chapter.download("parts_by_sensor", standings_by(ablated, ["sensor"]))
    chapter.figure("ablation", plot_parts(parts))
    parts = parts.drop("adaptive").sort_values("extra", ascending=False)
    for name, chosen in {
        "earning": parts.extra > parts.extra_margin,
        "idle": parts.extra.abs() <= parts.extra_margin,
        "harming": parts.extra < -parts.extra_margin,
    }.items():
        listed = "; ".join(PARTS.get(part, part) for part in parts.index[chosen])
        chapter.claim(chosen.any(), **{name: listed})

# %% [markdown]
# ```{glue:figure} ablation
# :name: fig-parts
# :alt: The cost that is added when each part of our policy or memory is switched off.
#
# Each row switches one part off, under all the sensors. Lines are 95% intervals, paired over
# {glue:text}`sixth` seeds.
# ```
#
# These parts clearly earn their place here: {glue:text}`earning`. For these the interval includes
# zero: {glue:text}`idle`. This experiment cannot test every part. Its scores are drawn at random, its
# sensor never goes dark, and its history is five minutes long, which is too short for a habit. A part
# may also help under one sensor and cost under another, as
# [the figures for each sensor](../book/results/adaptive/parts_by_sensor.csv) show. In the book's run,
# learning the sensor pays by saving looks where waiting is useless, and does not clearly pay under any
# of the three sensors with bursts. That switch covers the sensor's rates as well as its kind of error.
#
# ## Can its probabilities be believed?

# %% tags=["hide-input", "remove-output"]
stating = [x for x in featured(table, ["verify"]) if not x.endswith(PER_SENSOR)] or policies
answers = {name: runs[runs.policy == name] for name in stating}
looks = {name: style_of(name) for name in stating}
if "adaptive" in policies:
    answers["hasty"] = hasty
    looks["hasty"] = looks["adaptive"] | {
        "label": "Ours, stopped at 60%",
        "linestyle": ":",
        "mfc": "white",
    }
bins = {name: reliability(x.probability, x.memory_correct) for name, x in answers.items()}
chapter.download("calibration", pd.concat(bins, names=["policy", None]).droplevel(1))
chapter.figure(
    "reliability", plot_reliability({x: b[b.runs >= 20] for x, b in bins.items()}, looks)
)
if "hasty" in bins:
    chapter.quote(hasty_error=calibration_error(bins["hasty"]))

# %% [markdown]
# ```{glue:figure} reliability
# :name: fig-reliability
# :alt: The share of right answers against the stated probability, beside the diagonal.
#
# A method whose probabilities can be believed lies on the diagonal. The sensors are pooled, and each
# point is a bin of at least 20 answers, with its 95% interval.
# ```
#
# Our calibration error is at most {glue:text}`our_error:.3f` under any one sensor. A policy that
# stops only when it is sure puts most answers in one bin, so that is an easy test. Made to answer as
# soon as it is 60% sure, ours has a calibration error of {glue:text}`hasty_error:.3f`.
#
# ## Where it fails
#
# Its hardest sensor is {glue:text}`hardest`, where it is right in {glue:text}`hardest_right:.1%` of
# runs. Taking the sensors one by one, some baseline that is tuned once is clearly cheaper than ours under
# {glue:text}`lost_once`. Some baseline that is tuned for the sensor is clearly cheaper under
# {glue:text}`lost_per_sensor`.
#
# In the book's run, ours pays for caution: it is about as often right as the strongest baseline, and
# takes more looks. It allows that errors may repeat, and that the sensor may have changed.
# Under the clean sensor both doubts are wasted, and switching off either makes it cheaper. Its low
# mean cost comes from the hardest sensor alone: under each of the others, some baseline that is tuned
# once has a lower one.
#
# We wrote these sensors, and developed our policy on them, with other seeds. Its model was chosen to
# cover the kinds of error that they make, and the constants of its stopping rule were chosen partly on
# them. [Errors that we did not design](rooms.ipynb) are the harder test. To rerun this chapter with your own choice of sensors:
#
# ```bash
# papermill notebooks/adaptive.ipynb out.ipynb -p seeds 10 -p out_dir mine \
#     -p sensors "bursty(strength=0.5),blind_spots"
# ```
