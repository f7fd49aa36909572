"""What trivy and checkov share: which files they get, and what their checks mean to us."""

import re
from collections.abc import Sequence

from workers.finding import Severity
from workers.outcome import Outcome, Reason, Status
from workers.scanners.mirror import spoiling
from workers.target import Target, TargetFile

NOTHING_TO_READ = Outcome(status=Status.NOT_APPLICABLE, reason=Reason.SIGNAL_ABSENT, data={"signal": "supported_files"})
SUPPORTING = (".tf", ".tf.json", ".tfvars", ".tpl", "Chart.yaml", "values.yaml")
"""Files that are read as part of a module or a chart, so that a tool need say nothing about them."""

_ALWAYS = re.compile(
    r"(?i)(?:\.(?:tf|tfvars|tf\.json|bicep|dockerfile)|(?:^|/)(?:docker|container)file(?:\.(?!md|txt|rst)[\w-]+)?"
    r"|(?:^|/)(?:chart|values)\.yaml|(?:^|/)templates/[^/]+\.tpl)$"
)
_DOCUMENTS = (".yml", ".yaml", ".json", ".template")
_MARKS = (("apiVersion", "kind"), ("Resources", "AWS::"), ("deploymentTemplate.json",))
_WITHOUT_DIRECTIVES = spoiling(r"(?i)(?:trivy|tfsec)(?=:)|checkov|bridgecrew|cortex(?=:)")
# A module whose source is not a folder of the target would be fetched, with git if it says so.
_WITHOUT_REMOTE_MODULES = spoiling(r'\bsource(?="?\s*[=:](?!\s*"\.\.?/[\w./-]*"))')

# Each tool has a thousand checks, rated high for the most part, or offline not at all. So they are weighed by what
# their titles are about; the first row that matches counts, and a check that matches none is a NOTE.
_TOPICS = (
    (r"allowprivilegeescalation|elevate its own|default capab|net_raw|net_bind|capabilities assigned", "NOTE", 250),
    (r"\broot\b(?! file| account| user.* key| block| volume)|user for the container", "NOTE", 250),
    (r"^privileged$|be privileged|privileged containers|sys_admin|docker.?(?:daemon )?sock", "NON_BLOCKING", 250),
    (r"host (?:pid|ipc|network|process)", "NON_BLOCKING", 653),
    (r"hostpath", "NON_BLOCKING", 668),
    (r"hard.?coded|secrets passed via|plain.?text (?:secret|password|credential)", "NON_BLOCKING", 798),
    (r"latest|use digest|commit hash|tag with a version", "NOTE", 1357),
    (r"egress|public access block|block.public|ignore.public|restrict.public|public ip|port 80\b", "NOTE", 284),
    (r"0\.0\.0\.0|unrestricted ingress|public(?:ly)? (?:access|read|write|expos)|anonymous", "NON_BLOCKING", 284),
    (r"wildcard|\"\*\"|\*-\*|cluster-admin|administratoraccess", "NON_BLOCKING", 269),
    (r"certificate validation|verification", "NOTE", 295),
    (r"\b(?:tls|ssl|https?)\b|in.transit", "NOTE", 319),
    (r"encrypt", "NOTE", 311),
    (r"\blog(?:s|ging)?\b", "NOTE", 778),
)


def infrastructure_files(target: Target) -> Sequence[TargetFile]:
    """More than the tools will get: what a document is about shows only in its text."""
    return [file for file in target.files if file.path.endswith(_DOCUMENTS) or _ALWAYS.search(file.path)]


def disarmed(path: str, text: str) -> str | None:
    if not _ALWAYS.search(path) and not any(all(mark in text for mark in marks) for marks in _MARKS):
        return None
    text = _WITHOUT_DIRECTIVES(path, text)
    return _WITHOUT_REMOTE_MODULES(path, text) if path.lower().endswith((".tf", ".tf.json")) else text


def meaning_of(title: str) -> tuple[Severity, str | None]:
    matches = ((Severity(level), f"CWE-{cwe}") for topic, level, cwe in _TOPICS if re.search(topic, title.lower()))
    return next(matches, (Severity.NOTE, None))
