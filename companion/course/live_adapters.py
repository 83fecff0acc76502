"""The SDK's two adapters, made to fail soon, in plain words and without quoting the key.

An error keeps the class that the `openai` client gave it, so it is caught as in any other project.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from typing import Any

import httpx2
import openai
from agents import Model, OpenAIChatCompletionsModel, OpenAIResponsesModel

from companion.render.messages import tr

_LONGEST_QUOTE = 300


def adapter(name: str, base_url: str, key: str, seconds: float) -> Model:
    """Chat Completions for a base URL, and otherwise OpenAI's Responses."""
    client = openai.AsyncOpenAI(
        base_url=base_url or None, api_key=key or "unused", http_client=_Http(key)
    )
    model = (_ChatCompletions if base_url else _Responses)(name, client)
    model.seconds, model.address = seconds, client.base_url
    return model


class _Http(openai.DefaultAsyncHttpxClient):
    """Sees each reply before the client does, and so before any log or trace."""

    def __init__(self, key: str) -> None:
        super().__init__()
        self._key = key.encode()

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        response = await super().send(request, **options)
        if response.is_success and "event-stream" in response.headers.get("content-type", ""):
            return response
        body = await response.aread()
        if response.is_success and not _is_a_models_reply(response):
            raise openai.APIResponseValidationError(response, body=None)
        if response.is_success or not self._key:
            return response
        headers = response.headers.copy()
        headers.pop("content-encoding", None)
        hidden = body.replace(self._key, b"[key]")
        return httpx2.Response(
            response.status_code, headers=headers, content=hidden, request=request
        )


def _is_a_models_reply(response: httpx2.Response) -> bool:
    with suppress(ValueError):
        body = response.json()
        return isinstance(body, dict) and bool(body.get("choices") or "output" in body)
    return False


class _Explained:
    """Goes in front of an adapter."""

    seconds: float
    address: httpx2.URL

    async def get_response(self, *args: Any, **kwargs: Any) -> Any:
        async with self._waiting():
            return await super().get_response(*args, **kwargs)  # type: ignore[misc]

    async def stream_response(self, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        stream = super().stream_response(*args, **kwargs)  # type: ignore[misc]
        async with aclosing(stream):
            while True:
                async with self._waiting():
                    event = await anext(stream, None)
                if event is None:
                    return
                yield event

    @asynccontextmanager
    async def _waiting(self) -> AsyncIterator[None]:
        # The client's own time-out starts again with each retry, and with each byte that arrives.
        try:
            try:
                async with asyncio.timeout(self.seconds):
                    yield
            except TimeoutError:
                raise openai.APITimeoutError(httpx2.Request("POST", self.address)) from None
        except openai.APIError as error:
            message = _in_plain_words(error, self.seconds)
            error.message, error.args = message, (message,)
            # IPython shows these lines in place of a traceback.
            lines = f"{type(error).__name__}: {message}".splitlines()
            vars(error)["_render_traceback_"] = lines.copy
            raise


class _ChatCompletions(_Explained, OpenAIChatCompletionsModel): ...


class _Responses(_Explained, OpenAIResponsesModel): ...


def _in_plain_words(error: openai.APIError, seconds: float) -> str:
    if isinstance(error, openai.APITimeoutError):
        return tr(
            "The model's server gave no reply in time. The limit is {seconds:g} seconds. "
            "For a slow model, set COMPANION_TIMEOUT to a larger number.",
            seconds=seconds,
        )
    if isinstance(error, openai.APIConnectionError):
        return tr(
            "The connection to the model's server failed. "
            "Check that the server is running, then COMPANION_BASE_URL and your proxy settings."
        )
    if isinstance(error, openai.APIResponseValidationError):
        return tr(
            "The server sent something that is not a model's reply, such as a web page. "
            "Check COMPANION_BASE_URL, which often ends in /v1, and whether your network "
            "wants you to log in."
        )
    if not isinstance(error, openai.APIStatusError):
        return tr("The model's server reported an error in the middle of its reply.")
    status, said = error.status_code, " ".join(error.response.text.split())
    # What a server says about a bad key can hold a part of it.
    if status in (401, 403):
        return tr(
            "The model's server refused the key (status {status}). "
            "Check COMPANION_API_KEY, and that the key may use this model.",
            status=status,
        )
    if not said or said.startswith("<"):
        return _advice(status, "")
    quote = "".join(filter(str.isprintable, said[:_LONGEST_QUOTE]))
    return "\n".join([_advice(status, said), tr("The server said: {text}", text=quote)])


def _advice(status: int, said: str) -> str:
    if status in (400, 422) and "developer" in said:
        return tr(
            "This server does not accept a message with the role `developer`. "
            "Use the role `system` in its place."
        )
    if status in (400, 422) and ("response_format" in said or "json_schema" in said):
        return tr(
            "This server refused the JSON schema of the agent's `output_type`. Some servers have "
            "only JSON mode. Chapter 15 shows how to ask for that, or you can try another model."
        )
    if status == 404:
        return tr(
            "The server has no such model or path (status 404). "
            "Check COMPANION_MODEL, and COMPANION_BASE_URL, which often ends in /v1."
        )
    if status == 429:
        return tr(
            "The server is limiting your requests (status 429). "
            "Wait a minute, or check your account's credit."
        )
    if status >= 500:
        return tr("The model's server failed (status {status}). Try again later.", status=status)
    return tr("The model's server refused the request (status {status}).", status=status)
