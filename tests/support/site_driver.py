"""Serve a built site from loopback, and use it in a Chromium that can reach nothing else."""

import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from jupyterlab_driver import CHROMIUM, PATIENCE_MS, Lab

ROOM = "classroom.test"
"""Another name for loopback. Like a laptop's address in a room, it is not a secure context."""
PATH = "/some%20school/agents/"


class Host(ThreadingHTTPServer):
    """A static host with no special headers, which keeps the site under a path."""

    def __init__(self, folder):
        self.folder, self.sent, self.missing = folder, [], []
        super().__init__(("127.0.0.1", 0), _Files)

    def address(self, name="127.0.0.1"):
        return f"http://{name}:{self.server_port}{PATH}"

    def megabytes(self):
        return sum(size for _, size in self.sent) / 1e6

    def handle_error(self, request, client):
        pass


class _Files(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        self.directory = str(self.server.folder)
        return super().translate_path(path.removeprefix(PATH)) if path.startswith(PATH) else ""

    def copyfile(self, source, target):
        self.server.sent.append((self.path, target.write(source.read())))

    def log_request(self, code="-", size="-"):
        # Chromium may ask the host for an icon before JupyterLite has named its own.
        if code == 404 and self.path != "/favicon.ico":
            self.server.missing.append(self.path)

    def log_message(self, *arguments):
        pass


@contextmanager
def hosting(folder):
    with Host(Path(folder)) as host:
        threading.Thread(target=host.serve_forever, daemon=True).start()
        try:
            yield host
        finally:
            host.shutdown()


@contextmanager
def browsing(playwright, profile):
    """Yields a page. What it stores stays in `profile`. Fails if it asked any other host."""
    rules = f"MAP {ROOM} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    context = playwright.chromium.launch_persistent_context(
        profile,
        executable_path=CHROMIUM,
        args=[f"--host-resolver-rules={rules}", "--no-proxy-server"],
        viewport={"width": 1280, "height": 900},
    )
    hosts = set()
    context.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
    context.on("dialog", lambda dialog: dialog.accept())
    context.set_default_timeout(PATIENCE_MS)
    try:
        yield context.pages[0]
    finally:
        context.close()
    assert hosts <= {"127.0.0.1", ROOM, None}


def enter(page, address, button="#start"):
    """One click on the opening page."""
    page.goto(address)
    page.click(button)
    page.wait_for_function("window.jupyterapp?.shell.currentWidget?.context?.isReady")
    return Lab(page, workspace=None)
