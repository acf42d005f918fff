"""The settings of the Bayesian rule. The defaults serve every experiment; the rest ablate it."""

from dataclasses import dataclass, fields
from numbers import Real
from sys import float_info
from typing import Annotated

from msgspec import Meta

from rsm.errors import InputError

# These bounds are checked when a memory file is read.
Probability = Annotated[float, Meta(ge=0, le=1)]
Amount = Annotated[float, Meta(ge=0)]
Positive = Annotated[float, Meta(gt=0)]
Count = Annotated[int, Meta(ge=0, le=2**62)]


@dataclass(frozen=True)
class KnownNoise:
    """A sensor model that is given and not learned.

    Parameters
    ----------
    miss_rate
        The share of looks at an object that miss it.
    burst
        Seconds for an error to be forgotten: a state is kept with probability exp(−gap/burst).
    blind
        The chance that an outcome repeats just because the viewpoint is the same.
    wrong
        The share of readings that name a wrong place.
    ghost
        How much rarer a wrong reading is when the object is not even in view.
    """

    miss_rate: Probability
    burst: Amount = 0.0
    blind: Probability = 0.0
    wrong: Probability = 0.08
    ghost: Probability = 0.01

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            most = float_info.max if name == "burst" else 1
            if not isinstance(value, Real) or not 0 <= float(value) <= most:
                allowed = "a number of seconds" if name == "burst" else "between 0 and 1"
                raise InputError(f"{name} must be {allowed}, not {value!r}")
            object.__setattr__(self, name, float(value))


@dataclass(frozen=True)
class Settings:
    """What `Bayes` assumes and what it learns.

    Parameters
    ----------
    lifetime
        Seconds that an object is expected to stay put, until the home shows otherwise.
    bursts
        Errors may last, in time and by viewpoint. Without it, looks are independent.
    scores
        A score says how likely a reading is to be of a real object.
    drift
        The sensor may change. Without it, all of its history counts alike.
    habits
        Learn where each object tends to be and how often it moves.
    noise
        Use this sensor model in place of a learned one.
    ghosts
        A thing that is not there may be reported again and again. Without it, hardly ever.
    viewpoints
        Errors repeat between nearby viewpoints. Without it, they last in time alone.
    outages
        The camera may fail, and report nothing at all.
    learning
        Learn what a camera's errors have in common. Without it, each thing is judged by the
        starting guesses and by its own looks.
    """

    lifetime: Positive = 6 * 3600.0
    bursts: bool = True
    scores: bool = True
    drift: bool = True
    habits: bool = True
    noise: KnownNoise | None = None
    ghosts: bool = True
    viewpoints: bool = True
    outages: bool = True
    learning: bool = True

    def __post_init__(self) -> None:
        if not isinstance(self.noise, KnownNoise | None):
            raise InputError(f"noise must be a KnownNoise or None, not {self.noise!r}")
        for name in (switch.name for switch in fields(self) if switch.default is True):
            object.__setattr__(self, name, bool(getattr(self, name)))
        if not isinstance(self.lifetime, Real) or not 0 < self.lifetime < float("inf"):
            raise InputError(f"lifetime must be a positive number of seconds, not {self.lifetime}")
        object.__setattr__(self, "lifetime", float(self.lifetime))
