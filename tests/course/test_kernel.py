"""A notebook behaves the same in every shell, and keeps its traces."""

import os

import openai
import pytest
from agents import _debug, get_current_trace, set_tracing_disabled, trace
from agents.tracing import get_trace_provider, setup

from companion import real_model, set_up
from companion.running import shell
from companion.running.offline import offline

SHELLS = [
    {"all_proxy": "socks5://127.0.0.1:9"},
    {"HTTPS_PROXY": "socks://127.0.0.1:9", "NO_PROXY": "localhost"},
    {"SSL_CERT_FILE": "/no/such/file.pem"},
    {"OPENAI_AGENTS_DISABLE_TRACING": "1", "OPENAI_BASE_URL": "http://127.0.0.1:9"},
]


@pytest.fixture(autouse=True)
def new_kernel(monkeypatch, no_tracing):
    kept = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    monkeypatch.setattr(os, "environ", kept)
    monkeypatch.setattr(shell, "_set_aside", {})
    monkeypatch.setattr(setup, "GLOBAL_TRACE_PROVIDER", None)


def is_as_in_a_clean_shell():
    client = openai.AsyncOpenAI(api_key="made-up")
    with trace("desk"):
        return client.base_url.port is None and get_current_trace().export() is not None


@pytest.mark.parametrize("variables", SHELLS, ids=str)
def test_a_check_ignores_the_shell_and_leaves_it_as_it_was(variables):
    os.environ.update(variables)
    before = dict(os.environ)
    with offline():
        assert is_as_in_a_clean_shell()
    assert os.environ == before and setup.GLOBAL_TRACE_PROVIDER is None


@pytest.mark.parametrize("variables", SHELLS, ids=str)
def test_a_lesson_ignores_the_shell_and_can_trace_with_no_uploader(variables, monkeypatch):
    os.environ.update(variables, OPENAI_API_KEY="made-up")
    monkeypatch.setattr(_debug, "DONT_LOG_MODEL_DATA", False)
    set_up()
    assert get_trace_provider().is_disabled() and _debug.DONT_LOG_MODEL_DATA
    assert "OPENAI_API_KEY" not in os.environ
    set_tracing_disabled(False)
    assert not get_trace_provider()._multi_processor._processors
    assert is_as_in_a_clean_shell()


def test_a_real_model_turned_on_later_gets_the_shells_key_and_proxy():
    os.environ.update(OPENAI_API_KEY="from-the-shell", https_proxy="http://127.0.0.1:9")
    set_up()
    set_up()
    os.environ["COMPANION_MODEL"] = "a-model"
    client = real_model()._client
    assert client.api_key == "from-the-shell"
    assert [mount.pattern for mount in client._client._mounts] == ["https://"]
    assert "OPENAI_API_KEY" not in os.environ
    os.environ["OPENAI_API_KEY"] = "from-a-cell"
    assert real_model()._client.api_key == "from-a-cell"
