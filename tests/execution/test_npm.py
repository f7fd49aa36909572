"""`npm test`, and acceptance scripts."""

import os

import pytest

from orchestrator.batch.cluster.snapshot import pack_target, unpack
from orchestrator.engine.store import Store
from orchestrator.runs.session import open_session
from orchestrator.settings.table import Settings
from tests.execution.projects import (
    COMPLETED,
    CRASHED,
    NO_RUNNER,
    NO_TESTS,
    audit,
    contents,
    make_environment,
    npm_project,
    places,
    runners,
)
from tests.support.programs import require
from tests.support.reports import ending
from tests.support.repos import make_repo, write_files

SUITE = """const test = require("node:test");
const assert = require("node:assert");
test("adds", () => assert.equal(1 + 1, 2));
test("subtracts", () => {
  assert.equal(2 - 1, 3);
});
test("later", { todo: true }, () => assert.fail());
"""
PLACEHOLDER = ("degraded", "no_tests_collected")
FILES = {
    "sum.js": "exports.sum = (a, b) => a + b;\nexports.unused = () => 0;\n",
    "test/good.test.js": 'it("adds", () => require("assert").equal(require("../sum").sum(1, 1), 2));\n',
    "bad/bad.test.js": 'it("fails", () => {\n  require("assert").equal(1, 2);\n});\n',
    "own/a.js": 'require("node:test")("a", () => {});\n',
    "own/b.js": 'require("node:test")("b", () => {});\n',
    "unclean.js": "\nundeclared();\n",
    ".eslintrc.json": '{"root": true, "env": {"node": true, "es6": true}, "rules": {"no-undef": 2}}',
}
THRESHOLD = """--coverage --coverageProvider=v8 --coverageThreshold='{"global":{"functions":100}}'"""
BAD_TEST = ("bad/bad.test.js", 2)
JEST = "jest --transform={}"


@pytest.fixture(autouse=True)
def npm():
    require("npm")


async def test_nodes_own_runner_is_read_test_by_test(tmp_path):
    report = await audit(npm_project(tmp_path, {"test": "node --test"}, {"test/sums.test.js": SUITE}), 12, 13, 17)
    assert [ending(report, phase) for phase in (12, 13, 17)] == [COMPLETED] * 3
    assert places(report) == [("test/sums.test.js", 5)]
    assert "1 passed, 1 failed, 1 skipped" in report.phases[12].summary


async def test_an_acceptance_script_with_no_report_is_judged_by_its_exit_code(tmp_path):
    files = {"e2e/journey.js": "\nrequire('assert').equal(1, 2);\n"}
    report = await audit(npm_project(tmp_path, {"test": "true", "test:e2e": "node e2e/journey.js"}, files), 17)
    assert ending(report, 17) == COMPLETED
    assert places(report) == [("e2e/journey.js", 2)]


async def test_dependencies_serve_and_a_workspace_link_leads_to_the_copy(tmp_path):
    check = """const fs = require("fs"), assert = require("assert");
assert.equal(require("@scope/library"), 7);
assert(require.resolve("own").startsWith(process.cwd()));
fs.mkdirSync("node_modules/.cache");
"""
    files = {"test.js": check, "node_modules/@scope/library/index.js": "module.exports = 7", "own/index.js": ""}
    root = npm_project(tmp_path, {"test": "node test.js"}, files | {"node_modules/.cache/old": ""})
    (root / "node_modules/own").symlink_to("../own")
    before = contents(root)
    report = await audit(root, 13)
    assert (ending(report, 13), report.verdict) == (COMPLETED, "GOOD")
    assert contents(root) == before


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ('echo "Error: no test specified" && exit 1', PLACEHOLDER),
        ("echo ok", PLACEHOLDER),
        ("node --test", NO_TESTS),
        ("jest", NO_RUNNER),
        ("node absent.js", CRASHED),
        ("node -e 'process.abort()'", CRASHED),
    ],
)
async def test_a_script_without_a_result_is_never_completed(tmp_path, script, expected):
    assert ending(await audit(npm_project(tmp_path, {"test": script}), 12), 12) == expected


@pytest.mark.parametrize(
    ("scripts", "summary", "failures"),
    [
        ({"test": "mocha && eslint --env mocha test"}, "1 test: 1 passed.", []),
        ({"test": "node --test own/a.js && node --test own/b.js"}, "2 tests: 2 passed.", []),
        ({"test": "pnpm run unit && yarn run unit", "unit": "mocha"}, "2 tests: 2 passed.", []),
        ({"test": "npm run unit && npm run integ", "unit": "mocha bad", "integ": "mocha"}, "1 failed", [BAD_TEST]),
        ({"test": f"NODE_OPTIONS=--no-warnings {JEST} bad; mocha"}, "1 passed, 1 failed", [BAD_TEST]),
        ({"test": "vitest --globals bad"}, "1 test: 1 failed", [BAD_TEST]),
        ({"test": f"eslint --format unix unclean.js && {JEST}"}, "failed", [("unclean.js", 2)]),
        ({"test": "mocha", "posttest": "exit 2"}, "1 passed. But it exited with 2", [("package.json", 3)]),
        ({"test": f"{JEST} good {THRESHOLD}"}, "1 passed. But it exited with 1", [("package.json", 3)]),
    ],
    ids=["then lint", "node twice", "pnpm and yarn", "first fails", "mixed", "vitest", "lint", "posttest", "threshold"],
)
async def test_a_script_gives_the_answer_that_it_gives_by_hand(tmp_path, monkeypatch, scripts, summary, failures):
    root = npm_project(tmp_path, scripts, FILES)
    (root / "node_modules/.bin").mkdir(parents=True)
    modules = runners("node") / "node_modules"
    for name in ("eslint", "jest", "mocha", "vitest"):
        (root / "node_modules/.bin" / name).symlink_to(modules / ".bin" / name)
    # The package managers are found on PATH, far from /usr. Their installation also holds the runners.
    (tmp_path / "bin").mkdir()
    for name in ("pnpm", "yarn"):
        (tmp_path / "bin" / name).symlink_to((modules / ".bin" / name).resolve())
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    report = await audit(root, 13)
    assert (ending(report, 13), places(report)) == (COMPLETED, failures)
    assert summary in report.phases[12].summary
    assert report.verdict == ("BAD" if failures else "GOOD")


async def test_a_runner_that_dies_is_explained_by_its_error_and_not_its_stack(tmp_path):
    root = npm_project(tmp_path, {"test": "mocha"}, {"node_modules/.bin/mocha": "#!/usr/bin/env node\nmisspelt();\n"})
    (root / "node_modules/.bin/mocha").chmod(0o755)
    report = await audit(root, 13)
    assert ending(report, 13) == CRASHED
    assert "misspelt is not defined" in report.phases[12].detail


async def test_nothing_is_said_about_a_python_that_npm_does_not_need(tmp_path):
    root = npm_project(tmp_path, {"test": "node a.js"}, {"a.js": ""})
    (make_environment(root / ".venv") / "elsewhere.pth").write_text(f"{tmp_path}\n")
    report = await audit(root, 13)
    assert (ending(report, 13), report.notices) == (COMPLETED, ())


async def test_a_manifest_that_npm_would_refuse_fails_the_phase(tmp_path):
    report = await audit(npm_project(tmp_path, {}, {"package.json": '{"scripts": {"test": "jest",}}'}), 12)
    assert ending(report, 12) == CRASHED
    assert "not valid JSON" in report.phases[11].detail


async def test_a_copy_for_a_cluster_worker_can_run_its_tests(tmp_path):
    files = {"a.js": "require('library')", "node_modules/library/index.js": ""}
    root = make_repo(
        npm_project(tmp_path, {"test": "node a.js"}), {".gitignore": "node_modules\n", "a.js": files["a.js"]}
    )
    write_files(root, files)
    async with open_session(Store.at(tmp_path / "state"), Settings(), root) as session:
        for name, wanted in (("with", True), ("without", False)):
            await pack_target(root, session.pool, tmp_path / "copy.tar", with_node_modules=wanted)
            unpack(tmp_path / "copy.tar", tmp_path / name)
    assert (await audit(tmp_path / "with", 13)).verdict == "GOOD"
    assert (await audit(tmp_path / "without", 13)).verdict == "INCOMPLETE"
