"""The model on which the paper runs the published agent, and llama.cpp's server for it."""

import os
import shutil
from pathlib import Path

import platformdirs

from rsm.errors import InputError, Unavailable
from rsm.investigation.clues import digest
from rsm.models import model_folder, version_of

GRANITE = "ibm-granite/granite-3.3-2b-instruct"
HOST, PORT = "127.0.0.1", 8080
SLOTS, CONTEXT = 8, 16384  # requests answered at a time, and the tokens that they share


def find_server() -> str:
    if not (program := shutil.which("llama-server")):
        raise Unavailable(
            "llama-server is not on the PATH. Install it with `conda install -c conda-forge "
            "llama.cpp`, or from github.com/ggml-org/llama.cpp."
        )
    return program


def quantised(model: str) -> Path:
    """The GGUF file of a model: the file itself, or a Granite name or folder, converted once."""
    if (path := Path(model).expanduser()).suffix == ".gguf" or path.is_file():
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise InputError(f"{path} is not a GGUF file")
        return path
    cache = Path(os.environ.get("RSM_CACHE") or platformdirs.user_cache_dir("rsm"))
    target = cache / "gguf" / f"{digest(version_of(model))[:16]}-Q4_0.gguf"
    if not target.exists():
        from rsm.investigation.weights import write_gguf

        write_gguf(Path(model_folder(model)), target)
    return target


def server_options(weights: Path, port: int = PORT, threads: int | None = None) -> list[str]:
    """Options for `llama-server`: this machine only, greedy decoding, and prompts kept."""
    return [
        *("--model", str(weights), "--host", HOST, "--port", str(port), "--offline", "--no-webui"),
        *("--temp", "0", "--ctx-size", str(CONTEXT), "--parallel", str(SLOTS), "--kv-unified"),
        # Prompts that begin alike would take each other's slots, so each is fetched from a cache.
        *("--slot-prompt-similarity", "0", "--cache-ram", "2048", "--log-verbosity", "1"),
        *(("--threads", str(threads)) if threads else ()),
    ]
