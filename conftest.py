"""How nbval runs the course: a fake API key set, and outside connections refused and counted."""

import os
import tempfile
from pathlib import Path

import pytest
from nbval.plugin import IPyNbCell

from companion.authoring.build import unsaved
from companion.course import catalogue, languages, live

GUARD = Path(__file__).parent / "tests" / "network_guard"
# The SDK uploads traces from a background thread, some seconds after a run.
SEND_WAITING_TRACES = "import agents; agents.flush_traces()"


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"Skipped under --no-skips: {report.longrepr}"
    return report


def pytest_configure(config):
    for name in (live.MODEL, live.BASE_URL, live.API_KEY, live.TIMEOUT, languages.VARIABLE):
        os.environ.pop(name, None)
    for name in [name for name in os.environ if name.startswith("OPENAI_")]:
        del os.environ[name]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item):
    if not isinstance(item, IPyNbCell) or item.parent.kernel:
        return (yield)
    folder = tempfile.TemporaryDirectory()
    item.config.add_cleanup(folder.cleanup)
    log = item.parent.connections = Path(folder.name, "connections.txt")
    log.touch()
    with pytest.MonkeyPatch.context() as kernel_environment:
        kernel_environment.setenv("OPENAI_API_KEY", "sk-not-a-real-key")
        kernel_environment.setenv("OUTSIDE_CONNECTIONS_LOG", str(log))
        # A proxy on loopback would carry a request out past the guard.
        kernel_environment.setenv("no_proxy", "*")
        kernel_environment.setenv("PYTHONPATH", str(GUARD), prepend=os.pathsep)
        if item.path.is_relative_to(catalogue.TRANSLATIONS):
            kernel_environment.setenv(languages.VARIABLE, item.path.parents[1].name)
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    if not isinstance(item, IPyNbCell):
        return (yield)
    notebook = item.parent
    usual = notebook.skip_compare
    notebook.skip_compare += tuple(kind for out in item.cell.outputs for kind in unsaved(out))
    try:
        yield
    finally:
        notebook.skip_compare = usual
    if item.cell is [cell for cell in notebook.nb.cells if cell.cell_type == "code"][-1]:
        notebook.kernel.await_reply(notebook.kernel.execute_cell_input(SEND_WAITING_TRACES), 60)
        hosts = notebook.connections.read_text(encoding="utf-8").split()
        assert not hosts, f"The notebook tried {len(hosts)} outside connections: {set(hosts)}"
