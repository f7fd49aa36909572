"""Uses the `orchestrate` beside this interpreter as a new user would. The argument lists the files that must ship."""

import json
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

TARGET = {
    "app.py": (
        "import os\nimport pickle\n\nfrom flask import Flask, request\n\napp = Flask(__name__)\n\n\n"
        '@app.route("/")\ndef ping():\n    os.system(request.args["host"])\n    return pickle.loads(request.data)\n'
    ),
    "view.js": "app.get('/', (req, res) => { eval(req.query.code); });\n",
    "deploy.env": "GITHUB=ghp_" + "wWPw5k4aXcaT4fNP0Ucn" + "ZwJUVFk6LO0pINUx\n",
    "requirements.txt": "flask==3.0.0\n",
    ".github/workflows/greet.yml": (
        "on: issues\njobs:\n  greet:\n    runs-on: ubuntu-latest\n"
        '    steps:\n      - run: echo "${{ github.event.issue.title }}"\n'
    ),
}
APPROVING = ["--agent", "command", "--agent-command", """/bin/echo '{"verdict": "YES", "findings": []}'"""]


def orchestrate(*args: object, expect: int = 0) -> str:
    program = Path(sys.executable).with_name("orchestrate")
    done = subprocess.run([program, *map(str, args)], capture_output=True, text=True, check=False)
    assert done.returncode == expect, f"{args} exited with {done.returncode}:\n{done.stderr}{done.stdout[-2000:]}"
    return done.stdout


def check_audit(target: Path) -> None:
    report = json.loads(orchestrate("run", target, *APPROVING, "--format", "json", expect=1))
    statuses = {phase["status"] for phase in report["phases"]}
    assert len(report["phases"]) == 71
    assert not statuses & {"failed", "missing_skill", "degraded"}, statuses
    blocked = {issue["file"] for issue in report["issues"] if issue["severity"] == "BLOCKER"}
    assert blocked >= TARGET.keys() - {"requirements.txt"}, blocked
    for name in ("html", "markdown", "sarif", "text"):
        assert "view.js" in orchestrate("report", "--format", name)


def main() -> None:
    library = Path(sysconfig.get_path("purelib"))
    lacking = [name for name in Path(sys.argv[1]).read_text().splitlines() if not (library / name).is_file()]
    assert not lacking, f"not shipped: {lacking}"
    with tempfile.TemporaryDirectory() as folder:
        for name, text in TARGET.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text)
        check_audit(Path(folder))
        orchestrate("panel", "--repo", folder, "--paths", Path(folder, "view.js"), *APPROVING)
    assert orchestrate("panel", "--print-skill").startswith("---")
    assert "Bash" in orchestrate("policy", "default-manifest")


main()
