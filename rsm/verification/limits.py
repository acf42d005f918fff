"""Settings that are checked when a policy or a rule is made, and not in the middle of a sweep."""

import math
from dataclasses import fields
from numbers import Real
from typing import Annotated, Any

from rsm.errors import InputError

TINY = math.ulp(0)

# Each has its lowest value, its highest, and the words for those.
Count = Annotated[int, 0, math.inf, "0 or more"]
Amount = Annotated[float, 0, math.inf, "0 or more"]
Positive = Annotated[float, TINY, math.inf, "a positive number"]
Probability = Annotated[float, 0, 1, "between 0 and 1"]


class Checked:
    """A dataclass that refuses a field outside the limits of its type."""

    def __post_init__(self: Any) -> None:
        for each in fields(self):
            if limits := getattr(each.type, "__metadata__", None):
                low, high, allowed = limits
                value = getattr(self, each.name)
                if not (isinstance(value, Real) and low <= value <= high):
                    raise InputError(f"{each.name} must be {allowed}, not {value!r}")
