"""GOOD means read: what counts as source, what counts as reading it, and what the verdict line says."""

import json
from collections import defaultdict

import pytest

import orchestrator
from orchestrator.audit.coverage import coverage_of
from orchestrator.audit.phase_results import Part
from orchestrator.audit.target_summary import TargetSummary
from orchestrator.audit.unread import unread_gaps
from orchestrator.plugins import Outcome, Scanner
from orchestrator.reports.summary import headline
from orchestrator.settings.table import Settings
from tests.audit.samples import INJECTION, omitted, places, run_json
from tests.support.repos import write_files
from tests.support.scripted_agent import CLEAN, Crash, scripted_agent
from workers.contract.target import MAX_FILE_BYTES

EXEC = 'app.get("/", (req, res) => require("child_process").exec(req.query.c));\n'
PERL = "use strict;\nprint 1;\nprint 2;"
MOSTLY_PERL = {"a.pl": PERL, "b.js": "let b = 1;\n"}


def unread(report):
    return {each.file: each.reason for each in report.coverage.unread}


async def test_source_that_only_the_secret_scanner_saw_is_unread_in_every_format(tmp_path):
    files = MOSTLY_PERL | {
        "vendor/lib/c.pl": PERL * 50,
        "README.md": "Text.\n" * 50,
        "requirements.txt": "flask==1.0\n",
    }
    report = await orchestrator.run_audit(write_files(tmp_path, files), only=[21, 22, 23, 24])

    assert (report.verdict, report.resumable, unread(report)) == ("INCOMPLETE", False, {"a.pl": "no_code_rules"})
    assert omitted(report) == {"vendor/lib/c.pl": "vendored"}
    assert report.to_dict()["coverage"]["languages"] == [
        {"language": "perl", "files": 1, "lines": 3, "analysed_lines": 0, "reviewed_lines": 0},
        {"language": "javascript", "files": 1, "lines": 1, "analysed_lines": 1, "reviewed_lines": 0},
    ]
    (gap,) = report.incomplete
    assert all(word in gap for word in ("3 of 4 source lines", "perl", "--agent", "scanner", "--exclude", "--only"))
    line = "scanners only; 4 of 71 phases selected; 25% of 4 source lines analysed; dependencies not checked"
    for text in (report.to_text(), report.to_markdown(), report.to_html(), report.to_json(), report.to_sarif()):
        assert line in text
    assert not any(code in report.to_text() for code in ("degraded", "model_plane", "skipped_", "no_code_rules"))


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ({"only": [21]}, "GOOD"),
        ({"only": [21], "strict": True}, "INCOMPLETE"),
        ({"only": [21], "strict": True, "exclude": ["*.pl"]}, "GOOD"),
        ({"only": [23], "strict": True}, "GOOD"),
        ({"only": [8]}, "INCOMPLETE"),
        ({"only": [2, 6]}, "INCOMPLETE"),
        ({"only": [2, 23]}, "GOOD"),
        ({"only": [23], "exclude": ["*"]}, "INCOMPLETE"),
    ],
)
async def test_half_may_be_unread_unless_strict_and_only_if_code_was_to_be_read(tmp_path, options, verdict):
    write_files(tmp_path, {"a.pl": PERL, "b.js": "b();\n" * 3})
    assert (await orchestrator.run_audit(tmp_path, **options)).verdict == verdict


async def test_source_is_found_under_any_name_and_what_cannot_be_analysed_is_unread(tmp_path):
    cells = [
        {
            "cell_type": "code",
            "source": ["%pip install flask\n", "import stripe\n", *INJECTION.splitlines(keepends=True)],
        }
    ]
    notebook = json.dumps({"cells": cells}, indent=1)
    files = {
        "app.py": "x = 1\n",
        "app.wsgi": INJECTION,
        "app": "#!/usr/bin/env python3\n" + INJECTION,
        "app.ipynb": notebook,
        "bin/serve": "#!/usr/bin/env node\n" + EXEC,
        "page.astro": f"---\n{EXEC}---\n<p>Hello</p>\n",
        "routes/vendors/a.js": EXEC,
        "routes/vendor/a.js": EXEC,
        "public/js/shop.js": "/*! Our site v1.0.0, MIT licence */\n" + EXEC,
        "logo.js": f'const logo = "{"Ab0+" * 2000}";\n' + EXEC,
        "old.py": 'print "Python 2"\n',
        "broken.py": "def (\n",
        "broken.ipynb": notebook[:-9],
        "Page.kt": "println(1)\n",
        "data.py": "#" * 3_000_000 + "\n",
        "huge.js": "a();\n" * (MAX_FILE_BYTES // 5 + 1),
    }
    report = await orchestrator.run_audit(write_files(tmp_path, files), only=[21])

    in_notebook = next(number for number, line in enumerate(notebook.split("\n"), 1) if "os.system" in line)
    assert places(report) >= {
        *[("app.wsgi", 10), ("app", 11), ("app.ipynb", in_notebook), ("bin/serve", 2), ("page.astro", 2)],
        *[("routes/vendors/a.js", 1), ("routes/vendor/a.js", 1), ("public/js/shop.js", 2), ("logo.js", 2)],
    }
    assert unread(report) == {
        **dict.fromkeys(["broken.py", "broken.ipynb"], "unparsable"),
        **dict.fromkeys(["data.py", "huge.js"], "too_large"),
        "Page.kt": "no_code_rules",
    }
    assert [each.evidence[0].partition(":")[0] for each in report.signals if each.name == "payment"] == ["app.ipynb"]
    assert report.verdict == "INCOMPLETE"
    assert "under 1% of 2,097," in headline(report)


def test_a_run_of_the_first_release_is_judged_by_its_files():
    examined = Outcome(examined=("a.pl", "b.pl", "c.js", "README.md"))
    parts = defaultdict(list, {21: [Part("ast-grep", Outcome(examined=("c.js",)))], 23: [Part("kingfisher", examined)]})
    coverage = coverage_of(parts, TargetSummary(digest="stored"))
    assert [each.file for each in coverage.unread] == ["a.pl", "b.pl"]
    (gap,) = unread_gaps(coverage, parts, Settings(only=("21", "23")))
    assert gap.startswith("2 of 3 source files not analysed: perl")


class Perl(Scanner):
    name, phase = "perl-checks", 21

    def select(self, target):
        return target.written_in("perl")

    async def scan(self, scan):
        return Outcome()


async def test_a_scanner_that_is_added_counts_for_its_language(tmp_path):
    report = await orchestrator.run_audit(write_files(tmp_path, MOSTLY_PERL), only=[21], strict=True, scanners=[Perl()])
    assert (report.verdict, unread(report)) == ("GOOD", {})


@pytest.mark.parametrize(("phase", "reply", "reviewed"), [(8, CLEAN, 3), (8, Crash(), 0), (2, CLEAN, 0)])
async def test_a_finished_review_of_the_code_counts_as_reading(tmp_path, phase, reply, reviewed):
    with scripted_agent(lambda *_: reply) as agent:
        report = await orchestrator.run_audit(write_files(tmp_path, {"a.pl": PERL}), only=[21, phase], **agent.keywords)
    assert report.coverage.languages[0].reviewed_lines == reviewed
    assert (report.verdict, bool(unread(report))) == (("GOOD", False) if reviewed else ("INCOMPLETE", True))
    assert ("100% given to the model" in headline(report)) == bool(reviewed)


def test_a_batch_says_how_far_each_verdict_goes(tmp_path):
    targets = [write_files(tmp_path / "perl", {"a.pl": PERL}), write_files(tmp_path / "js", {"b.js": "b();\n"})]
    (tmp_path / "empty").mkdir()
    code, summary = run_json("batch", *targets, tmp_path / "empty", "--only", "21")
    perl, script, empty = summary["targets"]
    assert (code, perl["verdict"], script["verdict"], empty["verdict"]) == (4, "INCOMPLETE", "GOOD", "INCOMPLETE")
    assert perl["detail"].endswith("; 0% of 3 source lines analysed")
    assert script["detail"].endswith("; 100% of 1 source line analysed")
    assert "nothing was looked at" in empty["detail"]
