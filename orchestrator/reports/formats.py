"""The registry of formats. Each is a module of this package with `render(report) -> str`, imported when asked for."""

import importlib
from pathlib import PurePath
from typing import NamedTuple

from orchestrator.reports.model import ReportData


class Format(NamedTuple):
    module: str
    extensions: tuple[str, ...]


FORMATS = {
    "text": Format("text", (".txt", ".text", ".log")),
    "json": Format("json_report", (".json",)),
    "sarif": Format("sarif", (".sarif", ".sarif.json")),
    "markdown": Format("markdown", (".md", ".markdown")),
    "html": Format("html_report", (".html", ".htm")),
    "github": Format("annotations", (".annotations",)),
    "gitlab": Format("code_quality", (".codequality.json", "gl-code-quality-report.json")),
}


def render(report: ReportData, name: str) -> str:
    text: str = importlib.import_module(f"orchestrator.reports.{FORMATS[name].module}").render(report)
    return text


def format_of(path: PurePath) -> str | None:
    """The format that a file's name asks for. The longest extension wins, so `a.sarif.json` is SARIF."""
    matches = [
        (len(extension), name)
        for name, known in FORMATS.items()
        for extension in known.extensions
        if path.name.lower().endswith(extension)
    ]
    return max(matches)[1] if matches else None
