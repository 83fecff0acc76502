"""The real-model switch, against a server on loopback that stands in for a provider."""

import ast
import asyncio
import inspect
import json
import logging
import sys
import threading
import traceback
import types
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import nbformat
import openai
import pytest
from agents import Agent, RunConfig, Runner, set_tracing_disabled
from agents.testing import assistant_message
from agents.tracing import get_trace_provider, set_trace_provider
from agents.tracing.provider import DefaultTraceProvider

from companion.authoring.derive import tags
from companion.checking.judge import judge
from companion.course import catalogue, live
from companion.render.errors import CompanionError

KEY, OPENAI_KEY = "key-for-this-server", "sk-meant-for-openai"
REPLY = "Hello from loopback."
OFF = "no real model is on"
JSON, HTML = "application/json", "text/html"
PAGE = "<html>" + "<p>Please log in.</p>\n" * 500


def refusal(status, message, error, says):
    return status, JSON, json.dumps({"error": {"message": message}}), error, says


# A model's name, and what the server does for it. The refusals of a role and of a format are worded
# as users of DeepSeek and of Qwen report them.
FAULTS = {
    "401": refusal(401, "Bad key: KEY", openai.AuthenticationError, "COMPANION_API_KEY"),
    "402": refusal(402, "No credit for KEY", openai.APIStatusError, "for Bearer [key]"),
    "404": refusal(404, "No such model", openai.NotFoundError, "COMPANION_MODEL"),
    "429": refusal(429, "Slow down", openai.RateLimitError, "limiting your requests"),
    "500": refusal(500, "Oh no, KEY\n" * 500, openai.InternalServerError, "Try again later"),
    "502": (502, HTML, PAGE, openai.InternalServerError, "status 502"),
    "page": (200, HTML, PAGE, openai.APIResponseValidationError, "such as a web page"),
    "cut": (200, JSON, '{"choices": [', openai.APIResponseValidationError, "not a model's reply"),
    "error-as-200": refusal(200, "KEY", openai.APIResponseValidationError, "not a model's reply"),
    "hangs": (None, None, None, openai.APITimeoutError, "COMPANION_TIMEOUT"),
    "deepseek-role": refusal(
        422, "role: unknown variant `developer`", openai.UnprocessableEntityError, "role `system`"
    ),
    "qwen-role": refusal(
        400, "developer is not one of ['system', 'user']", openai.BadRequestError, "role `system`"
    ),
    "deepseek-format": refusal(
        400, "This response_format type is unavailable now", openai.BadRequestError, "JSON mode"
    ),
    "qwen-format": refusal(
        400, "must contain 'json' to use 'response_format'", openai.BadRequestError, "JSON mode"
    ),
}


class Provider(BaseHTTPRequestHandler):
    """The weakest of models: it ignores tools and schemas, and always says the same thing."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append(
            types.SimpleNamespace(path=self.path, headers=self.headers, body=body)
        )
        message = {"role": "assistant", "content": REPLY}
        if body["model"] == "hangs":
            self.server.over.wait()
        elif body["model"] in FAULTS:
            status, kind, text = FAULTS[body["model"]][:3]
            self.answer(status, text.replace("KEY", self.headers["Authorization"]), kind)
        elif self.path.endswith("/responses"):
            output = [assistant_message(REPLY).model_dump()]
            self.answer(200, json.dumps({"id": "resp_1", "output": output}))
        elif body.get("stream"):
            chunk = {
                "id": "1",
                "choices": [{"index": 0, "delta": message, "finish_reason": "stop"}],
            }
            self.answer(200, f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n", "text/event-stream")
        else:
            self.answer(200, json.dumps({"choices": [{"message": message}]}))

    def answer(self, status, text, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}/v1"
        server.over = threading.Event()
        # Even a switch that had lost its base URL would come here, and not go to OpenAI.
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/as-openai")
        monkeypatch.setenv("no_proxy", "*")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.over.set()
        server.shutdown()


@pytest.fixture
def on(server, monkeypatch):
    monkeypatch.setenv(live.MODEL, "acme/small")
    monkeypatch.setenv(live.BASE_URL, server.url)
    monkeypatch.setenv(live.API_KEY, KEY)


def ask():
    return asyncio.run(Runner.run(Agent(name="Clerk", model=live.real_model()), "Hi")).final_output


@pytest.mark.parametrize(
    "environment",
    [{}, {"OPENAI_API_KEY": OPENAI_KEY}, {live.API_KEY: KEY}, {live.MODEL: " "}],
    ids=["nothing", "openai-key", "companion-key", "blank-model"],
)
def test_only_a_models_name_turns_it_on(environment, monkeypatch, capsys):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert not live.is_on()
    assert live.real_model() is None
    assert OFF in capsys.readouterr().out


def test_a_base_url_gets_chat_completions_with_the_name_and_key(server, on):
    assert ask() == REPLY
    (request,) = server.seen
    assert (request.path, request.body["model"]) == ("/v1/chat/completions", "acme/small")
    assert request.headers["Authorization"] == f"Bearer {KEY}"


def test_another_server_never_sees_an_openai_key(server, on, monkeypatch):
    monkeypatch.delenv(live.API_KEY)
    monkeypatch.setenv("OPENAI_API_KEY", OPENAI_KEY)
    monkeypatch.setenv("OPENAI_ADMIN_KEY", OPENAI_KEY)
    assert ask() == REPLY
    assert OPENAI_KEY not in str(server.seen[0].headers)


@pytest.mark.parametrize(("own_key", "used"), [(KEY, KEY), ("", OPENAI_KEY)])
def test_no_base_url_gets_responses(own_key, used, server, monkeypatch):
    monkeypatch.setenv(live.MODEL, "some-model")
    monkeypatch.setenv(live.API_KEY, own_key)
    monkeypatch.setenv("OPENAI_API_KEY", OPENAI_KEY)
    assert ask() == REPLY
    (request,) = server.seen
    assert request.path == "/v1/as-openai/responses"
    assert request.headers["Authorization"] == f"Bearer {used}"


@pytest.mark.parametrize(
    ("environment", "names"),
    [
        ({live.MODEL: "secret-name"}, live.API_KEY),
        ({live.API_KEY: "secret-key"}, live.MODEL),
        ({live.BASE_URL: "http://localhost/secret"}, live.MODEL),
        ({live.MODEL: "m", live.BASE_URL: "secret-key-pasted-here"}, "http://"),
        ({live.TIMEOUT: "secret"}, "number of seconds"),
        ({live.TIMEOUT: "0"}, "number of seconds"),
    ],
)
def test_a_half_made_configuration_is_explained_without_its_values(environment, names):
    assert names in live.fault(environment)
    assert "secret" not in live.fault(environment)


def test_a_half_made_configuration_raises(monkeypatch):
    monkeypatch.setenv(live.MODEL, "some-model")
    with pytest.raises(CompanionError, match=live.BASE_URL):
        live.real_model()


def test_a_working_run_prints_and_logs_no_key(on, capsys, caplog):
    with caplog.at_level(logging.DEBUG, "openai.agents"):
        print(ask(), live.real_model(), Agent(name="Clerk", model=live.real_model()))
    shown = "".join(capsys.readouterr()) + caplog.text
    assert REPLY in shown and KEY not in shown


@pytest.mark.parametrize("key", [f"{KEY}\nmore", f"“{KEY}”"], ids=["line-break", "curly-quotes"])
def test_a_mangled_key_is_refused_and_not_quoted(key, on, monkeypatch):
    monkeypatch.setenv(live.API_KEY, key)
    with pytest.raises(CompanionError, match="Set it again") as caught:
        ask()
    assert KEY not in "".join(traceback.format_exception(caught.value))


def fail_with(fault, monkeypatch):
    monkeypatch.setenv(live.MODEL, fault)
    monkeypatch.setenv(live.TIMEOUT, "0.05" if fault == "hangs" else "")
    return FAULTS[fault][3:]


def shown(error):
    """What a notebook shows in place of a traceback."""
    lines = error._render_traceback_()
    assert len(lines) <= 2 and len("".join(lines)) < 600
    return "\n".join(lines)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_failure_is_short_and_keeps_its_class_but_not_the_key(
    fault, api, on, monkeypatch, caplog
):
    raised, says = fail_with(fault, monkeypatch)
    monkeypatch.setattr("agents._debug.DONT_LOG_MODEL_DATA", False)
    if api == "responses":
        monkeypatch.delenv(live.BASE_URL)

    async def streamed():
        run = Runner.run_streamed(Agent(name="Clerk", model=live.real_model()), "Hi")
        return [event async for event in run.stream_events()]

    for run in (ask, lambda: asyncio.run(streamed())):
        with pytest.raises(raised) as caught:
            run()
        error = caught.value
        assert type(error) is raised and says in shown(error)
        kept = [*traceback.format_exception(error), str(error.body), caplog.text]
        assert KEY not in "".join(kept)


def test_a_server_that_has_stopped_is_named(server, on):
    server.shutdown()
    server.server_close()
    with pytest.raises(openai.APIConnectionError) as caught:
        ask()
    assert "Check that the server is running" in shown(caught.value)


def test_a_streamed_reply_arrives(on):
    async def streamed():
        run = Runner.run_streamed(Agent(name="Clerk", model=live.real_model()), "Hi")
        assert [event async for event in run.stream_events()]
        return run.final_output

    assert asyncio.run(streamed()) == REPLY


def test_a_check_stays_offline_with_the_switch_on(server, on):
    verdict = judge("wire-move-provider", lambda client: RunConfig(model=live.real_model()))
    assert verdict.outcome == "wrong" and "Checks run offline" in verdict.message
    assert server.seen == []


def code_cells(chapter):
    return [cell for cell in nbformat.read(chapter.lesson, 4).cells if cell.cell_type == "code"]


def has_real_model_cell(chapter):
    return any("real-model" in tags(cell) for cell in code_cells(chapter))


@pytest.fixture
def kernel(monkeypatch):
    """A namespace for a lesson's cells, with what a lesson may change globally put back after."""
    module = types.ModuleType("lesson")
    module.display = print
    monkeypatch.setitem(sys.modules, module.__name__, module)
    log = logging.getLogger("openai.agents")
    monkeypatch.setattr(log, "handlers", [])
    monkeypatch.setattr(log, "propagate", log.propagate)
    provider = get_trace_provider()
    set_trace_provider(DefaultTraceProvider())
    set_tracing_disabled(True)
    yield vars(module)
    set_trace_provider(provider)


async def run_in(namespace, cell):
    # Unlike rehearse.run_cell, this keeps one event loop for the whole lesson, as a kernel does.
    code = compile(cell.source, f"<{cell.id}>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    if inspect.iscoroutine(result := eval(code, namespace)):
        await result


def only_shows(cell):
    return cell.source.startswith(("source(", "run.source(", "explore_"))


@pytest.mark.parametrize(
    "chapter",
    [*filter(has_real_model_cell, catalogue.chapters())],
    ids=lambda chapter: chapter.name,
)
def test_a_lessons_real_model_cells_run_and_fail_plainly(chapter, server, on, kernel, capsys):
    cells = code_cells(chapter)
    while "real-model" not in tags(cells[-1]):
        cells.pop()

    async def fails_plainly(cell, fault):
        with pytest.MonkeyPatch.context() as patch:
            raised, says = fail_with(fault, patch)
            with pytest.raises(raised) as caught:
                await run_in(kernel, cell)
        assert says in shown(caught.value), cell.id

    async def run_lesson():
        for cell in cells:
            if "real-model" in tags(cell):
                await run_in(kernel, cell)
                assert server.seen, f"{cell.id} never called the model"
                for fault in ("401", "500", "page", "hangs"):
                    await fails_plainly(cell, fault)
                server.seen.clear()
            elif "raises-exception" not in tags(cell) and not only_shows(cell):
                await run_in(kernel, cell)
                answered = [each for each in server.seen if each.body["model"] not in FAULTS]
                assert not answered, f"{cell.id} calls the real model, but has no tag"

    asyncio.run(run_lesson())
    printed = capsys.readouterr().out
    assert OFF not in printed and KEY not in printed
