"""What must be true of every chapter's notebooks."""

import ast
import json
import re
from functools import cache
from urllib.parse import unquote

import nbformat
import pytest

from companion.authoring.build import unsaved
from companion.authoring.derive import exercises_from, tags
from companion.authoring.rehearse import cell_source, run_cell
from companion.course import catalogue, fences
from companion.course.cells import read_cells
from companion.reading.symbols import SDK_FOLDER
from companion.running.offline import offline

CHAPTERS = [
    catalogue.Chapter(path.stem) for path in sorted(catalogue.ROOT.glob("notebooks/*.ipynb"))
]
each_chapter = pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda chapter: chapter.name)


def read(path):
    return nbformat.read(path, 4)


def saved_code_cells(chapter):
    cells = read(chapter.lesson).cells + read(chapter.solutions).cells
    return [cell for cell in cells if cell.cell_type == "code"]


@cache
def sdk_lines():
    lines = (
        line.strip()
        for path in SDK_FOLDER.rglob("*.py")
        for line in path.read_text(encoding="utf-8").splitlines()
    )
    return {line for line in lines if len(line) > 50}


def test_each_folder_has_the_same_chapters():
    solutions = [path.stem for path in sorted(catalogue.ROOT.glob("solutions/*.ipynb"))]
    assert [chapter.name for chapter in CHAPTERS] == solutions
    assert catalogue.chapters() == CHAPTERS


def test_exercise_ids_are_unique():
    ids = [id for chapter in CHAPTERS for id in chapter.exercise_ids]
    assert len(ids) == len(set(ids))


@pytest.mark.parametrize("helper", ["calls", "scripted", "told"])
def test_a_helper_is_the_same_in_every_lesson_that_has_it(helper):
    definitions = [
        ast.unparse(node)
        for chapter in CHAPTERS
        for cell in read(chapter.lesson).cells
        if cell.cell_type == "code"
        for node in ast.parse(cell.source).body
        if isinstance(node, ast.FunctionDef) and node.name == helper
    ]
    assert len(definitions) > 1 and len(set(definitions)) == 1


@each_chapter
def test_exercises_are_current(chapter):
    assert read(chapter.exercises) == exercises_from(read(chapter.solutions))


@each_chapter
def test_each_exercise_has_all_its_parts_in_order(chapter):
    assert len(chapter.exercise_ids) >= (2 if chapter.number == "00" else 5)
    cells = {cell.id: cell for cell in read(chapter.solutions).cells}
    for exercise in chapter.exercise_ids:
        ids = [f"{exercise}-{role}" for role in ("task", "hints", "answer", "check", "explanation")]
        assert [id for id in cells if id in ids] == ids
        _, hints, answer, check, explanation = (cells[id] for id in ids)
        assert hints.source.count("<details>") == 2
        assert [tags(cell) for cell in (answer, check, explanation)] == [
            ["answer"],
            ["check"],
            ["explanation"],
        ]
        assert check.source.startswith(f'check("{exercise}", ')
        assert "companion" not in fences.reference(answer.source).replace("companion.shop", "")


@each_chapter
def test_an_untouched_notebook_runs_everywhere_but_its_checks(chapter):
    namespace = {"__name__": "__main__"}
    with offline() as hosts:
        for cell in read(chapter.exercises).cells:
            if cell.cell_type == "code" and "check" not in tags(cell):
                run_cell(cell.source, f"<{cell.id}>", namespace)
    assert hosts == []
    handed = []
    for exercise in chapter.exercise_ids:
        exec(cell_source(exercise, "check"), namespace | {"check": lambda id, _: handed.append(id)})
    assert tuple(handed) == chapter.exercise_ids


@each_chapter
def test_nbval_has_something_to_compare_in_every_cell(chapter):
    for cell in saved_code_cells(chapter):
        assert cell.execution_count, cell.id
        assert not any(tag.startswith("nbval") for tag in tags(cell)), cell.id
        assert "NBVAL" not in cell.source, cell.id
        raised = any(output.output_type == "error" for output in cell.outputs)
        assert raised == ("raises-exception" in tags(cell)), cell.id


@each_chapter
def test_saved_outputs_hold_no_sdk_source_no_widget_and_no_path(chapter):
    for cell in saved_code_cells(chapter):
        for output in cell.outputs:
            data = output.get("data", {})
            assert not set(unsaved(output)) & set(data), cell.id
            assert not any("widget" in kind for kind in data), cell.id
            text = output.get("text") or data.get("text/plain", "")
            assert not {line.strip() for line in text.splitlines()} & sdk_lines(), cell.id
            assert not re.search(r"site-packages|/tmp/| at 0x", json.dumps(output)), cell.id


@each_chapter
def test_a_check_that_passes_says_only_that(chapter):
    cells = {cell.id: cell for cell in read(chapter.solutions).cells}
    for exercise in chapter.exercise_ids:
        assert [out.text for out in cells[f"{exercise}-check"].outputs] == [f"Passed: {exercise}\n"]


def broken_links(path):
    prose = "\n".join(cell.source for cell in read_cells(path) if cell.kind == "markdown")
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = (path.parent / target).resolve() if target else path
        if not linked.is_file() or linked.parent.name not in ("notebooks", "exercises"):
            yield target
        elif anchor:
            headings = [text for cell in read_cells(linked) for _, text in cell.headings]
            if unquote(anchor) not in [text.replace(" ", "-") for text in headings]:
                yield anchor


def test_a_link_to_a_comment_or_to_a_missing_heading_is_broken(tmp_path):
    links = "## The `run` loop\n[a](#The-run-loop) [b](#A-comment) [c](#Gone) [d](gone.ipynb)"
    cells = [nbformat.v4.new_markdown_cell(links), nbformat.v4.new_code_cell("# A comment")]
    (tmp_path / "notebooks").mkdir()
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "notebooks/a.ipynb")
    assert list(broken_links(tmp_path / "notebooks/a.ipynb")) == ["A-comment", "Gone", "gone.ipynb"]


@each_chapter
def test_links_lead_somewhere_that_a_workspace_has(chapter):
    assert [*broken_links(chapter.lesson), *broken_links(chapter.exercises)] == []
    lesson = [cell.source for cell in read_cells(chapter.lesson) if cell.kind == "markdown"]
    assert f"](../exercises/{chapter.name}.ipynb" in "\n".join(lesson)
