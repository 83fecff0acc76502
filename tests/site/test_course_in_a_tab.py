"""The site's kernel, in Chromium: every lesson, every answer, and code that will not stop."""

import pytest
from site_driver import browsing, hosting
from site_survey import LISTED, MANUAL, Tab, survey

from companion.course import catalogue

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def visit(site, playwright, tmp_path_factory):
    with hosting(site) as host, browsing(playwright, tmp_path_factory.mktemp("profile")) as page:
        yield page, host.address()


@pytest.fixture(scope="module")
def found(visit):
    return survey(*visit, catalogue.chapters())


@pytest.fixture(scope="module")
def tab(visit):
    page, address = visit
    return Tab(page.context.new_page(), address)


def test_no_cell_ends_in_a_traceback_and_no_verdict_differs_from_the_desktops(found):
    assert not found.faults, "\n\n".join(found.faults)


def test_nine_exercises_in_ten_run_and_all_of_the_first_chapters(found):
    total = sum(len(chapter.exercise_ids) for chapter in catalogue.chapters())
    assert sum(map(len, found.exercises.values())) <= total / 10
    assert not {int(each.number) for each in found.exercises} & {0, 1, 2, 3, 4, 6, 7}


def test_the_manual_lists_what_cannot_run(found):
    listed = LISTED.search(MANUAL.read_text(encoding="utf-8"))[0]
    assert listed == found.listing(), "Run: python tests/support/site_survey.py SITE"


ENDLESS = {
    "a busy loop": "while True: pass",
    "a long sleep": "time.sleep(999)",
    "an await": "await asyncio.Event().wait()",
    "a loop that awaits": "while True: await asyncio.sleep(0)",
    "a synchronous tool": "await asyncio.to_thread(lambda: any(False for _ in iter(int, 1)))",
    "a regular expression": "re.match('(a+)+$', 'a' * 99 + 'b')",
    "a loop that catches all": "while True:\n        try: time.sleep(9)\n        except: pass",
}


@pytest.mark.parametrize("body", ENDLESS.values(), ids=ENDLESS)
def test_what_never_ends_is_stopped_and_its_line_is_named(tab, body):
    ran = tab.ask(
        "cell",
        "import asyncio, re, time\n"
        "from companion.checking.blame import own_lines\n"
        "from companion.running.deadline import Overdue, run_within\n"
        f"async def endless():\n    {body}\n"
        "try: run_within(0.3, endless)\n"
        "except Overdue as overdue: print(own_lines(overdue.stack))",
    )
    assert "endless, line" in ran["text"] and not ran["error"]
    assert tab.ask("cell", "await asyncio.sleep(0.01, 42)")["text"] == "42\n"


@pytest.mark.parametrize(
    ("code", "needs"),
    [
        ("import threading; threading.Thread().start()", ["thread", ""]),
        ("import threading; threading.Event().wait()", ["thread", ""]),
        ("import threading; threading.current_thread()", ["thread", ""]),
        ("import subprocess; subprocess.run(['true'])", ["process", ""]),
        ("%pip list", ["process", ""]),
        (
            "import httpx2; httpx2.get(str(__import__('js').location.origin))",
            ["socket", ""],
        ),
        ("input()", ["keyboard", ""]),
        ("import psutil", ["package", "psutil"]),
        ("import opentelemetry.exporter.otlp", ["package", "opentelemetry.exporter"]),
    ],
)
def test_what_a_tab_lacks_is_said_in_a_sentence(tab, code, needs):
    ran = tab.ask("cell", code)
    assert (ran["needs"], ran["error"]) == (needs, "")
    assert "It runs in the desktop course." in ran["text"]


def test_a_real_client_works_over_a_stand_in_transport(tab):
    ran = tab.ask(
        "cell",
        "import httpx2, openai\n"
        "reply = httpx2.MockTransport(lambda request: httpx2.Response(200, json={'id': 'r1'}))\n"
        "http = httpx2.AsyncClient(transport=reply)\n"
        "client = openai.AsyncOpenAI(api_key='-', base_url='http://x.invalid', http_client=http)\n"
        "print((await client.responses.create(model='m', input='Hi')).id)",
    )
    assert (ran["text"], ran["needs"]) == ("r1\n", None)


def test_a_later_cell_is_excused_but_a_slip_is_not(tab):
    tab.ask("cell", "typed = input()")
    assert tab.ask("cell", "typed.upper()")["needs"] == ["earlier", "typed"]
    assert "NameError" in tab.ask("cell", "tpyed.upper()")["error"]
    assert "ModuleNotFoundError" in tab.ask("cell", "import agnets")["error"]


def test_two_kernels_see_each_others_files(tab, visit):
    other = Tab(visit[0].context.new_page(), visit[1])
    start = "from pathlib import Path; file = Path('新/a.bin')\n"
    tab.ask("cell", start + "file.parent.mkdir(); file.write_bytes(bytes(range(256)))")
    assert other.ask("cell", start + "file.read_bytes() == bytes(range(256))")["text"] == "True\n"
    other.ask("cell", "file.unlink(); file.parent.rmdir()")
    assert tab.ask("cell", "file.parent.exists()")["text"] == "False\n"
