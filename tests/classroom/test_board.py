"""The class board, over progress files as a class really leaves them."""

import io
import random
import shutil
from collections import Counter

import pytest
from rich.console import Console

from companion.classroom.board_view import BoardView
from companion.classroom.room import STUCK_AFTER_SECONDS, State, read_room
from companion.cli import main
from companion.cli.board import drawn
from companion.course import catalogue, progress

FIRST, SECOND = "start-count-turns", "start-first-run"


@pytest.fixture
def clock(monkeypatch):
    now = [1_700_000_000]
    monkeypatch.setattr("time.time", lambda: now[0])
    return now


@pytest.fixture
def room(tmp_path, clock):
    progress.record(tmp_path / "ada", FIRST, "passed")
    clock[0] += 1
    progress.record(tmp_path / "ada", SECOND, "wrong", "await", "Add <b>await</b>.")
    progress.record(tmp_path / "[bold]陈", SECOND, "wrong", "await", "Add <b>await</b>.")
    progress.record(tmp_path / "ben", SECOND, "crashed", "other", "\x1b[2J")
    (tmp_path / "new/.companion").mkdir(parents=True)
    return tmp_path


def text(*folders):
    return str(BoardView(read_room(folders)))


def test_trying_then_stuck_then_quiet(room, clock):
    assert read_room([room]).mistakes()[0].learners == ("[bold]陈", "ada")
    assert "STUCK" not in text(room) and "no checks yet" in text(room)
    clock[0] += 12 * 60
    view = BoardView(read_room([room]))
    assert view.tiles()[1] == ("ada", "1", "STUCK 12 min, try 1", SECOND)
    assert "<b>await" not in view._repr_html_()
    clock[0] += 3 * 3600
    assert "quiet for 3 h" in text(room) and not read_room([room]).mistakes()
    progress.record(room / "ada", SECOND, "wrong", "await", "Add <b>await</b>.")
    assert "trying 0 min, try 2" in text(room)


class Simulated:
    """A learner, who knows the truth that the board has to work out from the files."""

    def __init__(self, folder, exercises, rng):
        self.folder, self.exercises, self.rng = folder, exercises, rng
        self.cells, self.at, self.edits = {}, 0, 0
        self.working_on = self.since = self.last_check = None

    def check(self, id, now):
        outcome, key, source = self.cells.get(id, ("unattempted", "blank", ""))
        progress.record(self.folder, id, outcome, key, f"Advice on {key}.", source)
        self.last_check = now
        return outcome

    def attempt(self, outcome, key, now):
        id, self.edits = self.exercises[self.at], self.edits + 1
        self.cells[id] = (outcome, key, str(self.edits))
        self.check(id, now)
        if id != self.working_on or self.since is None:
            self.since = now
        self.working_on = id
        if outcome == "passed":
            self.at, self.since = self.at + 1, None

    def act(self, now):
        weights = {"wrong": 5, "syntax": 2, "pass": 2, "run all": 3, "go back": 2, "move on": 1}
        (action,) = self.rng.choices(list(weights), list(weights.values()))
        if action == "run all":
            next(id for id in self.exercises if self.check(id, now) != "passed")
        elif action == "go back":
            self.check(self.rng.choice(self.exercises[: self.at + 1]), now)
        elif action == "syntax":
            self.attempt("crashed", "SyntaxError", now)
        elif action == "pass":
            self.attempt("passed", "", now)
        else:
            self.at += action == "move on"
            self.attempt("wrong", self.rng.choice("abc"), now)

    def state(self, now):
        if self.since is None:
            return State.PASSED if self.working_on else State.STARTING
        return State.STUCK if now - self.since >= STUCK_AFTER_SECONDS else State.TRYING


def test_an_hour_of_thirty_learners(tmp_path, clock):
    rng = random.Random(0)
    exercises = [id for chapter in catalogue.chapters() for id in chapter.exercise_ids]
    people = {f"learner{n}": Simulated(tmp_path / f"learner{n}", exercises, rng) for n in range(30)}
    seen = Counter()
    for minute in range(60):
        clock[0] += 60
        for person in people.values():
            if minute % 10 == 0 or rng.random() < 0.4:
                person.act(clock[0])
        room = read_room([tmp_path])
        states = {name: person.state(clock[0]) for name, person in people.items()}
        assert {each.name: each.state for each in room.learners} == states
        failing = {
            (name, person.working_on, person.cells[person.working_on][1])
            for name, person in people.items()
            if person.since
        }
        assert {(n, m.exercise, m.key) for m in room.mistakes() for n in m.learners} == failing
        seen.update(states.values())
    assert min(seen[state] for state in (State.STUCK, State.TRYING, State.PASSED)) > 100
    screen = io.StringIO()
    Console(file=screen, width=120).print(drawn(room))
    assert len(screen.getvalue().splitlines()) <= 30
    assert all(f"{name} " in screen.getvalue() for name in people)


def test_the_instructor_is_not_a_learner(room, monkeypatch):
    monkeypatch.chdir(room / "new")
    assert "new" not in [each.name for each in read_room([room]).learners]
    assert "Instructors, not listed: new." in text(room)
    assert len(read_room([room / "new"]).learners) == 1


def test_nor_is_another_member_of_the_instructors_group(room, monkeypatch):
    grp = pytest.importorskip("grp")
    (room / room.owner() / ".companion").mkdir(parents=True)
    group = grp.struct_group(("instructors", "", 0, [room.owner()]))
    monkeypatch.setattr(grp, "getgrnam", {"instructors": group}.__getitem__)
    assert read_room([room]).instructors == (room.owner(),)


@pytest.mark.parametrize("damage", ["", '{"format": 1, "outc', "[]"])
def test_files_that_cannot_be_read_are_counted(room, damage):
    progress.path_of(room / "ada", SECOND).write_text(damage)
    (room / "new" / progress.FOLDER).touch()
    shown = text(room / "ada", room / "new")
    assert "1 file unreadable" in shown and "folder unreadable" in shown


def test_a_time_that_is_no_number(room):
    path = progress.path_of(room / "ben", SECOND)
    path.write_text(path.read_text().replace('"checked_at":', '"checked_at": NaN, "was":'))
    assert "1 file unreadable" in text(room)


@pytest.mark.parametrize("place", ["work", "course/work"])
def test_workspaces_with_one_name_are_told_apart(room, place):
    for name in ("ada", "ben"):
        shutil.copytree(room / name, room / "homes" / name / place)
    learners = read_room(sorted(room.glob(f"homes/*/{place}"))).learners
    assert [learner.name for learner in learners] == [f"ada/{place}", f"ben/{place}"]


def test_the_command_only_reads_and_keeps_text_as_text(room, capsys):
    before = {path: path.stat().st_mtime_ns for path in room.rglob("*")}
    assert main(["board", str(room)]) == 0
    Console().print(drawn(read_room([room])))
    shown = capsys.readouterr().out
    assert shown.count("[bold]陈") == 4 and "\x1b" not in shown
    assert before == {path: path.stat().st_mtime_ns for path in room.rglob("*")}
    assert main(["board", str(room / "nobody")]) == 2
