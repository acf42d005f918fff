"""What each notebook was last run from, so that a build runs only those that changed."""

import hashlib
import os
from pathlib import Path

from rsm.build.contents import LIBRARY, files_under, notebook_names
from rsm.build.notebooks import code_of, outputs_of, read_executed, read_source
from rsm.paper import records

NOT_IMPORTED = ("build", "cli", "_book", "__pycache__")  # by any notebook


def surroundings(root: Path) -> str:
    """A hash of what notebooks read: the library, other packages, one's own modules, and data."""
    names = notebook_names(root)
    paths = [path for path in LIBRARY.iterdir() if path.name not in NOT_IMPORTED]
    paths += [path for path in root.glob("notebooks/*.py") if path.stem not in names]
    paths += [marker.parent for marker in root.glob("*/__init__.py") if marker.parent != LIBRARY]
    paths += [*root.glob("*.py"), root / "examples"]
    return records.fingerprint(records.installed(), os.environ.get("RSM_DATA"), _digests(paths))


def stamp(root: Path, name: str, around: str) -> str:
    """A hash of a notebook's surroundings, and of the code and results of its last run."""
    executed = read_executed(root, name)
    results = _digests([root / "book" / "results" / name])
    return records.fingerprint(around, code_of(executed), outputs_of(executed), results)


def is_current(root: Path, name: str, around: str) -> bool:
    """Whether its last run had this code and these surroundings, and what it wrote is there."""
    is_edited = code_of(read_source(root, name)) != code_of(read_executed(root, name))
    file = path_of(root, name)
    return not is_edited and file.exists() and file.read_text() == stamp(root, name, around)


def path_of(root: Path, name: str) -> Path:
    return root / "_build" / f"{name}.stamp"


def _digests(paths: list[Path]) -> list[tuple[str, str]]:
    files = files_under(*sorted(paths))
    return [(file.name, hashlib.sha256(file.read_bytes()).hexdigest()) for file in files]
