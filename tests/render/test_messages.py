"""Every message can be extracted and translated, and is given the fields that it names."""

import ast
import string
from collections import defaultdict
from pathlib import Path

import companion
from companion.render.messages import KEYWORDS, Hint, all_of, plural

PACKAGE = Path(companion.__file__).parent
LITERALS = {"tr": 1, "phrase": 1, "plural": 2, "Hint": 2}


def calls():
    for path in sorted(PACKAGE.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") in KEYWORDS:
                yield path.relative_to(PACKAGE), node


def test_a_message_is_a_literal_with_exactly_the_fields_that_it_is_given():
    faults = []
    for path, call in calls():
        name, place = call.func.id, f"{path}:{call.lineno}"
        texts = call.args[: LITERALS[name]]
        if not all(isinstance(text, ast.Constant) for text in texts):
            faults.append(f"{place} is not a literal")
            continue
        parts = (part for text in texts for part in string.Formatter().parse(text.value))
        named = {field for _, field, _, _ in parts if field is not None}
        named -= {"n"} if name == "plural" else set()
        given = {keyword.arg for keyword in call.keywords}
        if not (given <= named if name == "phrase" else given == named):
            faults.append(f"{place} names {named} and is given {given}")
    assert not faults, "\n".join(faults)


def test_a_key_names_one_mistake_in_its_module():
    texts = defaultdict(set)
    for path, call in calls():
        if call.func.id == "Hint":
            key, text = map(ast.unparse, call.args[:2])
            texts[str(path), key].add(text)
    assert texts and not [place for place, found in texts.items() if len(found) > 1]


def test_fields_plurals_and_lists_are_worded():
    assert str(Hint("key", "Read {name}.", name="{x}")) == "Read {x}."
    assert [plural("{n} run", "{n} runs", n) for n in (1, 2)] == ["1 run", "2 runs"]
    assert all_of("abc") == "a, b and c"
