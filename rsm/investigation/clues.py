"""Clue files. The built-in one is model-written, and was split before any reader saw it."""

import hashlib
import os
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import cycle
from pathlib import Path

from rsm.errors import InputError
from rsm.tables import Table, column_name

BUILT_IN = Path(__file__).with_name("clues.csv")
NEUTRAL = ""  # the profile of a clue that says nothing about anyone
FEWEST_CLUES = 10  # of a profile, so that five calibrate and five are played
MOST_CLUES, MOST_PROFILES, LONGEST_CLUE = 20_000, 100, 2_000
SIDES = {"calibration": "calibration", "train": "calibration", "test": "test", "": ""}
ALIASES = {"clue": "text", "description": "text", "inhabitant": "profile", "item": "object"}


@dataclass(frozen=True)
class Clue:
    """What examining an object shows. `kind` is the kind of object, if the file gives one."""

    text: str
    profile: str = NEUTRAL
    kind: str = ""


@dataclass(frozen=True)
class ClueSet:
    """Agents may learn from `calibration`. Houses are furnished from `test`."""

    profiles: tuple[str, ...]
    calibration: tuple[Clue, ...]
    test: tuple[Clue, ...]
    borrowed: bool = False  # the file had too few neutral clues, and built-in ones were added

    @property
    def checksum(self) -> str:
        return digest(repr((self.calibration, self.test)))[:16]

    def classes(self, clues: Iterable[Clue]) -> list[int]:
        """Each clue's class: the index of its profile, with `NEUTRAL` last."""
        return [(*self.profiles, NEUTRAL).index(clue.profile) for clue in clues]


def read_clues(path: str | os.PathLike[str] = BUILT_IN) -> ClueSet:
    """Read a CSV file with `profile`, `text` and optionally `object` and `split`.

    Without `split`, each profile's clues are halved by a hash of their text, so the order of the
    rows does not matter. A clue that is listed twice is kept once.
    """
    sides = _read_rows(Table(path, ["profile", "text"], ["object", "split"], ALIASES))
    profiles = tuple(sorted({clue.profile for clue in sides} - {NEUTRAL}, key=str.casefold))
    if not 2 <= len(profiles) <= MOST_PROFILES:
        wanted = f"2 to {MOST_PROFILES} profiles with at least {FEWEST_CLUES} clues each"
        raise InputError(f"{path}: it needs {wanted}, and has {len(profiles)}")
    neutral = [clue for clue in sides if not clue.profile]
    if borrowed := len(neutral) < FEWEST_CLUES:
        own = {clue.text for clue in sides}
        spare = [Clue(clue.text) for clue in read_clues().calibration if not clue.profile]
        sides |= dict.fromkeys(neutral + [clue for clue in spare if clue.text not in own], "")

    calibration: list[Clue] = []
    test: list[Clue] = []
    for profile in (*profiles, NEUTRAL):
        halves: dict[str, list[Clue]] = {"calibration": [], "test": []}
        turns = cycle(halves)
        for clue in by_hash(clue for clue in sides if clue.profile == profile):
            halves[sides[clue] or next(turns)].append(clue)
        counts = [len(half) for half in halves.values()]
        if min(counts) < FEWEST_CLUES // 2:
            near = get_close_matches(profile, set(profiles) - {profile}, n=1, cutoff=0.8)
            raise InputError(
                f"{path}: a profile needs at least {FEWEST_CLUES} different clues (20 are better), "
                f"half for calibration and half for test, and {profile or 'neutral'!r} has "
                f"{sum(counts)} ({counts[0]} and {counts[1]})"
                + (f". Is it a misspelling of {near[0]!r}?" if near else "")
            )
        calibration += halves["calibration"]
        test += halves["test"]
    return ClueSet(profiles, tuple(calibration), tuple(test), borrowed)


def telling_shares(clues: Iterable[Clue]) -> dict[str, float]:
    """For each kind of object, the chance that it says something, when half of all objects do.

    The counts are shrunk towards one half, as if by two more clues. A kind left out has one half.
    """
    clues = [clue for clue in clues if clue.kind]
    telling = Counter(clue.kind for clue in clues if clue.profile)
    neutral = Counter(clue.kind for clue in clues if not clue.profile)
    if not telling or not neutral:
        return {}
    shares = {}
    for kind, count in (telling + neutral).items():
        yes = telling[kind] / telling.total()
        no = neutral[kind] / neutral.total()
        shares[kind] = (count * yes / (yes + no) + 1) / (count + 2)
    return shares


def _read_rows(table: Table) -> dict[Clue, str]:
    """Each distinct clue, with its side of the split or `""`."""
    sides: dict[Clue, str] = {}
    spellings = {"": NEUTRAL, "neutral": NEUTRAL}
    first: dict[str, tuple[int, str]] = {}
    for row, cells in table:
        tidied = (" ".join(unicodedata.normalize("NFC", cell).split()) for cell in cells)
        profile, text, kind, side = tidied
        profile = spellings.setdefault(profile.casefold(), profile)
        if not text:
            raise table.error(row, "the clue has no text")
        if len(text) > LONGEST_CLUE:
            raise table.error(row, f"a clue may have at most {LONGEST_CLUE:,} characters")
        if side.lower() not in SIDES:
            raise table.error(row, f"the split is {side!r}; write calibration or test")
        earlier, owner = first.setdefault(text.casefold(), (row, profile))
        if owner != profile:
            raise table.error(row, f"row {earlier} gives the same clue to {owner or 'nobody'}")
        if earlier == row:
            clue = Clue(text, profile, column_name(kind).replace("_", " "))
            sides[clue] = SIDES[side.lower()]
        if len(sides) > MOST_CLUES:
            raise table.error(row, f"a file may have at most {MOST_CLUES:,} clues")
    return sides


def by_hash(clues: Iterable[Clue]) -> list[Clue]:
    """The clues in an order that depends on neither their labels nor their rows."""
    return sorted(clues, key=lambda clue: digest(clue.text))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
