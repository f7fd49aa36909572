"""`orchestrate multidim`: the MCP server, and its four tools as subcommands."""

from pathlib import Path
from typing import Any

import click

from orchestrator import __version__, multidim
from orchestrator.cli.output import write_stdout
from orchestrator.cli.tables import show_json
from orchestrator.multidim.render import contexts_text, frame_text
from orchestrator.multidim.sections import DEFAULT_DEPTH, DEPTHS, REJECT
from orchestrator.multidim.tools import FORMATS, call
from sandbox.base.errors import UsageError
from sandbox.base.json_files import read_json_object
from sandbox.base.text import printable

EXAMPLES = """\b
Examples:
  orchestrate multidim analyze "SQL injection in the login handler"
  orchestrate multidim analyze "split the orders table" --depth core --format v2 > frame.json
  orchestrate multidim validate frame.json analysis.json
  orchestrate multidim contexts
  orchestrate multidim learn billing --keyword invoice --axis "Rounding: Who keeps the half cent?"
  claude mcp add multidim -- orchestrate multidim serve
"""

_FILE = click.Path(path_type=Path, allow_dash=True)


class _Group(click.Group):
    """Multidim imports nothing of ours, so its error becomes a usage error here."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except multidim.MultidimError as error:
            raise UsageError(str(error)) from error


@click.group("multidim", cls=_Group, epilog=EXAMPLES)
def command() -> None:
    """Turn a subject into a grid of axes to fill in, then check the filled analysis."""


@command.command()
@click.argument("subject", required=False)
@click.option("--subject", "named_subject", metavar="TEXT", help="The same as SUBJECT.")
@click.option("--context", help="Use this context instead of routing by the subject's words.")
@click.option("--depth", type=click.Choice(list(DEPTHS)), default=DEFAULT_DEPTH, show_default=True)
@click.option(
    "--format", "output_format", type=click.Choice([*FORMATS, "json"]), default="text", help="v2 and json: the frame."
)
def analyze(subject: str | None, named_subject: str | None, context: str | None, depth: str, output_format: str) -> int:
    """Print the grid for SUBJECT, or the frame that `validate` takes."""
    frame = multidim.analyze(subject or named_subject or "", context=context, depth=depth)
    if output_format == "text":
        _say(frame_text(frame))
    else:
        show_json(frame)
    return 0


@command.command()
@click.argument("files", nargs=-1, type=_FILE, metavar="[FRAME ANALYSIS]")
@click.option("--frame", type=_FILE, help="The frame, as `analyze --format v2` printed it; - for stdin.")
@click.option("--analysis", type=_FILE, help="The filled analysis; - for stdin.")
def validate(files: tuple[Path, ...], frame: Path | None, analysis: Path | None) -> int:
    """Check a filled analysis against its frame. Exits 1 on REJECT."""
    paths = [path for path in (frame, *files, analysis) if path]
    if len(paths) != 2:
        raise click.UsageError("Give one frame and one analysis.")
    result = multidim.validate(*map(read_json_object, paths))
    show_json(result)
    return 1 if result["verdict"] == REJECT else 0


@command.command()
@click.option("--format", "output_format", type=click.Choice(["text", "json"]), default="text")
def contexts(output_format: str) -> int:
    """List the contexts, with their keywords, axes and traps."""
    library = multidim.contexts()
    if output_format == "text":
        _say(contexts_text(library))
    else:
        show_json(library)
    return 0


@command.command()
@click.argument("context", required=False)
@click.option("--context", "named_context", metavar="NAME", help="The same as CONTEXT.")
@click.option("--description", help="What subjects the context is for.")
@click.option(
    "--keyword", "--keywords", "keywords", multiple=True, help="Routes subjects here. Repeatable or comma-separated."
)
@click.option("--axis", "axes", multiple=True, metavar="'NAME: QUESTION'", help="Repeatable.")
@click.option(
    "--trap",
    "traps",
    multiple=True,
    nargs=3,
    metavar="STATEMENT QUESTION TRIGGERS",
    help="Triggers are comma-separated.",
)
@click.option("--file", type=_FILE, help="A JSON object with any arguments of multidim_learn; - for stdin.")
def learn(
    context: str | None,
    named_context: str | None,
    description: str | None,
    keywords: tuple[str, ...],
    axes: tuple[str, ...],
    traps: tuple[tuple[str, str, str], ...],
    file: Path | None,
) -> int:
    """Create CONTEXT or add to it. Flags override the same keys of --file."""
    flags = {
        "context": context or named_context,
        "description": description,
        "keywords": [keyword for listed in keywords for keyword in listed.split(",")],
        "axes": [_parse_axis(axis) for axis in axes],
        "traps": [
            {"statement": statement, "mandatory_question": question, "triggers": triggers.split(",")}
            for statement, question, triggers in traps
        ],
    }
    lesson = read_json_object(file) if file else {}
    _say(call("multidim_learn", lesson | {key: value for key, value in flags.items() if value}))
    return 0


@command.command()
def serve() -> int:
    """Serve the four tools over MCP, on stdin and stdout."""
    import anyio

    try:
        from orchestrator.multidim import server
    except ImportError as error:
        raise UsageError("the server needs the MCP SDK; run `pip install 'orchestrate-audit[mcp]'`") from error
    anyio.run(server.serve, __version__)
    return 0


def _parse_axis(text: str) -> dict[str, str]:
    name, _, question = text.partition(":")
    return {"name": name, "question": question}


def _say(text: str) -> None:
    write_stdout(printable(text, multiline=True) + "\n")
