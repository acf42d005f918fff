"""Outside data: from the folder that `RSM_DATA` names, else by checksummed download."""

import os
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pooch

from rsm.errors import InputError, Unavailable

# Part II's outside files, with their sources.
FILES = pd.read_csv(Path(__file__).with_name("files.csv"), keep_default_na=False)


def github(repository: str, commit: str, path: str) -> str:
    """The address of a file at a fixed commit."""
    return f"https://raw.githubusercontent.com/{repository}/{commit}/{path}"


def fetch(name: str, sha256: str | None, url: str | None = None) -> Path:
    """The file `name` under `RSM_DATA`, or else a cached download of `url`.

    Raises `Unavailable` if there is neither. A file that fails its checksum is never used.
    """
    folder = os.environ.get("RSM_DATA")
    if folder and (path := Path(folder).expanduser() / name).is_file():
        if sha256 and pooch.file_hash(str(path)) != sha256:
            raise InputError(f"{name} under RSM_DATA does not match its checksum {sha256[:12]}…")
        return path
    if url is None:
        raise Unavailable(f"{name} is not under RSM_DATA, and it has no download.")
    cache = pooch.os_cache("rsm") / name
    try:
        return Path(pooch.retrieve(url, sha256, cache.name, cache.parent, progressbar=True))
    except (OSError, ValueError) as error:
        raise Unavailable(
            f"{name} is not under RSM_DATA, and its download failed ({type(error).__name__})."
        ) from error


def listed(manifest: pd.DataFrame, name: str) -> Path:
    """`fetch` a file by its row: `file`, `sha256`, `repository`, `commit` and `path`.

    If its `form` is "converted", the checksum is of our conversion. The download is then the
    source's own file, under its own suffix, and only the commit pins it. If it has the checksum of
    an `excerpt`, `RSM_DATA` may hold only the rows that we use.
    """
    row = manifest.set_index("file").loc[name]
    url = github(row["repository"], row["commit"], row["path"])
    if row.get("form") == "converted":
        with suppress(Unavailable):
            return fetch(name, row["sha256"])
        return fetch(f"{Path(name).parent}/{Path(row['path']).name}", None, url)
    if row.get("excerpt"):
        with suppress(InputError):
            return fetch(name, row["excerpt"])
    return fetch(name, row["sha256"], url)


def outside(name: str) -> Path:
    """One of `FILES`."""
    return listed(FILES, name)


def checksums(*folders: str) -> list[str]:
    """Those of all `FILES` in some folders, as the inputs of a record."""
    return list(FILES["sha256"][FILES["file"].str.startswith(folders)])
