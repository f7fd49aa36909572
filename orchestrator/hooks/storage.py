"""Writes what the hooks keep: a posture, receipts and memos. It needs pathlib, so a hook imports it only to write."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from sandbox.base.files import write_atomically

if TYPE_CHECKING:
    from orchestrator.policy import Receipt

_OWNER_ONLY = 0o077


def make_ignored_folder(folder: str) -> None:
    """A new folder that ignores itself, so that what is kept there is never a change to the project."""
    if not os.path.exists(folder):
        _publish(Path(folder, ".gitignore"), "*\n")


def store_ignored(path: str, text: str) -> None:
    make_ignored_folder(os.path.dirname(path))
    _publish(Path(path), text)


def store_receipt(folder: str, receipt: Receipt) -> None:
    """The file holds the canonical bytes and is named by their hash. Arguments may be secret, so it is private."""
    mask = os.umask(_OWNER_ONLY)
    try:
        _publish(Path(folder, f"{receipt.content_hash()}.json"), receipt.to_canonical_json())
    finally:
        os.umask(mask)


def _publish(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, text.encode())
