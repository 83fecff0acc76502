"""`check` gives a short, true message whatever the answer does."""

import asyncio
import http.server
import socket
import sys
import threading
import time

import nbformat
import pytest
from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool
from agents.tracing import get_trace_provider
from nbclient import NotebookClient
from openai import AsyncOpenAI

from companion import check, solution
from companion.checking import registry
from companion.checking.judge import judge
from companion.checking.outcomes import CheckFailed
from companion.course import progress, workspace
from companion.render.errors import CompanionError

EXERCISE = "start-first-run"
RIGHT_COUNTS = {
    "model calls": 2,
    "times the tool runs": 2,
    "items in the input of the last model call": 5,
}


@pytest.fixture
def short_deadline(monkeypatch):
    exercise = registry.lookup(EXERCISE)
    short = registry.Exercise(exercise.id, exercise.form, exercise.takes, exercise.checker, 1)
    monkeypatch.setitem(registry._exercises, EXERCISE, short)


async def spins(model, question):
    while True: pass  # noqa: E701  # fmt: skip


async def sleeps(model, question):
    time.sleep(3)


async def waits(model, question):
    await asyncio.Event().wait()


async def ignores_cancellation(model, question):
    while True:
        try:
            await asyncio.sleep(0)
        except asyncio.CancelledError:
            continue


async def spins_in_a_tool(model, question):
    @function_tool
    def look_up_order(order_id: str) -> str:
        while order_id: pass  # noqa: E701  # fmt: skip

    await Runner.run(Agent(name="Clerk", tools=[look_up_order], model=model), question)


async def floods(model, question):
    while True: print("again")  # noqa: E701  # fmt: skip


@pytest.mark.parametrize(
    ("answer", "stuck_at"),
    [
        (spins, "spins, line"),
        (sleeps, "time.sleep(3)"),
        (waits, "asyncio.Event().wait()"),
        (ignores_cancellation, "ignores_cancellation, line"),
        (spins_in_a_tool, "look_up_order, line"),
        (floods, "floods, line"),
    ],
)
def test_an_answer_that_never_ends_is_located_and_stopped(short_deadline, answer, stuck_at):
    before = set(threading.enumerate())
    verdict = judge(EXERCISE, answer)
    assert verdict.outcome == "timed_out"
    assert stuck_at in verdict.message
    assert verdict.message.count(f"{answer.__name__}, line") == 1
    assert len(verdict.printed.splitlines()) <= 12
    for thread in set(threading.enumerate()) - before:
        thread.join(30)
        assert not thread.is_alive()


async def exits(model, question):
    sys.exit(3)


async def divides(model, question):
    return len(question) / 0


async def asks(model, question):
    return input()


async def interrupts(model, question):
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("answer", "says"),
    [
        (exits, "called exit()"),
        (divides, "return len(question) / 0"),
        (asks, "input() cannot be answered"),
        (interrupts, "KeyboardInterrupt"),
    ],
)
def test_a_crash_keeps_only_the_learners_lines(answer, says):
    verdict = judge(EXERCISE, answer)
    assert verdict.outcome == "crashed"
    assert says in verdict.message
    assert dict(verdict.details)["Where"].count(", line ") == 1


@pytest.mark.parametrize("answer", [None, 42, Agent(name="Clerk"), lambda model: None])
def test_the_wrong_kind_of_answer(answer):
    with pytest.raises(CheckFailed, match=r"called with \(model, question\)(.|\n)*wrong kind"):
        check(EXERCISE, answer)


@pytest.mark.parametrize("ask", [lambda id: check(id, None), solution])
def test_an_unknown_id(ask):
    with pytest.raises(CompanionError, match="Did you mean start-first-run"):
        ask("start-frist-run")
    with pytest.raises(CompanionError, match="in quotes"):
        ask(spins)


def test_a_solution_has_the_answer_and_its_explanation_but_no_starter():
    shown = repr(solution(EXERCISE))
    assert "await Runner.run" in shown and "habit worth keeping" in shown
    assert "---" not in shown and "NotImplementedError" not in shown


@pytest.fixture
def server():
    class Count(http.server.ThreadingHTTPServer):
        connections = 0

        def verify_request(self, request, address):
            self.connections += 1
            return False

    with Count(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_an_answer_that_names_a_real_model_sends_nothing(server, monkeypatch):
    url = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-a-real-key")
    monkeypatch.setenv("OPENAI_BASE_URL", url)

    def using(real):
        return lambda model, question: Runner.run(Agent(name="Clerk", model=real), question)

    def connects(model, question):
        socket.create_connection(server.server_address)

    client = OpenAIChatCompletionsModel("local", AsyncOpenAI())
    for answer in [using("gpt-5.4-mini"), using(None), using(client), connects]:
        assert "Checks run offline" in judge(EXERCISE, answer).message
    assert server.connections == 0
    with socket.create_connection(server.server_address) as connection:
        connection.recv(1)
    assert server.connections == 1


def test_an_answer_cannot_change_the_notebooks_tracing():
    provider = get_trace_provider()
    judge(EXERCISE, lambda model, question: get_trace_provider().set_disabled(False))
    assert get_trace_provider() is provider and provider.is_disabled()


def test_progress_is_kept_only_in_a_workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    check("start-count-turns", RIGHT_COUNTS)
    assert list(tmp_path.iterdir()) == []
    workspace.update(tmp_path)
    monkeypatch.chdir(tmp_path / "exercises")
    check("start-count-turns", RIGHT_COUNTS)
    assert progress.read(tmp_path, "start-count-turns").outcome == "passed"


def test_a_check_goes_on_where_progress_cannot_be_written(tmp_path, monkeypatch, capsys):
    workspace.update(tmp_path)
    # Permissions do not bind root, so a file stands where the folder should go.
    (tmp_path / progress.FOLDER).touch()
    monkeypatch.chdir(tmp_path)
    check("start-count-turns", RIGHT_COUNTS)
    shown = capsys.readouterr()
    assert shown.out == "Passed: start-count-turns\n" and "was not recorded" in shown.err


def test_a_real_kernel_outlives_exit_and_an_endless_loop():
    cells = [
        f"from companion import check\ncheck({EXERCISE!r}, lambda model, question: exit())",
        f"def ask(model, question):\n    while True: pass\ncheck({EXERCISE!r}, ask)",
        f"check('start-count-turns', {RIGHT_COUNTS})",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    NotebookClient(notebook, allow_errors=True, timeout=120).execute()
    (exited,), (looped,), passed = (cell.outputs for cell in notebook.cells)
    assert exited.traceback[0] == f"Crashed: {EXERCISE}" and "exit()" in exited.traceback[-1]
    assert "  Stuck at  ask, line 2: while True: pass" in looped.traceback
    assert "".join(output.text for output in passed) == "Passed: start-count-turns\n"
