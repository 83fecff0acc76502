"""Find the faults in a graph of agents that the SDK lets through, without calling a model."""

from companion.auditing.findings import Finding
from companion.auditing.report import Report, audit

__all__ = ["Finding", "Report", "audit"]
