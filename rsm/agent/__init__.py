"""An agent that explores, navigates and carries out a policy's looks."""

from rsm.agent.body import Body
from rsm.agent.engine import ask, rule_of
from rsm.agent.episode import Episodes, Moment, Outcome
from rsm.agent.explore import survey, wander
from rsm.agent.navigation import Chart, Navigator

__all__ = [
    "Body",
    "Chart",
    "Episodes",
    "Moment",
    "Navigator",
    "Outcome",
    "ask",
    "rule_of",
    "survey",
    "wander",
]
