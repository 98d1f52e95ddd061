"""What runs inside the sandbox. It may import the standard library and nothing else."""

from wakeful_runtime.attention import AttentionDecision, Event

__all__ = ["AttentionDecision", "Event"]
