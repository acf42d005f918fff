"""The records that the compiled update works on. Each is a NumPy structured type."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from rsm.memory.constants import (
    CLASS_COUNT,
    FURNITURE_WITNESSES,
    GHOST_SCALES,
    KIND_COUNT,
    LEVEL_COUNT,
    RATE_COUNT,
    REACH,
    REGIME_COUNT,
    SLOT_PRIORS,
    SLOTS,
    VANTAGES,
    WITNESSES,
)

Records = NDArray[Any]
Record = Any
Function = TypeVar("Function", bound=Callable[..., Any])

# What may be at a spot. The first three are for a real object, and the last for one that never was.
HERE, TWIN, EMPTY, GHOST = range(4)  # the object; another of its label; nothing; nothing
CASES = 4
OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
OPTIONS["no_cfunc_wrapper"] = True
ALL_WITNESSES = WITNESSES + FURNITURE_WITNESSES


def compiled(function: Function) -> Function:
    """Compile a function that Python calls, on first use, and keep the result on disk.

    A record does not keep its array alive, so an array that is made here must be named again after
    the last use of its records, or in the same loop.
    """
    return numba.njit(cache=True, **OPTIONS)(function)


def equation(function: Function) -> Function:
    """Let compiled functions call this one. Called from Python, it runs as it is written."""
    return register_jitable(**OPTIONS)(function)


def _record(**fields: Any) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


def _source_mark() -> str:
    """Numba's cache misses an edit to another file, so the sources are named in a type."""
    folder = Path(__file__).parent
    texts = [path.read_bytes() for path in sorted(folder.glob("*.py"))]
    sources = [text for text in texts if b"@compiled" in text or b"@equation" in text]
    return f"source_{zlib.crc32(b''.join([*sources, (folder / 'constants.py').read_bytes()])):08x}"


# One look at one place. `last` is the vantage of this camera's look before it, and `near` the
# nearest vantage used so far, which if `known` is its own.
# `again` and `nearby` are the chances of repeating those looks.
# `hides` and `shows` are the chances that a thing has gone behind something since, or come out.
LOOK = _record(
    time="f8",
    frame="i8",
    camera="i4",
    vantage="i4",
    last="i4",
    near="i4",
    known="u1",
    again=("f4", KIND_COUNT),
    nearby=("f4", KIND_COUNT),
    hides="f4",
    shows="f4",
)

# A place: the vantages that it has been seen from, and the chance of a thing there, unreported.
# `arrived` is the share of that chance which has come since the place was first seen, and `exposed`
# the chance that a ghost of a given label has been reported there. `residents` counts its objects.
PLACE = _record(
    looks="i8",
    residents="i8",
    overlooked="f8",
    arrived="f8",
    exposed="f8",
    awaited="f8",
    x=("f8", VANTAGES),
    y=("f8", VANTAGES),
    time=("f8", VANTAGES),
    frame=("i8", VANTAGES),
    viewpoint=("i8", VANTAGES),
    camera=("i4", VANTAGES),
)

# One label at one place. For each case, `held` is its chance with the errors learned so far, and
# `fresh` its chance with errors drawn anew. They sum to 1 for HERE, for TWIN with EMPTY, and for
# GHOST. `errors` is the likelihood of each class, `hidden` the part of it in which the thing is
# blocked from view, and `scores` the chance of each mean score.
# `unbroken` is the chance that the case has held since the last look from each vantage, `reported`
# what that look said, and `strayed` the chance that the last one saw it but named another place.
# `share` is the share of reports among the last `counted` looks from a vantage, and `missed` the
# looks since a report. `fading` is the chance that it is going out of sight. `ghostly` is the odds,
# at a scale of 1, that a ghost is reported there while the object is elsewhere. `abiding` is the
# chance that an object which is there has not left since its last report.
SPOT = _record(
    place="i8",
    looks="i8",
    strayed="f8",
    fading="f8",
    ghostly="f8",
    missed="f8",
    abiding="f8",
    held=("f8", CASES),
    fresh=("f8", CASES),
    errors=("f4", (CASES, CLASS_COUNT)),
    hidden=("f4", (CASES, CLASS_COUNT)),
    scores=("f4", (CASES, RATE_COUNT, LEVEL_COUNT)),
    unbroken=("f4", (CASES, VANTAGES)),
    share=("f4", (CASES, VANTAGES)),
    counted=("f4", (CASES, VANTAGES)),
    reported=("u1", VANTAGES),
)

# Where one object may be: a row for each of its spots, and a last row for everywhere else.
# `recent` counts are kept from `hourly` until their slots have passed, to bear on later days only.
WHERE = _record(
    mass="f8",
    habit="f8",
    before="f8",
    count="f8",
    hourly=("f4", SLOTS),
    recent=("f4", REACH + 1),
)

# One object. `unreal` completes the masses to 1. `unsettled` is the chance that it has moved since
# it was `seen`, `named` the spot of that reading, and `home` the spot of its latest stay.
# `arrived` is the chance that it came in a move which has not yet been counted.
THING = _record(
    serial="i8",
    time="f8",
    seen="f8",
    counted="f8",
    unreal="f8",
    birth="f8",
    arrived="f8",
    twin="f8",
    unsettled="f8",
    moves="f8",
    exposure="f8",
    named="i8",
    home="i8",
)

# What is known of one camera. `regime` is the posterior from the prior `before` and the witnesses.
# `priors` has a row for each witness, learned without it, and a last row for every other thing.
# So has `haunting`, the scale of its ghosts. `ghostly` is a witness's odds of being one at scale 1,
# and `exposed` its place's. `recall` is the share of looks that report a real object.
SENSOR = _record(
    priors=("f4", (ALL_WITNESSES + 1, CLASS_COUNT)),
    haunting=("f8", ALL_WITNESSES + 1),
    recall=("f8", ALL_WITNESSES + 1),
    witness=("i8", ALL_WITNESSES),
    presence=("f8", ALL_WITNESSES),
    testimony=("f4", (ALL_WITNESSES, CLASS_COUNT)),
    ghostly=("f8", ALL_WITNESSES),
    exposed=("f8", ALL_WITNESSES),
    readings="f8",
    misses="f8",
    strays="f8",
    wrong="f8",
    before=("f8", REGIME_COUNT),
    regime=("f8", REGIME_COUNT),
)

# What all objects share: the settings, and what has been learned of the home.
HOME = _record(
    rates=("f4", (2, CLASS_COUNT)),  # of a real object, and of a ghost
    regimes=("f4", (REGIME_COUNT, CLASS_COUNT)),
    hard_rates=("f8", RATE_COUNT),
    ghost_weights=("f8", RATE_COUNT),
    ghost_share="f8",
    ghost_scales=("f8", (2, len(GHOST_SCALES))),  # and their weights
    score_priors=("f4", (2, RATE_COUNT, LEVEL_COUNT)),
    score_jumps=("f4", (2, LEVEL_COUNT)),
    levels=("f8", LEVEL_COUNT),
    spreads=("f8", 2),  # of most things' scores, and of a steady thing's
    level_norms=("f8", (2, LEVEL_COUNT)),
    bursts=("f8", KIND_COUNT),
    lasting=("f8", KIND_COUNT),
    reach=("f8", KIND_COUNT),
    hidden="f8",
    hidden_at_first="f8",
    hidden_seconds="f8",
    lifetime="f8",
    steady="f8",
    known_wrong="f8",  # NaN if it is to be learned
    habits="u1",
    scores="u1",
    learning="u1",
    places="i8",
    frame="i8",
    moves="f8",
    exposure="f8",
    routine=("f8", len(SLOT_PRIORS)),
    **{_source_mark(): "u1"},
)


def duplicate(records: Records) -> Records:
    """A copy. NumPy copies bytes many times faster than it copies fields."""
    return np.ndarray(records.shape, records.dtype, bytearray(records.tobytes()))


def joined(*parts: Records) -> Records:
    return np.frombuffer(bytearray(b"".join(part.tobytes() for part in parts)), parts[0].dtype)
