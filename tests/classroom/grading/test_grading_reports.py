"""The `grade` command, and the four forms of its results."""

import csv
import io
import json
import os
import re
import signal

import pytest
from handins import (
    COUNT,
    RUN,
    START,
    answering,
    command,
    hand_in,
    laid_out,
    reference,
    solved,
    zipped,
)
from rich.console import Console

from companion.classroom.grading import pages, reports, terminal
from companion.classroom.grading.results import Grades, Result, Sheet
from companion.cli import main

EXERCISES = len(START.exercise_ids)


def sheet(learner, message="", outcome="wrong", mistake="key", summary="Look again.", notes=()):
    result = Result(learner, START.name, COUNT, outcome, message, mistake, summary)
    return Sheet(learner, [result], notes)


def rows(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


@pytest.fixture(autouse=True)
def signal_handlers_left_alone(monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)


def test_a_download_is_graded_to_the_end_whatever_the_shell_holds(tmp_path):
    secrets = dict.fromkeys(("OPENAI_API_KEY", "COMPANION_MODEL", "OTHER_API_KEY"), "made-up")
    shell = {"all_proxy": "socks5://proxy.invalid", "SSL_CERT_FILE": str(tmp_path / "gone.pem")}
    nosy = f"import os\nassert 'made-up' not in os.environ.values()\n{reference(COUNT)}"
    download = {
        "ada_1_11_00_start_here.ipynb": b"{",
        "ben_LATE_2_12_mine.ipynb": answering(COUNT, reference(COUNT).replace(": 2", ": 7")),
        "陈_3_13_work.zip": zipped({"exercises/00_start_here.ipynb": answering(COUNT, nosy)}),
    }
    path, out = hand_in(tmp_path, zipped(download), "all.zip") / "all.zip", tmp_path / "out"
    files = [f"--{kind}={out / kind}" for kind in ("json", "csv", "html", "gradebook", "feedback")]
    with command(path, "--chapters", "0", "--jobs", "2", *files, env=secrets | shell) as grader:
        table, errors = grader.communicate()
    assert (grader.returncode, errors) == (1, "")

    report = json.loads((out / "json").read_bytes())
    assert report["format"] == 1
    assert report["results"][2 * EXERCISES + 1] == {
        "learner": "陈",
        "notebook": "00_start_here",
        "exercise": RUN,
        "outcome": "passed",
        "message": f"Passed: {RUN}",
    }
    outcomes = [row["outcome"] for row in report["results"]]
    assert outcomes == ["crashed"] * EXERCISES + ["wrong"] + ["passed"] * (2 * EXERCISES - 1)
    assert [note["learner"] for note in report["not_graded"]] == ["ada"]
    assert rows((out / "csv").read_bytes()) == report["results"]
    for text in (table, (out / "html").read_text(encoding="utf-8")):
        assert f"{2 * EXERCISES - 1} of {3 * EXERCISES} answers passed" in text
        assert "00_start_here.ipynb is damaged" in text and "Most common mistakes" in text
    book = rows((out / "gradebook").read_bytes())
    assert [(row["learner"], row["id"], row[START.name], row["passed"]) for row in book] == [
        ("ada", "1", "", ""),
        ("ben", "2", str(EXERCISES - 1), str(EXERCISES - 1)),
        ("陈", "3", str(EXERCISES), str(EXERCISES)),
    ]
    assert "is damaged" in book[0]["notes"] and book[0]["exercises"] == str(EXERCISES)
    assert sorted(os.listdir(out / "feedback")) == ["ada.html", "ben.html", "陈.html"]


def test_reports_among_the_hand_ins_are_not_taken_for_work(tmp_path, capsys):
    laid_out(tmp_path, {f"{name}/mine.ipynb": START.exercises.read_bytes() for name in "ab"})
    call = [str(tmp_path), "--chapters=0", f"--feedback={tmp_path}/f", f"--csv={tmp_path}/g"]
    first, second = ((main(["grade", *call]), capsys.readouterr().out) for _ in range(2))
    assert first == second and f"0 of {2 * EXERCISES}" in first[1]


def test_work_that_belongs_to_nobody_is_named_and_exits_1(tmp_path, capsys):
    laid_out(tmp_path, {"a/mine.ipynb": solved(), "b/mine.ipynb": solved(), "list.csv": b""})
    assert main(["grade", str(tmp_path), "--chapters", "00"]) == 0
    assert main(["grade", str(hand_in(tmp_path, solved(), "late.ipynb")), "--chapters", "00"]) == 1
    assert "late.ipynb and" in capsys.readouterr().out


def test_it_exits_0_when_all_passed(tmp_path):
    assert main(["grade", str(hand_in(tmp_path, solved())), "--chapters", "00"]) == 0


def test_the_timeout_is_the_one_given(tmp_path, capsys):
    hand_in(tmp_path, answering(RUN, "import time\ntime.sleep(300)"))
    assert main(["grade", str(tmp_path), "--chapters", "00", "--timeout", "1.5"]) == 1
    assert "no result after 1.5 seconds" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["nobody"], "nobody is not a folder"),
        ([".", "--chapters", "99"], "no chapter '99'"),
        ([".", "--chapters", ""], "commas"),
        ([".", "--jobs", "0"], "more than 0"),
        ([".", "--timeout", "nan"], "more than 0"),
        ([".", "--json", "."], "name of a file"),
        ([".", "--html", "00_start_here.ipynb"], "name of a file"),
        ([".", "--json", "a", "--csv", "a"], "a file each"),
        ([".", "--html", "submissions.zip"], "name of a file"),
        ([".", "--feedback", ".."], "its pages alone"),
    ],
)
def test_a_wrong_call_exits_2(tmp_path, monkeypatch, capsys, arguments, says):
    monkeypatch.chdir(tmp_path)
    assert main(["grade", *arguments]) == 2
    assert says in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "written"),
    [
        *((name, f"'{name}") for name in ("=1+1", " +x", "-x", "@x", "007", "3-4", "1" * 16)),
        *((name, name) for name in ("Zoë", 'a,"b"\nc', "20417", "2 Fast")),
    ],
)
def test_a_spreadsheet_reads_names_and_messages_as_text(name, written):
    grades = Grades([sheet(name, name, notes=[name])])
    for form, column in [(reports.as_csv, "message"), (reports.as_gradebook, "notes")]:
        assert form(grades).startswith(b"\xef\xbb\xbf")
        (row,) = rows(form(grades))
        assert row["learner"] == row[column] == written


def test_the_pages_escape_everything_and_load_nothing():
    markup = '"><script>alert(1)</script>'
    grades = Grades([sheet(markup, markup, summary=markup, notes=[markup])], [markup])
    for page in (pages.as_html(grades), *dict(pages.feedback(grades)).values()):
        assert b"&lt;script&gt;" in page
        assert not any(text in page for text in (b"<script", b"src=", b"<link", b"url("))


def test_the_class_page_names_who_made_a_mistake_and_what_was_not_graded():
    grades = Grades([sheet("ada"), sheet("ben", notes=["torn.ipynb is empty."])], ["A stray."])
    page = pages.as_html(grades).decode()
    ungraded, mistakes = page.split('id="not-graded"')[1].split("Most common mistakes")
    assert "<td>ben</td><td>torn.ipynb is empty.</td>" in ungraded and "A stray." in ungraded
    assert re.findall(r">(\w+)</a>", mistakes) == ["ada", "ben"]
    assert set(re.findall(r'href="#([^"]+)', page)) == set(re.findall(r'id="([^"]+)', page))


def test_a_feedback_page_shows_one_learners_work_alone():
    names = ["Ada", "ada", "ada/work", "../ada", "nul", "陈", "?", "x" * 300]
    sheets = [sheet(name, f"<{n}>", notes=[f"<{n}>"]) for n, name in enumerate(names)]
    written = list(pages.feedback(Grades(sheets, ["<99>"])))
    assert len({file.lower() for file, _ in written}) == len(names)
    for number, (file, page) in enumerate(written):
        assert re.fullmatch(r"(?!nul)\w{1,70}\.html", file)
        assert re.findall(r"&lt;(\d+)&gt;", page.decode()) == [str(number)] * 2


def test_the_terminal_takes_no_name_for_markup():
    console = Console(file=io.StringIO(), width=100)
    terminal.show(Grades([sheet("[red]ada[/x] :smile:", "[/bold]")]), console)
    assert all(text in console.file.getvalue() for text in ("[red]ada[/x] :smile:", "[/bold]"))


def test_mistakes_are_counted_by_key_and_not_starting_is_none():
    sheets = [
        sheet("a", mistake="rare"),
        *(sheet(name, summary=name) for name in "bc"),
        *(sheet(name, outcome="unattempted", mistake="not-started") for name in "def"),
    ]
    assert [mistake.learners for mistake in Grades(sheets).mistakes] == [("b", "c"), ("a",)]
