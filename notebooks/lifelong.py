# %% [markdown]
# # Does it stay right for long?
#
# An agent patrols a house through most of a day, while things move, vanish and come back. Its memory
# must follow the real changes, and ignore the ones that its sensor makes up.
#
# The strongest baseline with one setting for all sensors, the {glue:text}`rival`, is right
# {glue:text}`rival_right:.1%` of the time, for {glue:text}`rival_looks:.1f` looks and
# {glue:text}`rival_seconds:.0f` seconds a stop. Ours is right {glue:text}`our_right:.1%` of the time,
# for {glue:text}`our_looks:.1f` looks and {glue:text}`our_seconds:.0f` seconds.
# With looks, time and errors all priced, that baseline {glue:text}`rival_verdict`.

# %% tags=["parameters", "hide-cell"]
seeds = 24  # lives, each in a house of its own
first_seed = 0
actions = 2000  # steps and looks in one life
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
import numpy as np

from rsm.experiments.comparison import quote_contest, readable, standings, strongest
from rsm.experiments.contest import LIVES, TUNING_ACTIONS, Contest, contender_list, entered
from rsm.experiments.lives import Life, right_in_each_minute
from rsm.paper import Chapter, panels, scrubber
from rsm.paper.parameters import integer, sensor_list
from rsm.paper.style import label_of, look_of
from rsm.perception import SENSORS
from rsm.verification import Budget

chapter = Chapter(
    "lifelong",
    globals(),
    actions=integer(50, 100_000),
    policies=contender_list,
    sensors=sensor_list,
)
policies = entered(policies, sensors)
chapter.quote(seeds=seeds, actions=actions)

# %% [markdown]
# ## The experiment
#
# A house has four rooms and twelve objects. Each object stays at its usual place for a mean time of
# its own, from 2 to 48 hours. It is then put somewhere else or, one time in four, taken out of the
# house. It tends to come back within three hours.
#
# Every policy walks the same round of **stops**. At each stop it is asked about one object: one that
# the first look contradicts, or else the one in view that was asked about longest ago. A **life** is
# {glue:text}`actions:,` steps and looks. Each needs 30 seconds of recharging, so a policy that looks a
# lot gets round the house less often.
#
# In every minute we check each belief. It is right if such an object is at the believed place, or if
# it says "gone" and none is in the house. The cost is {eq}`total-cost` for one stop: its looks, the
# seconds spent walking, waiting and looking, and the chance that a question about any object, at any
# time, would be answered wrongly.
#
# The sensors and baselines are those of [the contest](adaptive.ipynb). The baselines were tuned anew
# for this patrol, on only a few short lives for each sensor, so a longer search might do better.

# %% tags=["hide-input"]
lives = f"{LIVES.cases * len(SENSORS)} other lives of {TUNING_ACTIONS} actions"
about = f"the baselines' settings, tuned on {lives}"
settings = LIVES.settings(chapter, about)


# %%
def one_life(seed):
    return [Life(seed, sensors[seed % len(sensors)], actions)]


contest = Contest(one_life, policies, settings)
runs = chapter.sweep(contest)  # a row for each life

# %% tags=["hide-input", "remove-output"]
ALSO = ["stale", "falsely_gone", "minutes_to_recover"]
table = standings(runs, ALSO)
chapter.save(runs, table.reset_index())
quote_contest(chapter, table)

# %% [markdown] tags=["top"]
# Pick an object from one life. The grey band is where it was, and the line is where the agent believed
# it to be. These are the objects that moved most, of those that have no look-alike.

# %% tags=["hide-input", "top"]
(life,) = one_life(chapter.seeds[min(2, seeds - 1)])
shown = [x for x in dict.fromkeys(["verify", strongest(table), "adaptive"]) if x in policies]
shown = shown or policies[:3]
believed = {x: life.live(contest.lineup(life.sensor)[x], Budget()).believed for x in shown}
hours = np.arange(life.minutes) / 60


def turning_points(track):
    """The hours and the places of a track's changes, and of its two ends."""
    minutes = [0, *np.flatnonzero(np.diff(track)) + 1, len(track) - 1]
    return hours[minutes], track[minutes]


def draw_life(label):
    figure, axes = panels([label_of(name) for name in shown], height=1.6, columns=1)
    beliefs = [believed[name][list(life.truth).index(label)] for name in shown]
    visited, told = np.unique([*life.truth[label], *beliefs]), []
    for ax, name, belief in zip(axes, shown, beliefs, strict=True):
        when, rows = turning_points(visited.searchsorted(life.truth[label][0]))
        ax.hlines(rows[:-1], when[:-1], when[1:], "#D9D9D9", linewidth=11, label="truth", zorder=1)
        when, rows = turning_points(visited.searchsorted(belief))
        ax.step(when, rows, where="post", color=look_of(name)["color"], lw=1.2, label="belief")
        ax.set_yticks(range(len(visited)), [life.places[x] or "gone" for x in visited], size=9)
        ax.set_ylim(-0.6, len(visited) - 0.4)
        share = right_in_each_minute(life.truth[label], belief).mean()
        told.append(f"{label_of(name)}: right {share:.0%} of the time.")
    axes[-1].set_xlabel(f"hours (sensor: {label_of(life.sensor)})")
    return figure, " ".join(told)


single = [label for label, objects in life.truth.items() if len(objects) == 1]
busiest = sorted(single, key=lambda label: -np.count_nonzero(np.diff(life.truth[label])))[:5]
scrubber(draw_life, {"object": busiest}, "An object's true and believed place over time", menu=True)

# %% [markdown]
# ## The result
#
# There are two ways to be wrong. A **stale** belief names a place where the object is not. A **false
# removal** says that it has gone while it is in the house. No method can be always right, since things
# move while the agent is elsewhere.

# %% tags=["hide-input"]
errors = {"Stale": table.stale, "False removal": table.falsely_gone}
errors = {heading: [f"{share:.1%}" for share in shares] for heading, shares in errors.items()}
chapter.table("contest", readable(table).drop(columns="Name to type").assign(**errors))
if "adaptive" in policies:
    delays = table.minutes_to_recover
    chapter.quote(our_delay=delays["adaptive"], least_delay=delays.drop("adaptive").min())

# %% [markdown]
# *Beyond ours* is the added cost in the same {glue:text}`seeds` lives, with its 95% interval. The strongest
# baseline that is tuned per sensor, the {glue:text}`specialist`, {glue:text}`specialist_verdict`.
#
# ## Where it fails
#
# A patrol is slow to notice. Ours takes {glue:text}`our_delay:.0f` minutes on average to catch up with a
# change, and the quickest baseline {glue:text}`least_delay:.0f`.
#
# We wrote these houses and sensors, and only the seeds are held out. To rerun with longer lives
# and fewer policies:
#
# ```bash
# papermill notebooks/lifelong.ipynb out.ipynb -p seeds 6 -p out_dir mine \
#     -p actions 6000 -p policies verify,adaptive
# ```
