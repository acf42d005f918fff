# %% [markdown]
# # Who lives here?
#
# An agent searches a kitchen and reads what it finds, to tell a Professor from an Assassin, a Student or
# a Billionaire. It keeps a probability for each, and stops when one is high enough.
#
# The strongest baseline, {glue:text}`rival`, reads the clues as we do. It is right in
# {glue:text}`rival_right:.1%` of episodes after {glue:text}`rival_steps:.1f` steps. Ours chooses the most
# telling object next, and is right in {glue:text}`our_right:.1%` after {glue:text}`our_steps:.1f`. Both
# learn from labelled clues. With no labels, ours is right in {glue:text}`unlabelled:.1%` after
# {glue:text}`unlabelled_steps:.1f` steps. The published agent, in which a language model makes every choice,
# wins {glue:text}`model_won` of {glue:text}`model_episodes` other episodes on a small local model.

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

from rsm.evidence import posterior
from rsm.experiments import published_agent as served
from rsm.experiments import readers
from rsm.experiments.data import listed
from rsm.investigation import Study, read_clues
from rsm.investigation.clues import BUILT_IN
from rsm.investigation.models import SMALLER, SMOLLM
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
# Examining an object gives one sentence, a **clue**. A kitchen has 24 objects, and half of them are
# neutral: they say nothing about anyone. An episode allows 12 examinations. The built-in clues are
# model-written: 80 for each profile, which never name it, and 120 neutral ones. Agents may learn from
# one half, the **calibration** clues, and kitchens are furnished from the other.

# %% tags=["hide-input"]
LANGUAGE = dict.fromkeys(PATHS, SMOLLM) | {"built_in": SMALLER}
scores = chapter.record(
    "scores",
    lambda: {x: readers.read_all(read_clues(PATHS[x]), LANGUAGE[x]) for x in PATHS},
    [readers.settings(), [(read_clues(PATHS[x]).checksum, REVISIONS[LANGUAGE[x]]) for x in PATHS]],
    "the scores that an embedding model and a language model give to each clue",
)
SETS = {name: readers.studies(path, scores[name]) for name, path in PATHS.items()}
STUDIES = SETS["built_in"]
episode = replace(STUDIES["ours"], threshold=0.99).episode(first_seed + 1)
examined = [step for step in episode.steps if step.command.startswith("examine ")]


def draw_clue(number):
    step = examined[number - 1]
    clue = step.observation.partition(". ")[2]
    figure, axes = panels(["What this clue suggests", "The belief after it"], 2.8, share=False)
    figure.suptitle(fill(f"“{clue}”", 75).ljust(80) + "\n" * (len(clue) < 74), fontsize=10.5)
    reading = dict(zip([*CLUES.profiles, "Neutral"], STUDIES["ours"].reader(clue), strict=True))
    for ax, shares, color in zip(axes, (reading, step.belief), (GREY, RED), strict=True):
        ax.bar_label(ax.barh(list(shares), shares.values(), color=color), fmt="%.2f", padding=2)
        ax.set(xlim=(0, 1.2), xticks=[], ylim=(4.6, -0.6))
        ax.grid(False)
    belief = step.belief[episode.inhabitant]
    return figure, f"“{step.command}”. The {episode.inhabitant} lives here, and has {belief:.2f}."


scrubber(draw_clue, {"Clue": range(1, len(examined) + 1)}, "A clue, its reading, and the belief")

# %% [markdown]
# ## The method
#
# A **reader** turns a clue into a likelihood $L_c$ for each profile $c$, and one for "neutral". Ours adds
# up three scores. Two come from embeddings, which are vectors that lie close together for texts of like
# meaning: how close the clue is to each profile's name, and to its calibration clues. The third is how
# readily a small language model goes on from the clue with "The person who lives here must be a
# student". The calibration clues set the weight of each score, so one that does not suit them counts for
# little. With no labels, the reader has the first and third scores, at fixed weights. The language model is
# SmolLM2: the one of 360 million parameters for the built-in clues, and for the other sets below the one of
# 1.7 billion, which `rsm investigate` uses.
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
# {source}`The agent <rsm.investigation.agent.Investigator>` also learns $t$ for each kind of object, if
# it has labels, so its numbers differ a little. It gives the command that it expects to tell most for
# each step, and says "undecided" if it runs out of examinations. That counts as wrong.
#
# ## The result
#
# The two baselines examine everything at a place before moving on, in a fixed or a random order. The
# other agents explore as we do, with other readers. The perfect one is told whose each clue is, as a bound.

# %% tags=["hide-input", "remove-output"]
levels = sorted({*readers.LEVELS, threshold})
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
    unlabelled_steps=means.steps["no_labels"],
    words=means.success["bag_of_words"],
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
# {glue:text}`saved_margin:.1f` steps. Part of that is knowing that cabinets have doors to open, which we
# added after seeing results on these kitchens. Counting words is no substitute for a model: that reader is
# seldom sure enough to decide, and so is right in {glue:text}`words:.0%` of episodes.
#
# ## Other clues
#
# Four more sets were model-written, each with other profiles, its own style and only 25 clues a profile.
# They were fixed before any reader ran. We designed the reader on the plain sentences of the
# development set and on the built-in calibration clues. The other three are {term}`held out`: an
# inventory, a diary and short messages. We have run on them twice. With the smaller language model ours was
# right in {glue:text}`first_worst:.1%` to {glue:text}`first_best:.1%` of episodes. We then tried the larger
# on the development set, took it, and dropped a constant that had made the reader bolder.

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
    held_out_worst=right.ours[HELD_OUT].min(),
    embeddings_worst=right.embeddings[HELD_OUT].min(),
    unlabelled_worst=right.no_labels[HELD_OUT].min(),
    sure_worst=sure.reindex(HELD_OUT).min(),
    others=len(others),
    held_out_best=right.ours[HELD_OUT].max(),
    worst_set=right.ours[HELD_OUT].idxmin(),
)
first = pd.read_csv(chapter.inputs / "first_scores.csv")["first score"]
chapter.quote(first_worst=first.min(), first_best=first.max())

# %% tags=["hide-input", "remove-output"]
figure, axes = panels(["built-in clues", "held-out clues"], height=3.2)
held_out = [e for clues in HELD_OUT for e in played[clues, "ours"]]
built_in = [e.stopped_at(threshold) for e in traces["ours"]]
tables = {}
for ax, episodes in zip(axes, (built_in, held_out), strict=True):
    beliefs = readers.beliefs_held(episodes)
    bins = tables[ax.get_title()] = reliability(beliefs.stated, beliefs.right)
    error = bins.accuracy - bins.accuracy_low, bins.accuracy_high - bins.accuracy
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
    ax.errorbar(bins.stated, bins.accuracy, error, color=RED, marker="o")
    ax.set(xlabel="stated probability", xlim=(0.2, 1.02), ylim=(0, 1.02))
axes[0].set_ylabel("share right")
chapter.figure("calibration", figure)
bins = pd.concat(tables, names=["clues", "row"]).droplevel("row")
chapter.download("calibration_bins", bins)
worst = bins.iloc[(bins.stated - bins.accuracy).argmax()]
chapter.quote(gap_stated=worst.stated, gap_right=worst.accuracy)

# %% [markdown]
# The table gives the share of right verdicts, in {glue:text}`others` episodes for each new set. On the
# held-out sets ours is right in up to {glue:text}`held_out_best:.1%`. On the {glue:text}`worst_set` it has
# only {glue:text}`held_out_worst:.1%`, short of the nine in ten that we wanted. There, embeddings alone
# get {glue:text}`embeddings_worst:.1%`, and ours does no worse with no labels, at {glue:text}`unlabelled_worst:.1%`. Most
# failures end undecided: when ours does decide, it is right at least {glue:text}`sure_worst:.1%` of the time.
#
# ```{glue:figure} calibration
# :name: fig-verdicts
# :alt: The share of right guesses against the stated probability, for built-in and held-out clues.
#
# How often the leading profile is right, by the probability stated for it. An episode counts at most once
# in each point, so the 95% intervals are over episodes.
# ```
#
# The agent is most overconfident where it states {glue:text}`gap_stated:.2f` and is right
# {glue:text}`gap_right:.0%` of the time. Each point also rests on few texts: episodes draw on the same dozen or
# forty clues a profile, so one misread clue comes back again and again. The intervals do not cover that.
#
# ## In ALFWorld
#
# The same agent plays six kitchens from the text game ALFWorld {cite:p}`shridhar2021`, with our clues
# behind `examine`. They have many more places, most of them empty. These games were played with an
# earlier reader, on embeddings alone, whose answers we keep.

# %% tags=["hide-input"]
GAME_SEEDS = range(20)
kept = [pd.read_csv(chapter.inputs / f"first_reader_{x}.csv") for x in ("scores", "confusion")]
earlier = Study(reader=readers.Listed(CLUES, *(table.to_numpy() for table in kept)))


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
# average. A clue there is not tied to the kind of object that it was written for, so the rates are not
# those of our own kitchen.
#
# ## The published agent
#
# In the original {cite:p}`sceneagent`, a language model chooses every command and revises the belief, and
# stops at 0.8. It reports 82.5% with a hosted Gemini model that sees its whole history and reasons before
# each answer (a **chain of thought**). **That was measured on other clues**, and we have run no hosted
# model. We ran that setting on Granite 3.3, a model of 2.5 billion parameters, cut to 4 bits and
# [served on one thread](../book/manual/agent.md). The prompts are ours, and were chosen on other seeds and
# on the calibration clues. Our own agent plays the same kitchens, and all stop after
# {glue:text}`step_limit` steps.

# %% tags=["hide-input"]
KITCHENS, SHORT = range(200, 224), 2
PLAYS = [served.Game(seed) for seed in KITCHENS]
PLAYS += [served.Game(seed, alfworld=True) for seed in KITCHENS[:6]]
SETTINGS = {
    "the original's best": {},
    "no chain of thought": {"reasoning": 0},
    f"a history of {SHORT} steps": {"history": SHORT},
}
VARIED = {name: [served.Game(s, **changed) for s in KITCHENS] for name, changed in SETTINGS.items()}
EVERY_PLAY = list(dict.fromkeys(chain(PLAYS, *VARIED.values())))
OURS = {AGENTS[name][0]: STUDIES[name] for name in ("no_labels", "ours")}


def ours_play(plays):
    rows = [{"agent": name} | g.play(study).score() for name, study in OURS.items() for g in plays]
    return pd.DataFrame(rows)


said = chapter.record(
    "granite",
    lambda: served.record(EVERY_PLAY),
    [EVERY_PLAY, served.settings()],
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
episodes = served.replay(PLAYS, said)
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

trace = served.steps(PLAYS, episodes)
chapter.download("published_traces", trace)
telling, neutral = trace.query("clue == 'telling'"), trace.query("clue == 'neutral'")
chapter.quote(
    step_limit=served.MAX_STEPS,
    model_episodes=len(PLAYS),
    model_alfworld=len(in_alfworld),
    model_won=theirs.success.sum(),
    best_model=theirs.success.mean(),
    model_low=rates.success_low.iloc[0],
    model_high=rates.success_high.iloc[0],
    ours_there=rates.success.iloc[-1],
    unlabelled_there=rates.success[AGENTS["no_labels"][0]],
    alfworld_won=theirs.success[[game.alfworld for game in PLAYS]].sum(),
    model_clues=theirs.examinations.mean(),
    model_steps=len(trace),
    model_repeats=theirs.repeats.sum(),
    telling_read=len(telling),
    telling_right=(telling.effect == "towards the inhabitant").sum(),
    telling_ignored=(telling.effect == "none").sum(),
    telling_wrong=(telling.effect == "towards another").sum(),
    neutral_read=len(neutral),
    neutral_moved=(neutral.effect != "none").sum(),
)

# %% [markdown]
# The model wins {glue:text}`model_won` of {glue:text}`model_episodes` episodes, where a guess would win a
# quarter. It wins {glue:text}`alfworld_won` of the {glue:text}`model_alfworld` that are in ALFWorld, in a small
# kitchen of ours. The brackets are 95% intervals. The fair comparison is with ours when it has no labels either, which
# wins {glue:text}`unlabelled_there:.0%` and takes more steps. When ours fails it is mostly undecided, and the model is mostly wrong.
#
# [Its traces](../book/results/investigation/published_traces.csv) show where it loses. Of
# {glue:text}`telling_read` telling clues, {glue:text}`telling_right` moved its belief towards the inhabitant,
# {glue:text}`telling_wrong` moved it towards someone else, and {glue:text}`telling_ignored` changed nothing. Of
# {glue:text}`neutral_read` neutral clues, {glue:text}`neutral_moved` moved it too. Such a mistake is seldom
# mended. Our prompt asks for two clues before a verdict, but the model usually leaps past the threshold on the
# first that it finds unusual. So it reads only {glue:text}`model_clues:.1f` clues in an episode.
#
# The original also turned the chain of thought off, and found that a short history leads to loops. We
# tried both, in the same {glue:text}`kitchens` kitchens.

# %% tags=["hide-input", "remove-output"]
varied = pd.DataFrame(
    {"setting": name, "seed": episode.seed} | episode.score()
    for name, plays in VARIED.items()
    for episode in served.replay(plays, said)
)
by_setting = summarize(varied, ["setting"], ["success"], ["steps", "repeats"]).set_index("setting")
chapter.download("published_varied", varied)
chapter.download("published_settings", by_setting)

figure, (left, right) = panels(["Right verdicts", "Steps in an episode"], height=2.3, share=False)
error = by_setting.success - by_setting.success_low, by_setting.success_high - by_setting.success
left.errorbar(by_setting.success, by_setting.index, xerr=error, fmt="o", color=BLACK)
left.axvline(0.25, color=GREY, linestyle=":", label="a guess")
left.set(xlim=(0, 1), ylim=(2.5, -0.5))
left.xaxis.set_major_formatter(PercentFormatter(1))
new = by_setting.steps - by_setting.repeats
right.barh(by_setting.index, new, color=BLUE, label="a new command")
right.barh(by_setting.index, by_setting.repeats, left=new, color=ORANGE, label="a repeated one")
right.set(ylim=(2.5, -0.5), yticks=[])
legend(figure)
chapter.figure("settings", figure)

chapter.quote(kitchens=len(KITCHENS), thought_limit=served.THOUGHT)
for short, row in zip(("full", "unthinking", "forgetful"), by_setting.itertuples(), strict=True):
    chapter.quote(**{f"{short}_right": row.success, f"{short}_repeats": row.repeats})

# %% [markdown]
# ```{glue:figure} settings
# :name: fig-published-settings
# :alt: The model's share of right verdicts, and its new and repeated commands, in three settings.
#
# With a short history the model repeats itself more, as in the original. The differences in right
# verdicts are within chance. Lines are 95% intervals.
# ```
#
# It is right in {glue:text}`full_right:.0%` of these kitchens in the original's best setting, in
# {glue:text}`unthinking_right:.0%` with no chain of thought, and in {glue:text}`forgetful_right:.0%` with a short
# history. Repeated commands then rise from {glue:text}`full_repeats:.1f` to {glue:text}`forgetful_repeats:.1f` an
# episode, nearly all of them in a few long loops. Most episodes are too short for the history to matter.
#
# The model has help that the original does not describe: four worked examples about other people, and a list of the
# commands that are not in its history. To save time, its chain of thought is cut off at
# {glue:text}`thought_limit` characters. A larger model, or more room to think, may do better.

# %% tags=["remove-cell"]
most = runs.query("agent == 'ours' and misleading == @misleading[-1]")
chapter.quote(
    most_misleading=misleading[-1],
    right_misled=most.success.mean(),
    sure_misled=most.success[most.decided].mean(),
)

# %% [markdown]
# ## Where it fails
#
# Misleading clues cost every agent, and ours does not notice how many there are. When
# {glue:text}`most_misleading:.0%` mislead, it is right in {glue:text}`right_misled:.0%` of episodes, and in
# {glue:text}`sure_misled:.0%` of those that it decides. Every clue here was written by a model, and people's
# may be harder. Two of the reader's three scores need profiles with telling names, so `rsm investigate`
# [warns](../book/manual/clues.md) when it has learned little from your clues.
#
# ```bash
# papermill notebooks/investigation.ipynb out.ipynb -p threshold 0.95 -p misleading 0.4 -p out_dir mine
# ```
