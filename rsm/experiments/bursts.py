"""The `detector_bursts` chapter: how misses cluster, and rules for when a thing is gone.

The real videos are MOT17's pedestrians (Milan et al., 2016) with YOLOX detections. The ground
truth covers the second half of each video, and the detections all of it.
"""

from collections.abc import Iterable, Iterator, Mapping
from configparser import ConfigParser
from itertools import groupby, pairwise
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import linear_sum_assignment

from rsm.experiments.data import outside
from rsm.frame import Detection, Frame, overlap
from rsm.memory import Memory
from rsm.perception import Glance, Noise
from rsm.scoring.marking import Maker
from rsm.verification.peers import Persistence

# A score for each frame (row) and target (column): 0 if it was missed, and NaN if it is not there.
Video: TypeAlias = pd.DataFrame

VIDEOS = ("MOT17-02", "MOT17-04", "MOT17-05", "MOT17-09")
LEAST_SCORE = LEAST_OVERLAP = 0.5  # the usual thresholds for a detection and for a match
PATIENCE = 40.0  # seconds after which a removal counts as not noticed
LENGTHS = [1, 2, 3, 5, 8, 12, 20, 30, 50, 80]  # of a run of misses, in frames
# Every setting of the baselines is reported, so none is tuned.
TIMEOUTS = [0.1, 0.17, 0.25, 0.35, 0.5, 0.7, 1, 1.4, 2, 2.5, 3, 4, 5, 6, 8, 10, 12, 20, 30]
MISS_RATES = [0.17, 0.6, 0.8, 0.9, 0.95]


def load(name: str) -> tuple[Video, float]:
    """One of the `VIDEOS`, and its frame rate."""
    info = ConfigParser()
    info.read(outside(f"detector/{name}/seqinfo.ini"))
    truth = np.loadtxt(outside(f"detector/{name}/gt.txt"), delimiter=",")
    detections = np.loadtxt(outside(f"detector/{name}/det.txt"), delimiter=",")
    detections[:, 0] -= detections[:, 0].max() // 2 + 1
    pedestrians = truth[(truth[:, 6] == 1) & (truth[:, 7] == 1)]
    return match(pedestrians, detections), info.getfloat("Sequence", "frameRate")


def match(truth: NDArray[np.float64], detections: NDArray[np.float64]) -> Video:
    """Pair boxes one to one in each frame. Rows are frame, id, left, top, width, height, score."""
    detections = detections[detections[:, 6] >= LEAST_SCORE]
    scores = np.zeros(len(truth))
    for frame in np.unique(truth[:, 0]):
        rows = np.flatnonzero(truth[:, 0] == frame)
        seen = detections[detections[:, 0] == frame]
        people = [(x, y, x + width, y + height) for x, y, width, height in truth[rows, 2:6]]
        boxes = [(x, y, x + width, y + height) for x, y, width, height in seen[:, 2:6]]
        shared = np.array([[overlap(person, box) for box in boxes] for person in people])
        shared[shared < LEAST_OVERLAP] = 0
        ours, theirs = linear_sum_assignment(shared, maximize=True)
        scores[rows[ours]] = seen[theirs, 6] * (shared[ours, theirs] > 0)
    return pd.Series(scores, [truth[:, 0], truth[:, 1]]).unstack()


def simulated(noise: Noise, seed: int, targets: int = 5, frames: int = 200) -> Video:
    """A video of targets that are there throughout, with one step of the noise for each frame."""
    video = {}
    for target in range(targets):
        readings = (noise.read(Glance(seed, target, t, t, (0, 0))) for t in range(frames))
        video[target] = [reading.score if reading else 0.0 for reading in readings]
    return pd.DataFrame(video)


def tracks(video: Video) -> list[pd.Series]:
    """The scores of each target that is ever detected, for as long as it is there."""
    return [scores.dropna() for _, scores in video.items() if scores.any()]


def gaps(track: ArrayLike) -> list[int]:
    """The lengths of the runs of misses, from the first detection on."""
    missed = np.trim_zeros(np.asarray(track), "f") == 0
    return [len(list(run)) for is_miss, run in groupby(missed) if is_miss]


def clustering(videos: Iterable[Video]) -> dict[str, float]:
    """How the misses cluster, and for each of `LENGTHS` the share of runs at least as long."""
    scores = [track.to_numpy() for video in videos for track in tracks(video)]
    missed = [track == 0 for track in scores]
    before = np.hstack([track[:-1] for track in missed])
    after = np.hstack([track[1:] for track in missed])
    fives = np.hstack([np.convolve(m, np.ones(5), "valid") == 5 for m in missed if len(m) >= 5])
    lengths = np.hstack([gaps(track) for track in scores])
    return {
        "miss rate": np.hstack(missed).mean(),
        "miss after a miss": after[before].mean(),
        "autocorrelation": np.corrcoef(before, after)[0, 1],
        "five in a row": fives.mean(),
    } | {str(n): (lengths >= n).mean() for n in LENGTHS}


def frames(video: Video, fps: float) -> Iterator[Frame]:
    """Column i as the label "i" at a place "i" of its own, which is in view while it is there."""
    for number, scores in zip(video.index, video.to_numpy(), strict=True):
        present = {str(i): score for i, score in enumerate(scores) if not np.isnan(score)}
        seen = [Detection(name, name, score) for name, score in present.items() if score]
        yield Frame(number / fps, list(present), seen)


def follow(video: Video, fps: float, memory: Memory) -> Iterator[dict[str, float]]:
    """Show a video to one memory, for which "gone" is a probability under a half.

    There is a row for each target that is ever detected. `false`: it was called gone at some time
    from its first detection on. `dropped`: that happened after it had been believed. `delay`: the
    seconds to call it gone, had it been removed at its middle detection.
    """
    hits = [track.index[track > 0] for track in tracks(video)]
    cuts = {str(i): numbers[len(numbers) // 2] / fps for i, numbers in enumerate(hits)}
    said: dict[str, list[bool]] = {}
    delays = {}
    for frame in frames(video.loc[:, video.any()], fps):
        memory.observe(frame)
        seen = {reading.label for reading in frame.detections}
        for name in frame.places:
            if name in seen or name in said:
                said.setdefault(name, []).append(_is_gone(memory, name))
            if frame.time == cuts[name]:
                delays[name] = _removal(memory.copy(), name, frame.time, fps)
    for name, gone in said.items():
        yield {
            "false": any(gone),
            "dropped": (False, True) in pairwise(gone),
            "delay": delays[name],
        }


def _removal(memory: Memory, name: str, start: float, fps: float) -> float:
    """Seconds until it is called gone, while its place stays empty."""
    for step in range(1, int(PATIENCE * fps)):
        memory.observe(Frame(start + step / fps, [name]))
        if _is_gone(memory, name):
            return step / fps
    return PATIENCE


def _is_gone(memory: Memory, name: str) -> bool:
    return memory.where(name).distribution.get(name, 0.0) < 0.5


def contest(video: Video, fps: float, rules: Mapping[str, Maker]) -> Iterator[dict[str, Any]]:
    """The rows of `follow` for `rules`, and for each baseline at each `setting`."""
    methods = {(name, 0.0): rule for name, rule in rules.items()}
    methods |= {("persistence", rate): Persistence(rate, 0.001).copy for rate in MISS_RATES}
    for (method, setting), rule in methods.items():
        for row in follow(video, fps, Memory(rule())):
            yield {"method": method, "setting": setting, **row}
    longest = [max(gaps(track), default=0) for track in tracks(video)]
    for seconds in TIMEOUTS:  # a timeout need not be followed: each target's longest gap decides
        misses = max(1, round(seconds * fps))
        for gap in longest:
            row = {"false": gap >= misses, "dropped": gap >= misses, "delay": misses / fps}
            yield {"method": "timeout", "setting": seconds, **row}


def summarized(rows: pd.DataFrame) -> pd.DataFrame:
    """For each method and setting: the targets, those falsely called gone, and the delays."""
    return rows.groupby(["method", "setting"], sort=False, as_index=False).agg(
        targets=("false", "size"),
        false=("false", "sum"),
        dropped=("dropped", "sum"),
        median=("delay", "median"),
        worst=("delay", "max"),
    )
