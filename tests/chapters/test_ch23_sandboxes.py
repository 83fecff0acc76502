"""The code of chapter 23 holds up in a service, and its lesson needs no real back end."""

import asyncio
import subprocess
import sys
from unittest.mock import Mock

import pytest
from agents import Agent, ApplyPatchOperation, Runner
from lesson_cells import lesson

from companion import source
from companion.course import catalogue
from companion.course.cells import course_cells


@pytest.fixture
def cells():
    return lesson("23", "exact-rule", "editor")


def test_no_cell_of_the_lesson_starts_a_process(monkeypatch):
    # The SDK gives a tool's exception to the model, so the attempts are counted too.
    start = Mock(side_effect=OSError("No process may start."))
    monkeypatch.setattr(subprocess.Popen, "_execute_child", start)
    lesson("23", *(cell.id for cell in course_cells(catalogue.find_chapter("23").lesson)))
    start.assert_not_called()


def test_source_cites_a_back_end_that_cannot_be_imported(monkeypatch):
    monkeypatch.setitem(sys.modules, "agents.sandbox.sandboxes.unix_local", None)
    assert "darwin" in source("UnixLocalSandboxSession._confined_exec_command").text


@pytest.mark.parametrize("route", ["handoff", "tool"])
def test_the_rule_holds_when_another_agent_calls_the_analyst(cells, route):
    analyst, calls = cells["make_analyst"](cells["ask_first"]), cells["calls"]
    if route == "handoff":
        desk, step = Agent(name="Desk", handoffs=[analyst]), calls("transfer_to_analyst")
    else:
        desk = Agent(name="Desk", tools=[analyst.as_tool("analyse", "Analyse orders.")])
        step = calls("analyse", input="Tidy up.")
    config = cells["scripted"](
        step,
        calls("exec_command", cmd="cat orders.csv"),
        calls("exec_command", cmd="cat orders.csv", shell="./script"),
        sandbox=cells["sandbox"]("", ""),
    )
    result = asyncio.run(Runner.run(desk, "Hi", run_config=config))
    assert [item.name for item in result.interruptions] == ["exec_command"]
    assert cells["received"](config) == ["cat orders.csv"]


def test_a_manifest_holds_one_customers_orders(cells):
    rows = cells["manifest_for"]("ben").entries["orders.csv"].content.decode().splitlines()
    assert [row.split(",")[0] for row in rows] == ["id", "A-1003", "A-1004"]


def test_the_editor_only_adds_files_in_its_folder(cells, tmp_path):
    editor = cells["DraftEditor"](tmp_path / "drafts")

    def create(path, text):
        return editor.create_file(ApplyPatchOperation("create_file", path, f"+{text}\n")).status

    assert create("care/mug.md", "First") == "completed"
    for path in ["care/mug.md", "care", ".", "../x.md", "../drafts-old/x.md", str(tmp_path / "x")]:
        assert create(path, "Second") == "failed", path
    assert editor.delete_file(ApplyPatchOperation("delete_file", "care/mug.md")).status == "failed"
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["First"]
