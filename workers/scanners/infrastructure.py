"""What trivy and checkov share: which files they get, and what their checks mean to us."""

import json
import posixpath
import re
from collections.abc import Collection, Sequence

from workers.contract.finding import Severity
from workers.contract.outcome import Omission, OmissionReason
from workers.contract.paths import SOURCE_SUFFIXES
from workers.contract.target import Target, TargetFile
from workers.scanners.contract import RuleMapping, Scan, json_output
from workers.scanners.mirror import Mirror, overwriting

VARIABLE_FILES = (".tfvars", ".tfvars.json")
# These are read as part of a module or a chart, so that a tool need say nothing about them.
_SUPPORTING = (".tf", ".tf.json", *VARIABLE_FILES, ".tpl", "Chart.yaml", "values.yaml")
_LOADED_UNASKED = re.compile(r"(?:(?:^|/)terraform|\.auto)\.tfvars(?:\.json)?$")
# What both tools have checks for. Silence about a file that holds one of these does not mean that it is sound.
_CHECKABLE = re.compile(r"""\bcontainers["']?:|AWS::|deploymentTemplate\.json""")

_DEFINITION = re.compile(
    r"(?i)(?:\.(?:tf(?:vars)?(?:\.json)?|bicep|dockerfile)|(?:^|/)(?:(?:chart|values)\.yaml|templates/[^/]+\.tpl))$"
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


def is_loaded_unasked(path: str) -> bool:
    """Whether Terraform reads this file of variables without `-var-file`."""
    return _LOADED_UNASKED.search(path) is not None


def chart_of(copy: str, mirror: Mirror) -> str | None:
    """The folder of the Helm chart that this file is a template of."""
    folder, templates, _ = f"./{copy}".rpartition("/templates/")
    is_chart = templates and posixpath.normpath(f"{folder}/Chart.yaml") in mirror.originals
    return posixpath.normpath(folder) if is_chart else None


async def unchecked(
    scan: Scan, mirror: Mirror, tool: str, *, checked: Collection[str], broken: Collection[str]
) -> list[Omission]:
    """The gaps among the copies. A tool is as silent about one that it cannot parse as about one with no checks."""
    silent = [copy for copy in mirror.originals if copy not in checked and not copy.endswith(_SUPPORTING)]
    documents = [copy for copy in silent if copy.lower().endswith(_DOCUMENTS) and copy not in broken]
    valid = {copy for copy in documents if chart_of(copy, mirror)}
    if paths := {str(mirror.folder / copy): copy for copy in documents if copy not in valid}:
        done = await scan.workspace.run_python("workers.scanners.valid_documents", stdin=json.dumps([*paths]).encode())
        valid.update(paths[path] for path in json_output(done))
    omitted = []
    for copy, file in mirror.originals.items():
        if copy in broken or (copy in silent and copy not in valid):
            detail = f"{tool} could not make sense of it"
            omitted.append(Omission(file=file, reason=OmissionReason.UNPARSABLE, detail=detail))
        elif copy in valid and _CHECKABLE.search((mirror.folder / copy).read_text(encoding="utf-8")):
            why = "the chart's default values render nothing of it" if chart_of(copy, mirror) else "no check applied"
            omitted.append(Omission(file=file, reason=OmissionReason.UNREVIEWED, detail=f"{tool}: {why}"))
    return omitted


def mapping_of(title: str) -> RuleMapping:
    for topic, severity, cwe in _TOPICS:
        if re.search(topic, title.lower()):
            return RuleMapping(Severity(severity), f"CWE-{cwe}")
    return RuleMapping()
