"""Phase 1: what the target is made of."""

from collections import Counter
from collections.abc import Callable, Iterable

from sandbox.base.text import counted
from workers.contract.finding import Finding
from workers.contract.target import Target, TargetFile
from workers.surveys.layout import language_of, layout_of, lines_in
from workers.surveys.survey import Survey, listed


class Inventory(Survey):
    name = "inventory"

    def survey(self, target: Target) -> tuple[list[str], list[Finding]]:
        layout = layout_of(target)
        source, tests = lines_in(layout.source), lines_in(layout.tests)
        # Reviewers are told this, so it must not change when an ignored file appears.
        left_out = Counter(omission.reason.value for omission in target.omitted if omission.reason != "ignored")
        return [
            f"{counted(len(target.files), 'text file')}; {counted(source, 'line')} of source and {tests:,} of tests.",
            f"Source lines by language: {_lines_by(language_of, layout.source)}.",
            f"Source lines by folder: {_lines_by(_folder, layout.source)}.",
            f"Manifests: {listed(layout.landmarks('manifest'))}.",
            f"Deployment: {listed(layout.landmarks('deployment'))}.",
            f"CI: {listed(layout.landmarks('ci'))}.",
            f"Not read: {listed(f'{number:,} {reason}' for reason, number in left_out.most_common())}.",
        ], []


def _folder(file: TargetFile) -> str:
    return "/".join(file.path.split("/")[:-1][:2]) or "."


def _lines_by(group: Callable[[TargetFile], str | None], files: Iterable[TargetFile]) -> str:
    lines: Counter[str | None] = Counter()
    for file in files:
        lines[group(file)] += file.lines
    return listed((f"{name} {number:,}" for name, number in lines.most_common()), 12)
