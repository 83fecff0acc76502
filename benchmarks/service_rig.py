"""A throwaway PostgreSQL, workers of the generated service, and customers who do not give up."""

import asyncio
import glob
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any

import httpx2
from argon2 import PasswordHasher, profiles
from pydantic import SecretStr

from companion.course.starter import SERVICE

sys.path.append(str(SERVICE))

from desk.accounts import Accounts, User
from desk.database import open_store
from desk.settings import Settings
from desk.store import Store

# Debian keeps the server's programs off the PATH.
_FOLDERS = [os.environ["PATH"], *glob.glob("/usr/lib/postgresql/*/bin")]
INITDB = shutil.which("initdb", path=os.pathsep.join(_FOLDERS))
SMALL, LARGE = 1200, 8900


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


@contextmanager
def postgres() -> Iterator[str]:
    """Yields the URL of a new server on loopback."""
    assert INITDB, "Install PostgreSQL."
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.name == "posix" and os.getuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program: str, *arguments: str) -> None:
            command = [str(Path(str(INITDB)).with_name(program)), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        port = free_port()
        run("initdb", "--username=desk", "--auth=trust", "--encoding=UTF8", "--no-sync")
        run("pg_ctl", "start", "--log=log", "-o", f"-h 127.0.0.1 -p {port} -k ''")
        try:
            yield f"postgresql+asyncpg://desk@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


@dataclass(frozen=True)
class Worker:
    url: str
    process: subprocess.Popen[str]
    log: Path

    def wait_until_ready(self) -> None:
        while self.process.poll() is None:
            with suppress(httpx2.TransportError):
                if httpx2.get(f"{self.url}/health", trust_env=False).is_success:
                    return
            time.sleep(0.2)
        raise RuntimeError(self.log.read_text(encoding="utf-8"))


@contextmanager
def worker(python: str | Path, project: Path, **settings: str) -> Iterator[Worker]:
    ours = ("DESK_", "OTEL_", "OPENAI_")
    env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    port = free_port()
    with tempfile.TemporaryDirectory() as folder, open(log := Path(folder, "log"), "w") as out:
        command = [str(python), "-m", "desk", "--port", str(port)]
        with subprocess.Popen(
            command, cwd=project, env=env | settings, stdout=out, stderr=out, text=True
        ) as process:
            try:
                yield Worker(f"http://127.0.0.1:{port}", process, log)
            finally:
                process.kill()


class Person:
    """Tries the workers in turn, and sends the same request again until it has been carried out."""

    def __init__(self, name: str, client: httpx2.AsyncClient, urls: Sequence[str]) -> None:
        self.name, self.client, self._urls, self.retries = name, client, cycle(urls), 0

    async def request(self, method: str, path: str, body: Any = None) -> Any:
        while True:
            with suppress(httpx2.TransportError):
                response = await self.client.request(method, next(self._urls) + path, json=body)
                if response.status_code not in (429, 503):
                    events = re.findall(r"(?m)^data: (.*)", response.raise_for_status().text)
                    answer = json.loads(events[-1]) if events else response.json()
                    if not isinstance(answer, dict) or answer.get("status") != "failed":
                        return answer
            self.retries += 1
            await asyncio.sleep(0.1)

    async def say(self, id: str, text: str) -> Any:
        return await self.request("POST", "/messages", {"id": id, "text": text})


@dataclass(frozen=True)
class Crowd:
    store: Store
    customers: list[Person]
    supervisor: Person


def order_of(number: int, cents: int) -> str:
    return f"A-{cents}{number:04}"


@asynccontextmanager
async def crowd(database: str, urls: Sequence[str], size: int) -> AsyncIterator[Crowd]:
    """Customers who are logged in, each with a small and a large order that have been delivered."""
    async with AsyncExitStack() as stack:
        store = await stack.enter_async_context(open_store(Settings(database=SecretStr(database))))
        accounts = Accounts(store, PasswordHasher.from_parameters(profiles.CHEAPEST))

        async def arrive(user: User, urls: Sequence[str]) -> Person:
            client = httpx2.AsyncClient(timeout=120, trust_env=False, verify=False)
            person = Person(user.name, await stack.enter_async_context(client), urls)
            password = await accounts.add(user, replace=True)
            await person.request("POST", "/login", {"name": user.name, "password": password})
            return person

        customers = []
        for number in range(size):
            name = f"customer{number:04}"
            customers.append(await arrive(User(name, "customer"), urls[:: (-1) ** number]))
            for cents in (SMALL, LARGE):
                sql = "INSERT INTO orders VALUES (:id, :name, 'delivered', :cents)"
                await store.run(sql, id=order_of(number, cents), name=name, cents=cents)
        yield Crowd(store, customers, await arrive(User("boss", "supervisor"), urls))


async def faults_when_killed(crowd: Crowd, victim: Worker) -> list[str]:
    """Everyone asks for both refunds at once. The victim dies when a quarter have been paid."""

    async def converse(number: int, customer: Person) -> None:
        small, large = order_of(number, SMALL), order_of(number, LARGE)
        await customer.say("status", f"I am {customer.name}. Where is {small}?")
        await asyncio.gather(
            customer.say("small", f"Refund {SMALL} cents on {small}."),
            customer.say("twice", f"I said, refund {SMALL} cents on {small}!"),
        )
        await customer.say("large", f"Refund {LARGE} cents on {large}.")
        inbox = await crowd.supervisor.request("GET", "/approvals")
        (shown,) = (each for each in inbox if each["customer"] == customer.name)
        decision = {name: shown[name] for name in ("customer", "id", "call")} | {"approved": True}
        await crowd.supervisor.request("POST", "/approvals", decision)

    async def kill() -> None:
        while len(await crowd.store.run("SELECT * FROM refunds")) < len(crowd.customers) / 2:
            await asyncio.sleep(0.02)
        victim.process.kill()

    await asyncio.gather(kill(), *(converse(*each) for each in enumerate(crowd.customers)))
    return [fault async for fault in _faults(crowd)]


async def _faults(crowd: Crowd) -> AsyncIterator[str]:
    ledger = await crowd.store.run("SELECT * FROM refunds")
    for number, customer in enumerate(crowd.customers):
        own = {order_of(number, cents): cents for cents in (SMALL, LARGE)}
        paid = sorted((row["order_id"], row["cents"]) for row in ledger if row["order_id"] in own)
        if paid != sorted(own.items()):
            yield f"{customer.name} was paid {paid}"
        transcript = await customer.request("GET", "/messages")
        if [each["status"] for each in transcript] != ["answered"] * 4:
            yield f"{customer.name} has the transcript {transcript}"
        if sum(f"Refunded {SMALL}" in each["reply"] for each in transcript) > 1:
            yield f"{customer.name} was told of two payments"
        sql = "SELECT message_data FROM agent_messages WHERE session_id = :name"
        seen = str([transcript, await crowd.store.run(sql, name=customer.name)])
        if others := set(re.findall(r"A-\d{8}|customer\d{4}", seen)) - {*own, customer.name}:
            yield f"{customer.name} saw {others}"
