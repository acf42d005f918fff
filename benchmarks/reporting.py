"""How a benchmark measures and reports."""

import resource
import sys
import time
from collections.abc import Callable

_missed = []


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def peak_megabytes(of: int = resource.RUSAGE_SELF) -> float:
    return resource.getrusage(of).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def report(what: str, value: float, unit: str, target: float | None = None) -> None:
    """Print a figure. One without a target is a baseline."""
    verdict = "" if target is None else f"{'within' if value <= target else 'OVER'} {target:g}"
    print(f"  {what:<62}{value:>9.3g} {unit:<6}{verdict}", flush=True)
    if target is not None and value > target:
        _missed.append(what)


def finish() -> None:
    sys.exit(bool(_missed))
