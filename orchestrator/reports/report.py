"""The report that a run returns: its data, and a method for each format."""

import json
from collections.abc import Sequence
from typing import Any

from attrs import field, frozen

from orchestrator.reports.formats import render
from orchestrator.reports.model import ReportData


@frozen(kw_only=True)
class Report(ReportData):
    """The typed, immutable result of an audit, a panel, a merge or a batch."""

    target_reports: "Sequence[Report]" = field(default=(), eq=False, repr=False)
    """The report of each of `targets`, read from the state folder when it is asked for."""

    def to_dict(self) -> dict[str, Any]:
        """The JSON report as plain values."""
        document: dict[str, Any] = json.loads(self.to_json())
        return document

    def to_json(self) -> str:
        return render(self, "json")

    def to_sarif(self) -> str:
        return render(self, "sarif")

    def to_markdown(self) -> str:
        return render(self, "markdown")

    def to_html(self) -> str:
        return render(self, "html")

    def to_text(self) -> str:
        return render(self, "text")
