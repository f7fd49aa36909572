"""Lends a stage a copy of the login file that an agent keeps in the user's home, which the stage cannot see.

A refresh token works only once. So a login that is refreshed in a stage is written back to the user's file at once, and
the other stages pick it up from there. When a refresh is due, a lock lets only one worker start until it has happened.
"""

import contextlib
import json
import os
import time
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from typing import Any

import anyio
from attrs import define, field, frozen

from sandbox.base.files import MEBIBYTE, read_regular, write_atomically
from sandbox.locks import try_lock
from workers.agents.untrusted_json import object_from
from workers.contract.workspace import Workspace

_POLL_SECONDS = 0.1
_REFRESH_MARGIN_SECONDS = 300
_LONGEST_LOCK_SECONDS = 15


@frozen(kw_only=True)
class LoginFile:
    path: Path
    keys: tuple[str, ...]
    """The entries that are lent. The file may hold other services' tokens too."""
    expiry: Callable[[dict[str, Any]], float]
    """When a login's token runs out, in seconds since 1970; 0 if that is unknown."""
    is_renewal: Callable[[dict[str, Any], dict[str, Any]], bool]
    """Whether the first login is a whole and newer form of the second."""

    def read(self) -> dict[str, Any]:
        return self.lent_part(read_object(self.path))

    def lent_part(self, whole: dict[str, Any]) -> dict[str, Any]:
        return {key: whole[key] for key in self.keys if key in whole}

    def refresh_is_due(self) -> bool:
        return 0 < self.expiry(self.read()) < time.time() + _REFRESH_MARGIN_SECONDS


def read_object(path: Path) -> dict[str, Any]:
    try:
        return object_from(read_regular(path, 64 * MEBIBYTE))
    except OSError:
        return {}


@contextlib.asynccontextmanager
async def lend_login(
    login: LoginFile | None, copy: Path, workspace: Workspace, *, may_refresh: bool
) -> AsyncIterator[None]:
    """Keep `copy` and the user's file in step while the block runs, and once more however it ends."""
    if login is None or not login.read():
        yield
        return
    loan = _Loan(login, copy, workspace)
    try:
        if may_refresh:
            await loan.take_refresh_lock()
        loan.synchronise()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(loan.keep_synchronising)
            yield
            tasks.cancel_scope.cancel()
    finally:
        loan.synchronise()
        loan.release_refresh_lock()


@define
class _Loan:
    _login: LoginFile
    _copy: Path
    _workspace: Workspace
    _synchronised: dict[str, Any] = field(factory=dict)
    """What both files last held."""
    _refresh_lock: int | None = None
    """The descriptor that holds it."""

    async def take_refresh_lock(self) -> None:
        with anyio.move_on_after(2 * _LONGEST_LOCK_SECONDS):
            while self._refresh_lock is None and self._login.refresh_is_due():
                await anyio.sleep(_POLL_SECONDS)
                self._refresh_lock = try_lock(self._login.path.parent)

    def release_refresh_lock(self) -> None:
        if self._refresh_lock is not None:
            os.close(self._refresh_lock)
            self._refresh_lock = None

    async def keep_synchronising(self) -> None:
        deadline = anyio.current_time() + _LONGEST_LOCK_SECONDS
        while True:
            await anyio.sleep(_POLL_SECONDS)
            self.synchronise()
            if self._refresh_lock is not None and (anyio.current_time() > deadline or not self._login.refresh_is_due()):
                self.release_refresh_lock()

    def synchronise(self) -> None:
        """It never awaits, so neither a cancellation nor another worker of this process can come between its steps."""
        original, staged = self._login.read(), self._staged()
        for secret in (*_secrets_in(original), *_secrets_in(staged)):
            if secret not in self._workspace.secrets:
                self._workspace.secrets.append(secret)
        try:
            changed_in_stage = self._synchronised and staged != self._synchronised
            if original and changed_in_stage and self._login.is_renewal(staged, original):
                renewed = read_object(self._login.path) | staged
                write_atomically(self._login.path.resolve(), json.dumps(renewed).encode())
                self._synchronised = staged
            elif original and original != self._synchronised:
                self._write_copy(original)
                self._synchronised = original
        except OSError as error:
            self._synchronised = staged
            self._workspace.notices.add(
                f"Cannot keep the agent's login in {self._login.path} up to date: {error.strerror}. "
                "You may have to log in again."
            )

    def _staged(self) -> dict[str, Any]:
        try:
            return self._login.lent_part(object_from(self._workspace.collect(self._copy)))
        except OSError:
            return {}

    def _write_copy(self, login: dict[str, Any]) -> None:
        """Not if the worker has replaced the folder with a link that leads out of the stage."""
        if self._copy.parent.resolve().is_relative_to(self._workspace.stage.root.resolve()):
            write_atomically(self._copy, json.dumps(login).encode(), durable=False)
            if not self._synchronised:
                self._copy.chmod(0o600)


def _secrets_in(login: dict[str, Any]) -> Iterator[str]:
    for key, value in login.items():
        if isinstance(value, dict):
            yield from _secrets_in(value)
        elif isinstance(value, str) and key.lower().endswith(("token", "key")):
            yield value
