"""`companion new` from a wheel, and then the project as its README describes it."""

import asyncio
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Queue
from threading import Thread

import psutil
import pytest
from playwright.sync_api import expect
from uv import find_uv_bin

from benchmarks import service_rig as rig
from companion.course.catalogue import ROOT

pytestmark = pytest.mark.slow
BIN = "Scripts" if os.name == "nt" else "bin"


def run(*command, cwd):
    env = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder, uv = tmp_path_factory.mktemp("new"), find_uv_bin()
    run(uv, "build", "--wheel", "--out-dir", folder, cwd=ROOT)
    (wheel,) = folder.glob("*.whl")
    run(uv, "pip", "install", "-p", sys.executable, "--no-deps", "--target", ".", wheel, cwd=folder)
    where = run(sys.executable, "-c", "import companion; print(companion.__file__)", cwd=folder)
    assert where.startswith(str(folder))
    run(sys.executable, "-m", "companion", "new", "project", cwd=folder)
    run(uv, "sync", "--python", sys.executable, "--compile-bytecode", cwd=folder / "project")
    return folder / "project"


@pytest.fixture
def python(project):
    return project / ".venv" / BIN / "python"


@pytest.mark.parametrize("command", ["pytest", "ruff check", "mypy"])
def test_its_own_checks_pass(project, command):
    run(find_uv_bin(), "run", *command.split(), cwd=project)


def test_a_customer_and_a_supervisor_in_the_browser(project, python, browser, tmp_path):
    with rig.worker(python, project) as desk:
        desk.wait_until_ready()
        sockets = psutil.Process(desk.process.pid).net_connections()
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
        passwords = dict(re.findall(r"once: +(\S+) +(\S+)", desk.log.read_text()))

        def log_in(name, **options):
            page = browser.new_page(viewport={"width": 1280, "height": 720}, **options)
            page.goto(desk.url)
            page.get_by_label("Name").fill(name)
            page.get_by_label("Password").fill(passwords[name])
            page.get_by_role("button", name="Log in").click()
            return page

        def say(text, reply):
            ben.get_by_label("Your message").fill(text)
            ben.keyboard.press("Enter")
            expect(ben.locator(".reply").last).to_contain_text(reply, timeout=30_000)
            expect(ben.locator(".reply").last).to_have_class(re.compile(r"reply \w"))

        ben, supervisor = log_in("ben"), log_in("supervisor", color_scheme="dark")
        say("Where is A-1004?", "packing")
        say("<img src=x> 请 refund 8900 cents on A-1003", "supervisor")
        expect(supervisor.locator("#inbox")).to_contain_text("<img src=x> 请", timeout=30_000)
        assert ben.locator("img").count() == supervisor.locator("img").count() == 0
        supervisor.screenshot(path=tmp_path / "inbox.png")
        supervisor.get_by_role("button", name="Approve").click()
        expect(ben.locator(".reply").last).to_contain_text("Refunded 8900", timeout=30_000)
        ben.reload()
        expect(ben.locator(".reply")).to_have_count(2)
        ben.screenshot(path=tmp_path / "chat.png")


@pytest.mark.skipif(not rig.INITDB, reason="PostgreSQL is not installed")
def test_two_workers_on_postgresql_when_one_is_killed(project, python):
    received = Queue()

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            received.put(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

    async def trial(database, one, two):
        async with asyncio.timeout(300), rig.crowd(database, [one.url, two.url], 12) as crowd:
            faults = await rig.faults_when_killed(crowd, one)
            return faults, sum(each.retries for each in crowd.customers)

    with rig.postgres() as database, ThreadingHTTPServer(("127.0.0.1", 0), Collector) as collector:
        Thread(target=collector.serve_forever, daemon=True).start()
        settings = {
            "DESK_DATABASE": database,
            "DESK_DEADLINE_SECONDS": "10",
            "DESK_WAIT_SECONDS": "2",
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.server_port}",
        }
        with (
            rig.worker(python, project, **settings) as one,
            rig.worker(python, project, **settings) as two,
            # Playwright may have an event loop running in this thread.
            ThreadPoolExecutor() as thread,
        ):
            one.wait_until_ready()
            two.wait_until_ready()
            faults, retries = thread.submit(asyncio.run, trial(database, one, two)).result()
            traces = received.get(timeout=30)
        collector.shutdown()
    assert faults == [] and retries > 0
    assert b"agent Triage" in traces and b"customer0" not in traces
