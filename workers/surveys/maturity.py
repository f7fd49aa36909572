"""Phase 9: the habits that can be seen from outside."""

from collections.abc import Iterator

from sandbox.base.text import counted
from workers.contract.finding import Finding
from workers.contract.target import Target, TargetFile
from workers.surveys.layout import Layout, layout_of, lines_in
from workers.surveys.survey import Survey, listed

# Below this many lines of source a project is a script, and needs no machinery.
_SCRIPT_LINES = 200
_LONG_FILE_LINES = 2000
_SETTINGS_FILES = ("pyproject.toml", "setup.cfg", "tox.ini", "package.json")
_TOOLS = {"linter": ("ruff", "flake8", "pylint", "eslint", "biome"), "types": ("mypy", "pyright", "typescript")}


class Maturity(Survey):
    name = "maturity"

    def survey(self, target: Target) -> tuple[list[str], list[Finding]]:
        layout = layout_of(target)
        source, tests = lines_in(layout.source), lines_in(layout.tests)
        long = self._long_files(target, layout)
        settings = dict(self.texts_of(target, (file for file in layout.product if file.path in _SETTINGS_FILES)))
        return [
            f"Tests: {counted(len(layout.tests), 'file')}, {tests / max(source, 1):.2f} lines for each line of source.",
            f"CI: {listed(layout.landmarks('ci'))}.",
            f"Linting: {listed(_configured('linter', layout, settings))}.",
            f"Type checking: {listed(_configured('types', layout, settings))}.",
            f"Lock files: {listed(layout.landmarks('lock'))}.",
            f"Guides: {listed(path for kind in ('readme', 'contributing') for path in layout.landmarks(kind))}.",
            f"Source files over {_LONG_FILE_LINES:,} lines: {listed(f'{file.path} {file.lines:,}' for file in long)}.",
        ], [*self._missing(layout), *(self.checks["long-source-file"].finding(file.path, 1) for file in long)]

    def _missing(self, layout: Layout) -> Iterator[Finding]:
        if lines_in(layout.source) < _SCRIPT_LINES:
            return
        # Rust keeps its tests inside the source files.
        if not layout.tests and not any(file.path.endswith(".rs") for file in layout.source):
            yield self.checks["no-tests"].finding(None)
        if not layout.landmarks("ci"):
            yield self.checks["no-ci"].finding(None)

    def _long_files(self, target: Target, layout: Layout) -> list[TargetFile]:
        long = {file.path: file for file in layout.source if file.lines > _LONG_FILE_LINES}
        return sorted((long[path] for path, _ in self.texts_of(target, long.values())), key=lambda file: -file.lines)


def _configured(kind: str, layout: Layout, settings: dict[str, str]) -> list[str]:
    named = [f"{tool} in {path}" for path, text in settings.items() for tool in _TOOLS[kind] if tool in text]
    return layout.landmarks(kind) + named
