"""Clones a target. The user's git settings say how to reach it; nothing in the repository gets to run."""

import os
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote

from attrs import field, frozen

from orchestrator.batch.targets import PROTOCOLS, BatchTarget
from sandbox.base.errors import UsageError
from sandbox.base.text import clipped
from sandbox.redaction import redact
from sandbox.supervisor import Completed, Supervisor
from workers.git.repository import supervised_git

_CAUSE_LENGTH = 400
# Of git's variables, only those about reaching a server. The others could point it at another repository.
_KEPT_GIT_VARIABLES = ("GIT_SSH", "GIT_SSL", "GIT_ASKPASS", "GIT_PROXY", "GIT_HTTP", "GIT_CONFIG_", "GIT_EXEC_PATH")
_LOGIN_HELPER = '!f() { printf "username=%s\\npassword=%s\\n" "$CLONE_USER" "$CLONE_PASSWORD"; }; f'
# The repository's attributes could pick any filter that the user has defined.
_WITHOUT_USER_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_COUNT": "0"}


@frozen(kw_only=True)
class Clone:
    supervisor: Supervisor
    target: BatchTarget
    folder: Path
    timeout: float
    login: str = field(default="", repr=False)
    """`user:password`, as the URL held it."""

    async def check_out(self, pinned: str | None) -> str:
        """Fill `folder` with the commit `pinned`, or else with the target's ref, and return the commit."""
        self.folder.mkdir()
        place = self.target.place
        self._check(await self._git("clone", "-q", "--no-checkout", "--template=", "-o", "origin", "--", place, "."))
        commit = await self._commit(pinned or self.target.ref or "HEAD")
        self._check(await self._git("checkout", "-q", "--detach", commit, "--", env=_WITHOUT_USER_SETTINGS))
        return commit

    async def _commit(self, ref: str) -> str:
        if commit := await self._resolved(ref) or await self._resolved(f"refs/remotes/origin/{ref}"):
            return commit
        # A clone brings branches and tags only, and not, for one, a pull request's ref.
        fetched = await self._git("fetch", "-q", "--no-recurse-submodules", "--", "origin", ref)
        if fetched.ok and (commit := await self._resolved("FETCH_HEAD")):
            return commit
        raise UsageError(f"{self.target.place} has no commit at {ref}; name a branch, tag or commit that it has")

    async def _resolved(self, name: str) -> str:
        done = await self._git("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")
        return done.stdout.decode().strip() if done.ok else ""

    async def _git(self, *args: str, env: Mapping[str, str] | None = None) -> Completed:
        settings = [word for setting in self._login_settings() for word in ("-c", setting)]
        env = {**self._environment(), **(env or {})}
        return await supervised_git(
            self.supervisor, *settings, *args, cwd=self.folder, env=env, untrusted=self.folder, seconds=self.timeout
        )

    def _login_settings(self) -> tuple[str, ...]:
        """The login stays out of every argv and file, and is offered to its own host alone."""
        origin = "/".join(self.target.place.split("/")[:3])
        return ("credential.helper=", f"credential.{origin}.helper={_LOGIN_HELPER}") if self.login else ()

    def _environment(self) -> dict[str, str]:
        user, password = self._credentials()
        return {
            **{name: value for name, value in os.environ.items() if _is_inherited(name)},
            **({"CLONE_USER": user, "CLONE_PASSWORD": password} if self.login else {}),
            "GIT_ALLOW_PROTOCOL": ":".join(PROTOCOLS),
            "GIT_NO_LAZY_FETCH": "1",
        }

    def _credentials(self) -> tuple[str, str]:
        user, _, password = self.login.partition(":")
        return unquote(user), unquote(password)

    def _check(self, done: Completed) -> None:
        if done.ok:
            return
        first_line = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        said = done.problem or first_line.removeprefix("fatal: ") or done.explain()
        user, password = self._credentials()
        # A token may stand in the place of the user. It is redacted before clipping, which could leave half of it.
        cause = clipped(redact(said, [password or user] if self.login else []), _CAUSE_LENGTH)
        raise UsageError(f"cannot clone {self.target.place} ({cause}); check the URL and your git credentials")


def _is_inherited(variable: str) -> bool:
    return not variable.startswith("GIT_") or variable.startswith(_KEPT_GIT_VARIABLES)
