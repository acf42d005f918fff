"""The DSPy agent, against a mock of an OpenAI-compatible server and on a real small model."""

import json
from dataclasses import replace

import pytest
import torch

from rsm.errors import Unavailable
from rsm.experiments import clues as recorded
from rsm.experiments.clues import Game
from rsm.investigation import Observation, Step, read_clues
from rsm.investigation.local import LocalEngine
from rsm.investigation.providers import language_model
from rsm.investigation.published import PublishedAgent
from rsm.investigation.study import SMALL_MODEL

PROFILES = read_clues().profiles
SURE = dict(zip(PROFILES, (0.85, 0.05, 0.05, 0.05), strict=True))


def says(content):
    content = content if isinstance(content, str) else json.dumps({"reasoning": "Hm."} | content)
    choice = {
        "index": 0,
        "finish_reason": "stop",
        "message": {"role": "assistant", "content": content},
    }
    return 200, {
        "id": "1",
        "object": "chat.completion",
        "created": 0,
        "model": "m",
        "choices": [choice],
    }


def sensible(body):
    fields = body["response_format"]["json_schema"]["schema"]["properties"]
    if "probabilities" in fields:
        return says({"probabilities": SURE})
    commands = fields["command"]["enum"]
    return says({"command": commands[0] if "examine" in commands[0] else "go to countertop 1"})


@pytest.fixture
def investigate(rsm_cli, mock_server):
    def run(*replies, options=()):
        mock_server.replies += replies
        model = "--model", "openai/mock", "--api-base", mock_server.address
        return rsm_cli("investigate", *model, "--json", "--max-steps", 3, *options)

    return run


@pytest.mark.parametrize("options", [(), ("--no-reasoning",)])
def test_it_plays_from_start_to_verdict(investigate, mock_server, options):
    result = json.loads(investigate(sensible, options=options).out)
    assert (result["verdict"], result["steps"], result["retries"]) == ("Assassin", 2, 0)
    assert ("reasoning" in json.dumps(mock_server.requests[0][2])) == (not options)


def test_a_short_history_hides_earlier_steps(investigate, mock_server):
    walk = [says({"command": f"go to cabinet {n}"}) for n in (1, 2, 1)]
    investigate(*walk, options=("--history", 1))
    prompt = mock_server.requests[-1][2]["messages"][-1]["content"]
    assert "> go to cabinet 2" in prompt and "> go to cabinet 1" not in prompt


@pytest.mark.parametrize("bad", [says("Sure! Here you go"), says({"command": "eat the mug"})])
def test_a_bad_command_gets_one_retry_and_then_a_fallback(investigate, mock_server, bad):
    result = json.loads(investigate(bad).out)
    assert (result["steps"], result["retries"], result["fallbacks"]) == (3, 3, 3)
    assert len(mock_server.requests) == 6


@pytest.mark.parametrize(
    ("stated", "belief"), [((2, 1, 1, 0), 0.5), ((0, 0, 0, 0), 0.25), ((2, -1, 0, 0), 0.25)]
)
def test_bad_probabilities_are_rescaled_or_ignored(mock_server, stated, belief):
    mock_server.replies.append(says({"probabilities": dict(zip(PROFILES, stated, strict=True))}))
    agent = PublishedAgent(language_model("openai/mock", mock_server.address), PROFILES, None, 0)
    agent.update(step := Step("examine mug 1"), Observation("It is red.", (), "It is red."))
    assert agent.belief["Assassin"] == belief
    assert [fault.partition(":")[0] for fault in step.faults] == ["retry", "fallback"]


def test_a_prompt_begins_as_the_last_one_did(investigate, mock_server):
    investigate(*[says({"command": f"go to cabinet {n}"}) for n in (1, 2, 1)])
    second, third = (body["messages"][-1]["content"] for *_, body in mock_server.requests[1:])
    kept = second.partition("\nBelief:")[0]
    assert "shelf 1" in kept and "> go to cabinet 1" in kept and third.startswith(kept)


def test_recorded_replies_play_the_same_episodes_with_no_server(mock_server, monkeypatch, tmp_path):
    served = replace(recorded.SERVED, api_base=mock_server.address)
    monkeypatch.setattr(recorded, "SERVED", served)
    mock_server.replies += [says("Sure!"), sensible]
    games = [Game(0), Game(0, history=1, reasoning=0)]
    tables = recorded.record(games, tmp_path / "replies.jsonl")
    asked = len(mock_server.requests)
    scores = [episode.score() for episode in recorded.replay(games, tables)]
    assert [score["verdict"] for score in scores] == ["Assassin"] * 2
    assert sum(score["retries"] for score in scores) == 1
    with pytest.raises(Unavailable, match="no reply was recorded"):
        recorded.replay([Game(1)], tables)
    assert len(mock_server.requests) == asked == len(tables["replies"])


def refuses(status, message="no"):
    return status, {"error": {"message": message, "type": "error"}}


def withheld():
    status, body = says("")
    body["choices"][0] |= {"finish_reason": "content_filter", "message": {"role": "assistant"}}
    return status, body


@pytest.fixture
def no_waiting(monkeypatch):
    monkeypatch.setattr("time.sleep", (waits := []).append)
    return waits


@pytest.mark.parametrize(
    ("model", "reply", "advice"),
    [
        ("openai/mock", refuses(401), "--api-key-env"),
        ("openai/mock", refuses(404), "--api-base"),
        ("ollama_chat/mock", refuses(404), "ollama pull mock"),
        ("openai/mock", refuses(429), "rate limit or quota"),
        ("openai/mock", refuses(400, "Invalid schema for response_format"), "rejected"),
        ("openai/mock", refuses(500), "failed on its server"),
        ("openai/mock", withheld(), "safety filter"),
        ("gemini/mock", (200, {"promptFeedback": {"blockReason": "SAFETY"}}), "safety filter"),
        ("gemini/mock", (200, {"candidates": [{"finishReason": "SAFETY"}]}), "safety filter"),
    ],
)
def test_a_refusal_is_named(investigate, no_waiting, model, reply, advice):
    done = investigate(reply, options=("--model", model))
    assert done.status == 2 and advice in done.err.splitlines()[-1]
    assert "did not answer" not in done.err


KEYS = {x: f"{x.upper()}_API_KEY" for x in ("openai", "anthropic", "gemini", "groq", "xai")}
KEYS["together_ai"] = "TOGETHER_API_KEY"


@pytest.mark.parametrize("provider", KEYS)
def test_a_server_is_sent_only_the_key_named_for_it(
    investigate, mock_server, monkeypatch, provider
):
    def sent(*options):
        mock_server.requests.clear()
        investigate(refuses(401), options=("--model", f"{provider}/mock", *options))
        assert mock_server.requests
        return str([(path, headers.items(), body) for path, headers, body in mock_server.requests])

    monkeypatch.setenv(KEYS[provider], "for-the-provider")
    monkeypatch.setenv("MY_KEY", "for-this-server")
    assert "for-th" not in sent()
    named = sent("--api-key-env", "MY_KEY")
    assert "for-this-server" in named and "for-the-provider" not in named


@pytest.mark.parametrize(
    "options",
    [("--model", "mistral/mock"), ("--model", "claude-code:mock"), ("--api-key-env", "?")],
)
def test_nothing_is_sent_if_the_key_is_in_doubt(investigate, mock_server, options):
    done = investigate(sensible, options=options)
    assert done.status == 2 and "--api-" in done.err and not mock_server.requests


def test_a_quota_by_the_minute_is_waited_out(investigate, no_waiting):
    assert investigate(*[refuses(429)] * 3, sensible).status == 0 and max(no_waiting) == 60


@pytest.mark.parametrize("path", ["", "/", "/v1"])
def test_ollamas_address_may_lack_its_path(investigate, mock_server, path):
    options = "--model", "ollama_chat/mock", "--api-base", mock_server.address + path
    assert investigate(sensible, options=options).status == 0
    assert mock_server.requests[0][0] == "/v1/chat/completions"


def test_gemini_is_sent_no_keyword_that_its_schemas_lack(investigate, mock_server, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", "mock")
    investigate(refuses(400), options=("--model", "gemini/mock"))
    sent = json.dumps(mock_server.requests[0][2]["generationConfig"])
    assert "reasoning" in sent and "maxLength" not in sent


def test_a_provider_that_needs_litellm_says_so(rsm_cli, monkeypatch):
    monkeypatch.setattr("rsm.investigation.providers.find_spec", lambda name: None)
    done = rsm_cli("investigate", "--model", "mistral/mock")
    assert (done.status, done.err.count("\n")) == (2, 1) and "dspy[litellm]" in done.err


@pytest.fixture(scope="module")
def local():
    try:
        return LocalEngine(SMALL_MODEL.removeprefix("local/"))
    except Unavailable as error:
        pytest.skip(str(error))


def test_a_real_local_model_keeps_to_both_schemas(local, monkeypatch):
    monkeypatch.setattr("rsm.investigation.local.LocalEngine", lambda name: local)
    monkeypatch.setattr("rsm.investigation.published.EXAMPLES", [])
    monkeypatch.setattr("rsm.investigation.published.AFTER_A_FAULT", ["fallback"])
    agent = PublishedAgent(language_model(SMALL_MODEL), PROFILES[:2], None, 12)
    step = agent.choose(Observation("You see a mug 1.", ("examine mug 1", "go to shelf 1")))
    assert step.reasoning and not step.faults
    agent.update(step, Observation("It is red.", (), "It is red."))
    assert not [fault for fault in step.faults if "JSON" in fault]


def test_the_local_model_reads_its_whole_prompt_from_the_cache(local):
    for text in ("The capital of Spain is", "The capital of France", "The capital of France is"):
        cached = local._logits("", tokens := local._tokenizer.encode(text))
    whole = local._model(torch.tensor([tokens])).logits[0, -1]
    assert torch.allclose(cached, whole, atol=1e-2)
