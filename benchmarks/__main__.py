"""Run every benchmark, or those named: `python benchmarks [NAME...]`. Exits 1 if one misses."""

import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parent
NAMES = sorted(path.stem.removeprefix("bench_") for path in FOLDER.glob("bench_*.py"))

if unknown := [name for name in sys.argv[1:] if name not in NAMES]:
    sys.exit(f"unknown benchmark {unknown[0]!r}; choose from {', '.join(NAMES)}")
statuses = []
for name in sys.argv[1:] or NAMES:
    print(f"\n{name}", flush=True)
    statuses.append(subprocess.run([sys.executable, FOLDER / f"bench_{name}.py"]).returncode)
sys.exit(any(statuses))
