"""From what each sensor says to one verdict."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

from rsm.errors import InputError, unknown

SURFACES = ("rgb", "depth", "second_view", "proprioception", "time")
RULES = ("contract", "published")
CONTRACT = (("rgb",), ("depth", "second_view"))  # a pass needs a read from each group
OMEGA_SCALE, MOST_OMEGA, ONE_SURFACE = 0.18, 0.20, 0.5  # as published


@dataclass(frozen=True)
class Read:
    """What one surface says: where the object is, in frame fractions, and whether the task is done.

    `in_region` is `None` when the surface cannot tell, and `note` then says why. With `veto`
    it also has a reason to distrust what the others see, and under the contract it blocks a pass.
    """

    surface: str
    centroid: tuple[float, float] | None
    in_region: bool | None
    weight: float = 1.0
    note: str = ""
    veto: bool = False

    def __post_init__(self) -> None:
        if self.surface not in SURFACES:
            raise unknown("surface", self.surface, SURFACES)
        if not 0 < self.weight < math.inf:
            raise InputError(f"a read's weight must be positive, not {self.weight}")
        at = (0, 0) if self.centroid is None else self.centroid
        if len(at) != 2 or not all(0 <= value <= 1 for value in at):
            raise InputError(f"a read's centroid is two fractions from 0 to 1, not {at}")


@dataclass(frozen=True)
class Fusion:
    """`PASS`, `FAIL`, `CONTESTED` or `ABSTAIN`. `confidence` is a score, and not a probability."""

    verdict: str
    confidence: float
    reason: str
    agreement: float
    omega: float


def fuse_reads(reads: Iterable[Read], rule: str = "contract") -> Fusion:
    """Judge reads together. Confidence is agreement × exp(−Ω / 0.18), at most 0.5 from one surface.

    Ω is the weighted mean distance between centroids, and agreement the majority's share of the
    weight. Under the `published` rule a surface that cannot tell votes no, and any one may pass a
    task. Under `contract` it has no vote, and a pass needs the evidence that `CONTRACT` names.
    """
    if rule not in RULES:
        raise unknown("rule", rule, RULES)
    reads, strict = list(reads), rule == "contract"
    votes = [read for read in reads if read.in_region is not None or not strict]
    yes = [read for read in votes if read.in_region]
    no = [read for read in votes if not read.in_region]
    heard, omega = {read.surface for read in votes}, _omega(votes)
    agreement = max(_weight(yes), _weight(no)) / _weight(votes) if votes else 0.0
    most = 1 if len(heard) > 1 else ONE_SURFACE
    confidence = min(agreement * math.exp(-omega / OMEGA_SCALE), most)

    def fusion(verdict: str, reason: str) -> Fusion:
        stated = 0.0 if verdict == "ABSTAIN" else confidence
        return Fusion(verdict, round(stated, 3), reason, round(agreement, 3), round(omega, 3))

    if yes and no:
        return fusion("CONTESTED", f"{_names(yes)} says done, and {_names(no)} says not.")
    if yes and omega > MOST_OMEGA:
        return fusion("CONTESTED", "The reads put the object in different places.")
    if strict and yes and (vetoes := [read for read in reads if read.veto]):
        return fusion("ABSTAIN", vetoes[0].note or f"{_names(vetoes)} doubts the other reads.")
    for group in CONTRACT if strict else ():
        # A sensor that tried and could not tell may be hiding the object, so it blocks a FAIL too.
        if heard.isdisjoint(group) and (yes or any(read.surface in group for read in reads)):
            return fusion("ABSTAIN", f"The contract needs a usable read from {' or '.join(group)}.")
    if yes:
        return fusion("PASS", f"Done, by {_names(yes)}.")
    if no:
        return fusion("FAIL", f"Not done, by {_names(no)}.")
    return fusion("ABSTAIN", "There is no usable read.")


def _omega(reads: list[Read]) -> float:
    located = [(read.centroid, read.weight) for read in reads if read.centroid is not None]
    pairs = [(math.dist(a, b), u * v) for (a, u), (b, v) in combinations(located, 2)]
    return sum(gap * w for gap, w in pairs) / sum(w for _, w in pairs) if pairs else 0.0


def _weight(reads: list[Read]) -> float:
    return sum(read.weight for read in reads)


def _names(reads: list[Read]) -> str:
    return " + ".join(dict.fromkeys(read.surface for read in reads))
