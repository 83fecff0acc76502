"""What a real model once replied, for learners who have none. Each JSON file is a recording."""

import json
from pathlib import Path
from typing import Any

import httpx2
from agents import OpenAIChatCompletionsModel
from openai import AsyncOpenAI

from companion.render.messages import tr

MODEL = "SmolLM3-3B"
FOLDER = Path(__file__).parent


def recorded(name: str, record_from: str | None = None) -> OpenAIChatCompletionsModel:
    """The SDK's adapter, on a server that repeats the recording and refuses any other request.

    With `record_from`, the base URL of a server, it asks that server instead and adds to the file.
    """
    file = FOLDER / f"{name}.json"
    exchanges = [] if record_from and not file.exists() else json.loads(file.read_bytes())

    async def serve(request: httpx2.Request) -> httpx2.Response:
        asked = json.loads(request.content)
        for exchange in exchanges:
            if exchange["request"] == asked:
                return httpx2.Response(200, json=exchange["response"])
        if not record_from:
            refusal = tr(
                "This request is not in the recording. A recording can only repeat what was asked "
                "then, so undo your change to the agent or the message, or turn on a real model."
            )
            return httpx2.Response(400, json={"error": {"message": refusal}})
        exchanges.append({"request": asked, "response": await _reply_of(record_from, asked)})
        file.write_text(json.dumps(exchanges, indent=1) + "\n", encoding="utf-8")
        return httpx2.Response(200, json=exchanges[-1]["response"])

    http = httpx2.AsyncClient(transport=httpx2.MockTransport(serve))
    client = AsyncOpenAI(
        base_url="https://recording.invalid/v1", api_key="none", http_client=http, max_retries=0
    )
    return OpenAIChatCompletionsModel(MODEL, client)


async def _reply_of(server: str, request: Any) -> dict[str, Any]:
    async with httpx2.AsyncClient(timeout=None) as http:
        reply = (await http.post(f"{server}/chat/completions", json=request)).raise_for_status()
    return {part: reply.json()[part] for part in ("choices", "usage")}
