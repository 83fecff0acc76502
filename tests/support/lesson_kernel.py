"""Run a lesson's cells in a kernel, and compare what they say with the saved outputs."""

import json
import os
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

from jupyter_client.manager import start_new_kernel

from companion.course.cells import course_cells
from companion.course.predictions import output_text

GUARD = Path(__file__).parents[1] / "network_guard"


class Lesson:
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


@contextmanager
def guarded_kernel(folder):
    """The client of a kernel that has an API key and may not leave loopback."""
    connections = folder / "connections.txt"
    guarded = {
        "OPENAI_API_KEY": "sk-not-a-real-key",
        "OUTSIDE_CONNECTIONS_LOG": str(connections),
        "no_proxy": "*",
        "PYTHONPATH": str(GUARD),
    }
    manager, client = start_new_kernel(cwd=folder, env=os.environ | guarded)
    try:
        yield client
        client.execute_interactive("import agents; agents.flush_traces()", timeout=60)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert not connections.exists()
