"""Notebooks as people really hand them in."""

import json
import shutil

import pytest
from handins import (
    COUNT,
    FIELDS,
    RUN,
    START,
    adding,
    anonymous,
    answering,
    grade,
    hand_in,
    outcomes,
    reference,
    solved,
    starter,
    without,
)

from companion.classroom.grading import cells, handins
from companion.classroom.grading.plan import Check, plan
from companion.course import catalogue, progress, workspace

WRONG = reference(COUNT).replace(": 2", ": 7")
each_chapter = pytest.mark.parametrize("chapter", catalogue.chapters(), ids=lambda each: each.name)


def half_right():
    return answering(COUNT, WRONG)


def with_crlf():
    notebook = half_right()
    for cell in notebook["cells"]:
        cell["source"] = cell["source"].replace("\n", "\r\n").splitlines(keepends=True)
    return json.dumps(notebook, indent=1).replace("\n", "\r\n").encode("utf-8-sig")


def doubled():
    notebook = half_right()
    notebook["cells"] = [cell for cell in notebook["cells"] for _ in range(2)]
    return notebook


FORMS = {
    "colab": lambda: anonymous(half_right()),
    "crlf and a byte order mark": with_crlf,
    "utf-16": lambda: json.dumps(half_right()).encode("utf-16"),
    "every cell doubled": doubled,
    "checks deleted": lambda: without(half_right(), "-check"),
    "set-up deleted": lambda: without(half_right(), "setup"),
    "answers alone": lambda: anonymous(
        without(half_right(), "title", "setup", "-task", "-hints", "-check", "next")
    ),
    "a broken go, then a better": lambda: adding(half_right(), f"{RUN}-hints", "async def ask("),
    "answer below its check": lambda: adding(
        solved(**{f"{COUNT}-answer": WRONG, f"{RUN}-answer": starter(RUN)}),
        f"{RUN}-check",
        reference(RUN),
    ),
    "an experiment after the check": lambda: adding(half_right(), f"{RUN}-check", "ask = None"),
    "set-up that needs colab": lambda: solved(
        **{"setup": "from google.colab import drive", f"{COUNT}-answer": WRONG}
    ),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    results = grade(hand_in(tmp_path_factory.mktemp("clean") / "ada", half_right()))
    assert outcomes(results) == ["wrong", "passed"]
    return results


def found(folder, chapter=START):
    (learner,) = handins.learners_in([folder])
    return handins.find(learner, [chapter])[0]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gets_the_results_of_the_clean_notebook(tmp_path, clean, form):
    assert grade(hand_in(tmp_path / "ada", FORMS[form](), "00_start_here (1).ipynb")) == clean


def test_a_deleted_answer_is_unattempted(tmp_path):
    notebook = without(solved(), f"{COUNT}-answer")
    assert outcomes(grade(hand_in(tmp_path, notebook))) == ["unattempted", "passed"]


@each_chapter
@pytest.mark.parametrize("deleted", [(), ("-check",), ("-task", "-hints")], ids=str)
def test_without_ids_each_answer_is_still_paired_with_its_check(tmp_path, chapter, deleted):
    hand_in(tmp_path, anonymous(without(solved(chapter), *deleted)), "Untitled.ipynb")
    steps = plan(chapter, cells.read_cells(found(tmp_path, chapter).path))
    checks = [step for step in steps if isinstance(step, Check)]
    assert [(check.exercise, check.answer.source, check.untouched) for check in checks] == [
        (id, reference(id), False) for id in chapter.exercise_ids
    ]


@each_chapter
def test_the_courses_own_code_is_put_back_when_it_is_deleted(tmp_path, chapter):
    def definitions(notebook):
        path = hand_in(tmp_path, notebook) / START.exercises.name
        steps = plan(chapter, cells.read_cells(path))
        return [step.source for step in steps if not isinstance(step, Check) and step.defines]

    assert definitions(without(solved(chapter), "setup", "-given")) == definitions(solved(chapter))


@each_chapter
def test_a_lesson_is_not_taken_for_a_hand_in(tmp_path, chapter):
    hand_in(tmp_path, anonymous(json.loads(chapter.lesson.read_bytes())), chapter.lesson.name)
    assert "is missing" in found(tmp_path, chapter).reason
    hand_in(tmp_path, solved(chapter), f"{chapter.name} (1).ipynb")
    assert found(tmp_path, chapter).path.name == f"{chapter.name} (1).ipynb"


def test_a_workspace_is_graded_by_its_exercise_notebook_alone(tmp_path, clean):
    ada, name = tmp_path / "ada", START.exercises.name
    workspace.update(ada)
    hand_in(ada / "exercises", solved())
    workspace.reset(ada, START)
    hand_in(ada / "exercises", half_right())
    hand_in(ada / "exercises" / ".ipynb_checkpoints", solved())
    hand_in(ada / "notebooks", b"a damaged lesson")
    shutil.copy(START.exercises, ada / "exercises" / name.replace(".ipynb", ".new.ipynb"))
    progress.record(ada, COUNT, "passed", "")
    assert grade(ada) == clean
    assert set(outcomes(grade(ada, chapter=FIELDS))) == {"unattempted"}


def test_two_different_copies_are_both_named_and_equal_ones_are_one(tmp_path):
    hand_in(tmp_path, solved())
    hand_in(tmp_path, anonymous(solved()), "again.ipynb.txt")
    assert isinstance(found(tmp_path), handins.HandIn)
    (tmp_path / "again.ipynb.txt").unlink()
    hand_in(tmp_path, half_right(), "final.ipynb")
    results = grade(tmp_path)
    assert outcomes(results) == ["crashed", "crashed"]
    assert "00_start_here.ipynb and final.ipynb" in results[0].message


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (b"", "is empty"),
        (START.exercises.read_bytes()[:900], "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (b'{"cells": ["\xe9"]}', "not UTF-8"),
        (b'{"worksheets": []}', "format 4"),
        (b'{"cells": [null]}', "format 4"),
        (b'{"cells": [{"cell_type": "code", "source": [1]}]}', "format 4"),
        (json.dumps({"cells": [{}] * 1001}).encode(), "limit of 1000 cells"),
        (b" " * (20 * 2**20 + 1), "limit of 20 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_notebook_is_reported_by_name(tmp_path, content, says):
    results = grade(hand_in(tmp_path, content))
    assert outcomes(results) == ["crashed", "crashed"]
    assert results[0].message.startswith("00_start_here.ipynb ") and says in results[0].message


def test_a_missing_notebook_mentions_what_could_have_been_it(tmp_path):
    hand_in(hand_in(tmp_path, b"PK", "work.zip"), b"{", "mine.ipynb")
    result = grade(tmp_path)[0]
    assert result.outcome == "unattempted"
    assert all(text in result.message for text in ("is missing", "work.zip", "mine.ipynb"))


def test_folders_with_one_name_are_told_apart_by_their_parents(tmp_path):
    folders = [tmp_path / name for name in ("ada/work", "ben/work", "chen", "chen")]
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
    names = [learner.name for learner in handins.learners_in(folders)]
    assert names == ["ada/work", "ben/work", "chen"]
