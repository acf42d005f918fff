"""An agent, an environment and a clue set, put together so that a seed gives an episode."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from rsm.errors import InputError, unknown
from rsm.investigation.agent import Investigator
from rsm.investigation.clues import BUILT_IN, Clue, ClueSet, digest, read_clues
from rsm.investigation.episode import MAX_STEPS, Agent, Episode, Step, play
from rsm.investigation.kitchens import Alfworld, House, read_problem, small_problem
from rsm.investigation.reader import MPNET, Reader, make_reader
from rsm.investigation.replies import Replies, append_line, read_lines

THRESHOLDS = {"ours": 0.9, "published": 0.8, "random": 0.9, "fixed": 0.9}  # of each agent
SMALL_MODEL = "local/HuggingFaceTB/SmolLM2-135M-Instruct"

Watch = Callable[[Step], None]
_built_in_clues = cache(read_clues)


@dataclass(frozen=True)
class Study:
    """The settings of a batch, which are the options of `rsm investigate`, and these.

    Parameters
    ----------
    reader
        For all but `published`: what `--reader` takes, or a `Reader` of your own.
    reasoning
        For `published`: the most characters in a chain of thought, where 0 turns that off.
    labels
        Whether our agent may learn from whose the calibration clues are. The published one cannot.
    replies
        For `published`: where the model's replies are kept, or replayed from.
    """

    agent: str = "ours"
    clues: str | Path = BUILT_IN
    reader: str | Reader = MPNET
    threshold: float | None = None
    max_steps: int = MAX_STEPS
    misleading: float = 0.0
    alfworld: bool = False
    game: str | Path | None = None
    model: str = SMALL_MODEL
    api_base: str | None = None
    history: int | None = None
    reasoning: int = 400
    labels: bool = True
    replies: Replies | None = None
    api_key_env: str | None = None

    def __post_init__(self) -> None:
        if self.agent not in THRESHOLDS:
            raise unknown("agent", self.agent, THRESHOLDS)

    @cached_property
    def clue_set(self) -> ClueSet:
        return _built_in_clues() if self.clues == BUILT_IN else read_clues(self.clues)

    @cached_property
    def fitted_reader(self) -> Reader:
        """The reader that our agent uses."""
        if isinstance(self.reader, str):
            return make_reader(self._known, self.reader, self.labels)
        return self.reader

    def episode(self, seed: int, watch: Watch | None = None) -> Episode:
        """Play one. The inhabitants take turns, and `watch` is shown each step as it is made."""
        profiles = self.clue_set.profiles
        inhabitant = profiles[seed % len(profiles)]
        furnish: Any = partial(Alfworld, self._problem) if self._problem else House
        rng = np.random.default_rng([seed, 0])
        kitchen = furnish(self.clue_set, inhabitant, rng, self.misleading)
        episode = Episode(seed, inhabitant, self._settings["threshold"], [], self._settings)
        for step in play(kitchen, self._agent(seed), episode.threshold, self.max_steps):
            episode.steps.append(step)
            if watch:
                watch(step)
        return episode

    def episodes(
        self, seeds: Iterable[int], traces: Path | None = None, watch: Watch | None = None
    ) -> Iterator[Episode]:
        """Play many. Each is appended to `traces`, and one that is there is read, not played."""
        saved = {x.seed: x for x in read_lines(traces, Episode, b'{"seed":', "a trace")}
        for episode in saved.values():
            for name in sorted(self._settings | episode.settings):
                old, new = episode.settings.get(name), self._settings.get(name)
                if old != new:
                    played = f"was played with {name} {old}, not {new}"
                    raise InputError(f"{traces} {played}; name another file")
        for seed in seeds:
            if seed not in saved:
                saved[seed] = self.episode(seed, watch)
                append_line(traces, saved[seed])
            elif watch:
                for step in saved[seed].steps:
                    watch(step)
            yield saved.pop(seed)

    @cached_property
    def _settings(self) -> dict[str, Any]:
        """All that an episode depends on, beside its seed."""
        own = ("model", "history", "reasoning") if self.agent == "published" else ()
        settings = {x: getattr(self, x) for x in ("agent", "max_steps", "misleading", *own)}
        if not own:
            named = isinstance(self.reader, str)
            settings["reader"] = self.reader if named else type(self.reader).__name__
        if not self.labels:
            settings["labels"] = False
        settings["threshold"] = self.threshold or THRESHOLDS[self.agent]
        room = digest(self._problem)[:16] if self._problem else "house"
        return settings | {"clues": self.clue_set.checksum, "room": room}

    @cached_property
    def _problem(self) -> str:
        if self.game:
            return read_problem(self.game)
        return small_problem() if self.alfworld else ""

    @cached_property
    def _known(self) -> ClueSet:
        """What our agent may learn from. With no labels, it cannot tell which kinds say most."""
        known = self.clue_set.calibration
        if not self.labels:
            known = tuple(Clue(clue.text) for clue in known)
        return ClueSet(self.clue_set.profiles, known, test=())

    @cached_property
    def _model(self) -> Any:
        from rsm.investigation.providers import language_model

        return language_model(self.model, self.api_base, self.api_key_env)

    def _agent(self, seed: int) -> Agent:
        if self.agent != "published":
            return Investigator(self._known, self.fitted_reader, self.agent, seed)
        from rsm.investigation.published import PublishedAgent

        profiles = self.clue_set.profiles
        return PublishedAgent(self._model, profiles, self.history, self.reasoning, self.replies)
