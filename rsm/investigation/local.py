"""A small chat model in this process, as a DSPy engine that can only write to its JSON schema."""

import json
from functools import lru_cache
from typing import Any

import llguidance.hf
import torch
from dspy.lm15 import Message, Request, Response, Usage
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

from rsm.errors import InputError
from rsm.models import loading

ONE_LINE: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
# Left to itself, a small model may never end a number.
ANY_NUMBER, HUNDREDTHS = '"type": "number"', f'"enum": {[n / 100 for n in range(101)]}'


class LocalEngine:
    """Greedy decoding among the tokens that the schema allows.

    For each system prompt it keeps the keys and values of the last request, so a history that has
    grown is not read again.
    """

    def __init__(self, name: str) -> None:
        with loading(name) as folder:
            tokenizer: Any = AutoTokenizer.from_pretrained(folder)
            self._model: Any = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
            self._vocabulary = llguidance.hf.from_tokenizer(tokenizer)
        if not tokenizer.chat_template:
            raise InputError(f"{name} is not a chat model: it has no chat template")
        self._tokenizer = tokenizer
        self._caches: dict[str, tuple[list[int], DynamicCache]] = {}
        self._reply = lru_cache(4096)(self._write)  # an agent in a loop asks the same again

    def complete(self, request: Request) -> Response:
        system = str(request.system)
        schema = json.dumps(request.config.response_format["schema"])
        chat = [{"role": "system", "content": system}]
        chat += [{"role": message.role, "content": message.text} for message in request.messages]
        prompt = self._tokenizer.apply_chat_template(chat, add_generation_prompt=True).input_ids
        reply = self._reply(system, tuple(prompt), schema.replace(ANY_NUMBER, HUNDREDTHS))
        return Response(None, request.model, Message.assistant(reply), "stop", Usage())

    def _write(self, system: str, prompt: tuple[int, ...], schema: str) -> str:
        grammar = llguidance.LLMatcher.grammar_from_json_schema(schema, overrides=ONE_LINE)
        matcher = llguidance.LLMatcher(self._vocabulary, grammar)
        reply: list[int] = []
        while not matcher.is_stopped():
            if not (tokens := matcher.compute_ff_tokens()):  # the schema leaves a choice
                allowed = torch.tensor(list(matcher.compute_logit_bias())).nonzero()[:, 0]
                logits = self._logits(system, [*prompt, *reply])
                tokens = [int(allowed[logits[allowed].argmax()])]
            matcher.consume_tokens(tokens)
            reply += tokens
        return self._vocabulary.decode_str(reply)

    @torch.inference_mode()
    def _logits(self, system: str, tokens: list[int]) -> torch.Tensor:
        read, cache = self._caches.get(system) or ([], DynamicCache())
        alike = [a == b for a, b in zip(read, tokens[:-1], strict=False)]
        shared = [*alike, False].index(False)
        if shared < len(read):
            cache.crop(shared - len(read))
        unread = torch.tensor([tokens[shared:]])
        self._caches[system] = tokens, cache
        return self._model(unread, cache=cache, logits_to_keep=1).logits[0, -1]
