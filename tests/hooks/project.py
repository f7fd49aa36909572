"""A project with an open phase, and ways to send its hooks a payload."""

import io
import json
import os
import subprocess
import sys
import tarfile
from unittest import mock

from orchestrator.hooks.events import respond
from orchestrator.workflow.declaration import init
from orchestrator.workflow.steps import approve
from tests.support.programs import BIN
from tests.support.repos import commit, git, make_repo

ALLOWED = ["src", "notes.md", "docs/**/*.md"]
PROOF = 'python3 -c "import src.app"'
FILES = {
    "README.md": "# A project\n",
    "data.txt": "2 b\n1 a\n",
    "config.json": '{"a":1}\n',
    "src/app.py": "value = 1\n",
    "lib/util.py": "def util():\n    return 1\n",
    "tests/test_app.py": "assert True\n",
    "scripts/check.sh": "ls\n",
    "scripts/build.sh": "#!/bin/sh\necho built > built.txt\n",
    "scripts/generate.py": "open('lib/util.py', 'a').write('# generated')\n",
    "app.patch": "--- a/src/app.py\n+++ b/src/app.py\n@@ -1 +1 @@\n-value = 1\n+value = 2\n",
    "util.patch": "--- a/lib/util.py\n+++ b/lib/util.py\n@@ -1,2 +1,2 @@\n def util():\n-    return 1\n+    return 2\n",
}


def make_project(root):
    make_repo(root, FILES)
    for script in root.glob("scripts/*.sh"):
        script.chmod(0o755)
    (root / "src/to-readme").symlink_to("../README.md")
    (root / "to-src").symlink_to("src")
    with tarfile.open(root / "bundle.tgz", "w:gz") as bundle:
        bundle.add(root / "data.txt", "unpacked.txt")
    git(root, "config", "user.name", "test")
    git(root, "config", "user.email", "test@example.invalid")
    commit(root)
    git(root, "checkout", "-q", "-b", "older")
    commit(root, {"lib/util.py": "# older\n"})
    git(root, "checkout", "-q", "main")
    return root


def open_phase(root, *, approved=True, files=ALLOWED, objective="Change the app", proof=PROOF):
    init(root, objective=objective, files=files, proof=proof)
    if approved:
        approve(root, by="test")
    return root


def shell(command, cwd):
    return {"tool_name": "Bash", "tool_input": {"command": command}, "cwd": str(cwd)}


def write(path, cwd):
    return {"tool_name": "Write", "tool_input": {"file_path": str(path), "content": "x"}, "cwd": str(cwd)}


def reply(event, payload, **options):
    """The hook's answer, in this process."""
    with mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(payload).encode()))):
        text = respond(event, {f"--{name.replace('_', '-')}": str(value) for name, value in options.items()})
    return json.loads(text) if text else None


def decision(payload, **options):
    answer = reply("pre-tool-use", payload, **options)
    return answer and answer["hookSpecificOutput"]["permissionDecision"]


def run_installed(*args, stdin, env=None):
    return subprocess.run(
        [BIN / "orchestrate-hook", *args],
        input=stdin if isinstance(stdin, str) else json.dumps(stdin),
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        check=False,
    )
