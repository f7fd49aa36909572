"""git. Its bookkeeping inside `.git` is a write with no path; only changes to the working tree name one."""

from __future__ import annotations

import posixpath

from orchestrator.policy.effects import Effect
from orchestrator.policy.shell.editors import apply_diff
from orchestrator.policy.shell.files import move
from orchestrator.policy.shell.footprint import UNKNOWN, WriteKind
from orchestrator.policy.shell.options import Options
from orchestrator.policy.shell.program import ALL, FIRST, Program, row_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator.policy.shell.state import Call, Handler, Stream

READ, WRITE, NETWORK = Effect.READ, Effect.WRITE, Effect.NETWORK
EXECUTE, DESTRUCTIVE = Effect.EXECUTE, Effect.DESTRUCTIVE

_HARMLESS_SETTINGS = ("user.", "color.", "advice.", "core.quotepath", "core.pager=cat", "safe.", "log.", "init.")


def _git(call: Call) -> Stream | None:
    options = Options(call.arguments, "-C -c --git-dir --work-tree --namespace", leading=True)
    if options.has("--exec-path --config-env") or not all(
        setting.lower().startswith(_HARMLESS_SETTINGS) for setting in options.values("-c")
    ):
        call.has_effect(EXECUTE)
    name, *arguments = options.operands or ["help"]
    for folder in ("", *options.values("-C --work-tree")):
        call = call.within(folder, arguments)
    if UNKNOWN in name or any(setting.startswith("alias.") for setting in options.values("-c")):
        call.runs_inline(" ".join(call.arguments))
    handler = row_for(name, _COMMANDS) or Program(EXECUTE)
    return None if arguments in (["--help"], ["-h"]) else handler(call)


def _top(call: Call) -> str:
    """The top of the working tree."""
    return UNKNOWN if UNKNOWN in call.shell.cwd else call.shell.disk.repository(call.shell.cwd) or "."


def _rewrites_tree(call: Call) -> None:
    # A relative folder means that no disk was lent, and then the top cannot be found.
    call.writes([_top(call) if call.shell.cwd.startswith(("/", UNKNOWN)) else "."], WriteKind.SOME)


def _writes_pathspecs(
    call: Call, pathspecs: list[str], change: WriteKind = WriteKind.WRITE, *, undo: bool = False
) -> None:
    note = call.discards if undo else call.writes
    for pathspec in pathspecs:
        if pathspec.startswith(":"):
            _rewrites_tree(call)
        elif (fixed_part := _before_wildcards(pathspec)) != pathspec:
            call.writes([fixed_part], WriteKind.SOME)
        else:
            note([pathspec], change)


def _before_wildcards(pathspec: str) -> str:
    """The path that holds all that a pathspec matches. git matches its own wildcards, at any depth."""
    start = pathspec.replace("?", "*").partition("*")[0]
    return pathspec if start == pathspec else posixpath.dirname(start) or "."


def _rev_parse(call: Call) -> Stream | None:
    call.has_effect(READ)
    return (lambda: _top(call)) if call.arguments == ["--show-toplevel"] else None


def _list_files(call: Call) -> Stream | None:
    call.has_effect(READ)
    options = Options(call.arguments)
    return None if options.given else lambda: _files_matching(call, options.operands, with_links=True)


def _grep(call: Call) -> Stream | None:
    _GREP(call)
    options = Options(call.arguments, _GREP.values)
    # Before `--`, what follows the pattern may be a revision.
    paths = options.after_dashes
    return (lambda: _files_matching(call, paths, with_links=False)) if paths and options.has("-l --name-only") else None


def _files_matching(call: Call, pathspecs: list[str], *, with_links: bool) -> str:
    """The most that git can list for these pathspecs, one to a line."""
    from fnmatch import fnmatchcase

    found = []
    for pathspec in pathspecs or ["."]:
        top = _before_wildcards(pathspec)
        files = call.shell.files_beneath([top], with_links=with_links)
        if files is None or not set(":[").isdisjoint(pathspec):
            return UNKNOWN
        names = [posixpath.normpath(file) for file in files if ".git" not in file.split("/")]
        found += [name for name in names if top == pathspec or fnmatchcase(name, posixpath.normpath(pathspec))]
    return "\n".join(found)


def _for_each_submodule(call: Call) -> None:
    call.shell.fork(f"./{UNKNOWN}").run_script(" ".join(Options(call.arguments, leading=True).operands))


def _checkout(call: Call) -> None:
    """`checkout` and `switch`."""
    creates = "-b -B -c -C --orphan --create"
    options = Options(call.arguments, creates)
    call.has_effect(DESTRUCTIVE if options.has("-f --force --discard-changes") else WRITE)
    paths = options.after_dashes or options.operands[1:]
    if not options.after_dashes and options.operands and _is_path(call, options.operands[0]):
        paths = options.operands
    revisions = options.operands[: len(options.operands) - len(paths)]
    if paths:
        call.has_effect(DESTRUCTIVE)
        _writes_pathspecs(call, paths, undo=revisions in ([], ["HEAD"]))
    elif options.has("-f --force -p --patch --orphan") or not all(_is_checked_out(call, name) for name in revisions):
        _rewrites_tree(call)


def _is_checked_out(call: Call, name: str) -> bool:
    head = call.shell.contents(f"{_top(call)}/.git/HEAD")
    return name == "HEAD" or head() == f"ref: refs/heads/{name}\n"


def _is_path(call: Call, word: str) -> bool:
    """Whether `git checkout WORD` names a path rather than a branch."""
    return word == "." or call.shell.exists(word)


def _restore(call: Call) -> None:
    options = Options(call.arguments, "-s --source")
    call.has_effect(WRITE)
    if options.has("-W --worktree") or not options.has("-S --staged"):
        call.has_effect(DESTRUCTIVE)
        _writes_pathspecs(call, options.operands or [":/"], undo=options.value("-s --source", "HEAD") == "HEAD")


def _reset(call: Call) -> None:
    options = Options(call.arguments)
    call.has_effect(DESTRUCTIVE if options.has("--hard") else WRITE)
    if options.has("--hard --merge --keep"):
        _rewrites_tree(call)


def _clean(call: Call) -> None:
    options = Options(call.arguments, "-e --exclude")
    if options.has("-n --dry-run"):
        call.has_effect(READ)
        return
    call.has_effect(DESTRUCTIVE)
    # With -x nothing untracked is spared, not even what is ignored.
    _writes_pathspecs(call, options.operands or ["."], WriteKind.REPLACE if options.has("-x -X") else WriteKind.SOME)


def _remove(call: Call) -> None:
    options = Options(call.arguments)
    if options.has("--cached -n --dry-run"):
        call.has_effect(WRITE)
        return
    call.has_effect(DESTRUCTIVE)
    _writes_pathspecs(call, options.operands, WriteKind.REPLACE)


def _move(call: Call) -> None:
    if Options(call.arguments).has("-n --dry-run"):
        call.has_effect(READ)
    else:
        move(call)


def _stash(call: Call) -> None:
    options = Options(call.arguments, "-m --message")
    names_action = len(options.operands) > len(options.after_dashes or [])
    action = options.operands.pop(0) if names_action else "push"
    call.has_effect({"list": READ, "show": READ, "drop": DESTRUCTIVE, "clear": DESTRUCTIVE}.get(action, WRITE))
    if action == "push" and options.operands:
        _writes_pathspecs(call, options.operands)
    elif action not in ("list", "show", "drop", "clear", "create", "store"):
        _rewrites_tree(call)


def _apply(call: Call) -> None:
    options = Options(call.arguments, "-p --directory --exclude --include")
    if options.has("--check --stat --numstat --summary") and not options.has("--apply"):
        return
    call.has_effect(WRITE)
    if not options.has("--cached"):
        patch = call.input_from(options.operands)()
        apply_diff(call.within(options.value("--directory")), patch, options.value("-p", "1"))


def _push(call: Call) -> None:
    options = Options(call.arguments, "-o --push-option")
    call.has_effect(NETWORK, WRITE)
    forced = options.has("-f -d --force --force-with-lease --delete --mirror --prune")
    if (forced or any(word.startswith(("+", ":")) for word in options.operands)) and not options.has("-n --dry-run"):
        call.has_effect(DESTRUCTIVE)


def _clone(call: Call) -> None:
    call.has_effect(NETWORK)
    operands = Options(call.arguments, "-b -o -c -j --branch --depth --origin --filter --reference").operands
    call.writes(operands[1:2] or [url.rstrip("/").rpartition("/")[2].removesuffix(".git") for url in operands])


def _branch(call: Call) -> None:
    """`branch` and `tag`, which list unless they are given a name."""
    options = Options(call.arguments, "--contains --no-contains --merged --no-merged --points-at --sort --format")
    names = options.operands and not options.has("-l --list")
    call.has_effect(WRITE if names or options.has("-u --set-upstream-to --unset-upstream --edit-description") else READ)
    if options.has("-d -D -M -f --delete --force"):
        call.has_effect(DESTRUCTIVE)


def _config(call: Call) -> None:
    options = Options(call.arguments, "-f --file --type --default")
    asks = options.has("--get --get-all --get-regexp -l --list") or options.operands[:1] in (["get"], ["list"])
    changes = (
        options.operands[1:]
        or UNKNOWN in "".join(options.operands)
        or options.has("-e --edit --unset --unset-all --remove-section")
    )
    if changes and not asks:
        call.has_effect(WRITE)
        call.writes(options.values("-f --file"))
    else:
        call.has_effect(READ)


def _format_patch(call: Call) -> None:
    options = Options(call.arguments, "-o --output-directory")
    if not options.has("--stdout"):
        call.writes([options.value("-o --output-directory", ".")], WriteKind.SOME)


def _tree_changer(*effects: Effect) -> Handler:
    def handler(call: Call) -> None:
        call.has_effect(*effects)
        if not Options(call.arguments, "-m --message").has("--help --dry-run --show-current-patch"):
            _rewrites_tree(call)

    return handler


_READS = Program()
_BOOKKEEPING = Program(WRITE)
_GREP = Program(values="-e -f", also={"-O --open-files-in-pager": EXECUTE})
_COMMANDS: dict[str, Handler] = {
    "status log show diff blame annotate shortlog describe ls-tree cat-file rev-list merge-base name-rev "
    "for-each-ref show-ref show-branch diff-tree diff-index diff-files range-diff whatchanged cherry check-ignore "
    "check-attr count-objects verify-commit verify-tag var version help": Program(
        outputs="--output", also={"--ext-diff": EXECUTE}
    ),
    "grep": _grep,
    "fsck": Program(also={"--lost-found": WRITE}),
    "hash-object": Program(also={"-w": WRITE}),
    "rev-parse": _rev_parse,
    "ls-files": _list_files,
    "add stage commit notes update-index symbolic-ref write-tree commit-tree pack-refs repack gc": _BOOKKEEPING,
    "update-ref": Program(WRITE, also={"-d": DESTRUCTIVE}),
    "prune": Program(DESTRUCTIVE),
    "reflog": Program(commands={"expire delete drop": Program(DESTRUCTIVE)}),
    "remote": Program(
        commands={
            "add remove rm rename set-url set-head set-branches": _BOOKKEEPING,
            "show update prune": Program(NETWORK, WRITE),
        }
    ),
    "branch tag": _branch,
    "config": _config,
    "init": Program(WRITE, values="-b --initial-branch", operands=FIRST),
    "archive": Program(values="--format --prefix", outputs="-o --output", also={"--remote": NETWORK}),
    "bundle": Program(WRITE, commands={"create": Program(operands=FIRST)}),
    "format-patch": _format_patch,
    "ls-remote": Program(NETWORK),
    "fetch": Program(NETWORK, WRITE),
    "push": _push,
    "clone": _clone,
    "pull": _tree_changer(NETWORK),
    "merge rebase cherry-pick revert am checkout-index read-tree mergetool": _tree_changer(),
    "sparse-checkout": Program(commands={"init set add reapply disable clean": _tree_changer()}),
    "merge-file": Program(values="-L", operands=FIRST, unless="-p --stdout"),
    "subtree": Program(EXECUTE, values="-P --prefix", commands={"add merge pull": _tree_changer(NETWORK)}),
    "lfs": Program(
        EXECUTE,
        commands={"track untrack": Program(edits=".gitattributes"), "pull checkout": _tree_changer(NETWORK)},
    ),
    "filter-branch filter-repo": _tree_changer(DESTRUCTIVE),
    "bisect": Program(commands={"start good bad old new skip reset run replay": _tree_changer(EXECUTE)}),
    "submodule": Program(
        EXECUTE,
        commands={
            "status summary": _READS,
            "foreach": _for_each_submodule,
            "add update deinit": _tree_changer(NETWORK),
        },
    ),
    "worktree": Program(
        WRITE,
        commands={
            "list": _READS,
            "add": Program(values="-b -B", operands=FIRST),
            "move": Program(operands=ALL, change=WriteKind.REPLACE),
            "remove": Program(DESTRUCTIVE, operands=FIRST, change=WriteKind.REPLACE),
        },
    ),
    "checkout switch": _checkout,
    "restore": _restore,
    "reset": _reset,
    "clean": _clean,
    "rm": _remove,
    "mv": _move,
    "stash": _stash,
    "apply": _apply,
}

HANDLERS: dict[str, Handler] = {"git": _git}
