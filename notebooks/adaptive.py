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
from rsm.experiments.ablation import PARTS, without_each_part
from rsm.experiments.charts import cause_and_effect, plot_costs
from rsm.experiments.comparison import (
    PER_SENSOR,
    by_sensor,
    featured,
    quote_contest,
    readable,
    standings,
    winner,
    without_twins,
)
from rsm.experiments.contest import EPISODES, TUNED, Contest, contender_list, entered
from rsm.experiments.replay import Replay
from rsm.experiments.trials import Questions, summarize_trials
from rsm.paper import Chapter, calibration_error, live, reliability, scrubber
from rsm.paper.parameters import choice, number, optional, sensor_list, several
from rsm.paper.style import label_of
from rsm.perception import load_sensor
from rsm.verification import PUBLISHED, Adaptive, Budget
from rsm.world import SCENARIOS

chapter = Chapter(
    "adaptive",
    globals(),
    sure=optional(number(0.5, 1)),
    sensors=sensor_list,
    policies=contender_list,
    scenarios=several(choice(SCENARIOS)),
)
policies = entered(policies, sensors)
ours = Adaptive() if sure is None else Adaptive(sure)
sixth = chapter.seeds[: -(-seeds // 6)]
chapter.quote(seeds=seeds, sixth=len(sixth), sensors=len(sensors))


def questions(seed, sensors=sensors):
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
# aside, and each gets the same search, on seeds that are not reported. It is **tuned once** for all six
# sensors. A row marked **per sensor** is tuned for the sensor at hand, as if an engineer had measured
# it. Our policy has one setting for all.

# %% tags=["hide-input"]
about = f"the baselines' settings, tuned on {EPISODES.cases} other runs under each sensor"
settings = EPISODES.settings(chapter, about)

# %%
contest = Contest(questions, policies, settings, price, given={"adaptive": ours})
runs = chapter.sweep(contest)

# %% [markdown] tags=["top"]
# The mug has moved to the counter. Pick a sensor, and see where (black dots) and when our policy looks.
# Each run is a typical one: of those whose first look misses the mug, it is the one of median length.

# %% tags=["hide-input", "top"]
hero = "adaptive" if "adaptive" in policies else policies[0]
explored = [Episodes(seed) for seed in sixth]


def typical(sensor):
    policy, scenario = contest.lineup(sensor)[hero], SCENARIOS[scenarios[0]]
    replays = [Replay(each, policy, scenario, load_sensor(sensor)) for each in explored]
    missing = [replay for replay in replays if not replay.steps[0].readings] or replays
    return sorted(missing, key=lambda replay: replay.outcome.seconds)[len(missing) // 2]


case = {label_of(sensor): typical(sensor) for sensor in sensors}
alt = "The spots that the agent looked from, and its belief about the mug after each look"
start = [label_of("bursty" if "bursty" in sensors else sensors[0])]
scrubber(lambda name: case[name].picture(), {"sensor": list(case)}, alt, start, menu=True)

# %% [markdown]
# ## The result

# %% tags=["hide-input", "remove-output"]
chapter.save(runs, summarize_trials(runs, "sensor"))
chapter.download("standings", table := standings(runs))
looking = [x for x in table.index if table.looks[x] > 0 or x not in PUBLISHED]
table = without_twins(table.loc[looking or table.index])
chapter.figure("costs", plot_costs(table, price))
quote_contest(chapter, table)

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
# Here is our policy under each sensor. The *calibration error* is the mean gap between the probability
# that it states and how often it is right, over ten bins. The last columns are what the cheapest
# baseline there costs beyond ours, so a negative one is a loss for ours.

# %% tags=["hide-input"]
if "adaptive" in policies:
    chapter.table("by_sensor", card := by_sensor(runs), digits=3)
    chapter.quote(
        hardest=card.Right.idxmin(),
        hardest_right=card.Right.min(),
        our_error=card["Calibration error"].max(),
    )

# %% [markdown]
# ## Try another price
#
# The prices are our choice, so see how the ranking moves with them. At each price, the baselines
# were tuned again, once for all sensors, and our policy is simply told the price. The stated price
# shows the runs above, and the others the first {glue:text}`sixth` of their seeds.

# %% tags=["hide-input"]
rivals = [x for x in policies if x in (*TUNED, "sidestepping", "adaptive") or label_of(x) == x]
rivals = rivals or [x for x in policies if not x.endswith(PER_SENSOR)] or policies
at_price = {price: standings(runs[runs.policy.isin(rivals)])}
for other in EPISODES.prices:
    repriced = replace(contest, policies=rivals, price=other)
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
    return plot_costs(rows, offers[offer]), winner(rows), readable(rows, brief=True)


alt = "Each method's cost at one price, split into looks, time and wrong answers"
scrubber(draw_price, {"price in looks": list(offers)}, alt, [list(offers)[ordered.index(price)]])

# %% [markdown]
# Ours has the lowest mean cost at {glue:text}`prices_won` of these {glue:text}`prices` prices.
# In live Jupyter, the notebook also has a slider that runs any miss rate.


# %% tags=["remove-cell"]
def run_at(missed):
    sensor = f"bursty(miss_rate={missed})"
    few = entered(featured(table, ["verify"]), [sensor])
    noisy = replace(contest, cases=lambda seed: questions(seed, [sensor]), policies=few)
    return cause_and_effect(load_sensor(sensor), standings(chapter.sweep(noisy, sixth)))


any_value = live(run_at, "miss rate", 0.3, "Long bursts, and how often each method is right")
any_value

# %% [markdown]
# ## What each part earns
#
# Each row switches one part of our policy or memory off, under all the sensors. The last column is
# what that adds to the cost, with a 95% interval that is paired over {glue:text}`sixth` seeds.

# %% tags=["hide-input"]
if "adaptive" in policies:
    variants = without_each_part(ours) | {"hasty": replace(ours, sure=0.6)}
    ablated = chapter.sweep(replace(contest, policies=list(variants), given=variants), sixth)
    hasty, ablated = ablated[ablated.policy == "hasty"], ablated[ablated.policy != "hasty"]
    bins = reliability(hasty.probability, hasty.memory_correct)
    chapter.quote(hasty_error=calibration_error(bins))
    whole = runs[(runs.policy == "adaptive") & runs.seed.isin(sixth)]
    parts = (
        standings(pd.concat([ablated, whole]))
        .drop("adaptive")
        .sort_values("extra", ascending=False)
    )
    parts = parts.rename(index=PARTS)
    shown = readable(parts).drop(columns="Name to type").rename(columns={"Method": "Without"})
    chapter.table("parts", shown)
    for name, chosen in {
        "earning": parts.extra > parts.extra_margin,
        "idle": ~(parts.extra > parts.extra_margin),
    }.items():
        chapter.claim(chosen.any(), **{name: "; ".join(parts.index[chosen])})

# %% [markdown]
# These parts clearly earn their place here: {glue:text}`earning`. These do not: {glue:text}`idle`.
# Three more parts are left out, since this experiment cannot test them: its scores are drawn at random,
# its sensor never goes dark, and its history is five minutes long, which is too short for a habit.
#
# ## Where it fails
#
# Its hardest sensor is {glue:text}`hardest`, where it is right in {glue:text}`hardest_right:.1%` of
# runs. Its calibration error is at most {glue:text}`our_error:.3f` under any one sensor, but a policy
# that stops only when it is sure puts most answers in one bin, so that is an easy test. Made to answer as
# soon as it is 60% sure, it has a calibration error of {glue:text}`hasty_error:.3f`.
#
# We wrote these sensors, and developed our policy on them, with other seeds. Its model was chosen to
# cover the kinds of error that they make, and the constants of its stopping rule were chosen partly on
# them. [Errors that we did not design](rooms.ipynb) are the harder test. To rerun this chapter with your own choice of sensors:
#
# ```bash
# papermill notebooks/adaptive.ipynb out.ipynb -p seeds 10 -p out_dir mine \
#     -p sensors "bursty(strength=0.5),blind_spots"
# ```
