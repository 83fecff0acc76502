"""Fixtures that several test files use."""

import pytest
from agents import set_tracing_disabled
from jupyterlab_driver import CHROMIUM, running_lab
from playwright.sync_api import sync_playwright

from companion.course import languages


@pytest.fixture(autouse=True)
def no_tracing():
    set_tracing_disabled(True)


@pytest.fixture(autouse=True)
def back_to_english():
    yield
    languages.speak("en")


@pytest.fixture(scope="module")
def browser():
    # For a module and no longer, because Playwright keeps an event loop running in this thread.
    if not CHROMIUM:
        pytest.skip("no chromium on PATH, and CHROMIUM does not name one")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    """It starts on the page that `companion start` opens, and is shared by a module's tests."""
    with running_lab(browser, tmp_path_factory.mktemp("lab")) as lab:
        yield lab
