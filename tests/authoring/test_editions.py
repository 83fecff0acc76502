"""The translations that we ship. A stale passage fails nothing here: it is shown in English."""

import nbformat
import pytest

from companion.authoring.translation import passages
from companion.authoring.translation.catalogues import Catalogues
from companion.authoring.translation.edition import Edition
from companion.authoring.translation.faithful import differences
from companion.course import catalogue, languages
from companion.course.cells import read_cells
from companion.course.predictions import predictions_in

pytestmark = pytest.mark.parametrize("language", languages.known()[1:])


def sources(notebook):
    return [(cell.id, cell.source) for cell in notebook.cells]


def test_each_passage_keeps_its_code_links_and_placeholders(language):
    current = Catalogues(language).current
    faults = [
        (name, passage.context, fault)
        for name, listed in passages.by_catalogue().items()
        for passage in listed
        if passage in current
        for fault in differences(passage, current[passage], is_message=name.startswith("messages"))
    ]
    assert current and not faults


def test_the_generated_files_are_current(language):
    edition = Edition(language)
    for chapter in catalogue.chapters("en"):
        for path, notebook in edition.notebooks(chapter.name).items():
            assert sources(nbformat.read(path, 4)) == sources(notebook), f"Run the build: {path}"
    for path, text in edition.pages().items():
        assert path.read_text(encoding="utf-8") == text, f"Run the build: {path}"


def test_each_prediction_has_the_answer_that_it_has_in_english(language):
    def answers(edition):
        return {
            (chapter.number, id): (each.right, list(each.choices), list(each.wrong_ideas))
            for chapter in catalogue.chapters(edition)
            for id, each in predictions_in(read_cells(chapter.lesson)).items()
        }

    assert answers(language) == answers("en")
