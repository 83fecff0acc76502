"""A real JupyterHub, with real accounts in a throwaway namespace."""

import importlib.util
import os
import shutil
import subprocess
import sys

import hub_with_accounts
import pytest
from jupyterlab_driver import Lab, free_port, new_page, wait_for
from playwright.sync_api import expect

ANSWER = (
    'counts = {"model calls": 2, "times the tool runs": 2, '
    '"items in the input of the last model call": %d}'
)
UNSHARE = ["unshare", "--mount", "--propagation", "private", "--pid", "--fork", "--mount-proc"]


@pytest.fixture(scope="module")
def hub():
    if not (importlib.util.find_spec("jupyterhub") and shutil.which("configurable-http-proxy")):
        pytest.skip("needs the `hub` extra and configurable-http-proxy")
    unshare = [*(["sudo", "-n"] if os.environ.get("HUB_TEST_SUDO") else []), *UNSHARE]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("needs Linux namespaces, and root or HUB_TEST_SUDO=1")
    ports = [free_port() for _ in range(3)]
    settings = ["env", f"PATH={os.environ['PATH']}:/usr/sbin", "COMPANION_MODEL=for-the-class"]
    command = [*unshare, *settings, sys.executable, hub_with_accounts.__file__, *map(str, ports)]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as server:
        for port in ports:
            wait_for(port, server)
        yield f"http://127.0.0.1:{ports[0]}"


def log_in(browser, url, name, password=hub_with_accounts.PASSWORD):
    page = new_page(browser)
    for _ in range(100):
        if page.goto(f"{url}/hub/login").ok:
            break
        page.wait_for_timeout(200)
    page.fill("#username_input", name)
    page.fill("#password_input", password)
    page.click("#login_submit")
    return page


def at_home(page):
    expect(page.get_by_role("heading", name="Agents SDK Companion")).to_be_visible()
    return Lab(page, workspace=None)


def test_a_wrong_password_and_an_account_outside_the_class_are_refused(browser, hub):
    for who in [("ada", "not her password"), ("otto",)]:
        page = log_in(browser, hub, *who)
        expect(page.get_by_text("Invalid username or password")).to_be_visible()
        page.close()


def test_two_learners_and_their_instructor(browser, hub):
    ada = at_home(log_in(browser, hub, "ada"))
    ada.open("exercises/00_start_here.ipynb")
    ada.run("setup")
    ada.enter("start-count-turns-answer", ANSWER % 5)
    expect(ada.run("start-count-turns-check")).to_contain_text("Passed")
    ada.page.close()

    ben = at_home(log_in(browser, hub, "ben"))
    assert "Next: start-count-turns" in ben.terminal("cd; companion status")
    assert "ben for-the-class" in ben.terminal("echo $(whoami) $COMPANION_MODEL")
    assert "Permission denied" in ben.terminal("ls /srv/companion/ada")
    ben.open("exercises/00_start_here.ipynb")
    uploaders = "import agents; agents.tracing.get_trace_provider()._multi_processor._processors"
    expect(ben.enter("start-count-turns-answer", uploaders)).to_contain_text("()")
    ben.page.close()

    tess = at_home(log_in(browser, hub, "tess"))
    board = tess.terminal("companion board /srv/companion --once")
    assert "ada" in board and "ben" in board and "passed" in board
    work = "/srv/companion/ada/exercises/00_start_here.ipynb"
    assert '\\": 5}' in tess.terminal(f"grep 'counts = ' {work}")
    assert "Permission denied" in tess.terminal(f"touch {work}")
