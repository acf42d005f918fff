# %% [markdown]
# # Does it find things sooner?
#
# In houses with walls, doors and look-alikes, an agent is sent to fetch things that may have moved.
# A wrong belief now costs a walk, and every second counts.
#
# The strongest baseline with one setting for all sensors, the {glue:text}`rival`, finds
# {glue:text}`rival_right:.1%` of them, in {glue:text}`rival_looks:.1f` looks and
# {glue:text}`rival_seconds:.0f` seconds each. Our policy finds {glue:text}`our_right:.1%`, in
# {glue:text}`our_looks:.1f` looks and {glue:text}`our_seconds:.0f` seconds.
# With looks, time and errors all priced, that baseline {glue:text}`rival_verdict`.

# %% tags=["parameters", "hide-cell"]
seeds = 96  # houses, with five errands in each
first_seed = 0
house = None  # a house file, in place of generated houses
policies = [  # names, with arguments or not, or "module:name"; "all" adds the rest
    "trust_observation",
    "verify",
    "paused_vote",
    "paused_vote_per_sensor",
    "sequential",
    "sequential_per_sensor",
    "persistence",
    "persistence_per_sensor",
    "log_odds",
    "log_odds_per_sensor",
    "adaptive",
]
jobs = -1  # processes; -1 is one for each core
out_dir = None  # a folder for the tables and figures
sensors = "all"  # the seeds take turns with these; names, with arguments or not, or "module:Class"

# %% tags=["hide-cell"]
from dataclasses import replace

from rsm import InputError
from rsm.errors import counted
from rsm.experiments.charts import cause_and_effect
from rsm.experiments.comparison import quote_contest, readable, standings, strongest
from rsm.experiments.contest import HOUSES, Contest, contender_list, entered
from rsm.experiments.errands import Errands
from rsm.paper import Chapter, live, panels, scrubber
from rsm.paper.parameters import optional, sensor_list, text
from rsm.paper.style import label_of, look_of
from rsm.perception import SENSORS, load_sensor
from rsm.verification import Budget
from rsm.world import read_house
from rsm.world.drawing import draw_house

chapter = Chapter(
    "houses", globals(), house=optional(text), policies=contender_list, sensors=sensor_list
)
own_house = read_house(house) if house else None
if own_house and not own_house.items:
    raise InputError(f"{house}: there is nothing to search for; write 'T = table: blue mug'")
policies = entered(policies, sensors)
chapter.quote(seeds=seeds)

# %% [markdown]
# ## The experiment
#
# A generated house has 2 to 12 rooms and up to 200 objects under 48 labels, so many are alike. The
# agent tours it once. Six hours later half of the objects have been put somewhere at random, and it
# is sent on five **errands**, each to fetch one label. It succeeds by naming a place that truly holds
# such an object, and walking there. It may name one place, and spend 500 steps and looks.
#
# One planner serves every policy. It walks to the spot with the best chance in view for the steps
# that it takes, going by the policy's memory. There the policy decides whether the object is in view.
#
# The cost is {eq}`total-cost`, with every look and second counted, and a failed errand as a wrong
# answer. The sensors and baselines are [the last chapter's](adaptive.ipynb). The baselines were tuned
# anew for errands, on only ten houses for each sensor, so a longer search might do better.

# %% tags=["hide-input"]
about = f"the baselines' settings, tuned on {HOUSES.cases * len(SENSORS)} other houses"
settings = HOUSES.settings(chapter, about)


# %%
def one_house(seed):
    return [Errands(seed, sensors[seed % len(sensors)], own_house)]


contest = Contest(one_house, policies, settings)
runs = chapter.sweep(contest)  # a row for each errand

# %% tags=["hide-input", "remove-output"]
ALSO = ["spl", "steps", "waited"]
table = standings(runs, ALSO)
chapter.save(runs, table.reset_index())
quote_contest(chapter, table)
shown = [x for x in (strongest(table), "adaptive") if x in policies] or policies[:2]
if "adaptive" in shown and len(shown) == 2:
    chapter.quote(rival_spl=table.spl[shown[0]], our_spl=table.spl["adaptive"])

# %% [markdown] tags=["top"]
# Drag through the errands of a typical house: the one in which the gap between these two methods is the
# median. Each route starts at the square. Rings mark the places that hold the object, and dots the spots
# where the agent stopped to ask the policy.

# %% tags=["hide-input", "top"]
costs = runs.pivot_table("cost", "seed", "policy")
gaps = (costs[shown[0]] - costs[shown[-1]]).sort_values(kind="stable")
(case,) = one_house(int(gaps.index[len(gaps) // 2]))
lineup = contest.lineup(case.sensor)
walks = {name: list(case.searches(lineup[name], Budget())) for name in shown}


def draw_errand(errand):
    target, told = case.targets[errand - 1], []
    figure, axes = panels([label_of(name) for name in shown], height=3.6)
    for ax, name in zip(axes, shown, strict=True):
        row, (_, route, stops) = walks[name][errand - 1]
        color = look_of(name)["color"]
        draw_house(ax, case.house, names=False)
        ax.plot(*zip(*route, strict=True), color=color, marker="s", markersize=8, markevery=[0])
        ax.plot(*zip(*stops, strict=True), "o", color=color)
        for place in case.places_of(target):
            ax.plot(*case.house.plan.furniture[place], "ko", markersize=14, markerfacecolor="none")
        steps, looks = counted(row["steps"], "step"), counted(row["looks"], "look")
        spent = f"{steps}, {looks}, {row['seconds']:.0f} s"
        told.append(f"{label_of(name)}: {'found' if row['success'] else 'failed'}; {spent}.")
    figure.suptitle(f"Fetch the {target} (sensor: {label_of(case.sensor)})")
    return figure, " ".join(told)


errands = range(1, len(case.targets) + 1)
scrubber(draw_errand, {"errand": errands}, "Each policy's route through the house")

# %% [markdown]
# ## The result

# %% tags=["hide-input"]
chapter.table("contest", readable(table))

# %% [markdown]
# The last column is the cost beyond ours in the same {glue:text}`seeds` houses, with its 95% interval.
# The strongest baseline that is tuned per sensor, the {glue:text}`specialist`,
# {glue:text}`specialist_verdict`.
#
# Navigation is often scored by success weighted by path length {cite:p}`anderson2018`: each success
# counts as the fewest actions possible, divided by the steps and looks spent. That leaves waiting
# free, and no method was tuned for it. Ours scores {glue:text}`our_spl:.2f`, and the strongest
# baseline that is tuned once {glue:text}`rival_spl:.2f`.
#
# In live Jupyter, the notebook also has a slider that runs any miss rate.


# %% tags=["remove-cell"]
def run_at(missed):
    sensor = f"bursty(miss_rate={missed})"
    noisy = replace(contest, cases=lambda seed: [Errands(seed, sensor, own_house)], policies=shown)
    fresh = chapter.sweep(noisy, chapter.seeds[:12])
    return cause_and_effect(load_sensor(sensor), standings(fresh))


any_value = live(run_at, "miss rate", 0.3, "Long bursts, and how many errands each method finishes")
any_value

# %% [markdown]
# ## Where it fails
#
# The policies are told the price of an error, but not that there are two kinds. To name a wrong place
# fails the errand, while to overlook the object only lengthens the search. Tuning fits the
# baselines to that, and nothing fits ours. We wrote these houses and sensors, and only the seeds are
# held out.
#
# A house is [a small text file](../book/manual/houses.md), so you can search your own:
#
# ```bash
# papermill notebooks/houses.ipynb out.ipynb -p seeds 10 -p out_dir mine \
#     -p house examples/flat.txt
# ```
