# %% [markdown]
# # Who lives here?
#
# An agent searches a kitchen and reads what it finds, to tell a Professor from an Assassin, a Student or
# a Billionaire. It keeps a probability for each, and stops when one is high enough.
#
# Ours examines the most telling object next, and is right in {glue:text}`our_right:.1%` of episodes after
# {glue:text}`our_steps:.1f` steps. The strongest baseline, {glue:text}`rival`, reads the clues as we do,
# after learning from labelled ones, and is right in {glue:text}`rival_right:.1%` after {glue:text}`rival_steps:.1f` steps. How the clues are
# read matters more than their order.

# %% tags=["parameters", "hide-cell"]
seeds = 400  # episodes of each agent
first_seed = 0
threshold = 0.9  # the probability at which an agent stops
misleading = [0.0, 0.1, 0.25]  # shares of clues that are someone else's
jobs = -1  # processes; -1 is one for each core
out_dir = None  # a folder for the tables and figures

# %% tags=["hide-cell"]
from dataclasses import replace
from itertools import chain
from pathlib import Path
from textwrap import fill

import pandas as pd
from matplotlib.ticker import PercentFormatter

from rsm.evidence import likeliest, posterior
from rsm.experiments import clues as recorded
from rsm.experiments.data import listed
from rsm.investigation import Study, read_clues
from rsm.investigation.clues import BUILT_IN
from rsm.investigation.reader import SMALLER, SMOLLM
from rsm.models import REVISIONS
from rsm.paper import Chapter, legend, paired, panels, reliability, scrubber, summarize
from rsm.paper.parameters import number, several
from rsm.paper.style import BLACK, BLUE, GREEN, GREY, ORANGE, PINK, RED, SKY

chapter = Chapter(
    "investigation", globals(), threshold=number(0.3, 0.999), misleading=several(number(0, 1))
)
CLUES, FILES = read_clues(), pd.read_csv(chapter.inputs / "files.csv")
HELD_OUT = ["inventory", "diary", "messages"]
PATHS = {"built_in": BUILT_IN} | {
    name: chapter.inputs / f"clues_{name}.csv" for name in ["development", *HELD_OUT]
}
AGENTS = {
    "ours": ("Ours", RED),
    "fixed": ("Fixed order", GREEN),
    "random": ("Random order", BLUE),
    "no_labels": ("Ours, no labels", PINK),
    "embeddings": ("Ours, embeddings only", SKY),
    "bag_of_words": ("Ours, word counts", ORANGE),
    "perfect": ("A perfect reader", BLACK),
}

# %% [markdown]
# ## One episode
#
# Examining an object gives one sentence, a **clue**. Half of a kitchen's 24 objects say nothing about
# anyone, and the agent may examine 12. Who lives in this one? We chose it for being slow to give its
# answer away.

# %% tags=["hide-input"]
LANGUAGE = dict.fromkeys(PATHS, SMOLLM) | {"built_in": SMALLER}
scores = chapter.record(
    "scores",
    lambda: {x: recorded.read_all(read_clues(PATHS[x]), LANGUAGE[x]) for x in PATHS},
    [
        recorded.reader_settings(),
        [(read_clues(PATHS[x]).checksum, REVISIONS[LANGUAGE[x]]) for x in PATHS],
    ],
    "the scores that an embedding model and a language model give to each clue",
)
SETS = {name: recorded.studies(path, scores[name]) for name, path in PATHS.items()}
STUDIES = SETS["built_in"]
slow = (e for e in STUDIES["ours"].episodes(range(1000)) if e.score()["examinations"] >= 6)
episode = next(e for e in slow if e.score()["success"])
examined = [step for step in episode.steps if step.command.startswith("examine ")]


def draw_clue(number):
    step = examined[number - 1]
    clue = step.observation.partition(". ")[2]
    figure, axes = panels(["What this clue suggests", "The belief after it"], 2.8, share=False)
    figure.suptitle(fill(f"“{clue}”", 75).ljust(80) + "\n" * (len(clue) < 74), fontsize=10.5)
    reading = dict(zip([*CLUES.profiles, "Nobody"], STUDIES["ours"].reader(clue), strict=True))
    for ax, shares, color in zip(axes, (reading, step.belief), (GREY, RED), strict=True):
        ax.bar_label(ax.barh(list(shares), shares.values(), color=color), fmt="%.2f", padding=2)
        ax.set(xlim=(0, 1.2), xticks=[], ylim=(4.6, -0.6))
        ax.grid(False)
    end = f"It stops, and is right: the {episode.inhabitant} lives here."
    return figure, f"“{step.command}”. {end if step is examined[-1] else 'It is not yet sure.'}"


scrubber(draw_clue, {"Clue": range(1, len(examined) + 1)}, "A clue, its reading, and the belief")

# %% [markdown]
# ## The method
#
# The clues are model-written: 80 for each profile, which never name it, and 120 neutral ones. Agents
# may learn from one half, the **calibration** clues, and kitchens are furnished from the other.
#
# A **reader** turns a clue into a likelihood $L_c$ for each profile $c$, and one for "neutral". Ours adds
# up three scores: how close the clue's embedding is to each profile's name, how close to its calibration
# clues, and how readily a language model goes on with "The person who lives here must be a student".
# The calibration clues set their weights. With no labels, it has the first and the third, at fixed weights.
#
# Say that an object of this kind tells something with chance $t$, and that a telling clue is someone
# else's with chance $\mu$. Then for inhabitant $x$ among $n$,
#
# $$
# p(\text{clue} \mid x) \propto (1-t)\,L_\text{neutral}
#   + t\,\Big[(1-\mu)\,L_x + \frac{\mu}{n-1} \sum_{c \ne x} L_c\Big].
# $$ (clue)
#
# Bayes' rule does the rest. Here it is by hand, on the clues of the episode above.

# %%
reader, t, mu = STUDIES["ours"].reader, 0.5, 0.1
belief = dict.fromkeys(CLUES.profiles, 1 / 4)
for step in examined:
    *whose, neutral = reader(step.observation.partition(". ")[2])
    likelihood = {
        x: (1 - t) * neutral + t * ((1 - mu) * own + mu / 3 * (sum(whose) - own))
        for x, own in zip(belief, whose, strict=True)
    }
    belief = posterior(belief, likelihood)
    print(", ".join(f"{x} {p:.2f}" for x, p in belief.items()))

# %% [markdown]
# {source}`The agent <rsm.investigation.agent.Investigator>` also learns $t$ for each kind of object, so
# its numbers differ a little. It gives the command that it expects to tell most for each step. If it
# runs out of examinations it says "undecided", which counts as wrong.
#
# ## The result
#
# The two baselines examine everything at a place before moving on, in a fixed or a random order. The
# other agents explore as we do, with other readers. The perfect one is told whose each clue is, as a bound.

# %% tags=["hide-input", "remove-output"]
levels = sorted({*recorded.LEVELS, threshold})
# No agent is told the threshold, so every lower one can be read off the same trace.
traces = {
    name: list(
        replace(study, misleading=misleading[0], threshold=levels[-1]).episodes(chapter.seeds)
    )
    for name, study in STUDIES.items()
}
curves = pd.DataFrame(
    {"agent": name, "misleading": misleading[0], "threshold": level, "seed": e.seed}
    | e.stopped_at(level).score()
    for name, episodes in traces.items()
    for level in levels
    for e in episodes
)
misled = pd.DataFrame(
    {"agent": name, "misleading": share, "threshold": threshold, "seed": e.seed} | e.score()
    for share in misleading[1:]
    for name in ("ours", "fixed", "random", "no_labels", "perfect")
    for e in replace(STUDIES[name], misleading=share, threshold=threshold).episodes(chapter.seeds)
)
final = curves[curves.threshold == threshold]
runs = pd.concat([final, misled])
COSTS = ["decided", "steps", "examinations"]
chapter.save(runs, summarize(runs, ["agent", "misleading"], ["success"], COSTS))
points = summarize(curves, ["agent", "threshold"], ["success"], ["steps"])
chapter.download("thresholds", points)

figure, (ax,) = panels(height=3.9)
for name, rows in points.groupby("agent", sort=False):
    label, color = AGENTS[name]
    error = rows.success - rows.success_low, rows.success_high - rows.success
    ax.errorbar(
        rows.steps, rows.success, error, color=color, marker="o", elinewidth=0.6, label=label
    )
ax.set(xlabel="steps", ylabel="right verdicts", ylim=(0, 1.02), xlim=0)
ax.yaxis.set_major_formatter(PercentFormatter(1))
legend(figure)
chapter.figure("success_vs_steps", figure)

means = final.groupby("agent")[["success", "steps"]].mean()
rival = means.loc[["fixed", "random"]].sort_values("steps").success.idxmax()
for role, name in {"our": "ours", "rival": rival}.items():
    chapter.quote(**{f"{role}_right": means.success[name], f"{role}_steps": means.steps[name]})
chapter.quote(
    rival=f"a search in {rival} order",
    unlabelled=means.success["no_labels"],
    seeds=seeds,
    threshold=threshold,
)
saved = paired(final, "steps", rival, "ours", by="agent")
chapter.claim(saved.low > 0, saved=saved.mean, saved_margin=saved.high - saved.mean)

# %% [markdown]
# ```{glue:figure} success_vs_steps
# :name: fig-investigation
# :alt: Right verdicts against steps for seven agents, each as a curve over thresholds.
#
# The reader matters more than the order of the search. Each point is a threshold from 0.3 to 0.99, with
# its 95% interval over {glue:text}`seeds` episodes. A curve turns down where its agent runs out of examinations.
# ```
#
# At a threshold of {glue:text}`threshold`, choosing the order saves {glue:text}`saved:.1f` ±
# {glue:text}`saved_margin:.1f` steps. With no labels, ours is right in {glue:text}`unlabelled:.0%`.
#
# ## Other clues
#
# Four more sets have other profiles, other styles, and only 25 clues a profile. We designed the reader on
# the development set, and the other three are {term}`held out`. Their language model is SmolLM2-1.7B,
# and that of the built-in clues SmolLM2-360M. The table gives the share of right verdicts, in
# {glue:text}`others` episodes for each new set.

# %% tags=["hide-input"]
SHOWN = ["ours", "embeddings", "no_labels"]
others = range(first_seed, first_seed + max(1, seeds // 2))
played = {
    (clues, name): list(replace(SETS[clues][name], threshold=threshold).episodes(others))
    for clues in list(PATHS)[1:]
    for name in SHOWN
}
elsewhere = pd.DataFrame(
    {"clues": clues, "agent": name, "seed": e.seed} | e.score()
    for (clues, name), episodes in played.items()
    for e in episodes
)
both = pd.concat([final.assign(clues="built-in"), elsewhere])
by_set = summarize(both[both.agent.isin(SHOWN)], ["clues", "agent"], ["success"], COSTS)
chapter.download("by_clue_set", by_set)
right = by_set.pivot_table("success", "clues", "agent", sort=False)[SHOWN]
sure = both.query("agent == 'ours' and decided").groupby("clues").success.mean()
table = right.rename(columns={name: AGENTS[name][0] for name in SHOWN})
table["Ours, when it decides"] = sure
chapter.table("other_clues", table.map("{:.1%}".format).rename_axis("Clues"))
chapter.quote(
    others=len(others),
    worst_set=right.ours[HELD_OUT].idxmin(),
    held_out_worst=right.ours[HELD_OUT].min(),
)
first = pd.read_csv(chapter.inputs / "first_scores.csv")["first score"]
chapter.quote(first_worst=first.min(), first_best=first.max())

# %% [markdown]
# On the {glue:text}`worst_set`, ours falls short of the nine in ten that we wanted, though most of its
# failures end undecided.
#
# ## In ALFWorld
#
# With a reader on embeddings alone, the same agent plays six kitchens of the text game ALFWorld
# {cite:p}`shridhar2021`, with our clues behind `examine`. They have many more places, most of them empty.

# %% tags=["hide-input"]
GAME_SEEDS = range(20)
kept = [pd.read_csv(chapter.inputs / f"first_reader_{x}.csv") for x in ("scores", "confusion")]
earlier = Study(reader=recorded.Listed(CLUES, *(table.to_numpy() for table in kept)))


def kitchens_run():
    rows = []
    for file in FILES.file:
        episodes = replace(earlier, game=listed(FILES, file)).episodes(GAME_SEEDS)
        rows += [{"kitchen": Path(file).stem} | e.score() for e in episodes]
    return {"runs": pd.DataFrame(rows)}


probe = [[step.command for step in earlier.episode(seed).steps] for seed in range(3)]
about = "the outcome of each episode, which stands in for games that are not ours to ship"
games = chapter.record("alfworld", kitchens_run, [FILES, GAME_SEEDS, probe], about)["runs"]
chapter.quote(games=len(games), games_won=games.success.sum(), games_steps=games.steps.mean())

# %% [markdown]
# It wins {glue:text}`games_won` of {glue:text}`games` episodes, in {glue:text}`games_steps:.1f` steps on
# average. A clue there is not tied to its kind of object, so this rate cannot be set beside those above.
#
# ## The published agent
#
# In the original {cite:p}`sceneagent`, a language model chooses every command, revises the belief, and
# stops at 0.8. It reports 82.5%, on other clues, with a hosted model that sees its whole history and
# reasons before each answer (a **chain of thought**). We ran that setting on
# [a small local model](../book/manual/agent.md), Granite 3.3 2B, with our own prompts. Every agent plays
# the same kitchens, {glue:text}`model_alfworld` of them in ALFWorld, for at most {glue:text}`step_limit`
# steps. The brackets are 95% intervals.

# %% tags=["hide-input"]
KITCHENS, SHORT = range(200, 224), 2
PLAYS = [recorded.Game(seed) for seed in KITCHENS]
PLAYS += [recorded.Game(seed, alfworld=True) for seed in KITCHENS[:6]]
SETTINGS = {
    "the original's best": {},
    "no chain of thought": {"reasoning": 0},
    f"a history of {SHORT} steps": {"history": SHORT},
}
VARIED = {
    name: [recorded.Game(s, **changed) for s in KITCHENS] for name, changed in SETTINGS.items()
}
EVERY_PLAY = list(dict.fromkeys(chain(PLAYS, *VARIED.values())))
OURS = {AGENTS[name][0]: STUDIES[name] for name in ("no_labels", "ours")}


def ours_play(plays):
    rows = [{"agent": name} | g.play(study).score() for name, study in OURS.items() for g in plays]
    return pd.DataFrame(rows)


said = chapter.record(
    "granite",
    lambda: recorded.record(EVERY_PLAY),
    [EVERY_PLAY, recorded.model_settings()],
    "the model's replies, which the agent replays here, and its traces in ALFWorld",
)
in_alfworld = [game for game in PLAYS if game.alfworld]
in_house = ours_play([game for game in PLAYS if not game.alfworld])
beside = chapter.record(
    "beside_granite",
    lambda: {"runs": ours_play(in_alfworld)},
    [in_alfworld, in_house[["verdict", "steps"]]],
    "our agent's outcomes in those ALFWorld episodes",
    quiet=True,
)["runs"]
episodes = recorded.replay(PLAYS, said)
theirs = pd.DataFrame(e.score() for e in episodes).assign(agent="The published agent")
played = pd.concat([theirs, in_house, beside]).eval("wrong = decided and not success")
chapter.download("published_runs", played)
rates = summarize(played, ["agent"], ["success"], ["wrong", "decided", "steps"]).set_index("agent")
shown = {
    "Right": [
        f"{r.success:.0%} ({r.success_low:.0%} to {r.success_high:.0%})" for r in rates.itertuples()
    ],
    "Wrong": rates.wrong.map("{:.0%}".format),
    "Undecided": (1 - rates.decided).map("{:.0%}".format),
    "Steps": rates.steps,
}
chapter.table("published", pd.DataFrame(shown).rename_axis("Agent"), digits=1)

varied = pd.DataFrame(
    {"setting": name, "seed": episode.seed} | episode.score()
    for name, plays in VARIED.items()
    for episode in recorded.replay(plays, said)
)
by_setting = summarize(varied, ["setting"], ["success"], ["steps", "repeats"]).set_index("setting")
chapter.download("published_settings", by_setting)
chapter.quote(
    step_limit=recorded.MAX_STEPS,
    thought_limit=recorded.THOUGHT,
    kitchens=len(KITCHENS),
    model_episodes=len(PLAYS),
    model_alfworld=len(in_alfworld),
    model_won=theirs.success.sum(),
    best_model=theirs.success.mean(),
    model_clues=theirs.examinations.mean(),
)
for short, row in zip(("full", "unthinking", "forgetful"), by_setting.itertuples(), strict=True):
    chapter.quote(**{f"{short}_right": row.success, f"{short}_repeats": row.repeats})

# %% [markdown]
# The model wins {glue:text}`model_won` of {glue:text}`model_episodes` episodes, where a guess would win a
# quarter. The fair comparison is with ours when it has no labels either, which wins about as often and
# takes more steps. But ours fails mostly by not deciding, and the model by being wrong: it leaps to a
# verdict after {glue:text}`model_clues:.1f` clues on average.
#
# As in the original, a short history brings loops. In {glue:text}`kitchens` kitchens, a history of two
# steps raises repeated commands from {glue:text}`full_repeats:.1f` to {glue:text}`forgetful_repeats:.1f` an
# episode. Right verdicts go from {glue:text}`full_right:.0%` to {glue:text}`forgetful_right:.0%`, or to
# {glue:text}`unthinking_right:.0%` with no chain of thought, and both falls are within chance.
#
# Our prompts give help that the original does not describe: four worked examples, and a list of
# untried commands. We also cut each thought off at {glue:text}`thought_limit` characters, so a larger
# model with more room may do better.

# %% tags=["remove-cell"]
most = runs.query("agent == 'ours' and misleading == @misleading[-1]")
chapter.quote(
    most_misleading=misleading[-1],
    right_misled=most.success.mean(),
    sure_misled=most.success[most.decided].mean(),
)
held = pd.DataFrame(
    {
        "seed": e.seed,
        "stated": stated,
        "tenth": min(int(10 * stated), 9),
        "right": x == e.inhabitant,
    }
    for e in traces["ours"]
    for step in e.stopped_at(threshold).steps
    if step.command.startswith("examine ")
    for x, stated in [likeliest(step.belief)]
).drop_duplicates(["seed", "tenth"])  # so that the rows of a bin are separate episodes
bins = reliability(held.stated, held.right)
chapter.download("calibration_bins", bins)
boldest = bins.iloc[(bins.stated - bins.accuracy).argmax()]
chapter.quote(gap_stated=boldest.stated, gap_right=boldest.accuracy)

# %% [markdown]
# ## Where it fails
#
# Misleading clues cost every agent, and ours does not notice how many there are. When
# {glue:text}`most_misleading:.0%` mislead, it is right in {glue:text}`right_misled:.0%` of episodes, and in
# {glue:text}`sure_misled:.0%` of those that it decides. It can be too sure halfway through: where it states
# {glue:text}`gap_stated:.0%`, it is right in {glue:text}`gap_right:.0%`. Episodes draw on the same few clues, so one that is
# misread comes back again and again, which the intervals do not cover. People's clues may be harder than
# a model's, and two of the reader's three scores need profiles with telling names.
#
# ```bash
# papermill notebooks/investigation.ipynb out.ipynb -p threshold 0.95 -p misleading 0.4 -p out_dir mine
# ```
