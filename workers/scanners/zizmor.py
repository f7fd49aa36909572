"""Zizmor: GitHub Actions workflows and composite actions."""

import re
from collections.abc import Sequence
from typing import Any

from workers.finding import Finding, Severity
from workers.outcome import Omission, OmissionReason, Outcome
from workers.scanners.contract import Scan, Scanner, json_output
from workers.scanners.meaning import Meaning
from workers.target import Target, TargetFile

_INPUT = re.compile(r"(?:^|/)(?:\.github/workflows/[^/]+|action)\.ya?ml$", re.DOTALL)
_FLAGS = ("--offline", "--no-config", "--no-ignores", "--no-progress", "--no-exit-codes", "--color", "never")
_COMPLETED = re.compile(r"completed (\S+)$", re.MULTILINE)
_NO_INPUTS = 3

_BLOCKER, _NON_BLOCKING, _NOTE = Severity.BLOCKER, Severity.NON_BLOCKING, Severity.NOTE
# The severity is the most that an audit can have; zizmor's own doubts about one result lower it.
_AUDITS = {
    "template-injection": Meaning(
        _BLOCKER, "CWE-94", 'Pass the value through `env:` and use it as "$NAME" in the script.'
    ),
    "dangerous-checkout": Meaning(
        _BLOCKER, "CWE-829", "Do not check out a pull request's code in a job that has secrets."
    ),
    "dangerous-triggers": Meaning(
        _NON_BLOCKING, "CWE-269", "Use `pull_request`, or never run the pull request's code."
    ),
    "github-env": Meaning(_BLOCKER, "CWE-94", "Write only constants to GITHUB_ENV and GITHUB_PATH; use step outputs."),
    "insecure-commands": Meaning(_BLOCKER, "CWE-77", "Remove ACTIONS_ALLOW_UNSECURE_COMMANDS."),
    "hardcoded-container-credentials": Meaning(_BLOCKER, "CWE-798", "Revoke the password and read it from `secrets`."),
    "typosquat-uses": Meaning(_BLOCKER, "CWE-829", "Check the action's owner and name."),
    "bot-conditions": Meaning(_NON_BLOCKING, "CWE-290", "Test `github.event.pull_request.user.login`, not the actor."),
    "unsound-condition": Meaning(
        _NON_BLOCKING, "CWE-571", "Write the condition as one expression with no text around it."
    ),
    "unsound-contains": Meaning(_NON_BLOCKING, "CWE-697", "Compare with `==`, or with a list from `fromJSON`."),
    "cache-poisoning": Meaning(_NON_BLOCKING, "CWE-349", "Turn caching off in workflows that publish."),
    "excessive-permissions": Meaning(_NON_BLOCKING, "CWE-250", "Set `permissions: {}` at the top and grant by job."),
    "overprovisioned-secrets": Meaning(_NON_BLOCKING, "CWE-668", "Name each secret that the step needs."),
    "secrets-inherit": Meaning(_NON_BLOCKING, "CWE-668", "Pass the called workflow only the secrets that it needs."),
    "unredacted-secrets": Meaning(_NON_BLOCKING, "CWE-532", "Store each field as a secret of its own."),
    "insecure-url-scheme": Meaning(_NON_BLOCKING, "CWE-319", "Use https."),
    "github-app": Meaning(_NON_BLOCKING, "CWE-250", "Limit the app token to the repositories and permissions needed."),
    "unpinned-uses": Meaning(_NOTE, "CWE-829", "Pin the action to a full commit hash."),
    "unpinned-images": Meaning(_NOTE, "CWE-829", "Pin the image to a digest."),
    "unpinned-tools": Meaning(_NOTE, "CWE-829", "Pin the tool's version."),
    "adhoc-packages": Meaning(_NOTE, "CWE-829", "Install from a lock file."),
    "archived-uses": Meaning(_NOTE, "CWE-1104", "Replace the action with a maintained one."),
    "artipacked": Meaning(_NOTE, "CWE-522", "Set `persist-credentials: false` on the checkout."),
    "use-trusted-publishing": Meaning(_NOTE, "CWE-522", "Publish with OIDC instead of a long-lived token."),
    "self-hosted-runner": Meaning(_NOTE, "CWE-668", "Use ephemeral runners for code from outside."),
}
_OTHER_AUDIT = Meaning(_NOTE, "CWE-710")


class Zizmor(Scanner):
    name = "zizmor"
    phase = 60
    program = "zizmor"
    # Few enough that the line which it logs for each file fits in what is kept of stderr.
    shard_files = 50

    def select(self, target: Target) -> Sequence[TargetFile]:
        return [file for file in target.ending_in(".yml", ".yaml") if _INPUT.search(file.path)]

    async def scan(self, scan: Scan) -> Outcome:
        done = await scan.workspace.run([scan.program, *_FLAGS, "--format", "json-v1", *scan.paths])
        none_valid = done.exit_code == _NO_INPUTS and b"no inputs collected" in done.stderr
        results = [] if none_valid else json_output(done)
        # An invalid workflow is skipped with a warning that need not name it, so count those that were audited.
        audited = set(_COMPLETED.findall(done.stderr.decode(errors="replace")))
        return Outcome(
            findings=tuple(map(_finding, results)),
            omitted=tuple(
                Omission(file=path, reason=OmissionReason.UNPARSABLE, detail="not a valid workflow or action")
                for path in scan.paths
                if path not in audited
            ),
        )


def _finding(result: dict[str, Any]) -> Finding:
    meaning = _AUDITS.get(result["ident"], _OTHER_AUDIT)
    places = result["locations"]
    place = next((place for place in places if place["symbolic"]["kind"] == "Primary"), places[0])
    return Finding(
        title=result["desc"][:1].upper() + result["desc"][1:],
        severity=min(meaning.severity, _ceiling(result)),
        claim_class=result["ident"],
        cwe=meaning.cwe,
        file=place["symbolic"]["key"]["Local"]["verbatim_path"],
        line=place["concrete"]["location"]["start_point"]["row"] + 1,
        evidence=place["symbolic"]["annotation"],
        fix=meaning.fix or f"See {result['url']}",
    )


def _ceiling(result: dict[str, Any]) -> Severity:
    """The most that zizmor's own rating of this result allows."""
    rating, confidence = result["determinations"]["severity"], result["determinations"]["confidence"]
    if rating == "High":
        return Severity.NON_BLOCKING if confidence == "Low" else Severity.BLOCKER
    # Below High, this audit means only that the workflow keeps the repository's default permissions.
    if result["ident"] == "excessive-permissions" or rating in ("Informational", "Low"):
        return Severity.NOTE
    return Severity.NON_BLOCKING
