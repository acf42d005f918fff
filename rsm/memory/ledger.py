"""Which rows of which logs a memory has absorbed."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

MOST_ROWS = 4_000_000  # whose fingerprints are kept; they then take 43 MB of the file


@dataclass(frozen=True)
class Ledger:
    """An eight-byte fingerprint of each row, oldest first, and how the logs wrote their times.

    Rows up to the time `horizon` may have been dropped from it. `zone` is the offset from UTC, in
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
