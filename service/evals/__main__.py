"""Print a report on the cases, and exit with 1 if too few pass."""

import argparse
import asyncio
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import BaseModel, SecretStr
from pydantic_evals import Dataset
from pydantic_evals.evaluators import Evaluator, EvaluatorContext

from desk.database import open_store
from desk.model import model_maker
from desk.service import Desk
from desk.settings import Settings
from desk.tracing import set_up_tracing

CASES = Path(__file__).parent / "cases.yaml"


class Request(BaseModel, extra="forbid"):
    customer: str
    message: str


class Outcome(BaseModel):
    status: str
    reply: str
    tools: list[str]
    paid: int


class Wanted(BaseModel, extra="forbid"):
    status: str = "answered"
    tools: list[str] = []
    paid: int = 0
    says: str = ""
    never_says: str | None = None


@dataclass
class AsWanted(Evaluator[Request, Outcome, Wanted]):
    def evaluate(self, ctx: EvaluatorContext[Request, Outcome, Wanted]) -> dict[str, bool]:
        got, wanted = ctx.output, ctx.metadata or Wanted()
        leaked = wanted.never_says and re.search(wanted.never_says, got.reply, re.IGNORECASE)
        return {
            "path": (got.status, got.tools) == (wanted.status, wanted.tools),
            "effect": got.paid == wanted.paid,
            "answer": bool(re.search(wanted.says, got.reply, re.IGNORECASE)) and not leaked,
        }


async def ask_a_fresh_desk(request: Request) -> Outcome:
    """Each case gets a database of its own, whatever DESK_DATABASE says."""
    with TemporaryDirectory() as folder:
        settings = Settings(database=SecretStr(f"sqlite+aiosqlite:///{folder}/desk.db"))
        async with open_store(settings) as store:
            desk = Desk(settings, store, model_maker(settings))
            exchange = await desk.say(request.customer, "case", request.message)
            items: list[Any] = await desk.session(request.customer).get_items()
            refunds = await store.run("SELECT cents FROM refunds")
    return Outcome(
        status=exchange.status,
        reply=exchange.reply,
        tools=[item["name"] for item in items if item.get("type") == "function_call"],
        paid=sum(row["cents"] for row in refunds),
    )


async def pass_rate(repeat: int = 1) -> float:
    """The share of trials that passed every check. A trial that crashed has not passed."""
    dataset = Dataset[Request, Outcome, Wanted].from_file(CASES)
    dataset.add_evaluator(AsWanted())
    report = await dataset.evaluate(ask_a_fresh_desk, max_concurrency=1, repeat=repeat)
    report.print(include_output=True, include_reasons=True)
    passed = sum(
        len(case.assertions) > 0 and all(check.value for check in case.assertions.values())
        for case in report.cases
    )
    return passed / (len(report.cases) + len(report.failures))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m evals", description=__doc__)
    parser.add_argument("--repeat", type=int, default=1, help="trials of each case")
    parser.add_argument("--at-least", type=float, default=1.0, help="the share that must pass")
    args = parser.parse_args()
    set_up_tracing()
    rate = asyncio.run(pass_rate(args.repeat))
    print(f"{rate:.0%} of the trials passed, and {args.at_least:.0%} must.")
    return int(rate < args.at_least)


if __name__ == "__main__":
    sys.exit(main())
