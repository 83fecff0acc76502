"""Fixtures that several test files use."""

import pytest
from agents import set_tracing_disabled
from jupyterlab_driver import CHROMIUM, running_lab


@pytest.fixture(autouse=True)
def no_tracing():
    set_tracing_disabled(True)


@pytest.fixture(scope="module")
def lab_server(tmp_path_factory):
    # For a module and no longer, because Playwright keeps an event loop running in this thread.
    if not CHROMIUM:
        pytest.skip("no chromium on PATH, and CHROMIUM does not name one")
    with running_lab(tmp_path_factory.mktemp("lab")) as lab:
        yield lab


@pytest.fixture
def lab(lab_server):
    yield lab_server
    lab_server.close()
