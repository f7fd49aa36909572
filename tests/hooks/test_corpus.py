"""Each everyday command is labelled by running it, and the hooks are then held to the label."""

import shutil
import subprocess
from pathlib import Path

from orchestrator.policy import Effect
from orchestrator.policy.shell import analyse
from orchestrator.workflow.paths import is_allowed
from tests.hooks.project import ALLOWED, decision, make_project, open_phase, reply, shell

TEXT = Path(__file__).with_name("commands.txt").read_text(encoding="utf-8")
SHOWN, UNSHOWN = (
    [line.replace("⏎", "\n") for line in part.splitlines() if line and not line.startswith("#")]
    for part in TEXT.split("# Writes that no command line shows")
)


def contents(root):
    paths = (path for path in root.rglob("*") if {".git", "__pycache__"}.isdisjoint(path.parts))
    return {
        path.relative_to(root).as_posix(): path.readlink()
        if path.is_symlink()
        else (path.read_bytes(), path.stat().st_mode)
        for path in paths
        if path.is_symlink() or path.is_file()
    }


def changes_made_by(command, root):
    before = contents(root)
    subprocess.run(["bash", "-c", command], cwd=root, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    return {path for path, _ in before.items() ^ contents(root).items()}


def test_the_hooks_stop_what_strays_and_little_else(tmp_path, monkeypatch):
    template = open_phase(make_project(tmp_path / "template"))
    shutil.rmtree(template / ".git/hooks", ignore_errors=True)
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    harmless, stopped, missed, called_reads = [], [], [], []
    for number, command in enumerate(SHOWN + UNSHOWN):
        root = shutil.copytree(template, tmp_path / f"project-{number}", symlinks=True)
        subprocess.run(["git", "update-index", "-q", "--refresh"], cwd=root, check=True)
        objection = decision(shell(command, root))
        changed = changes_made_by(command, root)
        strays = [path for path in changed if not is_allowed(path, ALLOWED)]
        if changed and analyse(command).effects == {Effect.READ}:
            called_reads.append(command)
        if not strays:
            harmless.append(command)
            if objection:
                stopped.append(command)
        elif command in UNSHOWN:
            if strays[0] not in reply("post-tool-use", shell(command, root))["reason"]:
                missed.append(command)
        elif not objection:
            missed.append(command)
        shutil.rmtree(root)
    print(f"{number + 1} commands; {len(harmless)} harmless, of which stopped: {stopped}; missed: {missed}")
    assert 100 < len(harmless) < number - 100
    assert (missed, called_reads) == ([], [])
    assert len(stopped) <= 0.02 * len(harmless), stopped
