# %% [markdown]
# # Tutorial: what is a second look worth?
#
# A robot left a mug on the table. It comes back, looks five times, and sees no mug. Should it
# believe that the mug has gone?
#
# That depends on whether it took five looks, or the same look five times. **A second look is evidence
# only as far as it differs from the first.** Drag the slider to see it. The rest of this page works
# the picture out by hand, and needs nothing but multiplication.

# %% tags=["parameters", "hide-cell"]
out_dir = None  # where to write tables and figures

# %% tags=["remove-cell"]
import pandas as pd

from rsm.experiments.charts import draw_beliefs, draw_second_look
from rsm.paper import Chapter, play, scrubber

chapter = Chapter("tutorial", globals())  # saves this page's numbers

# %% [markdown]
# ## One look
#
# A *look* is one picture, passed through an object detector. The detector makes two kinds of
# mistake. It can *miss* a mug that is there, and it can make a *false sighting* of a mug that is
# not. Say that ours reports a mug this often:

# %%
IF_THERE = 0.70  # so it misses a real mug in 30% of looks
IF_ABSENT = 0.05  # and makes a false sighting in 5%

# %% [markdown]
# The robot's *belief* is its probability that the mug is there. Mugs mostly stay put, so it starts
# at 90%. Then a look sees nothing. There are two explanations, and each gets a weight: how likely it
# was before the look, times how well it explains the look.
#
# - The mug is there and was missed: 0.9 × 0.3 = 0.27.
# - The mug has gone, and the detector rightly saw nothing: 0.1 × 0.95 = 0.095.
#
# The new belief is the first weight's share of the total: 0.27 / (0.27 + 0.095) = 0.74. That is
# *Bayes' rule*.


# %%
def update(belief, if_there, if_absent):
    """The belief after an outcome that has these two chances."""
    there, absent = belief * if_there, (1 - belief) * if_absent
    return there / (there + absent)


print(f"after one miss: {update(0.9, 1 - IF_THERE, 1 - IF_ABSENT):.0%}")

# %% [markdown]
# ## Five independent misses
#
# Suppose that the detector rolls its dice afresh for every look. Such looks are *independent*, and
# we can apply the same rule five times.

# %%
belief = 0.9
for number in range(1, 6):
    belief = update(belief, 1 - IF_THERE, 1 - IF_ABSENT)
    print(f"after miss {number}: {belief:.0%}")

# %% [markdown]
# A real mug would hardly ever be missed five times running, so the mug has almost surely gone. This
# is the reasoning behind taking five frames and letting them vote.
#
# ## Five misses in a burst
#
# Real detectors do not roll afresh. If a kettle hid the mug a moment ago, it still does, so misses
# come in runs, which we call *bursts*.
#
# One number describes this. With probability `alike`, a look just repeats the outcome of the last
# one. Otherwise it is a fresh look. So the chance of getting the same outcome again is `alike`, plus
# the rest times the chance of that outcome in a fresh look.


# %%
def chance(seen, last, rate, alike):
    """The chance of an outcome, if a fresh look reports at this rate."""
    fresh = rate if seen else 1 - rate
    if last is None:  # a first look has nothing to repeat
        return fresh
    return alike * (seen == last) + (1 - alike) * fresh


# %% [markdown]
# Take `alike` = 0.8, just after the first miss. How likely is a second one?
#
# - If the mug is there: 0.8 + 0.2 × 0.3 = 0.86.
# - If it has gone: 0.8 + 0.2 × 0.95 = 0.99.
#
# A second miss is likely either way, so it says little. The weights are
# 0.74 × 0.86 = 0.636 and 0.26 × 0.99 = 0.257, and the belief hardly moves:
# 0.636 / (0.636 + 0.257) = 0.71. Here are all five.


# %%
def beliefs(belief, looks):
    """The belief at first and after each look, given as (seen, alike)."""
    found, last = [belief], None
    for seen, alike in looks:
        if_there = chance(seen, last, IF_THERE, alike)
        if_absent = chance(seen, last, IF_ABSENT, alike)
        found.append(update(found[-1], if_there, if_absent))
        last = seen
    return found


MISS, SEEN = False, True
independent = beliefs(0.9, [(MISS, 0.0)] * 5)
burst = beliefs(0.9, [(MISS, 0.8)] * 5)
print("independent:", *(f"{b:4.0%}" for b in independent))
print("in a burst: ", *(f"{b:4.0%}" for b in burst))

# %% [markdown]
# The robot saw the same five empty pictures in both cases. In a burst, the mug is probably still
# there. A robot that wrongly takes its looks to be independent will be sure that it has gone.
#
# ## A false sighting that repeats
#
# Sightings follow the same rule. A cushion on the shelf looks like a cat from where the robot
# stands, and so it does in the next look, and the next. We call such a thing a *ghost*. Cats are
# rare on shelves, so the belief starts at 2%.

# %%
fooled = beliefs(0.02, [(SEEN, 0.0)] * 5)
wary = beliefs(0.02, [(SEEN, 0.8)] * 5)
print("independent:", *(f"{b:4.0%}" for b in fooled))
print("repeating:  ", *(f"{b:4.0%}" for b in wary))

# %% tags=["hide-input", "remove-output"]
stories = {
    "Five misses of a mug": (independent, burst),
    "Five sightings of a cat": (fooled, wary),
}
chapter.figure("stories", draw_beliefs(stories))

# %% [markdown]
# ```{glue:figure} stories
# :name: fig-tutorial-stories
# :alt: Belief over five looks. With independent looks it runs to 3% for the mug and 100% for the cat. With looks that are alike it stalls after the first, near 60% and 35%.
#
# When looks are alike, the first one counts in full and the rest add little. That holds for
# misses and for sightings.
# ```
#
# ## A step aside
#
# The cure is a look that does not share the last one's mistake. If the mistake will pass, like a
# person walking by, the robot can wait. If it belongs to the *viewpoint*, the spot from which the
# robot looks, it has to move. Say that a step aside brings `alike` down to 0.

# %%
stuck = [(MISS, 0.8)] * 5
found = beliefs(0.9, [*stuck, (SEEN, 0.0)])[-1]
not_found = beliefs(0.9, [*stuck, (MISS, 0.0)])[-1]
no_cat = beliefs(0.02, [(SEEN, 0.8)] * 5 + [(MISS, 0.0)])[-1]

print(f"it sees the mug: from {burst[-1]:.0%} to {found:.0%}")
print(f"it sees no mug:  from {burst[-1]:.0%} to {not_found:.0%}")
print(f"it sees no cat:  from {wary[-1]:.0%} to {no_cat:.0%}")

# %% [markdown]
# Whatever it shows, that one look moves the belief further than the four repeats did together.


# %% tags=["hide-input", "top"]
def draw(alike):
    if_there = chance(MISS, MISS, IF_THERE, alike)
    if_gone = chance(MISS, MISS, IF_ABSENT, alike)
    after = beliefs(0.9, [(MISS, alike)] * 5)
    words = f"A second miss takes the belief from {after[1]:.0%} to {after[2]:.0%}."
    return draw_second_look(if_there, if_gone, independent, after), words


values = [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0]
alt = "The chance of a second miss, and the belief after five"
scrubber(draw, {"How alike two looks are": values}, alt, start=[0.5])

# %% [markdown]
# ## The same story, with `Memory`
#
# So far we were given the detector's two rates, and `alike`. A robot is given none of them.
# {source}`rsm.Memory` keeps many guesses at them, and favours those that explain what it has seen.
# It takes looks to be more alike the closer they are in time and in space. All that it needs is a
# `Frame` for each look: when, from where, which places were in view, and what was reported.

# %%
from rsm import Detection, Frame, Memory

memory = Memory()
mug = Detection("mug", "table", score=0.9)  # the score is how sure the detector is


def look(seconds, x, *reported):
    memory.observe(Frame(seconds, ["table"], reported, position=(x, 0.0)))
    return memory.presence("mug", "table")


for second in range(3):  # it sees the mug from three spots, and leaves
    look(second, 1.0 + second, mug)

before = memory.presence("mug", "table", at=1800)  # half an hour later
misses = [look(1800 + second, 0.0) for second in range(5)]
print(f"before it looks: {before:.0%}")
print("after each miss from one spot:", *(f"{b:.0%}" for b in misses))

# %% [markdown]
# Each repeat counts for less than the one before. The memory is left in doubt, so we ask it what to
# do, and do that.

# %%
advice = memory.next_look("mug")
print("look at:", advice.place, "| from a new viewpoint:", advice.new_viewpoint)

after = look(advice.time, -1.5, mug)
print(f"it steps aside and sees the mug: {after:.0%}")

# %% [markdown]
# One look from a new spot does more than the four repeats did. The memory's numbers differ from our
# sums, because it was not told the detector's rates. It learns them with no right answers: a thing
# that turns up again was probably there all along, so the looks in between were misses.

# %% tags=["remove-cell"]
by_hand = {"independent": independent, "burst": burst, "fooled": fooled, "wary": wary}
looks = pd.DataFrame(by_hand | {"memory": [before, *misses]}).rename_axis("looks")
chapter.download("beliefs", looks)
aside = {"found": found, "not_found": not_found, "no_cat": no_cat, "memory": after}
chapter.download("step_aside", pd.DataFrame([aside | {"advised": advice.new_viewpoint}]))

# %% [markdown]
# ## The same story, in your hands
#
# Here the robot is yours. Look, step aside, or move the mug. The [playground](../book/playground.md) has more.

# %% tags=["hide-input"]
play("kettle")

# %% [markdown]
# ## When it loses
#
# If looks really are independent, the doubt is wasted, and a rule that just counts them needs fewer.
# If every look makes the same mistake, as with a mug in a closed box, no choice among them can help.
#
# ## Your turn
#
# A detector reports keys in 80% of looks if they are there, and in 10% if they are not. The robot
# starts at a belief of 50%, and two looks see no keys. What does it believe if the looks are
# independent? And if `alike` is 0.5?
#
# ```{admonition} The answer
# :class: dropdown
#
# You can keep multiplying the weights, and divide only at the end. The first miss gives the weights
# 0.5 × 0.2 = 0.1 and 0.5 × 0.9 = 0.45.
#
# An independent second miss makes them 0.1 × 0.2 = 0.02 and 0.45 × 0.9 = 0.405. The belief is
# 0.02 / (0.02 + 0.405) = 0.047.
#
# If `alike` is 0.5, a second miss has the chances 0.5 + 0.5 × 0.2 = 0.6 and 0.5 + 0.5 × 0.9 = 0.95.
# The weights become 0.1 × 0.6 = 0.06 and 0.45 × 0.95 = 0.4275. The belief is
# 0.06 / (0.06 + 0.4275) = 0.123, well over twice as much.
# ```
#
# The [introduction](../book/introduction.md) says how the book tests this idea.
