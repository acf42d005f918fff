"""Policies, which decide whether to look again and what to answer, and their names."""

from collections.abc import Mapping

from rsm import specs
from rsm.errors import InputError
from rsm.verification.adaptive import Adaptive
from rsm.verification.policy import Answer, Budget, Decision, Inquiry, Look, Note, Policy, Task
from rsm.verification.published import PUBLISHED, Verify
from rsm.verification.rivals import RIVALS, AlwaysVote, PersistencePolicy, with_stepping

__all__ = ["POLICIES", "Adaptive", "Answer", "Budget", "Look", "Note", "Policy", "Task", "Verify"]

POLICIES: dict[str, Policy] = {
    **PUBLISHED,
    **with_stepping({name: rival.policy for name, rival in RIVALS.items()}),
    "adaptive": Adaptive(),
}


def load_policy(name: str, built_in: Mapping[str, Policy] = POLICIES) -> Policy:
    """A policy as typed: `verify`, `verify(looks=9)`, or your own as `mine:policy(tries=3)`.

    A class is made with the arguments. A function gets them after the memory and the task.
    """
    policy: Policy = specs.build("policy", name, built_in, supplied=2)
    if not specs.takes(policy, 2):
        raise InputError(f"policy {name!r} must be callable as policy(memory, task)")
    return policy
