"""Run every lesson and every answer in a tab, and list what cannot run there.

    python tests/support/site_survey.py SITE [CHAPTER ...]

prints whatever goes wrong. With no chapter, it also rewrites the list in docs/browser.md.
"""

import json
import re
import runpy
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from playwright.sync_api import sync_playwright
from site_driver import browsing, hosting

from companion.authoring.rehearse import cell_source
from companion.checking.registry import lookup
from companion.course import catalogue, fences, outline
from companion.course.cells import course_cells

MANUAL = catalogue.ROOT / "docs" / "browser.md"
LISTED = re.compile(r"(?s)(?<=<!-- survey -->\n).*(?=<!-- end of survey -->)")
_ANSWERS = runpy.run_path(str(catalogue.ROOT / "tests" / "chapters" / "test_answers.py"))
_NEEDS = {
    "thread": "a thread",
    "process": "a process",
    "socket": "a socket",
    "keyboard": "typed input",
    "package": "the package `{}`",
    "earlier": "such an earlier cell",
}
_START = """async ([site, program]) => {
    await (await import(site + "course/release.js")).makeWorkspace("en");
    const script = `
        const started = import("${site}course/runtime.js").then(async ({ loadPyodide }) => {
            const pyodide = await loadPyodide({});
            pyodide.runPython(${JSON.stringify(program)}, { filename: "/lib/survey.py" });
            return pyodide.globals.get("ask");
        });
        onmessage = ({ data }) => started.then(ask => ask(data))
            .then(reply => ({ reply }), error => ({ error: String(error) })).then(postMessage);`;
    const file = URL.createObjectURL(new Blob([script], { type: "text/javascript" }));
    window.tab = new Worker(file, { type: "module" });
}"""
_ASK = """question => new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`No reply to ${question}`)), 240000);
    tab.onmessage = ({ data }) => {
        clearTimeout(timer);
        data.error ? reject(new Error(data.error)) : resolve(data.reply);
    };
    tab.postMessage(question);
})"""


class Tab:
    """The site's kernel, with no JupyterLab in front of it."""

    def __init__(self, page, address):
        self.page = page
        page.goto(address + "licences.html")
        program = Path(__file__).with_name("site_survey_in_tab.py").read_text(encoding="utf-8")
        page.evaluate(_START, [address, program])

    def ask(self, function, *arguments):
        return json.loads(self.page.evaluate(_ASK, json.dumps([function, *arguments])))


class Survey:
    def __init__(self):
        self.faults = []
        """Each traceback, and each verdict that is not the desktop's."""
        self.cells, self.exercises = defaultdict(dict), defaultdict(dict)
        """By chapter and then by id, the need that a tab cannot meet."""

    def lesson(self, tab, chapter):
        tab.ask("new_notebook")
        for cell in course_cells(chapter.lesson):
            if cell.is_code:
                ran = tab.ask("cell", cell.source, cell.id)
                if ran["needs"]:
                    self.cells[chapter][cell.id] = ran["needs"]
                elif ran["error"] and "raises-exception" not in cell.tags:
                    self.faults.append(f"{chapter.name}, cell {cell.id}: {ran['error']}")

    def answers(self, tab, chapter):
        tab.ask("new_notebook")
        for exercise in chapter.exercise_ids:
            for cells, outcome, says in _cases(exercise):
                got = tab.ask("answer", exercise, cells)
                if got["needs"]:
                    self.exercises[chapter].setdefault(exercise, got["needs"])
                elif got["outcome"] != outcome or says not in got["message"]:
                    self.faults.append(f"{exercise}: not {outcome} ({says}) but {got['message']}")

    def listing(self):
        total = sum(len(chapter.exercise_ids) for chapter in catalogue.chapters())
        same = total - sum(map(len, self.exercises.values()))
        rows = [
            f"| {chapter.number} {outline.title(chapter)} | {_by_need(cells)} | {_by_need(tasks)} |"
            for chapter in catalogue.chapters()
            for cells, tasks in [(self.cells.get(chapter, {}), self.exercises.get(chapter, {}))]
            if cells or tasks
        ]
        head = ["| Chapter | Lesson cells, by id | Exercises |", "|---|---|---|"]
        count = f"{same} of the {total} exercises give the desktop's verdict on every test answer."
        return "\n".join([count, "", *head, *rows, ""])


def _cases(exercise):
    """As tests/chapters/test_answers.py holds the desktop to them."""
    cell, answers = cell_source(exercise, "answer"), _ANSWERS["ANSWERS"][exercise]
    yield [fences.reference(cell)], "passed", ""
    yield (
        [fences.starter(cell)],
        "wrong" if lookup(exercise).form == "repair" else "unattempted",
        "",
    )
    for case in answers.get("right", []):
        yield _ANSWERS["cells"](exercise, case), "passed", ""
    for case in answers["wrong"]:
        yield _ANSWERS["cells"](exercise, case), case.get("outcome", "wrong"), case["says"]


def _by_need(needs):
    ids = defaultdict(list)
    for id, (need, name) in needs.items():
        ids[_NEEDS[need].format(name)].append(f"`{id}`")
    return "<br>".join(f"Needing {need}: {', '.join(ids[need])}" for need in ids)


def survey(page, address, chapters):
    found = Survey()
    for part in (found.lesson, found.answers):
        tab = Tab(page, address)
        for chapter in chapters:
            part(tab, chapter)
    return found


def main(site, *names):
    chapters = list(map(catalogue.find_chapter, names)) or catalogue.chapters()
    with (
        hosting(site) as host,
        sync_playwright() as playwright,
        tempfile.TemporaryDirectory() as profile,
        browsing(playwright, profile) as page,
    ):
        found = survey(page, host.address(), chapters)
    print(*found.faults, found.listing(), sep="\n\n")
    if not names:
        manual = MANUAL.read_text(encoding="utf-8")
        MANUAL.write_text(LISTED.sub(lambda _: found.listing(), manual), encoding="utf-8")
    return bool(found.faults)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
