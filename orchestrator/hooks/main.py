"""`orchestrate-hook EVENT`. It parses its own arguments, because click and argparse take too long to import."""

import gc
import os
import sys

from orchestrator import _name_clashes

EVENTS = {
    "pre-tool-use": "PreToolUse",
    "post-tool-use": "PostToolUse",
    "stop": "Stop",
    "user-prompt-submit": "UserPromptSubmit",
}
HOSTS = ("claude", "codex", "cursor", "gemini", "copilot")
_EXIT_USAGE = 64
_EXIT_BLOCK = 2
"""Claude Code takes this for a refusal. From a Stop hook, which would then always refuse, it would trap the agent."""
_OPTIONS = {
    "--for": "ORCHESTRATE_HOOK_HOST",
    "--manifest": "ORCHESTRATE_MANIFEST",
    "--posture": "ORCHESTRATE_POSTURE",
    "--receipt-dir": "ORCHESTRATE_RECEIPT_DIR",
    "--log": "ORCHESTRATE_POLICY_LOG",
}
_HELP = """\
Usage: orchestrate-hook EVENT [OPTIONS]

  Answer a Claude Code hook. The payload is read from stdin; silence means no objection.
  `orchestrate hooks install PROJECT --apply` sets it up.

Events:
  pre-tool-use        deny or ask about a call that the open phase or the policy forbids
  post-tool-use       report files changed outside the phase
  stop                refuse to finish while a gate is unmet
  user-prompt-submit  approve on `go phase`, or remind the agent of the phase

Options, for pre-tool-use:
  --for HOST         codex, cursor, gemini or copilot calls    [env ORCHESTRATE_HOOK_HOST]
  --manifest FILE    apply this tool policy too, or `default`  [env ORCHESTRATE_MANIFEST]
  --posture NAME     instead of the project's stored posture   [env ORCHESTRATE_POSTURE]
  --receipt-dir DIR  keep a receipt of each policy decision    [env ORCHESTRATE_RECEIPT_DIR]
  --log FILE         add each decision and its time to FILE    [env ORCHESTRATE_POLICY_LOG]

Example:
  echo '{"tool_name": "Bash", "tool_input": {"command": "rm -r docs"}}' | orchestrate-hook pre-tool-use
"""


def main() -> int:
    # The agent's environment may turn bytecode off, and compiling our modules on every call would triple its cost.
    sys.dont_write_bytecode = False
    gc.disable()
    _name_clashes.resolve()
    event, *arguments = sys.argv[1:] or [""]
    if not {"-h", "--help"}.isdisjoint(sys.argv):
        sys.stdout.write(_HELP)
        return 0
    if event not in EVENTS:
        return _complain(f"name one of the events {', '.join(EVENTS)}", _EXIT_USAGE)
    try:
        options = _parse_options(arguments)
    except ValueError as error:
        # The options of pre-tool-use configure a policy, which fails closed.
        return _complain(str(error), _EXIT_BLOCK if event == "pre-tool-use" else _EXIT_USAGE)
    from orchestrator.hooks.events import respond

    sys.stdout.write(respond(event, options))
    gc.freeze()  # spares the collection at exit
    return 0


def _parse_options(arguments: list[str]) -> dict[str, str]:
    options = {name: os.environ[variable] for name, variable in _OPTIONS.items() if os.environ.get(variable)}
    rest = iter(arguments)
    for argument in rest:
        name, equals, value = argument.partition("=")
        if name not in _OPTIONS:
            raise ValueError(f"no such option {name!r}")
        options[name] = value if equals else next(rest, "")
        if not options[name]:
            raise ValueError(f"{name} needs a value")
    if options.get("--for", HOSTS[0]) not in HOSTS:
        raise ValueError(f"--for takes one of {', '.join(HOSTS)}")
    return options


def _complain(message: str, code: int) -> int:
    sys.stderr.write(f"orchestrate-hook: {message}; see `orchestrate-hook --help`\n")
    return code
