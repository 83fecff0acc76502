"""The course in a tab beside desktop JupyterLab, in one Chromium: the first run, and a check.

    python benchmarks/site.py [SITE]

Without SITE it builds one.
"""

import statistics
import sys
import time
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from playwright.sync_api import expect, sync_playwright

from companion.authoring.rehearse import cell_source
from companion.cli import main as companion
from companion.course import catalogue, fences
from companion.course.cells import course_cells

sys.path.append(str(catalogue.ROOT / "tests" / "support"))
desktop, tab = import_module("jupyterlab_driver"), import_module("site_driver")

CHAPTER = catalogue.chapters()[0]
LESSON = f"notebooks/{CHAPTER.name}.ipynb"
REPEATS = 3


def first_run(lab: Any) -> None:
    """Run the open lesson as far as its first agent run."""
    cells = course_cells(CHAPTER.lesson)
    run = next(n for n, cell in enumerate(cells) if cell.is_code and "Runner.run(" in cell.source)
    lab.wait_for_kernel()
    lab.cell(cells[run + 1].id)
    lab.command("notebook:run-all-above")


def reopened(lab: Any, address: str) -> float:
    """Seconds from asking for the lesson's page to its first run, with a new kernel."""
    lab.close()
    # JupyterLab saves the list of open tabs after a pause.
    time.sleep(2)
    start = time.perf_counter()
    lab.page.goto(address)
    first_run(lab)
    return time.perf_counter() - start


def warm_check(lab: Any) -> float:
    """The median, over the first chapter's exercises, of running a check cell that passes."""
    lab.open(f"exercises/{CHAPTER.name}.ipynb")
    for cell in course_cells(CHAPTER.exercises):
        if "setup" in cell.tags or cell.id.endswith("-given"):
            lab.run(cell.id)
    times = []
    for exercise in CHAPTER.exercise_ids:
        lab.enter(f"{exercise}-answer", fences.reference(cell_source(exercise, "answer")))
        expect(lab.run(f"{exercise}-check")).to_contain_text("Passed")
        for _ in range(REPEATS):
            start = time.perf_counter()
            lab.command("notebook:run-cell")
            times.append(time.perf_counter() - start)
    return statistics.median(times)


def main(scratch: Path) -> None:
    site = sys.argv[1] if sys.argv[1:] else str(scratch / "site")
    if not sys.argv[1:] and companion(["site", site]):
        sys.exit(2)
    with sync_playwright() as playwright:
        with (
            tab.browsing(playwright, scratch / "desktop profile") as page,
            desktop.running_lab(page.context.browser, scratch / "desktop") as lab,
        ):
            # In a profile with a cache on disk, as the site's is.
            page.goto(f"{lab.page.url.partition('/lab')[0]}/?token={desktop.TOKEN}")
            page.locator(".jp-MarkdownViewer h1").wait_for()
            lab.page.close()
            lab.page = page
            address = f"{page.url.partition('/lab')[0]}/lab/tree/{LESSON}"
            opening = statistics.median(reopened(lab, address) for _ in range(REPEATS))
            check = warm_check(lab)
        with tab.hosting(site) as host, tab.browsing(playwright, scratch / "profile") as page:
            start = time.perf_counter()
            lab = tab.enter(page, host.address())
            first_run(lab)
            cold = time.perf_counter() - start
            lab.run_all()
            megabytes = host.megabytes()
            address = f"{host.address()}lab/index.html?path={LESSON}"
            warm = statistics.median(reopened(lab, address) for _ in range(REPEATS))
            tab_check = warm_check(lab)
    for name, mine, theirs, most in (
        ("first run, warm cache", warm, opening, 3),
        ("first run, first visit", cold, opening, 5),
        ("warm check", tab_check, check, 5),
    ):
        ratio = f"{mine / theirs:.1f} times (target {most})"
        print(f"{name}: {mine:.2f} s in a tab, {theirs:.2f} s on the desktop, {ratio}")
    print(f"the first lesson downloads {megabytes:.1f} MB (target 35)")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder))
