"""What Prometheus can read at /metrics. No label holds a customer or anything that one wrote."""

from prometheus_client import Counter, Gauge, Histogram

MESSAGES = Histogram(
    "desk_message_seconds",
    "Runs, by how they ended.",
    ["status", "variant"],
    buckets=(0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60),
)
REFUSALS = Counter("desk_refusals", "Requests that were not carried out.", ["status"])
RUNNING = Gauge("desk_running", "Messages that this worker is handling now.")
TOKENS = Counter("desk_tokens", "Tokens that the model reported.")
TOOL_CALLS = Counter("desk_tool_calls", "Tool calls that finished.", ["tool"])
POLICY_VALID = Gauge("desk_policy_valid", "0 if the policy file was invalid at the last message.")
