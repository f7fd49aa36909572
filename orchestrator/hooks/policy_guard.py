"""Applies a configured manifest to a Claude Code tool call. Whatever it raises becomes a denial."""

from __future__ import annotations

import os

from orchestrator.hooks import policy_files
from orchestrator.hooks.protocol import PATH_ARGUMENTS, ask, deny, shown
from orchestrator.policy import Disposition, ToolCall, classify
from orchestrator.policy.decision import rule_on
from orchestrator.policy.hook import receipt_for
from orchestrator.policy.posture import parse_posture

TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator.hooks.protocol import Objection, Payload
    from orchestrator.policy import Receipt
    from orchestrator.policy.shell import Footprint

_MAX_REASON = 1200


def policy_objection(payload: Payload, options: dict[str, str]) -> Objection | None:
    name = options["--manifest"]
    root = policy_files.posture_root(payload.project or payload.cwd)
    posture = parse_posture(options.get("--posture") or policy_files.read_posture(root))
    protected = [posture_file := os.path.join(root, policy_files.POSTURE_FILE), os.path.dirname(posture_file)]
    path = name if name == policy_files.DEFAULT else os.path.join(payload.project, name)
    manifest = policy_files.read_manifest(path, protected)
    footprints: list[Footprint] = []

    def analyser(command: str) -> Footprint:
        from orchestrator.hooks.policy_disk import analyse_on_disk

        footprints.append(analyse_on_disk(command, manifest, payload.cwd, payload.project))
        return footprints[-1]

    call = ToolCall(payload.tool, payload.arguments)
    decision = classify(call, manifest, analyser=analyser)
    disposition = rule_on(posture, manifest.get(call.tool), decision)[0]
    changes_policy = _changes_policy(payload, footprints, protected)
    # Most calls pass, and searching them for secrets is only worth its time if something is shown or kept.
    if disposition is Disposition.ALLOW and not changes_policy and not options.keys() & {"--receipt-dir", "--log"}:
        return None
    receipt = receipt_for(call, decision, manifest, posture)
    if "--receipt-dir" in options:
        _keep(receipt, os.path.realpath(os.path.join(payload.project, options["--receipt-dir"])), root)
    if "--log" in options:
        answer = Disposition.DENY if changes_policy else disposition
        policy_files.log_decision(os.path.join(payload.project, options["--log"]), receipt, answer)
    grounds = f"{shown(payload.tool)}: {shown(receipt.rationale, _MAX_REASON)}"
    if disposition is Disposition.DENY:
        return deny(f"The tool policy denies {grounds}. Carry on without this call, or ask the user to allow it.")
    if changes_policy:
        return deny("Only a person may change the tool policy's manifest, packs, posture or hooks. Ask the user to.")
    return ask(f"The tool policy asks about {grounds}.") if disposition is Disposition.ESCALATE else None


def _keep(receipt: Receipt, folder: str, root: str) -> None:
    from orchestrator.hooks import storage

    if folder.startswith(f"{root}/"):
        storage.make_ignored_folder(folder)
    storage.store_receipt(folder, receipt)


def _changes_policy(payload: Payload, footprints: list[Footprint], protected: list[str]) -> bool:
    targets = []
    if payload.tool in PATH_ARGUMENTS:
        targets = [os.path.join(payload.cwd, str(payload.arguments.get(PATH_ARGUMENTS[payload.tool])))]
    for footprint in footprints:
        from orchestrator.hooks.shell_guard import changes_setup
        from orchestrator.policy.shell import UNKNOWN

        if any(changes_setup(words, "hooks", "policy") for words in footprint.unknown_commands):
            return True
        targets = [write.path for write in footprint.writes if UNKNOWN not in write.path]
    return bool(targets) and not set(map(os.path.realpath, protected)).isdisjoint(map(os.path.realpath, targets))
