# %% [markdown]
# # Where is it at this hour?
#
# A robot glances into a room now and then, and misses three things in ten. Can it learn a home's
# routines from that, and learn that some things are usually where it never looks?
#
# In two simulated homes, with a look every {glue:text}`minutes` minutes, the memory has moving
# objects at the right place {glue:text}`homes:.1%` of the time. From the same looks, the strongest
# baseline in each home ({glue:text}`homes_rival_name`) gets {glue:text}`homes_rival:.1%`. For one real
# person, who is mostly out of the office, the memory gets {glue:text}`office:.1%`, and the strongest
# baseline ({glue:text}`office_rival_name`) {glue:text}`office_rival:.1%`.

# %% tags=["parameters", "hide-cell"]
seeds = 5  # each draws the looks and the sensor's errors afresh
first_seed = 0
every = [60]  # minutes between looks in the homes, in tens
days = 30  # of the made-up home
rules = None  # memories of your own, as "module:name", to run beside ours
jobs = -1  # processes; -1 is all cores
out_dir = None  # where to write tables and figures

# %% tags=["hide-cell"]
from functools import cache

import numpy as np
import pandas as pd

from rsm import Detection, Frame, InputError, Memory
from rsm.experiments import homer, routines
from rsm.experiments.data import checksums
from rsm.paper import Chapter, legend, mean_interval, paired, panels, scrubber
from rsm.paper.parameters import integer, rule_list, several
from rsm.paper.records import rounded
from rsm.paper.style import BLACK, BLUE, GREY, RED, label_of
from rsm.scoring import load_rule
from rsm.scoring.methods import OURS

chapter = Chapter(
    "routines", globals(), every=several(integer(10, 1440)), days=integer(21, 1000), rules=rule_list
)
RULES = {name: load_rule(name) for name in [OURS, *rules]}
if odd := [minutes for minutes in every if minutes % 10]:
    raise InputError(f"parameter every: {odd[0]} is not a multiple of 10 minutes")
HOURS, WATCHED = np.arange(6, 24, 1 / 3), [1, 4, 8, 16, 32]


@cache
def watch(minutes):
    """The made-up mug's sightings, and after each of `WATCHED` days its forecast for the next."""
    home, memory, sightings, forecasts = routines.made_up(max(WATCHED), 0), Memory(), [], {}
    for frame in routines.home_patrol(home, minutes, 0).frames:
        memory.observe(frame)
        minute = round(frame.time / 60)
        sightings += [(minute, d.place) for d in frame.detections if d.label == "mug"]
        if minute / 1440 in WATCHED:
            beliefs = [memory.where("mug", 60.0 * minute + 3600 * hour) for hour in HOURS]
            forecasts[minute // 1440] = pd.DataFrame([b.distribution for b in beliefs], HOURS)
    return pd.DataFrame(sightings, columns=["minute", "place"]), forecasts


def draw_habit(watched, minutes):
    sightings, forecasts = watch(minutes)
    sightings = sightings[sightings.minute <= 1440 * watched]
    forecast = forecasts[watched].reindex(columns=["table", "cupboard"]).fillna(0)
    figure, (left, right) = panels(["sightings of the mug", "forecast for tomorrow"], share=False)
    for place, color, marker in (("table", RED, "o"), ("cupboard", BLUE, "x")):
        day, minute = divmod(sightings.minute[sightings.place == place] - 1, 1440)
        left.plot(minute / 60, day + 1, marker, color=color, markersize=3.5)
        right.plot(forecast[place], color=color, marker=marker, markevery=6, label=place)
    for ax in (left, right):
        ax.axvspan(7.5, 10, color=GREY, alpha=0.15, label="breakfast")
        ax.set(xlabel="hour of the day", xlim=(5.5, 24.5), xticks=[6, 12, 18, 24])
    left.set(ylabel="day", ylim=(0, max(WATCHED) + 1))
    right.set(ylabel="probability", ylim=(-0.03, 1.03))
    legend(figure)
    breakfast, evening = forecast.table.asof([8.7, 20])
    return figure, (
        f"After {len(sightings)} sightings, it expects the mug on the table with {breakfast:.0%} "
        f"at 08:40, and with {evening:.0%} at 20:00."
    )


# %% [markdown] tags=["top"]
# In a made-up home, a mug comes out of the cupboard for breakfast. The robot looks into one of three
# rooms at a time, and sometimes names the wrong place. How long must it watch before it knows about breakfast?

# %% tags=["hide-input", "top"]
scrubber(
    draw_habit,
    {"days watched": WATCHED, "minutes between looks": [10, 60]},
    "Sightings of the mug, and the forecast for it",
    [32, 10],
)

# %% [markdown]
# ## The idea
#
# As a sighting grows old, the [memory's](../book/method.md) belief drifts to the thing's *habit*:
# where it tends to be at that hour. Looks that find nothing shape the habit too. Here Ann is at her
# desk from nine to five for two weeks, and the memory is never told where else she goes.

# %%
HOUR, DAY = 3600, 86_400
memory = Memory()
for time in range(0, 14 * DAY, HOUR // 2):
    at_work = 9 * HOUR <= time % DAY < 17 * HOUR
    seen = [Detection("Ann", "desk", 0.9)] if at_work else []
    memory.observe(Frame(time, ["desk"], seen))

for hour in (3, 11, 22):
    belief = memory.where("Ann", at=14 * DAY + hour * HOUR)
    place = belief.place or "out of sight"
    print(f"tomorrow at {hour:02}:00: {place}, {belief.probability:.0%}")

# %% [markdown]
# ## On other people's routines
#
# - **HOMER+** {cite:p}`patel2023` is simulated from routines that people described. Each of two homes
#   has 59 objects, 33 places and 75 days. A look covers one of five rooms. We ask for every object
#   that ever moves, at a hundred moments of the last ten days.
# - **Witham** {cite:p}`coppola2016` records which room of an office one real person was in, for three
#   weeks. Every ten minutes a look covers two of the six rooms. After the first week we ask five
#   minutes after every second look. When the person is outside, the right answer is "at no place I
#   know".
#
# The looks are ours. A thing in view is missed three times in ten, and 8% of its reports name a
# random place in view. All methods see the same looks, so they cost the same.
#
# The simple baselines answer with the place last seen, the usual place, or the usual place at this time
# of day. In the office they go by the share of recent looks, or give a sighting up after a timeout or some
# misses in a row. FreMEn {cite:p}`krajnik2017` fits daily waves to the sightings. The *hourly filter* applies
# Bayes' rule, learns a habit, and **is told the sensor's true error rates**. Each baseline is tuned in each
# run, against the truth of the days before the test. The memory keeps its defaults.
#
# **Neither set was held out.** We designed the memory and chose its defaults while looking at both, so a small
# lead may come from that choice.


# %% tags=["hide-input"]
def in_homes(homes, seed):
    for name, home in homes.items():
        for minutes in every:
            for row in routines.in_home(home, minutes, seed, RULES):
                yield {"set": name, "every": minutes} | row


def on_outside_data():
    homes = {f"HOMER+ {name}": homer.load_household(name) for name in "AB"}
    person = routines.witham()

    def trial(seed):
        yield from in_homes(homes, seed)
        for row in routines.in_office(person, seed, RULES):
            yield {"set": "Witham", "every": routines.EVERY} | row

    return {"marks": chapter.sweep(trial)}


probe = [row["accuracy"] for row in routines.in_home(routines.made_up(21, 0), 60, 0, {})]
probe = rounded([*probe, *watch(60)[1][16].table.agg(["mean", "max"])])
inputs = [homer.CHECKSUMS, checksums("whereabouts/"), probe]
about = "the marks on HOMER+ and Witham"
outside = chapter.record("outside", on_outside_data, inputs, about, always=True)["marks"]
own = chapter.sweep(lambda seed: in_homes({"made-up home": routines.made_up(days, seed)}, seed))

# %% tags=["hide-input", "remove-output"]
runs = pd.concat([outside, own.round(6)], ignore_index=True)
groups = runs.groupby(["set", "every", "method"], sort=False)
summary = groups[["accuracy", "away", "calibration_error"]].mean()
summary[["low", "high"]] = [mean_interval(values)[1:] for _, values in groups.accuracy]
summary = summary.reset_index()
chapter.save(runs[runs.seed.isin(chapter.seeds)], summary)

cases = summary[summary["set"] != "made-up home"].groupby(["set", "every"], sort=False)
titles = [f"{name}, every {minutes} min" for name, minutes in cases.groups]
figure, axes = panels([""] * len(titles), height=2.8, share=False)
strongest = []
for ax, ((name, minutes), rows) in zip(axes, cases, strict=True):
    rows = rows.sort_values("accuracy", kind="stable")
    for y, row in enumerate(rows.itertuples()):
        color = RED if row.method == OURS else BLACK
        ax.plot([row.low, row.high], [y, y], color=color, linewidth=1)
        ax.plot(row.accuracy, y, "o", color=color, markersize=4)
    ax.set_yticks(range(len(rows)), [label_of(x).lower() for x in rows.method])
    ax.set(title=f"{name}, every {minutes} min", xlabel="share of right answers")
    ours, rival = rows[rows.method == OURS].iloc[0], rows[~rows.method.isin(RULES)].iloc[-1]
    case = runs[(runs["set"] == name) & (runs.every == minutes)]
    lead = paired(case, "accuracy", OURS, rival.method, by="method")
    strongest.append(
        {"set": name, "minutes": minutes, "memory": ours.accuracy}
        | {"strongest baseline": rival.method, "its accuracy": rival.accuracy}
        | {"lead": lead.mean, "±": lead.high - lead.mean}
        | {"calibration error": ours.calibration_error}
    )
chapter.figure("accuracy", figure)

strongest = pd.DataFrame(strongest)
office = strongest[strongest["set"] == "Witham"].iloc[0]
homes = strongest[strongest["set"] != "Witham"]
homes = homes[homes.minutes == homes.minutes.max()]
means = summary.assign(set=summary["set"].str.removesuffix(" A").str.removesuffix(" B"))
means = means[(means.every == homes.minutes.max()) | (means["set"] == "Witham")]
away = means.groupby(["set", "method"]).away.mean()
chapter.quote(
    minutes=homes.minutes.max(),
    homes=homes.memory.mean(),
    homes_rival=homes["its accuracy"].mean(),
    homes_rival_name=" and ".join(homes["strongest baseline"].unique()),
    office=office.memory,
    office_rival=office["its accuracy"],
    office_rival_name=office["strongest baseline"],
    outside=summary[summary.method == "always outside"].accuracy.iloc[0],
    away_best=away["HOMER+"].drop(list(RULES), errors="ignore").max(),
    worst_error=strongest["calibration error"].max(),
    away=away["HOMER+", OURS],
    inside=away["Witham", OURS],
    run_seeds=outside.seed.nunique(),
)

# %% [markdown]
# ```{glue:figure} accuracy
# :name: fig-routines
# :alt: The accuracy of the memory and of each baseline, in two homes and an office, with intervals.
#
# Knowing the hour is what counts: the methods that learn a habit are ahead of those that do not.
# The bars are 95% intervals over {glue:text}`run_seeds` draws of the looks.
# ```
#
# The *lead* below is the memory's accuracy less that of the strongest baseline, on the same looks.
# The *calibration error* is the average gap between the probability that the memory states and how
# often it is then right. It is at most {glue:text}`worst_error:.3f` here.

# %% tags=["hide-input"]
chapter.table("strongest", strongest, digits=3)

# %% [markdown]
# ## Where it fails
#
# The high figures come from things that are nearly always at their usual place. You ask a robot
# when something is *not* there, and at those moments the memory is right only
# {glue:text}`away:.0%` of the time in HOMER+, and the best baseline {glue:text}`away_best:.0%`. When the person is in the office, it names the room in
# {glue:text}`inside:.0%` of the questions.
#
# In the office, always answering "outside" already gets {glue:text}`outside:.0%`, and the ranking depends on
# [the luck of the looks](../book/results/routines/recorded/outside_marks.csv).
# Every day in HOMER+ restarts from one layout at 06:00, which favours any method that knows the
# hour. Witham is a single person. In both, our simulated sensor errs independently from look to
# look, which [real detectors](detector_bursts.ipynb) do not. `-p rules mine:Rule` enters
# [a memory of your own](../book/manual/scoring.md).
#
# ```bash
# papermill notebooks/routines.ipynb out.ipynb -p every 10,120 -p seeds 3 -p out_dir mine
# ```
