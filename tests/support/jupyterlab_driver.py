"""Drive a real JupyterLab, opened by `companion start`, in a real Chromium."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from itertools import count

import nbformat
from playwright.sync_api import expect

CHROMIUM = (
    os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
)
TOKEN = "for-the-tests"
PATIENCE_MS = 120_000
expect.set_options(timeout=PATIENCE_MS)


class Lab:
    def __init__(self, page, workspace):
        self.page, self.workspace = page, workspace
        self._numbers = count()

    def open(self, path):
        """In the page that is there, because loading JupyterLab takes longer than most tests."""
        self.close()
        self.command("docmanager:open", path=path)
        self.wait_for_kernel()

    def wait_for_kernel(self):
        self.page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'"
        )

    def open_new(self, *sources):
        """A notebook of these code cells, opened and run."""
        name = f"scratch{next(self._numbers)}.ipynb"
        kernel = {"name": "python3", "display_name": "Python 3"}
        cells = [nbformat.v4.new_code_cell(source) for source in sources]
        notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
        nbformat.write(notebook, self.workspace / name)
        self.open(name)
        self.run_all()

    def command(self, name, **args):
        run = "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }"
        self.page.evaluate(run, [name, args])

    def run_all(self):
        self.command("notebook:run-all-cells")

    def cell(self, cell_id):
        """The cell with this id, scrolled into view and selected."""
        self.page.evaluate(
            """async id => {
                const notebook = jupyterapp.shell.currentWidget.content;
                notebook.deselectAll();
                notebook.activeCellIndex = notebook.widgets.findIndex(cell => cell.model.id === id);
                await notebook.scrollToItem(notebook.activeCellIndex, "center");
            }""",
            cell_id,
        )
        return self.page.locator(".jp-Notebook:visible .jp-Cell.jp-mod-active")

    def run(self, cell_id):
        cell = self.cell(cell_id)
        self.command("notebook:run-cell")
        return cell.locator(".jp-Cell-outputArea")

    def enter(self, cell_id, code):
        """Replace the cell's code and run it."""
        self.cell(cell_id).locator(".cm-content").fill(code)
        return self.run(cell_id)

    def terminal(self, command):
        """What a command prints in a new JupyterLab terminal."""
        return self.page.evaluate(
            """async command => {
                const session = await jupyterapp.serviceManager.terminals.startNew();
                let text = "";
                session.messageReceived.connect((_, { type, content }) => {
                    if (type === "stdout") text += content.join("");
                });
                session.send({ type: "stdin", content: [`${command}; echo ended-$?\\r`] });
                for (let waits = 0; waits < 1200 && !/ended-\\d/.test(text); waits++) {
                    await new Promise(resume => setTimeout(resume, 100));
                }
                await session.shutdown();
                return text;
            }""",
            command,
        )

    def close(self):
        """End every kernel, and close every notebook once it is saved."""
        self.page.evaluate(
            """async () => {
                await jupyterapp.serviceManager.sessions.shutdownAll();
                for (const each of [...jupyterapp.shell.widgets("main")]) {
                    while (each.context?.model.dirty) await each.context.save();
                    each.dispose();
                }
            }"""
        )


def new_page(browser):
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    page.set_default_timeout(PATIENCE_MS)
    page.on("dialog", lambda dialog: dialog.accept())
    return page


@contextmanager
def running_lab(browser, folder, *options):
    port = free_port()
    config = folder / "config"
    config.mkdir(parents=True)
    (config / "jupyter_server_config.py").write_text(
        "c.LabApp.expose_app_in_browser = True\nc.LabApp.open_browser = False\n"
        "c.ServerApp.open_browser = False\nc.ServerApp.ip = '127.0.0.1'\n"
    )
    env = os.environ | {
        "JUPYTER_PORT": str(port),
        "JUPYTER_TOKEN": TOKEN,
        "JUPYTER_CONFIG_DIR": str(config),
        "JUPYTER_DATA_DIR": str(folder / "data"),
    }
    workspace = folder / "my work 课程"
    command = [sys.executable, "-m", "companion", "start", workspace, *options]
    with (
        open(folder / "server.log", "wb") as log,
        subprocess.Popen(command, env=env, stdout=log, stderr=log) as server,
    ):
        try:
            wait_for(port, server)
            lab = Lab(new_page(browser), workspace)
            lab.page.goto(f"http://127.0.0.1:{port}/?token={TOKEN}")
            lab.page.locator(".jp-MarkdownViewer h1").wait_for()
            yield lab
        finally:
            server.terminate()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(port, server):
    for _ in range(PATIENCE_MS // 100):
        assert server.poll() is None, "The server stopped; see its log."
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.1)
    raise TimeoutError("The server did not start; see its log.")
