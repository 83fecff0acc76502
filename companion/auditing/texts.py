"""Rules about the words that a model is meant to read, and never does."""

import inspect
import re

from agents import FunctionTool, Handoff

from companion.auditing.findings import Findings, found, listed
from companion.auditing.walk import Node, entries, one_for_each_agent
from companion.render.messages import tr

# Braces in code, in a URL's path, or after a dollar sign are there for the model to read.
_MEANT_FOR_THE_MODEL = re.compile(r"`+[^`]*`+|\S*/\{\S*|\$\{\w+\}|\{\{.*?\}\}|\\\w+\{\w+\}")
_PLACEHOLDER = re.compile(r"\{[A-Za-z_]\w*(?:\.\w+)*\}")
_SPEAKS_TO_THE_MODEL = re.compile(r"(You|Your|Be|Always|Never)\b")
_ADMONITION = re.compile(r"^(Important|Notes?|Warnings?|Caution):\s+(\S.*)", re.M)


def misplaced_instructions(nodes: list[Node]) -> Findings:
    targets = {id(o.target.agent) for n in nodes for o in n.offers if o.is_handoff and o.target}
    for node in one_for_each_agent(nodes):
        agent, text = node.agent, node.agent.handoff_description
        if agent.instructions is not None or agent.prompt or not node.has_standard_prompt:
            continue
        if isinstance(text, str) and (id(agent) not in targets or _SPEAKS_TO_THE_MODEL.match(text)):
            yield found(
                agent,
                "instructions-misplaced",
                "warning",
                tr(
                    "It has a handoff_description and no instructions, so its model gets no system "
                    "prompt. The second positional argument of Agent is handoff_description."
                ),
                tr("Pass the text by keyword, as instructions=..."),
            )


def unfilled_placeholders(nodes: list[Node]) -> Findings:
    for node in one_for_each_agent(nodes):
        text = node.agent.instructions
        if not (isinstance(text, str) and node.has_standard_prompt):
            continue
        if names := dict.fromkeys(_PLACEHOLDER.findall(_MEANT_FOR_THE_MODEL.sub("", text))):
            yield found(
                node.agent,
                "placeholder-unfilled",
                "warning",
                tr(
                    "Instructions are not a template, so the model reads {names} as it is written.",
                    names=listed(names),
                ),
                tr(
                    "Make instructions a function of (context, agent) that fills in the value. "
                    "If the braces are meant for the model, put them in backticks."
                ),
            )


def unreadable_names(nodes: list[Node]) -> Findings:
    for node in one_for_each_agent(nodes):
        names = [offer.name for offer in node.tools + node.handoffs]
        for offer in node.tools + node.handoffs:
            routes = offer.target or isinstance(offer.entry, Handoff)
            blank = routes and not offer.name.removeprefix("transfer_to").strip("_")
            # A name that is lost twice is reported as a collision.
            if blank and names.count(offer.name) == 1:
                yield found(
                    node.agent,
                    "name-unreadable",
                    "warning",
                    tr(
                        "A tool's name keeps only the ASCII letters and digits of an agent's name, "
                        "so the model is offered {name}.",
                        name=offer.name,
                    ),
                    tr(
                        "Name it yourself, with handoff(agent, tool_name_override=...) "
                        "or as_tool(tool_name=...)."
                    ),
                )


def dropped_docstrings(nodes: list[Node]) -> Findings:
    for node in one_for_each_agent(nodes):
        for tool in entries(node.agent, "tools", FunctionTool):
            if heading := _dropped_heading(tool):
                yield found(
                    node.agent,
                    "docstring-dropped",
                    "warning",
                    tr(
                        'The "{heading}:" section of the docstring of {tool} is left out of the '
                        "description, so the model never reads it.",
                        heading=heading,
                        tool=tool.name,
                    ),
                    tr("Write it as a plain sentence in the docstring's opening paragraphs."),
                )


def _dropped_heading(tool: FunctionTool) -> str | None:
    function = getattr(tool, "__wrapped__", None)
    written = (inspect.getdoc(function) if function else None) or ""
    # A description of the author's own replaces the docstring on purpose.
    if not (tool.description and written.startswith(str(tool.description)[:40])):
        return None
    # What comes after the arguments is commonly written for the code's readers.
    opening = re.split(r"^(?:Args|Arguments|Parameters|Returns)\b", written, flags=re.M)[0]
    sections = _ADMONITION.findall(opening)
    return next((heading for heading, text in sections if text not in tool.description), None)
