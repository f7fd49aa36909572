"""The policy's files: the manifest, and a project's stored posture."""

from __future__ import annotations

import os

import orchestrator.policy
from orchestrator.policy import ManifestError, Posture, PostureError, parse_manifest
from orchestrator.policy.documents import MAX_SIZE, as_text, canonical_json, load_json
from orchestrator.policy.posture import parse_posture

TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator.policy import Disposition, Manifest, Receipt

DEFAULT = "default"
"""Stands for the shipped manifest wherever a file is expected."""
POSTURE_FILE = ".claude/policy/posture.json"

_POSTURE_SCHEMA = "orchestrate.posture/1"
_LOG_SCHEMA = "orchestrate.policy-log/1"
_MAX_POSTURE_SIZE = 4096


def manifest_path(name: str) -> str:
    return os.path.join(orchestrator.policy.__path__[0], "claude-code.json") if name == DEFAULT else name


def read_manifest(name: str, files: list[str] | None = None) -> Manifest:
    """The path of each file that it is made of is added to `files`."""
    files = [] if files is None else files

    def read(path: str, kind: str) -> str:
        files.append(path)
        try:
            with open(path, "rb") as file:
                return _text(file.read(MAX_SIZE + 1))
        except OSError as error:
            raise ManifestError(f"cannot read the {kind}: {error.strerror}; check the path") from error

    path = manifest_path(name)
    try:
        text = read(path, "manifest")
        return parse_manifest(text, read=lambda pack: read(os.path.join(os.path.dirname(path), pack), "pack"))
    except ManifestError as error:
        raise ManifestError(f"{name}: {error}") from error


def _text(data: bytes) -> str:
    """The decoder is slow to load, so it gets only what the policy cannot read by itself."""
    try:
        return as_text(data)
    except UnicodeDecodeError:
        from sandbox.base.text import decode

        return decode(data)
    except ValueError as error:
        raise ManifestError(str(error)) from error


def posture_root(start: str) -> str:
    """The nearest folder at or above `start` that has a stored posture; failing that, the nearest repository."""
    folders = [os.path.realpath(start)]
    while folders[-1] != "/":
        folders.append(os.path.dirname(folders[-1]))
    for mark in (POSTURE_FILE, ".git"):
        for folder in folders:
            if os.path.lexists(os.path.join(folder, mark)):
                return folder
    return folders[0]


def read_posture(root: str) -> Posture:
    path = os.path.join(root, POSTURE_FILE)
    try:
        with open(path, "rb") as file:
            stored = load_json(file.read(_MAX_POSTURE_SIZE))
        if not isinstance(stored, dict) or stored.get("schema") != _POSTURE_SCHEMA:
            raise ValueError(f"it is not {_POSTURE_SCHEMA}")
        return parse_posture(stored.get("posture"))
    except (FileNotFoundError, NotADirectoryError):
        return Posture.INTERACTIVE
    except (OSError, PostureError, ValueError) as error:
        raise PostureError(f"cannot read {path}: {error}; delete it to go back to interactive") from error


def store_posture(root: str, posture: Posture) -> None:
    from orchestrator.hooks.storage import store_ignored

    document = canonical_json({"schema": _POSTURE_SCHEMA, "posture": posture})
    store_ignored(os.path.join(root, POSTURE_FILE), f"{document}\n")


def log_decision(path: str, receipt: Receipt, answer: Disposition) -> None:
    """One line in one write, so that hooks which run at once do not mix their lines."""
    import time

    entry = {key: getattr(receipt, key) for key in ("tool", "arguments", "posture", "rationale")}
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    entry |= {"schema": _LOG_SCHEMA, "time": now, "disposition": answer, "receipt_hash": receipt.content_hash()}
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "ab", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as log:
        log.write(f"{canonical_json(entry)}\n".encode())
