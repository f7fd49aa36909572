"""Decide on a tool call by its effects and the current posture. It reads its packs, and nothing else.

The hooks import this package on a coding agent's tool calls, so it avoids dataclasses, typing and pathlib at run time.
"""

from orchestrator.policy.decision import Decision, ToolCall, classify, evaluate
from orchestrator.policy.effects import PRECEDENCE, Effect, most_restrictive
from orchestrator.policy.errors import ClassificationError, HookError, ManifestError, PolicyError, PostureError
from orchestrator.policy.hook import run_hook
from orchestrator.policy.manifest import Manifest, ToolDefinition, parse_manifest
from orchestrator.policy.posture import Disposition, Posture, transition
from orchestrator.policy.receipt import Receipt

__all__ = [
    "PRECEDENCE",
    "ClassificationError",
    "Decision",
    "Disposition",
    "Effect",
    "HookError",
    "Manifest",
    "ManifestError",
    "PolicyError",
    "Posture",
    "PostureError",
    "Receipt",
    "ToolCall",
    "ToolDefinition",
    "classify",
    "evaluate",
    "most_restrictive",
    "parse_manifest",
    "run_hook",
    "transition",
]
