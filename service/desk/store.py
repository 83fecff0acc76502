"""What the workers share: who holds a conversation, and what came of each message."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass, field
from typing import Any, Literal
from uuid import uuid4

from sqlalchemy import RowMapping, text
from sqlalchemy.ext.asyncio import AsyncEngine

TABLES = (
    """CREATE TABLE IF NOT EXISTS leases (
        customer TEXT PRIMARY KEY, holder TEXT NOT NULL, until DOUBLE PRECISION NOT NULL
    )""",
    """CREATE TABLE IF NOT EXISTS exchanges (
        customer TEXT, id TEXT, message TEXT NOT NULL, status TEXT NOT NULL, reply TEXT NOT NULL,
        tokens INTEGER NOT NULL, started DOUBLE PRECISION NOT NULL,
        state TEXT, call TEXT, approved BOOLEAN, supervisor TEXT,
        PRIMARY KEY (customer, id)
    )""",
    "CREATE INDEX IF NOT EXISTS recent ON exchanges (customer, started)",
    "CREATE INDEX IF NOT EXISTS waiting ON exchanges (started) WHERE status = 'waiting'",
)
Status = Literal["answered", "waiting", "blocked", "withheld", "over_budget", "failed"]


@dataclass(frozen=True)
class Exchange:
    """One message from a customer, and its outcome. The customer's page chooses the id."""

    customer: str
    id: str
    message: str
    status: Status = "failed"
    reply: str = ""
    tokens: int = 0
    started: float = field(default_factory=time.time)
    state: str | None = None
    """The paused run, while it waits. It never leaves the server."""
    call: str | None = None
    """The tool call that it waits on, as JSON. A decision must quote it exactly."""
    approved: bool | None = None
    supervisor: str | None = None


class Store:
    """The SQL here means the same on SQLite and on PostgreSQL."""

    def __init__(self, engine: AsyncEngine) -> None:
        self.engine = engine
        self._single_statements = engine.execution_options(isolation_level="AUTOCOMMIT")

    async def run(self, sql: str, /, **values: Any) -> list[RowMapping]:
        async with self._single_statements.connect() as db:
            result = await db.execute(text(sql), values)
        return list(result.mappings()) if result.returns_rows else []

    @asynccontextmanager
    async def conversation(self, customer: str, wait: float, lease: float) -> AsyncIterator[bool]:
        """Hold a conversation against every worker. False if it stayed busy for `wait` seconds.

        It is a row with an expiry time. So it ties up no connection while a model thinks, and a
        dead worker's hold runs out.
        """
        holder, give_up = uuid4().hex, time.monotonic() + wait
        while not (held := await self._take(customer, holder, lease)):
            if time.monotonic() > give_up:
                break
            await asyncio.sleep(0.1)
        try:
            yield held
        finally:
            sql = "DELETE FROM leases WHERE customer = :customer AND holder = :holder"
            await self.run(sql, customer=customer, holder=holder)

    async def _take(self, customer: str, holder: str, lease: float) -> bool:
        sql = """INSERT INTO leases VALUES (:customer, :holder, :until)
                 ON CONFLICT (customer) DO UPDATE SET holder = :holder, until = :until
                 WHERE leases.until < :now RETURNING holder"""
        now = time.time()
        return bool(
            await self.run(sql, customer=customer, holder=holder, until=now + lease, now=now)
        )

    async def save(self, exchange: Exchange) -> None:
        sql = """INSERT INTO exchanges VALUES (:customer, :id, :message, :status, :reply, :tokens,
                     :started, :state, :call, :approved, :supervisor)
                 ON CONFLICT (customer, id) DO UPDATE SET message = :message, status = :status,
                     reply = :reply, tokens = :tokens, started = :started, state = :state,
                     call = :call, approved = :approved, supervisor = :supervisor"""
        await self.run(sql, **asdict(exchange))

    async def find(self, customer: str, id: str) -> Exchange | None:
        found = await self._select("customer = :customer AND id = :id", customer=customer, id=id)
        return found[0] if found else None

    async def latest(self, customer: str) -> list[Exchange]:
        newest = "customer = :customer ORDER BY started DESC LIMIT 50"
        return (await self._select(newest, customer=customer))[::-1]

    async def waiting(self) -> list[Exchange]:
        return await self._select("status = 'waiting' ORDER BY started LIMIT 200")

    async def tokens_today(self, customer: str) -> int:
        sql = """SELECT coalesce(sum(tokens), 0) AS tokens FROM exchanges
                 WHERE customer = :customer AND started > :since"""
        (row,) = await self.run(sql, customer=customer, since=time.time() - 24 * 60 * 60)
        return int(row["tokens"])

    async def _select(self, where: str, /, **values: Any) -> list[Exchange]:
        rows = await self.run(f"SELECT * FROM exchanges WHERE {where}", **values)
        return [Exchange(**row) for row in rows]
