"""Checks as an editor runs them: what is shown, what is recorded, and what nbval makes of it."""

import subprocess
import sys

import nbformat
import pytest
from jupyter_client.manager import start_new_kernel

from companion.course import home, progress, workspace

FIRST, SECOND = "start-count-turns", "start-first-run"
COUNTS = {"model calls": 2, "times the tool runs": 2}
COUNTS["items in the input of the last model call"] = 5
RIGHT = f"check({FIRST!r}, {COUNTS})"
OUTPUTS = ("stream", "display_data", "error")


class Editor:
    """Names each cell to the kernel, as JupyterLab does."""

    def __init__(self, work):
        self.work = work
        self.manager, self.client = start_new_kernel(cwd=str(work / "exercises"))

    def run(self, source, cell_id="scratch"):
        content = {"code": source, "silent": False, "stop_on_error": False}
        request = self.client.session.msg("execute_request", content, metadata={"cellId": cell_id})
        self.client.shell_channel.send(request)
        outputs = []
        while True:
            message = self.client.get_iopub_msg(timeout=120)
            if message["parent_header"].get("msg_id") != request["header"]["msg_id"]:
                continue
            if message["content"].get("execution_state") == "idle":
                return outputs
            if message["msg_type"] == "comm_open":
                self.widget_text = message["content"]["data"]["state"].get("value")
            if message["msg_type"] in OUTPUTS:
                outputs.append(nbformat.v4.output_from_msg(message))


@pytest.fixture(scope="module")
def editor(tmp_path_factory):
    work = tmp_path_factory.mktemp("work")
    workspace.update(work)
    editor = Editor(work)
    editor.run("from companion import check, solution")
    yield editor
    editor.client.stop_channels()
    editor.manager.shutdown_kernel(now=True)


def test_a_pass_is_recorded_from_another_folder(editor, tmp_path):
    editor.run(f"import os; os.chdir({str(tmp_path)!r}); solution({FIRST!r})")
    bar, text = editor.run(RIGHT)
    assert list(bar.data) == ["image/png"] and text.text == f"Passed: {FIRST}\n"
    result = progress.read(editor.work, FIRST)
    assert result.passed and result.saw_solution
    assert "<b>1 of " in (editor.work / home.PAGE).read_text(encoding="utf-8")


def test_a_second_guess_at_once_gets_no_hint(editor):
    _, second = (editor.run(RIGHT.replace("5", wrong))[0].evalue for wrong in "34")
    assert second.startswith("Not yet") and "For the next hint" in second


def test_a_syntax_error_is_a_failed_attempt_and_the_older_answer_is_not_judged(editor):
    editor.run("def ask(model, question): raise NotImplementedError", f"{SECOND}-answer")
    for _ in range(3):
        editor.run("def ask(model, question)", f"{SECOND}-answer")
        (error,) = editor.run(f"check({SECOND!r}, ask)", f"{SECOND}-check")
        assert "Crashed" in error.traceback[0] and "SyntaxError" in error.evalue
    result = progress.read(editor.work, SECOND)
    assert result.failing_since and [key for key, _ in result.mistakes] == ["SyntaxError"]
    assert result.attempts == 3
    editor.run("def ask(model, question): return 1 / 0")
    assert "ZeroDivisionError" in editor.run(f"check({SECOND!r}, ask)")[0].evalue


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal")
def test_an_interrupted_check_says_one_line(editor):
    interrupts = "os.kill(os.getpid(), signal.SIGINT) or asyncio.sleep(60)"
    editor.run("import asyncio, os, signal")
    (error,) = editor.run(f"check({SECOND!r}, lambda model, question: {interrupts})")
    assert error.traceback == [f"Interrupted: {SECOND}. Nothing was recorded."]


def test_a_result_that_is_not_recorded_is_said_to_be_and_strict_nbval_agrees(editor, tmp_path):
    manifest = editor.work / workspace.MANIFEST
    manifest.rename(tmp_path / "hidden")
    try:
        from_an_editor = editor.run(RIGHT)
    finally:
        (tmp_path / "hidden").rename(manifest)
    assert len(from_an_editor) == 3 and "was not recorded" in editor.widget_text
    as_released = [nbformat.v4.new_output("stream", text=f"Passed: {FIRST}\n")]
    cells = [
        nbformat.v4.new_code_cell(source, outputs=outputs, execution_count=1)
        for source, outputs in [
            ("from companion import check", []),
            (RIGHT, from_an_editor),
            (RIGHT, as_released),
        ]
    ]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "saved.ipynb")
    nbval = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "saved.ipynb"]
    done = subprocess.run(nbval, cwd=tmp_path, capture_output=True, text=True)
    assert "3 passed" in done.stdout, done.stdout
