"""An agent that explores, navigates and carries out a policy's looks."""

from rsm.agent.body import Body, survey, wander
from rsm.agent.engine import Mover, ask, rule_of
from rsm.agent.episode import Episodes, Moment, Outcome
from rsm.agent.navigation import Chart, Navigator
from rsm.agent.surveyed import HouseCone, Surveyed

__all__ = ["Episodes"]
