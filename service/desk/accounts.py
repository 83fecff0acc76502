"""Who may log in. Replace this with your own identity provider: the app needs only `User`."""

import secrets
from dataclasses import dataclass
from typing import Literal

from anyio import CapacityLimiter, to_thread
from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from desk.store import Store

TABLES = (
    """CREATE TABLE IF NOT EXISTS users (
        name TEXT PRIMARY KEY, role TEXT NOT NULL, hash TEXT NOT NULL
    )""",
    "CREATE TABLE IF NOT EXISTS secrets (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
)
NAME = r"^[\w.@-]{1,64}$"
Role = Literal["customer", "supervisor"]


@dataclass(frozen=True)
class User:
    name: str
    role: Role


class Accounts:
    def __init__(self, store: Store, hasher: PasswordHasher | None = None) -> None:
        self._store, self._hasher = store, hasher or PasswordHasher()
        # Each hash takes 64 MB, so a flood of log-ins has to queue.
        self._hashing = CapacityLimiter(2)

    async def add(self, user: User, *, replace: bool = False) -> str | None:
        """The new, random password. None if the name is taken, unless `replace`."""
        password = secrets.token_urlsafe(12)
        hash = await to_thread.run_sync(self._hasher.hash, password, limiter=self._hashing)
        conflict = "UPDATE SET role = :role, hash = :hash" if replace else "NOTHING"
        sql = f"""INSERT INTO users VALUES (:name, :role, :hash)
                  ON CONFLICT (name) DO {conflict} RETURNING name"""
        added = await self._store.run(sql, name=user.name, role=user.role, hash=hash)
        return password if added else None

    async def exist(self) -> bool:
        return bool(await self._store.run("SELECT name FROM users LIMIT 1"))

    async def log_in(self, name: str, password: str) -> User | None:
        rows = await self._store.run("SELECT role, hash FROM users WHERE name = :name", name=name)
        if not rows:
            # As slow as a wrong password, so that the time does not show who has an account.
            await to_thread.run_sync(self._hasher.hash, password, limiter=self._hashing)
            return None
        try:
            verify = self._hasher.verify
            await to_thread.run_sync(verify, rows[0]["hash"], password, limiter=self._hashing)
        except VerifyMismatchError:
            return None
        return User(name, rows[0]["role"])

    async def cookie_key(self) -> str:
        """Made at the first start, and shared by every worker."""
        sql = """INSERT INTO secrets VALUES ('cookie', :value)
                 ON CONFLICT (name) DO UPDATE SET value = secrets.value RETURNING value"""
        (row,) = await self._store.run(sql, value=secrets.token_urlsafe(32))
        return str(row["value"])
