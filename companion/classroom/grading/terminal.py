"""The results as a table in the terminal."""

from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from companion.classroom.grading.results import SIGNS, WORDS, Grades, Result, score, summary
from companion.render.messages import tr

_COLOURS = {"passed": "green", "wrong": "yellow", "crashed": "red", "timed_out": "magenta"}


def show(grades: Grades, console: Console) -> None:
    table = Table(box=None, pad_edge=False)
    for heading in (tr("Learner"), tr("Passed"), tr("Exercises, by chapter")):
        table.add_column(heading, overflow="fold")
    for sheet in grades.sheets:
        signs = Text("  ").join(map(_signs, sheet.chapters.values()))
        table.add_row(Text(sheet.learner), score(sheet.results), signs)
    console.print(table)
    console.print(
        Text("\n" + "   ".join(f"{sign} {WORDS[each]()}" for each, sign in SIGNS.items()))
    )
    for heading, lines in _sections(grades).items():
        if lines:
            console.print(Text(f"\n{heading}", "bold"))
            console.print(Text("\n".join(lines)), soft_wrap=True)
    console.print(Text(f"\n{summary(grades.results)}"))


def _sections(grades: Grades) -> dict[str, list[str]]:
    notes = [f"{name}: {note}" if name else note for name, note in grades.not_graded]
    if len(grades.sheets) == 1:
        messages = [result.message for result in grades.results if result.failed]
        return {tr("Not graded"): notes, tr("Messages"): messages}
    lines = [f"{len(m.learners):>3}  {m.exercise}: {m.wording}" for m in grades.mistakes[:5]]
    return {tr("Not graded"): notes, tr("Most common mistakes"): lines}


def _signs(chapter: Sequence[Result]) -> Text:
    signs = ((SIGNS[each.outcome], _COLOURS.get(each.outcome, "")) for each in chapter)
    return Text.assemble(f"{chapter[0].notebook[:2]}:", *signs)
