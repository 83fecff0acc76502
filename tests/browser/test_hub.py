"""Two learners work on a real JupyterHub, and the board shows both."""

import importlib.util
import os
import shutil
import subprocess
import sys

import pytest
from jupyterlab_driver import Lab, free_port, new_page, wait_for
from playwright.sync_api import expect

from companion.classroom.room import read_room
from companion.course import catalogue

PASSWORD = "a password for the test"
# A test makes no system accounts, so it replaces the parts of the configuration that need them.
WITHOUT_ACCOUNTS = """
load_subconfig({shipped!r})
assert c.JupyterHub.authenticator_class == "pam"
import shutil
shutil.chown = lambda *args: None
c.JupyterHub.authenticator_class = "shared-password"
c.SharedPasswordAuthenticator.user_password = {password!r}
c.Authenticator.allowed_users = {{"ada", "ben"}}
c.JupyterHub.spawner_class = "simple"
c.SimpleLocalProcessSpawner.home_dir_template = {homes!r}
c.Spawner.args += ["--allow-root", "--LabApp.expose_app_in_browser=True"]
c.JupyterHub.bind_url = "http://127.0.0.1:{ports[0]}"
c.JupyterHub.hub_bind_url = "http://127.0.0.1:{ports[1]}"
c.ConfigurableHTTPProxy.api_url = "http://127.0.0.1:{ports[2]}"
"""


@pytest.fixture
def hub(tmp_path):
    if not (importlib.util.find_spec("jupyterhub") and shutil.which("configurable-http-proxy")):
        pytest.skip("needs the `hub` extra and configurable-http-proxy")
    ports = [free_port() for _ in range(3)]
    (tmp_path / "class").mkdir()
    (tmp_path / "jupyterhub_config.py").write_text(
        WITHOUT_ACCOUNTS.format(
            shipped=str(catalogue.ROOT / "hub/jupyterhub_config.py"),
            password=PASSWORD,
            homes=str(tmp_path / "homes/{username}"),
            ports=ports,
        )
    )
    env = os.environ | {"COMPANION_CLASS": str(tmp_path / "class")}
    with subprocess.Popen([sys.executable, "-m", "jupyterhub"], cwd=tmp_path, env=env) as server:
        try:
            for port in ports:
                wait_for(port, server)
            yield f"http://127.0.0.1:{ports[0]}"
        finally:
            server.terminate()


def log_in(browser, url, name):
    page = new_page(browser)
    for _ in range(100):
        if page.goto(f"{url}/hub/login").ok:
            break
        page.wait_for_timeout(200)
    page.fill("#username_input", name)
    page.fill("#password_input", PASSWORD)
    page.click("#login_submit")
    expect(page.get_by_role("heading", name="Agents SDK Companion")).to_be_visible()
    return Lab(page, workspace=None)


def test_two_learners_on_a_hub(browser, hub, tmp_path):
    for name, items, verdict in [("ada", 5, "Passed"), ("ben", 3, "Not yet")]:
        learner = log_in(browser, hub, name)
        learner.open("exercises/00_start_here.ipynb")
        learner.run("setup")
        learner.cell("start-count-turns-answer").locator(".cm-content").fill(
            'counts = {"model calls": 2, "times the tool runs": 2, '
            f'"items in the input of the last model call": {items}}}'
        )
        learner.run("start-count-turns-answer")
        expect(learner.run("start-count-turns-check")).to_contain_text(verdict)
        learner.page.close()
    room = read_room([tmp_path / "class"])
    assert [(each.name, each.on.outcome) for each in room.learners] == [
        ("ben", "wrong"),
        ("ada", "passed"),
    ]
