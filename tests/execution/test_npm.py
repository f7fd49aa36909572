"""`npm test`, and acceptance scripts."""

import pytest

from tests.execution.projects import (
    COMPLETED,
    CRASHED,
    NO_TESTS,
    NO_TOOL,
    audit,
    contents,
    make_environment,
    npm_project,
    places,
)
from tests.support.programs import require
from tests.support.reports import ending

SUITE = """const test = require("node:test");
const assert = require("node:assert");
test("adds", () => assert.equal(1 + 1, 2));
test("subtracts", () => {
  assert.equal(2 - 1, 3);
});
test("later", { todo: true }, () => assert.fail());
"""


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
        ('echo "Error: no test specified" && exit 1', NO_TESTS),
        ("echo ok", NO_TESTS),
        ("node --test", NO_TESTS),
        ("jest", NO_TOOL),
        ("node absent.js", CRASHED),
        ("node -e 'process.abort()'", CRASHED),
    ],
)
async def test_a_script_without_a_result_is_never_completed(tmp_path, script, expected):
    assert ending(await audit(npm_project(tmp_path, {"test": script}), 12), 12) == expected


async def test_jest_is_asked_for_its_report_through_another_script(tmp_path):
    stand_in = """#!/usr/bin/env node
const name = require("path").resolve("sum.test.js");
const failed = {fullName: "adds", status: "failed", location: {line: 2}, failureMessages: ["no"]};
const output = process.argv.find((word) => word.startsWith("--outputFile=")).split("=")[1];
const testResults = [{name, status: "failed", assertionResults: [failed]}];
require("fs").writeFileSync(output, JSON.stringify({testResults}));
process.exit(1);
"""
    scripts = {"test": "echo lint && npm run unit", "unit": "jest"}
    root = npm_project(tmp_path, scripts, {"node_modules/.bin/jest": stand_in, "sum.test.js": "\n\n"})
    (root / "node_modules/.bin/jest").chmod(0o755)
    assert places(await audit(root, 13)) == [("sum.test.js", 2)]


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
