"""Read and run the project that `companion new` writes, from the course's one copy of it."""

import ast
import sys
import textwrap
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from tempfile import TemporaryDirectory
from typing import Any

import httpx2
from IPython.display import Markdown

from companion.course.starter import SERVICE

sys.path.append(str(SERVICE))


def project_code(file: str, name: str) -> Markdown:
    """A function, class or method of the project, as in ("desk/service.py", "Desk.say")."""
    text = (SERVICE / file).read_text(encoding="utf-8")
    node: Any = ast.parse(text)
    for part in name.split("."):
        node = {getattr(child, "name", None): child for child in node.body}[part]
    first = min(each.lineno for each in [node, *node.decorator_list])
    code = textwrap.dedent("\n".join(text.splitlines()[first - 1 : node.end_lineno]))
    return Markdown(f"`{file}`\n\n```python\n{code}\n```")


@asynccontextmanager
async def running_project(*names: str) -> AsyncIterator[list[httpx2.AsyncClient]]:
    """A client logged in under each name. Each has a worker of its own, on one new database."""
    from argon2 import PasswordHasher, profiles
    from desk.accounts import Accounts, User
    from desk.app import make_app
    from desk.database import open_store
    from desk.model import model_maker
    from desk.service import Desk
    from desk.settings import Settings
    from pydantic import SecretStr

    async with AsyncExitStack() as stack:
        database = f"sqlite+aiosqlite:///{stack.enter_context(TemporaryDirectory())}/desk.db"
        # Unlike Settings(), this reads nothing from the learner's environment.
        settings = Settings.model_construct(
            database=SecretStr(database), policy=SERVICE / "policy.toml"
        )
        store = await stack.enter_async_context(open_store(settings))
        accounts = Accounts(store, PasswordHasher.from_parameters(profiles.CHEAPEST))
        clients = []
        for name in names:
            app = await make_app(Desk(settings, store, model_maker(settings)), accounts)
            client = httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url="http://desk")
            clients.append(await stack.enter_async_context(client))
            user = User(name, "supervisor" if name == "supervisor" else "customer")
            password = await accounts.add(user, replace=True)
            await client.post("/login", json={"name": name, "password": password})
        yield clients
