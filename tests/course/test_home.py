"""The home page says what the workspace's files say."""

import gettext
import html
import re
from urllib.parse import unquote

import pytest

from companion.cli import main
from companion.course import catalogue, home, progress, workspace
from companion.course.cells import read_cells
from companion.course.starting_over import reset_chapter
from companion.render import messages

FIRST, SECOND = "start-count-turns", "start-first-run"


@pytest.fixture
def work(tmp_path):
    main(["start", str(tmp_path), "--no-launch"])
    return tmp_path


def stored(work):
    return (work / home.PAGE).read_text(encoding="utf-8")


def test_every_chapter_and_exercise_has_a_link_that_leads_to_it(work):
    addresses = {html.unescape(each) for each in re.findall('href="(.*?)"', stored(work))}
    for address in addresses:
        name, _, anchor = address.partition("#")
        cells = read_cells(work / unquote(name))
        headings = [text.replace(" ", "-") for cell in cells for _, text in cell.headings]
        assert anchor in ["", *headings]
    assert {f"notebooks/{each.name}.ipynb" for each in catalogue.chapters()} <= addresses
    assert sum("#" in each for each in addresses) == len(progress.read_all(work))


def test_passes_solutions_and_mistakes(work):
    assert "Review" not in stored(work) and "from memory" not in stored(work)
    progress.record(work, FIRST, "wrong", "key", "Add `await`.\n\n# <img src=x> $1 or $2")
    progress.record_solution(work, FIRST)
    progress.record(work, FIRST, "passed")
    page = home.page(work)
    assert re.search(r"\b1 of \d+ exercises passed", page)
    assert re.search("Carry on with the exercise <a[^>]*>Your own first run", page)
    assert re.search("Try <a[^>]*>Count the turns</a> again from memory", page)
    assert "Add <code>await</code>." in page
    assert not any(markup in page for markup in ("<img", "$", "\n\n"))


def test_what_an_upgrade_changed(work, monkeypatch):
    mine, new = "exercises/04_clone.ipynb", "exercises/04_clone.new.ipynb"
    upgrade = workspace.Upgrade(0, ["notebooks/05_tools.ipynb"], [], {mine: new})
    assert "upgrade" not in stored(work)
    monkeypatch.setattr(workspace, "last_upgrade", lambda folder: upgrade)
    assert "1 file is new" in home.page(work) and new not in home.page(work)
    (work / new).touch()
    assert f'href="{new}"' in home.page(work)


def test_a_learners_own_file_of_that_name_is_kept(work):
    (work / home.PAGE).write_text("My notes")
    home.write(work)
    home.write(work)
    assert [path.read_text() for path in work.glob("backups/*")] == ["My notes"]


def test_a_translation_may_reorder_the_links(work, monkeypatch):
    class Chinese(gettext.NullTranslations):
        def gettext(self, text):
            return "练习{exercise}之前请读{lesson}。" if text.startswith("Read the les") else text

    monkeypatch.setattr(messages, "_catalogue", Chinese())
    home.write(work)
    assert re.search('练习<a href="exercises/.*之前请读<a href="notebooks/', stored(work))


def test_resetting_from_a_notebook(work, monkeypatch):
    monkeypatch.chdir(work)
    progress.record(work, FIRST, "passed")
    home.write(work)
    widget = reset_chapter()
    widget.button.click()
    assert progress.read(work, FIRST).passed
    widget.chapter.value = catalogue.find_chapter("00")
    widget.button.click()
    widget.button.click()
    assert re.search(r"\b0 of \d+ exercises", stored(work)) and "backups/00" in widget.message.value
    assert len(list(work.glob(f"backups/*/progress/{FIRST}.json"))) == 1
