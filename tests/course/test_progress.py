"""What is remembered of a learner's checks."""

import shutil
from pathlib import Path

import pytest

from companion.classroom.room import read_room
from companion.course import progress
from companion.render.errors import CompanionError

FIRST, SECOND = "start-count-turns", "start-first-run"
RELEASED = Path(__file__).with_name("progress_format_1")
"""Written by the first release's own `check`. Add a format; do not edit these."""


@pytest.mark.parametrize("later", ["wrong", "crashed", "timed_out", "unattempted"])
def test_a_pass_stays_a_pass(tmp_path, later):
    progress.record(tmp_path, FIRST, "passed")
    progress.record(tmp_path, FIRST, later, "key", "A hint.")
    result = progress.read(tmp_path, FIRST)
    assert result.passed and result.failing_since is None and not result.mistakes


def test_only_a_solution_seen_before_the_pass_counts(tmp_path):
    progress.record_solution(tmp_path, FIRST)
    for id in (FIRST, SECOND):
        progress.record(tmp_path, id, "passed")
    progress.record_solution(tmp_path, SECOND)
    assert [progress.read(tmp_path, id).saw_solution for id in (FIRST, SECOND)] == [True, False]


def test_carrying_on_follows_a_learner_who_skipped_ahead(tmp_path):
    order = list(progress.read_all(tmp_path))
    assert progress.next_up(progress.read_all(tmp_path)) == order[0]
    progress.record(tmp_path, order[20], "passed")
    assert progress.next_up(progress.read_all(tmp_path)) == order[21]
    for id in order[1:]:
        progress.record(tmp_path, id, "passed")
    assert progress.next_up(progress.read_all(tmp_path)) == order[0]


def test_format_1_opens_whole_and_is_carried_forward(tmp_path):
    shutil.copytree(RELEASED, tmp_path / progress.FOLDER)
    results = progress.read_all(tmp_path)
    assert [id for id, result in results.items() if result.passed] == [FIRST]
    assert results[SECOND].mistakes == [("", "The answer is of the wrong kind.")]
    assert results[SECOND].failing_since == results[SECOND].checked_at > 0
    assert results["clone-own-tools"].outcome == "crashed"
    assert results["fields-quiet-desk"].mistakes == []
    progress.record(tmp_path, FIRST, "wrong", "key", "A hint.")
    progress.record(tmp_path, SECOND, "passed")
    results = progress.read_all(tmp_path)
    assert results[FIRST].passed and results[SECOND].attempts == 2 and results[SECOND].mistakes


def test_a_mistake_in_format_1_counts_with_the_same_one_made_today(tmp_path, monkeypatch):
    (tmp_path / "old" / progress.FOLDER).mkdir(parents=True)
    shutil.copy(RELEASED / f"{SECOND}.json", tmp_path / "old" / progress.FOLDER)
    then = progress.read(tmp_path / "old", SECOND).checked_at
    monkeypatch.setattr("time.time", lambda: then + 60)
    wording = "The answer is of the wrong kind."
    progress.record(tmp_path / "new", SECOND, "wrong", "wrong-kind", wording)
    (mistake,) = read_room([tmp_path]).mistakes()
    assert mistake.learners == ("old", "new")


def test_a_newer_format_is_not_overwritten(tmp_path):
    path = progress.path_of(tmp_path, FIRST)
    path.parent.mkdir(parents=True)
    path.write_text('{"format": 99}')
    with pytest.raises(CompanionError, match="newer release"):
        progress.record(tmp_path, FIRST, "wrong")
    assert path.read_text() == '{"format": 99}'
