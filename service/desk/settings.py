"""What an operator can set. `deadline_seconds` is the environment's DESK_DEADLINE_SECONDS."""

from pathlib import Path

from pydantic import PositiveFloat, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="DESK_", env_ignore_empty=True)

    database: SecretStr = SecretStr("sqlite+aiosqlite:///desk.db")
    policy: Path = Path("policy.toml")
    https: bool = False

    model: str | None = None
    base_url: str | None = None
    api_key: SecretStr | None = None

    deadline_seconds: PositiveFloat = 60
    wait_seconds: PositiveFloat = 15
    max_runs: PositiveInt = 50
    max_turns: PositiveInt = 8
    daily_tokens: PositiveInt = 200_000
    history_items: PositiveInt = 60

    @property
    def lease_seconds(self) -> float:
        """Longer than a live worker can need a conversation, so only a dead one loses it."""
        return self.wait_seconds + self.deadline_seconds + 5
