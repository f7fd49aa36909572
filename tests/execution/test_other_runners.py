"""Go, Cargo and Django."""

import os
import shutil
from pathlib import Path

from tests.execution.projects import (
    COMPLETED,
    NO_RUNNER,
    audit,
    contents,
    make_environment,
    places,
    runners,
    with_python_runners,
)
from tests.support.reports import ending
from tests.support.repos import write_files

# Read before the tests are given a home of their own.
RUSTUP_HOME = os.environ.get("RUSTUP_HOME") or str(Path.home() / ".rustup")
GO_TESTS = """package calc

import "testing"

func TestGood(t *testing.T) {}
func TestLater(t *testing.T) { t.Skip() }
func TestTable(t *testing.T) {
	t.Run("right", func(t *testing.T) {})
	t.Run("wrong", func(t *testing.T) { t.Error("no") })
}
"""
RUST = """/// ```
/// assert_eq!(calc::add(1, 1), 2);
/// ```
pub fn add(a: i32, b: i32) -> i32 { a + b }

#[test]
fn wrong() {
    assert_eq!(add(2, 2), 5);
}

#[test]
#[ignore]
fn later() {}
"""
CRATE = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n'
DJANGO = {
    "manage.py": """import os, sys
from django.core.management import execute_from_command_line
os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
execute_from_command_line(sys.argv)
""",
    "settings.py": """SECRET_KEY = "x"
INSTALLED_APPS = ["shop"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3"}}
""",
    "shop/__init__.py": "",
    "shop/models.py": "from django.db import models\nclass Item(models.Model):\n    pass\n",
    "shop/tests.py": """from django.test import TestCase
from shop.models import Item

class Items(TestCase):
    def test_later(self):
        self.skipTest("later")

    def test_none(self):
        "The shop starts empty."
        self.assertEqual(Item.objects.count(), 0)
""",
}


def put_on_path(monkeypatch, program, kind):
    if not shutil.which(program):
        monkeypatch.setenv("PATH", str(runners(kind) / "bin"), prepend=os.pathsep)


async def test_go_failures_are_placed_in_their_own_package(tmp_path, monkeypatch):
    put_on_path(monkeypatch, "go", "go")
    # Each copy compiles the standard library anew, which is quicker unoptimised and unvetted.
    monkeypatch.setenv("GOFLAGS", "-vet=off '-gcflags=all=-N -l -dwarf=false'")
    files = {
        "server/go.mod": "module example.com/app\n\ngo 1.19\n",
        "server/calc/calc_test.go": GO_TESTS,
        "server/panics/calc_test.go": 'package p\nimport "testing"\nfunc TestPanic(t *testing.T) {\n\tpanic(1)\n}\n',
        "server/broken/calc_test.go": "package broken\n\nvar x int = absent\n",
    }
    report = await audit(write_files(tmp_path / "project", files), 12, 13, pass_env=["GOFLAGS"])
    assert (ending(report, 13), report.verdict) == (COMPLETED, "BAD")
    assert "2 passed, 2 failed, 1 could not run, 1 skipped" in report.phases[12].summary
    lines = {"broken": 3, "calc": 9, "panics": 4}
    assert places(report) == [(f"server/{package}/calc_test.go", line) for package, line in lines.items()]


async def test_cargo_runs_every_test_program(tmp_path, monkeypatch):
    put_on_path(monkeypatch, "cargo", "rust")
    monkeypatch.setenv("RUSTUP_HOME", RUSTUP_HOME)
    root = write_files(tmp_path / "project", {"Cargo.toml": CRATE, "src/lib.rs": RUST})
    before = contents(root)
    report = await audit(root, 13)
    assert (ending(report, 13), report.verdict, places(report)) == (COMPLETED, "BAD", [("src/lib.rs", 8)])
    assert "1 passed, 1 failed, 1 skipped" in report.phases[12].summary
    assert contents(root) == before
    write_files(root, {"Cargo.toml": CRATE + '[dependencies]\nnever-fetched = "1"\n'})
    report = await audit(root, 13)
    assert (ending(report, 13), report.verdict) == (NO_RUNNER, "INCOMPLETE")
    assert "cargo fetch" in report.phases[12].detail


async def test_django_runs_its_own_tests(tmp_path):
    root = write_files(tmp_path / "project", DJANGO)
    make_environment(root / ".venv")
    report = await audit(with_python_runners(root), 11, 13, 14)
    assert (ending(report, 11), ending(report, 13), report.verdict) == (COMPLETED, COMPLETED, "GOOD")
    assert "2 tests: 1 passed, 1 skipped" in report.phases[12].summary
    write_files(root, {"shop/tests.py": DJANGO["shop/tests.py"].replace("0", "1"), "shop/test_b.py": "import absent\n"})
    report = await audit(root, 13)
    assert (report.verdict, places(report)) == ("BAD", [("shop/test_b.py", 1), ("shop/tests.py", 10)])
    assert "3 tests: 1 failed, 1 could not run, 1 skipped" in report.phases[12].summary
