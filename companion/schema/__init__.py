"""Explain why a type can or cannot be an agent's `output_type`."""

from companion.schema.explain import explain_schema
from companion.schema.report import Problem, Report

__all__ = ["Problem", "Report", "explain_schema"]
