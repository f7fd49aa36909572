"""Keeps the tests from this machine's system-wide settings of Claude Code and Codex, with mount namespaces."""

import ctypes
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.programs import missing, require

FOLDERS = (Path("/etc/claude-code"), Path("/etc/codex"))
_NEW_MOUNTS, _NEW_USERS = 0x20000, 0x10000000
_RECURSIVELY_PRIVATE = 0x4000 | 0x40000


def hide_system_settings():
    """For this process and its children, such folders become empty. They could send a test to a real gateway."""
    present = [folder for folder in FOLDERS if folder.is_dir() and not os.environ.get("TESTS_HAVE_PRIVATE_ETC")]
    if not present or sys.platform != "linux":
        return
    libc, user, group = ctypes.CDLL(None), os.getuid(), os.getgid()
    if libc.unshare(_NEW_MOUNTS | (_NEW_USERS if user else 0)):
        pytest.exit(f"cannot hide {present[0]} from the tests; run them in a container")
    if user:
        for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
            Path("/proc/self", name).write_text(text)
    assert libc.mount(None, b"/", None, _RECURSIVELY_PRIVATE, None) == 0
    for folder in present:
        assert libc.mount(b"tmpfs", bytes(folder), b"tmpfs", 0, b"mode=755") == 0
    os.environ["TESTS_HAVE_PRIVATE_ETC"] = "1"


def with_etc(folder):
    """The start of a command line under which /etc has what `folder` has, in place of the machine's own."""
    own = {path.name: path for path in folder.iterdir()}
    kept = {path.name: path for path in Path("/etc").iterdir() if path not in FOLDERS and path.exists()}
    binds = [word for name, path in (kept | own).items() for word in ("--ro-bind", path, f"/etc/{name}")]
    argv = [require("bwrap"), "--dev-bind", "/", "/", "--tmpfs", "/etc", *binds]
    if subprocess.run([*argv, "true"], capture_output=True, check=False).returncode:
        missing("a mount namespace")
    return argv
