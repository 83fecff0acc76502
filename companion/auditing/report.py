"""Apply every rule to a graph, and lay out what they found."""

from dataclasses import dataclass

from companion.auditing import (
    adapters,
    api,
    callbacks,
    declarations,
    endings,
    guardrails,
    options,
    texts,
)
from companion.auditing.findings import LEVELS, Finding, Found, listed
from companion.auditing.walk import Config, Node, Start, one_for_each_agent, walk
from companion.render import Composed, Note, Stack, Table, View
from companion.render.messages import plural, tr

_RULES = (
    declarations.stray_entries,
    callbacks.instructions_arity,
    callbacks.callback_arity,
    declarations.name_collisions,
    declarations.shared_objects,
    guardrails.idle_input_guardrails,
    guardrails.skipped_output_guardrails,
    guardrails.racing_guardrails,
    endings.endless_runs,
    endings.forbidden_handoffs,
    endings.faulty_output_types,
    endings.lost_output_types,
    endings.unknown_stop_names,
    endings.bypassed_output_types,
    options.misspelt_keys,
    options.unknown_tool_choices,
    options.idle_retries,
    options.unchecked_computers,
    options.missing_sandboxes,
    texts.misplaced_instructions,
    texts.unfilled_placeholders,
    texts.unreadable_names,
    texts.dropped_docstrings,
    adapters.refused_requests,
    adapters.unknown_providers,
    api.refused_names,
    api.refused_schemas,
    api.refused_settings,
)


@dataclass(frozen=True)
class Report(Composed):
    """What `audit` found. Print it, or leave it as a cell's last line."""

    findings: list[Finding]
    """Errors first."""
    agents: list[str]
    unfollowed: list[str]
    """The tool names of handoffs whose target is not known until they are called."""

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == "error"]

    def layout(self) -> View:
        parts: list[View] = [Note(self._summary())]
        for each in self.findings:
            level = LEVELS[each.level]()
            title = tr("{level} in {agent}: {rule}", level=level, agent=each.agent, rule=each.rule)
            parts.append(Note(title, strong=True))
            parts.append(Table((), [(tr("why"), each.reason), (tr("fix"), each.fix)]))
        if names := listed(self.unfollowed):
            note = tr("Not followed, as the target is chosen at run time: {names}.", names=names)
            parts.append(Note(note))
        return Stack(parts)

    def _summary(self) -> str:
        agents = plural("{n:,} agent", "{n:,} agents", len(self.agents))
        if not self.findings:
            return tr("Audited {agents}: nothing found.", agents=agents)
        return tr(
            "Audited {agents}: {errors} and {warnings}.",
            agents=agents,
            errors=plural("{n:,} error", "{n:,} errors", len(self.errors)),
            warnings=plural(
                "{n:,} warning", "{n:,} warnings", len(self.findings) - len(self.errors)
            ),
        )


def audit(agent: Start, run_config: Config = None) -> Report:
    """Check every agent that a run from `agent` can reach, by handoff or as a tool.

    Pass the `run_config` that the run will have, since it changes some verdicts. Either may be a
    function of no arguments that builds it. No model, tool or guardrail is called.
    """
    nodes = walk(agent, run_config)
    distinct = one_for_each_agent(nodes)
    return Report(
        [finding for _, finding in apply_rules(nodes)],
        [node.agent.name for node in distinct],
        [offer.name for node in distinct for offer in node.handoffs if not offer.target],
    )


def apply_rules(nodes: list[Node]) -> list[Found]:
    # An agent that is reached under two configs can earn the same finding under each.
    unique = {(id(a), finding): (a, finding) for rule in _RULES for a, finding in rule(nodes)}
    return sorted(unique.values(), key=lambda pair: pair[1].level != "error")
