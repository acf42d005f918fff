"""A question about a picture, put to Gemini's `generateContent`. Run only against a mock so far."""

import base64
import io
import json
import math
import os
import sys
import time
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

import numpy as np
from PIL import Image

from rsm.errors import InputError, Unavailable

ROBOTICS_ER = "gemini-robotics-er-2-preview"
SERVICE = "https://generativelanguage.googleapis.com"
PASSING = (408, 429, 500, 502, 503, 504)  # statuses that are worth another try
PAUSES = (1, 4, 16, 45)  # seconds before each; together they outlast a quota per minute
LONGEST_WAIT = 90  # seconds; a service that asks for more is not waited for
PATIENCE = 2  # seconds; a longer pause is announced
TIMEOUT = 60  # seconds

EXPLAIN = (
    "A geometric check of a robot's task has given the final report below. In at most four "
    "sentences, explain it to the operator and say what to do next. Do not judge the task again.\n"
)


def api_key() -> str:
    key = os.environ.get("GEMINI_API_KEY", "").strip()
    if not (key and key.isascii() and key.isprintable()):
        raise InputError("set GEMINI_API_KEY to a Gemini key; nothing was sent")
    return key


def ask(question: str, pixels: np.ndarray, model: str | None = None) -> str:
    """The reply, verbatim, with a note if it was cut short. No metadata goes with the picture."""
    Image.fromarray(pixels).save(jpeg := io.BytesIO(), "JPEG", quality=90)
    picture = {"mimeType": "image/jpeg", "data": base64.b64encode(jpeg.getvalue()).decode()}
    body = {"contents": [{"parts": [{"inlineData": picture}, {"text": question}]}]}
    service = (os.environ.get("GOOGLE_GEMINI_BASE_URL") or SERVICE).rstrip("/")
    name = quote((model or ROBOTICS_ER).strip().removeprefix("models/"), safe="")
    address = f"{service}/v1beta/models/{name}:generateContent"
    request = Request(address, json.dumps(body).encode(), {"Content-Type": "application/json"})
    request.add_unredirected_header("x-goog-api-key", api_key())
    reply = _send(request, PAUSES)
    try:
        if blocked := reply.get("promptFeedback", {}).get("blockReason"):
            raise Unavailable(f"Gemini blocked the question ({blocked}).")
        first = reply["candidates"][0]
        parts = first.get("content", {}).get("parts", [])
        text = "".join(part.get("text", "") for part in parts if not part.get("thought"))
    except (AttributeError, LookupError, TypeError):
        raise Unavailable("Gemini's reply has no answer in it.") from None
    ending = first.get("finishReason", "STOP")
    if not text.strip():
        raise Unavailable(f"Gemini gave no text ({ending}).")
    return text if ending == "STOP" else f"{text} [Gemini cut this reply short: {ending}]"


def _send(request: Request, pauses: tuple[float, ...]) -> Any:
    try:
        with urlopen(request, timeout=TIMEOUT) as response:
            return json.load(response)
    except HTTPError as error:
        status, (cause, asked) = error.code, _refusal(error)
    except (OSError, ValueError, HTTPException) as error:
        raise Unavailable(f"Gemini gave no usable reply ({error}).") from None
    if status not in PASSING or not pauses or asked > LONGEST_WAIT:
        raise Unavailable(f"Gemini answered {status}: {cause}")
    if (pause := max(pauses[0], asked)) > PATIENCE:
        print(f"Gemini answered {status}; trying again in {pause:.0f} s.", file=sys.stderr)
    time.sleep(pause)
    return _send(request, pauses[1:])


def _refusal(error: HTTPError) -> tuple[str, float]:
    """The service's reason, and the seconds to wait. A daily quota is never waited for."""
    try:
        fault = json.load(error)["error"]
        cause, details = " ".join(fault["message"].split())[:200], fault.get("details", [])
        if any("PerDay" in v.get("quotaId", "") for d in details for v in d.get("violations", [])):
            return cause, math.inf
        delays = [float(d["retryDelay"].removesuffix("s")) for d in details if "retryDelay" in d]
    except (OSError, HTTPException, ValueError, LookupError, TypeError, AttributeError):
        return str(error.reason), 0.0
    return cause, max(delays, default=0.0)
