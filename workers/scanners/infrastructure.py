"""What trivy and checkov share: which files they get, and what their checks mean to us."""

import re
from collections.abc import Sequence

from workers.contract.finding import Severity
from workers.contract.paths import SOURCE_SUFFIXES
from workers.contract.target import Target, TargetFile
from workers.scanners.contract import RuleMapping
from workers.scanners.mirror import overwriting

SUPPORTING = (".tf", ".tf.json", ".tfvars", ".tpl", "Chart.yaml", "values.yaml")
"""Files that are read as part of a module or a chart, so that a tool need say nothing about them."""

_DEFINITION = re.compile(
    r"(?i)(?:\.(?:tf|tfvars|tf\.json|bicep|dockerfile)|(?:^|/)(?:chart|values)\.yaml|(?:^|/)templates/[^/]+\.tpl)$"
)
_DOCKERFILE = re.compile(r"(?i)(?:^|/)(?:docker|container)file(?:\.[\w-]+)?$")
# Dockerfile.prod is a Dockerfile; dockerfile.py and Dockerfile.md are only about one.
_NOT_A_DOCKERFILE = (*SOURCE_SUFFIXES, ".ts", ".md", ".txt", ".rst", ".json", ".dockerignore")
_DOCUMENTS = (".yml", ".yaml", ".json", ".template")
# A document is Kubernetes, CloudFormation or ARM if its text has all the words of one of these.
_MARKS = (("apiVersion", "kind"), ("Resources", "AWS::"), ("deploymentTemplate.json",))
_WITHOUT_DIRECTIVES = overwriting(r"(?i)(?:trivy|tfsec)(?=:)|checkov|bridgecrew|cortex(?=:)")
# A module whose source is not a folder of the target would be fetched, with git if it says so.
_WITHOUT_REMOTE_MODULES = overwriting(r'\bsource(?="?\s*[=:](?!\s*"\.\.?/[\w./-]*"))')

# Each tool has about a thousand checks. Trivy rates most as high, and checkov rates none offline. So we rank them by
# their titles; the first row that matches counts, and a check that matches none is a NOTE.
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
    """Every file that may define infrastructure. For YAML and JSON, `disarmed` decides by the text."""
    return [file for file in target.files if file.path.lower().endswith(_DOCUMENTS) or _is_definition(file.path)]


def _is_definition(path: str) -> bool:
    """By its name alone."""
    if _DEFINITION.search(path):
        return True
    return _DOCKERFILE.search(path) is not None and not path.lower().endswith(_NOT_A_DOCKERFILE)


def disarmed(path: str, text: str) -> str | None:
    """The text without skip comments and remote modules, or None if it defines no infrastructure."""
    if not _is_definition(path) and not any(all(mark in text for mark in marks) for marks in _MARKS):
        return None
    text = _WITHOUT_DIRECTIVES(path, text)
    return _WITHOUT_REMOTE_MODULES(path, text) if path.lower().endswith((".tf", ".tf.json")) else text


def mapping_of(title: str) -> RuleMapping:
    for topic, severity, cwe in _TOPICS:
        if re.search(topic, title.lower()):
            return RuleMapping(Severity(severity), f"CWE-{cwe}")
    return RuleMapping()
