"""What the investigation chapter records once and then replays: readers' scores, and replies."""

import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from rsm.investigation import ClueSet, Episode, Study, published, read_clues, reader, server
from rsm.investigation.clues import digest
from rsm.investigation.reader import CalibratedReader, Source, fitting_clues
from rsm.investigation.replies import Replies
from rsm.models import REVISIONS
from rsm.paper.records import Tables

LEVELS = (0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)  # thresholds
MAX_STEPS = 20  # of a `Game`
THOUGHT = 80  # characters
ADDRESS = f"http://{server.HOST}:{server.PORT}/v1"
SERVED = Study("published", model=f"openai/{Path(server.GRANITE).name}", api_base=ADDRESS)
UNFINISHED = Path(tempfile.gettempdir(), "rsm-replies.jsonl")


def reader_settings() -> list[object]:
    """All that `read_all` depends on, beside its arguments."""
    names = (reader.ABOUT, reader.ORDINARY, reader.RIDGE, reader.NAME_WEIGHT, reader.MOST_FITTED)
    return [REVISIONS[reader.MPNET], reader.LEAD_IN, *names]


def read_all(clues: ClueSet, language: str) -> pd.DataFrame:
    """What each source of the combined reader makes of each clue that an agent may meet."""
    texts = [clue.text for clue in (*fitting_clues(clues), *clues.test)]
    sources = reader.make_sources(clues, f"{reader.MPNET},language={language}")
    tables = {
        name: pd.DataFrame(source(texts), pd.Index(map(_key, texts), name="clue")).round(3)
        for name, source in sources.items()
    }
    return pd.concat(tables, names=["source"])


def _replayed(rows: pd.DataFrame) -> Source:
    """A source that answers from its rows of `read_all`."""
    scores = rows.drop(columns="source").set_index("clue").dropna(axis=1)
    return lambda texts: scores.loc[[*map(_key, texts)]].to_numpy()


class Listed:
    """A reader whose answers are given, a row for each test clue."""

    def __init__(self, clues: ClueSet, rows: np.ndarray, confusion: np.ndarray) -> None:
        self.confusion = confusion
        self._rows = {clue.text: row for clue, row in zip(clues.test, rows, strict=True)}

    def __call__(self, text: str) -> np.ndarray:
        return self._rows[text]


def studies(path: Path, scores: pd.DataFrame) -> dict[str, Study]:
    """Ours, its parts and its baselines on one clue file, from the table of `read_all`."""
    clues = read_clues(path)
    sources = {str(name): _replayed(rows) for name, rows in scores.groupby("source", sort=False)}

    def study(names: Iterable[str], agent: str = "ours", labels: bool = True) -> Study:
        chosen = {name: sources[name] for name in names}
        fitted = CalibratedReader(clues, chosen, labels, fitting_clues(clues))
        return Study(agent, path, fitted, labels=labels)

    # A bound, and no method: a reader that is told each clue's class.
    certain = np.eye(len(clues.profiles) + 1)
    perfect = Listed(clues, certain[clues.classes(clues.test)], certain)
    return {
        "ours": study(sources),
        "no_labels": study(("names", "language"), labels=False),
        "embeddings": study(("examples", "names")),
        "fixed": study(sources, "fixed"),
        "random": study(sources, "random"),
        "bag_of_words": Study(clues=path, reader="bag-of-words"),
        "perfect": Study(clues=path, reader=perfect),
    }


def _key(text: str) -> str:
    return f"#{digest(text)[:10]}"


@dataclass(frozen=True)
class Game:
    """One episode of the published agent. `history` and `reasoning` are as in `Study`."""

    seed: int
    alfworld: bool = False
    history: int | None = None
    reasoning: int = THOUGHT

    def play(self, study: Study) -> Episode:
        """The episode of any agent in this kitchen, under the same limit of steps."""
        study = replace(study, history=self.history, reasoning=self.reasoning)
        return replace(study, alfworld=self.alfworld, max_steps=MAX_STEPS).episode(self.seed)


def model_settings() -> list[object]:
    """What the replies depend on, besides the games."""
    prompts = [published.ChooseNextCommand.instructions, published.UpdateBeliefs.instructions]
    return [SERVED.model, MAX_STEPS, prompts, published.EXAMPLES, SERVED.clue_set.checksum]


def record(games: Sequence[Game], unfinished: Path = UNFINISHED) -> Tables:
    """Every reply of the served model, and the traces of the games in ALFWorld.

    Replies are kept in `unfinished` until the end, so an interrupted recording resumes.
    """
    replies = Replies(path=unfinished)
    study = replace(SERVED, replies=replies)

    def play(queue: list[Game]) -> list[Episode]:
        return [game.play(study) for game in queue]

    # A server answers several at once for little more. ALFWorld holds one game in a process.
    queues = [[game for game in games if game.alfworld]]
    queues += [[game] for game in games if not game.alfworld]
    played, *_ = Parallel(server.SLOTS, prefer="threads")(map(delayed(play), queues))
    unfinished.unlink(missing_ok=True)
    return {
        "replies": pd.DataFrame(sorted(replies.used.items()), columns=["request", "reply"]),
        "alfworld": pd.DataFrame({"trace": [msgspec.json.encode(e).decode() for e in played]}),
    }


def replay(games: Sequence[Game], tables: Tables) -> list[Episode]:
    """The episodes of `record`, with no server. The agent plays our own kitchens again."""
    replies = tables["replies"].fillna("").set_index("request")["reply"].to_dict()
    study = replace(SERVED, replies=Replies(replies))
    traces = (msgspec.json.decode(trace, type=Episode) for trace in tables["alfworld"]["trace"])
    return [next(traces) if game.alfworld else game.play(study) for game in games]
