"""Zizmor: GitHub Actions workflows and composite actions."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import anyio.to_thread

from workers.contract.finding import Finding, Severity
from workers.contract.outcome import Omission, OmissionReason, Outcome
from workers.contract.target import Target, TargetFile
from workers.scanners.contract import RuleMapping, Scan, Scanner, json_output

_INPUT = re.compile(r"(?:^|/)(?:\.github/workflows/[^/]+|action)\.ya?ml$", re.DOTALL)
_FLAGS = ("--offline", "--no-config", "--no-ignores", "--no-progress", "--no-exit-codes", "--color", "never")
_COMPLETED = re.compile(r"completed (\S+)$", re.MULTILINE)
_NO_INPUTS = 3
# Only somebody who may push, release or start a workflow sets these, and they can run code in it anyway.
_SET_BY_MAINTAINERS = re.compile(r"github\.(?:ref|ref_name|base_ref|event\.(?:release|inputs)\.[\w.-]+)")
# GitHub makes these itself, or admits only letters, digits, dots and dashes in them.
_HOLDS_NO_CODE = re.compile(
    r"github\.(?:ref_type|ref_protected|actor(?:_id)?|triggering_actor|event_name|job|sha|run_\w+|repository\w*|\w+_url"
    r"|workflow(?:_ref|_sha)?|event\.[\w.]*(?:login|number|id|sha))|runner\.\w+"
)
_INPUT_VALUE = re.compile(r"inputs\.[\w-]+")
# The ways in which a privileged workflow gets hold of a pull request's code.
_CONTRIBUTED_CODE = re.compile(r"\.head\.|\bhead_(?:ref|sha|branch)|merge_commit_sha|pull/|pr checkout")

_BLOCKER, _NON_BLOCKING, _NOTE = Severity.BLOCKER, Severity.NON_BLOCKING, Severity.NOTE
# The severity is the most that an audit can have; zizmor's own doubts about one result lower it.
_AUDITS = {
    "template-injection": RuleMapping(
        _BLOCKER, "CWE-94", 'Pass the value through `env:` and use it as "$NAME" in the script.'
    ),
    "dangerous-checkout": RuleMapping(
        _BLOCKER, "CWE-829", "Do not check out a pull request's code in a job that has secrets."
    ),
    "dangerous-triggers": RuleMapping(
        _NON_BLOCKING, "CWE-269", "Use `pull_request`, or never run the pull request's code."
    ),
    "github-env": RuleMapping(
        _BLOCKER, "CWE-94", "Write only constants to GITHUB_ENV and GITHUB_PATH; use step outputs."
    ),
    "insecure-commands": RuleMapping(_BLOCKER, "CWE-77", "Remove ACTIONS_ALLOW_UNSECURE_COMMANDS."),
    "hardcoded-container-credentials": RuleMapping(
        _BLOCKER, "CWE-798", "Revoke the password and read it from `secrets`."
    ),
    "typosquat-uses": RuleMapping(_BLOCKER, "CWE-829", "Check the action's owner and name."),
    "bot-conditions": RuleMapping(
        _NON_BLOCKING, "CWE-290", "Test `github.event.pull_request.user.login`, not the actor."
    ),
    "unsound-condition": RuleMapping(
        _NON_BLOCKING, "CWE-571", "Write the condition as one expression with no text around it."
    ),
    "unsound-contains": RuleMapping(_NON_BLOCKING, "CWE-697", "Compare with `==`, or with a list from `fromJSON`."),
    "cache-poisoning": RuleMapping(_NOTE, "CWE-349", "Turn caching off in workflows that publish."),
    "excessive-permissions": RuleMapping(
        _NON_BLOCKING, "CWE-250", "Set `permissions: {}` at the top and grant by job."
    ),
    "overprovisioned-secrets": RuleMapping(_NON_BLOCKING, "CWE-668", "Name each secret that the step needs."),
    "secrets-inherit": RuleMapping(
        _NON_BLOCKING, "CWE-668", "Pass the called workflow only the secrets that it needs."
    ),
    "unredacted-secrets": RuleMapping(_NON_BLOCKING, "CWE-532", "Store each field as a secret of its own."),
    "insecure-url-scheme": RuleMapping(_NON_BLOCKING, "CWE-319", "Use https."),
    "github-app": RuleMapping(_NOTE, "CWE-250", "Limit the app token to the repositories and permissions needed."),
    "unpinned-uses": RuleMapping(_NOTE, "CWE-829", "Pin the action to a full commit hash."),
    "unpinned-images": RuleMapping(_NOTE, "CWE-829", "Pin the image to a digest."),
    "unpinned-tools": RuleMapping(_NOTE, "CWE-829", "Pin the tool's version."),
    "adhoc-packages": RuleMapping(_NOTE, "CWE-829", "Install from a lock file."),
    "archived-uses": RuleMapping(_NOTE, "CWE-1104", "Replace the action with a maintained one."),
    "artipacked": RuleMapping(_NOTE, "CWE-522", "Set `persist-credentials: false` on the checkout."),
    "use-trusted-publishing": RuleMapping(_NOTE, "CWE-522", "Publish with OIDC instead of a long-lived token."),
    "self-hosted-runner": RuleMapping(_NOTE, "CWE-668", "Use ephemeral runners for code from outside."),
}
_OTHER_AUDIT = RuleMapping(_NOTE, "CWE-710")


class Zizmor(Scanner):
    name = "zizmor"
    phase = 60
    program = "zizmor"
    # Few enough that the line which it logs for each file fits in what is kept of stderr.
    shard_files = 50
    quick = True

    def select(self, target: Target) -> Sequence[TargetFile]:
        return [file for file in target.ending_in(".yml", ".yaml") if _INPUT.search(file.path)]

    async def scan(self, scan: Scan) -> Outcome:
        done = await scan.workspace.run([scan.program, *_FLAGS, "--format", "json-v1", *scan.paths])
        none_valid = done.exit_code == _NO_INPUTS and b"no inputs collected" in done.stderr
        results = [] if none_valid else json_output(done)
        # An invalid workflow is skipped with a warning that need not name it, so count those that were audited.
        audited = set(_COMPLETED.findall(done.stderr.decode(errors="replace")))
        texts = await anyio.to_thread.run_sync(_texts, scan)
        return Outcome(
            findings=tuple(_finding(result, texts) for result in results),
            omitted=tuple(
                Omission(file=path, reason=OmissionReason.UNPARSABLE, detail="not a valid workflow or action")
                for path in scan.paths
                if path not in audited
            ),
        )


def _texts(scan: Scan) -> dict[str, str]:
    """By the path that zizmor was given."""
    texts = {}
    for file, path in zip(scan.files, scan.paths, strict=True):
        with suppress(OSError):
            texts[path] = scan.target.read(file.path)
    return texts


def _finding(result: dict[str, Any], texts: dict[str, str]) -> Finding:
    mapping = _AUDITS.get(result["ident"], _OTHER_AUDIT)
    places = result["locations"]
    place = next((place for place in places if place["symbolic"]["kind"] == "Primary"), places[0])
    file = place["symbolic"]["key"]["Local"]["verbatim_path"]
    is_ordinary = _is_ordinary(result["ident"], place, texts.get(file, ""))
    return Finding(
        title=result["desc"][:1].upper() + result["desc"][1:],
        severity=_NOTE if is_ordinary else min(mapping.severity, _ceiling(result)),
        claim_class=result["ident"],
        cwe=mapping.cwe,
        file=file,
        line=place["concrete"]["location"]["start_point"]["row"] + 1,
        evidence=place["symbolic"]["annotation"],
        fix=mapping.fix or f"See {result['url']}",
    )


def _is_ordinary(audit: str, place: dict[str, Any], workflow: str) -> bool:
    """Whether nothing from outside the project takes part in what the audit found."""
    if audit == "dangerous-triggers":
        return bool(workflow) and not _CONTRIBUTED_CODE.search(workflow)
    if audit != "template-injection":
        return False
    span = place["concrete"]["location"]["offset_span"]
    expression = workflow.encode()[span["start"] : span["end"]].decode(errors="replace")
    if _INPUT_VALUE.fullmatch(expression):
        # A reusable workflow, like an action, may be handed anything by its caller.
        return "workflow_dispatch" in workflow and "workflow_call" not in workflow
    return bool(_SET_BY_MAINTAINERS.fullmatch(expression) or _HOLDS_NO_CODE.fullmatch(expression))


def _ceiling(result: dict[str, Any]) -> Severity:
    """The most that zizmor's own rating of this result allows."""
    rating, confidence = result["determinations"]["severity"], result["determinations"]["confidence"]
    if rating == "High":
        return Severity.NON_BLOCKING if confidence == "Low" else Severity.BLOCKER
    # Below High, this audit means only that the workflow keeps the repository's default permissions.
    if result["ident"] == "excessive-permissions" or rating in ("Informational", "Low"):
        return Severity.NOTE
    return Severity.NON_BLOCKING
