"""The class board, over progress files as a class really leaves them."""

import dataclasses
import shutil

import pytest

from companion.classroom.room import read_room
from companion.cli import main
from companion.course import progress

FIRST, SECOND = "start-count-turns", "start-first-run"


@pytest.fixture
def room(tmp_path):
    progress.record(tmp_path / "ada", FIRST, "passed", "")
    progress.record(tmp_path / "ada", SECOND, "wrong", "Add <b>await</b>.")
    progress.record(tmp_path / "[bold]陈", SECOND, "wrong", "Add <b>await</b>.")
    progress.record(tmp_path / "ben", SECOND, "crashed", "\x1b[2J")
    (tmp_path / "new/.companion").mkdir(parents=True)
    return tmp_path


def test_who_is_where_and_the_commonest_mistake(room):
    now = read_room([room])
    assert now.mistakes()[0] == ((SECOND, "Add <b>await</b>."), 2)
    assert "STUCK" not in str(now) and "no checks yet" in str(now)
    later = dataclasses.replace(now, now=now.now + 12 * 60)
    assert later.tables()[0].rows[0] == (
        "ada",
        "1",
        SECOND,
        "STUCK for 12 min, attempt 1",
        "12 min ago",
    )
    assert "<b>" not in later._repr_html_()


@pytest.mark.parametrize("damage", ["", '{"format": 1, "outc', "[]"])
def test_files_that_cannot_be_read_are_counted(room, damage):
    progress.path_of(room / "ada", SECOND).write_text(damage)
    (room / "new" / progress.FOLDER).touch()
    shown = str(read_room([room / "ada", room / "new"]))
    assert "passed (1 unreadable)" in shown and "folder unreadable" in shown


def test_a_time_that_is_no_number(room):
    path = progress.path_of(room / "ben", SECOND)
    path.write_text(path.read_text().replace('"checked_at":', '"checked_at": NaN, "was":'))
    assert "1 unreadable" in str(read_room([room]))


def test_workspaces_with_one_name_are_told_apart(room):
    for name in ("ada", "ben"):
        shutil.copytree(room / name, room / "homes" / name / "work")
    learners = read_room(sorted(room.glob("homes/*/work"))).learners
    assert [learner.name for learner in learners] == ["ada/work", "ben/work"]


def test_the_command_only_reads_and_keeps_text_as_text(room, capsys):
    before = {path: path.stat().st_mtime_ns for path in room.rglob("*")}
    assert main(["board", str(room)]) == 0
    shown = capsys.readouterr().out
    assert "[bold]陈" in shown and "\x1b" not in shown
    assert before == {path: path.stat().st_mtime_ns for path in room.rglob("*")}
    assert main(["board", str(room / "nobody")]) == 2
