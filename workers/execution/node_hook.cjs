// Loaded by every Node process of a package's script. If the process is a test runner, it is asked for a report.
const fs = require("fs");
const path = require("path");

const RUNNER = /\/(?:\.?bin|node_modules\/vitest)\/_?(jest|vitest|mocha)(?:\.[cm]?js)?$/;
const WRAPS_JEST = /\/(?:react-scripts|craco)\/(?:dist\/)?scripts\/test\.js$/;
const RUNS_NO_TEST = ["--version", "--help", "--clearCache", "--listTests", "--showConfig"];
const FLAGS = {
  jest: (report) => ["--json", "--testLocationInResults", `--outputFile=${report}`],
  vitest: (report) => ["--reporter=default", "--reporter=junit", `--outputFile.junit=${report}`],
  mocha: (report) => ["--reporter=xunit", `--reporter-option=output=${report}`],
};

const folder = process.env.ORCHESTRATE_REPORTS;
const script = process.argv[1] || "";
const runner = WRAPS_JEST.test(script) ? "jest" : (RUNNER.exec(script) || [])[1];

if (process.env.NODE_TEST_CONTEXT) {
  // A runner that a test starts is that test's business, and may be meant to fail.
  delete process.env.ORCHESTRATE_REPORTS;
} else if (folder && runner && !process.argv.some((word) => RUNS_NO_TEST.includes(word))) {
  delete process.env.ORCHESTRATE_REPORTS;
  const report = path.join(folder, `${Date.now()}-${process.pid}.${runner === "jest" ? "json" : "xml"}`);
  // It stays empty if the runner crashes.
  fs.writeFileSync(report, "");
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...FLAGS[runner](report));
}
