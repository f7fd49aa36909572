"""Small targets of a batch share one call of the secret scanner."""

import base64
import hashlib

import pytest

import orchestrator
from tests.support.repos import write_files
from workers.scanners.contract import ScanError
from workers.scanners.kingfisher import Kingfisher


def secret(seed):
    password = base64.b32encode(hashlib.sha256(seed.encode()).digest()).decode()[:24].title()
    return f'URL = "postgres://admin:{password}' + '@db.internal.acme.io:5432/app"\n'


@pytest.mark.parametrize("shared_call_fails", [False, True])
async def test_targets_that_share_a_call_get_their_own_findings(tmp_path, monkeypatch, shared_call_fails):
    layouts = [{"app.py": secret("a")}, {"app.py": "x = 1\n"}, {"tests/app.py": ("\n" + secret("c")).encode("utf-16")}]
    targets = [write_files(tmp_path / f"t{number}", files) for number, files in enumerate(layouts)]
    scan, sizes = Kingfisher.scan_copies, []

    async def counted(self, given, mirror, *more):
        sizes.append(len(mirror.originals))
        if shared_call_fails and len(mirror.originals) > 1:
            raise ScanError("crashed")
        return await scan(self, given, mirror, *more)

    monkeypatch.setattr(Kingfisher, "scan_copies", counted)
    reports = await orchestrator.run_batch(targets, only=[1, 23], jobs=1)
    places = [{(issue.file, issue.line) for issue in report.issues} for report in reports]
    assert places == [{("app.py", 1)}, set(), {("tests/app.py", 2)}]
    assert reports[2].issues[0].severity < reports[0].issues[0].severity
    assert max(sizes) > 1
