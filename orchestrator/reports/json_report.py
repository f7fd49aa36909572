"""The JSON report, which holds everything. `report.schema.json` describes it."""

import enum
import json
from collections.abc import Mapping
from functools import cache
from typing import Any

import attrs

from orchestrator import __version__
from orchestrator.ledger.saved import REPORT_SCHEMA
from orchestrator.reports.model import ReportData
from orchestrator.reports.summary import headline
from workers.contract.finding import Finding

_NOT_WRITTEN = frozenset({"target_reports"})
"""Each target of a batch has a JSON report of its own."""


def render(report: ReportData) -> str:
    """One key, or one record of a list, to a line: good for `diff` and `grep`, and much faster than `indent=`."""
    derived = {"exit_code": report.exit_code, "headline": headline(report)}
    document = {"schema": REPORT_SCHEMA, "version": __version__, **derived, **_fields(report)}
    return "{\n" + ",\n".join(f'  "{key}": {_laid_out(value)}' for key, value in document.items()) + "\n}\n"


def encode(value: object) -> str:
    """Records as strict JSON in printable ASCII. Unlike the journal's, it has every key, even the empty ones."""
    try:
        return _STRICT.encode(value)
    except ValueError:
        # An imported finding may hold NaN or Infinity, which JSON has no number for.
        return _STRICT.encode(json.loads(json.dumps(value, default=_plain), parse_constant=str))


def _laid_out(value: object) -> str:
    if isinstance(value, tuple) and value:
        return "[\n    " + ",\n    ".join(map(encode, value)) + "\n  ]"
    return encode(value)


def _plain(value: object) -> object:
    if isinstance(value, Finding):
        return _member(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, Mapping):
        return dict(value)
    return _fields(value)


def _member(finding: Finding) -> dict[str, Any]:
    """A caller's own keys go back where they came from; `extra` keeps those whose names we use ourselves."""
    member = _fields(finding)
    if not finding.extra:
        return member
    own = {key: value for key, value in finding.extra.items() if key not in member}
    member["extra"] = {key: value for key, value in finding.extra.items() if key not in own}
    return member | own


def _fields(record: Any) -> dict[str, Any]:
    return {name: getattr(record, name) for name in _field_names(record.__class__)}


@cache
def _field_names(record_class: type) -> tuple[str, ...]:
    return tuple(field.name for field in attrs.fields(record_class) if field.name not in _NOT_WRITTEN)


_STRICT = json.JSONEncoder(default=_plain, allow_nan=False, check_circular=False)
