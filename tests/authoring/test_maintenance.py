"""How drift sorts changes, and what mutation breaks."""

import pytest
from nbformat import v4

from companion.authoring.changes import changes
from companion.authoring.mutants import mutants
from companion.course import fences

CITATION = "Agent.clone (agents/agent.py:599-641, fingerprint d64932b5)"
NOTICE = "This course was written for openai-agents 0.30.0, and you have 0.25.0.\n"


def shown(text):
    return v4.new_output("display_data", {"text/plain": text})


def raised(name):
    return v4.new_output("error", ename=name, evalue="", traceback=[])


def kinds(*cells):
    saved, fresh = (
        v4.new_notebook(cells=[v4.new_code_cell(cell[0], outputs=cell[side]) for cell in cells])
        for side in (1, 2)
    )
    return [change.kind for change in changes(saved, fresh)]


@pytest.mark.parametrize(
    ("fresh", "expected"),
    [
        ([shown(CITATION)], []),
        ([v4.new_output("stream", name="stderr", text=NOTICE), shown(CITATION)], []),
        ([shown(CITATION.replace("599-641", "580-622"))], ["moved"]),
        ([shown(CITATION.replace("d649", "0000"))], ["source"]),
        ([raised("SourceNotFound")], ["source"]),
        ([shown(CITATION), shown("True")], ["behaviour"]),
        ([raised("NameError")], ["behaviour"]),
    ],
)
def test_drift_tells_the_kinds_apart(fresh, expected):
    assert kinds(("", [shown(CITATION)], fresh)) == expected


def test_drift_on_internal_names_and_after_an_error():
    assert kinds(
        ("run.readers('name')", [shown("a")], [shown("b")]),
        ("", [], [raised("TypeError")]),
        ("", [], [raised("NameError")]),
    ) == ["source", "behaviour", "knock-on"]


def test_only_the_answer_is_mutated_and_each_mutant_differs():
    cell = (
        "CAP = 5\ndef f(n):\n    # --- answer\n    if n > CAP:\n        log(n, loud=True)\n"
        "    return n\n    # --- starter\n    # pass\n    # --- end"
    )
    assert fences.starter(cell) == "CAP = 5\ndef f(n):\n    pass"
    made = list(mutants(fences.reference(cell), fences.answer_lines(cell)))
    assert {mutant.label for mutant in made} == {
        "drop if n > CAP:",
        "flip n > CAP",
        "move boundary of n > CAP",
        "drop log(n, loud=True)",
        "drop loud=",
        "change True",
        "None for return n",
    }
    assert len({mutant.source for mutant in made}) == len(made)
