"""Checkers for chapter 23. The sandboxes are scripted, so no command is ever run."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import Mock, create_autospec

from agents import Agent, ApplyPatchEditor, ApplyPatchOperation, ApplyPatchTool, ShellTool
from agents.sandbox import ExecResult, SandboxAgent, SandboxRunConfig
from agents.sandbox.capabilities import Shell
from agents.sandbox.snapshot import NoopSnapshot, NoopSnapshotSpec
from agents.testing import ScriptedSandboxSession, scripted_sandbox_session

from companion.checking import kit
from companion.checking.registry import NAME, PREDICTIONS, exercise, function_of
from companion.reading.recording import watch
from companion.render.messages import Hint, phrase, tr

_PATCH = "*** Begin Patch\n*** Add File: note.md\n+Hello\n*** End Patch\n"


def _step(kind: str, **fields: Any) -> list[Any]:
    return [{"type": kind, "id": "item", "call_id": "call", "status": "completed", **fields}]


def _session(method: str = "exec") -> ScriptedSandboxSession:
    result = ExecResult(stdout=b"", stderr=b"", exit_code=0)
    return scripted_sandbox_session([{"method": method, "result": result}])


async def _play(agent: Agent[Any], session: ScriptedSandboxSession, *steps: Any) -> Any:
    config = {"sandbox": SandboxRunConfig(session=session)}
    return await kit.play(agent, "Hi", *steps, "Done.", config=config)


async def _arrives(agent: Agent[Any], **arguments: Any) -> bool:
    session = _session()
    await _play(agent, session, kit.calls("exec_command", **arguments))
    return bool(session.calls)


@exercise("sandbox-what-arrives", "predict", PREDICTIONS)
async def what_arrives(answer: dict[str, Any]) -> None:
    agent: Agent[Any] = SandboxAgent(name="Analyst")
    editor = create_autospec(ApplyPatchEditor, instance=True)
    editor.delete_file.return_value = "Deleted."
    operation = {"type": "delete_file", "path": "../shop.db"}
    deletes = _step("apply_patch_call", operation=operation)
    await kit.play(Agent(name="Writer", tools=[ApplyPatchTool(editor)]), "Hi", deletes, "Done.")
    kit.expect_predictions(
        answer,
        {
            "cat /srv/shop.db": (
                await _arrives(agent, cmd="cat /srv/shop.db"),
                Hint("command-text", "Ask whether anything reads the text of a command."),
            ),
            "workdir /srv": (
                await _arrives(agent, cmd="ls", workdir="/srv"),
                Hint("workdir-is-path", "The SDK knows that `workdir` is a path."),
            ),
            "workdir reports/../data": (
                await _arrives(agent, cmd="ls", workdir="reports/../data"),
                Hint("path-resolved", "A path is judged by where it ends up."),
            ),
            "delete ../shop.db": (
                editor.delete_file.called,
                Hint("editor-unchecked", "An `ApplyPatchTool` is not told about any folder."),
            ),
        },
    )


@exercise("sandbox-find-tools", "find", NAME)
async def find_tools(answer: Any) -> None:
    with watch() as run:
        await _play(SandboxAgent(name="Analyst", capabilities=[Shell()]), _session())
    kit.expect_function(
        answer,
        run,
        run.callers("Shell.tools"),
        expected=tr("the function that asks each capability for its tools"),
        hint=Hint("other-function", "Ask the recording who called the capability's method."),
    )


@exercise("sandbox-approval-rule", "repair", function_of("ctx", "arguments", "call_id"))
async def approval_rule(needs_review: Any) -> None:
    def configure(tools: Any) -> None:
        tools.exec_command.needs_approval = needs_review

    agent: Agent[Any] = SandboxAgent(
        name="Analyst", capabilities=[Shell(configure_tools=configure)]
    )

    async def expect(waits: bool, hint: Hint, **arguments: Any) -> None:
        kit.trying(tr("exec_command with the arguments {arguments}", arguments=arguments))
        kit.expect_equal(
            not await _arrives(agent, **arguments),
            waits,
            says=phrase("the call waits for approval: {value}"),
            hint=hint,
        )

    strict = Hint("asks-too-much", "This call fits the task's description of a harmless one.")
    for cmd in ["cat orders.csv", "head May_2-b.csv", "wc 7.csv"]:
        await expect(False, strict, cmd=cmd)
    await expect(False, strict, cmd="cat orders.csv", max_output_tokens=50)
    more = Hint("more-commands", "Your rule must describe the whole command, to its end.")
    for cmd in ["cat a.csv; rm a.csv", "cat a.csv\nrm a.csv", "cat a.csv > b.csv", "cat\na.csv"]:
        await expect(True, more, cmd=cmd)
    for cmd in ["rm a.csv", "catalog a.csv", "./cat a.csv"]:
        await expect(True, Hint("other-program", "Only three programs are allowed."), cmd=cmd)
    for name in ["../a.csv", "a/b.csv", "$(id).csv", "*.csv", "-n.csv", "a.txt", "a_csv"]:
        hint = Hint("other-file", "Compare this file name with the task's description.")
        await expect(True, hint, cmd=f"cat {name}")
    others: list[dict[str, Any]] = [{"shell": "./script"}, {"workdir": "old"}, {"tty": True}]
    for other in others:
        hint = Hint("other-arguments", "The model chooses the other arguments too.")
        await expect(True, hint, cmd="cat orders.csv", **other)


@exercise("sandbox-gate-tools", "build", function_of())
async def gate_tools(make_editor: Any) -> None:
    kit.trying("make_editor()")
    agent = await kit.settled(make_editor())
    kit.expect_instance(agent, SandboxAgent, returned_by="make_editor")
    kit.expect(
        await kit.settled(make_editor()) is not agent,
        expected=tr("each call makes a new agent"),
        got=tr("two calls return the same object"),
        hint=Hint("shared-agent", "A `SandboxAgent` object serves one run at a time."),
    )
    patch = [{"type": "custom_tool_call", "name": "apply_patch", "call_id": "p", "input": _PATCH}]
    cases = [
        ("exec_command", kit.calls("exec_command", cmd="ls"), True),
        ("apply_patch", patch, True),
        # A path that is refused gets its answer with no call to the session.
        ("view_image", kit.calls("view_image", path="../kettle.png"), False),
    ]
    typing = ("write_stdin", kit.calls("write_stdin", session_id=1, chars="ls\n"), True)
    for method, trying, tools in [
        ("pty_exec_start", phrase("{tool}, on a back end with a terminal"), [*cases, typing]),
        ("exec", phrase("{tool}, on a back end with no terminal"), cases),
    ]:
        for name, step, waits in tools:
            kit.trying(trying(tool=name))
            _, sent = await _play(agent, _session(method))
            kit.expect(
                name in kit.offered(sent[0]),
                expected=tr("the model is offered {value}", value=name),
                got=tr("the model is offered {value}", value=kit.offered(sent[0])),
                hint=Hint("no-capability", "A list of capabilities replaces the default ones."),
            )
            kit.expect_equal(
                await _waits(agent, _session(method), step),
                waits,
                says=phrase("the call waits for approval: {value}"),
                hint=Hint("other-gate", "Each tool has its own `needs_approval`."),
            )


async def _waits(agent: Agent[Any], session: ScriptedSandboxSession, step: Any) -> bool:
    try:
        result, _ = await _play(agent, session, step)
    except Exception:
        if session.calls:  # The call got through, to a session with no real answer for it.
            return False
        raise
    return bool(result.interruptions)


@exercise(
    "sandbox-own-files", "repair", function_of("client", "customer_id", "exports", "settings")
)
async def own_files(config_for: Any) -> None:
    exports = {"ada": b"A-1001", "ben": b"A-1003"}
    secrets = {"OPENAI_API_KEY": "not-a-key", "DATABASE_URL": "shop:hunter2@db", "LANG_PIN": "12"}
    for customer, harmless in [
        ("ada", {"TZ": "UTC", "LANG": "C"}),
        ("ben", {"LANG": "en_GB"}),
        ("ada", {"TZ": "Asia/Tokyo"}),
    ]:
        client, settings = Mock(), {**secrets, **harmless}
        kit.trying(tr("{name}, with the settings {names}", name=customer, names=list(settings)))
        config = await kit.settled(config_for(client, customer, dict(exports), settings))
        kit.expect_instance(config, SandboxRunConfig, returned_by="config_for")
        kit.expect(
            config.client is client and config.manifest is not None,
            expected=tr("the config has the given client and a manifest"),
            got=tr("one of them is missing"),
            hint=Hint("incomplete-config", "The Runner needs both to make the workspace."),
        )
        entries = config.manifest.entries
        kit.expect_equal(
            {str(name): getattr(entry, "content", None) for name, entry in entries.items()},
            {"orders.csv": exports[customer]},
            says=phrase("the workspace holds {value}"),
            hint=Hint("other-files", "A command can read every file in the workspace."),
        )
        # Names first, so that a failure never prints a value from the learner's own environment.
        environment = await config.manifest.environment.resolve()
        hint = Hint("other-variables", "Pass on the allowed settings that exist, and no others.")
        kit.expect_equal(
            sorted(environment), sorted(harmless), says=phrase("the variables {value}"), hint=hint
        )
        kit.expect_equal(environment, harmless, says=phrase("the variables {value}"), hint=hint)
        kit.expect(
            isinstance(config.snapshot, NoopSnapshotSpec | NoopSnapshot),
            expected=tr("no snapshot is saved"),
            got=tr("a copy of the workspace would be kept"),
            hint=Hint("default-snapshot", "With no `snapshot`, the SDK saves one on your disk."),
        )


@exercise("sandbox-time-limit", "build", function_of("run_command", "limit_ms"))
async def time_limit(make_executor: Any) -> None:
    async def expect(
        commands: Sequence[str], asked: int | None, limit: int, wanted: list[Any], hint: Hint
    ) -> None:
        started, finished = [], []

        async def run_command(command: str) -> tuple[str, int]:
            started.append(command)
            if seconds := {"slow": 0.1, "brief": 0.01}.get(command):
                await asyncio.sleep(seconds)
            finished.append(command)
            return command.upper(), 2 if command == "bad" else 0

        kit.trying(
            tr(
                "the commands {commands}, with timeout_ms={asked} and limit_ms={limit}",
                commands=commands,
                asked=asked,
                limit=limit,
            )
        )
        executor = await kit.settled(make_executor(run_command, limit))
        crashes: list[Exception] = []

        async def execute(request: Any) -> Any:
            try:
                return await kit.settled(executor(request))
            except Exception as error:  # The SDK would give it to the model, and hide the line.
                crashes.append(error)
                return ""

        action = {"commands": commands, "timeout_ms": asked}
        step = _step("shell_call", action=action)
        _, sent = await kit.play(Agent(name="Clerk", tools=[ShellTool(execute)]), "Hi", step, "OK.")
        if crashes:
            raise crashes[0]
        got = [
            "timeout"
            if (end := entry["outcome"])["type"] == "timeout"
            else (entry["stdout"], end["exit_code"])
            for entry in sent[-1].input[-1]["output"]
        ]
        kit.expect_equal(got, wanted, says=phrase("the model is told {value}"), hint=hint)
        kit.expect_equal(
            started,
            commands[: len(wanted)],
            says=phrase("the commands that start are {value}"),
            hint=Hint("other-commands", "Start each command in turn, and none after a time-out."),
        )
        if "timeout" in wanted:
            await asyncio.sleep(0.11)
            kit.expect(
                "slow" not in finished,
                expected=tr("the slow command is cancelled"),
                got=tr("it ran to its end"),
                hint=Hint("not-cancelled", "To stop waiting for a task does not always cancel it."),
            )

    outputs = Hint("other-outputs", "Give each command its own output and exit code.")
    asked = Hint("ignores-request", "Keep to the request's time, and stop after a time-out.")
    capped = Hint("no-cap", "`limit_ms` holds whatever the request says, and when it says nothing.")
    await expect(["brief", "bad", "ls"], 4000, 4000, [("BRIEF", 0), ("BAD", 2), ("LS", 0)], outputs)
    await expect(["brief"], None, 4000, [("BRIEF", 0)], capped)
    await expect(["slow"], 5, 4000, ["timeout"], asked)
    await expect(["ls", "slow", "ls"], 5, 4000, [("LS", 0), "timeout"], asked)
    await expect(["slow"], 4000, 5, ["timeout"], capped)
    await expect(["slow"], None, 5, ["timeout"], capped)


@exercise("sandbox-patch-paths", "repair", function_of("root", "operation"))
async def patch_paths(allowed: Any) -> None:
    inside = Hint("refuses-inside", "This leads to a .md file inside the folder.")
    outside = Hint("path-escapes", "Find where the path really leads. Compare paths, not text.")
    moved = Hint("move-unchecked", "An operation can name two places, and both must be allowed.")
    kind = Hint("other-suffix", "Only .md files are allowed.")
    with TemporaryDirectory() as scratch:
        root = Path(scratch, "pages").resolve()
        (root / "care").mkdir(parents=True)
        (root.parent / "pages-old").mkdir()
        cases: list[tuple[Path, str, str | None, bool, Hint]] = [
            (root, "kettle.md", None, True, inside),
            (root, "care/mug.md", "care/../mug.md", True, inside),
            (root, "../kettle.md", None, False, outside),
            (root, "../pages-old/kettle.md", None, False, outside),
            (root, str(root.parent / "kettle.md"), None, False, outside),
            (root, "kettle.md.py", None, False, kind),
            (root, "kettle.md", "../kettle.md", False, moved),
            (root, "kettle.md", "kettle.py", False, moved),
            (root, "../kettle.md", "kettle.md", False, moved),
        ]
        with suppress(OSError):  # Windows lets only some users make links.
            (root / "link").symlink_to(root.parent / "pages-old", target_is_directory=True)
            (root.parent / "alias").symlink_to(root, target_is_directory=True)
            linked = Hint("root-unresolved", "In this case `root` is itself a link.")
            cases.append((root, "link/kettle.md", None, False, outside))
            cases.append((root.parent / "alias", "kettle.md", None, True, linked))
        for folder, path, move_to, wanted, hint in cases:
            shown = path.replace(str(root.parent), "...")
            kit.trying(f"path={shown!r}, move_to={move_to!r}")
            operation = ApplyPatchOperation("update_file", path, diff="", move_to=move_to)
            verdict = bool(await kit.settled(allowed(folder, operation)))
            kit.expect_equal(verdict, wanted, says=phrase("allowed returns {value}"), hint=hint)
