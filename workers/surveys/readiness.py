"""Phases 67 and 70: what is missing before the code is published, or released."""

import re
from collections.abc import Iterator, Mapping

from workers.contract.finding import Finding
from workers.contract.paths import is_test_or_example
from workers.contract.target import Target
from workers.surveys.layout import Layout, layout_of
from workers.surveys.survey import Survey, listed

_COMMUNITY_FILES = {
    "licence": "Licence",
    "readme": "README",
    "security": "Security policy",
    "contributing": "Contributing guide",
    "conduct": "Code of conduct",
}
_PRIVATE_FILE = re.compile(
    r"\.env(?:\.(?:local|prod\w*))?|id_(?:rsa|dsa|ecdsa|ed25519)|\.(?:htpasswd|netrc|pgpass|\w+_history)"
    r"|(?!(?i:docker|container|make|jenkins|proc)file\.).+\.(?:key|p12|pfx|jks|keystore|kdbx|tfstate|sqlite3?|db)"
)
_VERSIONED = ("pyproject.toml", "setup.cfg", "setup.py", "package.json", "Cargo.toml")
_VERSION = re.compile(r"""(?m)^[ \t]{0,4}"?version"?[ \t]{0,4}[:=][ \t]{0,4}["']?(\d[\w.+-]{0,40})""")
_UNRELEASED = re.compile(r"(?i)dev|snapshot|^0\.0\.0$")
_PUBLISHING = ("release", "publish", "deploy")


class OpenSourceReadiness(Survey):
    name = "open-source"

    def survey(self, target: Target) -> tuple[list[str], list[Finding]]:
        layout = layout_of(target)
        private = _private_files(target, layout)
        lines = [f"{label}: {listed(layout.landmarks(kind))}." for kind, label in _COMMUNITY_FILES.items()]
        findings = [
            *(self.checks[f"no-{kind}"].finding(None) for kind in ("licence", "readme") if not layout.landmarks(kind)),
            *(self.checks["private-file"].finding(path) for path in private),
            *self.search(target, layout.product),
        ]
        return [*lines, f"Files that are usually private: {listed(private)}."], findings


def _private_files(target: Target, layout: Layout) -> list[str]:
    binaries = (omission.file for omission in target.omitted if omission.reason == "binary")
    paths = (*(file.path for file in layout.product), *binaries)
    named = (path for path in paths if _PRIVATE_FILE.fullmatch(path.rpartition("/")[2].lower()))
    return sorted(path for path in named if not is_test_or_example(path))


class ReleaseReadiness(Survey):
    name = "release"

    def survey(self, target: Target) -> tuple[list[str], list[Finding]]:
        layout = layout_of(target)
        changelogs = layout.landmarks("changelog")
        texts = dict(self.texts_of(target, (file for file in target.files if file.path in (*_VERSIONED, *changelogs))))
        versions = {path: match[1] for path in _VERSIONED if (match := _VERSION.search(texts.get(path, "")))}
        publishing = [path for path in layout.landmarks("ci") if any(word in path.lower() for word in _PUBLISHING)]
        findings = [
            *self._undocumented(versions, {path: texts.get(path, "") for path in changelogs}),
            *self.search(target, (file for file in layout.product if file.size)),
        ]
        return [
            f"Version: {listed(f'{version} in {path}' for path, version in versions.items())}.",
            f"Changelog: {listed(changelogs)}.",
            f"Release automation: {listed(publishing)}.",
            f"To settle first: {listed(sorted({finding.title for finding in findings}))}.",
        ], findings

    def _undocumented(self, versions: Mapping[str, str], changelogs: Mapping[str, str]) -> Iterator[Finding]:
        for path, version in versions.items():
            if changelogs and not _UNRELEASED.search(version) and not any(version in t for t in changelogs.values()):
                evidence = f"Version {version} is not in {listed(changelogs)}."
                yield self.checks["version-not-in-changelog"].finding(path, evidence=evidence)
