"""A learner on the built site, in Chromium, from the opening page to handing in."""

import json
import re
import shutil
import zipfile
from dataclasses import replace

import pytest
from platformdirs import user_cache_path
from playwright.sync_api import expect
from site_driver import ROOM, browsing, enter, hosting

from companion.authoring.site import archives, assemble, downloads
from companion.cli import main
from companion.course import languages, progress, workspace
from companion.render.messages import tr

pytestmark = pytest.mark.slow
EXERCISES = "exercises/00_start_here.ipynb"
COUNTS = (
    'counts = {"model calls": 2, "times the tool runs": 2, '
    '"items in the input of the last model call": %d}'
)


def test_the_first_lesson_runs_within_its_download_budget(site, playwright, tmp_path):
    with hosting(site) as host, browsing(playwright, tmp_path) as page:
        lab = enter(page, host.address())
        lab.wait_for_kernel()
        lab.cell("calls-raw")
        lab.command("notebook:run-all-above")
        lab.cell("calls-raw-guess").get_by_role("button", name="A").click()
        expect(page.get_by_text("Now run the next cell")).to_be_visible()
        expect(lab.run("calls-raw")).to_contain_text("The answer is C.")
        expect(lab.cell("calls-view-intro").locator(".jp-RenderedMermaid img")).to_be_visible()
        lab.run_all()
        assert host.megabytes() <= 35

        lab.open("notebooks/01_agent_fields.ipynb")
        lab.run_all()
        expect(lab.cell("model-source")).to_contain_text("return run_config.model")
        explorer = lab.cell("explorer")
        explorer.locator("select").select_option("output_type")
        explorer.locator("summary", has_text="get_output_schema").click()
        expect(explorer.get_by_text("def get_output_schema")).to_be_visible()
        assert not host.missing


def next_release(monkeypatch, folder):
    """The same course, but for a sentence in each of two notebooks."""
    course = archives.course()
    files = dict(course.files)
    for name in (EXERCISES, "notebooks/04_clone.ipynb"):
        notebook = json.loads(files[f"companion/material/{name}"])
        notebook["cells"][0]["source"] += ["\n\nNew in this release."]
        files[f"companion/material/{name}"] = json.dumps(notebook).encode()
    monkeypatch.setattr(archives, "course", lambda: replace(course, files=files))
    assemble.build(folder, user_cache_path("agents-sdk-companion"))


def test_work_outlasts_a_restart_and_a_release_and_travels_as_a_zip(
    site, playwright, tmp_path, monkeypatch
):
    served, handed_in = shutil.copytree(site, tmp_path / "site"), tmp_path / "ada.zip"
    with hosting(served) as host:
        address = host.address(ROOM)
        with browsing(playwright, tmp_path / "ada") as page:
            lab = enter(page, address)
            assert not page.evaluate("isSecureContext")
            # The lesson stays open, and its file has the same name as the exercises'.
            lab.wait_for_kernel()
            page.get_by_role("button", name="My progress").click()
            expect(page.locator(".jp-MarkdownViewer")).to_contain_text("0 of")
            lab.command("docmanager:open", path=EXERCISES)
            lab.wait_for_kernel()
            sessions = "[...jupyterapp.serviceManager.sessions.running()].map(each => each.path)"
            assert sorted(page.evaluate(sessions)) == [EXERCISES, "notebooks/00_start_here.ipynb"]
            lab.run("setup")
            hints = lab.cell("start-first-run-hints")
            hints.get_by_text("Hint 1", exact=True).click()
            expect(hints.locator("details p").first).to_be_visible()
            lab.enter("start-first-run-answer", "async def ask(model, question):\n while 1: pass")
            expect(lab.run("start-first-run-check")).to_contain_text("Timed out")
            lab.enter("start-count-turns-answer", COUNTS % 3)
            failure = lab.run("start-count-turns-check")
            expect(failure).to_contain_text("Not yet: start-count-turns")
            expect(failure).not_to_contain_text("Traceback")
            lab.enter("start-count-turns-answer", COUNTS % 5)
            expect(lab.run("start-count-turns-check")).to_contain_text("Passed")
            page.wait_for_function("!jupyterapp.shell.currentWidget.model.dirty")
            page.get_by_role("button", name="My progress").click()
            expect(page.locator(".jp-MarkdownViewer")).to_contain_text("1 of")

        next_release(monkeypatch, served)
        with browsing(playwright, tmp_path / "ada") as page:
            # As from a bookmark.
            page.goto(address + "lab/index.html?path=Home.md")
            home = page.locator(".jp-MarkdownViewer")
            expect(home).to_contain_text(f"Your edits in {EXERCISES} were kept")
            expect(home).to_contain_text("1 file was updated")
            expect(home).to_contain_text("1 of")
            with page.expect_download() as download:
                page.get_by_role("button", name="Download my work").click()
            download.value.save_as(handed_in)

        with browsing(playwright, tmp_path / "another computer") as page:
            page.goto(host.address())
            expect(page.locator("#restore")).to_be_enabled()
            page.set_input_files("#zip", site / "index.html")
            expect(page.locator("#status")).to_contain_text("not a zip")
            page.set_input_files("#zip", handed_in)
            expect(page.locator("#status")).to_contain_text("Restored")
            lab = enter(page, host.address(), "#home")
            expect(page.locator(".jp-MarkdownViewer")).to_contain_text("1 of")
            lab.command("docmanager:open", path=EXERCISES)
            page.locator(".jp-Notebook .jp-Cell").first.wait_for()
            expect(lab.cell("start-count-turns-answer")).to_contain_text(COUNTS % 5)

    desktop = tmp_path / "desktop"
    with zipfile.ZipFile(handed_in) as archive:
        archive.extractall(desktop)
    assert main(["start", str(desktop), "--no-launch"]) == 0
    assert progress.read(desktop, "start-count-turns").passed
    report = tmp_path / "grades.json"
    main(["grade", str(handed_in), "--chapters", "00", "--json", str(report)])
    results = json.loads(report.read_bytes())["results"]
    outcomes = {(each["learner"], each["exercise"]): each["outcome"] for each in results}
    assert outcomes["ada", "start-count-turns"] == "passed"
    assert outcomes["ada", "start-first-run"] == "timed_out"


@pytest.mark.parametrize(
    ("lack", "says"),
    [
        ("delete window.WebAssembly", "cannot run the course"),
        ("indexedDB.open = () => { throw new DOMException() }", "will not store your work"),
        ("IDBObjectStore.prototype.put = function () { this.transaction.abort() }", "not store"),
    ],
)
def test_a_browser_that_cannot_do_it_says_so_first(site, playwright, tmp_path, lack, says):
    with hosting(site) as host, browsing(playwright, tmp_path) as page:
        page.add_init_script(lack)
        page.goto(host.address())
        expect(page.locator("#status")).to_contain_text(says)
        expect(page.locator("#start")).to_be_disabled()


def test_each_language_has_an_opening_page_that_starts_in_it(site, playwright, tmp_path):
    with hosting(site) as host, browsing(playwright, tmp_path) as page:
        # With no workspace yet, a link into the course leads to the opening page.
        page.goto(host.address() + "lab/index.html", wait_until="commit")
        expect(page.locator("#start")).to_be_enabled()
        for code in languages.known()[1:]:
            page.click(f"nav a[lang={code}]")
            expect(page.locator("html")).to_have_attribute("lang", code)
            enter(page, page.url)
            manifest = page.evaluate(
                "path => jupyterapp.serviceManager.contents.get(path, { content: true })",
                workspace.MANIFEST.as_posix(),
            )
            assert json.loads(manifest["content"])["language"] == code
            expect(page.locator("#jp-MainMenu")).not_to_contain_text("File")
            languages.speak(code)
            expect(page.get_by_role("button", name=tr("My progress"))).to_be_visible()
            page.goto(host.address())


def test_the_licences_page_names_every_package_and_its_texts_are_there(site):
    page = (site / "licences.html").read_text(encoding="utf-8")
    names = {re.sub(r"[_.]", "-", name).lower() for name in re.findall("<tr>\n<td>(.*?)<", page)}
    pins = downloads.PINS
    assert names >= {*pins["same"], *pins["stripped"], *pins["newer"], "pyodide", "python"}
    texts = re.findall(r'href="((?:licences|build|extensions)/.*?)"', page)
    assert len(texts) > 60 and all((site / text).stat().st_size for text in texts)
    for name, title in (("pyodide", "Mozilla Public License"), ("python", "PYTHON SOFTWARE FOUND")):
        assert title in (site / "licences" / name / "LICENSE.txt").read_text(encoding="utf-8")
