"""Fetches advisory databases. Nothing else in the scanners reaches the network, and no job calls this."""

import http.client
import os
import re
import shutil
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote, urlsplit

from filelock import FileLock

from sandbox.base.errors import UsageError
from sandbox.base.files import user_path
from sandbox.redaction import redact
from workers.scanners.databases import (
    GRYPE_VARIABLE,
    OSV_LAYOUTS,
    grype_database,
    holds_advisories,
    is_named_by_user,
    osv_databases,
)
from workers.supply.names import OSV_NAMES

OSV_HOME = "https://osv-vulnerabilities.storage.googleapis.com"
_STALLED_SECONDS = 60
_FRESH_SECONDS = 24 * 60 * 60
_URL = re.compile(r"(?i)[a-z][a-z0-9+.-]*://")
_URL_PUNCTUATION = "%/:@[]?#!$&'(),;=*+"
_URL_WITH_USER = re.compile(r"\w+://[^/]*@")


def refresh_osv(source: str | None, ecosystems: Iterable[str], tool_cache: Path) -> list[str]:
    """Fetch those that are absent or stale, and return what went wrong. Of several runs at once, one fetches."""
    problems = []
    for ecosystem in sorted(OSV_NAMES.keys() & ecosystems):
        name = OSV_NAMES[ecosystem]
        if _is_current(ecosystem, tool_cache):
            continue
        try:
            with FileLock(tool_cache / OSV_LAYOUTS[0] / f"{name}.lock"):
                if not (_is_current(ecosystem, tool_cache) or fetch_osv(source or OSV_HOME, name, tool_cache)):
                    problems.append(f"The advisories for {name} were not fetched: the source has no {name}/all.zip.")
        except (UsageError, OSError) as error:
            cause = str(error).replace("--from", "--advisory-source")
            problems.append(f"The advisories for {name} were not fetched: {cause}.")
    return problems


def _is_current(ecosystem: str, tool_cache: Path) -> bool:
    """One that the user has named would be used whatever we fetched."""
    if (archive := osv_databases(tool_cache).get(ecosystem)) is None:
        return False
    is_fresh = time.time() - archive.stat().st_mtime < _FRESH_SECONDS
    return is_named_by_user(archive) or (is_fresh and zipfile.is_zipfile(archive))


def fetch_osv(source: str, ecosystem: str, tool_cache: Path) -> Path | None:
    """Replace one ecosystem's archive, whole or not at all. None if the source has none."""
    archive = tool_cache / OSV_LAYOUTS[0] / ecosystem / "all.zip"
    url = f"{_base_url(source)}/{ecosystem}/all.zip"
    try:
        archive.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=archive.parent) as scratch:
            draft = Path(scratch, archive.name)
            if not _download(url, draft):
                return None
            if not (holds_advisories(draft) and _is_intact(draft)):
                raise ValueError("it is not a whole archive of advisories")
            return draft.replace(archive)
    except (OSError, ValueError, http.client.HTTPException) as error:
        cause = error if isinstance(error, urllib.error.HTTPError) else getattr(error, "reason", error)
        raise UsageError(redact(f"cannot fetch {url}: {cause}; check the source, or name one with --from")) from error


def _is_intact(archive: Path) -> bool:
    try:
        with zipfile.ZipFile(archive) as opened:
            return opened.testzip() is None
    # RuntimeError covers encrypted members, and unknown ways of compressing them.
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        return False


def _base_url(source: str) -> str:
    if not _URL.match(source):
        if not (folder := user_path(source)).is_dir():
            raise UsageError(f"--from {source}: no such folder; name a folder, or a URL that begins with https://")
        return next((folder / name for name in OSV_LAYOUTS if (folder / name).is_dir()), folder).absolute().as_uri()
    if not source.lower().startswith(("http://", "https://", "file://")):
        raise UsageError("--from takes a folder, or a URL that begins with https://, http:// or file://")
    if _URL_WITH_USER.match(source):
        raise UsageError("--from takes no user name or password; copy the mirror to a folder and name that")
    return quote(source.rstrip("/"), safe=_URL_PUNCTUATION)


def _download(url: str, draft: Path) -> bool:
    """False if there is nothing at `url`."""
    try:
        with urllib.request.urlopen(url, timeout=_STALLED_SECONDS) as response, draft.open("wb") as file:
            shutil.copyfileobj(response, file)
    except urllib.error.HTTPError as error:
        error.close()
        if error.code != http.HTTPStatus.NOT_FOUND:
            raise
        return False
    except urllib.error.URLError as error:
        if urlsplit(url).scheme != "file" or not isinstance(error.reason, FileNotFoundError):
            raise
        return False
    return True


def fetch_grype(program: Path, source: str | None, tool_cache: Path) -> Path:
    """Its database has a format of its own, so grype fetches it. `source` is an archive, as a file or a URL."""
    if source and not _URL.match(source):
        source = os.fspath(Path(source).absolute())
    home = tool_cache / "grype"
    variables = {**os.environ, GRYPE_VARIABLE: os.fspath(home), "GRYPE_CHECK_FOR_APP_UPDATE": "false", "NO_COLOR": "1"}
    # The working folder may be a target, whose .grype.yaml could name another source.
    with tempfile.TemporaryDirectory() as scratch:
        argv = [os.fspath(program), "db", "import", source] if source else [os.fspath(program), "db", "update"]
        done = subprocess.run(argv, cwd=scratch, env=variables, capture_output=True, text=True, check=False)
    if done.returncode:
        cause = " ".join(done.stderr.split())[-300:]
        raise UsageError(redact(f"grype could not fetch its database: {cause}; check the source"))
    return grype_database(tool_cache) or home
