"""Image-text similarity."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rsm.models import Embedder, Picture, Vectors

__all__ = ["CLIP", "SIGLIP", "ImageText"]

SIGLIP = "google/siglip-base-patch16-224"
CLIP = "sentence-transformers/clip-ViT-B-32"
ALIASES = {"siglip": SIGLIP, "clip": CLIP, "clip vit-b/32": CLIP, "vit-b/32": CLIP}


class ImageText(Embedder):
    """Pictures and texts in one space. `model` is "siglip", "clip", a hub name, or a folder."""

    def __init__(self, model: str | Path = SIGLIP) -> None:
        super().__init__(ALIASES.get(str(model).strip().lower(), model))

    def similarity(self, pictures: Sequence[Picture], texts: Sequence[str]) -> Vectors:
        """Cosines, with a row for each picture and a column for each text."""
        if not len(pictures) or not texts:
            return np.zeros((len(pictures), len(texts)), np.float32)
        return self.embed(pictures) @ self.embed(texts).T
