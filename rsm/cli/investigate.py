"""`rsm investigate`, and `rsm serve`, which gives it a language model."""

import math
import os
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from tqdm import tqdm

from rsm.cli.output import json_option, say, say_json, say_table, warn
from rsm.errors import InputError, Unavailable
from rsm.extras import require
from rsm.rates import wilson

if TYPE_CHECKING:
    from rsm.investigation import Step, Study

FOR_MODEL = {"model", "api_base", "api_key_env", "history", "reasoning"}


@click.command()
@click.option(
    "--clues", metavar="FILE", help="A CSV file with profile, text and optionally object."
)
@click.option(
    "--episodes",
    type=click.IntRange(1, 1_000_000),
    default=1,
    help="One prints its trace, and more a summary.",
)
@click.option("--seed", type=click.IntRange(0, 2**31), default=0, help="Of the first episode.")
@click.option(
    "--traces",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Save episodes as JSON Lines, and resume from them.",
)
@click.option(
    "--agent",
    type=click.Choice(["ours", "published", "random", "fixed"]),
    help="By default ours; with --model, published.",
)
@click.option(
    "--reader",
    metavar="NAME,...",
    help="An embedding model or its folder, language, entailment or bag-of-words. "
    "With --clues or --no-labels, by default an embedding model and language, combined.",
)
@click.option(
    "--no-labels",
    "labels",
    flag_value=False,
    default=None,
    help="Tell our agent the profiles' names, but not whose any clue is.",
)
@click.option(
    "--threshold",
    type=click.FloatRange(0, 1, min_open=True),
    help="By default 0.9, and 0.8 for published.",
)
@click.option("--max-steps", type=click.IntRange(1, 10_000), help="By default 60.")
@click.option(
    "--misleading", type=click.FloatRange(0, 1), help="The share of clues that are someone else's."
)
@click.option("--alfworld", is_flag=True, help="Play in ALFWorld.")
@click.option("--game", metavar="FILE", help="Play this ALFWorld game.")
@click.option(
    "--model", metavar="NAME", help="For published: a DSPy model name, or local/ and a hub name."
)
@click.option("--api-base", metavar="URL", help="For published: the model's server.")
@click.option("--api-key-env", metavar="NAME", help="The variable that holds that server's key.")
@click.option(
    "--history",
    type=click.IntRange(1),
    help="For published: the steps that it is shown. By default all.",
)
@click.option(
    "--no-reasoning",
    "reasoning",
    flag_value=0,
    default=None,
    help="For published: no chain of thought.",
)
@json_option
def investigate(
    episodes: int, seed: int, traces: Path | None, as_json: bool, **options: Any
) -> int:
    """Explore a kitchen, and work out who lives there.

    A single episode exits 3 if it ends undecided.
    """
    study = _study({name: value for name, value in options.items() if value is not None})
    alone = episodes == 1
    watch = _say_step if alone and not as_json else None
    played = study.episodes(range(seed, seed + episodes), traces, watch)
    progress = tqdm(played, total=episodes, unit="episode", delay=2, disable=alone)
    scores = [episode.score() for episode in progress]
    summary, first = _summary(scores), scores[0]
    if as_json:
        say_json(summary | ({"verdict": first["verdict"]} if alone else {}))
    elif alone:
        verdict = "Verdict: {verdict}. {guess} has {probability:.2f}; it was {inhabitant}."
        say(verdict.format(**first))
    else:
        shown = {k: f"{v:.3g}" if isinstance(v, float) else str(v) for k, v in summary.items()}
        say_table([(name.replace("_", " "), value) for name, value in shown.items()])
    return 3 if alone and not first["decided"] else 0


def _study(given: dict[str, Any]) -> "Study":
    """The study that the options ask for, after any warnings about its clues."""
    for_model = given.keys() & FOR_MODEL
    published = given.setdefault("agent", "published" if for_model else "ours") == "published"
    if for_model and not published:
        flags = "--model, --api-base, --api-key-env, --history and --no-reasoning"
        raise InputError(f"{flags} are for --agent published")
    for name in ("threshold", "misleading"):
        if math.isnan(given.get(name, 0)):
            raise InputError(f"--{name} must be a number from 0 to 1")
    in_alfworld = given["alfworld"] or "game" in given
    require("llm" if published else "models", *["alfworld"] * in_alfworld)
    from rsm.investigation import Study

    if given.keys() & {"clues", "labels"}:
        given.setdefault("reader", "combined")
    study = Study(**given)
    if study.clue_set.borrowed:
        warn("the file has under ten neutral clues, so built-in ones were added")
    accuracy = None if published else getattr(study.fitted_reader, "accuracy", None)
    chance = 1 / len(study.clue_set.profiles)
    if accuracy is not None and accuracy < (chance + 1) / 2:  # so it will seldom be sure
        warn(
            f"the reader has learned little: it places {accuracy:.0%} of the calibration clues, "
            f"where chance is {chance:.0%}. Expect undecided episodes; add clues, give the "
            "profiles telling names, or try another --reader"
        )
    return study


def _say_step(step: "Step") -> None:
    say(f"> {step.command}")
    for note in (*step.reasoning, *step.faults):
        say(f"  ({note})")
    say(f"  {step.observation}")
    if step.command.startswith("examine "):
        ranked = sorted(step.belief.items(), key=lambda item: -item[1])[:6]
        say("  belief: " + ", ".join(f"{name} {p:.2f}" for name, p in ranked))


def _summary(scores: list[dict[str, Any]]) -> dict[str, Any]:
    def total(name: str) -> int:
        return sum(score[name] for score in scores)

    count = len(scores)
    success = wilson(total("success"), count)
    return {
        "episodes": count,
        "success": success.mean,
        "success_low": success.low,
        "success_high": success.high,
        "undecided": (count - total("decided")) / count,
        "steps": total("steps") / count,
        "examinations": total("examinations") / count,
        "repeated": total("repeats") / max(1, total("steps")),
        "retries": total("retries"),
        "fallbacks": total("fallbacks"),
    }


@click.command()
@click.option(
    "--model",
    metavar="NAME",
    help="A .gguf file, or a Granite model's name or folder. By default Granite 3.3 2B.",
)
@click.option("--port", type=click.IntRange(1, 65_535), default=8080, show_default=True)
@click.option("--threads", type=click.IntRange(1, 1024), help="By default llama.cpp chooses.")
def serve(model: str | None, port: int, threads: int | None) -> None:
    """Serve a language model for `rsm investigate`, until interrupted.

    It needs llama.cpp. The first run downloads 5 GB and writes a 4-bit copy of 1.5 GB.
    """
    require("llm")
    from rsm.investigation.server import GRANITE, HOST, OPTIONS, quantised

    if not (program := shutil.which("llama-server")):
        raise Unavailable(
            "llama-server is not on the PATH. Install it with `conda install -c conda-forge "
            "llama.cpp`, or from github.com/ggml-org/llama.cpp."
        )
    weights = quantised(model or GRANITE)
    name = weights.stem if model else Path(GRANITE).name
    usage = f"rsm investigate --model openai/{name} --api-base http://{HOST}:{port}/v1"
    click.echo(f"Serving {weights}. Once it has loaded, run:\n{usage}", err=True)
    line = [program, "--model", str(weights), "--port", str(port), *OPTIONS]
    os.execv(program, [*line, "--threads", str(threads)] if threads else line)


COMMANDS = [investigate, serve]
