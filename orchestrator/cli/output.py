"""Where a report goes: `--format`, `--output`, and writing so that no finished work is lost."""

import errno
import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

import click

from orchestrator.reports.formats import FORMATS, format_of, render
from sandbox.errors import UsageError
from sandbox.files import write_atomically

if TYPE_CHECKING:
    from orchestrator.reports.model import Report

_Command = TypeVar("_Command", bound=Callable[..., Any])
_STDOUT, _STDERR = 1, 2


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
            used_by_a_file = any(format_of(path) is None for path in paths)
            stdout_format = output_format if output_format and not used_by_a_file else "text"
        files = []
        for output in planned:
            if _is_stream(output.path, _STDOUT):
                stdout_format = output.format
            else:
                _check_writable(output.path)
                files.append(output)
        return cls(stdout_format, tuple(files))

    def emit(self, report: "Report") -> int:
        """Write every output, even when one of them fails, and return the report's exit code."""
        failures = []
        for path, name in self.files:
            try:
                _write_file(path, render(report, name).encode())
            except BrokenPipeError:
                continue
            except OSError as error:
                failures.append(f"{path}: {error.strerror}")
        try:
            self._print(report)
        except OSError as error:
            failures.append(f"stdout: {error.strerror}")
        if failures:
            retry = "" if report.kind == "merge" else f" with `orchestrate report {report.run_id}`"
            raise UsageError(f"cannot write {'; '.join(failures)}; write it elsewhere{retry}")
        return report.exit_code

    def _print(self, report: "Report") -> None:
        if sys.stdout is None:
            return
        if self.stdout_format == "text":
            write_stdout(_text_for_stdout(report), sys.stdout.encoding)
        else:
            write_stdout(render(report, self.stdout_format))


def write_stdout(text: str, encoding: str = "utf-8") -> None:
    """Print in any locale. A reader that has left, as `head` does, is not an error."""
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

    if not sys.stdout.isatty():
        return text.render(report)
    colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return text.render(report, text.Screen(colour=colour, width=min(shutil.get_terminal_size().columns, 120)))


def _format_for(path: Path, output_format: str | None, *, alone: bool) -> str:
    if name := format_of(path) or output_format:
        return name
    if _is_special(path) or _is_stream(path, _STDOUT) or (alone and not path.suffix):
        return "text"
    known = ", ".join(known.extensions[0] for known in FORMATS.values())
    raise UsageError(f"cannot tell the format of --output {path}; end its name in one of {known}, or give --format")


def _is_stream(path: Path, descriptor: int) -> bool:
    """Whether `path` names our own stdout or stderr, which the shell may have pointed at a regular file."""
    if descriptor == _STDOUT and str(path) == "-":
        return True
    try:
        return str(path) != os.devnull and os.path.samestat(path.stat(), os.fstat(descriptor))
    except OSError:
        return False


def _is_special(path: Path) -> bool:
    """A FIFO, a device or an inherited descriptor: written in place, since a rename would replace it."""
    try:
        return not stat.S_ISREG(path.stat().st_mode) or path.parent == Path("/dev/fd") or _is_stream(path, _STDERR)
    except OSError:
        return False


def _check_writable(path: Path) -> None:
    try:
        _refuse_planted_link(path)
        _probe(path)
    except OSError as error:
        fix = "create its folder first" if error.errno == errno.ENOENT else "name a file that you may write"
        raise UsageError(f"cannot write --output {path}: {error.strerror}; {fix}") from error


def _refuse_planted_link(path: Path) -> None:
    """A repository could commit a link under a report's usual name, and so choose which file we overwrite."""
    if path.is_symlink() and any((folder / ".git").exists() for folder in path.absolute().parents):
        raise OSError(errno.ELOOP, "it is a symbolic link inside a repository")


def _probe(path: Path) -> None:
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        mode = 0
    if stat.S_ISDIR(mode):
        raise OSError(errno.EISDIR, "it is a folder")
    if mode and (stat.S_ISSOCK(mode) or not os.access(path, os.W_OK)):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    if not _is_special(path):
        draft = path.resolve().with_name(f".orchestrate-{os.urandom(6).hex()}.tmp")
        draft.touch(exist_ok=False)
        draft.unlink()


def _write_file(path: Path, data: bytes) -> None:
    if _is_special(path):
        with path.open("ab") as file:
            file.write(data)
    else:
        write_atomically(path.resolve(), data)
