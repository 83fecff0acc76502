import os
import shutil
from contextlib import AsyncExitStack
from pathlib import Path

import httpx2
import pytest
from agents.testing import ScriptedModel, assistant_message
from argon2 import PasswordHasher, profiles

from desk.accounts import Accounts, User
from desk.app import make_app
from desk.database import open_store
from desk.model import model_maker
from desk.service import Desk
from desk.settings import Settings
from desk.tracing import set_up_tracing


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def isolated(monkeypatch):
    """No test uses your real model, database or collector."""
    for name in list(os.environ):
        if name.upper().startswith(("DESK_", "OTEL_", "OPENAI_")):
            monkeypatch.delenv(name)
    set_up_tracing()


@pytest.fixture
def settings(isolated, tmp_path):
    policy = shutil.copy(Path(__file__).parents[1] / "policy.toml", tmp_path)
    return Settings(database=f"sqlite+aiosqlite:///{tmp_path}/desk.db", policy=policy)


@pytest.fixture
async def store(settings):
    async with open_store(settings) as store:
        yield store


@pytest.fixture
def worker(settings, store):
    """Makes desks that share only the database, as two processes would."""

    def make(**changes):
        changed = settings.model_copy(update=changes)
        return Desk(changed, store, model_maker(changed))

    return make


@pytest.fixture
def desk(worker):
    return worker()


@pytest.fixture
def script():
    """Gives a desk a model that plays these steps, and returns the model."""

    def give(desk, *steps):
        model = ScriptedModel([[assistant_message(s)] if isinstance(s, str) else s for s in steps])
        desk.model = lambda: model
        return model

    return give


@pytest.fixture
def ledger(store):
    async def read():
        return [tuple(row.values()) for row in await store.run("SELECT * FROM refunds")]

    return read


@pytest.fixture
async def browser(desk, store):
    """Makes HTTP clients for the app, each logged in under the name that it is given."""
    accounts = Accounts(store, PasswordHasher.from_parameters(profiles.CHEAPEST))
    transport = httpx2.ASGITransport(await make_app(desk, accounts))

    async def open_as(name=None, role="customer"):
        client = httpx2.AsyncClient(transport=transport, base_url="http://desk")
        await clients.enter_async_context(client)
        if name:
            password = await accounts.add(User(name, role))
            login = await client.post("/login", json={"name": name, "password": password})
            login.raise_for_status()
        return client

    async with AsyncExitStack() as clients:
        yield open_as
