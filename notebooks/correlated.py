# %% [markdown]
# # What if the errors are correlated?
#
# Voting works because five frames are five chances. The published test of that assumption finds
# little harm, but only because its noise barely correlates: at full strength, one miss predicts
# the next with an autocorrelation of {glue:text}`published_autocorrelation:.2f`.

# %% tags=["parameters", "hide-cell"]
seeds = 30
first_seed = 0
model = ["published"]
strength = [0.0, 0.3, 0.6, 0.9]
policies = [
    "trust_memory",
    "trust_observation",
    "gated_observation",
    "verify_no_reobserve",
    "verify",
    "always_vote",
]  # or your own, as "module:name"
scenarios = ["moved", "disappeared", "noisy", "multi_change"]
jobs = -1
out_dir = None

# %% tags=["hide-cell"]

from rsm.paper import Chapter
from rsm.paper.parameters import choice, number, policy, several
from rsm.paper.trials import (
    MemoryTrial,
    summarize_trials,
)
from rsm.perception import Correlated
from rsm.world import SCENARIOS

MODELS = {"published": Correlated}
chapter = Chapter(
    "correlated",
    globals(),
    model=several(choice(MODELS)),
    strength=several(number(0, 1)),
    policies=several(policy),
    scenarios=several(choice(SCENARIOS)),
)


def at(models, strengths):
    return [({"model": m, "strength": s}, MODELS[m](s)) for m in models for s in strengths]


# %%
runs = chapter.sweep(MemoryTrial(policies, scenarios, at(model, strength)))
summary = summarize_trials(runs, "model", "strength")
chapter.save(runs, summary)
chapter.quote(published_autocorrelation=0)
