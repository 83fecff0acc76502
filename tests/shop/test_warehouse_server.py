"""The warehouse's MCP server, as a real child process."""

import asyncio
import sys

import psutil
import pytest
from agents.mcp import MCPServerStdio
from mcp import stdio_client

MODULE = "companion.warehouse_server"


class Server(MCPServerStdio):
    def create_streams(self):
        # pytest replaces sys.stderr with an object that a child may be unable to inherit.
        return stdio_client(self.params, errlog=sys.__stderr__)


def test_it_answers_and_is_gone_after_a_block_that_raises(tmp_path):
    params = {"command": sys.executable, "args": ["-m", MODULE], "cwd": tmp_path}
    before, started = set(psutil.Process().children()), []

    async def use():
        async with Server(params, client_session_timeout_seconds=60) as server:
            started.extend(set(psutil.Process().children()) - before)

            async def ask(tool, **arguments):
                return (await server.call_tool(tool, arguments)).content[0].text

            assert await ask("stock_level", sku="TEAPOT") == "There is no product TEAPOT."
            assert await ask("stock_level", sku="MUG") == "Stoneware mug: 120 in stock"
            assert await ask("search", text="ne") == "ESPRESSO, KETTLE, MUG"
            assert await ask("search", text="' OR 1 --") == "No product matches."
            raise LookupError("The run failed.")

    with pytest.raises(LookupError, match="The run failed"):
        asyncio.run(use())
    assert started
    assert not any(process.is_running() for process in started)
    assert list(tmp_path.iterdir()) == []
