"""`triage` and `explain`, on real audits."""

import json
import tomllib
from datetime import timedelta
from pathlib import Path

import pytest

from orchestrator.stored_runs.triage import today
from sandbox.base.errors import UsageError
from tests.host.reviewers import call, cut_short, report
from tests.support.repos import commit, write_files
from tests.support.scripted_agent import scripted_agent
from tests.triage.conftest import WEB


def audit(*options):
    return json.loads(call("run", "--only", "21", "--jobs", "1", "--format", "json", *options))


def ids_of(document, cwe):
    return [issue["id"] for issue in document["issues"] if issue["cwe"] == cwe]


def states(document):
    return {(each["file"], each["cwe"]): each["state"] for each in document["issues"] if each["severity"] != "NOTE"}


def entries(file="orchestrate.toml"):
    return tomllib.loads(Path(file).read_text())["suppress"]


def test_a_decision_is_shown_everywhere_follows_a_rename_and_can_be_taken_back(project):
    original = b'# Ours.\r\nexclude = ["docs/"]  # prose\r\n'
    (config := project / "orchestrate.toml").write_bytes(original)
    first = audit()
    [ping], [total] = ids_of(first, "CWE-78"), ids_of(first, "CWE-94")

    shown = call("explain", ping[:4].upper())
    assert '>    10 |     os.system("ping " + host)' in shown
    assert shown.count("web.py:9") == 1
    assert json.loads(call("explain", ping, "--format", "json"))["findings"][0]["trace"][0]["line"] == 9

    call("triage", ping[:4], "--as", "accepted", "--reason", "Admins only.", "--owner", "kim", "--ticket", "SEC-41")
    call("triage", total[:6], "--as", "later", "--reason", "Needs a parser.")
    assert entries()[1]["expires"] == today() + timedelta(30)
    assert config.read_bytes().startswith(original)
    assert b"\n" not in config.read_bytes().replace(b"\r\n", b"")
    assert report()["verdict"] == "GOOD"
    for name in ("text", "json", "markdown", "html", "sarif"):
        assert "accepted, owner kim, ticket SEC-41: Admins only." in call("report", "--format", name).replace("\\", "")

    write_files(project, {"web.py": WEB.replace("host =", "peer =").replace("+ host", "+ peer")})
    renamed = audit()
    assert (renamed["verdict"], ids_of(renamed, "CWE-78")) == ("GOOD", [ping])

    cut_short("orchestrator.stored_runs.triage.write_atomically", "triage", ping, total, "--as", "open")
    assert set(states(report()).values()) == {"open"}, "the report is told before an entry goes"
    call("triage", ping, total, "--as", "open")
    assert config.read_bytes() == original
    assert report()["verdict"] == "BAD"


def test_the_file_goes_with_its_last_entry_unless_it_is_needed(project):
    [ping] = ids_of(audit(), "CWE-78")

    def decide_and_reopen(*flags):
        call("triage", ping, "--as", "accepted", "--reason", "r", *flags)
        call("triage", ping, "--as", "open", *flags)

    decide_and_reopen()
    assert not (project / "orchestrate.toml").exists()
    decide_and_reopen("--config", "own.toml")
    assert Path("own.toml").exists()
    write_files(project, {"orchestrate.toml": "", "pyproject.toml": '[tool.orchestrate]\nexclude = ["*.py"]\n'})
    decide_and_reopen()
    assert (project / "orchestrate.toml").exists(), "it keeps the excludes of pyproject.toml out of force"


def test_bad_input_names_its_cause_and_writes_nothing(project, tmp_path):
    with pytest.raises(UsageError, match="no audit or panel"):
        call("explain", "abcd")
    [ping] = ids_of(audit(), "CWE-78")
    accept = ("--as", "accepted", "--reason", "r")
    for arguments, cause in [
        ((), "on a terminal"),
        (accept, "needs the id"),
        ((ping[:3], *accept), "too short"),
        ((ping, "0000000", *accept), "no issue '0000000'"),
        ((ping, "--as", "accepted", "--reason", " "), "needs a reason"),
        ((ping, *accept, "--until", "2001-01-01"), "has passed"),
    ]:
        with pytest.raises(UsageError, match=cause):
            call("triage", *arguments)
    config = project / "orchestrate.toml"
    assert not config.exists()

    config.symlink_to(elsewhere := tmp_path / "other.toml")
    with pytest.raises(UsageError, match="is a link"):
        call("triage", ping, *accept)
    assert not elsewhere.exists()
    config.unlink()

    (pyproject := project / "pyproject.toml").write_text(inline := '[tool]\norchestrate = {exclude = ["a/"]}\n')
    with pytest.raises(UsageError, match="as it is laid out"):
        call("triage", ping, *accept)
    assert pyproject.read_text() == inline


def test_a_decision_stays_with_one_of_two_copies_and_cannot_pass_its_own_change(project):
    commit(project, {"[id]/web.py": WEB})
    [copy] = ids_of(audit("--base", "HEAD~"), "CWE-78")[:1]
    assert "once the base has it" in call("triage", copy, "--as", "accepted", "--reason", "r")
    assert states(report())["[id]/web.py", "CWE-78"] == "open"
    after = states(audit())
    assert (after["[id]/web.py", "CWE-78"], after["web.py", "CWE-78"]) == ("suppressed", "open")


def imported(tmp_path, findings):
    (file := tmp_path / "findings.json").write_text(json.dumps(findings))
    return ("--import", file, "--keep-going")


def test_a_folded_issue_is_decided_whole_or_by_place_and_an_ugly_only_in_ones_own_file(project, tmp_path):
    write_files(project, {f"m{n}.py": f"print({n})\n" for n in range(12)})
    note = {"title": "Print", "severity": "NOTE", "claim_class": "T201", "source": "lint", "line": 1}
    ugly = {"title": "Backdoor", "severity": "UGLY", "cwe": "CWE-912", "file": "web.py", "line": 4}
    first = audit(*imported(tmp_path, [ugly, *(note | {"file": f"m{n}.py"} for n in range(12))]))

    def prints():
        return [(each["state"], len(each["findings"])) for each in report()["issues"] if each["title"] == "Print"]

    [fold] = [each for each in first["issues"] if each["title"] == "Print"]
    place = fold["findings"][3]["ref"]
    assert place in call("explain", fold["id"])
    call("triage", place[:8], "--as", "accepted", "--reason", "one")
    assert prints() == [("open", 11), ("suppressed", 1)]
    call("triage", fold["id"], "--as", "later", "--reason", "all")
    call("triage", fold["id"], "--as", "accepted", "--reason", "all")
    assert prints() == [("suppressed", 1)] * 12
    call("triage", fold["id"][:8], "--as", "open")
    assert prints() == [("open", 11), ("suppressed", 1)]

    accept = (*ids_of(first, "CWE-912"), "--as", "accepted", "--reason", "A honeypot.")
    with pytest.raises(UsageError, match="is UGLY"):
        call("triage", *accept)
    call("triage", *accept, "--config", tmp_path / "own.toml")
    assert states(report())["web.py", "CWE-912"] == "suppressed"


def test_a_report_from_elsewhere_is_triaged_and_reviewers_are_told_of_false_positives(project, tmp_path):
    (saved := tmp_path / "ci.json").write_text(json.dumps(first := audit("--state-dir", tmp_path / "ci")))
    call("triage", *ids_of(first, "CWE-78"), "--report", saved, "--as", "false-positive", "--reason", "Behind a proxy.")
    call("triage", *ids_of(first, "CWE-94"), "--report", saved, "--as", "accepted", "--reason", "Nobody minds.")
    for command in (("run", "--only", "find-bugs"), ("panel", "--paths", "web.py", "--max-epochs", "1")):
        with scripted_agent() as agent:
            call(*command, "--jobs", "1", *agent.flags)
        assert agent.calls
        for each in agent.calls:
            assert "web.py:10 Command injection - Behind a proxy." in each.prompt
            assert "Nobody minds." not in each.prompt
