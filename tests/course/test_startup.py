"""Which kernels keep their traces, with no set-up cell run. No trace is made here."""

import nbformat
import pytest
from nbclient import NotebookClient

from companion.course import workspace
from companion.course.storage import write_json

PROBE = """
import agents, companion
companion.source, companion.check, companion.audit
provider = agents.tracing.get_trace_provider()
print([type(each).__name__ for each in provider._multi_processor._processors], end=" ")
print(provider.is_disabled(), end="")
"""


@pytest.mark.parametrize(
    ("folder", "shell", "expected"),
    [
        ("work/scratch", {"OPENAI_AGENTS_DISABLE_TRACING": "1"}, "[] False"),
        ("own-project", {}, "['BatchTraceProcessor'] False"),
    ],
)
def test_only_a_kernel_in_a_workspace_loses_the_uploader(
    tmp_path, monkeypatch, folder, shell, expected
):
    write_json(tmp_path / "work" / workspace.MANIFEST, {"format": 1, "files": {}})
    (tmp_path / folder).mkdir()
    for name, value in shell.items():
        monkeypatch.setenv(name, value)
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(PROBE)])
    place = {"metadata": {"path": str(tmp_path / folder)}}
    NotebookClient(notebook, resources=place, startup_timeout=120).execute()
    assert "".join(output.text for output in notebook.cells[0].outputs) == expected
