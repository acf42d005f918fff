"""Does this crop show the thing that was asked for?"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product

import numpy as np
from scipy.special import softmax

from rsm.language.parser import Command
from rsm.models import Embedder
from rsm.perception.color import paint_of
from rsm.world.sprites import PAINTS, PATTERNS, Image

SHARPNESS = 100  # turns cosines into logits; about the scale that CLIP and SigLIP learn

# The chance that an object of the right kind has the command's colour and pattern.
Judge = Callable[[Image, Command], float]


@dataclass(frozen=True)
class ByImageText:
    """Sets the command's description against every other colour and pattern of the same kind.

    A raw similarity says little, since any mug resembles "a green mug". The contrast is what lets
    the agent say that nothing fits.
    """

    model: Embedder = field(default_factory=Embedder)

    def __call__(self, crop: Image, command: Command) -> float:
        if not (command.color or command.pattern or command.other_than):
            return 1.0
        texts = prompts(command)
        cosines = self.model.similarity([crop], list(texts))[0]
        chances = softmax(SHARPNESS * cosines.astype(float))
        fitting = np.array(list(texts.values()))
        # Against the best rival, so that a description is not outvoted by their mere number.
        best, rival = chances[fitting].max(), chances[~fitting].max(initial=0)
        return float(best / (best + rival))


def prompts(command: Command) -> dict[str, bool]:
    """Each description of the command's kind of object, and whether the command could mean it."""
    looks = product(("plain", *PATTERNS), [*PAINTS, command.color or "red"])
    return {f"a {p} {color} {command.kind}": command.allows(color, p) for p, color in looks}


def by_color(crop: Image, command: Command) -> float:
    """With no image model: whether the crop's main paint is the parsed colour."""
    return float(command.allows(paint_of(crop) or "", command.pattern or "plain"))


def by_kind(crop: Image, command: Command) -> float:
    """Any object of the right kind will do."""
    return 1.0
