"""llama.cpp's server for the paper's model, and that model as a 4-bit GGUF file.

conda-forge's llama.cpp comes without its converter. The names and keys are those of the `gguf`
package, and the format is described at github.com/ggml-org/ggml/blob/master/docs/gguf.md.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from safetensors import safe_open
from tqdm import tqdm

from rsm.errors import InputError
from rsm.investigation.clues import digest
from rsm.models import cache_folder, loading, version_of

GRANITE = "ibm-granite/granite-3.3-2b-instruct"
HOST, PORT = "127.0.0.1", 8080
SLOTS, CONTEXT = 8, 16384  # requests answered at a time, and the tokens that they share
# This machine only, greedy decoding, and prompts kept.
OPTIONS = [
    *("--host", HOST, "--offline", "--no-webui", "--temp", "0", "--log-verbosity", "1"),
    *("--ctx-size", str(CONTEXT), "--parallel", str(SLOTS), "--kv-unified"),
    # Prompts that begin alike would take each other's slots, so each is fetched from a cache.
    *("--slot-prompt-similarity", "0", "--cache-ram", "2048"),
]
ROWS = 64  # quantised at a time, so that the work stays in the processor's cache
Kind = gguf.GGMLQuantizationType


def quantised(model: str) -> Path:
    """The GGUF file of a model: the file itself, or a Granite name or folder, converted once."""
    if (path := Path(model).expanduser()).suffix == ".gguf" or path.is_file():
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise InputError(f"{path} is not a GGUF file")
        return path
    target = cache_folder() / "gguf" / f"{digest(version_of(model))[:16]}-Q4_0.gguf"
    if target.exists():
        return target
    partial = target.with_suffix(".partial")  # so that an interruption leaves no `target` behind
    writer = gguf.GGUFWriter(partial, "granite")
    with loading(model) as folder:
        config = json.loads(Path(folder, "config.json").read_bytes())
        if config.get("model_type") != "granite":
            raise InputError(f"{folder} is not a Granite model; for any other, give its .gguf file")
        _describe_network(writer, config)
        _describe_tokenizer(writer, Path(folder), config)
        _add_weights(writer, Path(folder), config)
    target.parent.mkdir(parents=True, exist_ok=True)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return partial.replace(target)


def _add_weights(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GRANITE, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for source, weights in tqdm(_tensors(folder), "quantising", unit="tensor", delay=2):
        if count := heads.get(source.split(".")[-2]):
            weights = interleaved(weights, count)
        if not (name := names.get_name(source, try_suffixes=[".weight"])):
            raise InputError(f"the model in {folder} has a tensor that Granite lacks: {source}")
        if weights.ndim == 1:
            writer.add_tensor(name, weights)
            continue
        # The embedding also scores every next token, so it keeps 8 bits.
        kind = Kind.Q4_0 if name.startswith("blk.") else Kind.Q8_0
        blocks = np.split(weights, range(ROWS, len(weights), ROWS))
        parts = [gguf.quantize(block, kind) for block in blocks]
        writer.add_tensor(name, np.concatenate(parts), raw_dtype=kind)


def interleaved(weights: np.ndarray, heads: int) -> np.ndarray:
    """Each head's rows, in the order in which llama.cpp pairs them for the rotary embedding.

    Transformers rotates row `i` with row `i + half`, and llama.cpp row `2i` with row `2i + 1`.
    """
    halves = weights.reshape(heads, 2, -1, weights.shape[1])
    return halves.swapaxes(1, 2).reshape(weights.shape)


def _tensors(folder: Path) -> Iterator[tuple[str, np.ndarray]]:
    if not (paths := sorted(folder.glob("*.safetensors"))):
        raise InputError(f"{folder} has no .safetensors weights")
    for path in paths:
        with safe_open(path, "pt") as file:  # NumPy has no bfloat16
            for name in file.offset_keys():
                yield name, file.get_tensor(name).float().numpy()


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config.get("rope_parameters", config)["rope_theta"])
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])


def _describe_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    added = {token["id"]: token["content"] for token in tokenizer["added_tokens"]}
    texts = {number: text for text, number in tokenizer["model"]["vocab"].items()} | added
    numbers = range(config["vocab_size"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("refact")  # llama.cpp's name for the way that Granite splits words
    writer.add_token_list([texts.get(number, f"[PAD{number}]") for number in numbers])
    types = [gguf.TokenType.CONTROL if n in added else gguf.TokenType.NORMAL for n in numbers]
    writer.add_token_types(types)
    merges = tokenizer["model"]["merges"]
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_chat_template(folder))


def _chat_template(folder: Path) -> Any:
    """Transformers saves it in a file of its own, and used to keep it among the settings."""
    if (own := folder / "chat_template.jinja").exists():
        return own.read_text("utf-8")
    settings = json.loads((folder / "tokenizer_config.json").read_bytes())
    if not settings.get("chat_template"):
        raise InputError(f"{folder} is not a chat model: it has no chat template")
    return settings["chat_template"]
