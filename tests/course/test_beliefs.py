"""The beliefs, the index that is made from the lessons' tags, and the quiz."""

import asyncio
import dataclasses
import html
import re
from typing import get_args, get_type_hints

import nbformat
import pytest
from agents import Agent
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from companion import quiz
from companion.chapters.ch16_fact_or_myth.experiments import EXPERIMENTS
from companion.course import catalogue
from companion.course.beliefs import Belief, beliefs, places
from companion.running.offline import offline
from companion.views.belief_index import belief_index


def test_every_belief_has_a_known_verdict_and_whole_sentences():
    for id, belief in beliefs().items():
        assert belief.verdict in get_args(get_type_hints(Belief)["verdict"]), id
        assert belief.claim.endswith(".") and belief.truth.endswith("."), id


def test_every_tag_has_a_belief():
    assert sorted(places().keys() - beliefs().keys()) == []


def test_every_belief_that_is_not_simply_true_has_a_lesson():
    shown = places()
    assert [id for id, b in beliefs().items() if b.verdict != "fact" and id not in shown] == []


def test_every_claim_in_the_quiz_has_a_lesson():
    assert sorted(EXPERIMENTS.keys() - places().keys()) == []


@pytest.fixture
def lesson(tmp_path, monkeypatch):
    def tagged(*ids):
        return new_code_cell("pass", metadata={"tags": [f"fact:{id}" for id in ids]})

    cells = [
        new_markdown_cell("# Mugs"),
        tagged("stateless-runs"),
        new_markdown_cell("## Is `a<b` 真?\n\n```bash\n# a comment\n```"),
        tagged("final-output-as", "stateless-runs"),
    ]
    for folder in ("notebooks", "exercises"):
        (tmp_path / folder).mkdir()
        nbformat.write(new_notebook(cells=cells), tmp_path / folder / "07_mugs.ipynb")
    monkeypatch.setattr(catalogue, "ROOT", tmp_path)


def test_the_index_links_each_tagged_belief_to_the_heading_above_its_first_cell(lesson):
    page = belief_index().as_html()
    assert re.findall('href="(.*?)"', page) == [
        "07_mugs.ipynb#Mugs",
        "07_mugs.ipynb#Is-a%3Cb-%E7%9C%9F?",
    ]
    assert "Is a&lt;b" in page and "07 Mugs (2)" in page
    for form in (html.unescape(page), belief_index().as_text()):
        assert beliefs()["final-output-as"].truth in form
        assert beliefs()["agent-fields"].claim not in form


def test_a_new_chapter_joins_the_index_and_leaves_the_compared_output_as_it_was(lesson, tmp_path):
    before = belief_index()._repr_mimebundle_()
    cell = new_code_cell("pass", metadata={"tags": ["fact:agent-fields"]})
    for folder in ("notebooks", "exercises"):
        notebook = new_notebook(cells=[new_markdown_cell("# Jugs"), cell])
        nbformat.write(notebook, tmp_path / folder / "23_jugs.ipynb")
    after = belief_index()._repr_mimebundle_()
    assert "23_jugs.ipynb#Jugs" in after["text/html"]
    assert after["text/plain"] == before["text/plain"]


def test_the_index_can_be_searched(lesson):
    found = belief_index("FINAL_OUTPUT").as_text()
    assert "Myth." in found and "Fact." not in found
    assert belief_index("teapot").as_text() == "No belief mentions 'teapot'."


@pytest.mark.parametrize("id", EXPERIMENTS)
def test_an_experiment_bears_out_the_explanation(id):
    with offline():
        holds, seen = asyncio.run(EXPERIMENTS[id]())
    assert beliefs()[id].verdict == ("fact" if holds else "myth"), seen


def play(widget, ids, guess):
    for id in ids:
        assert beliefs()[id].claim in widget.claim.text and widget.panel.text == ""
        (widget.fact if guess else widget.myth).click()
        assert beliefs()[id].truth in widget.panel.text and "async def" in widget.panel.text
        assert widget.panel.text.startswith("Right") == (guess == (beliefs()[id].verdict == "fact"))
        widget.next.click()


def test_the_quiz_explains_every_answer_keeps_score_and_asks_the_misses_again():
    widget = quiz()
    facts = [id for id in EXPERIMENTS if beliefs()[id].verdict == "fact"]
    play(widget, EXPERIMENTS, guess=False)
    assert f"{len(EXPERIMENTS) - len(facts)} of {len(EXPERIMENTS)} right" in widget.claim.text
    widget.next.click()
    play(widget, facts, guess=True)
    assert f"{len(facts)} of {len(facts)} right" in widget.claim.text
    widget.next.click()
    assert f"Claim 1 of {len(EXPERIMENTS)}" in widget.claim.text


def test_a_claim_cannot_be_skipped_or_answered_twice():
    widget = quiz()
    widget.next.click()
    widget.fact.click()
    widget.myth.click()
    assert "Claim 1 of" in widget.claim.text and widget.panel.text.startswith("No")


def test_the_verdict_follows_the_sdk_and_not_the_data_file(monkeypatch):
    monkeypatch.setattr(
        Agent, "clone", lambda self, **fields: dataclasses.replace(self, tools=[], **fields)
    )
    widget = quiz()
    for button in (widget.myth, widget.next, widget.myth):
        button.click()
    assert "Right: it is a myth." in widget.panel.text and "Trust the run" in widget.panel.text


def test_an_experiment_that_breaks_is_shown_and_the_quiz_goes_on(monkeypatch):
    monkeypatch.setitem(EXPERIMENTS, "model-sees-context", lambda: 1 / 0)
    widget = quiz()
    widget.myth.click()
    assert "ZeroDivisionError" in widget.panel.text
    widget.next.click()
    assert "Claim 2 of" in widget.claim.text
