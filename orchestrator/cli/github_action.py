"""The main step of `action.yml`. Inputs arrive as variables and leave as words of an argv, so no shell sees them."""

import contextlib
import json
import os
import secrets
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from orchestrator.cli.stderr import complain
from orchestrator.engine.store import Store
from sandbox.base.errors import UsageError
from workers.contract.records import digest
from workers.git.command import GitFailedError, git
from workers.git.repository import locate
from workers.scanners.databases import osv_databases

_REPORTS = ("report.json", "report.sarif", "report.md", "report.html")
_EVENTS_OF_A_CHANGE = ("pull_request", "pull_request_target", "merge_group")


def main() -> None:
    """It succeeds whatever the verdict, so that the upload happens. The action's last step passes or fails."""
    folder = Path(tempfile.mkdtemp(prefix="orchestrate-", dir=os.environ["RUNNER_TEMP"]))
    with _runner_commands_off():
        try:
            argv = _arguments(folder)
            _fetch_base()
            code = subprocess.call([sys.executable, "-I", "-m", "orchestrator", *argv], stdin=subprocess.DEVNULL)
        except UsageError as error:
            complain(error)
            code = 2
    verdict = _publish(folder) if all((folder / name).exists() for name in _REPORTS) else "ERROR"
    _append("GITHUB_OUTPUT", f"advisories-key={_advisories_key()}\n")
    _append("GITHUB_OUTPUT", f"verdict={verdict}\nexit-code={code}\nreport-dir={folder}\n")


def _advisories_key() -> str:
    """Names the databases as they are now, so that the cache is saved only after a fetch. Empty if there is none."""
    archives = sorted(osv_databases(Store.at(None).tool_cache()).items())
    stamps = [(ecosystem, int(archive.stat().st_mtime)) for ecosystem, archive in archives]
    return f"orchestrate-advisories-1-{digest(stamps)}" if stamps else ""


def _input(name: str) -> str:
    return os.environ.get(f"INPUT_{name}", "").strip()


def _arguments(folder: Path) -> list[str]:
    path, base = _input("PATH") or ".", _input("BASE")
    modes = {
        "audit": ("run", {"--target": path, "--base" if _gates_the_change() else "--trusted-ref": base}),
        "panel": ("panel", {"--repo": path, "--base": base}),
    }
    if (mode := _input("MODE").lower() or "audit") not in modes:
        raise UsageError(f"the input mode is {mode!r:.80}; make it audit or panel")
    try:
        extra = shlex.split(_input("ARGS"))
    except ValueError as error:
        raise UsageError(f"cannot split the input args: {str(error).lower()}; quote it as for a shell") from error
    command, options = modes[mode]
    options |= {"--fail-on": _input("FAIL_ON"), "--agent": _input("AGENT")}
    ours = [f"{flag}={value}" for flag, value in options.items() if value]
    if mode == "audit" and _input("FETCH_ADVISORIES").lower() != "false":
        ours.append("--fetch-advisories")
    return [command, *ours, *(f"--output={folder / name}" for name in _REPORTS), *extra]


def _gates_the_change() -> bool:
    """On a push, a base such as the default branch may be the very commit under audit, and then nothing is new."""
    if (scope := _input("SCOPE").lower()) not in ("", "change", "all"):
        raise UsageError(f"the input scope is {scope!r:.80}; make it change or all")
    if scope == "change" and not _input("BASE"):
        raise UsageError("the input scope is change, and this event has no base; give the input base")
    return scope == "change" if scope else os.environ.get("GITHUB_EVENT_NAME", "pull_request") in _EVENTS_OF_A_CHANGE


def _fetch_base() -> None:
    """A default checkout has one commit. If fetching fails, orchestrate itself says what is missing."""
    base = _input("BASE")
    # A commit's hash, as the default is. Anything more elaborate could be an option or a refspec.
    if not base.isalnum() or _git_succeeds("merge-base", base, "HEAD"):
        return
    fetch = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules")
    wanted = [base, head] if (head := os.environ.get("GITHUB_SHA")) else [base]
    # Git refuses --unshallow in a full checkout, which may still lack the base.
    if not _git_succeeds(*fetch, "--unshallow", "--", "origin", *wanted):
        _git_succeeds(*fetch, "--", "origin", base)


def _git_succeeds(*args: str) -> bool:
    """Plain git, since a fetch needs the remote and the credentials that the checkout step configured."""
    with contextlib.suppress(GitFailedError):
        git(_input("PATH") or ".", *args)
        return True
    return False


@contextlib.contextmanager
def _runner_commands_off() -> Iterator[None]:
    """The log quotes the target, and the runner obeys lines of the log."""
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    try:
        yield
    finally:
        print(f"::{token}::", flush=True)


def _publish(folder: Path) -> str:
    report = json.loads((folder / "report.json").read_bytes())
    _append("GITHUB_STEP_SUMMARY", (folder / "report.md").read_text(encoding="utf-8"))
    target = Path(report["target"])
    if (location := locate(target)) and location.work_tree != target:
        _prefix_paths(folder / "report.sarif", quote(os.fsencode(target.relative_to(location.work_tree))))
    return str(report["verdict"])


def _prefix_paths(sarif: Path, prefix: str) -> None:
    """Code scanning wants paths from the top of the repository."""

    def prefixed(node: dict[str, Any]) -> dict[str, Any]:
        if "uri" in (place := node.get("artifactLocation", {})):
            place["uri"] = f"{prefix}/{place['uri']}"
        return node

    sarif.write_text(json.dumps(json.loads(sarif.read_bytes(), object_hook=prefixed)))


def _append(variable: str, text: str) -> None:
    with Path(os.environ[variable]).open("a", encoding="utf-8") as file:
        file.write(text)


if __name__ == "__main__":
    main()
