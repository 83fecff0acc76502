"""The instructions and the tool policy, which change while the desk runs."""

import hashlib
import logging
import tomllib
from collections.abc import Set
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints

from desk import metrics

log = logging.getLogger(__name__)

Percent = Annotated[int, Field(ge=0, le=100, strict=True)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def in_share(experiment: str, customer: str, percent: int) -> bool:
    """The same on every worker, and a customer who is in stays in as the share grows."""
    digest = hashlib.sha256(f"{experiment}:{customer}".encode()).digest()
    return int.from_bytes(digest[:8]) % 100 < percent


class Canary(BaseModel, extra="forbid", frozen=True):
    share: Percent = 0
    instructions: dict[str, Text] = {}


class Policy(BaseModel, extra="forbid", frozen=True):
    instructions: dict[str, Text]
    tools: dict[str, Percent]
    canary: Canary = Canary()

    def variant(self, customer: str) -> str:
        return "canary" if in_share("canary", customer, self.canary.share) else "stable"

    def instructions_for(self, agent: str, customer: str) -> str:
        changed = self.canary.instructions if self.variant(customer) == "canary" else {}
        return changed.get(agent, self.instructions[agent])

    def offers(self, tool: str, customer: str) -> bool:
        return in_share(f"tool:{tool}", customer, self.tools[tool])


class PolicyFile:
    """Looks at the file before each message. A bad file stops a start, but not a running desk."""

    def __init__(self, path: Path, agents: Set[str], tools: Set[str]) -> None:
        self._path, self._agents, self._tools = path, agents, tools
        self._seen = path.read_bytes()
        self._good = self._parse(self._seen)
        metrics.POLICY_VALID.set(1)

    def current(self) -> Policy:
        content = b""
        try:
            content = self._path.read_bytes()
            if content != self._seen:
                self._good = self._parse(content)
                metrics.POLICY_VALID.set(1)
                log.info("Reloaded %s.", self._path)
        except (OSError, ValueError) as error:
            metrics.POLICY_VALID.set(0)
            if content != self._seen:
                log.error("Keeping the last good policy: %s", error)
        self._seen = content
        return self._good

    def _parse(self, content: bytes) -> Policy:
        try:
            policy = Policy.model_validate(tomllib.loads(content.decode("utf-8-sig")))
        except ValueError as error:
            raise ValueError(f"{self._path} is not a valid policy. {error}") from None
        odd = policy.instructions.keys() ^ self._agents | policy.tools.keys() ^ self._tools
        if odd := odd | policy.canary.instructions.keys() - self._agents:
            raise ValueError(f"{self._path} lacks these, or the desk does: {sorted(odd)}")
        return policy
