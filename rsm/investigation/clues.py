"""Clue files. The built-in one is model-written, and was split before any reader saw it."""

import hashlib
import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

from rsm.errors import InputError
from rsm.tables import Table, column_name

BUILT_IN = Path(__file__).with_name("clues.csv")
NEUTRAL = ""  # the profile of a clue that says nothing about anyone
FEWEST_CLUES = 10  # of a profile, so that five calibrate and five are played
FEWEST_ON_A_SIDE = FEWEST_CLUES // 2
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


def read_clues(path: str | os.PathLike[str] = BUILT_IN) -> ClueSet:
    """Read a CSV file with `profile`, `text` and optionally `object` and `split`.

    Without `split`, each profile's clues are halved by a hash of their text, so the order of the
    rows does not matter. A clue that is listed twice is kept once.
    """
    sides = _read_rows(Table(path, ["profile", "text"], ["object", "split"], ALIASES))
    counts = Counter(clue.profile for clue in sides)
    profiles = tuple(sorted(counts.keys() - {NEUTRAL}, key=str.casefold))
    _check_counts(path, profiles, counts)
    if borrowed := counts[NEUTRAL] < FEWEST_CLUES:
        own = {clue.text for clue in sides}
        spare = [c for c in read_clues().calibration if not c.profile and c.text not in own]
        sides = {clue: side if clue.profile else "" for clue, side in sides.items()}
        sides |= {replace(clue, kind=""): "" for clue in spare}

    parts: dict[str, list[Clue]] = defaultdict(list)
    for profile in (*profiles, NEUTRAL):
        clues = sorted((c for c in sides if c.profile == profile), key=lambda c: digest(c.text))
        unassigned = [clue for clue in clues if not sides[clue]]
        sides |= {clue: ("calibration", "test")[i % 2] for i, clue in enumerate(unassigned)}
        for side in ("calibration", "test"):
            parts[side] += (chosen := [clue for clue in clues if sides[clue] == side])
            if len(chosen) < FEWEST_ON_A_SIDE:
                raise InputError(
                    f"{path}: {profile or 'neutral'!r} has {len(chosen)} {side} clues, "
                    f"and needs at least {FEWEST_ON_A_SIDE}"
                )
    return ClueSet(profiles, tuple(parts["calibration"]), tuple(parts["test"]), borrowed)


def telling_shares(clues: Iterable[Clue], prior_weight: float = 2.0) -> dict[str, float]:
    """For each kind of object, the chance that it says something, when half of all objects do.

    The counts are shrunk towards one half, as if by `prior_weight` more clues.
    """
    clues = [clue for clue in clues if clue.kind]
    telling = Counter(clue.kind for clue in clues if clue.profile)
    neutral = Counter(clue.kind for clue in clues if not clue.profile)
    if not telling or not neutral:
        return dict.fromkeys(sorted(telling | neutral), 0.5)
    shares = {}
    for kind, count in sorted((telling + neutral).items()):
        yes, no = telling[kind] / telling.total(), neutral[kind] / neutral.total()
        shares[kind] = (count * yes / (yes + no) + prior_weight / 2) / (count + prior_weight)
    return shares


def _read_rows(table: Table) -> dict[Clue, str]:
    """Each distinct clue, with its side of the split or `""`."""
    sides: dict[Clue, str] = {}
    spellings = {"": NEUTRAL, "neutral": NEUTRAL}
    first: dict[str, tuple[int, str]] = {}
    for row, cells in table:
        profile, text, kind, side = (
            " ".join(unicodedata.normalize("NFC", cell).split()) for cell in cells
        )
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
            sides[Clue(text, profile, column_name(kind).replace("_", " "))] = SIDES[side.lower()]
        if len(sides) > MOST_CLUES:
            raise table.error(row, f"a file may have at most {MOST_CLUES:,} clues")
    return sides


def _check_counts(path: object, profiles: tuple[str, ...], counts: Counter[str]) -> None:
    if not 2 <= len(profiles) <= MOST_PROFILES:
        raise InputError(
            f"{path}: it needs 2 to {MOST_PROFILES} profiles with at least {FEWEST_CLUES} clues "
            f"each, and has {len(profiles)}"
        )
    for profile in profiles:
        if counts[profile] < FEWEST_CLUES:
            near = get_close_matches(profile, [p for p in profiles if p != profile], 1, 0.8)
            raise InputError(
                f"{path}: a profile needs at least {FEWEST_CLUES} different clues (20 are better), "
                f"and {profile!r} has {counts[profile]}"
                + (f". Is it a misspelling of {near[0]!r}?" if near else "")
            )


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
