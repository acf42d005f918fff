"""Models from the Hugging Face hub or a folder, and what they compute, cached on disk."""

import glob
import hashlib
import os
import sqlite3
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property, partial
from pathlib import Path
from posixpath import dirname
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from rsm.errors import InputError, Unavailable

# The commits that made the paper's results. `NAME@REVISION` asks for another, such as `NAME@main`.
REVISIONS = {
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "google/owlvit-base-patch32": "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
    "google/siglip-base-patch16-224": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    "HuggingFaceTB/SmolLM2-360M-Instruct": "a10cc1512eabd3dde888204e902eca88bddb4951",
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": "31b70e2e869a7173562077fd711b654946d38674",
    "HuggingFaceTB/SmolVLM-500M-Instruct": "753c1752602b5e739af7a7fa6947a635051897a3",
    "ibm-granite/granite-3.3-2b-instruct": "707f574c62054322f6b5b04b6d075f0a8f05e0f0",
    "MoritzLaurer/deberta-v3-base-zeroshot-v2.0": "8e7e5af5983a0ddb1a5b45a38b129ab69e2258e8",
    "sentence-transformers/all-mpnet-base-v2": "e8c3b32edf5434bc2275fc9bab85f82640a19130",
}
SIGLIP, CLIP = "google/siglip-base-patch16-224", "sentence-transformers/clip-ViT-B-32"
ALIASES = {"siglip": SIGLIP, "clip": CLIP, "clip vit-b/32": CLIP, "vit-b/32": CLIP}
FILES = ["*.json", "*.txt", "*.jinja", "*.model", "*model*.safetensors"]
OLD_WEIGHTS = "*pytorch_model*.bin"  # fetched only for a folder that has no safetensors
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

    repository, _, revision = name.partition("@")
    revision = revision or REVISIONS.get(name, "main")
    fetch: Any = partial(hub.snapshot_download, repository, revision=revision)
    try:
        with hub.utils.disable_progress_bars():
            try:
                files = _needed(fetch(allow_patterns=[*FILES, OLD_WEIGHTS], dry_run=True))
            except Exception:  # there may be no network
                return fetch(allow_patterns=FILES, local_files_only=True)
            fetch = partial(fetch, allow_patterns=[glob.escape(file.filename) for file in files])
            if not (size := sum(file.file_size or 0 for file in files if file.will_download)):
                return fetch()
        print(f"Downloading {name} ({size / 1e6:,.0f} MB), once.", file=sys.stderr)
        return fetch(tqdm_class=tqdm)  # the hub's own bars would be saved in a notebook as widgets
    except Exception as error:  # the hub's client and its HTTP library share no base class
        raise Unavailable(
            f"the model {name} could not be downloaded ({type(error).__name__}); check its name "
            "and the connection, or give a folder that holds it."
        ) from error


def _needed(files: list[Any]) -> list[Any]:
    """A repository's files, without the `.bin` weights that have safetensors beside them."""
    safe = {dirname(file.filename) for file in files if file.filename.endswith(".safetensors")}
    return [x for x in files if not (x.filename.endswith(".bin") and dirname(x.filename) in safe)]


@contextmanager
def loading(name: str) -> Iterator[str]:
    """A model's folder, to load it from quietly. Whatever goes wrong becomes one line."""
    folder = model_folder(name)
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield folder
    except (ImportError, InputError):  # these already say what to do
        raise
    except Exception as error:  # each file format raises its own
        cause = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:120]}"
        raise InputError(f"the model in {folder} cannot be loaded ({cause}); {GET_ONE}") from error


def version_of(name: str) -> str:
    """What tells a model's weights from any others: a commit, or the state of a folder."""
    if (folder := Path(name).expanduser()).is_dir():
        files = sorted(path for path in folder.rglob("*") if path.is_file())
        return repr([(f.resolve(), f.stat().st_size, f.stat().st_mtime) for f in files])
    return REVISIONS.get(name) or Path(model_folder(name)).name  # a download is named by its commit


def checked_name(model: str | Path) -> str:
    """A model's folder, or else what could be its name on the hub."""
    name, folder = str(model).strip(), Path(model).expanduser()
    if name and folder.is_dir():
        return str(folder)
    if not name or folder.exists() or name[0] in "./~" or name.count("/") > 1:
        raise InputError(f"the model {name!r} is neither a folder nor a name; {GET_ONE}")
    return name


def precision() -> str:
    """bfloat16 if the processor computes in it, which is then about three times as quick."""
    import torch

    # An older torch does not say.
    abilities: dict[str, bool] = getattr(torch.cpu, "get_capabilities", dict)()
    return "bfloat16" if abilities.get("avx512_bf16") else "float32"


def quicken(part: Any) -> None:
    """Let a part of a network compute in `precision()`. It still takes and gives float32."""
    import torch
    from torch.utils._pytree import tree_map_only

    def cast(values: Any, kind: Any) -> Any:
        return tree_map_only(
            torch.Tensor, lambda x: x.to(kind) if x.is_floating_point() else x, values
        )

    part.to(inner := getattr(torch, precision()))
    part.register_forward_pre_hook(lambda _, *given: cast(given, inner), with_kwargs=True)
    part.register_forward_hook(lambda _, __, output: cast(output, torch.float32))


def cached_rows(
    things: Sequence[Any], model: object, compute: Callable[[list[Any]], Iterable[tuple[Any, Any]]]
) -> Vectors:
    """A row of numbers for each text or picture, which is computed once and kept on disk.

    `model` is all else that a row depends on. `compute` yields each new thing with its row.
    """
    disk, keys = _disk(cache_folder() / "embeddings"), [_key(model, thing) for thing in things]
    rows = {key: disk.get(key) for key in keys}
    if new := {key: thing for key, thing in zip(keys, things, strict=True) if rows[key] is None}:
        for thing, row in tqdm(compute([*new.values()]), "reading", len(new), delay=10):
            key = _key(model, thing)
            rows[key] = disk[key] = np.asarray(row, np.float32).tobytes()
    return np.array([np.frombuffer(rows[key], np.float32) for key in keys])


def _key(model: object, thing: Picture | str) -> bytes:
    if isinstance(thing, str):
        return hashlib.sha256(repr((model, thing)).encode()).digest()
    if thing.dtype != np.uint8 or thing.ndim != 3 or thing.shape[2] != 3 or not thing.size:
        raise InputError(f"a picture is H × W × 3 of uint8, not {thing.shape} of {thing.dtype}")
    return hashlib.sha256(repr((model, thing.shape)).encode() + thing.tobytes()).digest()


def cache_folder() -> Path:
    import platformdirs

    return Path(os.environ.get("RSM_CACHE") or platformdirs.user_cache_dir("rsm"))


@cache
def _disk(path: Path) -> Any:
    """The cache in this folder. If that is unusable, a dictionary stands in."""
    import diskcache

    try:
        return diskcache.Cache(path)
    except (OSError, sqlite3.Error) as error:
        warnings.warn(f"embeddings are not cached, as {path} is unusable: {error}", stacklevel=1)
        return {}


class Embedder:
    """A sentence-transformers model that embeds texts, and perhaps RGB pictures, as unit vectors.

    `model` is "siglip", "clip", a name on the Hugging Face hub, or a folder. It is loaded at the
    first embedding that is not cached. A failed download raises `Unavailable`.
    """

    def __init__(self, model: str | Path = SIGLIP) -> None:
        self.name = checked_name(ALIASES.get(str(model).strip().lower(), model))

    @cached_property
    def _version(self) -> str:
        return version_of(self.name)

    def embed(self, things: Sequence[Picture] | Sequence[str]) -> Vectors:
        """A row for each picture, or for each text."""
        return cached_rows(things, self._version, self._compute)

    def similarity(self, pictures: Sequence[Picture], texts: Sequence[str]) -> Vectors:
        """Cosines, with a row for each picture and a column for each text."""
        return self.embed(pictures) @ self.embed(texts).T

    def _compute(self, things: list[Any]) -> Iterator[tuple[Any, Vectors]]:
        model = _load(self.name, self._version)
        for start in range(0, len(things), BATCH):
            batch = things[start : start + BATCH]
            yield from zip(batch, _encode(model, batch), strict=True)


def _encode(model: Any, things: list[Any]) -> Vectors:
    options = {}
    if not isinstance(things[0], str):
        from PIL import Image

        if "image" not in model.modalities:
            raise InputError("this model embeds no pictures; give one such as siglip or clip")
        things = [Image.fromarray(picture) for picture in things]
    elif model[0].auto_model.config.model_type.startswith("siglip"):
        options["processing_kwargs"] = PADDED
    vectors = np.asarray(model.encode(things, show_progress_bar=False, **options), np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)


@cache
def _load(name: str, version: str) -> Any:
    """The model. `version` is only here so that a folder whose files have changed loads anew."""
    with loading(name) as folder:
        from sentence_transformers import SentenceTransformer

        return SentenceTransformer(folder, model_kwargs={"dtype": precision()})
