"""Phase 27: what happens when nobody sets a setting."""

from collections import defaultdict

from sandbox.base.text import counted
from workers.contract.finding import Finding
from workers.contract.target import Target
from workers.surveys.layout import layout_of
from workers.surveys.survey import Survey, listed


class InsecureDefaults(Survey):
    name = "defaults"

    def survey(self, target: Target) -> tuple[list[str], list[Finding]]:
        findings = self.search(target, (file for file in layout_of(target).product if file.size))
        places = defaultdict(list)
        for finding in findings:
            places[finding.title].append(f"{finding.file}:{finding.line}")
        head = f"{counted(len(findings), 'unsafe default')} in source and configuration, outside tests and examples."
        return [head, *(f"{title}: {listed(places[title], 20)}." for title in sorted(places))], findings
