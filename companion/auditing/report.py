"""Apply every rule to a graph, and lay out what they found."""

from dataclasses import dataclass
from typing import Any

from agents import Agent, RunConfig

from companion.auditing import declarations, endings, guardrails
from companion.auditing.findings import Finding, Found, listed
from companion.auditing.walk import Node, one_for_each_agent, walk
from companion.render import Composed, Note, Stack, Table, View

_RULES = (
    declarations.stray_entries,
    declarations.instructions_arity,
    declarations.name_collisions,
    declarations.shared_objects,
    guardrails.idle_input_guardrails,
    guardrails.skipped_output_guardrails,
    guardrails.racing_guardrails,
    endings.endless_runs,
    endings.forbidden_handoffs,
    endings.faulty_output_types,
    endings.unknown_stop_names,
    endings.bypassed_output_types,
)


@dataclass(frozen=True)
class Report(Composed):
    findings: list[Finding]
    """Errors first."""
    agents: list[str]
    unfollowed: list[str]
    """The tool names of handoffs whose target is not known until they are called."""

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == "error"]

    def layout(self) -> View:
        errors, warnings = len(self.errors), len(self.findings) - len(self.errors)
        tally = f"{_count(errors, 'error')} and {_count(warnings, 'warning')}"
        verdict = tally if self.findings else "nothing found"
        parts: list[View] = [Note(f"Audited {_count(len(self.agents), 'agent')}: {verdict}.")]
        for finding in self.findings:
            parts.append(Note(f"{finding.level} in {finding.agent}: {finding.rule}", strong=True))
            parts.append(Table((), [("why", finding.reason), ("fix", finding.fix)]))
        if self.unfollowed:
            names = listed(self.unfollowed)
            parts.append(Note(f"Not followed, as the target is chosen at run time: {names}."))
        return Stack(parts)


def audit(agent: Agent[Any], run_config: RunConfig | dict[str, Any] | None = None) -> Report:
    """Check every agent that a run from `agent` can reach, by handoff or as a tool.

    Pass the `run_config` that the run will have, since it changes some verdicts.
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


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
