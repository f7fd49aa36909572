"""Where a report goes: `--format`, `--output`, and writing so that no finished work is lost."""

import os
import shutil
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

import click

from orchestrator.cli.output_files import check_writable, is_special, is_stdout, remember, stdout_is_file, write_file
from orchestrator.cli.target_pages import with_pages
from orchestrator.reports.formats import FORMATS, format_of, render
from sandbox.base.errors import UsageError
from sandbox.base.text import json_without_runner_commands

if TYPE_CHECKING:
    from orchestrator.reports.report import Report
    from orchestrator.reports.text import Screen

_Command = TypeVar("_Command", bound=Callable[..., Any])
_WIDEST_TEXT = 120


def output_options(command: _Command) -> _Command:
    with_outputs = click.option(
        "-o",
        "--output",
        "outputs",
        multiple=True,
        type=click.Path(path_type=Path, readable=False),
        metavar="FILE",
        help="Write the report to FILE; its extension (.json, .sarif, .html, .md, .txt) picks the format. Repeatable.",
    )
    with_format = click.option(
        "--format",
        "output_format",
        type=click.Choice(list(FORMATS), case_sensitive=False),
        help="The format of stdout, or of a single --output.  [default: text]",
    )
    return with_format(with_outputs(command))


class Output(NamedTuple):
    path: Path
    format: str


class Destination(NamedTuple):
    stdout_format: str
    files: tuple[Output, ...] = ()

    @classmethod
    def checked(cls, output_format: str | None, outputs: Iterable[str | Path]) -> Self:
        """Settle each output's format, and refuse one that could not be written once the work is done."""
        paths = list(dict.fromkeys(map(Path, outputs)))
        if len(paths) == 1 and output_format:
            planned, stdout_format = [Output(paths[0], output_format)], "text"
        else:
            planned = [Output(path, _format_for(path, output_format, alone=len(paths) == 1)) for path in paths]
            # --format goes to the files whose names do not tell their format and, failing those, to stdout.
            used_by_a_file = any(format_of(path) is None for path in paths)
            stdout_format = output_format if output_format and not used_by_a_file else "text"
        files = []
        for output in planned:
            if is_stdout(output.path):
                stdout_format = output.format
            else:
                check_writable(output.path)
                files.append(output)
        return cls(stdout_format, tuple(files))

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(output.path.absolute() for output in self.files)

    def emit(self, report: "Report", state_dir: Path | None = None) -> int:
        """Write every output, even when one of them fails, and return the report's exit code."""
        failures = self._written(report, state_dir)
        try:
            self._print(report, state_dir)
        except OSError as error:
            failures.append(f"stdout: {error.strerror}")
        _raise_for(failures, report)
        return report.exit_code

    def write_files(self, report: "Report", state_dir: Path | None = None) -> None:
        """For a command whose stdout carries something else."""
        _raise_for(self._written(report, state_dir), report)

    def _written(self, report: "Report", state_dir: Path | None) -> list[str]:
        """Returns what went wrong."""
        failures: list[str] = []
        for path, name in self.files:
            try:
                linked = with_pages(report, path, state_dir, failures) if name == "html" else report
                content = render(linked, name).encode()
                remember(content, state_dir)
                write_file(path, content)
            except BrokenPipeError:
                continue  # The reader of a FIFO has had enough.
            except OSError as error:
                failures.append(f"{path}: {error.strerror}")
        return failures

    def _print(self, report: "Report", state_dir: Path | None) -> None:
        if self.stdout_format == "text" and sys.stdout:
            text, encoding = _text_for_stdout(report), sys.stdout.encoding
        else:
            text, encoding = render(report, self.stdout_format), "utf-8"
        if self.stdout_format in ("json", "sarif", "gitlab"):
            text = json_without_runner_commands(text)
        if stdout_is_file():
            remember(text.encode(encoding, "backslashreplace"), state_dir)
        write_stdout(text, encoding)


def _raise_for(failures: list[str], report: "Report") -> None:
    if failures:
        retry = "" if report.kind == "merge" else f" with `orchestrate report {report.run_id}`"
        raise UsageError(f"cannot write {'; '.join(failures)}; write it elsewhere{retry}")


def write_stdout(text: str, encoding: str = "utf-8") -> None:
    """Print in any locale. A reader that has left, as `head` does, is not an error."""
    if sys.stdout is None:
        return
    try:
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode(encoding, "backslashreplace"))
        sys.stdout.buffer.flush()
    except OSError as error:
        # Python flushes stdout again at exit, and would fail again.
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise


def _text_for_stdout(report: "Report") -> str:
    from orchestrator.reports import text

    return text.render(report, stdout_screen())


def stdout_screen() -> "Screen":
    from orchestrator.reports.text import Screen

    if not sys.stdout.isatty():
        return Screen()
    colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return Screen(colour=colour, width=min(shutil.get_terminal_size().columns, _WIDEST_TEXT))


def _format_for(path: Path, output_format: str | None, *, alone: bool) -> str:
    if name := format_of(path) or output_format:
        return name
    if is_special(path) or is_stdout(path) or (alone and not path.suffix):
        return "text"
    known = ", ".join(each.extensions[0] for each in FORMATS.values())
    raise UsageError(f"cannot tell the format of --output {path}; end its name in one of {known}, or give --format")
