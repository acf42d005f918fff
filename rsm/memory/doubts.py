"""A camera that shows nothing new may have failed: it has gone dark, or its picture is frozen."""

import math
from typing import Literal

import numpy as np
from msgspec import Struct

from rsm.memory.boxes import PATIENCE
from rsm.memory.table import Array
from rsm.memory.world import DAY

# Both were chosen on the design data.
DARK = 0.002  # the odds that a camera goes dark between two frames
TOGETHER = 0.1  # the chance that a thing is taken along with another


class Doubt(Struct, frozen=True):
    """Frames have been passed over `since` a camera's last look. `chance` is that this is right."""

    kind: Literal["dark", "frozen"]
    since: float
    chance: float = 1.0

    def has_lasted(self, time: float) -> bool:
        return time - self.since > PATIENCE

    def trust(self, time: float) -> float:
        """The share of a belief that still stands. The longer the dark, the less it excuses."""
        return self.chance * math.exp((self.since - time) / DAY) if self.kind == "dark" else 1.0


class Health(Struct):
    """A camera's present trouble, how often it was taken for dark, and how often rightly."""

    doubt: Doubt | None = None
    suspected: int = 0
    confirmed: int = 0

    @property
    def dark(self) -> Doubt | None:
        return self.doubt if self.doubt and self.doubt.kind == "dark" else None

    def check(self, there: Array, missed: Array, time: float, looked: float) -> None:
        """After an empty frame, given the chance that each thing is `there`, and then `missed`."""
        unreported = (1 - there * (1 - missed))[there > 0.5]
        if not self.dark and math.log(DARK) > np.log(np.maximum(unreported, TOGETHER)).sum():
            since = max(looked, time - 2 * PATIENCE)
            self.doubt = Doubt("dark", since, (self.confirmed + 2) / (self.suspected + 3))

    def recover(self, time: float, seen_again: bool) -> None:
        if self.dark and self.dark.has_lasted(time):
            self.suspected, self.confirmed = self.suspected + 1, self.confirmed + seen_again
        self.doubt = None
