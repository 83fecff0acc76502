"""A recording repeats a server's replies to the same requests, and to no others."""

import asyncio

import openai
import pytest
from agents import Agent, Runner

from companion.chapters import recordings


def ask(model, message):
    return asyncio.run(Runner.run(Agent(name="Clerk", model=model), message)).final_output


def test_what_was_recorded_is_replayed_and_another_request_is_refused(tmp_path, monkeypatch):
    async def reply_of(server, request):
        said = f"{server} heard {request['messages'][-1]['content']}"
        return {"choices": [{"message": {"role": "assistant", "content": said}}]}

    monkeypatch.setattr(recordings, "FOLDER", tmp_path)
    with monkeypatch.context() as live:
        live.setattr(recordings, "_reply_of", reply_of)
        assert ask(recordings.recorded("new", record_from="mock"), "你好") == "mock heard 你好"
    assert ask(recordings.recorded("new"), "你好") == "mock heard 你好"
    with pytest.raises(openai.BadRequestError, match="not in the recording"):
        ask(recordings.recorded("new"), "Goodbye")
