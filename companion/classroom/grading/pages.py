"""The results as web pages: one for the instructor, and one for each learner."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from companion.classroom.grading.results import SIGNS, WORDS, Grades, score, summary
from companion.render.messages import tr

_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|(com|lpt)\d)(\.|$)")


def as_html(grades: Grades) -> bytes:
    return _render(
        "class.html",
        title=tr("Grades"),
        grades=grades,
        rows={sheet.learner: row for row, sheet in enumerate(grades.sheets, 1)},
        passes=Counter(each.exercise for each in grades.results if each.outcome == "passed"),
    )


def feedback(grades: Grades) -> Iterator[tuple[str, bytes]]:
    """A file name and a page for each learner. The template is given no one else's sheet."""
    taken = set()
    for sheet in grades.sheets:
        stem = re.sub(r"[^\w.-]+", "_", sheet.learner)[:60].strip("._") or "_"
        # Windows keeps some names for devices. There and on macOS, Ada.html is ada.html.
        while stem.casefold() in taken or _DEVICE.match(stem):
            stem = f"_{stem}"
        taken.add(stem.casefold())
        title = tr("Feedback for {learner}", learner=sheet.learner)
        yield f"{stem}.html", _render("learner.html", title=title, sheet=sheet)


def _render(template: str, **values: object) -> bytes:
    says = {
        "course": tr("Agents SDK Companion"),
        "learner": tr("Learner"),
        "learners": tr("Learners"),
        "exercise": tr("Exercise"),
        "passed": tr("Passed"),
        "who": tr("Who"),
        "why": tr("Why"),
        "not_graded": tr("Not graded"),
        "mistakes": tr("Most common mistakes"),
        "said": tr("What the check said"),
        "no_mistakes": tr("No answer that was attempted failed its check."),
        "grid": tr("Learners by exercises"),
        "choose": tr("Choose a sign to read its message."),
        "who_passed": tr("Learners who passed"),
    }
    page = _templates().get_template(template)
    shared = {"signs": SIGNS, "words": WORDS, "score": score, "summary": summary}
    return page.render(says=says, **shared, **values).encode()


@cache
def _templates() -> Environment:
    loader = PackageLoader("companion.classroom.grading")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
