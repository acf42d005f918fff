"""Policies by name."""

import math
from importlib import import_module

from rsm.errors import InputError, unknown
from rsm.verification.adaptive import Adaptive
from rsm.verification.baselines import LogOddsPolicy, PausedVote, PersistencePolicy, Sequential
from rsm.verification.policy import Policy
from rsm.verification.published import AlwaysVote, Gate, Verify

PUBLISHED: dict[str, Policy] = {
    "trust_memory": Gate(math.inf),
    "trust_observation": Gate(0),
    "gated_observation": Gate(0.7),
    "verify_no_reobserve": Gate(0),
    "verify": Verify(),
}
POLICIES: dict[str, Policy] = {
    **PUBLISHED,
    "always_vote": AlwaysVote(),
    "paused_vote": PausedVote(),
    "sequential": Sequential(),
    "persistence": PersistencePolicy(),
    "log_odds": LogOddsPolicy(),
    "adaptive": Adaptive(),
}


def load_policy(name: str) -> Policy:
    """A built-in policy, or your own as `module:name`. A class is called with no arguments."""
    if name in POLICIES:
        return POLICIES[name]
    module_name, colon, attribute = name.partition(":")
    if not (colon and module_name and attribute):
        raise unknown("policy", name, [*POLICIES, "or your own as module:name"])
    try:
        module = import_module(module_name.removesuffix(".py"))
    except (ImportError, SyntaxError, TypeError) as error:
        raise InputError(
            f"cannot import policy {name!r}: {error}. "
            "Its module must be in the working folder or on PYTHONPATH."
        ) from None
    if not callable(policy := getattr(module, attribute, None)):
        names = [n for n, value in vars(module).items() if callable(value) and n[0] != "_"]
        raise unknown(f"policy in {module_name}:", attribute, names)
    return policy() if isinstance(policy, type) else policy
