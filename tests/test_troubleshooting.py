"""Produce each error that the troubleshooting page quotes."""

import asyncio
import http.server
import logging
import re
import subprocess
import sys
import threading
from tempfile import TemporaryDirectory

import pytest
from agents import Agent, GuardrailFunctionOutput, InputGuardrail, Runner, function_tool
from agents.models.openai_responses import Converter
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from agents.tracing.processors import BackendSpanExporter
from agents.tracing.provider import DefaultTraceProvider

from companion.course import catalogue

PAGE = (catalogue.ROOT / "docs/troubleshooting.md").read_text(encoding="utf-8")
QUOTED = re.findall(r"(?m)^\| `(.+?)` \|", PAGE.partition("## The SDK's errors")[2])
HELLO = [assistant_message("Hello.")]
CALLS = [[function_call("refund", {}, call_id=f"call_{n}")] for n in range(10)]
REFUND = function_tool(lambda: "done", name_override="refund")
TRIPS = InputGuardrail(lambda ctx, agent, text: GuardrailFunctionOutput(None, True))


def run(steps=(HELLO,), **fields):
    return Runner.run(Agent(name="Clerk", model=ScriptedModel(steps), **fields), "Hi")


async def not_awaited():
    result = run()
    result.close()
    return result.final_output


async def shadowed():
    with TemporaryDirectory() as folder:
        open(f"{folder}/agents.py", "w").close()
        command = [sys.executable, "-c", "from agents import Agent"]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True).stderr


async def tool_raises():
    broken = function_tool(lambda: 1 / 0, name_override="refund")
    return (await run([CALLS[0], HELLO], tools=[broken])).new_items[1].output


async def tools_swapped():
    both_started = asyncio.Barrier(2)

    async def swap(call):
        await both_started.wait()
        agent.tools = [REFUND]
        return CALLS[0]

    model = ScriptedModel([ModelStep.respond(swap)] * 2 + [HELLO] * 2)
    agent = Agent(name="Clerk", tools=[REFUND], model=model)
    await asyncio.gather(Runner.run(agent, "Hi"), Runner.run(agent, "Hi"))


async def trace_refused():
    class Refuse(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_error(401)

    with http.server.HTTPServer(("127.0.0.1", 0), Refuse) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        exporter = BackendSpanExporter(
            "not-a-key", endpoint=f"http://127.0.0.1:{server.server_port}"
        )
        exporter.export([DefaultTraceProvider().create_trace("desk")])
        exporter.close()


PRODUCERS = {
    "run_sync": lambda: Runner.run_sync(Agent(name="Clerk", model=ScriptedModel()), "Hi"),
    "coroutine": not_awaited,
    "no scripted steps": lambda: run(CALLS[:1], tools=[REFUND]),
    "credentials": lambda: Runner.run(Agent(name="Clerk"), "Hi"),
    "cannot import": shadowed,
    "must be a list": lambda: run(tools=REFUND),
    "Unknown tool type": lambda: Converter.convert_tools([run], []),
    "run_in_parallel": lambda: run(input_guardrails=[run]),
    "exactly 2": lambda: run(instructions=lambda ctx: ""),
    "'tier'": lambda: run(instructions=lambda ctx, agent: ctx.context.tier),
    "Strict JSON": lambda: run(output_type=dict[str, int]),
    "Invalid JSON": lambda: run(output_type=int),
    "not found in agent": lambda: run(CALLS),
    "running the tool": tool_raises,
    "Max turns": lambda: run(CALLS, tools=[REFUND]),
    "'guardrails'": lambda: run(guardrails=[]),
    "tripwire": lambda: run(input_guardrails=[TRIPS]),
    "session_id": lambda: Runner.run(Agent(name="Clerk"), "Hi", session_id="ada"),
    "concurrent runs": tools_swapped,
    "401": trace_refused,
}


def test_each_row_has_one_producer():
    assert [[key for key in PRODUCERS if key in row] for row in QUOTED] == [[k] for k in PRODUCERS]


@pytest.mark.parametrize(("quoted", "key"), list(zip(QUOTED, PRODUCERS, strict=False)))
def test_the_page_quotes_it_exactly(quoted, key, caplog, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9")
    caplog.set_level(logging.ERROR)

    async def produce():
        try:
            return f"{await PRODUCERS[key]()}\n{caplog.text}"
        except Exception as error:
            return f"{type(error).__name__}: {error}"

    assert quoted in asyncio.run(produce())
