"""The one sweep runner."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from importlib.util import find_spec
from typing import Any

import pandas as pd
from joblib import Parallel, delayed, parallel_config
from tqdm import tqdm

from rsm.errors import InputError
from rsm.extras import require

Trial = Callable[[int], Iterable[Mapping[str, Any]]]

CONNECT_SECONDS = 10  # to reach a scheduler, and again for its first worker to join


def sweep(
    trial: Trial,
    seeds: Sequence[int],
    jobs: int = -1,
    name: str = "seeds",
    scheduler: str | None = None,
) -> pd.DataFrame:
    """The rows of `trial(seed)` for every seed, in the order of the seeds wherever they ran.

    They run in `jobs` local processes, or on the Dask cluster at the address `scheduler`.
    """
    with _cluster(scheduler) if scheduler else nullcontext():
        calls = (delayed(_rows)(trial, seed) for seed in seeds)
        results = Parallel(jobs, return_as="generator")(calls)
        progress = tqdm(results, desc=name, total=len(seeds), unit="seed", delay=2, mininterval=1)
        return pd.DataFrame([row for rows in progress for row in rows])


def _rows(trial: Trial, seed: int) -> list[dict[str, Any]]:
    return [{**row, "seed": seed} for row in trial(seed)]


@contextmanager
def _cluster(address: str) -> Iterator[None]:
    require("dask")
    from distributed import Client
    from distributed.exceptions import WorkerStartTimeoutError

    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach the Dask scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except WorkerStartTimeoutError:
            raise InputError(f"the Dask scheduler at {address} has no workers") from None
        # joblib waits for ever on a task that cannot be unpickled.
        installed = client.run(lambda: find_spec("rsm") is not None)
        if lacking := [worker for worker, found in installed.items() if not found]:
            raise InputError(f"the Dask worker at {lacking[0]} needs rsm[book,dask] installed")
        with parallel_config("dask", client=client):
            yield
