"""The context of one run: what tools and instructions know that the model cannot choose."""

from dataclasses import dataclass
from typing import Any

from agents import Agent, RunContextWrapper
from sqlalchemy.ext.asyncio import AsyncEngine

from desk.policy import Policy


@dataclass(frozen=True)
class Visit:
    customer: str
    policy: Policy
    engine: AsyncEngine


def instructions(context: RunContextWrapper[Visit], agent: Agent[Visit]) -> str:
    return context.context.policy.instructions_for(agent.name, context.context.customer)


@dataclass(frozen=True)
class Offered:
    """An `is_enabled` that asks the policy about this tool."""

    tool: str

    def __call__(self, context: RunContextWrapper[Visit], agent: Any) -> bool:
        return context.context.policy.offers(self.tool, context.context.customer)
