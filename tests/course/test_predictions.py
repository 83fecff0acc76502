"""A workspace's lesson gives no answer away, and explains once the learner has chosen and run."""

from types import SimpleNamespace

import nbformat
import pytest
from nbclient import NotebookClient

from companion.course import catalogue, guessing
from companion.course.cells import course_cells
from companion.course.predictions import output_text, predictions_in, without_answers
from companion.render.errors import CompanionError

START = catalogue.find_chapter("00")


@pytest.mark.parametrize("chapter", catalogue.chapters(), ids=lambda chapter: chapter.name)
def test_every_answer_is_folded_away_with_its_output(chapter):
    original = {cell.id: cell for cell in nbformat.read(chapter.lesson, 4).cells}
    lesson = nbformat.reads(without_answers(chapter).decode(), 4)
    nbformat.validate(lesson)
    cells = {cell.id: cell for cell in lesson.cells}
    order = list(cells)
    predictions = predictions_in(course_cells(chapter.lesson))
    assert len(order) == len(original) + len(predictions)
    for id, prediction in predictions.items():
        assert order.index(prediction.question.id) + 1 == order.index(id) - 1
        assert not cells[id].outputs and cells[id].source == original[id].source
        summary, _, folded = cells[prediction.answer.id].source.partition("</summary>")
        assert summary.startswith("<details>") and folded.endswith("</details>")
        assert output_text(original[id]) in folded and prediction.answer.source in folded
    for cell in lesson.cells:
        if "spoiler" in cell.metadata.get("tags", []):
            assert cell.get("outputs") == [] or cell.source.startswith("<details>")


def test_run_all_needs_nobody_to_answer():
    lesson = nbformat.reads(without_answers(START).decode(), 4)
    NotebookClient(lesson, timeout=120, startup_timeout=120).execute()
    outputs = {cell.id: output_text(cell) for cell in lesson.cells if "outputs" in cell}
    assert "items: 3" in outputs["calls-raw"] and "The answer" not in outputs["calls-raw"]


@pytest.fixture
def run(monkeypatch):
    """Tells the buttons that a cell has run, and returns what they then display."""

    def run(cell_id, source="", success=True):
        shown = []
        monkeypatch.setattr(guessing, "display", lambda data, raw: shown.append(data["text/plain"]))
        info = SimpleNamespace(cell_id=cell_id, raw_cell=source)
        guessing._settle(SimpleNamespace(info=info, success=success))
        return "".join(shown)

    monkeypatch.setattr(guessing, "_waiting", {})
    return run


def test_a_wrong_choice_is_answered_once_its_own_cell_has_run(run):
    guessing.guess("00", "calls-raw").buttons.value = "A"
    assert guessing.guess("00", "calls-raw").buttons.value == "A"
    assert run("careless") == run("calls-raw", success=False) == ""
    reply = run("calls-raw")
    prediction = predictions_in(course_cells(START.lesson))["calls-raw"]
    assert prediction.wrong_ideas["A"] in reply and prediction.explanation in reply
    assert prediction.wrong_ideas["B"] not in reply
    assert run("calls-raw") == "" and guessing.guess("00", "calls-raw").buttons.value is None


def test_a_right_choice_in_an_editor_that_sends_no_cell_id(run):
    buttons = guessing.guess("00", "calls-raw")
    buttons.buttons.value = buttons.prediction.right
    assert "you were right" in run(None, buttons.prediction.experiment.source)


def test_a_question_that_an_upgrade_removed():
    with pytest.raises(CompanionError, match="no longer has that question"):
        guessing.guess("00", "gone")
