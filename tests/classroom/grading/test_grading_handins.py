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
    grades_of,
    hand_in,
    laid_out,
    outcomes,
    reference,
    roll_of,
    solved,
    starter,
    without,
    zipped,
)

from companion.classroom.grading import gists, handins
from companion.classroom.grading.plan import Check, plan, starter_mark
from companion.course import catalogue, workspace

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
    "a chat before the answers": lambda: adding(half_right(), "setup", "talk_to(print)"),
    "an older set-up cell": lambda: changed(
        half_right(), "setup", "set_up()", "import agents\nagents.set_tracing_disabled(True)"
    ),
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
    return looked_at(folder, chapter)[0][0]


def looked_at(folder, chapter=START):
    with roll_of(folder) as roll:
        (learner,) = roll.learners
        return handins.find(learner, [chapter])


def blank():
    return json.loads(START.exercises.read_bytes())


def changed(notebook, id, old, new):
    (cell,) = (cell for cell in notebook["cells"] if cell["id"] == id)
    assert old in "".join(cell["source"])
    cell["source"] = "".join(cell["source"]).replace(old, new)
    return notebook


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
    steps = plan(chapter, gists.read_cells(found(tmp_path, chapter).copy.path))
    checks = [step for step in steps if isinstance(step, Check)]
    assert [(check.exercise, check.answer.source, check.untouched) for check in checks] == [
        (id, reference(id), False) for id in chapter.exercise_ids
    ]


@each_chapter
def test_the_courses_own_code_is_put_back_when_it_is_deleted(tmp_path, chapter):
    def definitions(notebook):
        path = hand_in(tmp_path, notebook) / START.exercises.name
        steps = plan(chapter, gists.read_cells(path))
        return [step.source for step in steps if not isinstance(step, Check) and step.defines]

    assert definitions(without(solved(chapter), "setup", "-given")) == definitions(solved(chapter))


@each_chapter
def test_a_notebook_whose_prose_is_not_todays_is_still_blank(tmp_path, chapter):
    notebook = anonymous(json.loads(chapter.exercises.read_bytes()))
    for cell in notebook["cells"]:
        if cell["cell_type"] == "markdown":
            cell["source"] = "".join(cell["source"]).replace("\n", " 译\n", 1)
    assert "as it was given out" in found(hand_in(tmp_path, notebook, "a.ipynb"), chapter).reason


@each_chapter
def test_a_lesson_is_not_taken_for_a_hand_in(tmp_path, chapter):
    hand_in(tmp_path, anonymous(json.loads(chapter.lesson.read_bytes())), chapter.lesson.name)
    assert f"is missing. {chapter.lesson.name} is a lesson" in found(tmp_path, chapter).reason
    hand_in(tmp_path, solved(chapter), f"{chapter.name} (1).ipynb")
    assert found(tmp_path, chapter).copy.path.name == f"{chapter.name} (1).ipynb"


def test_a_workspace_is_graded_by_its_exercise_notebook_alone(tmp_path, clean):
    ada, name = tmp_path / "ada", START.exercises.name
    workspace.update(ada)
    hand_in(ada / "exercises", solved())
    workspace.reset(ada, START)
    hand_in(ada / "exercises", half_right())
    hand_in(ada / "exercises" / ".ipynb_checkpoints", solved())
    shutil.copy(START.exercises, ada / "exercises" / name.replace(".ipynb", ".new.ipynb"))
    assert grade(ada) == clean
    assert looked_at(ada)[1] == [
        "exercises/00_start_here.new.ipynb has no answers in it.",
        "backups holds what was there before a reset.",
    ]
    whole = {
        p.relative_to(tmp_path).as_posix(): p.read_bytes() for p in ada.rglob("*") if p.is_file()
    }
    assert grade(hand_in(tmp_path, zipped(whole), "ada.zip") / "ada.zip") == clean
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


@pytest.mark.parametrize("name", ["Copy of 00_start_here", "mine", "mine.json", "MINE.IPYNB"])
def test_a_notebook_is_graded_whatever_its_ending(tmp_path, name):
    assert found(hand_in(tmp_path, half_right(), name)).copy.name == name


@pytest.mark.parametrize("kind", ["markdown", "raw"])
@pytest.mark.parametrize("saved", [dict, anonymous])
def test_an_answer_in_a_cell_that_is_not_code_is_told_so(tmp_path, kind, saved):
    notebook = answering(COUNT, starter(COUNT))
    for cell in notebook["cells"]:
        if cell["id"] in (f"{COUNT}-answer", f"{RUN}-answer"):
            cell["cell_type"] = kind
    left, written = grade(hand_in(tmp_path, saved(notebook)))
    assert (left.outcome, written.outcome) == ("unattempted", "crashed")
    assert "in a Markdown or raw cell" in written.message and "async def ask" in written.message


@pytest.mark.parametrize("cell", ["setup", f"{RUN}-answer"])
def test_stale_copies_from_upgrades_do_not_rival_the_learners_own(tmp_path, cell):
    old = "shop = Shop()" if cell == "setup" else "raise NotImplementedError"
    tree = {
        "exercises/00_start_here.ipynb": half_right(),
        "exercises/00_start_here.new.ipynb": changed(blank(), cell, old, f"{old}; older = 1"),
        "exercises/00_start_here.new-2.ipynb": blank(),
    }
    (entry,), notes = looked_at(laid_out(tmp_path, tree))
    assert entry.copy.name == "exercises/00_start_here.ipynb"
    assert [name in " ".join(notes) for name in tree] == [False, True, True]


def test_work_in_a_copy_from_an_upgrade_counts(tmp_path):
    begun = changed(blank(), f"{COUNT}-answer", "...", "2")
    hand_in(hand_in(tmp_path, blank()), begun, "00_start_here.new.ipynb")
    assert found(tmp_path).copy.name == "00_start_here.new.ipynb"
    begun["cells"][1]["execution_count"] = 1
    hand_in(hand_in(tmp_path, half_right()), begun, "00_start_here.new.ipynb")
    assert "2 different copies" in found(tmp_path).reason


def test_a_starter_of_an_earlier_release_is_no_answer(tmp_path, monkeypatch):
    notebook = changed(blank(), f"{RUN}-answer", "raise NotImplementedError", "return None")
    hand_in(tmp_path, notebook)
    assert grade(tmp_path)[1].outcome == "wrong"
    cells = gists.read_cells(tmp_path / START.exercises.name)
    marks = {starter_mark(RUN, cell) for cell in cells if cell.id == f"{RUN}-answer"}
    monkeypatch.setattr("companion.classroom.grading.plan._earlier_starters", lambda: marks)
    assert grade(tmp_path)[1].outcome == "unattempted"


def test_a_resubmission_in_a_zip_is_not_passed_over(tmp_path, clean):
    again = zipped({"exercises/00_start_here.ipynb": half_right()})
    ada = laid_out(tmp_path / "ada", {START.exercises.name: solved(), "resubmission.zip": again})
    assert "and resubmission.zip/exercises/00_start_here.ipynb" in found(ada).reason
    assert grade(hand_in(ada, blank())) == clean


@pytest.mark.parametrize("folder", ["notebooks", "solutions"])
def test_answers_saved_in_a_folder_that_the_course_also_has_are_found(tmp_path, folder):
    name = f"{folder}/{START.exercises.name}"
    laid_out(tmp_path, {f"exercises/{START.exercises.name}": blank(), name: half_right()})
    assert found(tmp_path).copy.name == name


def test_every_file_is_graded_or_named(tmp_path):
    others = {
        "again.7z": b"7z",
        "again.zip": b"PK",
        "answers.py": b"",
        "docs/answers.pdf": b"%PDF",
        "lesson.ipynb": START.lesson.read_bytes(),
        "scratch.ipynb": {"cells": []},
        "torn.ipynb": b"{",
        "unused.ipynb": blank(),
    }
    laid_out(tmp_path, {START.exercises.name: solved(), **others})
    (sheet,) = grades_of(tmp_path).sheets
    assert set(outcomes(sheet.results)) == {"passed"}
    assert [name for name in others if name not in " ".join(sheet.notes)] == []


def test_a_module_keeps_its_own_name_and_place_through_a_site_and_a_zip(tmp_path):
    notebook, helper = answering(COUNT, "from helper import counts"), reference(COUNT).encode()
    tree = {
        "ada_1_11_mine.ipynb": notebook,
        "ada_1_12_helper.py": helper,
        "ben_2_13_work.zip": zipped({"a/mine.ipynb": notebook, "a/helper.py": helper}),
    }
    assert outcomes(grade(laid_out(tmp_path, tree))) == ["passed"] * 4
