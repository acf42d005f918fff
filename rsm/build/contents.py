"""A book's folder: what is in it, and how an empty one gets the paper's sources."""

import filecmp
import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from rsm.errors import InputError, unknown

LIBRARY = Path(__file__).parents[1]
STATIC = LIBRARY / "build" / "static"  # the script and styles that the site and a report share
# The book that this installation came with: inside a wheel, or around a checkout's library.
PACKAGED = LIBRARY / "_book" if (LIBRARY / "_book").is_dir() else LIBRARY.parent
# The table of contents comes last: a folder counts as a book only once it is whole.
SOURCES = ("book", "examples", "notebooks", "_config.yml", "_toc.yml")


class Page(NamedTuple):
    name: str  # its path, without the suffix
    part: str


def pages(root: Path) -> list[Page]:
    """The pages, in the order of the table of contents."""

    def walk(entry: dict[str, Any], part: str) -> Iterator[Page]:
        if file := entry.get("root") or entry.get("file"):
            yield Page(Path(file).with_suffix("").as_posix(), part)
        for key in ("parts", "chapters", "sections"):
            for child in entry.get(key, ()):
                yield from walk(child, entry.get("caption", part))

    try:
        return list(walk(yaml.safe_load((root / "_toc.yml").read_bytes()), ""))
    except (yaml.YAMLError, AttributeError, TypeError) as error:
        raise InputError(f"_toc.yml is not a table of contents: {error}") from None


def notebook_names(root: Path) -> list[str]:
    """The book's notebooks, in the order of the table of contents."""
    paths = (Path(page.name) for page in pages(root))
    return [path.name for path in paths if path.parent.name == "notebooks"]


def files_under(*paths: Path) -> Iterator[Path]:
    """These files and all the files in these folders, but for caches and hidden ones."""
    for path in paths:
        if path.is_file():
            yield path
        else:
            children = sorted(path.glob("[!.]*"))
            yield from files_under(*(child for child in children if child.name != "__pycache__"))


def prepare(root: Path, only: Sequence[str] = ()) -> list[str]:
    """Unpack the book into a folder that lacks it. Returns its notebooks, or those in `only`."""
    config = root / "_config.yml"
    is_ours = config.is_file() and re.search(rb"rsm\.(build|paper)\.sphinx", config.read_bytes())
    is_book = is_ours and (root / "_toc.yml").is_file()
    names = notebook_names(root if is_book else PACKAGED)
    for name in only:
        if name not in names:
            raise unknown("notebook", name, names)
    if not is_book:
        _unpack(root)
    return [name for name in names if name in only or not only]


def _unpack(root: Path) -> None:
    """Copy the paper's sources into a folder, unless that would overwrite anything."""
    sources = [PACKAGED / name for name in SOURCES]
    files = [file.relative_to(PACKAGED) for file in files_under(*sources)]
    taken = {file.relative_to(root) for file in files_under(root / "_build")}
    for file in files:
        for folder in file.parents:
            if os.path.lexists(root / folder) and not (root / folder).is_dir():
                taken.add(folder)
        is_ours = (root / file).is_file() and filecmp.cmp(root / file, PACKAGED / file, False)
        if os.path.lexists(root / file) and not is_ours:
            taken.add(file)
    if taken:
        more = f" and {len(taken) - 1} more" if len(taken) > 1 else ""
        raise InputError(
            f"the book would overwrite {min(taken)}{more}, which rsm did not write. "
            "Nothing was changed: run `rsm book` in an empty folder."
        )
    for file in files:
        if not (root / file).exists():
            (root / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(PACKAGED / file, root / file)
    print("Copied the book's sources into this folder", file=sys.stderr)
