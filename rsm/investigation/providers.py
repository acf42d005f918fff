"""Reach a language model through DSPy, and say what to do when it does not answer."""

import os
import sys
import time
from importlib.util import find_spec
from itertools import cycle
from typing import Any

os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "true")  # or its first use goes online

import dspy
from dspy._vendor.lm15.registry import lookup
from dspy.clients.backend_selection import resolve
from dspy.clients.call_result import response_text
from dspy.lm15 import UnknownModelError, request_from_openai_chat
from dspy.utils import exceptions

from rsm.errors import InputError, Unavailable

IN_PROCESS = "local/"
TIMEOUT = 300  # seconds; a laptop's server may have to load its model first
QUOTA_WAIT = 60  # seconds after a 429, since hosted quotas are by the minute
# Why a provider withholds a reply: OpenAI's word, then Gemini's.
BLOCKED = ("content_filter", "promptFeedback", "SAFETY", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII")
# How providers sign in, where a key that is given replaces every credential of the user's own.
BY_KEY = ("key", "oauth-unless-explicit", "azure-chain")


def language_model(
    name: str, api_base: str | None = None, api_key_env: str | None = None
) -> dspy.LM:
    """Any DSPy model name, or `local/` and a Hugging Face name or folder to run in process.

    The server at `api_base` is sent no key but the one in the variable that `api_key_env` names.
    """
    if name.startswith(IN_PROCESS):
        from rsm.investigation.local import LocalEngine

        return dspy.LM(name, engine=LocalEngine(name.removeprefix(IN_PROCESS)), cache=False)
    options: dict[str, Any] = {"cache": False, "num_retries": 2, "timeout": TIMEOUT}
    if api_base:
        if name.startswith("ollama"):  # its documentation gives the address without the path
            api_base = api_base.rstrip("/").removesuffix("/v1") + "/v1"
        # Given no key, the client would send the one that is meant for the provider itself.
        options |= {"api_base": api_base, "model_type": "chat", "api_key": "none"}
    if api_key_env:
        options["api_key"] = os.environ.get(api_key_env, "").strip()
        if not options["api_key"]:  # not quoted, since it may be the key itself
            raise InputError("--api-key-env must name an environment variable that holds a key")
    try:
        model = dspy.LM(name, **options)
    except ValueError as error:
        raise InputError(str(error)) from error
    route = _route(model)
    if api_base and not (route and lookup(route.provider).access.credential_policy in BY_KEY):
        raise InputError(f"{name} might send your own login to --api-base; use openai/MODEL")
    if route is None and not find_spec("litellm"):
        raise Unavailable(
            f"DSPy alone does not know the provider of {name}. Check the name (PROVIDER/MODEL), "
            "run `pip install 'dspy[litellm]'`, or give openai/MODEL with --api-base."
        )
    return model


def complete(model: dspy.LM, system: str, turns: list[str], response_format: object) -> str:
    """The reply to a chat that the user begins. It waits out a rate limit once."""
    said = [("system", system), *zip(cycle(["user", "assistant"]), turns)]
    messages = [{"role": role, "content": text} for role, text in said]
    body = {"model": model.model, "messages": messages, "response_format": response_format}
    try:
        try:
            response = model(request_from_openai_chat(body))
        except exceptions.LMRateLimitError:
            print(f"Over the rate limit; waiting {QUOTA_WAIT} s.", file=sys.stderr)
            time.sleep(QUOTA_WAIT)
            response = model(request_from_openai_chat(body))
        if (reason := response.finish_reason) in BLOCKED:
            raise exceptions.LMProviderError(reason, provider_code=reason)
    except exceptions.LMError as error:
        cause = " ".join(str(error).split())[:200]
        raise Unavailable(f"model {model.model} {_advice(model, error)} ({cause})") from error
    return response_text(response) or ""


def _route(model: dspy.LM) -> Any:
    """The provider and key that DSPy takes for a model; `None` if it leaves that to LiteLLM."""
    try:
        return resolve(model)
    except UnknownModelError:
        return None


def _advice(model: dspy.LM, error: exceptions.LMError) -> str:
    """What went wrong, and what to start or set."""
    provider, _, name = model.model.partition("/")
    ollama, address = provider.startswith("ollama"), model.kwargs.get("api_base")
    if error.provider_code in BLOCKED:
        return "was blocked by its provider's safety filter: use another model, or milder clues"
    if isinstance(error, exceptions.LMAuthError | exceptions.LMNotConfiguredError):
        key = getattr(_route(model), "env_key", None) or f"{provider.upper()}_API_KEY"
        remedy = "name the variable that holds it with --api-key-env" if address else f"set {key}"
        return f"needs a valid key: {remedy}"
    if isinstance(error, exceptions.LMRateLimitError | exceptions.LMBillingError):
        return "is over its rate limit or quota: try later; with --traces a batch resumes"
    if isinstance(error, exceptions.ContextWindowExceededError):
        return "has too short a context: lower --history"
    if error.status == 404 or isinstance(error, exceptions.LMUnsupportedModelError):
        check = "check its name" + f" and --api-base {address}" * bool(address)
        return f"was not found: run `ollama pull {name}`" if ollama else f"was not found: {check}"
    if isinstance(error, exceptions.LMInvalidRequestError | exceptions.LMUnsupportedFeatureError):
        return "rejected the request: it must be a chat model that can follow a JSON schema"
    if isinstance(error, exceptions.LMServerError):
        return "failed on its server: try later; with --traces a batch resumes"
    if ollama:
        return f"did not answer: start `ollama serve` and run `ollama pull {name}`"
    if address:
        return f"did not answer: start the server at {address}, or correct --api-base"
    return "did not answer: check its name (provider/model) and the connection"
