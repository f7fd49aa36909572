"""The policy's files: the manifest, and a project's stored posture."""

from __future__ import annotations

import os

import orchestrator.policy
from orchestrator.policy import ManifestError, Posture, PostureError, parse_manifest
from orchestrator.policy.documents import MAX_SIZE, as_text, canonical_json, load_json
from orchestrator.policy.posture import parse_posture

TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator.policy import Manifest

DEFAULT = "default"
"""Stands for the shipped manifest wherever a file is expected."""
POSTURE_FILE = ".claude/policy/posture.json"

_POSTURE_SCHEMA = "orchestrate.posture/1"
_MAX_POSTURE_SIZE = 4096


def manifest_path(name: str) -> str:
    return os.path.join(orchestrator.policy.__path__[0], "claude-code.json") if name == DEFAULT else name


def read_manifest(name: str) -> Manifest:
    try:
        with open(manifest_path(name), "rb") as file:
            return parse_manifest(_text(file.read(MAX_SIZE + 1)))
    except OSError as error:
        raise ManifestError(f"cannot read the manifest {name}: {error.strerror}; check the path") from error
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
