import json

import pytest

from tests.support.programs import orchestrate
from tests.support.repos import write_files

SETTINGS = ".claude/settings.json"
THEIRS = {
    "model": "é",
    "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "lint"}]}]},
}


def test_without_apply_only_the_plan_is_shown(tmp_path):
    assert "orchestrate-hook pre-tool-use" in orchestrate("hooks", "install", tmp_path).stdout
    assert list(tmp_path.iterdir()) == []


def test_install_merges_once_and_uninstall_removes_only_ours(tmp_path):
    path = write_files(tmp_path, {SETTINGS: json.dumps(THEIRS)}) / SETTINGS
    orchestrate("hooks", "install", tmp_path, "--apply", "--manifest", "default")
    orchestrate("hooks", "install", tmp_path, "--apply")
    installed = path.read_text()
    assert "needs no change" in orchestrate("hooks", "install", tmp_path, "--apply").stdout
    assert (installed.count("orchestrate-hook "), installed.count('"lint"'), "manifest" in installed) == (5, 1, False)
    assert list(path.parent.iterdir()) == [path]
    orchestrate("hooks", "uninstall", tmp_path)
    assert json.loads(path.read_text()) == THEIRS


@pytest.mark.parametrize("text", ['{"model": "a",}', '{"hooks": {"Stop": {}}}'])
def test_settings_that_cannot_be_parsed_are_left_alone(tmp_path, text):
    done = orchestrate("hooks", "install", write_files(tmp_path, {SETTINGS: text}), "--apply")
    assert (done.returncode, done.stderr.count("\n"), (tmp_path / SETTINGS).read_text()) == (2, 1, text)


def test_the_users_own_settings_are_refused_by_any_route(private_home, tmp_path):
    (private_home / ".claude").mkdir()
    (tmp_path / ".claude").symlink_to(private_home / ".claude")
    for project in (private_home, private_home / ".claude", tmp_path):
        assert orchestrate("hooks", "install", project, "--apply").returncode == 2
    assert list((private_home / ".claude").iterdir()) == []


def test_check_passes_only_while_the_installed_commands_block(tmp_path):
    assert orchestrate("hooks", "check", tmp_path).returncode == 1
    orchestrate("hooks", "install", tmp_path, "--apply", "--manifest", "default")
    done = orchestrate("hooks", "check", tmp_path)
    assert done.returncode == 0, done.stdout
    path = tmp_path / SETTINGS
    path.write_text(path.read_text().replace('"command": "/', '"command": "true /'))
    done = orchestrate("hooks", "check", tmp_path)
    assert (done.returncode, done.stdout.count("FAIL")) == (1, 6)


def test_install_warns_of_the_hooks_of_phases_oss_and_keeps_them(tmp_path):
    theirs = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "python -m phases_oss.hooks.stop"}]}]}}
    done = orchestrate("hooks", "install", write_files(tmp_path, {SETTINGS: json.dumps(theirs)}), "--apply")
    assert "hooks of phases-oss (Stop)" in done.stderr
    assert "phases_oss.hooks.stop" in (tmp_path / SETTINGS).read_text()
