"""Serve the desk, or give someone a new password."""

import argparse
import asyncio
import logging
import re
import sys
from contextlib import suppress

import uvicorn
from sqlalchemy.exc import SQLAlchemyError

from desk import domain
from desk.accounts import NAME, Accounts, User
from desk.app import make_app
from desk.database import open_store
from desk.model import model_maker
from desk.service import Desk
from desk.settings import Settings
from desk.tracing import set_up_tracing


async def serve(settings: Settings, host: str, port: int) -> None:
    set_up_tracing()
    async with open_store(settings) as store:
        desk, accounts = Desk(settings, store, model_maker(settings)), Accounts(store)
        if not await accounts.exist():
            customers = [User(name, "customer") for name in domain.CUSTOMERS]
            for user in [*customers, User("supervisor", "supervisor")]:
                if password := await accounts.add(user):
                    print(f"New account, shown only once:  {user.name:<10}  {password}", flush=True)
        print(f"The model is {settings.model or 'a script of keyword rules'}.", flush=True)
        app = await make_app(desk, accounts)
        await uvicorn.Server(uvicorn.Config(app, host, port, access_log=False)).serve()


async def new_password(settings: Settings, user: User) -> None:
    async with open_store(settings) as store:
        print(await Accounts(store).add(user, replace=True))


def main() -> None:
    parser = argparse.ArgumentParser(prog="desk", description=__doc__)
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=8000)
    commands = parser.add_subparsers(dest="command")
    account = commands.add_parser("account", help="add or renew an account, and print its password")
    account.add_argument("role", choices=["customer", "supervisor"])
    account.add_argument("name")
    args = parser.parse_args()
    if args.command and not re.fullmatch(NAME, args.name):
        parser.error("a name has 1 to 64 letters, digits, or the signs . _ @ -")

    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("desk").setLevel(logging.INFO)
    try:
        with suppress(KeyboardInterrupt):
            if args.command:
                asyncio.run(new_password(Settings(), User(args.name, args.role)))
            else:
                asyncio.run(serve(Settings(), args.host, args.port))
    except (ValueError, OSError, SQLAlchemyError) as error:
        sys.exit(f"The desk cannot start: {error}")


if __name__ == "__main__":
    main()
