"""After an edit, a scanner reads only what has changed, and the report is that of a cold run."""

import pytest

import orchestrator
from tests.audit.samples import INJECTION, PICKLE, TOKEN, omitted, places
from tests.support.repos import write_files
from workers.contract.finding import Finding, Severity
from workers.contract.outcome import Omission, OmissionReason, Outcome
from workers.scanners.contract import Scanner

VIEW = "from flask import request\nfrom shell import call\n\n\ndef view():\n    call({})\n"
FILES = {"clean.txt": "a", "edited.txt": "b", "faulty.txt": "fault", "garbled.txt": "garble", "quiet.txt": "c"}


class Reader(Scanner):
    name = "reader"
    phase = 29
    incremental = True

    def __init__(self):
        self.version, self.read = 1, []

    def select(self, target):
        return target.files

    def identity(self, target):
        return self.version

    async def scan(self, scan):
        texts = {file.path: scan.target.read(file.path) for file in scan.files}
        self.read = list(texts)
        return Outcome(
            findings=tuple(
                Finding(title="a fault", severity=Severity.NOTE, file=f) for f in texts if texts[f] == "fault"
            ),
            omitted=tuple(Omission(file=f, reason=OmissionReason.UNPARSABLE) for f in texts if texts[f] == "garble"),
        )

    async def audit(self, folder, **options):
        return await orchestrator.run_audit(
            folder / "app", scanners=[self], only=["29"], state_dir=folder / "state", **options
        )


@pytest.fixture
async def reader(tmp_path):
    write_files(tmp_path / "app", FILES)
    scanner = Reader()
    await scanner.audit(tmp_path)
    write_files(tmp_path / "app", {"edited.txt": "fault", "new.txt": "d"})
    return scanner


async def test_only_changed_files_are_read_and_the_results_of_the_others_stand(reader, tmp_path):
    report = await reader.audit(tmp_path)

    assert reader.read == ["edited.txt", "new.txt"]
    assert {issue.file for issue in report.issues} == {"edited.txt", "faulty.txt"}
    assert report.coverage.files == ("clean.txt", "edited.txt", "faulty.txt", "new.txt", "quiet.txt")
    assert omitted(report) == {"garbled.txt": "unparsable"}


@pytest.mark.parametrize("cause", ["no_cache", "new version", "damaged pointer", "forgotten result"])
async def test_every_file_is_read_without_a_previous_result_to_trust(reader, tmp_path, cause):
    reader.version += cause == "new version"
    for entry in (tmp_path / "state/cache/v2").iterdir():
        if entry.name.startswith("latest-") and cause == "damaged pointer":
            entry.write_bytes(entry.read_bytes().replace(b"quiet", b"quite"))
        elif not entry.name.startswith("latest-") and cause == "forgotten result":
            entry.unlink()
    await reader.audit(tmp_path, no_cache=cause == "no_cache")

    assert reader.read == sorted([*FILES, "new.txt"])


async def test_a_scanner_is_never_started_without_a_file(tmp_path):
    target, scanner = write_files(tmp_path / "app", {"a.txt": "a", "b.txt": "b", "c.txt": "c"}), Reader()
    await scanner.audit(tmp_path)
    (target / "c.txt").unlink()
    report = await scanner.audit(tmp_path)

    assert (scanner.read, report.coverage.files) == (["a.txt"], ("a.txt", "b.txt"))


async def test_our_scanners_report_after_an_edit_what_they_would_from_cold(tmp_path):
    files = {"shell.py": "import os\n\n\ndef call(line):\n    os.system(line)\n", "view.py": VIEW.format("'ls'")}
    target = write_files(tmp_path / "app", files | {"gone.py": PICKLE, "broken.py": "def (", "a.js": "1;\n"})
    await orchestrator.run_audit(target, only=["21", "23"])
    (target / "gone.py").unlink()
    write_files(target, {"view.py": VIEW.format("request.args['x']"), "a.js": f"const key = '{TOKEN}';\n"})
    warm = await orchestrator.run_audit(target, only=["21", "23"])
    cold = await orchestrator.run_audit(target, only=["21", "23"], no_cache=True)

    assert (warm.issues, warm.coverage) == (cold.issues, cold.coverage)
    assert places(warm) == {("shell.py", 5), ("a.js", 1)}
    assert "view.py:6" in next(f.evidence for issue in warm.issues for f in issue.findings if f.source == "flows")


async def test_an_edit_that_changes_no_summary_still_gets_fresh_excerpts_and_allow_comments(tmp_path):
    allowed = INJECTION.replace('"host"])', '"host"])  # orchestrate: allow')
    target = write_files(tmp_path / "app", {"app.py": allowed})
    (before,) = (i for i in (await orchestrator.run_audit(target, only=["21"])).issues if "flows" in i.sources)
    write_files(target, {"app.py": INJECTION})
    (after,) = (i for i in (await orchestrator.run_audit(target, only=["21"])).issues if "flows" in i.sources)

    assert (before.state, after.state) == ("suppressed", "open")
    assert not any("allow" in finding.excerpt for finding in after.findings)


async def test_a_secret_in_an_unchanged_file_is_still_masked_in_an_edited_one(tmp_path):
    password = "correct" + "-horse-battery"
    target = write_files(tmp_path / "app", {"a.py": f'password = "{password}"\n', "b.py": "\n"})
    await orchestrator.run_audit(target, only=["21"])
    write_files(target, {"b.py": f'assert greet("{password}") == eval(x)\n'})
    warm = await orchestrator.run_audit(target, only=["21"])

    from_ruff = [f for issue in warm.issues for f in issue.findings if (f.source, f.file) == ("ruff", "b.py")]
    assert from_ruff
    assert password not in repr(from_ruff)
