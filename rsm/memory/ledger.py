"""Which rows of which logs a memory has absorbed."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

MOST_ROWS = 4_000_000  # whose fingerprints are kept; they then take 43 MB of the file


@dataclass(frozen=True)
class Ledger:
    """An eight-byte fingerprint of each row, oldest first, and how the logs wrote their times.

    Rows before the time `horizon` may have been dropped from it. `zone` is the offset from UTC, in
    seconds, of the latest date that had one.
    """

    fingerprints: bytes = b""
    horizon: float | None = None
    dated: bool = False
    zone: Annotated[int, Meta(gt=-86_400, lt=86_400)] | None = None

    def __post_init__(self) -> None:
        if len(self.fingerprints) % 8:
            raise ValueError("the fingerprints are cut short")

    def has(self, fingerprints: NDArray[np.uint64]) -> NDArray[np.bool_]:
        return np.isin(fingerprints, np.frombuffer(self.fingerprints, "<u8"))

    def extended(
        self, fingerprints: NDArray[np.uint64], times: NDArray[np.float64], last: float | None
    ) -> "Ledger":
        """With more rows, in order of their `times`. The rows so far end at the time `last`."""
        everything = self.fingerprints + fingerprints.astype("<u8").tobytes()
        kept, horizon = everything[-8 * MOST_ROWS :], self.horizon
        if len(kept) < len(everything):
            horizon = float(times[-MOST_ROWS - 1]) + 1e-6 if len(times) > MOST_ROWS else last
        return replace(self, fingerprints=kept, horizon=horizon)
