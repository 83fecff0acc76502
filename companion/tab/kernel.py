"""Make JupyterLite's kernel run a cell as the desktop's does."""

import ast
import asyncio
import builtins
import contextvars
import getpass
import os
import sys
from collections.abc import Coroutine
from contextlib import suppress
from importlib import import_module
from types import ModuleType
from typing import Any

from markupsafe import Markup

from companion.render import TINT, Note
from companion.render.messages import tr
from companion.tab import deadline, limits, loop

_ffi = import_module("pyodide.ffi")

REFUSED = "companion_needs"
"""The key, in an output's metadata, that says why its cell could not run."""


def start(host: Any) -> None:
    """`host` is the object that runtime.js makes."""
    # JupyterLite configures its installer, which this site has no use for.
    for name in ("piplite", "piplite.piplite"):
        sys.modules[name] = ModuleType(name)
    vars(sys.modules["piplite"])["piplite"] = sys.modules["piplite.piplite"]
    lite = import_module("pyodide_kernel")
    vars(lite.kernel)["_load_packages_from_imports"] = _nothing
    kernel, shell = lite.kernel_instance, lite.ipython_shell
    kernel.lite_transform_manager.line_transforms = []
    shell.Completer.use_jedi = False
    shell.system = shell.getoutput = limits.refusing("process")
    loop.install()
    limits.impose(host.onlyOnDesktop)
    deadline.install(host.ringIn)
    turns = _Turns(kernel, host)
    kernel.run, kernel.comm_manager.comm_msg = turns.run_cell, turns.tell_widget
    os.chdir(host.workspace)
    shell.extension_manager.load_extension("companion.course.startup")


async def _nothing(code: str) -> None:
    pass


class _Turns:
    """Runs cells and widgets' callbacks one at a time, on our loop, with the workspace in step."""

    def __init__(self, kernel: Any, host: Any) -> None:
        self._kernel, self._shell, self._host = kernel, kernel.interpreter, host
        self._plain_run, self._plain_cell = kernel.run, self._shell.run_cell_async
        self._plain_tell = kernel.comm_manager.comm_msg
        self._loop, self._context = loop.Loop(), contextvars.copy_context()
        self._never_made: set[str] = set()
        self._error: BaseException | None = None
        self._shell.should_run_async = lambda *args, **options: True
        self._shell.run_cell_async = self._cell

    async def run_cell(self, code: str) -> dict[str, Any]:
        reply: dict[str, Any] = {"status": "ok", "payload": []}
        await self._in_turn(self._run(code, reply), self._kernel._parent_header)
        return reply

    def tell_widget(self, *message: object) -> None:
        async def tell() -> None:
            with limits.refusals():
                self._plain_tell(*message)

        asyncio.ensure_future(self._in_turn(tell(), self._kernel._parent_header))

    async def _in_turn(self, work: Coroutine[Any, Any, None], request: object) -> None:
        def run() -> None:
            latest, self._kernel._parent_header = self._kernel._parent_header, request
            try:
                with loop.no_running_loop():
                    task = self._loop.create_task(work, context=self._context)
                    while not task.done():
                        # One of a cell's other tasks may raise these, and so stop the loop.
                        with suppress(SystemExit, KeyboardInterrupt):
                            self._loop.run_until_complete(task)
            finally:
                self._kernel._parent_header = latest

        try:
            await self._host.inTurn(_ffi.create_once_callable(run))
        except _ffi.JsException as error:
            sentence = tr(
                "The browser would not store your work. Free some disk space, or allow this site "
                "to keep data. The browser said: {why}",
                why=error.message,
            )
            print(sentence, file=sys.stderr)

    async def _run(self, code: str, reply: dict[str, Any]) -> None:
        builtins.input = getpass.getpass = limits.refusing("keyboard")
        with limits.refusals() as refused:
            plain_reply = await self._plain_run(code)
        if limit := next(iter(refused), None) or self._limit_behind(self._error):
            self._never_made |= _names_made_by(code)
            said = Markup('<div style="background:{};padding:2px 10px">{}</div>')
            forms = {
                "text/plain": str(limit),
                "text/html": str(said.format(TINT, Note(str(limit)).as_html())),
            }
            self._shell.display_pub.publish(forms, {REFUSED: [limit.need, limit.name]})
        else:
            reply.update(plain_reply)

    async def _cell(self, raw_cell: str, **options: Any) -> None:
        """JupyterLite drops the cell's id, and the event that predictions and answers wait for."""
        request = self._kernel._parent_header
        silent = request["content"].get("silent", False)
        cell_id = request["metadata"].get("cellId")
        result = await self._plain_cell(raw_cell, **options, silent=silent, cell_id=cell_id)
        self._error = result.error_in_exec
        self._shell.events.trigger("post_execute")
        if not silent and not self._limit_behind(self._error):
            self._shell.events.trigger("post_run_cell", result)

    def _limit_behind(self, error: BaseException | None) -> limits.NeedsDesktop | None:
        if isinstance(error, NameError) and error.name in self._never_made:
            return limits.NeedsDesktop("earlier", error.name)
        return limits.behind(error)


def _names_made_by(code: str) -> set[str]:
    names = set()
    with suppress(SyntaxError):
        for node in ast.walk(ast.parse(code)):
            match node:
                case ast.Name(id=name, ctx=ast.Store()):
                    names.add(name)
                case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                    names.add(node.name)
                case ast.alias():
                    names.add(node.asname or node.name.partition(".")[0])
    return names
