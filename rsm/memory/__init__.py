"""The memory graph and its confidence rules."""

from rsm.memory.belief import Belief, Rule
from rsm.memory.graph import Memory, Place, Relation
from rsm.memory.heuristic import Heuristic

__all__ = ["Belief", "Heuristic", "Memory", "Place", "Relation", "Rule"]
