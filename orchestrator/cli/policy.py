"""`orchestrate policy`: classify tool calls and decide on them."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from orchestrator.cli.stderr import complain
from orchestrator.hooks import policy_files, storage
from orchestrator.hooks.policy_disk import analyse_here
from orchestrator.policy import (
    Disposition,
    HookError,
    Manifest,
    ManifestError,
    PolicyError,
    Posture,
    ToolCall,
    classify,
    transition,
)
from orchestrator.policy.documents import MAX_SIZE, canonical_json
from orchestrator.policy.errors import UndeclaredToolError
from orchestrator.policy.hook import EXIT_BAD_MANIFEST, EXIT_BAD_PAYLOAD, EXIT_CODES, decide, parse_payload
from orchestrator.policy.posture import parse_posture
from orchestrator.policy.shell import Footprint
from sandbox.base.errors import UsageError
from sandbox.base.text import counted, printable

EXAMPLES = """\b
Examples:
  orchestrate policy default-manifest > tools.json
  orchestrate policy validate-manifest tools.json
  orchestrate policy classify --command 'git push --force'
  orchestrate policy posture dry_run
  echo '{"tool": "Read"}' | orchestrate policy hook --manifest tools.json
"""

_SCHEMA = "orchestrate.decision/1"
_manifest_option = click.option(
    "--manifest",
    metavar="FILE",
    default=policy_files.DEFAULT,
    envvar="ORCHESTRATE_MANIFEST",
    help="A JSON or TOML manifest. The default one covers Claude Code's tools.",
)


@click.group(epilog=EXAMPLES)
def command() -> None:
    """Classify tool calls and decide on them."""


@command.command("validate-manifest")
@click.argument("file")
def validate_manifest(file: str) -> int:
    """Check a JSON or TOML manifest. A bad one exits 65, naming the key."""
    try:
        manifest = policy_files.read_manifest(file)
    except ManifestError as error:
        return _fail(error)
    click.echo(f"{printable(file)} is valid: {counted(len(manifest.tools), 'tool')}")
    return 0


@command.command("default-manifest", short_help="Print the manifest for Claude Code's tools.")
def default_manifest() -> None:
    """Print the manifest for Claude Code's tools, to start your own from."""
    click.echo(Path(policy_files.manifest_path(policy_files.DEFAULT)).read_bytes(), nl=False)


@command.command("classify", short_help="Print the effects of a call.")
@click.argument("tool", required=False)
@_manifest_option
@click.option("--command", "shell_command", metavar="TEXT", help="Classify this shell command instead of a payload.")
def classify_call(tool: str | None, manifest: str, shell_command: str | None) -> int:
    """Print the effects of TOOL, of a shell command, or of the call on stdin, {"tool": NAME, "arguments": {...}}."""
    try:
        tools = policy_files.read_manifest(manifest)
        decision = classify(_call_to_classify(tool, shell_command, tools), tools, analyser=_analyser(tools))
    except PolicyError as error:
        return _fail(error)
    _print(decision.to_dict())
    return 0


@command.command(short_help="Show or change the project's posture.")
@click.argument("new", required=False)
@click.option(
    "--root", type=click.Path(exists=True, file_okay=False), help="The project. Default: the one around here."
)
def posture(new: str | None, root: str | None) -> None:
    """Show the project's posture, or move it to NEW: interactive, autonomous, dry_run or locked."""
    root = root or policy_files.posture_root(".")
    try:
        current = policy_files.read_posture(root)
        target = current if new is None else transition(current, parse_posture(new))
        if target is not current:
            policy_files.store_posture(root, target)
    except PolicyError as error:
        raise UsageError(str(error)) from error
    except OSError as error:
        raise UsageError(f"cannot store the posture in {root}: {error.strerror}; check its permissions") from error
    click.echo(target.value)


class _HookCommand(click.Command):
    """Bad usage normally exits 2, which the caller of `hook` would take for `escalate`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            ctx.exit(_refuse(HookError(f"{error.format_message()} See `{ctx.command_path} --help`.")))


@command.command(cls=_HookCommand, short_help="Decide on a call, and give a receipt.")
@_manifest_option
@click.option(
    "--posture",
    "posture_name",
    metavar=f"[{'|'.join(Posture)}]",
    envvar="ORCHESTRATE_POSTURE",
    help="Default: the project's stored posture.",
)
@click.option(
    "--receipt-dir", metavar="DIR", envvar="ORCHESTRATE_RECEIPT_DIR", help="Keep the receipt as DIR/HASH.json."
)
@click.option("--log", metavar="FILE", envvar="ORCHESTRATE_POLICY_LOG", help="Add the decision and its time to FILE.")
def hook(manifest: str, posture_name: str | None, receipt_dir: str | None, log: str | None) -> int:
    """Decide on the call on stdin, and print the decision and its receipt.

    Exit codes: 0 allow, 1 deny (an undeclared tool too), 2 escalate, 64 bad payload or option, 65 bad manifest.
    Claude Code ignores exit 1; use `orchestrate hooks install --manifest FILE` there.
    """
    try:
        tools = policy_files.read_manifest(manifest)
        current = parse_posture(posture_name or policy_files.read_posture(policy_files.posture_root(".")))
        receipt = decide(_call_on_stdin(), tools, current, _analyser(tools))
        if log:
            policy_files.log_decision(log, receipt, receipt.disposition)
        if receipt_dir:
            storage.store_receipt(receipt_dir, receipt)
    except UndeclaredToolError as error:
        # Neither the payload nor the manifest is at fault: the answer is simply no.
        _refuse(error)
        return EXIT_CODES[Disposition.DENY]
    except PolicyError as error:
        return _refuse(error)
    except OSError as error:
        return _refuse(HookError(f"cannot keep the receipt or the log: {error}; check --receipt-dir and --log"))
    fields = receipt.to_canonical_dict()
    decision = {
        key: fields[key] for key in ("tool", "disposition", "effects", "most_restrictive", "posture", "rationale")
    }
    _print({**decision, "receipt": fields, "receipt_hash": receipt.content_hash()})
    return EXIT_CODES[receipt.disposition]


def _analyser(manifest: Manifest) -> Callable[[str], Footprint]:
    return partial(analyse_here, manifest=manifest)


def _call_to_classify(tool: str | None, shell_command: str | None, tools: Manifest) -> ToolCall:
    if shell_command is None:
        return ToolCall(tool) if tool else _call_on_stdin()
    tool = tool or "Bash"
    if not (argument := tools.get(tool).shell_argument):
        raise UsageError(f"{tool} is not a shell tool; drop --command, or set its `metadata.shell` in the manifest")
    return parse_payload({"tool": tool, "arguments": {argument: shell_command}})


def _call_on_stdin() -> ToolCall:
    if not sys.stdin or sys.stdin.isatty():
        raise HookError('no payload; pipe in JSON such as {"tool": "Read", "arguments": {}}')
    return parse_payload(sys.stdin.buffer.read(MAX_SIZE + 1))


def _print(document: dict[str, object]) -> None:
    click.echo(canonical_json({"schema": _SCHEMA, **document}).encode(errors="backslashreplace"))


def _refuse(error: PolicyError) -> int:
    _print({"disposition": Disposition.DENY, "error": str(error)})
    return _fail(error)


def _fail(error: PolicyError) -> int:
    complain(error)
    return EXIT_BAD_MANIFEST if isinstance(error, ManifestError) else EXIT_BAD_PAYLOAD
