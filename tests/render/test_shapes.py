"""Text forms line up in a terminal, and cannot steer one."""

import pytest
from rich.cells import cell_len

from companion.render import Code, Diagram, Folded, Note, Stack, Table

STEERING = "a\x1b[2Jb\x9b1m\rc\x07\u202e\ud800"


def test_columns_line_up_after_wide_and_combining_characters():
    lines = str(Table(("agent", "|"), [("订单助手", "|"), ("Zoe\u0308", "|"), ("x", "|")])).split(
        "\n"
    )
    assert {cell_len(line) for line in lines} == {11}


def test_a_long_chinese_cell_wraps_at_the_same_width():
    assert max(map(cell_len, str(Table((), [("订" * 100,)])).split("\n"))) == 72


@pytest.mark.parametrize(
    "view",
    [
        Note(STEERING),
        Code(STEERING),
        Table((STEERING,), [(STEERING,)]),
        Stack([Folded(STEERING, Note(STEERING))]),
        Diagram("flowchart LR", STEERING),
    ],
    ids=lambda view: type(view).__name__,
)
def test_control_codes_are_spelt_out_in_every_form(view):
    for text in (str(view), *view._repr_mimebundle_().values()):
        assert text.replace("\n", "").isprintable()
    assert r"\x1b[2J" in str(view)
