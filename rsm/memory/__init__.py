"""The memory graph and its confidence rules.

To follow a frame to a belief, read `memory`, `bayes`, `world`, `looks` and `home`, in this order.
"""

from rsm.memory.bayes import Bayes
from rsm.memory.belief import Belief, Place, Rule, Stay
from rsm.memory.graph import Relation
from rsm.memory.heuristic import Heuristic
from rsm.memory.memory import Memory
from rsm.memory.outlook import NextLook
from rsm.memory.settings import KnownNoise, Settings

__all__ = [
    "Bayes",
    "Belief",
    "Heuristic",
    "KnownNoise",
    "Memory",
    "NextLook",
    "Place",
    "Relation",
    "Rule",
    "Settings",
    "Stay",
]
