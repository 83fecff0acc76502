"""Everything that is about the shop. To serve another domain, replace this folder and policy.toml.

The rest of the desk uses only the names below.
"""

from desk.domain.orders import CUSTOMERS, prepare
from desk.domain.rules import is_forbidden, is_secret
from desk.domain.script import next_step
from desk.domain.team import AGENTS, front_desk

__all__ = ["AGENTS", "CUSTOMERS", "front_desk", "is_forbidden", "is_secret", "next_step", "prepare"]
