"""Imported once by the fork server, so that every hand-in starts with the slow work done."""

import atexit
import gc
import os
from contextlib import suppress


def _warm() -> None:
    import asyncio

    from agents import Agent, function_tool

    import companion
    from companion.checking import kit
    from companion.classroom.grading import session, worker  # noqa: F401
    from companion.classroom.grading.shell import Shell
    from companion.course import catalogue
    from companion.reading.recording import watch
    from companion.reading.symbols import SourceNotFound
    from companion.render.messages import all_of
    from companion.running.offline import offline

    @function_tool
    async def echo(text: str) -> str:
        """Say it back."""
        return text

    # The SDK builds its Pydantic validators during the first run.
    with kit.trial(), offline(), watch() as run:
        agent = Agent(name="Warm-up", tools=[echo])
        asyncio.run(kit.play(agent, "Hello", kit.calls("echo", text="Hello"), "Hello"))
    # A find exercise needs the index of the SDK's names, and the run loop's files parsed.
    for name in run.functions("agents.run_internal"):
        with suppress(SourceNotFound):
            run.find(name)
    with suppress(SourceNotFound):
        run.find("")
    # Each of these loads something on first use: a module, the notebooks, a locale, IPython.
    for name in ("set_up", "source", "watch", "show_requests"):
        getattr(companion, name)
    catalogue.chapter_of(catalogue.chapters()[-1].exercise_ids[0])
    all_of("abc")
    Shell.start().run_cell("pass")  # type: ignore[no-untyped-call]


gc.disable()  # Nearly all that is made here is kept, so a search for garbage is time lost.
_warm()
# A collection in a child would otherwise touch, and so copy, every page that it shares.
gc.freeze()
gc.enable()
# Taking the SDK's modules apart one by one would keep the grader waiting at the end.
atexit.register(os._exit, 0)
