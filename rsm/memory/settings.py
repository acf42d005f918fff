"""The settings of the Bayesian rule. The defaults serve every experiment; the rest ablate it."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from rsm.errors import InputError

# These bounds are checked when a memory file is read.
Probability = Annotated[float, Meta(ge=0, le=1)]
Amount = Annotated[float, Meta(ge=0)]
Positive = Annotated[float, Meta(gt=0)]
Count = Annotated[int, Meta(ge=1)]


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
        The chance that a miss repeats just because the viewpoint is the same.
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
        Learn what a score says about the reading and about the next miss.
    drift
        The sensor may change. Without it, all of its history counts alike.
    habits
        Learn where each object tends to be and how often it moves.
    noise
        Use this sensor model in place of a learned one.
    """

    lifetime: Positive = 6 * 3600.0
    bursts: bool = True
    scores: bool = True
    drift: bool = True
    habits: bool = True
    noise: KnownNoise | None = None

    def __post_init__(self) -> None:
        if not 0 < self.lifetime < float("inf"):
            raise InputError(f"lifetime must be a positive number of seconds, not {self.lifetime}")
