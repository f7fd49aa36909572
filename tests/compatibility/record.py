"""Records what a release offers and what it stores. Each release gets a new folder; an old one is never rewritten.

python -m tests.compatibility.record CHECKOUT_OF_THE_RELEASE tests/fixtures/releases/0.2.0

The checkout must have the release installed in its `.venv`.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from tests.compatibility.sample import Sample
from tests.compatibility.stored_runs import PLACE, relocate

_VARIABLE = re.compile(r"\b(?:ORCHESTRATE|PHASES)_[A-Z_]+")


def integrations(checkout):
    """The names that a user's workflow file or pre-commit configuration holds."""
    action = yaml.safe_load((checkout / "action.yml").read_text())
    hooks = yaml.safe_load((checkout / ".pre-commit-hooks.yaml").read_text())
    names = [f"action {part} {name}" for part in ("inputs", "outputs") for name in action[part]]
    return names + [f"pre-commit {hook['id']}" for hook in hooks]


def suppressions(selector, values):
    return "\n".join(f'[[suppress]]\n{selector} = "{value}"\nreason = "Accepted."\n' for value in sorted(set(values)))


def record_surface(checkout, sample):
    script = [checkout / ".venv/bin/python", "-P", Path(__file__).with_name("surface.py")]
    surface = json.loads(subprocess.run(script, capture_output=True, check=True).stdout)
    manual = "".join(page.read_text() for page in (checkout / "docs").glob("*.md"))
    of_settings = {setting["variable"] for setting in surface["settings"].values()}
    return surface | {
        "variables": sorted(set(_VARIABLE.findall(manual)) - of_settings),
        "integrations": integrations(checkout),
        "json": sample.json_keys(),
    }


def record_stored(sample, kept):
    report = sample.audit()
    rules = (finding["claim_class"] for issue in report["issues"] for finding in issue["findings"])
    texts = {
        "report.json": sample.output("report", "--format", "json"),
        "report.sarif": sample.output("report", "--format", "sarif"),
        "by-id.toml": suppressions("id", (issue["id"] for issue in report["issues"])),
        "by-rule.toml": suppressions("rule", rules),
    }
    for name, text in texts.items():
        (kept / name).write_text(text.replace(str(sample.folder), str(PLACE)))
    shutil.copytree(sample.state / "runs", kept / "state/runs", ignore=shutil.ignore_patterns("stderr.log"))
    relocate(kept, sample.folder, PLACE)


def one_entry_a_line(surface):
    def entries(part):
        if isinstance(part, list):
            return json.dumps(part)
        return "{\n" + ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in part.items()) + "\n}"

    return "{" + ",\n".join(f'"{name}": {entries(part)}' for name, part in surface.items()) + "}\n"


def main(checkout, kept):
    kept.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as name:
        sample = Sample(Path(name).resolve(), checkout / ".venv/bin/orchestrate")
        record_stored(sample, kept)
        (kept / "surface.json").write_text(one_entry_a_line(record_surface(checkout, sample)))
    shutil.copy(checkout / "orchestrator/reports/report.schema.json", kept)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
