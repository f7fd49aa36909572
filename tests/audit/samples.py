"""Small targets with known faults."""

import json

from tests.support.programs import orchestrate

TOKEN = "ghp_" + "wWPw5k4aXcaT4fNP0Ucn" + "ZwJUVFk6LO0pINUx"
INJECTION = """\
import os

from flask import Flask, request

app = Flask(__name__)


@app.route("/ping")
def ping():
    os.system("ping " + request.args["host"])
    return "ok"
"""
PICKLE = "import pickle\n\n\ndef load(blob):\n    return pickle.loads(blob)\n"
WORKFLOW = """\
on: issues
permissions: {}
jobs:
  greet:
    runs-on: ubuntu-latest
    steps:
      - run: echo "${{ github.event.issue.title }}"
"""
VULNERABLE = {
    "app.py": INJECTION,
    "web/view.js": "app.get('/', (req, res) => { eval(req.query.code); });\n",
    "deploy/settings.py": f'GITHUB = "{TOKEN}"\n',
    ".github/workflows/greet.yml": WORKFLOW,
}
CLEAN = {"add.py": "def add(a, b):\n    assert a >= 0\n    return a + b\n"}


def run_json(*args, **options):
    done = orchestrate(*args, "--format", "json", **options)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def places(report, source=None):
    return {(issue.file, issue.line) for issue in report.issues if source is None or source in issue.sources}


def omitted(report):
    return {omission.file: omission.reason for omission in report.coverage.omitted}
