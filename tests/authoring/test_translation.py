"""The translating machinery, on a third language that has nothing but catalogues."""

import io
import json
from dataclasses import replace

import pytest
from babel.messages.extract import extract

from companion.authoring import translate
from companion.authoring.build import write_prose
from companion.authoring.translation import passages
from companion.authoring.translation.catalogues import Catalogues
from companion.authoring.translation.faithful import differences
from companion.authoring.translation.passages import Passage
from companion.cli import main
from companion.course import catalogue, languages, progress
from companion.course.cells import read_cells
from companion.render.messages import KEYWORDS, all_of, plural

FIRST = catalogue.Chapter("00_start_here", "en")
TITLE = passages.of_notebook(FIRST.lesson)["title"]


@pytest.fixture
def german(tmp_path, monkeypatch):
    """Gives the language these translations, and generates its first chapter."""
    monkeypatch.setattr(catalogue, "TRANSLATIONS", tmp_path / "translations")
    monkeypatch.setattr(
        catalogue,
        "chapters",
        lambda edition=None: [replace(FIRST, language=edition or catalogue.language())],
    )
    monkeypatch.setattr(passages, "PAGES", ("README.md",))

    def give(prose=(), messages=()):
        catalogues = Catalogues("de")
        for name, words in [("prose/00_start_here", dict(prose)), ("messages/x", dict(messages))]:
            catalogues.current |= words
            catalogues.write(name, list(words))
        languages._compiled.cache_clear()
        write_prose("de")

    return give


def title():
    return read_cells(replace(FIRST, language="de").lesson)[0].source


def test_prose_is_replaced_and_code_is_shared(german):
    german({TITLE: "# Anfang"})
    ours, theirs = read_cells(replace(FIRST, language="de").lesson), read_cells(FIRST.lesson)
    assert title() == "# Anfang" and ours[1:] == theirs[1:]


def test_a_stale_passage_is_listed_falls_back_and_is_kept_for_the_translator(german):
    german({replace(TITLE, english="# An older start"): "# Anfang"})
    for _ in range(2):
        catalogues = Catalogues("de")
        (line,) = (line for line in translate.lacking(catalogues) if line.startswith("stale"))
        assert "notebooks/00_start_here#title" in line and title() == TITLE.english
        catalogues.write("prose/00_start_here", [TITLE])
        write_prose("de")
    kept = (languages.catalogues_of("de") / "prose" / "00_start_here.po").read_text("utf-8")
    assert all(part in kept for part in ("#, fuzzy", "# Anfang"))


def test_messages_plurals_and_lists_follow_the_language(german):
    german(messages={Passage(None, ("{n} run", "{n} runs")): ("{n} Lauf", "{n} Läufe")})
    languages.speak("de")
    assert [plural("{n} run", "{n} runs", n) for n in (1, 2)] == ["1 Lauf", "2 Läufe"]
    assert all_of("abc") == "a, b und c"
    assert plural("{n} turn", "{n} turns", 2) == "2 turns"


def test_changing_language_keeps_edits_and_passes_and_is_remembered(german, tmp_path, capsys):
    german({TITLE: "# Anfang"}, {Passage(None, "Your workspace is {folder}"): "Hier: {folder}"})
    work = tmp_path / "work"
    start = ["start", str(work), "--no-launch"]
    main(start)
    mine = work / "exercises" / FIRST.exercises.name
    notebook = json.loads(mine.read_bytes())
    notebook["cells"][1]["source"] = "mine = 1"
    mine.write_text(json.dumps(notebook), encoding="utf-8")
    progress.record(work, "start-count-turns", "passed")

    for extra, first_words in [(["--language", "de"], "# Anfang"), ([], "# Anfang")]:
        languages.speak("en")
        assert main([*start, *extra]) == 0 and "Hier: " in capsys.readouterr().out
        assert read_cells(work / "notebooks" / FIRST.lesson.name)[0].source == first_words
    main([*start, "--language", "en"])
    assert read_cells(work / "notebooks" / FIRST.lesson.name)[0].source == TITLE.english
    assert json.loads(mine.read_bytes()) == notebook
    assert progress.read_all(work)["start-count-turns"].passed


def test_an_unknown_language_gets_the_known_ones_and_makes_nothing(german, tmp_path, capsys):
    german()
    assert main(["start", str(tmp_path / "work"), "--no-launch", "--language", "../de"]) == 2
    assert "en and de" in capsys.readouterr().err and not (tmp_path / "work").exists()


@pytest.mark.parametrize(
    ("english", "wording", "kind"),
    [
        ("Call `run`.", "Rufe `Run` auf.", "code spans"),
        ("[x](a.ipynb#B)", "[y](a.ipynb#C)", "links"),
        ("## A", "# A", "heading marks"),
        ("Got {value!r}", "Kam {value}", "placeholders"),
        ("Got {value}", "Kam {value", "placeholders"),
        ("```python\nx = 1\n```", "```python\nx = 2\n```", "code"),
        ("```mermaid\na --> b\n```", "```mermaid\na b\n```", "arrows"),
    ],
)
def test_a_translation_may_not_change(english, wording, kind):
    passage = Passage(None, english)
    (found,) = differences(passage, wording, is_message=True)
    assert found.startswith(kind) and not list(differences(passage, english, is_message=True))


def test_babel_finds_no_message_that_we_miss():
    path = passages.PACKAGE / "course" / "workspace.py"
    found = extract("python", io.BytesIO(path.read_bytes()), KEYWORDS)
    assert {Passage(key, text) for _, text, _, key in found} == set(passages.of_module(path))
