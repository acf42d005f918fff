"""A question about a picture, put to Gemini's `generateContent`. Run only against a mock so far."""

import base64
import io
import json
import os
import time
import urllib.error
import urllib.parse
import urllib.request
from http.client import HTTPException
from typing import Any

import numpy as np
from PIL import Image

from rsm.errors import InputError, Unavailable

ROBOTICS_ER = "gemini-robotics-er-2-preview"
SERVICE = "https://generativelanguage.googleapis.com"
PASSING, PAUSES = (
    (429, 500, 503, 504),
    (1, 4),
)  # statuses worth another try, and seconds before each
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


def explain(report: dict[str, Any], pixels: np.ndarray, model: str = ROBOTICS_ER) -> str:
    """The model's words on a report that is already decided."""
    return ask(EXPLAIN + json.dumps(report), pixels, model)


def ask(question: str, pixels: np.ndarray, model: str = ROBOTICS_ER) -> str:
    """The reply, verbatim. The picture is encoded anew from its pixels, with no metadata."""
    Image.fromarray(pixels).save(jpeg := io.BytesIO(), "JPEG", quality=90)
    picture = {"mimeType": "image/jpeg", "data": base64.b64encode(jpeg.getvalue()).decode()}
    body = {"contents": [{"parts": [{"inlineData": picture}, {"text": question}]}]}
    service = (os.environ.get("GOOGLE_GEMINI_BASE_URL") or SERVICE).rstrip("/")
    address = f"{service}/v1beta/models/{urllib.parse.quote(model, safe='')}:generateContent"
    request = urllib.request.Request(address, json.dumps(body).encode())
    request.add_header("Content-Type", "application/json")
    request.add_unredirected_header("x-goog-api-key", api_key())
    reply = _send(request)
    try:
        if blocked := reply.get("promptFeedback", {}).get("blockReason"):
            raise Unavailable(f"Gemini blocked the question ({blocked}).")
        first = reply["candidates"][0]
        parts = first.get("content", {}).get("parts", [])
        text = "".join(part.get("text", "") for part in parts if not part.get("thought"))
    except (AttributeError, LookupError, TypeError):
        raise Unavailable("Gemini's reply has no answer in it.") from None
    if not text.strip():
        raise Unavailable(f"Gemini gave no text ({first.get('finishReason')}).")
    return text


def _send(request: urllib.request.Request, pauses: tuple[float, ...] | None = None) -> Any:
    pauses = PAUSES if pauses is None else pauses
    try:
        with urllib.request.urlopen(request, timeout=TIMEOUT) as response:
            return json.load(response)
    except urllib.error.HTTPError as error:
        if error.code in PASSING and pauses:
            time.sleep(pauses[0])
            return _send(request, pauses[1:])
        try:
            cause = " ".join(json.load(error)["error"]["message"].split())[:200]
        except (ValueError, LookupError, TypeError, AttributeError):
            cause = error.reason
        raise Unavailable(f"Gemini answered {error.code}: {cause}") from None
    except (OSError, ValueError, HTTPException) as error:
        raise Unavailable(f"Gemini gave no usable reply ({error}).") from None
