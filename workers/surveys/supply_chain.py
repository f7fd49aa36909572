"""Phase 56: how firmly the project has fixed what it installs."""

import posixpath
from collections import Counter
from collections.abc import Iterator

from workers.contract.finding import Finding
from workers.contract.paths import is_test_or_example
from workers.contract.target import Target
from workers.surveys.layout import Layout, layout_of
from workers.surveys.survey import Survey, listed

# For each manifest: the word that shows that it has dependencies, and its lock files. `pyproject.toml` is missing
# because a Python library rightly has none.
_LOCKS = {
    "package.json": (
        'ependencies"',
        ("package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock", "bun.lockb"),
    ),
    "go.mod": ("require", ("go.sum",)),
    "Cargo.toml": ("dependencies]", ("Cargo.lock",)),
    "Pipfile": ("packages]", ("Pipfile.lock",)),
    "Gemfile": ("gem ", ("Gemfile.lock",)),
    "composer.json": ('"require"', ("composer.lock",)),
}
LOCK_FILES = frozenset(lock for _, locks in _LOCKS.values() for lock in locks)
_PROGRAMS = (".exe", ".dll", ".so", ".dylib", ".jar", ".war", ".whl", ".class", ".pyc", ".node")


class SupplyChain(Survey):
    name = "supply-chain"

    def survey(self, target: Target) -> tuple[list[str], list[Finding]]:
        layout = layout_of(target)
        findings = [*self.search(target, layout.product), *self._unlocked(target, layout), *self._programs(target)]
        kinds = Counter(finding.title for finding in findings)
        return [
            f"Manifests: {listed(layout.landmarks('manifest'), 20)}.",
            f"Lock files: {listed(layout.landmarks('lock'), 20)}.",
            f"Automatic updates: {listed(layout.landmarks('updates'))}.",
            *(f"{title}: {number:,}." for title, number in sorted(kinds.items())),
        ], findings

    def _unlocked(self, target: Target, layout: Layout) -> Iterator[Finding]:
        present = {file.path for file in target.files} | {omission.file for omission in target.omitted}
        for path, text in self.texts_of(target, (file for file in layout.product if file.name in _LOCKS)):
            *folders, name = path.split("/")
            word, locks = _LOCKS[name]
            # A workspace keeps one lock file at its top.
            above = (posixpath.join(*folders[:depth], lock) for depth in range(len(folders) + 1) for lock in locks)
            if word in text and present.isdisjoint(above):
                yield self.checks["no-lock-file"].finding(path)

    def _programs(self, target: Target) -> Iterator[Finding]:
        paths = [omission.file for omission in target.omitted if omission.reason == "binary"]
        programs = [path for path in paths if path.lower().endswith(_PROGRAMS) and not is_test_or_example(path)]
        if programs:
            yield self.checks["compiled-code-in-tree"].finding(programs[0], evidence=f"Files: {listed(programs)}.")
