"""Gets one version of a case from a clone, a registry or a folder. Nothing in it is installed or run."""

import re
import tarfile
import tempfile
import zipfile
from pathlib import Path

import anyio.to_thread
from attrs import frozen

from orchestrator.evaluation.cases import Case, Ecosystem
from orchestrator.panel.surface.tree import tree_of_commit
from orchestrator.target.revisions import commit_of, repository
from sandbox.base.errors import UsageError
from sandbox.base.text import one_line
from sandbox.programs import find_program
from sandbox.supervisor import Command
from workers.contract.pool import Pool

# Anything freer could name a URL, a folder or a git repository, whose build scripts the client would run.
_PACKAGE = re.compile(r"(?:@\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_RELEASE = re.compile(r"[0-9][\w.+!-]*(?<!\.tgz)(?<!\.tar)(?<!\.gz)", re.ASCII)
_COMMIT = re.compile(r"[0-9a-f]{40,64}")
_CLIENTS = {
    Ecosystem.NPM: "npm pack --ignore-scripts --loglevel=error {}@{}",
    Ecosystem.PYPI: "pip download -q --no-deps --only-binary :all: --platform any --ignore-requires-python {}=={}",
}
_DOWNLOAD_SECONDS = 300


@frozen(kw_only=True)
class Versions:
    pool: Pool
    cache: Path
    """Holds each as `PACKAGE@VERSION`, with + for a slash."""
    repos: Path

    async def folder(self, case: Case, version: str) -> Path:
        """Raises UsageError if it cannot be had."""
        if case.ecosystem is Ecosystem.FOLDER:
            if not Path(version).is_dir():
                raise UsageError(f"{version} is no folder; give its path from the file of cases")
            return Path(version)
        if case.ecosystem is Ecosystem.GIT:
            return await self._committed(case.package, version)
        if not (_PACKAGE.fullmatch(case.package) and _RELEASE.fullmatch(version)):
            raise UsageError(f"{case.package} {version} is no release; give a package's plain name and one version")
        if not (cached := self._cached(case.package, version)).is_dir():
            with self._draft() as draft:
                archive = await self._download(case, version, Path(draft))
                _publish(await anyio.to_thread.run_sync(_unpacked, archive), cached)
        return cached

    def _cached(self, package: str, version: str) -> Path:
        return self.cache / f"{package.replace('/', '+')[-150:]}@{version}"

    def _draft(self) -> tempfile.TemporaryDirectory[str]:
        self.cache.mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryDirectory(prefix=".draft-", dir=self.cache)

    async def _committed(self, package: str, ref: str) -> Path:
        if _COMMIT.fullmatch(ref) and (cached := self._cached(package, ref)).is_dir():
            return cached
        with self._draft() as draft:
            clone = self._clone(package)
            if not (clone / ".git").exists():
                # A bare clone has no work tree by which to find it.
                Path(draft, ".git").write_bytes(b"gitdir: " + bytes(clone))
                clone = Path(draft)
            with repository(self.pool, clone, otherwise="clone it again") as git:
                commit = await commit_of(git, f"{package} at", ref)
                if not (cached := self._cached(package, commit)).is_dir():
                    _publish((await tree_of_commit(git, commit, Path(draft))).root, cached)
        return cached

    def _clone(self, package: str) -> Path:
        flat = self.repos / package.replace("/", "+")
        for folder in (self.repos / package, flat, flat / "repo"):
            if (folder / ".git").exists() or (folder / "objects").is_dir():
                return folder.absolute()
        raise UsageError(f"there is no clone at {self.repos / package}; make one, or name their folder with --repos")

    async def _download(self, case: Case, version: str, folder: Path) -> Path:
        name, *words = _CLIENTS[case.ecosystem].format(case.package, version).split()
        if not (client := find_program(name)):
            raise UsageError(f"{name} is needed to download {case.package}; install it")
        done = await self.pool.supervisor.run(Command(argv=[client, *words], cwd=folder, timeout=_DOWNLOAD_SECONDS))
        if not done.ok or not (archive := next(folder.iterdir(), None)):
            raise UsageError(f"{case.package} {version} was not downloaded: {name} {one_line(done.explain(), 300)}")
        return archive


def _unpacked(archive: Path) -> Path:
    tree = archive.with_name("tree")
    tree.mkdir()
    try:
        if archive.suffix == ".whl":
            with zipfile.ZipFile(archive) as wheel:
                wheel.extractall(tree)
        else:
            with tarfile.open(archive) as tar:
                # npm puts all in one folder.
                files = (entry.replace(name=entry.name.partition("/")[2]) for entry in tar if entry.isfile())
                tar.extractall(tree, files, filter="data")
    except (tarfile.TarError, zipfile.BadZipFile) as error:
        raise UsageError(f"cannot unpack {archive.name}: {error}") from error
    return tree


def _publish(draft: Path, cached: Path) -> None:
    try:
        draft.rename(cached)
    except OSError:
        # Another process may have been quicker.
        if not cached.is_dir():
            raise
