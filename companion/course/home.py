"""A workspace's home page: a Markdown file that is written again whenever its facts change.

It needs no kernel, so it is right as soon as it opens. Its styles are inline and its colours
translucent, because JupyterLab keeps no others and the page may be light or dark.
"""

import re
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

from markupsafe import Markup, escape

from companion.course import catalogue, outline, progress, workspace
from companion.course.catalogue import Chapter
from companion.course.progress import Progress
from companion.course.storage import write_atomically
from companion.render import RULE
from companion.render.messages import phrase, plural, tr
from companion.render.text import one_line

PAGE = "Home.md"
_STAMP = b"<!-- Written by companion after every check. -->\n"
_MOST_TO_REVIEW = 3
_MARKS = {
    "passed": ("✓", "rgba(46,160,67,0.55)", phrase("passed")),
    "helped": ("S", "rgba(60,140,230,0.45)", phrase("passed after you saw the solution")),
    "failing": ("!", "rgba(255,170,0,0.55)", phrase("not yet")),
    "new": ("·", "rgba(128,128,128,0.18)", phrase("not started")),
}
Results = dict[str, Progress]


def write(folder: Path) -> None:
    path = folder / PAGE
    if path.is_file() and not (theirs := path.read_bytes()).startswith(_STAMP.rstrip()):
        write_atomically(folder / "backups" / f"{time.strftime('%Y%m%d-%H%M%S')}-{PAGE}", theirs)
    write_atomically(path, _STAMP + page(folder).encode() + b"\n")


def page(folder: Path) -> str:
    results = progress.read_all(folder)
    sections = [
        _top(results),
        _section(tr("What the last upgrade changed"), _upgrade(folder)),
        _chapters(results),
        _section(tr("Review your earlier mistakes"), _review(results)),
        _section(tr("Passed after you saw the solution"), _helped(results)),
        _section(tr("Short routes"), _routes()),
        _section(tr("Start a chapter again"), _reset()),
    ]
    # One block of HTML with no blank line, so that nothing in it is read as Markdown or a formula.
    body = "\n".join(filter(None, sections)).replace("$", "&#36;").replace("\\", "&#92;")
    return f'<div class="mathjax_ignore tex2jax_ignore">\n{body}\n</div>'


def _top(results: Results) -> Markup:
    passed = sum(result.passed for result in results.values())
    return Markup(
        '<h1 style="margin:0 0 12px">Agents SDK Companion</h1>'
        '<div style="padding:10px 14px;border-left:6px solid rgb(60,140,230);'
        'background:rgba(60,140,230,0.12);font-size:1.15em">{carry_on}</div>'
        '<p style="margin:12px 0 4px"><b>{count}</b> {written}</p>'
        '<div style="background:rgba(128,128,128,0.18)">'
        '<div style="height:10px;width:{percent:.0f}%;background:rgb(46,160,67)"></div></div>'
    ).format(
        carry_on=_carry_on(results),
        count=tr("{passed} of {total} exercises passed.", passed=passed, total=len(results)),
        written=tr("As of {time}.", time=time.strftime("%Y-%m-%d %H:%M")),
        percent=100 * passed / len(results),
    )


def _carry_on(results: Results) -> Markup:
    exercise = progress.next_up(results)
    if exercise is None:
        return escape(tr("You have passed every exercise."))
    chapter = catalogue.chapter_of(exercise)
    if any(results[id].attempts for id in chapter.exercise_ids):
        says = phrase("Carry on with the exercise {exercise}. Its lesson is {lesson}.")
    else:
        says = phrase("Read the lesson {lesson}, and then do the exercise {exercise}.")
    return _with_links(says, lesson=_lesson(chapter), exercise=_task(exercise))


def _chapters(results: Results) -> Markup:
    row = Markup(
        '<div style="display:flex;justify-content:space-between;padding:3px 0;border-bottom:{}">'
        '<span>{}</span><span style="white-space:nowrap;padding-left:10px">{}</span></div>'
    )
    parts = (
        Markup('<div style="flex:1 1 380px;margin-right:20px"><h3>{}</h3>{}</div>').format(
            name,
            Markup().join(row.format(RULE, _lesson(c), _squares(c, results)) for c in chapters),
        )
        for name, chapters in outline.parts()
    )
    key = Markup(" &ensp; ").join(
        Markup("{} {}").format(_square(kind), says()) for kind, (*_, says) in _MARKS.items()
    )
    return Markup('<div style="display:flex;flex-wrap:wrap">{}</div><p></p><p>{}<br>{}</p>').format(
        Markup().join(parts), tr("A title opens its lesson. Each square opens an exercise."), key
    )


def _squares(chapter: Chapter, results: Results) -> Markup:
    return Markup().join(
        Markup('<a href="{}" title="{}" style="color:inherit">{}</a>').format(
            _address(chapter, heading), heading, _square(_kind(results[id]))
        )
        for id, heading in outline.tasks(chapter).items()
    )


def _kind(result: Progress) -> str:
    if result.passed:
        return "helped" if result.saw_solution else "passed"
    return "failing" if result.attempts else "new"


def _square(kind: str) -> Markup:
    return Markup(
        '<span style="display:inline-block;width:19px;line-height:19px;margin-left:2px;'
        'border-radius:3px;text-align:center;font-size:12px;background:{1}">{0}</span>'
    ).format(*_MARKS[kind][:2])


def _upgrade(folder: Path) -> Iterator[Markup]:
    if not (upgrade := workspace.last_upgrade(folder)):
        return
    yield escape(
        tr("It was on {date}.", date=time.strftime("%Y-%m-%d", time.localtime(upgrade.at)))
    )
    for mine, new in upgrade.kept.items():
        if (folder / new).exists():
            says = phrase("Your edits in {mine} were kept. The new version is {new}.")
            yield _with_links(says, mine=_file(mine), new=_file(new))
    added, renewed = len(upgrade.added), len(upgrade.renewed)
    for names, summary in (
        (upgrade.added, plural("{n} file is new.", "{n} files are new.", added)),
        (upgrade.renewed, plural("{n} file was updated.", "{n} files were updated.", renewed)),
    ):
        if names:
            files = Markup("<br>").join(map(_file, names))
            yield Markup("<details><summary>{}</summary>{}</details>").format(summary, files)


def _review(results: Results) -> Iterator[Markup]:
    """The exercises that took most tries. The advice is folded, so that it is recalled first."""
    mended = [result for result in results.values() if result.passed and result.mistakes]
    mended.sort(key=lambda result: (-len(result.mistakes), -result.worked_at))
    for result in mended[:_MOST_TO_REVIEW]:
        says = phrase("What did you get wrong at first in {exercise}?")
        told = Markup().join(
            Markup("<li>{}</li>").format(_with_code(wording)) for _, wording in result.mistakes
        )
        yield Markup("{}<details><summary>{}</summary><ul>{}</ul></details>").format(
            _with_links(says, exercise=_task(result.exercise)), tr("What the check said"), told
        )


def _helped(results: Results) -> Iterator[Markup]:
    says = phrase("Try {exercise} again from memory. Its lesson is {lesson}.")
    for id, result in results.items():
        if _kind(result) == "helped":
            yield _with_links(says, exercise=_task(id), lesson=_lesson(catalogue.chapter_of(id)))


def _routes() -> Iterator[Markup]:
    for name, chapters in outline.routes():
        yield Markup("<b>{}</b><br>{}").format(name, Markup(" → ").join(map(_lesson, chapters)))


def _reset() -> Iterator[Markup]:
    says = phrase("Open {notebook} and run its cell. Your work is backed up first.")
    yield _with_links(says, notebook=_file("reset.ipynb"))


def _section(heading: str, items: Iterable[Markup]) -> Markup:
    body = Markup().join(Markup('<div style="margin:6px 0">{}</div>').format(i) for i in items)
    return body and Markup("<h3>{}</h3>{}").format(heading, body)


def _with_links(says: Callable[..., str], **links: Markup) -> Markup:
    return escape(says(**{name: f"{{{name}}}" for name in links})).format(**links)


def _with_code(text: str) -> Markup:
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(one_line(text, 400)))))


def _lesson(chapter: Chapter) -> Markup:
    text = f"{chapter.number} {outline.title(chapter)}"
    return _link(f"notebooks/{chapter.name}.ipynb", text)


def _task(exercise: str) -> Markup:
    chapter = catalogue.chapter_of(exercise)
    heading = outline.tasks(chapter)[exercise]
    return _link(_address(chapter, heading), re.sub(r"^\d+\. ", "", heading))


def _address(chapter: Chapter, heading: str) -> str:
    return f"exercises/{chapter.name}.ipynb#{heading.replace(' ', '-')}"


def _file(name: str) -> Markup:
    return _link(quote(name), name)


def _link(address: str, text: str) -> Markup:
    return Markup('<a href="{}">{}</a>').format(address, text)
