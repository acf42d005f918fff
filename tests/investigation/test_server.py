"""`rsm serve`, on a tiny random Granite. The server itself is not started."""

import json

import gguf
import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from rsm.investigation.server import interleaved, quantised

WIDTH, HEADS, WORDS = 64, 2, 100
CONFIG = {
    "model_type": "granite",
    "num_hidden_layers": 1,
    "max_position_embeddings": 128,
    "hidden_size": WIDTH,
    "intermediate_size": WIDTH,
    "num_attention_heads": HEADS,
    "num_key_value_heads": HEADS,
    "vocab_size": WORDS,
    "rms_norm_eps": 1e-5,
    "rope_theta": 1e4,
    "attention_multiplier": 0.5,
    "embedding_multiplier": 12.0,
    "residual_multiplier": 0.25,
    "logits_scaling": 8.0,
    "bos_token_id": 0,
    "eos_token_id": 0,
}
TOKENIZER = {
    "added_tokens": [{"id": 0, "content": "<end>"}],
    "model": {"vocab": {"a": 1, "b": 2, "ab": 3}, "merges": [["a", "b"]]},
}
RANDOM = torch.Generator().manual_seed(0)
TENSORS = {
    name: torch.randn(shape, generator=RANDOM).bfloat16()
    for name, shape in {
        "model.embed_tokens.weight": (WORDS, WIDTH),
        "model.layers.0.self_attn.q_proj.weight": (WIDTH, WIDTH),
        "model.norm.weight": (WIDTH,),
    }.items()
}


@pytest.fixture
def granite(tmp_path, monkeypatch):
    monkeypatch.setenv("RSM_CACHE", str(tmp_path / "cache"))
    (folder := tmp_path / "granite").mkdir()
    texts = {"config": CONFIG, "tokenizer": TOKENIZER, "tokenizer_config": {"chat_template": "hi"}}
    for name, content in texts.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    save_file(TENSORS, folder / "model.safetensors")
    return folder


@pytest.fixture
def started(monkeypatch):
    """The command lines that would have replaced this process."""
    lines = []
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr("os.execv", lambda _, line: lines.append(line))
    return lines


def test_the_weights_survive_to_within_their_bits(granite):
    file = gguf.GGUFReader(quantised(str(granite)))
    found = {t.name: gguf.dequantize(t.data, t.tensor_type) for t in file.tensors}
    embedding, query, norm = (tensor.float().numpy() for tensor in TENSORS.values())
    assert np.array_equal(found["output_norm.weight"], norm)
    assert np.std(found["token_embd.weight"] - embedding) < 0.01
    assert np.std(found["blk.0.attn_q.weight"] - interleaved(query, HEADS)) < 0.1
    assert file.fields["tokenizer.ggml.tokens"].contents()[:4] == ["<end>", "a", "b", "ab"]
    assert file.fields["granite.logit_scale"].contents() == 8


@pytest.mark.parametrize("settings", ["{}", '{"chat_template": "older"}'])
def test_a_chat_template_in_its_own_file_is_kept(granite, settings):
    (granite / "tokenizer_config.json").write_text(settings)
    (granite / "chat_template.jinja").write_text("{{ messages }} é", "utf-8")
    file = gguf.GGUFReader(quantised(str(granite)))
    assert file.fields["tokenizer.chat_template"].contents() == "{{ messages }} é"


def test_rows_that_rotate_together_become_neighbours():
    rows = np.arange(8, dtype=np.float32)[:, None]
    assert interleaved(rows, heads=2).ravel().tolist() == [0, 2, 1, 3, 4, 6, 5, 7]


def test_it_converts_once_and_serves_this_machine_only(rsm_cli, granite, started):
    done = rsm_cli("serve", "--model", granite, "--port", 8123)
    written = (weights := quantised(str(granite))).stat().st_mtime_ns
    assert "--api-base http://127.0.0.1:8123/v1" in done.err
    for model in (granite, weights):
        assert rsm_cli("serve", "--model", model, "--port", 8123).status == 0
    assert started == [started[0]] * 3 and weights.stat().st_mtime_ns == written
    assert f"--model {weights} --port 8123 --host 127.0.0.1" in " ".join(started[0])


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("config.json", '{"model_type": "llama"}', "give its .gguf file"),
        ("config.json", '{"model_type": "granite"}', "num_hidden_layers"),
        ("tokenizer.json", "[1", "cannot be loaded"),
        ("tokenizer_config.json", "{}", "no chat template"),
        ("model.safetensors", "cut short", "cannot be loaded"),
    ],
)
def test_a_bad_model_gets_one_line(rsm_cli, granite, started, name, content, advice):
    (granite / name).write_text(content)
    done = rsm_cli("serve", "--model", granite)
    assert (done.status, done.err.count("\n"), started) == (2, 1, []) and advice in done.err
    assert not list(granite.parent.rglob("*.gguf"))


def test_a_file_must_be_gguf(rsm_cli, granite, started):
    assert "not a GGUF file" in rsm_cli("serve", "--model", granite / "config.json").err


def test_a_missing_server_is_named_before_any_download(rsm_cli, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name: None)
    done = rsm_cli("serve")
    assert done.status == 2 and "conda-forge" in done.err
