"""The `benchmark` chapter: tuning across the pairs, the contest, and a made-up ghost."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from rsm.experiments import pairs
from rsm.frame import Detection, Frame
from rsm.memory import Memory
from rsm.paper.stats import Estimate, over_scenes
from rsm.scoring import Scene, marks, presence, replay
from rsm.scoring.marking import Maker, binned
from rsm.scoring.methods import METHODS, OURS, SIMPLE, loss, maker, tuned
from rsm.scoring.scenes import halves

Row = dict[str, Any]
Entries = Mapping[tuple[str, str], Maker]  # by method, and by how it was tuned

# How a method was tuned for a pair. After `FIRST_HALF`, only the second half is scored.
DEFAULTS, OTHERS, HINDSIGHT, FIRST_HALF = "defaults", "others", "hindsight", "first half"
VIEWPOINTS, LINGER, ROUNDS = 8, 2, 4  # round the made-up table, with two frames at each

load = cache(pairs.load)


def tuned_settings(method: str, names: Sequence[str]) -> Iterator[Row]:
    """A method's settings for each of some pairs, in each way that it is tuned."""
    known: dict[tuple[str, str], float] = {}

    def mean_loss(settings: Any, over: Sequence[str]) -> float:
        for name in over:
            if (repr(settings), name) not in known:
                known[repr(settings), name] = loss(settings, load(name))
        return float(np.mean([known[repr(settings), name] for name in over]))

    for pair in names:
        on_first_half = partial(loss, scenes=halves(load(pair))[0])
        ways = {HINDSIGHT: partial(mean_loss, over=[pair]), FIRST_HALF: on_first_half}
        if method != OURS:
            ways[OTHERS] = partial(mean_loss, over=[x for x in pairs.PAIRS if x != pair])
        for tuning, loss_of in ways.items():
            settings = json.dumps(tuned(method, loss_of).settings)
            yield {"pair": pair, "method": method, "tuning": tuning, "settings": settings}


def entries(settings: pd.DataFrame, pair: str) -> Entries:
    """The methods as `tuned_settings` left them for a pair."""
    rows = settings.loc[settings["pair"] == pair, ["method", "tuning", "settings"]]
    return {
        (method, tuning): maker(replace(METHODS[method].default, **json.loads(values)))
        for method, tuning, values in rows.itertuples(index=False)
    }


def contest(pair: str, methods: Entries, dropped: float = 0) -> Iterator[Row]:
    """Rows of three kinds, as their `table` says: the marks, each scene's, and the calibration."""
    scenes = thinned(load(pair), dropped)
    for (method, tuning), make in methods.items():
        result = replay(halves(scenes)[1] if tuning == FIRST_HALF else scenes, make)
        about = {"pair": pair, "method": method, "tuning": tuning, "dropped": dropped}
        yield {"table": "marks", **about, **marks(result)}
        if dropped:
            continue
        replies = pd.DataFrame(result.replies)
        for scene, right in replies.groupby("scene", sort=False)["right"]:
            counts = {"questions": len(right), "right": right.sum()}
            yield {"table": "scenes", **about, "scene": scene, **counts}
        if tuning in (DEFAULTS, OTHERS):
            for count, stated, true in zip(*binned(replies.stated, replies.true), strict=True):
                yield {"table": "bins", **about, "questions": count, "stated": stated, "true": true}


def thinned(scenes: Sequence[Scene], share: float) -> list[Scene]:
    """Drop each detection with this chance. A larger share drops the same ones, and more."""
    rng = np.random.default_rng(0)

    def thin(frame: Frame) -> Frame:
        return replace(frame, detections=[x for x in frame.detections if rng.random() >= share])

    return [replace(scene, frames=[*map(thin, scene.frames)]) for scene in scenes]


def best_rules(table: pd.DataFrame, tuning: str) -> pd.DataFrame:
    """From the marks, the row of the most accurate simple rule on each pair."""
    rows = table[(table["tuning"] == tuning) & table["method"].isin(SIMPLE)]
    return rows.loc[rows.groupby("pair", sort=False)["accuracy"].idxmax()].set_index("pair")


def lead(scenes: pd.DataFrame, ours: pd.DataFrame, theirs: pd.DataFrame) -> Estimate:
    """The mean over pairs of our accuracy less theirs. Both are marks with a row for each pair.

    The interval resamples scenes, and a scene that several detectors saw is drawn as one.
    """
    keys = ["pair", "method", "tuning"]
    own, rival = (x.reset_index()[keys].merge(scenes) for x in (ours, theirs))
    both = own.merge(rival, on=["pair", "scene", "questions"], suffixes=("", "_rival"))
    whole = both.groupby("pair")["questions"].transform("sum")
    parts = both.assign(gain=(both.right - both.right_rival) / whole, weight=both.questions / whole)
    sums = parts.groupby("scene")[["gain", "weight"]].sum()
    return over_scenes(sums.gain, sums.weight)


def made_up(seed: int, ghost_score: float, ghost_views: int) -> list[Frame]:
    """A camera circles a mug and a half-hidden spoon, and from some viewpoints reports a cat.

    What shows is reported in nine frames of ten. The spoon shows from five of the viewpoints.
    """
    rng, frames = np.random.default_rng(seed), []
    shows = {
        "mug": np.ones(VIEWPOINTS, bool),
        "spoon": rng.permutation(VIEWPOINTS) < 5,
        "cat": rng.permutation(VIEWPOINTS) < ghost_views,
    }
    for second in range(VIEWPOINTS * LINGER * ROUNDS):
        view = second // LINGER % VIEWPOINTS
        seen = []
        for label, usual in {"mug": 0.9, "spoon": 0.8, "cat": ghost_score}.items():
            score = np.clip(rng.normal(usual, 0.04), 0.01, 1)
            if rng.random() < 0.9 and shows[label][view]:
                seen.append(Detection(label, "table", score))
        angle = math.tau * view / VIEWPOINTS
        position = math.cos(angle), math.sin(angle)
        frames.append(Frame(second, ["table"], seen, f"viewpoint {view}", position=position))
    return frames


def beliefs(frames: Sequence[Frame], make: Maker) -> pd.DataFrame:
    """After each of the `made_up` frames, the probabilities of the spoon and of the cat."""
    memory, rows = Memory(make()), {}
    for frame in frames:
        memory.observe(frame)
        rows[frame.time] = {label: presence(memory, label, "table") for label in ("spoon", "cat")}
    return pd.DataFrame.from_dict(rows, orient="index")
