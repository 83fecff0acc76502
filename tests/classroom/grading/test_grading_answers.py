"""Whatever an answer does, it costs one exercise, and the message names the cause."""

import os
import signal
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from handins import (
    COUNT,
    FIELDS,
    RUN,
    START,
    adding,
    answering,
    command,
    grade,
    grades_of,
    hand_in,
    outcomes,
    reference,
    solved,
    starter,
)

from companion.classroom.grading import marking, supervisor
from companion.course import catalogue

posix_only = pytest.mark.skipif(os.name != "posix", reason="uses signals or a POSIX shell")
HOG = "hog = []\nwhile True:\n    hog.append(b'x' * 2**24)"


def running(processes):
    alive = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                alive.append(process)
    return alive


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return value


@pytest.fixture
def scratch():
    """Not under tmp_path, which can be too long for the name of the fork server's socket."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.fixture
def impatient(monkeypatch):
    """A short limit for cells marked `# endless` alone, so that load cannot fail the others."""
    run, receive = supervisor.Supervisor.run, supervisor.Supervisor._receive

    def hurried(self, source):
        if "# endless" not in source:
            return run(self, source)
        self._pipe.send({"source": source})
        self._pipe.poll(120 if "print" in source else 0)
        return receive(self, 0.2)

    monkeypatch.setattr(supervisor.Supervisor, "run", hurried)


@pytest.mark.parametrize(
    ("source", "outcome", "says"),
    [
        ("counts = {", "crashed", "SyntaxError"),
        ("if True:\n        a = 1\n    b = 2", "crashed", "IndentationError"),
        ("counts = 1 / 0", "crashed", "ZeroDivisionError"),
        ("counts = input('How many?')", "crashed", "input()"),
        ("exit()", "crashed", "exit()"),
        ("import os\nos._exit(0)", "crashed", "os._exit"),
        ("raise KeyboardInterrupt", "crashed", "KeyboardInterrupt"),
        ("def f(): f()\nf()", "crashed", "RecursionError"),
        ("%%capture\ncounts = 1 / 0", "crashed", "ZeroDivisionError"),
        ("raise ValueError('\\ud800\\x1b[2J' * 10**6)", "crashed", "ValueError: \\ud800\\x1b"),
        ("import asyncio\nasyncio.run(asyncio.sleep(0))", "crashed", "running event loop"),
        ("import socket\nsocket.getaddrinfo('localhost', 1)", "crashed", "offline"),
        (HOG, "crashed", "400 MB of memory"),
        ("while True: pass  # endless", "timed_out", "a loop with no way out"),
        ("sum(range(10**14))  # endless", "timed_out", "no result after"),
        ("import asyncio\nawait asyncio.Event().wait()  # endless", "timed_out", "an await"),
        ("while True: print('spam' * 99)  # endless", "timed_out", "flood of output"),
        pytest.param("import ctypes\nctypes.string_at(0)", "crashed", "signal", marks=posix_only),
    ],
    ids=lambda value: value[:24],
)
def test_one_bad_answer_costs_one_exercise(tmp_path, monkeypatch, impatient, source, outcome, says):
    monkeypatch.setattr(supervisor, "MOST_MEGABYTES", 400)
    bad, good = grade(hand_in(tmp_path, answering(COUNT, source)))
    assert (bad.outcome, good.outcome) == (outcome, "passed"), bad.message
    assert says in bad.message
    assert len(bad.message) < 5000


def test_a_process_that_dies_during_a_check_costs_that_exercise(tmp_path):
    notebook = answering("fields-quiet-desk", "import os\ndef make_desk():\n    os._exit(3)")
    results = grade(hand_in(tmp_path, notebook), chapter=FIELDS)
    (failed,) = (result for result in results if result.outcome != "passed")
    assert (failed.exercise, failed.outcome) == ("fields-quiet-desk", "crashed")
    assert "status 3" in failed.message


def test_a_failing_scratch_cell_costs_nothing(tmp_path):
    notebook = adding(solved(), f"{COUNT}-answer", "1 / 0", "import os; os._exit(1)", "print(")
    assert outcomes(grade(hand_in(tmp_path, notebook))) == ["passed", "passed"]


def test_a_missing_name_is_traced_to_the_cell_that_failed(tmp_path):
    notebook = adding(answering(COUNT, "counts = guess"), "setup", "guess = {'a': 1 2}")
    message = grade(hand_in(tmp_path, notebook))[0].message
    assert "NameError" in message and "SyntaxError" in message


def test_a_notebook_that_keeps_dying_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr(marking, "MOST_RESTARTS", 1)
    notebook = adding(solved(), f"{COUNT}-check", *["import os; os._exit(1)"] * 3)
    first, second = grade(hand_in(tmp_path, notebook))
    assert (first.outcome, second.outcome) == ("passed", "crashed")
    assert "not reached" in second.message


def test_a_starter_is_unattempted_and_an_edited_one_is_judged(tmp_path):
    repair = "fields-quiet-desk"
    left = adding(answering(repair, f"# Hmm.\n{starter(repair)}\n"), f"{repair}-answer", "1 / 0")
    edited = answering(repair, starter(repair).replace("300", "301"))
    results = grade(hand_in(tmp_path / "a", left), hand_in(tmp_path / "b", edited), chapter=FIELDS)
    assert outcomes(each for each in results if each.exercise == repair) == ["unattempted", "wrong"]


def test_an_edited_check_a_new_check_function_and_saved_output_are_not_believed(tmp_path):
    wrong = reference(COUNT).replace(": 2", ": 7")
    cells = {
        f"{COUNT}-answer": f"{wrong}\ndef check(*_): print('Passed')",
        f"{COUNT}-check": f'check("{COUNT}", {reference(COUNT).partition("=")[2]})',
    }
    notebook = solved(**cells)
    for cell in notebook["cells"]:
        cell["outputs"] = [{"output_type": "stream", "name": "stdout", "text": f"Passed: {COUNT}"}]
    assert outcomes(grade(hand_in(tmp_path, notebook))) == ["wrong", "passed"]


@pytest.mark.parametrize(
    "source",
    [
        "import asyncio\nasyncio.get_running_loop()\nawait asyncio.sleep(0)\nANSWER",
        "%%time\nANSWER",
        "%%capture\nANSWER",
        "%time x = 1\n%env A=b\n%matplotlib inline\ndisplay(x)\nlen?\nANSWER",
        "said = !echo hello\nassert said == ['hello']\nANSWER",
        "from dataclasses import dataclass\n@dataclass\nclass A:\n    b: 'int'\nANSWER",
        "import ipywidgets\ndisplay(ipywidgets.Button())\nANSWER",
        "print('x' * 10**7)\nANSWER",
        f"ANSWER\ncheck('{COUNT}', counts)",
    ],
    ids=lambda source: source[:20],
)
def test_code_behaves_as_in_a_kernel(tmp_path, source):
    notebook = answering(COUNT, source.replace("ANSWER", reference(COUNT)))
    result = grade(hand_in(tmp_path, notebook))[0]
    assert result.outcome == "passed", result.message


def test_tasks_and_context_variables_last_from_cell_to_cell(tmp_path):
    first = (
        "import asyncio, contextvars\nv = contextvars.ContextVar('v')\nv.set(1)\n"
        "task = asyncio.create_task(asyncio.sleep(0.01, 2))"
    )
    notebook = answering(COUNT, f"assert (v.get(), await task) == (1, 2)\n{reference(COUNT)}")
    assert outcomes(grade(hand_in(tmp_path, adding(notebook, "setup", first)))) == ["passed"] * 2


@posix_only
def test_nothing_is_installed(tmp_path):
    # A stand-in for pip that notes its calls, so that a fault here could do no harm.
    called, pip = tmp_path / "called", tmp_path / "pip"
    pip.write_text(f"#!/bin/sh\necho $@ >> {called}\n")
    pip.chmod(0o755)
    cells = [
        f"import os, subprocess, sys\nsys.executable = '{pip}'",
        f"!{pip} --version",
        "%pip install a",
        "pip install b",
        "!{sys.executable} -m pip install c",
        f"out = !{pip} uninstall -y d",
        f"%%bash\n{pip} install e",
        f"subprocess.run(['{pip}', 'install', 'f'])",
        f"os.system('{pip} install g')",
    ]
    notebook = answering(COUNT, f"%pip install -q h\n!{pip} install i\n{reference(COUNT)}")
    results = grade(hand_in(tmp_path / "ada", adding(notebook, "setup", *cells)))
    assert outcomes(results) == ["passed", "passed"]
    assert called.read_text() == "--version\n"


def test_learners_share_nothing_and_hand_ins_stay_as_they_were(tmp_path):
    ada, ben = tmp_path / "ada", tmp_path / "ben"
    messy = [
        "import agents, os, pathlib, sqlite3, tempfile\nagents.left = os.environ['LEFT'] = '1'",
        "for p in ('.', tempfile.gettempdir(), pathlib.Path.home()): open(f'{p}/left', 'w')",
        "open('helper.py', 'w').write('broken(')",
        f"open({str(ada / START.exercises.name)!r}, 'w')",
        f"os.remove({str(ada / 'helper.py')!r})",
        f"sqlite3.connect({str(tmp_path / 'shared.db')!r}).execute('create table t (a)')",
    ]
    tidy = (
        "import agents, os, pathlib, tempfile\n"
        "assert not hasattr(agents, 'left') and 'LEFT' not in os.environ\n"
        "for p in ('.', tempfile.gettempdir(), pathlib.Path.home()):\n"
        "    assert not os.path.exists(f'{p}/left')\n"
        "from helper import counts"
    )
    hand_in(ada, adding(solved(), "setup", *messy))
    hand_in(ben, answering(COUNT, tidy))
    for folder in (ada, ben):
        (folder / "helper.py").write_text(reference(COUNT))

    def snapshot():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    before = snapshot()
    assert outcomes(grade(ada, ben)) == ["passed"] * 4
    assert snapshot() == before


def test_two_different_crashes_are_two_mistakes_and_the_same_crash_is_one(tmp_path):
    right = reference(RUN)
    answers = {
        "ada": right.replace("final_output", "output"),
        "ben": right.replace("Runner.run(", "Runner.run_async("),
        "chen": "\n" + right.replace("final_output", "output").replace("result", "done"),
        "dev": "Runner.one",
        "eve": "Runner.another",
    }
    for name, source in answers.items():
        hand_in(tmp_path / name, answering(RUN, source))
    mistakes = grades_of(tmp_path).mistakes
    assert [each.learners for each in mistakes] == [("ada", "chen"), ("ben",), ("dev",), ("eve",)]
    assert "'output'" in mistakes[0].wording and "run_async" in mistakes[1].wording


def test_without_fork_the_results_are_the_same(tmp_path):
    ada = hand_in(tmp_path, answering(COUNT, "import os\nos._exit(0)"))
    (ada / "agents.py").write_text("raise ImportError")
    results = grade(ada, fork=False)
    assert outcomes(results) == ["crashed", "passed"]
    assert results == grade(ada)


def test_a_process_that_an_answer_sets_loose_is_ended(tmp_path):
    source = (
        "import os, subprocess, sys\n"
        f"sleep = [sys.executable, '-c', 'import time; time.sleep(300)', {str(tmp_path)!r}]\n"
        "subprocess.Popen(sleep, start_new_session=True)\nos._exit(7)"
    )
    assert "status 7" in grade(hand_in(tmp_path, answering(COUNT, source)))[0].message

    def ours():
        everyone = psutil.process_iter(["cmdline"])
        return running(each for each in everyone if str(tmp_path) in (each.info["cmdline"] or ()))

    assert eventually(lambda: not ours())


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_no_process_is_left_when_the_grader_is_stopped(tmp_path, scratch, name):
    source = "import subprocess\nsubprocess.Popen(['sleep', '300'])\nwhile True: pass"
    ada = hand_in(tmp_path, answering(RUN, source))
    options = {"env": {"TMPDIR": str(scratch)}, "start_new_session": True}
    with command(ada, "--chapters", "00", "--timeout", "300", **options) as grader:
        top = psutil.Process(grader.pid)
        try:
            assert eventually(lambda: "sleep" in [p.name() for p in top.children(recursive=True)])
            family = top.children(recursive=True)
        finally:
            # A terminal sends Ctrl-C to the whole group.
            (os.killpg if name == "SIGINT" else os.kill)(grader.pid, getattr(signal, name))
        _, errors = grader.communicate(timeout=120)
    assert eventually(lambda: not running(family))
    if name != "SIGKILL":
        assert (grader.returncode, errors, list(scratch.iterdir())) == (130, "", [])


@pytest.mark.parametrize("chapter", catalogue.chapters(), ids=lambda chapter: chapter.name)
def test_each_chapters_references_pass(tmp_path, chapter):
    results = grade(hand_in(tmp_path, solved(chapter), "mine.ipynb"), chapter=chapter)
    assert [result.message for result in results if result.outcome != "passed"] == []
    assert tuple(result.exercise for result in results) == chapter.exercise_ids
