"""Facts on stdout, as lines, aligned rows or JSON. Stdout may be the log of a CI job."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from orchestrator.cli.output import write_stdout
from sandbox.base.text import json_without_runner_commands, printable, without_runner_commands

Row = Mapping[str, Any]


def aligned(rows: Sequence[Row], columns: Sequence[str] | None = None) -> str:
    if not rows:
        return ""
    columns = columns or list(rows[0])
    header = [name.replace("_", " ").upper() for name in columns]
    lines = [header, *([_cell(row[name]) for name in columns] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "".join("  ".join(map(str.ljust, line, widths)).rstrip() + "\n" for line in lines)


def _cell(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_cell, value))
    if value is True:
        return "yes"
    return printable(str(value)) if value else "-"


def show_text(text: str) -> None:
    write_stdout(without_runner_commands(text))


def show_json(document: object) -> None:
    write_stdout(json_without_runner_commands(json.dumps(document, indent=2)) + "\n")


def show_rows(rows: Sequence[Row], output_format: str, columns: Sequence[str] | None = None) -> None:
    """Text has only `columns`; JSON has everything."""
    if output_format == "json":
        show_json(rows)
    else:
        show_text(aligned(rows, columns))
