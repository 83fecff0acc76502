"""Rules about requests that the SDK's own adapters will not build. They are asked, not imitated."""

from typing import Any

from agents import Handoff, UserError
from agents.models import chatcmpl_converter, openai_responses

from companion.auditing.findings import Findings, found
from companion.auditing.walk import Node
from companion.reading import sdk_private
from companion.render.messages import tr


def refused_requests(nodes: list[Node]) -> Findings:
    for node in nodes:
        tools = [offer.entry for offer in node.tools]
        # A model of another kind, such as a script, may stand in for either adapter.
        if node.api is None and not _chat_refusal(node, tools):
            continue
        refusal = (_chat_refusal if node.api == "chat" else _responses_refusal)(node, tools)
        if refusal and not sdk_private.ambiguity(tools):
            if node.api == "chat":
                fix = tr("Use a model on the Responses API, or leave out what the error names.")
            else:
                fix = tr("Change the tools or the tool_choice as the error says.")
            reason = tr("The SDK's adapter cannot build the request. {error}", error=refusal)
            yield found(node.agent, "adapter-refuses", "error", reason, fix)


def unknown_providers(nodes: list[Node]) -> Findings:
    for node in nodes:
        if prefix := sdk_private.unknown_prefix(node.config.model_provider, node.model):
            yield found(
                node.agent,
                "model-prefix-unknown",
                "error",
                tr(
                    "The SDK takes {prefix} in {model} for a provider's name, and knows no such "
                    "provider, so the run fails with UserError.",
                    prefix=prefix,
                    model=node.model,
                ),
                tr(
                    "Pass a model object, or give the run "
                    'MultiProvider(unknown_prefix_mode="model_id") as its model_provider.'
                ),
            )


def _chat_refusal(node: Node, tools: list[Any]) -> str | None:
    converter = chatcmpl_converter.Converter
    try:
        converter.convert_tool_choice(node.tool_choice)
        for tool in tools:
            converter.tool_to_openai(tool)
    except UserError as error:
        return str(error)
    return None


def _responses_refusal(node: Node, tools: list[Any]) -> str | None:
    unseen = node.has_unseen_tools or bool(node.agent.prompt)
    try:
        openai_responses.Converter.convert_tools(
            tools,
            [offer.entry for offer in node.handoffs if isinstance(offer.entry, Handoff)],
            allow_opaque_tool_search_surface=unseen,
            # With no model's name, the adapter would ask a computer tool for its screen's size.
            model="any",
            tool_choice=None if unseen else node.tool_choice,
        )
    except UserError as error:
        return str(error)
    return None
