"""Audits with exactly the optional programs that a test asks for."""

import json
import os
import shutil
import sys
import zipfile
from pathlib import Path

import orchestrator
from tests.support.programs import require
from tests.support.repos import write_files

CRITICAL = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"
NO_USABLE_MANIFEST = ("degraded", "no_usable_manifest")


class Bench:
    def __init__(self, folder, monkeypatch):
        self.folder, self.target, self.bin = folder, folder / "target", folder / "programs"
        self.target.mkdir()
        self.bin.mkdir()
        self._path = os.environ["PATH"]
        self._monkeypatch = monkeypatch
        for name in ("git", "bwrap", "sh"):
            if found := shutil.which(name):
                (self.bin / name).symlink_to(found)
        monkeypatch.setenv("PATH", str(self.bin))
        monkeypatch.delenv("OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY", raising=False)
        monkeypatch.delenv("GRYPE_DB_CACHE_DIR", raising=False)

    def install(self, *names):
        with self._monkeypatch.context() as patch:
            patch.setenv("PATH", self._path)
            for name in names:
                (self.bin / name).symlink_to(require(name))

    def stand_in(self, name, code):
        """For a program that no registry has, or that must misbehave."""
        script = write_files(self.bin, {name: f"#!{sys.executable}\n{code}"}) / name
        script.chmod(0o755)

    def private_cache(self):
        self._monkeypatch.setenv("ORCHESTRATE_TOOL_CACHE", str(self.folder / "cache"))
        return self.folder / "cache"

    async def audit(self, files=None, **options):
        write_files(self.target, files or {})
        return await orchestrator.run_audit(self.target, **options)


def phase(report, ordinal):
    return report.phases[ordinal - 1]


def findings(report, source):
    return [finding for issue in report.issues for finding in issue.findings if finding.source == source]


def omissions(report, source):
    return {each.file: each.reason.value for each in report.coverage.omitted if each.source == source}


def artifact(report, name):
    return next(Path(path) for job in report.jobs for path in job.artifacts if path.endswith(name))


def advisory(identifier, ecosystem, package, fixed, **more):
    events = [{"introduced": "0"}, {"fixed": fixed}]
    affected = {
        "package": {"ecosystem": ecosystem, "name": package},
        "ranges": [{"type": "ECOSYSTEM", "events": events}],
    }
    return {"id": identifier, "modified": "2024-01-01T00:00:00Z", "summary": "A flaw", "affected": [affected], **more}


def write_osv(folder, *records):
    for record in records:
        archive = folder / record["affected"][0]["package"]["ecosystem"] / "all.zip"
        archive.parent.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(archive, "a") as opened:
            opened.writestr(f"{record['id']}.json", json.dumps(record))
    return folder
