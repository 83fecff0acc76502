"""Hold a run still at its model call, so that a checker can see what happens meanwhile."""

import asyncio
from collections.abc import Awaitable
from typing import Any, TypeVar

from agents.testing import ModelCall, ModelStep, assistant_message

from companion.checking import kit
from companion.render.messages import Hint, tr

T = TypeVar("T")
_PATIENCE_SECONDS = 2


class Held:
    """A step of a script that gives its reply only once it is released."""

    def __init__(self, reply: str | list[Any]) -> None:
        self.reached, self.release = asyncio.Event(), asyncio.Event()
        self.step = ModelStep.respond(self._respond)
        self._reply = [assistant_message(reply)] if isinstance(reply, str) else reply

    async def _respond(self, call: ModelCall) -> list[Any]:
        self.reached.set()
        await self.release.wait()
        return self._reply

    async def start(self, run: Awaitable[T]) -> "asyncio.Future[T]":
        """Start `run` and wait until it has reached this step. If it raises first, so does this."""
        task, reached = asyncio.ensure_future(run), asyncio.create_task(self.reached.wait())
        both: list[asyncio.Future[Any]] = [task, reached]
        await asyncio.wait(both, return_when=asyncio.FIRST_COMPLETED)
        reached.cancel()
        if not self.reached.is_set():
            kit.fail(
                expected=tr("the model is called"),
                got=tr("{value!r} was returned with no call to the model", value=task.result()),
                hint=Hint("model-not-called", "Run the agent on the model that you are given."),
            )
        return task


async def without_waiting(work: Awaitable[T], *, expected: str, hint: Hint) -> T:
    """The result of `work`, which nothing should be holding up."""
    task = asyncio.ensure_future(work)
    await asyncio.wait([task], timeout=_PATIENCE_SECONDS)
    kit.expect(task.done(), expected=expected, got=tr("it was kept waiting"), hint=hint)
    return task.result()


async def settle() -> None:
    """Let tasks that wait only for each other get as far as they can. No time has to pass."""
    for _ in range(50):
        await asyncio.sleep(0)
