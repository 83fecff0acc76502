"""The HTTP routes. Who is asking comes from the signed cookie, never from a request's body."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, TypeVar

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel, Field, StrictBool, ValidationError
from sse_starlette import EventSourceResponse
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.sessions import SessionMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from desk import metrics
from desk.accounts import NAME, Accounts, Role, User
from desk.service import REPLIES, Desk, Refused
from desk.store import Exchange

log = logging.getLogger(__name__)

STATIC = Path(__file__).parent / "static"
LARGEST_BODY = 64 * 1024
Id = Annotated[str, Field(pattern=r"^[A-Za-z0-9-]{1,64}$")]
Name = Annotated[str, Field(pattern=NAME)]
Body = TypeVar("Body", bound=BaseModel)


class LogIn(BaseModel, extra="forbid"):
    name: Name
    password: str = Field(max_length=200)


class Message(BaseModel, extra="forbid", str_strip_whitespace=True):
    id: Id
    # PostgreSQL cannot store the character NUL.
    text: str = Field(min_length=1, max_length=4000, pattern=r"^[^\x00]*$")


class Decision(BaseModel, extra="forbid"):
    customer: Name
    id: Id
    call: str
    approved: StrictBool


async def post_message(request: Request) -> Response:
    """The run is a task of its own, so it ends and is saved even if the customer goes away."""
    customer, message = _user(request, "customer").name, await _body(request, Message)
    events: asyncio.Queue[dict[str, Any] | None] = asyncio.Queue()
    desk: Desk = request.app.state.desk
    run = asyncio.create_task(desk.say(customer, message.id, message.text, events.put_nowait))
    request.app.state.runs.add(run)
    run.add_done_callback(request.app.state.runs.discard)
    run.add_done_callback(lambda _: events.put_nowait(None))

    # Until the first byte is sent, a refusal can still have its own status.
    if (first := await events.get()) is None:
        run.result()

    async def stream() -> AsyncIterator[str]:
        event = first
        while event is not None:
            yield json.dumps(event)
            event = await events.get()
        try:
            yield json.dumps({"type": "done", **_for_customer(run.result())})
        except Exception:
            log.exception("Message %s was not saved.", message.id)
            yield json.dumps({"type": "done", "status": "failed", "reply": REPLIES["failed"]})

    return EventSourceResponse(stream(), sep="\n")


async def get_messages(request: Request) -> Response:
    exchanges = await request.app.state.desk.store.latest(_user(request, "customer").name)
    return JSONResponse([_for_customer(exchange) for exchange in exchanges])


async def get_approvals(request: Request) -> Response:
    _user(request, "supervisor")
    fields = ("customer", "id", "message", "call", "approved")
    waiting = await request.app.state.desk.store.waiting()
    return JSONResponse([{name: getattr(each, name) for name in fields} for each in waiting])


async def post_approval(request: Request) -> Response:
    supervisor, decision = _user(request, "supervisor").name, await _body(request, Decision)
    exchange = await request.app.state.desk.decide(supervisor, **decision.model_dump())
    return JSONResponse(_for_customer(exchange))


async def log_in(request: Request) -> Response:
    body = await _body(request, LogIn)
    if not (user := await request.app.state.accounts.log_in(body.name, body.password)):
        raise Refused(401, "That name and password do not match.")
    request.session["user"] = asdict(user)
    return JSONResponse(asdict(user))


async def who(request: Request) -> Response:
    return JSONResponse(request.session.get("user"))


async def log_out(request: Request) -> Response:
    request.session.clear()
    return JSONResponse(None)


async def page(request: Request) -> Response:
    policy = "default-src 'self'; frame-ancestors 'none'"
    return FileResponse(STATIC / "index.html", headers={"Content-Security-Policy": policy})


async def get_metrics(request: Request) -> Response:
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)


async def health(request: Request) -> Response:
    await request.app.state.desk.store.run("SELECT 1")
    return JSONResponse("ok")


def _user(request: Request, role: Role) -> User:
    if "user" not in request.session:
        raise Refused(401, "Log in first.")
    user = User(**request.session["user"])
    if user.role != role:
        raise Refused(403, f"Only a {role} may do that.")
    return user


async def _body(request: Request, model: type[Body]) -> Body:
    # Another site's page cannot send this content type without our consent, which we never give.
    if request.headers.get("content-type", "").split(";")[0] != "application/json":
        raise Refused(415, "Send the body as application/json.")
    try:
        return model.model_validate_json(await request.body())
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "body"
        raise Refused(422, f"{where}: {problem['msg']}") from None


def _for_customer(exchange: Exchange) -> dict[str, Any]:
    return {name: getattr(exchange, name) for name in ("id", "message", "status", "reply")}


async def _refuse(request: Request, error: Any) -> Response:
    metrics.REFUSALS.labels(error.status).inc()
    return JSONResponse({"error": str(error)}, error.status)


@asynccontextmanager
async def _finish_runs(app: Starlette) -> AsyncIterator[None]:
    yield
    await asyncio.gather(*app.state.runs, return_exceptions=True)


async def make_app(desk: Desk, accounts: Accounts) -> Starlette:
    cookies = Middleware(
        SessionMiddleware,
        secret_key=await accounts.cookie_key(),
        session_cookie="desk",
        max_age=12 * 60 * 60,
        same_site="strict",
        https_only=desk.settings.https,
    )
    routes = [
        Route("/", page),
        Route("/login", who),
        Route("/login", log_in, methods=["POST"]),
        Route("/login", log_out, methods=["DELETE"]),
        Route("/messages", get_messages),
        Route("/messages", post_message, methods=["POST"]),
        Route("/approvals", get_approvals),
        Route("/approvals", post_approval, methods=["POST"]),
        Route("/health", health),
        Route("/metrics", get_metrics),
        Mount("/static", StaticFiles(directory=STATIC)),
    ]
    app = Starlette(
        routes=routes,
        middleware=[cookies],
        exception_handlers={Refused: _refuse},
        lifespan=_finish_runs,
        max_body_size=LARGEST_BODY,
    )
    app.state.desk, app.state.accounts, app.state.runs = desk, accounts, set()
    return app
