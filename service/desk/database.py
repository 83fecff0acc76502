"""Open the database, and make any table that it lacks."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from agents.extensions.memory import SQLAlchemySession
from sqlalchemy import text
from sqlalchemy.ext.asyncio import create_async_engine

from desk import accounts, domain, store
from desk.settings import Settings


@asynccontextmanager
async def open_store(settings: Settings) -> AsyncIterator[store.Store]:
    # Without `hide_parameters`, a database error would write a customer's words to the log.
    engine = create_async_engine(
        settings.database.get_secret_value(), pool_size=20, max_overflow=0, hide_parameters=True
    )
    try:
        # Made before any connection opens, because it also sets SQLite up for concurrent use.
        sessions = SQLAlchemySession("", engine=engine, create_tables=True)
        async with engine.begin() as db:
            if engine.dialect.name == "postgresql":
                # Workers that start together would collide in creating the same table.
                await db.execute(text("SELECT pg_advisory_xact_lock(1)"))
            await sessions.get_items()
            for statement in (*store.TABLES, *accounts.TABLES):
                await db.execute(text(statement))
            await domain.prepare(db)
        yield store.Store(engine)
    finally:
        await engine.dispose()
