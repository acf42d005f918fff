"""`rsm score` and `rsm export`."""

import json
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import msgspec
from tqdm import tqdm

from rsm.cli.output import (
    OutputFile,
    json_option,
    say,
    say_json,
    say_table,
    spare_inputs,
    warn,
)
from rsm.cli.track import reading_options
from rsm.errors import counted
from rsm.files import write_whole
from rsm.logs import read_log
from rsm.scoring import Scene, load_rule, marks, replay, tables
from rsm.scoring.marking import FIGURES, written
from rsm.scoring.methods import METHODS, OURS, check_enough, loss, maker, tuned
from rsm.scoring.scenes import halves, scene_of_log
from rsm.tuning import Tuned

UNTUNED = f"{OURS}_untuned"


@click.command()
@click.argument("logs", metavar="LOG...", nargs=-1, required=True)
@click.option("--truth", metavar="FILE", required=True, help="Rows of object, place, start, end.")
@click.option("--questions", metavar="FILE", help="Rows of time, object, place: ask just these.")
@click.option("--rule", "rules", metavar="MODULE:NAME", multiple=True, help="A memory of your own.")
@click.option("--tune", type=OutputFile(), help="Fit on the first half; write the settings here.")
@click.option("--draw", type=OutputFile(".png", ".svg", ".pdf"), help="Draw the results.")
@reading_options
@json_option
def score(
    logs: tuple[str, ...],
    truth: str,
    questions: str | None,
    rules: tuple[str, ...],
    tune: Path | None,
    draw: Path | None,
    reading: dict[str, Any],
    as_json: bool,
) -> None:
    """Score the memory and the simple rules on detection LOGs whose truth you know.

    After each frame they are asked, of every object and place that is true or has been reported,
    whether it is there. With --tune, only the second half of the log is scored.
    """
    spare_inputs([tune, draw], [*logs, truth, questions])
    if draw:
        from rsm.drawing import save
        from rsm.scoring import drawing
    if rules:
        sys.path.append(str(Path.cwd()))  # which a console script does not search
    methods = {name: load_rule(name) for name in [*METHODS, *rules]}
    scenes = _read(logs, truth, questions, reading)
    settings = {}
    if tune:
        earlier, scenes = halves(scenes)
        check_enough(earlier, scenes)
        methods = {OURS: methods[OURS], UNTUNED: methods[OURS]} | methods
        for name in METHODS:
            best, settings[name], _ = _fit(name, earlier)
            methods[name] = maker(best)
        write_whole(tune, json.dumps(settings[OURS], indent=1).encode() + b"\n")
    progress = tqdm(methods.items(), "scoring", unit="method", delay=2, leave=False)
    results = {name: replay(scenes, make) for name, make in progress}
    table = {name: marks(result) for name, result in results.items()}
    if as_json:
        rows = [{"method": x, **table[x], "settings": settings.get(x)} for x in table]
        say_json(json.loads(msgspec.json.encode(rows)))  # which makes NaN and infinity null
    else:
        _report(table, tune)
    if draw:
        for warning in save(drawing.draw(results), draw):
            warn(warning)


def _read(
    logs: Sequence[str], truth: str, questions: str | None, reading: dict[str, Any]
) -> list[Scene]:
    log = read_log(logs, **reading)
    frames = list(tqdm(log.frames(), "reading", unit=" frames", delay=2, leave=False))
    for warning in log.doubts().values():
        warn(warning)
    clock, ledger = reading["clock"], log.buffer.ledger
    clock.dated, clock.offsets = ledger.dated, ledger.offsets
    reader = tables.Reader(frames, clock, warn)
    facts = reader.truth(truth)
    return reader.scenes(questions, facts) if questions else [scene_of_log(frames, facts)]


def _fit(name: str, scenes: Sequence[Scene]) -> Tuned:
    with tqdm(desc=f"tuning {name}", unit=" settings", delay=2, leave=False) as progress:

        def loss_of(settings: Any) -> float:
            progress.update()
            return loss(settings, scenes)

        return tuned(name, loss_of)


def _report(table: dict[str, dict[str, float]], tune: Path | None) -> None:
    ours = table[OURS]
    half = "Tuned on the first half. In the second: " if tune else ""
    questions, changes = int(ours["questions"]), int(ours["changes"])
    say(f"{half}{counted(questions, 'question')} and {counted(changes, 'change')}.")
    rows = [
        [name, *(written(x, row[x]) for x in FIGURES), f"{row['unnoticed']:,}"]
        for name, row in table.items()
    ]
    say_table([["method", *(heading for heading, _ in FIGURES.values()), "unnoticed"], *rows])
    if tune:
        say(f"Wrote the settings for: rsm track --settings {shlex.quote(str(tune))}")
        if table[UNTUNED]["accuracy"] > ours["accuracy"]:
            say("The defaults did better on the second half, so you may as well keep them.")


@click.command()
@click.argument("pair")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def export(pair: str, folder: Path) -> None:
    """Write a PAIR of the benchmark, such as tless, into FOLDER as three CSV files."""
    from rsm.experiments import pairs

    log, truth, questions = map(str, tables.write(pairs.load(pair), folder))
    say(shlex.join(["rsm", "score", log, "--truth", truth, "--questions", questions]))


COMMANDS = [score, export]
