"""The results as JSON and CSV, for programs and spreadsheets. Names and messages stay text."""

import csv
import io
import json
import re
from collections.abc import Iterable

from companion.classroom.grading.results import Grades, Result, Sheet, passes

FORMAT = 1
FIELDS = ("learner", "notebook", "exercise", "outcome", "message")
_FORMULA = re.compile(r"\s*[=+\-@]")
# Such as 007, 3-4 or 1e5. A short whole number comes through a spreadsheet unharmed.
_NUMBER_OR_DATE = re.compile(r"(?![1-9]\d{0,10}$)\d[\d.,:/eE -]*$")


def as_json(grades: Grades) -> bytes:
    rows = [{field: getattr(result, field) for field in FIELDS} for result in grades.results]
    report: dict[str, object] = {"format": FORMAT, "results": rows}
    if notes := grades.not_graded:
        report["not_graded"] = [{"learner": name, "message": note} for name, note in notes]
    return json.dumps(report, indent=1).encode() + b"\n"


def as_csv(grades: Grades) -> bytes:
    return _csv([FIELDS, *([getattr(each, field) for field in FIELDS] for each in grades.results)])


def as_gradebook(grades: Grades) -> bytes:
    heading = ["learner", "id", *grades.sheets[0].chapters, "passed", "exercises", "notes"]
    return _csv([heading, *map(_row, grades.sheets)])


def _row(sheet: Sheet) -> list[object]:
    marks = [_mark(chapter) for chapter in sheet.chapters.values()]
    total = None if None in marks else passes(sheet.results)
    return [sheet.learner, sheet.id, *marks, total, len(sheet.results), " ".join(sheet.notes)]


def _mark(chapter: list[Result]) -> int | None:
    """Work that could not be graded has no mark, which is not a mark of 0."""
    return None if chapter[0].outcome == "crashed" and not chapter[0].graded else passes(chapter)


def _csv(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_text, row) for row in rows)
    # Without a byte order mark, Excel reads the file in the machine's old code page.
    return text.getvalue().encode("utf-8-sig")


def _as_text(value: object) -> object:
    changed = isinstance(value, str) and (_FORMULA.match(value) or _NUMBER_OR_DATE.match(value))
    return f"'{value}" if changed else value
