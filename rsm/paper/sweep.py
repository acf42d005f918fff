"""The one sweep runner."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

Trial = Callable[[int], Iterable[Mapping[str, Any]]]


def sweep(trial: Trial, seeds: Sequence[int], jobs: int = -1, name: str = "seeds") -> pd.DataFrame:
    """The rows of `trial(seed)` for every seed, in the order of the seeds whatever `jobs` is."""
    results = Parallel(jobs, return_as="generator")(delayed(_rows)(trial, seed) for seed in seeds)
    progress = tqdm(results, desc=name, total=len(seeds), unit="seed", delay=2, mininterval=1)
    return pd.DataFrame([row for rows in progress for row in rows])


def _rows(trial: Trial, seed: int) -> list[dict[str, Any]]:
    return [{**row, "seed": seed} for row in trial(seed)]
