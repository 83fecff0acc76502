"""A lesson's predictions: a question, the cell tagged `predict` that settles it, and the answer."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from companion.course.catalogue import Chapter
from companion.course.cells import Cell, course_cells
from companion.render.messages import tr

_CHOICE = re.compile(r"(?m)^- \*\*([A-F])\.\*\* (.*)\n?")
_STATED = re.compile(r"\*\*[^*]*?(?<![A-Za-z])([A-F])(?![A-Za-z])[^*]*\*\*")


@dataclass(frozen=True)
class Prediction:
    question: Cell
    experiment: Cell
    answer: Cell

    @property
    def choices(self) -> dict[str, str]:
        return dict(_CHOICE.findall(self.question.source))

    @property
    def right(self) -> str:
        """The letter in the bold sentence that opens the answer."""
        stated = _STATED.match(self.answer.source)
        return stated[1] if stated else ""

    @property
    def wrong_ideas(self) -> dict[str, str]:
        return dict(_CHOICE.findall(self.answer.source))

    @property
    def explanation(self) -> str:
        return _CHOICE.sub("", self.answer.source).strip()


def predictions_in(cells: Sequence[Cell]) -> dict[str, Prediction]:
    """By the id of the cell that settles each."""
    threes = zip(cells, cells[1:], cells[2:], strict=False)
    return {three[1].id: Prediction(*three) for three in threes if "predict" in three[1].tags}


def without_answers(chapter: Chapter) -> bytes:
    """The lesson as a learner gets it: buttons under each question, and each answer folded away."""
    notebook = json.loads(chapter.lesson.read_bytes())
    cells = {cell["id"]: cell for cell in notebook["cells"]}
    for id, prediction in predictions_in(course_cells(chapter.lesson)).items():
        experiment = cells[id]
        output = f"````text\n{output_text(experiment)}\n````"
        title = tr("Only reading? Show the output and the answer")
        _fold(cells[prediction.answer.id], title, f"{output}\n\n{prediction.answer.source}")
        experiment.update(outputs=[], execution_count=None)
        # JupyterLab shows only the first line of a hidden source.
        ask = tr("Run this cell to choose your answer.")
        buttons = experiment | {
            "id": f"{id}-guess",
            "metadata": {"jupyter": {"source_hidden": True}},
            "source": f'# {ask}\nfrom companion import guess\n\nguess("{chapter.number}", "{id}")',
        }
        notebook["cells"].insert(notebook["cells"].index(experiment), buttons)
    for cell in course_cells(chapter.lesson):
        if "spoiler" in cell.tags and cell.is_code:
            cells[cell.id].update(outputs=[], execution_count=None)
        elif "spoiler" in cell.tags:
            _fold(cells[cell.id], tr("Read on when you have answered"), cell.source)
    return json.dumps(notebook, indent=1, ensure_ascii=False).encode() + b"\n"


def output_text(cell: dict[str, Any]) -> str:
    """What a code cell's saved outputs say, as plain text."""
    return "\n".join("".join(_text(output)).rstrip("\n") for output in cell["outputs"])


def _text(output: dict[str, Any]) -> str | list[str]:
    if output["output_type"] == "error":
        return f"{output['ename']}: {output['evalue']}"
    text: str | list[str] = output.get("text") or output.get("data", {}).get("text/plain", "")
    return text


def _fold(cell: dict[str, Any], title: str, markdown: str) -> None:
    cell["source"] = f"<details><summary>{title}</summary>\n\n{markdown}\n\n</details>"
