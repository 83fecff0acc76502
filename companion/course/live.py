"""The one switch that gives the course a real model. Off unless COMPANION_MODEL is set."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from companion.render.errors import CompanionError
from companion.running import shell

if TYPE_CHECKING:
    import httpx2
    from agents import Model
    from openai import AsyncOpenAI

MODEL, BASE_URL, API_KEY = "COMPANION_MODEL", "COMPANION_BASE_URL", "COMPANION_API_KEY"
OFF = f"Skipped: no real model is on. To turn one on, set {MODEL} as chapter 15 describes."
_NO_KEY = "unused"


def is_on() -> bool:
    return bool(os.environ.get(MODEL, "").strip())


def fault(environ: Mapping[str, str]) -> str | None:
    """What is wrong with a half-made configuration. The message never repeats a value."""
    model, base_url = (environ.get(name, "").strip() for name in (MODEL, BASE_URL))
    if not model and (base_url or environ.get(API_KEY)):
        return f"{BASE_URL} or {API_KEY} is set, but {MODEL} is not. Set it to the model's name."
    if base_url and not base_url.startswith(("http://", "https://")):
        return f"{BASE_URL} must start with http:// or https://."
    if model and not (base_url or environ.get(API_KEY) or environ.get("OPENAI_API_KEY")):
        return (
            f"{MODEL} is set. Set {API_KEY} as well for OpenAI, or {BASE_URL} for another server."
        )
    return None


@shell.restored()
def real_model() -> "Model | None":
    """The model that the environment names or, after saying how to turn one on, None."""
    if not is_on():
        print(OFF)
        return None
    if problem := fault(os.environ):
        raise CompanionError(problem)

    from agents import OpenAIChatCompletionsModel, OpenAIResponsesModel

    name, key = os.environ[MODEL].strip(), os.environ.get(API_KEY, "").strip()
    if base_url := os.environ.get(BASE_URL, "").strip():
        # Never OPENAI_API_KEY here: that key is not this server's to see.
        return OpenAIChatCompletionsModel(name, _client(key or _NO_KEY, base_url))
    return OpenAIResponsesModel(name, _client(key or os.environ.get("OPENAI_API_KEY", "").strip()))


def _client(key: str, base_url: str | None = None) -> "AsyncOpenAI":
    """A client whose errors never quote its key, since a notebook saves its tracebacks."""
    import openai

    # The HTTP library's own complaint about a bad header would repeat it.
    if not (key and key.isascii() and key.isprintable()):
        raise CompanionError(
            "The API key is blank, or has a character that no key has. Set it again."
        )

    async def hide_key(response: "httpx2.Response") -> None:
        if response.is_error and key != _NO_KEY and key.encode() in await response.aread():
            message = f"Error code: {response.status_code} - {response.text.replace(key, '[key]')}"
            raise openai.APIStatusError(message, response=response, body=None)

    http = openai.DefaultAsyncHttpxClient(event_hooks={"response": [hide_key]})
    return openai.AsyncOpenAI(base_url=base_url, api_key=key, timeout=120, http_client=http)
