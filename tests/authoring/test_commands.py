"""`build`, `drift` and `mutate`, on a course of one small chapter."""

import sys
from concurrent.futures import ThreadPoolExecutor

import nbformat
import pytest
from nbformat import v4

from companion.authoring import build, drift, mutate
from companion.checking import judge, kit, registry
from companion.course import catalogue
from companion.render.messages import Hint, phrase

ANSWER = (
    "def fee(cents):\n    # --- answer\n    if cents > 100:\n        return 0\n    return 5\n"
    "    # --- starter\n    # raise NotImplementedError\n    # --- end"
)
SHOWS_A_SECRET = (
    "display({'text/plain': 'cited', 'text/html': 'code'}, raw=True, "
    "metadata={'companion': {'unsaved': ['text/html']}})"
)


def cell(id, source, *tags):
    new = v4.new_markdown_cell if "explanation" in tags else v4.new_code_cell
    return new(source, id=id, metadata={"tags": list(tags)})


def write(path, *cells):
    path.parent.mkdir(exist_ok=True)
    nbformat.write(v4.new_notebook(cells=list(cells)), path)


@pytest.fixture
def chapter(tmp_path, monkeypatch):
    monkeypatch.setattr(catalogue, "ROOT", tmp_path)
    monkeypatch.setattr(catalogue, "TRANSLATIONS", tmp_path / "translations")
    chapter = catalogue.Chapter("90_fees")
    write(
        chapter.lesson,
        cell("reads", "print(open('fact.txt').read())", "fact:fee"),
        cell("shows", SHOWS_A_SECRET),
        cell("raises", "1 / 0", "raises-exception"),
    )
    (tmp_path / "notebooks/fact.txt").write_text("five")
    cells = [
        cell("setup", "check = lambda id, answer: print(answer(1))", "setup"),
        cell("fee-answer", ANSWER, "answer"),
        cell("fee-check", "check('fee', fee)", "check"),
    ]
    write(chapter.solutions, *cells, cell("fee-explanation", "Because.", "explanation"))
    write(chapter.exercises, *cells)
    return chapter


def run(command, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["command", *arguments])
    return command.main()


def test_build_saves_outputs_and_drift_notices_when_they_change(chapter, monkeypatch, capsys):
    run(build, monkeypatch, "90")
    reads, shows, raises = (each.outputs[0] for each in nbformat.read(chapter.lesson, 4).cells)
    assert reads.text == "five\n" and shows.data == {"text/plain": "cited"}
    assert raises.traceback == ["ZeroDivisionError: division by zero"]
    _, answer, check = nbformat.read(chapter.exercises, 4).cells
    assert answer.source == "def fee(cents):\n    raise NotImplementedError" and not check.outputs
    assert run(drift, monkeypatch, "installed") == 0
    chapter.lesson.with_name("fact.txt").write_text("six")
    assert run(drift, monkeypatch, "installed", "90") == 1
    assert "behaviour reads [fee]\n      -five\n      +six" in capsys.readouterr().out


def test_a_failed_build_names_the_chapter_and_leaves_the_lesson(chapter, monkeypatch):
    chapter.lesson.with_name("fact.txt").unlink()
    before = chapter.lesson.read_bytes()
    with pytest.raises(SystemExit, match="(?s)90_fees.*FileNotFoundError"):
        run(build, monkeypatch)
    assert chapter.lesson.read_bytes() == before


def test_mutate_finds_the_case_that_a_checker_leaves_out(chapter, monkeypatch, capsys):
    fees = {1: 5, 101: 0}

    async def checker(fee):
        got = {cents: fee(cents) for cents in fees}
        kit.expect_equal(got, fees, says=phrase("{value}"), hint=Hint("fee", "Look again."))

    exercise = registry.Exercise("fee", "build", registry.function_of("cents"), checker, 60)
    for module in (judge, mutate):
        monkeypatch.setattr(module, "lookup", lambda id: exercise)
    monkeypatch.setattr(mutate, "ProcessPoolExecutor", ThreadPoolExecutor)
    answers = catalogue.ROOT / "tests/answers/90_fees.toml"
    answers.parent.mkdir(parents=True)
    answers.touch()
    assert run(mutate, monkeypatch) == 1
    assert 'SURVIVED "move boundary of cents > 100"' in capsys.readouterr().out
    answers.write_text('[fee.harmless]\n"move boundary of cents > 100" = "Nobody pays 100."')
    assert run(mutate, monkeypatch) == 0
    fees[1] = 6
    with pytest.raises(RuntimeError, match="reference for fee fails"):
        run(mutate, monkeypatch)


@pytest.mark.parametrize("command", [build, mutate])
def test_a_name_that_matches_nothing_is_refused(chapter, monkeypatch, command):
    with pytest.raises(SystemExit, match="2"):
        run(command, monkeypatch, "91")
