"""One site for all of these tests, built by the command and with its usual cache."""

import pytest
from jupyterlab_driver import CHROMIUM
from playwright.sync_api import sync_playwright

from companion.cli import main


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    pytest.importorskip("jupyterlite_core", reason="the `site` extra is not installed")
    folder = tmp_path_factory.mktemp("site") / "the site"
    assert main(["site", str(folder)]) == 0
    return folder


@pytest.fixture(scope="module")
def playwright():
    if not CHROMIUM:
        pytest.skip("no chromium on PATH, and CHROMIUM does not name one")
    with sync_playwright() as playwright:
        yield playwright
