"""A copy of a fault, or another secret, takes neither the id nor the suppression of the first."""

import base64
import os
import random
import textwrap

import pytest
from attrs import evolve

import orchestrator
from orchestrator.ledger.baseline import Baseline
from orchestrator.ledger.ledger import build_ledger, load_baseline
from orchestrator.ledger.suppressions import Suppression
from tests.ledger.builders import CODE, finding, saved
from tests.support.repos import commit, git, make_repo, write_files
from workers.citations.checking import ground

SCRIPT = "app.get('/', (req, res) => {\n  res.send(eval(req.query.q));\n});\n"


def private_key(seed):
    body = textwrap.fill(base64.b64encode(b"0\x82\x04\xa4" + random.Random(seed).randbytes(1188)).decode(), 64)
    return "-----BEGIN RSA PRIVATE" + f" KEY-----\n{body}\n-----END RSA PRIVATE KEY-----\n"


def token(seed):
    return f'key = "{random.Random(seed).randbytes(20).hex()}"\n'


def escaped_key(seed):
    return f"key = {private_key(seed)!r}\n"


def open_files(report):
    return sorted(issue.file for issue in report.issues if issue.is_open)


def suppressing(*ids):
    return "".join(f'[[suppress]]\nid = "{each}"\nreason = "known"\n' for each in ids)


@pytest.fixture
def leaks(tmp_path):
    """The ledger of a scanner that finds a secret on one line of each file."""

    def leaks(files, line=1, **options):
        write_files(tmp_path, files)
        found = [finding("Hard-coded secret", file=name, line=line, cwe=798, claim_class="key") for name in files]
        return build_ledger(ground(found, tmp_path, verify=False), **options)

    return leaks


@pytest.mark.parametrize("secret", [private_key, escaped_key, token])
@pytest.mark.parametrize("file", ["old", "another"])
def test_against_a_baseline_only_the_same_secret_keeps_its_id_and_suppression(leaks, secret, file):
    [old] = leaks({"old": secret(1)}).issues
    entry = Suppression(id=old.id, reason="a test key")
    for suppressions in ([], [entry]):
        earlier = Baseline(issues=leaks({"old": secret(1)}, suppressions=suppressions).issues)
        [same] = leaks({file: secret(1).replace("\n", "\r\n")}, baseline=earlier, suppressions=suppressions).issues
        assert (same.id, same.baseline, same.is_open) == (old.id, "persisting", not suppressions)
        [other] = leaks({file: secret(2)}, baseline=earlier, suppressions=suppressions).issues
        assert (other.id != old.id, other.baseline, other.is_open) == (True, "new", True)


def test_a_baseline_without_hashes_holds_in_the_same_file_only(leaks):
    [old] = leaks({"old": private_key(1)}).issues
    earlier = Baseline(issues=(evolve(old, findings=(evolve(old.findings[0], value_hash=None),)),))
    assert leaks({"old": private_key(1)}, baseline=earlier).issues[0].baseline == "persisting"
    assert leaks({"another": private_key(2)}, baseline=earlier).issues[0].baseline == "new"


def test_a_password_has_no_hash_and_moves_only_with_the_code_around_it(leaks):
    code = 'import db\npassword = "SuperSecretPassword123"\n'
    earlier = Baseline(issues=leaks({"a.py": code}, line=2).issues)
    assert earlier.issues[0].findings[0].value_hash is None
    assert leaks({"b.py": code}, line=2, baseline=earlier).issues[0].baseline == "persisting"
    assert leaks({"b.py": 'import ftp\npassword = "other"\n'}, line=2, baseline=earlier).issues[0].baseline == "new"


def test_an_id_with_a_path_stays_in_that_file(scan):
    _, second = scan({"m.py": CODE, "z.py": CODE}).issues
    entry = Suppression(id=second.id, path="z.py", reason="known")
    ledger = scan({"a.py": CODE, "m.py": CODE, "z.py": CODE}, suppressions=[entry])
    assert open_files(ledger) == ["a.py", "m.py"]
    assert len({issue.id for issue in ledger.issues}) == 3


def test_a_suppression_with_a_hash_needs_no_history(leaks):
    [old] = leaks({"old": private_key(1)}).issues
    entry = Suppression(id=old.id, value_hash=old.findings[0].value_hash, reason="a test key")
    assert open_files(leaks({"a": private_key(2), "old": private_key(1)}, suppressions=[entry])) == ["a"]
    [other] = leaks({"old": private_key(2)}, suppressions=[entry]).issues
    assert (other.is_open, other.id != old.id) == (True, True)


@pytest.mark.parametrize("kept", ["committed", "uncommitted", "outside git"])
async def test_a_copy_never_takes_a_suppression(tmp_path, kept):
    files = {"m.js": SCRIPT, "z.js": SCRIPT}
    root = (write_files if kept == "outside git" else make_repo)(tmp_path / "app", files)
    first = await orchestrator.run_audit(root, only=[21], jobs=1)
    write_files(root, {"orchestrate.toml": suppressing(*(issue.id for issue in first.issues if issue.file == "z.js"))})
    if kept == "committed":
        commit(root)
        commit(root, {"aaa.js": "// adapted\n" + SCRIPT})
    else:
        later = (root / "orchestrate.toml").stat().st_mtime + 1
        os.utime(write_files(root, {"aaa.js": SCRIPT}) / "aaa.js", (later, later))
    report = await orchestrator.run_audit(root, only=[21], jobs=1)
    assert open_files(report) == ["aaa.js", "m.js"]
    assert {(issue.file, issue.id) for issue in first.issues} < {(issue.file, issue.id) for issue in report.issues}


async def test_outside_git_an_earlier_audit_tells_which_key_was_meant(tmp_path):
    async def audit(files):
        return await orchestrator.run_audit(write_files(tmp_path / "app", files), only=[23], jobs=1)

    [old] = (await audit({"a.pem": private_key(1)})).issues
    assert open_files(await audit({"orchestrate.toml": suppressing(old.id)})) == []
    [other] = (await audit({"a.pem": private_key(2)})).issues
    assert other.is_open
    assert open_files(await audit({"orchestrate.toml": suppressing(old.id, other.id)})) == []


async def test_a_suppression_follows_its_key_and_no_other(tmp_path):
    async def audit():
        return await orchestrator.run_audit(root, only=[23], jobs=1)

    root = make_repo(tmp_path / "app", {"old.pem": private_key(1)})
    first = await audit()
    [old] = first.issues
    assert load_baseline(saved(tmp_path / "old.json", first.to_json())).issues[0].findings[0].value_hash
    commit(root, {"orchestrate.toml": suppressing(old.id)})
    git(root, "mv", "old.pem", "renamed.pem")
    write_files(root, {"a.pem": private_key(2)})
    assert open_files(await audit()) == ["a.pem"]

    (root / "a.pem").replace(root / "renamed.pem")
    [replaced] = (await audit()).issues
    assert (replaced.is_open, replaced.id != old.id) == (True, True)
    commit(root, {"orchestrate.toml": suppressing(replaced.id)})
    assert open_files(await audit()) == []
