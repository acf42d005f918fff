"""Models that are given the names of things in words. Needs torch.

SigLIP names the boxes that a detector drew, as a second opinion. OWL-ViT draws boxes of its own.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch.nn.functional import normalize
from transformers import AutoModel, AutoProcessor, OwlViTForObjectDetection
from transformers.image_transforms import center_to_corners_format

from rsm.frame import area, intersection, overlap
from rsm.models import SIGLIP, cached_rows, loading, quicken, version_of
from rsm.world.box import Bounds, Box, Picture, best_first

OWL = "google/owlvit-base-patch32"
EVEN = 0.1  # OWL-ViT's raw scores are low; this one, the usual threshold, is rescaled to 0.5
MARGIN = 1.2  # the side of the square that is cut out, over the longer side of the box
SIDE = 160  # pixels of a square. SigLIP's own 224 cost twice as much, and named no more rightly
SAME = 0.5  # boxes that overlap by more are of one thing, which is named once
CLEAR, SURE = 0.5, 0.9  # a detector's scores: for a thing that it reports, and has no doubt of
WEIGHT = 2 / 3  # of the opinion, beside the detector's own score
MOST = 0.5  # of a box's area
PERSON = "person"  # whom SigLIP calls by what they wear or hold, so it is not asked
BATCH = 8
COCO = tuple(
    name.replace("-", " ")
    for name in """
    person bicycle car motorcycle airplane bus train truck boat traffic-light fire-hydrant stop-sign
    parking-meter bench bird cat dog horse sheep cow elephant bear zebra giraffe backpack umbrella
    handbag tie suitcase frisbee skis snowboard sports-ball kite baseball-bat baseball-glove
    skateboard surfboard tennis-racket bottle wine-glass cup fork knife spoon bowl banana apple
    sandwich orange broccoli carrot hot-dog pizza donut cake chair couch potted-plant bed
    dining-table toilet tv laptop mouse remote keyboard cell-phone microwave oven toaster sink
    refrigerator book clock vase scissors teddy-bear hair-drier toothbrush
    """.split()  # noqa: SIM905
)


class Opinion:
    """SigLIP's choice among `names` for each box, with its share of their softmax as the score.

    It never hears the detector's label or score, and it cannot find what was not boxed.
    `others` are names that it may give too, so that an apple need not be a red mug. The one most
    like each of `names` is left out, since "cell phone" would take the boxes of "phone".
    """

    def __init__(self, names: Sequence[str] = COCO, others: Sequence[str] = ()) -> None:
        with loading(SIGLIP) as folder:
            self._net = AutoModel.from_pretrained(folder).eval()
            self._processor = AutoProcessor.from_pretrained(folder, backend="pil")
        quicken(self._net.vision_model)
        self.names = tuple(names)
        if others:
            likeness = self._vectors(names) @ self._vectors(others).T
            self.names += tuple(np.delete(others, likeness.argmax(axis=1)).tolist())
        self._texts = torch.from_numpy(self._vectors(self.names))

    def __call__(self, picture: Picture, boxes: Sequence[Box]) -> list[Box]:
        bounds = [box.bounds for box in distinct(boxes)]
        return [
            Box(self.names[chances.argmax()], each, float(chances.max()))
            for each, chances in zip(bounds, self.chances(picture, bounds), strict=True)
        ]

    def revise(self, picture: Picture, boxes: Sequence[Box]) -> list[Box]:
        """A detector's boxes, best first, with the opinion weighed in wherever it is in doubt.

        SigLIP calls a table by the cup on it, and a hand by the bottle in it. So it is not asked
        if a crop shows most of another thing, nor heeded if it names one of which it shows a part.
        """
        revised = best_first(boxes)
        asked = [
            box.bounds
            for box in distinct(boxes)
            if box.score < SURE and box.label != PERSON
            if max(_others(box.bounds, boxes).values(), default=0) <= MOST
        ]
        for bounds, chances in zip(asked, self.chances(picture, asked), strict=True):
            twins = [box for box in revised if overlap(box.bounds, bounds) > SAME]
            own = {box.label: box.score for box in reversed(twins)}
            detected = np.array([own.get(name, 0) for name in self.names])
            scores = WEIGHT * chances + (1 - WEIGHT) * detected
            named = Box(self.names[scores.argmax()], bounds, float(scores.max()))
            if all(other.label != named.label for other in _others(bounds, revised)):
                revised = [box for box in revised if box not in twins] + [named]
        return best_first(revised)

    @torch.inference_mode()
    def chances(self, picture: Picture, bounds: Sequence[Bounds]) -> NDArray[np.float32]:
        """A row for each box, with the chance of each name."""
        image = Image.fromarray(picture)
        size = {"height": SIDE, "width": SIDE}
        rows = np.zeros((len(bounds), len(self.names)), np.float32)
        for start in range(0, len(bounds), BATCH):
            crops = [image.crop(_square(each)) for each in bounds[start : start + BATCH]]
            inputs = self._processor.image_processor(crops, size=size, return_tensors="pt")
            output = self._net.vision_model(**inputs, interpolate_pos_encoding=True)
            logits = self._net.logit_scale.exp() * normalize(output.pooler_output) @ self._texts.T
            rows[start : start + BATCH] = logits.softmax(dim=1).numpy()
        return rows

    def _vectors(self, names: Sequence[str]) -> NDArray[np.float32]:
        texts = [f"a photo of a {name}." for name in names]
        return cached_rows(texts, ("opinion", version_of(SIGLIP)), self._embed)

    @torch.inference_mode()
    def _embed(self, texts: list[str]) -> Iterator[tuple[str, NDArray[np.float32]]]:
        for text in texts:
            # SigLIP was trained on texts padded to this length, and matches little without it.
            tokens = self._processor.tokenizer(
                text, padding="max_length", max_length=64, truncation=True, return_tensors="pt"
            )
            vector = self._net.text_model(tokens["input_ids"]).pooler_output
            yield text, normalize(vector)[0].numpy()


class Owl:
    """OWL-ViT (Minderer et al., 2022). It gives the best box and name of each thing, best first."""

    def __init__(self, labels: Sequence[str] = COCO, min_score: float = 0.25) -> None:
        self.labels, self.min_score = tuple(labels), min_score
        with loading(OWL) as folder:
            self._net = OwlViTForObjectDetection.from_pretrained(folder).eval()
            self._processor = AutoProcessor.from_pretrained(folder, backend="pil")
        quicken(self._net.owlvit.vision_model.encoder)
        texts = [f"a photo of a {label}" for label in labels]
        tokens = self._processor.tokenizer(
            texts, padding=True, truncation=True, max_length=16, return_tensors="pt"
        )
        with torch.inference_mode():
            self._queries = self._net.owlvit.get_text_features(**tokens).pooler_output[None]

    @torch.inference_mode()
    def __call__(self, picture: Picture) -> list[Box]:
        inputs = self._processor.image_processor(
            picture, input_data_format="channels_last", return_tensors="pt"
        )
        grid = self._net.image_embedder(inputs["pixel_values"])[0]
        patches = grid.flatten(1, 2)
        logits, best = self._net.class_predictor(patches, self._queries)[0][0].max(dim=1)
        labels = [self.labels[index] for index in best.tolist()]
        scores = (logits - torch.tensor(EVEN).logit()).sigmoid().tolist()
        shares = center_to_corners_format(self._net.box_predictor(patches, grid)[0])
        height, width = picture.shape[:2]
        corners = np.asarray(shares).clip(0, 1) * (width, height, width, height)
        boxes = map(Box, labels, map(tuple, corners.tolist()), scores)
        return distinct([box for box in boxes if box.score >= self.min_score])


def distinct(boxes: Sequence[Box]) -> list[Box]:
    """The best box of each thing, whatever the labels, best first."""
    kept: list[Box] = []
    for box in best_first(boxes):
        if all(overlap(box.bounds, other.bounds) <= SAME for other in kept):
            kept.append(box)
    return kept


def _others(bounds: Bounds, boxes: Sequence[Box]) -> dict[Box, float]:
    """The other things that the crop for a box shows, each with the share of it that is shown."""
    return {
        box: shown / area(box.bounds)
        for box in boxes
        if box.score >= CLEAR and overlap(bounds, box.bounds) <= SAME
        if (shown := intersection(_square(bounds), box.bounds))
    }


def _square(bounds: Bounds) -> tuple[int, int, int, int]:
    left, top, right, bottom = bounds
    x, y = (left + right) / 2, (top + bottom) / 2
    half = max(MARGIN * max(right - left, bottom - top) / 2, 1)
    return round(x - half), round(y - half), round(x + half), round(y + half)
