"""Who lives here? Agents that gather clues in a text world, and know when they have enough."""

from rsm.investigation.clues import Clue, ClueSet, read_clues
from rsm.investigation.episode import Agent, Environment, Episode, Observation, Step, play
from rsm.investigation.reader import Reader, make_reader
from rsm.investigation.study import Study

__all__ = ["Agent", "Environment", "Observation", "Reader", "Step", "Study", "play"]
