"""Applies a configured manifest to a Claude Code tool call. Whatever it raises becomes a denial."""

from __future__ import annotations

import os

from orchestrator.hooks import policy_files
from orchestrator.hooks.protocol import PATH_ARGUMENTS, SHELL_TOOL, ask, deny, shown
from orchestrator.policy import Disposition, ToolCall
from orchestrator.policy.hook import decide
from orchestrator.policy.posture import parse_posture

TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator.hooks.protocol import Objection, Payload
    from orchestrator.policy import Receipt


def policy_objection(payload: Payload, options: dict[str, str]) -> Objection | None:
    manifest = options["--manifest"]
    if manifest != policy_files.DEFAULT:
        manifest = os.path.join(payload.project, manifest)
    root = policy_files.posture_root(payload.project or payload.cwd)
    posture = parse_posture(options.get("--posture") or policy_files.read_posture(root))
    receipt = decide(ToolCall(payload.tool, payload.arguments), policy_files.read_manifest(manifest), posture)
    if "--receipt-dir" in options:
        _keep(receipt, os.path.realpath(os.path.join(payload.project, options["--receipt-dir"])), root)
    grounds = f"{shown(payload.tool)}: {shown(receipt.rationale, 400)}"
    if receipt.disposition is Disposition.DENY:
        return deny(f"The tool policy denies {grounds}. Carry on without this call, or ask the user to allow it.")
    if _changes_policy(payload, policy_files.manifest_path(manifest), os.path.join(root, policy_files.POSTURE_FILE)):
        return deny("Only a person may change the tool policy's manifest, posture or hooks. Ask the user to do it.")
    return ask(f"The tool policy asks about {grounds}.") if receipt.disposition is Disposition.ESCALATE else None


def _keep(receipt: Receipt, folder: str, root: str) -> None:
    from orchestrator.hooks import storage

    if folder.startswith(f"{root}/"):
        storage.make_ignored_folder(folder)
    storage.store_receipt(folder, receipt)


def _changes_policy(payload: Payload, manifest_file: str, posture_file: str) -> bool:
    targets = []
    if payload.tool in PATH_ARGUMENTS:
        targets = [os.path.join(payload.cwd, str(payload.arguments.get(PATH_ARGUMENTS[payload.tool])))]
    elif payload.tool == SHELL_TOOL:
        from orchestrator.hooks.shell_guard import changes_setup, footprint_of
        from orchestrator.policy.shell import UNKNOWN

        footprint = footprint_of(str(payload.arguments.get("command")), payload)
        if any(changes_setup(words, "hooks", "policy") for words in footprint.unknown_commands):
            return True
        targets = [write.path for write in footprint.writes if UNKNOWN not in write.path]
    protected = {os.path.realpath(path) for path in (manifest_file, posture_file, os.path.dirname(posture_file))}
    return any(os.path.realpath(target) in protected for target in targets)
