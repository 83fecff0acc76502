"""The `grade` command, and the four forms of its results."""

import csv
import io
import json
import signal

import pytest
from handins import COUNT, RUN, answering, command, hand_in, reference, solved
from rich.console import Console

from companion.classroom.grading import reports
from companion.classroom.grading.results import Mistake, Result, common_mistakes
from companion.cli import main


def result(learner, message="", outcome="wrong", advice="Look again."):
    return Result(learner, "00_start_here", COUNT, outcome, message, advice)


@pytest.fixture(autouse=True)
def signal_handlers_left_alone(monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)


def test_a_class_is_graded_to_the_end_with_no_key_in_reach(tmp_path):
    secrets = dict.fromkeys(("OPENAI_API_KEY", "COMPANION_MODEL", "OTHER_API_KEY"), "made-up")
    nosy = f"import os\nassert 'made-up' not in os.environ.values()\n{reference(COUNT)}"
    folders = [
        hand_in(tmp_path / "ada", b"{"),
        hand_in(tmp_path / "ben", answering(COUNT, reference(COUNT).replace(": 2", ": 7"))),
        hand_in(tmp_path / "陈", answering(COUNT, nosy)),
    ]
    files = [f"--{kind}={tmp_path}/out/grades.{kind}" for kind in ("json", "csv", "html")]
    with command(*folders, "--chapters", "0", "--jobs", "2", *files, env=secrets) as grader:
        table, errors = grader.communicate()
    assert (grader.returncode, errors) == (1, "")

    report = json.loads((tmp_path / "out/grades.json").read_bytes())
    assert report["format"] == 1
    assert report["results"][-1] == {
        "learner": "陈",
        "notebook": "00_start_here",
        "exercise": RUN,
        "outcome": "passed",
        "message": f"Passed: {RUN}",
    }
    outcomes = [row["outcome"] for row in report["results"]]
    assert outcomes == ["crashed", "crashed", "wrong", "passed", "passed", "passed"]
    with open(tmp_path / "out/grades.csv", encoding="utf-8-sig", newline="") as file:
        assert list(csv.DictReader(file)) == report["results"]
    for text in (table, (tmp_path / "out/grades.html").read_text(encoding="utf-8")):
        assert "3 of 6 answers passed" in text and "00_start_here.ipynb is damaged" in text
        assert "the reply to one model call" in text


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
    content = reports.as_csv([result(name, name)])
    assert content.startswith(b"\xef\xbb\xbf")
    (row,) = csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline=""))
    assert row["learner"] == row["message"] == written


def test_the_page_escapes_everything_and_loads_nothing():
    markup = '"><script>alert(1)</script>'
    page = reports.as_html([result(markup, markup, advice=markup)]).decode()
    assert page.count("&lt;script&gt;") == 4
    assert not any(text in page for text in ("<script", "src=", "<link", "url("))


def test_the_terminal_takes_no_name_for_markup():
    console = Console(file=io.StringIO(), width=100)
    reports.show([result("[red]ada[/x] :smile:", "[/bold]")], console)
    assert all(text in console.file.getvalue() for text in ("[red]ada[/x] :smile:", "[/bold]"))


def test_mistakes_are_counted_by_advice_and_not_starting_is_none():
    results = [
        result("a", advice="Rare."),
        *(result(name, message=name) for name in "bc"),
        *(result(name, outcome="unattempted", advice="Begin.") for name in "def"),
    ]
    expected = [Mistake(COUNT, "Look again.", 2), Mistake(COUNT, "Rare.", 1)]
    assert common_mistakes(results, 5) == expected
