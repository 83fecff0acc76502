"""Lessons off the straight path: cells run again, and sections run alone."""

import json
import os
from itertools import groupby
from pathlib import Path

import pytest
from jupyter_client.manager import start_new_kernel

from companion.course import catalogue
from companion.course.cells import course_cells
from companion.course.predictions import output_text

GUARD = Path(__file__).parents[1] / "network_guard"
CHAPTERS = catalogue.chapters()


class Lesson:
    """A lesson in a kernel that has an API key and may not leave loopback."""

    def __init__(self, chapter, client):
        self.client, self.cells = client, course_cells(chapter.lesson)
        saved = json.loads(chapter.lesson.read_bytes())["cells"]
        self.saved = {cell["id"]: output_text(cell) for cell in saved if "outputs" in cell}

    def sections(self):
        """The code cells of the opening, and then of each section."""
        number, numbered = 0, []
        for cell in self.cells:
            number += any(level == 2 for level, _ in cell.headings)
            numbered += [(number, cell)] if cell.is_code else []
        return [[cell for _, cell in each] for _, each in groupby(numbered, lambda pair: pair[0])]

    def forget(self):
        self.client.execute_interactive("%reset -f", timeout=60)

    def faults(self, cells, *, again=False):
        for cell in cells:
            said, error = self._run(cell)
            excused = again and "rerun-differs" in cell.tags
            if error:
                yield f"{cell.id} raised {error}"
            elif not excused and said.split() != self.saved[cell.id].split():
                yield f"{cell.id} said {said!r}"

    def _run(self, cell):
        parts = []

        def keep(message):
            content = message["content"]
            if message["msg_type"] == "stream":
                parts.append(content["text"])
            elif message["msg_type"] in ("execute_result", "display_data"):
                parts.append(content["data"]["text/plain"] + "\n")

        reply = self.client.execute_interactive(
            cell.source, timeout=120, output_hook=keep, allow_stdin=False, stop_on_error=False
        )["content"]
        return "".join(parts), reply["status"] != "ok" and f"{reply['ename']}: {reply['evalue']}"


@pytest.fixture(params=CHAPTERS, ids=lambda chapter: chapter.name)
def lesson(request, tmp_path):
    connections = tmp_path / "connections.txt"
    guarded = {
        "OPENAI_API_KEY": "sk-not-a-real-key",
        "OUTSIDE_CONNECTIONS_LOG": str(connections),
        "no_proxy": "*",
        "PYTHONPATH": str(GUARD),
    }
    manager, client = start_new_kernel(cwd=tmp_path, env=os.environ | guarded)
    try:
        yield Lesson(request.param, client)
        client.execute_interactive("import agents; agents.flush_traces()", timeout=60)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert not connections.exists()


def test_each_section_runs_alone_and_each_cell_runs_again(lesson):
    """One test, because starting a kernel takes longer than either half."""
    opening, *sections = lesson.sections()
    faults = []
    # Last first, so that nothing can lean on what an earlier section left in the process.
    for section in reversed(sections):
        lesson.forget()
        faults += [f"Alone: {fault}" for fault in lesson.faults([*opening, *section])]

    lesson.forget()
    cells = [cell for cell in lesson.cells if cell.is_code]
    for cell in cells:
        faults += [f"In order: {fault}" for fault in lesson.faults([cell])]
        faults += [f"Twice: {fault}" for fault in lesson.faults([cell], again=True)]
    faults += [f"Going back: {fault}" for fault in lesson.faults(reversed(cells), again=True)]
    assert not faults, "\n".join(faults)
