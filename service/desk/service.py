"""The desk: it answers a customer's message, and carries out a supervisor's decision."""

import asyncio
import json
import logging
import math
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import lru_cache, partial
from itertools import dropwhile
from typing import Any

from agents import (
    InputGuardrailTripwireTriggered,
    Model,
    OutputGuardrailTripwireTriggered,
    RunConfig,
    RunContextWrapper,
    RunItem,
    Runner,
    RunResultStreaming,
    RunState,
    ToolApprovalItem,
)
from agents.extensions.handoff_filters import remove_all_tools
from agents.extensions.memory import SQLAlchemySession

from desk import domain, metrics
from desk.guardrails import Meter, OverBudget, no_secrets, nothing_forbidden
from desk.model import MODEL_SETTINGS
from desk.policy import PolicyFile
from desk.settings import Settings
from desk.store import Exchange, Status, Store
from desk.streaming import Emit, relay
from desk.visit import Visit

log = logging.getLogger(__name__)

REPLIES: dict[Status, str] = {
    "waiting": "A supervisor has to approve that. The answer will appear here.",
    "blocked": "That message held something private, so we neither read nor kept it.",
    "withheld": "We could not give you a good answer. Please ask in another way.",
    "over_budget": "You have reached today's limit. Please come back tomorrow.",
    "failed": "Something went wrong on our side. It is safe to send that again.",
}


class Refused(Exception):
    """The request was not carried out. `status` is the HTTP status that says why."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


def quietly(event: dict[str, Any]) -> None:
    """An `emit` for when nobody is watching."""


class Desk:
    def __init__(self, settings: Settings, store: Store, model: Callable[[], Model]) -> None:
        self.settings, self.store, self.model = settings, store, model
        agents = {agent.name for agent in domain.AGENTS}
        tools = {tool.name for agent in domain.AGENTS for tool in agent.tools}
        self.policy = PolicyFile(settings.policy, agents, tools)
        self._slots = asyncio.Semaphore(settings.max_runs)
        self.session = lru_cache(1000)(partial(SQLAlchemySession, engine=store.engine))

    async def say(self, customer: str, id: str, message: str, emit: Emit = quietly) -> Exchange:
        """Answer a message. Sent again with the same id, it gets the same answer and no new run."""
        async with self._turn(customer):
            earlier = await self.store.find(customer, id)
            if earlier and earlier.status != "blocked" and earlier.message != message:
                raise Refused(409, "That id belongs to another message.")
            if earlier and earlier.status not in ("failed", "over_budget"):
                return earlier
            exchange = Exchange(customer, id, message, tokens=earlier.tokens if earlier else 0)
            meter = Meter(self.settings.daily_tokens - await self.store.tokens_today(customer))
            input = [*await self._history(customer), {"role": "user", "content": message}]
            exchange = await self._run(exchange, self._visit(customer), input, meter, emit)
            await self.store.save(exchange)
            return exchange

    async def decide(
        self, supervisor: str, customer: str, id: str, call: str, approved: bool
    ) -> Exchange:
        """Resume a paused run, if `call` is what it waits on. Safe to repeat."""
        async with self._turn(customer):
            paused = await self.store.find(customer, id)
            if not paused or paused.call != call or paused.approved not in (None, approved):
                raise Refused(409, "That is not what is waiting now. Look at the inbox again.")
            if paused.state is None:
                return paused
            visit = self._visit(customer)
            if approved and not visit.policy.offers(json.loads(call)["tool"], customer):
                raise Refused(409, "The policy has turned that tool off for this customer.")
            # Saved first: if this worker dies, the inbox still shows it, and only this decision.
            paused = replace(paused, approved=approved, supervisor=supervisor)
            await self.store.save(paused)
            log.info("%s decided approved=%s on %s", supervisor, approved, id)

            state = await RunState.from_string(
                domain.front_desk, str(paused.state), context_override=RunContextWrapper(visit)
            )
            (item,) = (item for item in state.get_interruptions() if _shown(item) == call)
            if approved:
                state.approve(item)
            else:
                state.reject(item, rejection_message="A supervisor declined. Nothing was done.")
            exchange = await self._run(paused, visit, state, Meter(math.inf), quietly)
            if exchange.status == "failed":
                await self.store.save(replace(paused, tokens=exchange.tokens))
                raise Refused(503, "The decision is recorded but did not finish. Send it again.")
            await self.store.save(exchange)
            return exchange

    @asynccontextmanager
    async def _turn(self, customer: str) -> AsyncIterator[None]:
        """The conversation first, so that one customer's queue cannot use up every slot."""
        wait, lease = self.settings.wait_seconds, self.settings.lease_seconds
        async with self.store.conversation(customer, wait, lease) as held:
            if not held:
                raise Refused(429, "An earlier message is still being answered. Try again soon.")
            try:
                async with asyncio.timeout(wait):
                    await self._slots.acquire()
            except TimeoutError:
                raise Refused(503, "The desk is busy. Try again soon.") from None
            try:
                with metrics.RUNNING.track_inprogress():
                    yield
            finally:
                self._slots.release()

    async def _run(
        self, exchange: Exchange, visit: Visit, input: Any, meter: Meter, emit: Emit
    ) -> Exchange:
        """One run, to a deadline. However it ends, the result is an exchange to save."""
        variant, began = visit.policy.variant(visit.customer), time.monotonic()
        result = Runner.run_streamed(
            domain.front_desk,
            input,
            context=None if isinstance(input, RunState) else visit,
            hooks=meter,
            max_turns=self.settings.max_turns,
            run_config=self._config(variant),
        )
        try:
            async with asyncio.timeout(self.settings.deadline_seconds):
                await relay(result, emit)
            exchange = await self._conclude(exchange, result)
        except InputGuardrailTripwireTriggered:
            exchange = replace(_ended(exchange, "blocked"), message="(removed)")
        except OutputGuardrailTripwireTriggered:
            exchange = _ended(exchange, "withheld")
        except OverBudget:
            exchange = _ended(exchange, "over_budget")
        except Exception:
            log.exception("Message %s failed.", exchange.id)
            exchange = _ended(exchange, "failed")
        seconds = time.monotonic() - began
        metrics.MESSAGES.labels(exchange.status, variant).observe(seconds)
        log.info("%s: %s in %.2f s, %d tokens", exchange.id, exchange.status, seconds, meter.tokens)
        return replace(exchange, tokens=exchange.tokens + meter.tokens)

    async def _conclude(self, exchange: Exchange, result: RunResultStreaming) -> Exchange:
        if result.interruptions:
            state = result.to_state().to_string(context_serializer=lambda visit: {})
            call = _shown(result.interruptions[0])
            waiting = _ended(exchange, "waiting")
            return replace(waiting, state=state, call=call, approved=None, supervisor=None)
        # Only a run that ended well joins the history, in one write. If the Runner were given the
        # session, it would also keep a blocked message and the first half of a failed run.
        items: list[Any] = [{"role": "user", "content": exchange.message}]
        items += [item.to_input_item() for item in result.new_items if _is_history(item)]
        await self.session(exchange.customer).add_items(items)
        return replace(exchange, status="answered", reply=str(result.final_output), state=None)

    async def _history(self, customer: str) -> list[Any]:
        """The newest items, from a customer's message on, so that no result lacks its call."""
        items = await self.session(customer).get_items(self.settings.history_items)
        return list(dropwhile(lambda item: item.get("role") != "user", items))

    def _visit(self, customer: str) -> Visit:
        return Visit(customer, self.policy.current(), self.store.engine)

    def _config(self, variant: str) -> RunConfig:
        return RunConfig(
            model=self.model(),
            model_settings=MODEL_SETTINGS,
            input_guardrails=[no_secrets],
            output_guardrails=[nothing_forbidden],
            # A small model that is shown its own transfer takes the job for done.
            handoff_input_filter=remove_all_tools,
            workflow_name=f"desk ({variant})",
            trace_include_sensitive_data=False,
        )


def _ended(exchange: Exchange, status: Status) -> Exchange:
    return replace(exchange, status=status, reply=REPLIES[status], state=None)


def _is_history(item: RunItem) -> bool:
    return not isinstance(item, ToolApprovalItem)


def _shown(item: ToolApprovalItem) -> str:
    return json.dumps({"id": item.call_id, "tool": item.name, "arguments": item.arguments})
