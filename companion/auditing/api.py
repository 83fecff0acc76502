"""Rules about requests that the SDK sends and OpenAI's API refuses, as documented or reported.

Another provider may accept them, so each is a warning.
"""

import re
from collections.abc import Iterator
from typing import Any

from agents import FunctionTool, Handoff

from companion.auditing.findings import Findings, found
from companion.auditing.walk import Node, Offer, one_for_each_agent
from companion.render.messages import tr
from companion.schema import Problem
from companion.schema.explain import problems_as_sent

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_MOST_CHAT_TOOLS = 128
_RANGES = {"temperature": (0, 2), "top_p": (0, 1), "top_logprobs": (0, 20)}
_CHAT_RANGES = {"frequency_penalty": (-2, 2), "presence_penalty": (-2, 2)}


def refused_names(nodes: list[Node]) -> Findings:
    for node in one_for_each_agent(nodes):
        for offer in node.tools + node.handoffs:
            if isinstance(offer.entry, FunctionTool):
                name = offer.entry.name
            elif offer.is_handoff:
                name = offer.name
            else:
                continue
            if not _NAME.fullmatch(str(name)):
                yield found(
                    node.agent,
                    "tool-name",
                    "warning",
                    tr(
                        "OpenAI's documentation rules out the name {name!r}. A name has up to 64 "
                        "ASCII letters, digits, underscores and dashes.",
                        name=name,
                    ),
                    tr(
                        "Give it such a name, with handoff(agent, tool_name_override=...), "
                        "function_tool(name_override=...) or as_tool(tool_name=...)."
                    ),
                )


def refused_schemas(nodes: list[Node]) -> Findings:
    known: dict[int, list[Problem]] = {}
    for node in one_for_each_agent(nodes):
        for offer in node.tools + node.handoffs:
            if id(offer.entry) not in known:
                known[id(offer.entry)] = _problems(offer)
            for problem in known[id(offer.entry)]:
                place = offer.name
                if problem.field:
                    place = tr("{tool}, at {field}", tool=place, field=problem.field)
                reason = tr(
                    "OpenAI's API rules out the arguments of {place}. {reason}",
                    place=place,
                    reason=problem.reason,
                )
                yield found(node.agent, "tool-schema", "warning", reason, problem.fix)


def _problems(offer: Offer) -> list[Problem]:
    entry = offer.entry
    if isinstance(entry, FunctionTool):
        schema = entry.params_json_schema
    elif isinstance(entry, Handoff):
        schema = entry.input_json_schema
    else:
        return []
    return problems_as_sent(schema, strict=entry.strict_json_schema) if schema else []


def refused_settings(nodes: list[Node]) -> Findings:
    for node in nodes:
        for reason, fix in _faults(node):
            yield found(node.agent, "request-refused", "warning", reason, fix)


def _faults(node: Node) -> Iterator[tuple[str, str]]:
    # The Responses adapter does not send the penalties.
    for name, (low, high) in (_RANGES | (_CHAT_RANGES if node.api == "chat" else {})).items():
        value = node.setting(name)
        if isinstance(value, int | float) and not low <= value <= high:
            yield (
                tr("OpenAI's documentation rules out {name}={value}.", name=name, value=value),
                tr("Give it a value from {low} to {high}.", low=low, high=high),
            )
    if _too_big(node.setting("metadata")):
        yield (
            tr("OpenAI's documentation rules out so much metadata."),
            tr("Keep to 16 pairs, with keys of up to 64 characters and values of up to 512."),
        )
    older = isinstance(node.model, str) and re.match(r"(openai/)?gpt-[34]", node.model)
    if older and getattr(node.setting("reasoning"), "effort", None):
        yield (
            tr("{model} is not a reasoning model, and is sent an effort.", model=node.model),
            tr("Take reasoning out of the settings. A clone keeps those that you have set."),
        )
    always = sum(offer.always for offer in node.offers)
    if node.api == "chat" and always > _MOST_CHAT_TOOLS:
        yield (
            tr(
                "It offers {count:,} tools and handoffs, and Chat Completions takes {most}.",
                count=always,
                most=_MOST_CHAT_TOOLS,
            ),
            tr("Offer each run only the tools that it needs, with is_enabled or a clone."),
        )
    if node.agent.prompt:
        yield (
            tr(
                "It has a saved prompt. The SDK says that OpenAI's Responses API now refuses "
                "those, and its Chat Completions adapter does not send them."
            ),
            tr("Move the prompt's text into instructions."),
        )


def _too_big(metadata: Any) -> bool:
    pairs = list(metadata.items()) if isinstance(metadata, dict) else []
    return len(pairs) > 16 or any(len(str(k)) > 64 or len(str(v)) > 512 for k, v in pairs)
