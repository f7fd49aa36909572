"""A JSON report that the user names, in place of a stored run."""

from pathlib import Path

from cattrs import BaseValidationError

from orchestrator.ledger.saved import REPORT_SCHEMA, is_report
from orchestrator.reports.report import Report
from sandbox.base.files import MEBIBYTE, file_or_stdin
from sandbox.base.json_files import errors_naming, read_json
from workers.contract.records import converter

_LARGEST_REPORT = 1024 * MEBIBYTE


def read_report(file: Path) -> Report:
    path, expected = file_or_stdin(file), "give a report written with --format json"
    with errors_naming(path):
        document = read_json(path, expected, limit=_LARGEST_REPORT)
        if not is_report(document) or document.get("schema") != REPORT_SCHEMA:
            raise ValueError(f"it is no report of orchestrate; {expected}")
        try:
            return converter.structure(document, Report)
        except BaseValidationError as error:
            raise ValueError(f"it lacks a part of a report, or has a wrong value; {expected}") from error
