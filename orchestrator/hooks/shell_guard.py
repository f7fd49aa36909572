"""Holds a shell command to the open phase, by what its parse shows."""

from __future__ import annotations

import os
from itertools import chain, pairwise

from orchestrator.hooks.disk import RealDisk
from orchestrator.hooks.edit_guard import deny_state_file, relative, scope_objection, state_objection
from orchestrator.hooks.protocol import ask, deny, nearest, open_phases_above, shown, strictest
from orchestrator.policy.shell import UNKNOWN, WriteKind, analyse
from orchestrator.policy.shell.footprint import FOLDER
from orchestrator.policy.shell.options import Options
from orchestrator.workflow.paths import (
    PENDING_APPROVAL,
    REVIEWS_FOLDER,
    STATE_FILE,
    STATE_FILES,
    find_root,
    hooks_are_off,
    is_allowed,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from orchestrator.hooks.protocol import Objection, Payload, State
    from orchestrator.policy.shell import Footprint, Write

_HUMAN_GATES = ("approve", "human-approve", "reset")
_CODE_PUNCTUATION = str.maketrans(dict.fromkeys("\"'[](),;", " "))
_CACHES = frozenset(("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".coverage"))


def footprint_of(command: str, payload: Payload, cwd: str = "") -> Footprint:
    return analyse(command, cwd=cwd or payload.cwd, variables=known_variables(payload.project), disk=RealDisk())


def known_variables(project: str) -> dict[str, str]:
    variables = {name: os.environ.get(name, "") for name in ("HOME", "TMPDIR", "USER")}
    # The host gives this one to hooks; whether the agent's shell has it is not known.
    return {**variables, "CLAUDE_PROJECT_DIR": project or UNKNOWN}


def shell_objection(payload: Payload, command: str, phases: dict[str, State]) -> Objection | None:
    project = find_root(payload.project or payload.cwd) or payload.project or payload.cwd
    if not phases and hooks_are_off(project):
        return None
    footprint = footprint_of(command, payload)
    writes = list(dict.fromkeys(footprint.writes))
    # These hold whether or not a phase is open, and nothing excuses them.
    standing = strictest(chain(_gate_objections(footprint), (_state_objection(write, project) for write in writes)))
    if standing and standing.decision == "deny":
        return standing
    objection = strictest(_scope_objections(writes, footprint, phases))
    if objection and phases:
        # Working out the excuses costs a second parse, so it waits until there is something to excuse.
        root, state = nearest(phases)
        proof = footprint_of(state["proof_command"], payload, root)
        footprint.doubts = [doubt for doubt in footprint.doubts if doubt not in proof.doubts]
        if state["status"] != PENDING_APPROVAL and state["proof_command"] in command:
            # The proof is the user's own command, so whatever it writes is no objection.
            excused = set(map(_resolved, proof.writes))
            writes = [write for write in writes if _resolved(write) not in excused]
        objection = strictest(_scope_objections(_without_undoing(writes, footprint, root, state), footprint, phases))
    return objection or standing


def _without_undoing(writes: list[Write], footprint: Footprint, root: str, state: State) -> list[Write]:
    """The agent may take back what `post-tool-use` reported: remove a new file, or restore one from git."""
    if not footprint.discards:
        return writes
    from orchestrator.hooks.strays import last_reported

    strays = last_reported(root, state)

    def undoes(write: Write) -> bool:
        path = _resolved(write)
        only_discards = footprint.writes.count(write) == footprint.discards.count(write)
        if not only_discards or not _is_within(path, root):
            return False
        reported = set(strays.get("created" if write.change is WriteKind.REPLACE else "altered", ()))
        files = _files_beneath(path) or [path]
        return all(relative(file, root) in reported for file in files)

    return [write for write in writes if not undoes(write)]


def _files_beneath(folder: str) -> list[str] | None:
    """None if there are too many to list."""
    beneath = RealDisk().walk(folder)
    return None if beneath is None else [f"{folder}/{name}" for name, kind in beneath.items() if kind != FOLDER]


def _gate_objections(footprint: Footprint) -> Iterator[Objection]:
    """To commands, and inline code, that would take a step of the workflow which is a person's to take."""
    for words in footprint.unknown_commands:
        gate = _phase_command(words)
        if gate in _HUMAN_GATES or ("user-prompt-submit" in words and "orchestrat" in " ".join(words)):
            yield _deny_human_gate(gate or "approve")
        elif UNKNOWN in gate:
            yield ask("It cannot be told which phase command this runs. Spell the command out.")
    for doubt in footprint.doubts:
        yield from (deny_state_file(name) for name in STATE_FILES if os.path.basename(name) in doubt.code)
        for word, gate in pairwise(doubt.code.translate(_CODE_PUNCTUATION).split()):
            if word == "phase" and gate in _HUMAN_GATES:
                yield _deny_human_gate(gate)


def _phase_command(words: list[str]) -> str:
    """The subcommand of `orchestrate phase` or of phases-oss, wherever it stands after a launcher we do not know."""
    for index, word in enumerate(words):
        program = os.path.basename(word).partition(".")[0]
        if program in ("orchestrate", "orchestrator", "phases", "phases_oss", UNKNOWN):
            options = Options(words[index + 1 :], "--root")
            operands = ["phase", *options.operands] if program.startswith("phases") else options.operands
            if len(operands) > 1 and operands[0] == "phase" and not options.has("-h --help"):
                return operands[1]
    return ""


def changes_setup(words: list[str], *groups: str) -> bool:
    """Whether this is an `orchestrate hooks` or `orchestrate policy` command that changes what the hooks enforce."""
    options = Options(words, "--root")
    program, group, action, value = map(options.operand, range(4))
    if not program.startswith("orchestrat") or group not in groups or options.has("-h --help --dry-run"):
        return False
    return action == "uninstall" or options.has("--apply") or (action == "posture" and bool(value))


def _deny_human_gate(gate: str) -> Objection:
    shortcut = ", or to reply `go phase`" if gate == "approve" else ""
    return deny(f"Only a person may run `orchestrate phase {gate}`. Ask the user to run it themselves{shortcut}.")


def _state_objection(write: Write, project: str) -> Objection | None:
    """To a write that changes one of the workflow's files, or removes a folder that holds its state."""
    path = _resolved(write)
    candidates = [path, os.path.normpath(write.path)]
    if UNKNOWN not in path and write.change is WriteKind.REPLACE:
        holders = (os.path.realpath(project), path, os.path.dirname(path))
        states = (os.path.join(root, STATE_FILE) for root in holders)
        candidates += [state for state in states if _is_within(state, path) and os.path.lexists(state)]
    return strictest(map(state_objection, candidates))


def _scope_objections(
    writes: list[Write], footprint: Footprint, phases: dict[str, State]
) -> Iterator[Objection | None]:
    for write in writes:
        path = _resolved(write)
        if _is_cache(path):
            continue
        known = path.partition(UNKNOWN)[0]
        # Searching from the folder, since the name itself may be a link that is replaced, not followed.
        start = known if known == path and not os.path.islink(path) else os.path.dirname(known)
        for root, state in (phases | open_phases_above([start] if start else [])).items():
            yield _write_objection(write, path, root, state)
    if phases and any(changes_setup(words, "hooks") for words in footprint.unknown_commands):
        yield deny("Only a person may change the hooks while a phase is open. Ask the user to do it.")
    for doubt in footprint.doubts if phases else ():
        yield ask(
            f"A phase is open and {shown(doubt.reason)}, so it cannot be told which files would change. "
            "Use the Edit or Write tool, or a plain command that names its files."
        )


def _write_objection(write: Write, path: str, root: str, state: State) -> Objection | None:
    if UNKNOWN in path:
        known = path.partition(UNKNOWN)[0]
        return _unresolved(write) if root.startswith(known) or known.startswith(f"{root}/") else None
    if not _is_within(path, root):
        return _objection_from_above(write, path, root, state) if _is_within(root, path) else None
    objection = scope_objection(root, state, relative(path, root))
    if not objection or _changes_only_allowed_files(write, path, root, state):
        return None
    may_stay_in_scope = write.change is WriteKind.SOME and state["status"] != PENDING_APPROVAL
    return _unresolved(write) if may_stay_in_scope else objection


def _objection_from_above(write: Write, path: str, root: str, state: State) -> Objection | None:
    """The target holds the project. Unpacking into `/tmp` is harmless; resetting a repository around it is not."""
    if write.change is WriteKind.SOME:
        return _unresolved(write) if os.path.exists(os.path.join(path, ".git")) else None
    return None if write.change is WriteKind.MAKE_FOLDER else scope_objection(root, state, "")


def _changes_only_allowed_files(write: Write, path: str, root: str, state: State) -> bool:
    """For a folder that `files_allowed` does not cover whole."""
    inside = relative(path, root)
    if write.change is WriteKind.MAKE_FOLDER:
        # A folder may be made if it is on the way to an allowed path.
        entries = [REVIEWS_FOLDER]
        if state["status"] != PENDING_APPROVAL:
            entries += state["files_allowed"]
        depth = inside.count("/") + 1
        parents = ["/".join(os.path.normpath(entry).split("/")[:depth]) for entry in entries]
        return os.path.isdir(path) or is_allowed(inside, parents)
    if write.change is WriteKind.SOME or not inside or os.path.islink(path) or not os.path.isdir(path):
        return False
    files = _files_beneath(path)
    if files is None or (not files and write.change is WriteKind.WRITE):
        return False
    return not any(scope_objection(root, state, relative(file, root)) for file in files if not _is_cache(file))


def _unresolved(write: Write) -> Objection:
    return ask(
        f"A phase is open, and this command writes to {shown(str(write))}, which may be outside files_allowed. "
        "Name each file that it changes, or use the Edit or Write tool."
    )


def _resolved(write: Write) -> str:
    """The real path, as far as it is known."""
    known, mark, rest = write.path.partition(UNKNOWN)
    folder, name = os.path.split(known)
    if not known:
        return write.path
    if mark or (write.change is WriteKind.REPLACE and name not in ("", ".", "..")):
        return os.path.join(os.path.realpath(folder), name) + mark + rest
    return os.path.realpath(known)


def _is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def _is_cache(path: str) -> bool:
    """Tools remake these at will, so clearing them changes nothing that a phase is about."""
    return path.endswith(".pyc") or "/.coverage." in path or not _CACHES.isdisjoint(path.split("/"))
