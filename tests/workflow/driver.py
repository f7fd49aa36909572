"""Drives `orchestrate phase` in this process, on a real repository."""

import json

from click.testing import CliRunner

from orchestrator.cli.phase import command
from orchestrator.workflow import store
from orchestrator.workflow.project import ProjectState
from sandbox.base.errors import UsageError
from tests.support.programs import ROOT
from tests.support.repos import commit, write_files

FIXTURES = ROOT / "tests/fixtures"
FILES = {"src/app.py": "VALUE = 1\n", "other.py": "OTHER = 1\n", "check.sh": "grep -q 'VALUE = [12]' src/app.py\n"}
EDIT = {"src/app.py": "VALUE = 2\n"}
"""A change within the default scope that still passes the default proof."""
TOKEN = "ghp_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dE3fG5"
PROSE = "The change was read line by line, with its callers, and tried on empty, huge and malformed input. " * 3


class Driver:
    def __init__(self, root):
        self.root = root

    def attempt(self, *args):
        """The exit code, and all that was said."""
        result = CliRunner().invoke(command, ["--root", str(self.root), *map(str, args)], standalone_mode=False)
        if isinstance(result.exception, UsageError):
            return 2, result.output + str(result.exception)
        if result.exception:
            raise result.exception
        return result.return_value, result.output

    def ok(self, *args):
        code, said = self.attempt(*args)
        assert code == 0, said
        return said

    def refused(self, *args):
        code, said = self.attempt(*args)
        assert code == 2, said
        return said

    def close_refused(self, sha=None):
        code, said = self.close(sha)
        assert code == 2, said
        return said

    def init(self, *flags, level=0, files="src/", proof="sh check.sh"):
        declared = ["--objective", "change the value", "--files", files, "--proof", proof, "--level", level]
        return self.attempt("init", *declared, *(["--full-suite"] if level >= 2 else []), *flags)

    def begin(self, *flags, **declaration):
        code, said = self.init(*flags, **declaration)
        assert code == 0, said
        self.ok("approve")

    def report(self, verdict="PASS"):
        name = f".claude/phase-reviews/{verdict}.md"
        return self.write({name: f"{PROSE}\n\nVERDICT: {verdict}\n"}) / name

    def sign_off(self, level):
        self.ok("prove")
        if level >= 1:
            self.ok("audit", "--report", self.report())
        if level == 3:
            self.ok("runtime", "--report", self.report())
            self.ok("human-approve", "--validator", "owner")

    def close(self, sha=None):
        return self.attempt("close", "--lesson", "small steps", *(["--commit-sha", sha] if sha else []))

    def write(self, files):
        return write_files(self.root, files)

    def commit(self, files=None):
        return commit(self.root, files)

    def status(self):
        return json.loads(self.ok("status", "--json"))

    def unmet(self):
        return [unmet["gate"] for unmet in self.status()["unmet"]]

    def strays(self):
        return ProjectState(self.root, store.load_open(self.root)).stray_changes()

    def events(self):
        return [json.loads(line) for line in (self.root / ".claude/phase-log.jsonl").read_text().splitlines()]
