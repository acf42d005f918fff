"""The trials of the two-view check, on rendered pairs and public photographs, and its baselines.

A *judge* is a model that is shown photos and asked whether a thing is real.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import cv2
import numpy as np
import pandas as pd
from PIL import Image
from skimage.data import stereo_motorcycle

from rsm.experiments.data import listed
from rsm.models import Embedder, Picture, loading
from rsm.outcome import gemini
from rsm.outcome.marks import centres_of, match_dots
from rsm.outcome.patches import match_features
from rsm.outcome.photos import Box, Pair, load_photo
from rsm.outcome.plane import LEAST_MATCHES
from rsm.outcome.twoview import check_region, find_object
from rsm.world.staging import SPOILINGS, Tabletop, single_object, spoil

WIDTH = 640  # px
FORMS = ("solid", "print", "low", "book", "boxed")
# The published rule: a parallax in this range, in pixels of a photo this wide, is an object.
PUBLISHED_RANGE, PUBLISHED_WIDTH = (15, 90), 1400
SMOLVLM = "HuggingFaceTB/SmolVLM-500M-Instruct"
QUESTION = (
    "These two photos show one scene from two spots. Is the thing in the middle of each a real "
    "object or a flat print? Answer Real or Print."
)
CAPTIONS = ("a real object standing on a table", "a flat printed picture lying on a table")
MARGIN = 1.8  # a judge sees a square this many times the size of the region
TILE, MOST_TOKENS = 512, 8  # SmolVLM's own size of picture, in pixels, and the longest reply

Spoiling = tuple[str, float]
Row = dict[str, Any]


def scene(seed: int, form: str) -> Tabletop:
    """One of the `FORMS`. Seeds take turns at dots and wood, and at a page and a cut-out.

    A `solid` is 8 cm tall, and `low` is the same at 2 cm. A `book` is a real box 3 cm thick.
    """
    made = {"print": ("page", "cutout")[seed // 2 % 2], "boxed": "boxed"}.get(form, "solid")
    height = {"low": 2, "book": 3}.get(form, 8)
    stage = single_object(seed, made, height, wood=bool(seed % 2), width=WIDTH)
    if form != "book":
        return stage
    return replace(stage, things=(replace(stage.things[0], shape="box", radius=6.0, pattern=0.5),))


def spoilings_of(seed: int) -> list[Spoiling]:
    """Every kind of spoiling once. Six seeds in a row give each severity on both tables."""
    kinds = enumerate(SPOILINGS.items())
    return [(kind, levels[(seed // 2 + i) % len(levels)]) for i, (kind, levels) in kinds]


def pairs_of(
    stage: Tabletop, spoilings: Iterable[Spoiling] = ()
) -> Iterator[tuple[Spoiling, Pair]]:
    """The stage's two photos as they are, and then with each spoiling."""
    good = Pair(load_photo(stage.photo(0)), load_photo(stage.photo(1)))
    yield ("none", 0.0), good
    for spoiling in spoilings:
        view, pixels = spoil(stage, *spoiling)
        bad = load_photo(pixels)
        yield spoiling, Pair(good.left, bad) if view else Pair(bad, good.right)


def matched_box(pair: Pair, region: np.ndarray) -> tuple[Box, Box]:
    """The box around a region, and the box of the second photo that looks most like it."""
    x, y, w, h = cv2.boundingRect(region.astype(np.uint8))
    patch = pair.left.grey[y : y + h, x : x + w]
    scores = cv2.matchTemplate(pair.right.grey, patch, cv2.TM_CCOEFF_NORMED)
    across, down = cv2.minMaxLoc(scores)[3]
    return (x, y, w, h), (across, down, w, h)


def published_check(pair: Pair, region: np.ndarray) -> str:
    """The region's sideways shift less the dots'. With no dots, the background stands in."""
    if not region.any():
        return "no-object"
    if dots := match_dots(pair):
        shifts = centres_of(dots[1]) - centres_of(dots[0])
    else:
        features = match_features(pair, halve=True)
        if len(features) < LEAST_MATCHES:
            features = match_features(pair, halve=False)
        shifts = (features.matches - features.points)[~features.sample(region)]
    if not len(shifts):
        return "detect-fail"
    here, there = matched_box(pair, region)
    gap = abs(there[0] - here[0] - np.median(shifts[:, 0]))
    gap *= PUBLISHED_WIDTH / pair.left.grey.shape[1]
    least, most = PUBLISHED_RANGE
    return "FLAT" if gap < least else "RAISED" if gap <= most else "detect-fail"


def verdicts(pair: Pair, region: np.ndarray) -> Iterator[Row]:
    """A row for each geometric method.

    `parallax` is our check without its two tests of height: any well-matched shift against the
    table is `RAISED`.
    """
    ours = check_region(pair, region)
    shifted = ours.cause in ("off-line", "flat-top")
    yield {"method": "published", "verdict": published_check(pair, region)}
    yield {"method": "parallax", "verdict": "RAISED" if shifted else ours.verdict}
    yield {"method": "ours", "verdict": ours.verdict, "cause": ours.cause}


def rendered_trial(seed: int) -> Iterator[Row]:
    """One scene in each form. The solid and its print are also spoiled in every way."""
    for form in FORMS:
        spoilings = spoilings_of(seed) if form in ("solid", "print") else []
        if form == "solid":  # once it is removed, there is no solid to pass
            spoilings = [spoiling for spoiling in spoilings if spoiling[0] != "removed"]
        for (kind, severity), pair in pairs_of(scene(seed, form), spoilings):
            for row in verdicts(pair, find_object(pair)):
                yield {"form": form, "spoiling": kind, "severity": severity} | row


def public_pairs(cases: pd.DataFrame, files: pd.DataFrame) -> Iterator[tuple]:
    """Each case of the public photographs, with its pair and its region."""
    sources = {file.removeprefix("pairs/"): listed(files, file) for file in files.file}
    sources |= dict(zip(("moto_l.png", "moto_r.png"), stereo_motorcycle(), strict=False))
    photos = {name: load_photo(source) for name, source in sources.items()}
    for case in cases.itertuples():
        pair = Pair(photos[case.left], photos[case.right])
        yield case, pair, pair.left.region((case.x, case.y, case.w, case.h))


def verdict_of(answer: str) -> str:
    """An answer in the two-view check's terms. One that says both, or neither, cannot tell."""
    text = answer.lower()
    real = bool(re.search(r"(?<!not )(?<!not a )\breal\b", text))
    flat = bool(re.search(r"(?<!not )(?<!not a )(?<!not a flat )\b(print|flat)", text))
    return "detect-fail" if real == flat else "RAISED" if real else "FLAT"


def around(pixels: Picture, box: Sequence[float]) -> Picture:
    """The square about a box."""
    x, y, w, h = box
    side = round(MARGIN * max(w, h))
    return np.asarray(cv2.getRectSubPix(pixels, (side, side), (x + w / 2, y + h / 2)), np.uint8)


def side_by_side(views: Sequence[Picture]) -> Picture:
    """Two square pictures in one white square."""
    row = np.hstack([cv2.resize(view, (TILE // 2,) * 2) for view in views]).astype(np.uint8)
    return np.pad(row, ((TILE // 4,) * 2, (0, 0), (0, 0)), constant_values=255)


def reply(judge: str, pair: Pair, region: np.ndarray) -> Row:
    """A judge's `answer`, in its own words, on close-ups of a region in both photos.

    `judge` is "smolvlm", "gemini/MODEL", or an image-text embedding model such as "siglip". That
    kind cannot compare two photos, so it gets the first.
    """
    here, there = matched_box(pair, region)
    views = [around(pair.left.pixels, here), around(pair.right.pixels, there)]
    if judge == "smolvlm":
        return ask_smolvlm(side_by_side(views))
    if judge.startswith("gemini/"):
        return {"answer": gemini.ask(QUESTION, side_by_side(views), judge.removeprefix("gemini/"))}
    return {"answer": CAPTIONS[Embedder(judge).similarity(views[:1], CAPTIONS).argmax()]}


def rendered_replies(judge: str, seed: int) -> Iterator[Row]:
    """What a judge says of a scene's solid, and of its print."""
    for form in ("solid", "print"):
        _, pair = next(pairs_of(scene(seed, form)))
        if (region := find_object(pair)).any():
            yield {"form": form} | reply(judge, pair, region)


def ask_smolvlm(picture: Picture) -> Row:
    """The greedy `answer`, and its `leaning`: the probability of "real" against "print"."""
    import torch

    processor, model = _smolvlm()
    content = [{"type": "image"}, {"type": "text", "text": QUESTION}]
    chat = [{"role": "user", "content": content}]
    prompt = processor.apply_chat_template(chat, add_generation_prompt=True)
    inputs = processor(text=prompt, images=[Image.fromarray(picture)], return_tensors="pt")
    with torch.inference_mode():
        output = model.generate(
            **inputs.to(model.dtype),
            max_new_tokens=MOST_TOKENS,
            do_sample=False,
            output_logits=True,
            return_dict_in_generate=True,
        )
    said = output.sequences[0, inputs["input_ids"].shape[1] :]
    real, flat = (
        output.logits[0][0, [processor.tokenizer.encode(w)[0] for w in words]].logsumexp(0)
        for words in ((" Real", " real"), (" Print", " print", " Flat", " flat"))
    )
    answer = processor.decode(said, skip_special_tokens=True).strip()
    return {"answer": answer, "leaning": round(float(torch.sigmoid(real - flat)), 3)}


@cache
def _smolvlm() -> tuple[Any, Any]:
    with loading(SMOLVLM) as folder:
        from transformers import AutoModelForImageTextToText, AutoProcessor

        options = {"do_image_splitting": False, "size": {"longest_edge": TILE}}
        model = AutoModelForImageTextToText.from_pretrained(folder, dtype="bfloat16")
        return AutoProcessor.from_pretrained(folder, **options), model
