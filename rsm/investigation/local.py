"""A small chat model in this process, as a DSPy engine that can only write to its JSON schema."""

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import torch
from dspy.lm15 import Message, Request, Response, Usage
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache, logging

from rsm.errors import InputError
from rsm.models import model_folder

PROBABILITIES = [f"{hundredths / 100:g}" for hundredths in range(101)]


class LocalEngine:
    """Greedy decoding under a schema of objects, enums, probabilities and bounded strings.

    The model is consulted only where the schema leaves a choice. For each system prompt it keeps
    the keys and values of the last request, so a history that has grown is not read again.
    """

    def __init__(self, name: str) -> None:
        folder = model_folder(name)
        logging.disable_progress_bar()
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(folder)
            self._model: Any = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
        except (OSError, ValueError) as error:
            raise InputError(f"{name} is not a language model: {error}") from error
        if not self._tokenizer.chat_template:
            raise InputError(f"{name} is not a chat model: it has no chat template")
        self._caches: dict[str, tuple[list[int], DynamicCache]] = {}
        self._system, self._tokens = "", list[int]()
        self._reply = lru_cache(4096)(self._decode)  # an agent in a loop asks the same again

    def complete(self, request: Request) -> Response:
        self._system = str(request.system)
        chat = [{"role": "system", "content": self._system}]
        chat += [{"role": message.role, "content": message.text} for message in request.messages]
        prompt = self._tokenizer.apply_chat_template(
            chat, add_generation_prompt=True, tokenize=False
        )
        self._tokens = self._encode(str(prompt))
        start = len(self._tokens)
        schema = request.config.response_format["schema"]
        reply = self._reply(str(prompt), json.dumps(schema))
        usage = Usage(input_tokens=start, output_tokens=len(self._tokens) - start)
        return Response(None, request.model, Message.assistant(reply), "stop", usage)

    def _decode(self, prompt: str, schema: str) -> str:
        return json.dumps(self._write(json.loads(schema), "", ""))

    def _write(self, schema: dict[str, Any], before: str, after: str) -> Any:
        """One value, with the punctuation round it, since a token may span both."""
        if schema["type"] == "object":
            value = {}
            for index, (name, part) in enumerate(schema["properties"].items(), 1):
                key = json.dumps(name, ensure_ascii=False)
                self._tokens += self._encode(f"{before}{{{key}:" if index == 1 else f" {key}:")
                last = index == len(schema["properties"])
                value[name] = self._write(part, " ", "}" + after if last else ",")
            return value
        if schema["type"] == "number" or "enum" in schema:
            options = [json.dumps(option, ensure_ascii=False) for option in schema.get("enum", ())]
            options = options or PROBABILITIES
            return json.loads(options[self._pick([before + option + after for option in options])])
        self._tokens += self._encode(before + '"')
        start, text = len(self._tokens), ""
        while True:
            token = int(self._logits().argmax())
            longer = str(self._tokenizer.decode([*self._tokens[start:], token]))
            ended = token in self._tokenizer.all_special_ids or '"' in longer or "\n" in longer
            if ended or len(longer) > schema["maxLength"]:
                self._tokens += self._encode('"' + after)
                return text
            self._tokens.append(token)
            text = longer

    def _pick(self, options: Sequence[str]) -> int:
        """Follow the likeliest token among those that still lead to an option."""
        left, depth = dict(enumerate(map(self._encode, options))), 0
        while len(left) > 1:
            tokens = sorted({option[depth] for option in left.values()})
            token = tokens[int(self._logits()[tokens].argmax()) if len(tokens) > 1 else 0]
            self._tokens.append(token)
            left = {index: option for index, option in left.items() if option[depth] == token}
            depth += 1
        index, option = left.popitem()
        self._tokens += option[depth:]
        return index

    @torch.inference_mode()
    def _logits(self) -> torch.Tensor:
        read, cache = self._caches.get(self._system) or ([], DynamicCache())
        shared = 0
        while (
            shared < min(len(read), len(self._tokens) - 1) and read[shared] == self._tokens[shared]
        ):
            shared += 1
        if shared < len(read):
            cache.crop(shared - len(read))
        unread = torch.tensor([self._tokens[shared:]])
        logits = self._model(unread, cache=cache, logits_to_keep=1).logits
        self._caches[self._system] = self._tokens.copy(), cache
        return logits[0, -1]

    def _encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False)
