"""Each lesson has one set-up cell, and its predictions agree with what their cells printed."""

import ast
import json
import re

import pytest

from companion.course import catalogue
from companion.course.cells import course_cells
from companion.course.predictions import output_text, predictions_in

CHAPTERS = catalogue.chapters()
each_chapter = pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda chapter: chapter.name)


def imported(cell):
    nodes = ast.walk(ast.parse(cell.source))
    return {name.name for node in nodes if isinstance(node, ast.ImportFrom) for name in node.names}


def borne_out(choice, output):
    """Whether the output holds every code span of the choice, each as whole words."""
    spans = re.findall(r"`([^`]+)`", choice)
    assert spans, f"Quote what the cell would print: {choice}"
    said = " ".join(output.split())
    patterns = (rf"(?<!\w){re.escape(' '.join(span.split()))}(?!\w)" for span in spans)
    return all(re.search(pattern, said) for pattern in patterns)


@each_chapter
def test_nothing_can_be_run_before_the_set_up_cell(chapter):
    for path in (chapter.lesson, chapter.solutions):
        first, *rest = [cell for cell in course_cells(path) if cell.is_code]
        assert "setup" in first.tags and re.search(r"(?m)^set_up\(\)$", first.source), path
        for cell in rest:
            assert "setup" not in cell.tags, cell.id
            assert not imported(cell) & {"Runner", "RealtimeRunner", "VoicePipeline"}, cell.id


@each_chapter
def test_the_stated_answer_is_the_only_choice_that_the_output_bears_out(chapter):
    saved = {cell["id"]: cell for cell in json.loads(chapter.lesson.read_bytes())["cells"]}
    predictions = predictions_in(course_cells(chapter.lesson))
    assert len(predictions) >= 2
    for id, prediction in predictions.items():
        output, choices = output_text(saved[id]), prediction.choices
        true = [letter for letter, choice in choices.items() if borne_out(choice, output)]
        assert true == [prediction.right], id
        assert len(choices) >= 2 and "**Predict.**" in prediction.question.source, id
        assert set(prediction.wrong_ideas) == set(choices) - {prediction.right}, id
        assert not prediction.answer.headings, id
    assert len({prediction.right for prediction in predictions.values()}) > 1


@each_chapter
def test_every_request_for_a_prediction_is_a_real_question(chapter):
    cells = course_cells(chapter.lesson)
    questions = {prediction.question.id for prediction in predictions_in(cells).values()}
    asking = r"(?i)\*\*predict\.|before you run|decide what it will|make a prediction"
    prose = (cell for cell in cells if not cell.is_code)
    assert {cell.id for cell in prose if re.search(asking, cell.source)} == questions
