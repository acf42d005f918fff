"""Pretrained models from the Hugging Face hub or a folder, and their embeddings, cached on disk."""

import hashlib
import os
import sqlite3
import sys
import warnings
from collections.abc import Sequence
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from numpy.typing import NDArray
from tqdm import tqdm

from rsm.errors import InputError, Unavailable

FILES = ["*.json", "*.txt", "*.jinja", "*.model", "*model*.safetensors"]
# SigLIP was trained on texts padded to this length, and it matches little without the padding.
PADDED = {"text": {"padding": "max_length", "max_length": 64, "truncation": True}}
BATCH = 8
GET_ONE = "`hf download NAME --local-dir FOLDER` makes a model folder"

Picture = NDArray[np.uint8]
Vectors = NDArray[np.float32]


def model_folder(name: str) -> str:
    """The folder that holds a model. If it has to be downloaded, its size is stated first."""
    if (folder := Path(name).expanduser()).is_dir():
        return str(folder)
    import huggingface_hub as hub

    fetch: Any = partial(hub.snapshot_download, name, allow_patterns=FILES)
    try:
        with hub.utils.disable_progress_bars():
            try:
                size = sum(f.file_size or 0 for f in fetch(dry_run=True) if f.will_download)
            except Exception:  # there may be no network
                return fetch(local_files_only=True)
            if not size:
                return fetch()
        print(f"Downloading {name} ({size / 1e6:,.0f} MB), once.", file=sys.stderr)
        return fetch(tqdm_class=tqdm)  # the hub's own bars would be saved in a notebook as widgets
    except Exception as error:  # the hub's client and its HTTP library share no base class
        raise Unavailable(
            f"the model {name} could not be downloaded ({type(error).__name__}); check its name "
            "and the connection, or give a folder that holds it."
        ) from error


class Embedder:
    """A sentence-transformers model that embeds texts, and perhaps RGB pictures, as unit vectors.

    `model` is a name on the Hugging Face hub, or a folder. It is loaded at the first embedding that
    is not in the cache, which lies in `RSM_CACHE` or the user's cache folder. A failed download
    raises `Unavailable`; no other model ever stands in.
    """

    def __init__(self, model: str | Path) -> None:
        name, folder = str(model).strip(), Path(model).expanduser()
        if name and folder.is_dir():
            files = sorted(path for path in folder.rglob("*") if path.is_file())
            self.name = str(folder)
            self._version = repr(
                [(f.resolve(), f.stat().st_size, f.stat().st_mtime) for f in files]
            )
        elif not name or folder.exists() or name[0] in "./~" or name.count("/") > 1:
            raise InputError(f"the model {name!r} is neither a folder nor a name; {GET_ONE}")
        else:
            self.name = self._version = name
        self._known: dict[bytes, Vectors] = {}

    def embed(self, things: Sequence[Picture] | Sequence[str]) -> Vectors:
        """A row for each picture, or for each text."""
        keys = [self._key(thing) for thing in things]
        if missing := {k: t for k, t in zip(keys, things, strict=True) if k not in self._known}:
            with closing(_open_cache()) as disk:
                self._fetch(missing, disk)
        return np.array([self._known[key] for key in keys], np.float32)

    def _fetch(self, things: dict[bytes, Any], disk: sqlite3.Connection) -> None:
        for key in things:
            for (blob,) in disk.execute("SELECT vector FROM embeddings WHERE key = ?", [key]):
                self._known[key] = np.frombuffer(blob, np.float32)
        new = [key for key in things if key not in self._known]
        model = _load(self.name, self._version) if new else None
        for start in tqdm(range(0, len(new), BATCH), desc="embedding", unit="batch", delay=10):
            batch = new[start : start + BATCH]
            vectors = _encode(model, [things[key] for key in batch])
            self._known.update(zip(batch, vectors, strict=True))
            with disk:
                rows = [(key, self._known[key].tobytes()) for key in batch]
                disk.executemany("INSERT OR REPLACE INTO embeddings VALUES (?, ?)", rows)

    def _key(self, thing: Picture | str) -> bytes:
        if isinstance(thing, str):
            return hashlib.sha256(repr((self._version, thing)).encode()).digest()
        if thing.dtype != np.uint8 or thing.ndim != 3 or thing.shape[2] != 3 or not thing.size:
            raise InputError(f"a picture is H × W × 3 of uint8, not {thing.shape} of {thing.dtype}")
        header = repr((self._version, thing.shape)).encode()
        return hashlib.sha256(header + thing.tobytes()).digest()


def _open_cache() -> sqlite3.Connection:
    path = Path(os.environ.get("RSM_CACHE") or platformdirs.user_cache_dir("rsm"), "embeddings.db")
    table = "CREATE TABLE IF NOT EXISTS embeddings (key BLOB PRIMARY KEY, vector BLOB)"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        (disk := sqlite3.connect(path, timeout=60)).execute(table)
    except (OSError, sqlite3.Error) as error:
        warnings.warn(f"embeddings are not cached, as {path} is unusable: {error}", stacklevel=1)
        (disk := sqlite3.connect(":memory:")).execute(table)
    return disk


def _encode(model: Any, things: list[Any]) -> Vectors:
    options = {}
    if not isinstance(things[0], str):
        from PIL import Image

        if "image" not in model.modalities:
            raise InputError("this model embeds no pictures; give one such as siglip or clip")
        things = [Image.fromarray(picture) for picture in things]
    elif model[0].auto_model.config.model_type.startswith("siglip"):
        options["processing_kwargs"] = PADDED
    vectors = model.encode(things, normalize_embeddings=True, show_progress_bar=False, **options)
    return np.asarray(vectors, np.float32)


@cache
def _load(name: str, version: str) -> Any:
    """The model. `version` is only here so that a folder whose files have changed loads anew."""
    folder = model_folder(name)
    import transformers
    from sentence_transformers import SentenceTransformer

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return SentenceTransformer(folder)
    except Exception as error:  # each file format raises its own
        cause = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:120]}"
        raise InputError(f"the model in {folder} is damaged ({cause}); {GET_ONE}") from error
