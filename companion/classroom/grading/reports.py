"""The results as JSON, CSV, a web page and a terminal table. Names and messages stay text."""

import csv
import io
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from jinja2 import Environment, StrictUndefined
from rich.console import Console
from rich.table import Table
from rich.text import Text

from companion.checking.outcomes import Outcome
from companion.classroom.grading.handins import MISSING
from companion.classroom.grading.results import Result, common_mistakes

FORMAT = 1
FIELDS = ("learner", "notebook", "exercise", "outcome", "message")
SIGNS: dict[Outcome, str] = {
    "passed": "+",
    "wrong": "x",
    "crashed": "!",
    "timed_out": "T",
    "unattempted": ".",
}
_COLOURS = {"passed": "green", "wrong": "yellow", "crashed": "red", "timed_out": "magenta"}
_FORMULA = re.compile(r"\s*[=+\-@]")
# Such as 007, 3-4 or 1e5. A short whole number comes through a spreadsheet unharmed.
_NUMBER_OR_DATE = re.compile(r"(?![1-9]\d{0,10}$)\d[\d.,:/eE -]*$")


def as_json(results: Sequence[Result]) -> bytes:
    rows = [{field: getattr(result, field) for field in FIELDS} for result in results]
    return json.dumps({"format": FORMAT, "results": rows}, indent=1).encode() + b"\n"


def as_csv(results: Sequence[Result]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(FIELDS)
    writer.writerows([_as_text(getattr(result, field)) for field in FIELDS] for result in results)
    # Without a byte order mark, Excel reads the file in the machine's old code page.
    return text.getvalue().encode("utf-8-sig")


def as_html(results: Sequence[Result]) -> bytes:
    template = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    learners = _grouped(results, lambda result: result.learner)
    page = environment.from_string(template).render(
        learners=learners,
        chapters=_grouped(next(iter(learners.values())), lambda result: result.notebook),
        passes=Counter(result.exercise for result in results if result.outcome == "passed"),
        mistakes=common_mistakes(results, 15),
        summary=_summary(results),
        signs=SIGNS,
    )
    return page.encode()


def show(results: Sequence[Result], console: Console) -> None:
    table = Table(box=None, pad_edge=False)
    for heading in ("Learner", "Passed", "Exercises, by chapter"):
        table.add_column(heading, overflow="fold")
    learners = _grouped(results, lambda result: result.learner)
    for learner, own in learners.items():
        chapters = _grouped(own, lambda result: result.notebook).values()
        signs = Text("  ").join(map(_signs, chapters))
        table.add_row(Text(learner), f"{_passed(own)} of {len(own)}", signs)
    console.print(table)
    key = "   ".join(f"{sign} {outcome.replace('_', ' ')}" for outcome, sign in SIGNS.items())
    console.print(Text(f"\n{key}"))
    for heading, lines in _notes(results, alone=len(learners) == 1).items():
        if lines:
            console.print(Text(f"\n{heading}", "bold"))
            console.print(Text("\n".join(lines)), soft_wrap=True)
    console.print(Text(f"\n{_summary(results)}"))


def _notes(results: Sequence[Result], alone: bool) -> dict[str, list[str]]:
    failed = [result for result in results if result.outcome not in ("passed", "unattempted")]
    # A result with no advice is about a whole notebook, and is repeated for each exercise in it.
    ungraded = (f"{each.learner}: {each.message}" for each in failed if not each.advice)
    absent = [each for each in results if not each.advice and MISSING in each.message]
    missing = [
        f"{learner}: {', '.join(dict.fromkeys(each.notebook[:2] for each in own))}."
        + own[0].message.partition(MISSING)[2]
        for learner, own in _grouped(absent, lambda result: result.learner).items()
    ]
    notes = {"Missing chapters": missing, "Not graded": list(dict.fromkeys(ungraded))}
    if alone:
        return notes | {"Messages": [result.message for result in failed if result.advice]}
    mistakes = common_mistakes(results, 5)
    lines = [f"{each.learners:>3}  {each.exercise}: {each.advice}" for each in mistakes]
    return notes | {"Most common mistakes": lines}


def _signs(chapter: Sequence[Result]) -> Text:
    signs = ((SIGNS[each.outcome], _COLOURS.get(each.outcome, "")) for each in chapter)
    return Text.assemble(f"{chapter[0].notebook[:2]}:", *signs)


def _summary(results: Sequence[Result]) -> str:
    return f"{_passed(results)} of {len(results)} answers passed."


def _passed(results: Sequence[Result]) -> int:
    return sum(result.outcome == "passed" for result in results)


def _grouped(results: Sequence[Result], key: Callable[[Result], str]) -> dict[str, list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[key(result)].append(result)
    return groups


def _as_text(value: str) -> str:
    return f"'{value}" if _FORMULA.match(value) or _NUMBER_OR_DATE.match(value) else value
