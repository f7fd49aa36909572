"""Lends a stage the login that an agent keeps in the user's home, which the stage cannot see.

A refresh token works once. So a refreshed login goes home at once, from where every other stage picks it up, and when
a refresh is due only one worker starts until it has happened.
"""

import contextlib
import json
import os
import time
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any

import anyio
import structlog
from attrs import define, field, frozen

from sandbox.files import MEBIBYTE, read_regular, write_atomically
from sandbox.locks import try_lock
from workers.agents.untrusted_json import object_from
from workers.workspace import Workspace

_POLL_SECONDS = 0.1
_REFRESH_MARGIN_SECONDS = 300
_LONGEST_TURN_SECONDS = 15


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
async def lent(login: LoginFile | None, copy: Path, workspace: Workspace, *, refreshes: bool) -> AsyncIterator[None]:
    """Keep `copy` and the user's file in step while the block runs, and once more however it ends."""
    if login is None or not login.read():
        yield
        return
    loan = _Loan(login, copy, workspace)
    try:
        if refreshes:
            await loan.take_turn()
        loan.exchange()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(loan.keep_in_step)
            yield
            tasks.cancel_scope.cancel()
    finally:
        loan.exchange()
        loan.end_turn()


@define
class _Loan:
    _login: LoginFile
    _copy: Path
    _workspace: Workspace
    _agreed: dict[str, Any] = field(factory=dict)
    """What both files last held."""
    _turn: int | None = None

    async def take_turn(self) -> None:
        with anyio.move_on_after(2 * _LONGEST_TURN_SECONDS):
            while self._turn is None and self._login.refresh_is_due():
                await anyio.sleep(_POLL_SECONDS)
                self._turn = try_lock(self._login.path.parent)

    def end_turn(self) -> None:
        if self._turn is not None:
            os.close(self._turn)
            self._turn = None

    async def keep_in_step(self) -> None:
        deadline = anyio.current_time() + _LONGEST_TURN_SECONDS
        while True:
            await anyio.sleep(_POLL_SECONDS)
            self.exchange()
            if self._turn is not None and (anyio.current_time() > deadline or not self._login.refresh_is_due()):
                self.end_turn()

    def exchange(self) -> None:
        """It never awaits, so neither a cancellation nor another worker of this process can come between its steps."""
        home, staged = self._login.read(), self._staged()
        self._remember_secrets([home, staged])
        try:
            if home and self._agreed and staged != self._agreed and self._login.is_renewal(staged, home):
                renewed = read_object(self._login.path) | staged
                write_atomically(self._login.path.resolve(), json.dumps(renewed).encode())
                self._agreed = staged
            elif home and home != self._agreed:
                self._write_copy(home)
                self._agreed = home
        except OSError as error:
            self._agreed = staged
            structlog.get_logger().warning("cannot keep the login", file=str(self._login.path), error=error.strerror)

    def _staged(self) -> dict[str, Any]:
        try:
            return self._login.lent_part(object_from(self._workspace.collect(self._copy)))
        except OSError:
            return {}

    def _write_copy(self, login: dict[str, Any]) -> None:
        """The worker may have put a link where the folder was."""
        if self._copy.parent.resolve().is_relative_to(self._workspace.stage.root.resolve()):
            write_atomically(self._copy, json.dumps(login).encode(), durable=False)
            if not self._agreed:
                self._copy.chmod(0o600)

    def _remember_secrets(self, values: list[Any]) -> None:
        for value in values:
            if isinstance(value, dict):
                self._remember_secrets([item for key, item in value.items() if _may_hold_secret(key, item)])
            elif value not in self._workspace.secrets:
                self._workspace.secrets.append(value)


def _may_hold_secret(key: str, value: object) -> bool:
    return isinstance(value, dict) or (isinstance(value, str) and key.lower().endswith(("token", "key")))
