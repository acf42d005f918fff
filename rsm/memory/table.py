"""Arrays, and tables of arrays that share their rows."""

from typing import Any, Self

import numpy as np
from msgspec import Struct, field
from msgspec.structs import astuple
from numpy.typing import NDArray

Array = NDArray[np.float64]
Rows = NDArray[np.intp]

TINY, LEAST = 1e-30, 1e-12  # keep a product, and a difference from 1, above zero
NEVER = -1e18  # the time of what has not happened


def unit(weights: Array) -> Array:
    return weights / weights.sum(-1, keepdims=True)


def column(first: Any) -> Any:
    """A field of a `Table`, with its value in row 0."""
    return field(default_factory=lambda: np.array([first], float))


class Table(Struct):
    """Each field of a subclass is a column. Row 0 stays as it was made, for new rows to copy."""

    def take(self, rows: Rows) -> Self:
        """A copy of some rows."""
        return type(self)(*[values.take(rows, axis=0) for values in astuple(self)])

    def put(self, rows: Rows, part: Self) -> None:
        for values, new in zip(astuple(self), astuple(part), strict=True):
            values[rows] = new

    def add(self, row: int, like: int) -> None:
        """Fill the first unused row with a copy of another."""
        for name, values in zip(self.__struct_fields__, astuple(self), strict=True):
            if row == len(values):
                grown = np.zeros((row + row // 8 + 16, *values.shape[1:]))
                grown[:row] = values
                setattr(self, name, values := grown)
            values[row] = values[like]
