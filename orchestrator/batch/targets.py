"""What a batch audits: folders, and git URLs with an optional ref."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from urllib.parse import unquote

from attrs import field, frozen

from sandbox.base.errors import UsageError
from sandbox.base.files import is_folder, real_path, user_path

PROTOCOLS = ("https", "http", "ssh", "git", "file")
COMMIT = "commit"
"""The topic of the note that pins a cloned target, so that `resume` audits the same commit."""

_URL = re.compile(
    r"(?:git\+)?(?P<scheme>[a-z][a-z0-9+.-]*)://(?:(?P<login>[^/]*)@)?(?P<host>[^/]*)(?P<path>.*)", re.IGNORECASE
)
# git@host:path, or host.with.dots:path.
_SCP_STYLE_URL = re.compile(r"(?:[^/@:\s]+@[^/@:\s]+|[\w-]+(?:\.[\w-]+)+):.")
# As in ext::COMMAND, which has git run a program.
_REMOTE_HELPER = re.compile(r"[\w+.-]+::")
# Neither a host nor a ref may begin with a dash, which git or ssh would take for an option.
_HOST = re.compile(r"(?:\w[\w.-]*@)?(?:\w[\w.-]*|\[[\w:.%]+\])(?::\d*)?")
_REF = re.compile(r"\w[^\x00-\x20\x7f~^:?*\[\\]*")
_PATH_AND_REF = re.compile(
    r"""
    (?P<path>.*?)
    (?:
        (?: \# | \?ref=
          | (?<=[^/])@          # but /@team/ is part of the path
          | \s+(?=[^\s/]+$)     # a space before a last word without slashes
          | (?<=\.git)\s+
        )
        (?P<ref>.*)
    )?
    """,
    re.DOTALL | re.VERBOSE,
)
_MAX_NAME_LENGTH = 80


@frozen(kw_only=True)
class BatchTarget:
    place: str
    """An absolute path, or a URL that holds no password."""
    ref: str | None = None

    @property
    def is_folder(self) -> bool:
        return self.place.startswith("/")

    @property
    def short_name(self) -> str:
        """Fit to be part of a file's name."""
        last = re.split("[/:]", self.place.rstrip("/").removesuffix(".git").rstrip("/"))[-1]
        return re.sub(r"[^A-Za-z0-9_.-]", "_", last)[:_MAX_NAME_LENGTH].strip(".") or "target"

    def __str__(self) -> str:
        return f"{self.place}#{self.ref}" if self.ref else self.place


@frozen(kw_only=True)
class ParsedTargets:
    as_given: tuple[BatchTarget, ...]
    logins: Mapping[str, str] = field(repr=False)
    """The `user:password` that a URL held, by the URL without it. It is kept apart, so that no journal has it."""

    @property
    def distinct(self) -> tuple[BatchTarget, ...]:
        """A target that is named twice is audited once."""
        return tuple(dict.fromkeys(self.as_given))


def parse_targets(given: Iterable[str | os.PathLike[str]]) -> ParsedTargets:
    parsed = [_target_and_login(each) for each in given]
    return ParsedTargets(
        as_given=tuple(target for target, _ in parsed),
        logins={target.place: login for target, login in parsed if login},
    )


def is_url(text: str) -> bool:
    """A path that exists is never taken for one of the forms without `://`."""
    if _URL.match(text):
        return True
    return bool(_SCP_STYLE_URL.match(text) or _REMOTE_HELPER.match(text)) and not os.path.lexists(text)


def is_ref(text: str) -> bool:
    return _REF.fullmatch(text) is not None


def _target_and_login(given: object) -> tuple[BatchTarget, str]:
    if not isinstance(given, str | os.PathLike):
        raise UsageError(f"a target is a {type(given).__name__}; give a folder, a git URL or 'URL#REF'")
    if not (text := os.fsdecode(given)).strip() or "\0" in text:
        raise UsageError("a target is empty or holds a NUL; name a folder or a git URL")
    if not is_url(text):
        return _folder(text), ""
    if _REMOTE_HELPER.match(text):
        raise UsageError(f"the git transport {text.partition('::')[0]}:: is not allowed; use {', '.join(PROTOCOLS)}")
    if url := _URL.match(text.strip()):
        return _url_and_login(url)
    host, _, path = text.strip().partition(":")
    return _remote(f"{_checked_host(host)}:", path), ""


def _url_and_login(url: re.Match[str]) -> tuple[BatchTarget, str]:
    scheme, login, host = url["scheme"].lower(), url["login"] or "", url["host"]
    if scheme not in PROTOCOLS:
        raise UsageError(f"{scheme}:// is no git URL that can be cloned; use {', '.join(PROTOCOLS)}")
    if scheme == "ssh" and login:
        # For ssh the user is part of the address, and a password is of no use.
        host, login = f"{login.partition(':')[0]}@{host}", ""
    host = "" if scheme == "file" and host in ("", "localhost") else _checked_host(host)
    return _remote(f"{scheme}://{host}", url["path"]), login


def _checked_host(host: str) -> str:
    """It is not quoted back: what fails here is often a password with a slash in it."""
    if not _HOST.fullmatch(host):
        raise UsageError("a git URL has no valid host; check it, and write a / in its password as %2F")
    return host


def _remote(origin: str, rest: str) -> BatchTarget:
    # A local path that exists may hold the signs that would otherwise begin a ref.
    if origin == "file://" and os.path.lexists(unquote(rest)):
        return BatchTarget(place=origin + rest)
    parts = _PATH_AND_REF.fullmatch(rest)
    if not parts or not parts["path"] or re.search(r"^-|[?\x00-\x1f]", parts["path"]):
        raise UsageError(f"a URL at {origin} has no plain path to a repository; write it as `git clone` takes it")
    return BatchTarget(place=origin + parts["path"], ref=_checked_ref(parts["ref"]))


def _checked_ref(ref: str | None) -> str | None:
    if ref and not is_ref(ref):
        raise UsageError(f"{ref!r:.80} is no git ref; name a branch, a tag or a commit")
    return ref or None


def _folder(text: str) -> BatchTarget:
    """A local repository is cloned too if a ref of it is meant, or if it is bare and so has no files to audit."""
    path, ref = _resolved(text), None
    before, mark, after = text.rpartition("#")
    if mark and before and not os.path.lexists(path) and is_folder(_resolved(before)):
        path, ref = _resolved(before), _checked_ref(after)
    is_bare = path.name.endswith(".git") and all(os.path.lexists(path / part) for part in ("HEAD", "objects", "refs"))
    return BatchTarget(place=path.as_uri() if ref or is_bare else os.fspath(path), ref=ref)


def _resolved(text: str) -> Path:
    return real_path(user_path(text))
