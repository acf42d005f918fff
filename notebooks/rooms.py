# %% [markdown]
# # What to look with next
#
# A robot is unsure whether a cup is on the table. It can look again, step aside, take a closer look, or ask
# another model. What is each worth, when a real detector makes mistakes that nobody chose?
#
# Looking again from the same spot finds {glue:text}`again_miss:.0%` of what the first look missed, and a second
# model's opinion of the same picture finds {glue:text}`opinion_miss:.0%`. Choosing among these kinds
# of look, our robot is right in {glue:text}`our_right:.0%` of its searches, against {glue:text}`plain_right:.0%` with ordinary looks alone.
# But they take computing, and the cheapest tuned rival ({glue:text}`rival`) {glue:text}`rival_verdict`.

# %% tags=["parameters", "hide-cell"]
seeds = 1000  # searches, and one patrol for every 25 of them
first_seed = 0
policies = "all"  # or some, as in "adaptive,confirm,mine:policy"
rules = None  # your own memories for the patrol, as in "mine:Rule"
part = "reporting"  # the layouts to run on; "tuning" while you design a method
bank = None  # a folder from `rsm rooms record`; the default is the committed bank
jobs = -1  # processes; -1 is all cores
out_dir = None  # where to write tables and figures

# %% tags=["hide-cell"]
from functools import partial
from io import BytesIO

import pandas as pd
from IPython.display import Image
from myst_nb import glue

from rsm import Memory
from rsm.experiments.comparison import verdict
from rsm.experiments.rooms import charts, patrol, rivals, scores, verify
from rsm.experiments.rooms.bank import Bank
from rsm.paper import Chapter, panels, play, scrubber
from rsm.paper.parameters import choice, optional, rule_list, several_or_all, text
from rsm.paper.style import label_of
from rsm.playground.showcase import Showcase
from rsm.scoring import load_rule
from rsm.verification import POLICIES, Adaptive, Budget, load_policy
from rsm.world.rooms.design import PARTS

chapter = Chapter(
    "rooms",
    globals(),
    policies=several_or_all(text, ["verify", *rivals.VERIFY, "adaptive_ordinary", "adaptive"]),
    rules=rule_list,
    part=choice(PARTS),
    bank=optional(text),
)
source, room = Bank(bank) if bank else Bank(), Showcase.read(chapter.inputs)
layouts = len(source.design.layouts(part))
chapter.claim(part == "reporting" and not bank, held_out=layouts)
chapter.quote(tuning_layouts=source.design.tuning.size, spots=len(source.design.spots))
chapter.quote(**{f"{kind}_price": terms.price for kind, terms in source.terms.items()})

# %% [markdown]
# On this table are a yellow cup, a spray bottle, a knife and a baseball, with a box and a can in the way.
# Choose a spot and a kind of look, and watch the memory's beliefs follow.

# %% tags=["hide-input"]
play("room")

# %% [markdown]
# ## One case

# %% tags=["hide-input", "remove-output"]
shown = {
    "A first look": (1, "ordinary", 0),
    "Again": (1, "ordinary", 1),
    "From aside": (3, "ordinary", 0),
    "A second opinion of the first": (1, "opinion", 0),
}
figure, axes = panels(list(shown), height=2.8)
for ax, (spot, kind, number) in zip(axes, shown.values(), strict=True):
    charts.show(ax, chapter.inputs, room.look(spot, kind, 0, number))
figure.savefig(photo := BytesIO(), format="jpeg")  # a PNG's 256 colours are too few for renders
glue("case", Image(photo.getvalue(), format="jpeg"))

# %% [markdown]
# ```{glue:figure} case
# :name: fig-rooms-case
# :alt: Four renders of one table, with boxes. In the first two the detector calls a cup a bowl.
#
# The detector calls the cup a bowl, and does so again from the same spot. A step aside mends that, and so
# does a second model that is shown the same picture. Dashed boxes are wrong.
# ```
#
# The memory needs nothing special for this. Each frame says where it was taken and by which kind of look,
# as if each kind were a camera of its own.

# %%
WALK = [(1, "ordinary"), (1, "ordinary"), (1, "opinion"), (2, "ordinary"), (2, "closer")]
WALK += [(2, "opinion"), (3, "ordinary"), (5, "ordinary"), (7, "ordinary"), (7, "closer")]
memory, looks, beliefs = Memory(), [], []
for time, (spot, kind) in enumerate(WALK):
    looks.append(room.look(spot, kind, time, number=WALK[:time].count((spot, kind))))
    memory.observe(looks[-1].frame)
    beliefs.append({x: memory.presence(x, room.place) for x in (*room.labels, "bowl")})


# %% tags=["hide-input"]
def draw_walk(look):
    (spot, kind), now = WALK[look - 1], beliefs[look - 1]
    figure, (picture, bars) = panels([f"Spot {spot + 1}, {kind}", "Belief"], 2.8, share=False)
    charts.show(picture, chapter.inputs, looks[look - 1])
    charts.beliefs(bars, now, room.labels)
    listed = ", ".join(f"{label} {belief:.0%}" for label, belief in now.items())
    return figure, f"Belief after look {look}: {listed}. All but the bowl are really there."


scrubber(draw_walk, {"look": range(1, len(WALK) + 1)}, "A render with boxes, and beliefs")

# %% [markdown]
# ## The house and the looks
#
# The house is AWS RoboMaker's, drawn by MuJoCo, and the objects are scans from the YCB set
# {cite:p}`calli2015`. It has six surfaces, each with {glue:text}`spots` *spots* to look from. A *layout* is a random
# arrangement of one surface: four objects, two of which may be taken away, and two things to hide them.
# Models are slow, so we recorded a *bank* of every look beforehand. The robot still chooses, and the bank replies.
# Ours has four kinds of look.
#
# | Kind of look | What it is | Price |
# |---|---|---|
# | Ordinary | The detector DETR {cite:p}`carion2020`, on a picture of 480 × 360 pixels | 1 |
# | Closer | DETR on the same view, at twice the resolution | {glue:text}`closer_price:.1f` |
# | Second opinion | SigLIP {cite:p}`zhai2023` names each box of the picture just taken, even those that DETR doubted | {glue:text}`opinion_price:.1f` |
# | Another detector | OWL-ViT {cite:p}`minderer2022`, on the same picture | {glue:text}`owl_price:.1f` |
#
# A price is measured computing time, in ordinary looks. No model was trained or adjusted for this house.
# The rivals are tuned on {glue:text}`tuning_layouts` layouts. The results below are of {glue:text}`held_out` others, which were
# recorded after [the protocol](../book/manual/rooms.md#the-protocol) was fixed.
# All intervals are at 95%, from resampling whole layouts.
#
# ## What a second look is worth
#
# A *miss* is a look that does not report an object that is there. A *false sighting* is a report of a kind of
# object that is not on that surface. When an ordinary look has made either mistake, how often does a second look mend it?
#
# A kind of look can help in two ways. It may be *better*, and err less often. Or it may be *different*, and err
# at other times. To tell these apart, we work out what each kind would mend if it erred as often as it does for
# each kind of object, but independently of the first look.

# %% tags=["hide-input", "remove-output"]
repeats = scores.repeats(source, part)
chapter.download("repeats", repeats)
chapter.figure("worth", charts.worth(repeats))
for row in repeats.itertuples():
    name = f"{row.kind}_{row.error.split()[0]}"
    chapter.quote(**{name: row.mended, f"{name}_independent": row.independent})

# %% [markdown]
# ```{glue:figure} worth
# :name: fig-rooms-worth
# :alt: The share of a first look's misses and false sightings that each kind of second look mends, against its price.
#
# What each kind of second look mends. A hollow mark is what it would mend if its errors were independent of the
# first look's, so a high one means a better look, and a short drop to the filled mark means a more different one.
# The price includes the time to walk and to look.
# ```
#
# **Looking again** mends {glue:text}`again_miss:.0%` of misses, where an independent look would mend
# {glue:text}`again_miss_independent:.0%`. Of false sightings it mends {glue:text}`again_false:.0%`, where an independent
# look would mend {glue:text}`again_false_independent:.0%`. **A step aside** to the nearest other spot uses the same detector, so all that it
# gains is by being different: it mends {glue:text}`aside_miss:.0%` of misses and {glue:text}`aside_false:.0%` of false sightings.
#
# **A closer look** mends {glue:text}`closer_miss:.0%` of misses and {glue:text}`closer_false:.0%` of false sightings.
# **A second opinion** mends {glue:text}`opinion_miss:.0%` and {glue:text}`opinion_false:.0%`, and would mend
# {glue:text}`opinion_miss_independent:.0%` of misses if it were independent. **Another detector** mends
# {glue:text}`owl_miss:.0%` and {glue:text}`owl_false:.0%`.
# In our bank, no kind is independent of the first look. The models share its view of the table, and what hides a thing from one hides it from all.
# A second look also makes mistakes of its own, so the two tests that follow weigh it all.
#
# ## Is it still there?
#
# The robot tours the house, with an ordinary look from four spots at each surface. Six hours later it
# is sent for an object that the tour reported. With equal chances the object has stayed, has moved
# to another surface, has been removed, or was only ever a false sighting. So "nowhere" is right half of the time.
#
# Every method starts where the object was reported, and decides whether it is there. If not, it goes on to the
# next surface, until it has tried all six. A look takes a second, and so does a metre of walking. A search costs the
# prices of its looks, plus 0.2 for each second, plus 200 if its answer is wrong.
#
# Ours, `adaptive`, chooses each look's spot and kind, with the defaults that it has in every chapter.
# The published vote and the mean score take ordinary looks. The other rivals may use any set of kinds. All
# but the published vote are tuned for cost, with the right answers of the tuning layouts. Four are new here:
#
# - **Always the best kind** takes its chosen kinds at every stop, and averages the object's recent scores.
# - **Confirm a sighting** does so only when an ordinary look has reported the object.
# - **Sum of scores** starts hopeful where it was sent and doubtful elsewhere, and adds up scores until the total is high or low enough.
# - **Fitted with labels** follows {cite:t}`velez2012`. From the truth of every tuning look, it learns how often each
#   kind of object is there, what it then scores, and how alike two nearby looks are.

# %% tags=["hide-input"]
if bank:
    tuned = rivals.tune_rivals(source)
else:
    tuned = chapter.record(
        "tuning",
        lambda: {"settings": rivals.tune_rivals(source)},
        rivals.inputs(source),
        "the rivals' tuned settings",
    )["settings"]

known = POLICIES | rivals.policies(source, tuned) | {"adaptive_ordinary": rivals.adaptive_ordinary}
methods = {name: load_policy(name, known) for name in policies}
runs = chapter.sweep(partial(verify.trial, source, part, methods))
summary = scores.of_searches(runs, ours="adaptive")
chapter.save(runs, summary)


# %% tags=["hide-input", "remove-output"]
def span(row, column, digits):
    mean, low, high = (f"{row[column + end]:.{digits}f}" for end in ("", "_low", "_high"))
    return f"{mean} [{low}, {high}]".replace(" ", "\N{NO-BREAK SPACE}")


ranked = summary.set_index("policy").sort_values("cost", kind="stable")
HEADINGS = {"reobservations": "looks", "computing": "their price", "seconds": "seconds"}
HEADINGS["calibration_error"] = "calibration error"
table = ranked[list(HEADINGS)].rename(columns=HEADINGS)
table.insert(0, "right", ranked.apply(span, axis=1, args=("memory_correct", 2)))
table.insert(1, "cost", ranked.apply(span, axis=1, args=("cost", 0)))
chapter.table("verify", table.rename(label_of).rename_axis("method"))

SHORT = {"right": "memory_correct", "looks": "reobservations", "price": "computing"}
SHORT |= {"seconds": "seconds", "cost": "cost", "error": "calibration_error"}
contenders = [name for name in ranked.index if name in rivals.VERIFY]
roles = {"our": ["adaptive"], "plain": ["adaptive_ordinary"], "vote": ["verify"]}
roles |= {"rival": contenders, "simple": [name for name in contenders if name != "fitted"]}
for role, names in roles.items():
    if names and names[0] in ranked.index:
        row = ranked.loc[names[0]]
        chapter.quote(**{f"{role}_{short}": row[column] for short, column in SHORT.items()})
        chapter.quote(**{role: label_of(row.name)})
        if role != "our" and "saving" in row:
            margin = (row.saving_high - row.saving_low) / 2
            chapter.quote(**{f"{role}_verdict": verdict(row.saving, margin)})

by_scenario = runs.pivot_table("memory_correct", "policy", "scenario", sort=False)
chapter.download("scenarios", by_scenario)
if "adaptive" in methods:
    chapter.quote(**{f"our_{x.split()[0]}": p for x, p in by_scenario.loc["adaptive"].items()})
    strict = partial(
        verify.trial, source, part, {"strict": Adaptive()}, budget=Budget(error_price=1000)
    )
    careful = chapter.sweep(strict, chapter.seeds[: 1 + seeds * 2 // 5])
    chapter.quote(strict_right=careful.memory_correct.mean(), strict_price=careful.computing.mean())

# %% [markdown]
# ```{glue} verify
# ```
#
# Always answering "nowhere" would cost 100. The intervals include the differences between layouts, which all
# methods share, so the text compares methods search by search.
#
# The *calibration error* is the average gap between the probability that a method gives its answer and how often
# that answer is right. The cheapest rival ({glue:text}`rival`) {glue:text}`rival_verdict`.
# The cheapest that fits no model ({glue:text}`simple`) {glue:text}`simple_verdict`.
# The same policy as ours, kept to ordinary looks, {glue:text}`plain_verdict`.
# Tuning could give any rival the dearer kinds. In our bank, each that was free to refuse them
# [did so](../book/results/rooms/recorded/tuning_settings.csv). On patrol, below, where the looks are already paid for, each chose to heed them.
#
# How often ours is right depends on what it is told a mistake costs. At 1,000 in place of 200, it spends
# {glue:text}`strict_price:.0f` on looks, and is right in {glue:text}`strict_right:.0%` of searches.
#
# ## What is where?
#
# On *patrol*, no method chooses. The robot makes ten rounds, half an hour apart, with two stops at each surface.
# At each stop it takes two ordinary looks and one of every other kind. Between rounds, each surface has one chance in
# five that something is taken away or put back. After every round we go through each kind of object and each surface
# where it truly is, or has ever been reported, and ask whether one is there now.
# All methods get the same frames and questions, and each rival is tuned to heed the kinds that serve it best.

# %% tags=["hide-input", "remove-output"]
memories = {"memory": Memory, "memory_ordinary": rivals.Heeding} | rivals.memories(source, tuned)
memories |= {name: lambda name=name: Memory(load_rule(name)()) for name in rules}
patrols = chapter.seeds[: 1 + (seeds - 1) // 25]
answers = chapter.sweep(partial(patrol.trial, source, part, memories), patrols)
marks = scores.of_patrols(answers, ours="memory").set_index("method")
marks = marks.sort_values("accuracy", ascending=False, kind="stable")
chapter.download("patrol", marks)

right = marks.apply(span, axis=1, args=("accuracy", 3))
table = pd.DataFrame({"right": right, "real things found": marks.found})
table["calibration error"] = marks.calibration_error
chapter.table("rounds", table.rename(label_of))

contenders = [name for name in marks.index if name in rivals.PATROL]
roles = {"patrol": "memory", "patrol_plain": "memory_ordinary", "patrol_rival": contenders[0]}
roles["patrol_simple"] = next(name for name in contenders if name != "fitted")
for role, name in roles.items():
    row = marks.loc[name]
    chapter.quote(
        **{role: row.accuracy, f"{role}_name": label_of(name), f"{role}_found": row.found}
    )
    chapter.quote(**{f"{role}_lead": 100 * row.lead, f"{role}_error": row.calibration_error})
share = answers.ordinary.mean()
chapter.quote(easy_share=1 - share, undiluted_lead=100 * marks.lead["memory_ordinary"] / share)

# %% [markdown]
# ```{glue} rounds
# ```
#
# With every kind of look our memory is right in {glue:text}`patrol:.1%` of answers, and with ordinary looks alone in
# {glue:text}`patrol_plain:.1%`. The best simple rule ({glue:text}`patrol_simple_name`) gets
# {glue:text}`patrol_simple:.1%`. {glue:text}`easy_share:.0%` of the questions are about things that only the other kinds
# have falsely reported. Counting the same errors over the remaining questions, the other kinds add {glue:text}`undiluted_lead:.1f` points.
# Over all questions they add {glue:text}`patrol_plain_lead:.1f`, where the protocol's target was 8.
#
# ## Where it fails
#
# **Some mistakes survive every kind of look.** Each of our models often calls a blue jug a cup. When they all
# agree, our memory is sure, and one wrong "here" ends a search. The protocol's targets were 75% right and a calibration
# error of 0.10, and ours has {glue:text}`our_right:.0%` and {glue:text}`our_error:.2f`. Do not take its probabilities at face value where
# things look alike.
#
# It finds {glue:text}`our_stayed:.0%` of the objects that stayed, and {glue:text}`our_moved:.0%` of those that moved. It does not
# reason that a "cup" which stood on another surface all along cannot be the one that moved.
#
# **These are renders**, without shadows, and at a lower resolution than DETR was trained on, which flatters the closer
# look. The robot knows its pose exactly. Answers are about kinds of object, so a jug that is called a cup counts
# as a true sighting on a surface that has a cup. All layouts use the same scans and house, which favours the
# rival that learns each kind of object from labels.
#
# **The prices are those of one processor.** On a graphics card, or a robot that walks more slowly, the order of the
# kinds may change. Nothing changes while the robot waits, so a pause is worthless here by construction. A third ordinary look
# from one spot repeats the first.
#
# The [manual](../book/manual/rooms.md) shows how to record a detector or a kind of look of your own, and
# [`rsm detect`](../book/manual/video.md) asks for the second opinion on your own video. To rerun this chapter:
#
# ```bash
# papermill notebooks/rooms.ipynb out.ipynb -p seeds 300 -p first_seed 5000 -p out_dir mine
# ```
